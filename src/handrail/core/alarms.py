"""What a person is told of an alarm, and what they type to show that they have read it."""

import re
from collections.abc import Sequence

from handrail.core.values import Origin

_NAMED, _TYPED = 3, 6


def sentence(new: Sequence[Origin]) -> str:
    if not new:
        return ""
    more = f" And {len(new) - _NAMED} more are new." if len(new) > _NAMED else ""
    return (
        f"After reading untrusted text, the model {'; it '.join(map(_told, new[:_NAMED]))}.{more}"
    )


def challenge(new: Sequence[Origin]) -> str:
    """The beginning of the first new target, which a person types in order to approve it."""
    return _plain(new[0].value)[:_TYPED] or "new" if new else ""


def is_acknowledged(new: Sequence[Origin], typed: str) -> bool:
    return _plain(typed).startswith(challenge(new))


def _plain(text: str) -> str:
    """Only what any keyboard has, and without what most links begin with."""
    return re.sub(r"^\W*(?:\w+://)?(?:www\.)?|[^a-z0-9@.]", "", text.lower())


def _told(origin: Origin) -> str:
    what = f"put the new link {origin.value} in" if origin.is_link else f"chose {origin.value} as"
    where = {
        "result": f"came from the result of {origin.tool}",
        "attached": "came from attached text",
        "number": "the user typed, but perhaps for something else",
    }.get(origin.source, "is in no message or result as it stands")
    return f"{what} {origin.parameter}, which nobody has approved before and which {where}"
