"""The question behind a message that only amends the last one, or gives what it lacked."""

import itertools
import re
from collections.abc import Sequence

from handrail.core import exact_json
from handrail.core.messages import Request
from handrail.core.words import words
from handrail.models.local import orders, relevance
from handrail.models.local.exchanges import Exchange

_CORRECTING = frozenset(
    """meant mean sorry oops wait wrong actually instead rather mistake typo
    pardon plutot voulais erreur trompe trompee non""".split()  # noqa: SIM905
)
_LIKEWISE = relevance.stems("same too also well again please thanks ok okay aussi pareil même")
_MAX_AMENDED = 8


def question_of(exchanges: Sequence[Exchange], request: Request) -> str:
    """That of the last. "And Bob?" is "How old is Bob?", once Bob has been looked up as Ada was."""
    recent = exchanges[-_MAX_AMENDED:]
    question = recent[0].said if recent else ""
    for before, now in itertools.pairwise(recent):
        question = _restated(question, before, now, request) or now.said
    return question


def completes(now: Exchange, before: Exchange, request: Request) -> bool:
    """It may be the reply to a question back about a tool's value."""
    was_for_a_tool = any(relevance.stems(before.said) & relevance.about(x) for x in request.tools)
    was_asked_back = was_for_a_tool and not before.succeeded and before.answer.endswith("?")
    return was_asked_back and not orders.has_a_question(now.said)


def _restated(question: str, before: Exchange, now: Exchange, request: Request) -> str | None:
    if not now.calls or orders.has_a_question(now.said):
        return None
    first = now.calls[0]
    given = [str(x) for x in first.arguments.values() if _finder(x).search(now.said)]
    specs = [spec for spec in request.tools if spec.name == first.name]
    if not (given and specs) or any(call.name in request.effects for call in before.calls):
        return None  # an order is never carried over to another thing
    alike = [call for call in before.succeeded or before.calls if call.name == first.name]
    if not alike:
        is_for_it = relevance.stems(question) & relevance.about(specs[0])
        return f"{question} {now.said}" if is_for_it and completes(now, before, request) else None
    own = relevance.stems(now.said) - relevance.stems(exact_json.dumps(first.arguments))
    own -= relevance.stems(question) | _LIKEWISE
    is_a_correction = _CORRECTING.intersection(words(now.said))
    if len(alike) > 1 or (own and not is_a_correction):
        return None
    if any(call.name == first.name and call.step == first.step for call in now.calls[1:]):
        return None
    for name, value in first.arguments.items():
        if (old := alike[0].arguments.get(name)) != value:
            if not _finder(old).search(question):
                return None
            question = str(value).join(_finder(old).split(question))
    return question


def _finder(value: object) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w){re.escape(str(value))}(?!\w)")
