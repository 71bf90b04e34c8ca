"""The question behind a message that only amends the last one, or gives what it lacked."""

import itertools
import re
from collections.abc import Sequence

from handrail.core.messages import Request
from handrail.core.values import ToolSpec
from handrail.models.local import orders, relevance
from handrail.models.local.exchanges import Done, Exchange
from handrail.text import exact_json
from handrail.text.words import words

_CORRECTING = frozenset(
    """meant mean sorry oops wait wrong actually instead rather mistake typo
    pardon plutot voulais erreur trompe trompee non""".split()  # noqa: SIM905
)
_LIKEWISE = relevance.stems("same too also well again please thanks ok okay aussi pareil même")
_RETRYING = re.compile(r"(?i)(?:please )?(?:(?:try|check) again|retry|réessa\w+)(?:,? please)?\W*")
_MAX_AMENDED = 8


def question_of(exchanges: Sequence[Exchange], request: Request) -> str:
    """Return the last question in full. "And Bob?" after "How old is Ada?" is "How old is Bob?"."""
    recent = exchanges[-_MAX_AMENDED:]
    question = recent[0].said if recent else ""
    for before, now in itertools.pairwise(recent):
        question = _restated(question, before, now, request) or now.said
    return question


def completes(now: Exchange, before: Exchange, request: Request) -> bool:
    """Whether the message may answer a question that we asked about a tool's missing value."""
    was_for_a_tool = any(relevance.stems(before.said) & relevance.about(x) for x in request.tools)
    was_asked_back = was_for_a_tool and not before.succeeded and before.answer.endswith("?")
    return was_asked_back and not orders.has_a_question(now.said)


def _restated(question: str, before: Exchange, now: Exchange, request: Request) -> str | None:
    if not now.calls or orders.has_a_question(now.said):
        return None
    first = now.calls[0]
    specs = [spec for spec in request.tools if spec.name == first.name]
    is_a_retry = bool(_RETRYING.fullmatch(now.said))
    gives_a_value = any(_finder(x).search(now.said) for x in first.arguments.values())
    if not (specs and (is_a_retry or gives_a_value)):
        return None
    alike = [call for call in before.succeeded or before.calls if call.name == first.name]
    if not alike:
        is_for_it = relevance.stems(question) & relevance.about(specs[0])
        return f"{question} {now.said}" if is_for_it and completes(now, before, request) else None
    effects = [spec for spec in request.tools if spec.name in request.effects]
    if first.name in request.effects or any(orders.has_its_verb(x, question) for x in effects):
        return None  # an order is never carried over to another thing
    if is_a_retry:
        return question
    twins = [call for call in now.calls if (call.name, call.step) == (first.name, first.step)]
    if len(alike) > 1 or len(twins) > 1 or _says_more(now.said, question, first, specs[0]):
        return None
    return _with_values(question, alike[0], first)


def _says_more(message: str, question: str, call: Done, spec: ToolSpec) -> bool:
    """Whether the message asks for more than new values. A correction may give its reason."""
    own = relevance.stems(message) - relevance.stems(exact_json.dumps(call.arguments))
    own -= relevance.stems(question) | _LIKEWISE
    if _CORRECTING.isdisjoint(words(message)):
        return bool(own)
    return bool(own & relevance.about(spec)) or orders.has_any_verb(message)


def _with_values(question: str, old: Done, new: Done) -> str | None:
    """Put the new values into the question. Return None unless each old one occurs exactly once."""
    places = []
    for name, value in new.arguments.items():
        if (was := old.arguments.get(name, "")) != value:
            found = list(_finder(was).finditer(question))
            if was == "" or len(found) != 1:
                return None
            places.append((found[0].span(), str(value)))
    for (start, end), value in sorted(places, reverse=True):
        question = question[:start] + value + question[end:]
    return question if places else None


def _finder(value: object) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w)(?<!\d[.,]){re.escape(str(value))}(?!\w|[.,]\d)")
