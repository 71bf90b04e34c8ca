"""The separate errands in a long message. Given all at once, a small model mixes their values."""

import re

from handrail.formats.wire import Json
from handrail.models.local import grammar, prompts, relevance
from handrail.models.local.asking import Asker
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted

_FEWEST, _MOST = 3, 8
_NEXT = re.compile(
    r"(?<=[.?!])\s+(?=(?:Second(?:ly)?,|Third(?:ly)?,|Fourth(?:ly)?,|Next,|Then\b|Later\b|Also\b"
    r"|After (?:that|this)\b|Afterwards\b|Additionally\b|In addition\b|Lastly\b|Finally\b"
    r"|And (?:then|lastly|finally)\b|Ensuite\b|Puis\b|Après cela\b|Par ailleurs\b|Enfin\b"
    r"|Deuxièmement\b|Troisièmement\b))"
)
_FOR_ALL = re.compile(
    r"\b(?:them all|all of them|all (?:in|three|four)|for (?:all|each)|tous|toutes|chacune?)\b"
)
"""Matches a closing request that applies to the earlier errands too."""


async def in_turn(asker: Asker) -> list[Vetted]:
    """Propose calls for each errand in order. Return [] if the message must be read as a whole."""
    turn, errands = asker.turn, errands_in(asker.turn.question)
    proposed: list[Vetted] = []
    chat: list[Json] = []
    for errand in errands:
        chat = prompts.continued(chat, errand) if chat else prompts.to_choose(turn, errand)
        calls = await asker.propose(turn.tools, "any", chat)
        if not calls or not all(_stands_alone(each, proposed, turn) for each in calls):
            return []
        proposed += calls
        made = [(each.spec.name, each.arguments) for each in calls]
        chat = prompts.answered(chat, grammar.written(made, turn.form))
    return proposed


def errands_in(message: str) -> list[str]:
    """Split a message into three or more errands. Of two, the second often qualifies the first."""
    parts = _NEXT.split(message)
    return parts if _FEWEST <= len(parts) <= _MOST and not _FOR_ALL.search(parts[-1]) else []


def _stands_alone(call: Vetted, earlier: list[Vetted], turn: Turn) -> bool:
    """Whether the call is a complete, new read. A later sentence might take an effect back."""
    if call.lacking or call.spec in turn.effects:
        return False
    needed = relevance.required(call.spec)
    alike = (each.arguments for each in earlier if each.spec == call.spec)
    return not any(all(call.arguments[x] == given[x] for x in needed) for given in alike)
