"""The separate errands in a long message. Given all at once, a small model mixes their values."""

import re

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


def errands_in(message: str) -> list[str]:
    """Two are left together: the second is as likely to qualify the first."""
    parts = _NEXT.split(message)
    is_listed = _FEWEST <= len(parts) <= _MOST and not any(map(_leads_into_a_quote, parts[:-1]))
    return parts if is_listed else [message]


def _leads_into_a_quote(part: str) -> bool:
    """Somebody else's sentences must not be put to the model as the user's own."""
    return len(_OPENING.findall(part)) > len(_CLOSING.findall(part)) or bool(_PASTED.search(part))
