"""A request, seen as one question and what has been done about it so far."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from handrail.core.messages import Reply, Request, without_files
from handrail.core.values import ToolSpec
from handrail.grounding import gathering
from handrail.grounding.evidence import Evidence
from handrail.models.local import relevance, restating
from handrail.models.local.exchanges import Done, calls_in, exchanges_in, sends_back
from handrail.text import currencies, notices
from handrail.text.local_notices import CallForm
from handrail.text.words import FILLERS, words

_RECENT = 3
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Ý][a-zà-ÿ]+")
_COMPARING = re.compile(
    r"(?i)\b(?:than|more|most|less|least|both|together|combined|difference|two|lequel|laquelle"
    r"|plus|moins|deux|(?:high|low|bigg|larg|small|cheap|long|short|old|heavi|light)(?:er|est))\b"
)
_SIGNS = {"$": "$", "€": "EUR", "£": "GBP"}


class Turn:
    def __init__(self, request: Request, form: CallForm) -> None:
        asked = exchanges_in(request.messages)[-1].messages[0]
        self.unseen = [] if isinstance(asked, Reply) else [file.name for file in asked.attachments]
        """The files that came with the question. The model reads only text."""
        request = replace(request, messages=tuple(map(without_files, request.messages)))
        self.request, self.form = request, form
        exchanges = exchanges_in(request.messages)
        *self.earlier, self.current = exchanges
        own, calls = self.current.messages, calls_in(self.current.messages)
        self.message, self.question = self.current.said, restating.question_of(exchanges, request)
        """The user's words, and what they mean if they only amend or complete the last question."""
        self.recalled = [call for each in self.earlier[-_RECENT:] for call in each.succeeded]
        self.done = [each for each in calls if each.name != notices.SEARCH_TOOLS]
        self.succeeded = [each for each in self.done if not each.is_error]
        self.failed = [each for each in self.done if each.is_error and not self._was_redone(each)]
        reached = max((each.step for each in self.succeeded if not each.is_empty), default=0)
        self.unresolved = [
            each for each in self.failed if each.step >= reached or each.name in request.effects
        ]
        """The failures to tell the user of. A lookup that a later call made up for is left out."""
        self.returned = [each.text for each, after in itertools.pairwise(own) if sends_back(after)]
        """The answers that were sent back."""
        self.was_just_returned = sends_back(own[-1])
        self.asked = relevance.stems(self.question) | self._implied()
        topic = " ".join([self.question, *(x.said for x in self.earlier[-1:] if not x.succeeded)])
        self.listed = relevance.shortlist(
            request.tools, topic, [request.tool_choice, *(x.name for x in self.recalled)]
        )
        """The tools in the prompt."""
        unasked = {notices.FINAL_ANSWER, notices.READ_RESULT, notices.WITHDRAW}
        unasked |= {notices.SEARCH_TOOLS} & {each.name for each in calls}
        self.tools = [spec for spec in self.listed if spec.name not in unasked]
        """The tools that the model may propose."""
        self.reads = [spec for spec in self.tools if spec.name not in request.effects]
        self.effects = [spec for spec in self.tools if spec.name in request.effects]
        self.lookups = [spec for spec in self.reads if relevance.is_lookup(spec)]
        self.pointed = [spec for spec in self.tools if self.asked & relevance.about(spec)]
        self.untried = [x for x in self.tools if all(x.name != each.name for each in self.done)]
        self.untried_reads = [spec for spec in self.untried if spec in self.reads]
        self.untried_lookups = [spec for spec in self.untried if spec in self.lookups]

    @functools.cached_property
    def evidence(self) -> Evidence:
        return gathering.from_messages(self.request)

    @functools.cached_property
    def asked_before(self) -> set[str]:
        return relevance.stems(restating.question_of(self.earlier, self.request))

    @property
    def compares(self) -> bool:
        return bool(_COMPARING.search(self.message))

    @functools.cached_property
    def new_names(self) -> set[str]:
        """The words of the names that this message is the first to mention."""
        earlier = (x.text for each in self.earlier for x in each.messages)
        named = set(words(" ".join(_NAME.findall(self.message))))
        return named.difference(*map(words, earlier))

    @property
    def foreign_signs(self) -> str:
        """The signs of currencies that nobody named. Given euros, the model writes dollars."""
        named = self.evidence.currencies
        return "".join(sign for sign, name in _SIGNS.items() if named and name not in named)

    @property
    def wording(self) -> str:
        """The latest text that shows the user's language, which a bare number or name does not."""
        texts = [self.question, *(each.said for each in reversed(self.earlier))]
        return next((each for each in texts if FILLERS.intersection(words(each))), self.question)

    @functools.cached_property
    def said(self) -> str:
        """All the text of the conversation, except Handrail's notices."""
        messages = (x for x in self.request.messages if not getattr(x, "is_notice", False))
        return " ".join([self.request.instructions, *(each.text for each in messages)])

    def with_specs(self, calls: Sequence[Done]) -> list[tuple[ToolSpec, Done]]:
        return [(spec, call) for call in calls for spec in self.tools if spec.name == call.name]

    def _implied(self) -> set[str]:
        """Return the stems that the message implies: "And in yen?" implies a currency."""
        is_another = names_another_currency(self.message, self.recalled)
        return relevance.stems("currency devise") if is_another else set()

    def _was_redone(self, call: Done) -> bool:
        """Whether a later call replaces this call. Paying another invoice does not."""
        later = [each for each in self.done if each.name == call.name and each.step > call.step]
        if call.name in self.request.effects and not notices.was_invalid(call.text):
            return any(each.arguments == call.arguments for each in later)
        return bool(later)


def names_another_currency(text: str, results: Sequence[Done]) -> bool:
    given = currencies.named_in(" ".join(each.text for each in results))
    return bool(given and currencies.named_in(text) - given)
