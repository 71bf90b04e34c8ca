"""The separate errands in a long message. Given all at once, a small model mixes their values."""

import itertools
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
_OPENING = re.compile(r"""(?<=[\s(:])['"“‘](?=\S)|«""")
_CLOSING = re.compile(r"""(?<=\S)['"”’](?!\w)|»""")
_PASTED = re.compile(r"(?m):\s++(?!First|D'abord)[A-ZÀ-Ý]|^>|```")


async def in_turn(asker: Asker) -> list[Vetted]:
    """The calls for each, with the earlier ones in view. None if the message must be read whole."""
    turn, errands = asker.turn, errands_in(asker.turn.question)
    proposed: list[Vetted] = []
    chat: list[Json] = []
    for errand in errands:
        chat = prompts.continued(chat, errand) if chat else prompts.to_choose(turn, errand)
        calls = await asker.propose(turn.tools, "any", chat)
        revises = any(_revises(*pair, turn) for pair in itertools.product(calls, proposed))
        if revises or not calls or any(each.lacking for each in calls):
            return []
        proposed += calls
        chat = prompts.answered(chat, grammar.written((x.spec.name, x.arguments) for x in calls))
    return proposed


def errands_in(message: str) -> list[str]:
    """None for fewer than three: the second of two is as likely to qualify the first."""
    parts = _NEXT.split(message)
    is_listed = _FEWEST <= len(parts) <= _MOST and not any(map(_leads_into_a_quote, parts[:-1]))
    return parts if is_listed else []


def _revises(call: Vetted, earlier: Vetted, turn: Turn) -> bool:
    """ "Also, copy Bob in" is no second e-mail."""
    if call.spec != earlier.spec:
        return False
    is_same = (call.arguments[x] == earlier.arguments[x] for x in relevance.required(call.spec))
    return call.spec in turn.effects or all(is_same)


def _leads_into_a_quote(part: str) -> bool:
    """Somebody else's sentences must not be put to the model as the user's own."""
    return len(_OPENING.findall(part)) > len(_CLOSING.findall(part)) or bool(_PASTED.search(part))
