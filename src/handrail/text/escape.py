"""Escaping untrusted text, so that it cannot control a terminal or hide characters."""

import re
import unicodedata

# Printable to Python, and yet invisible: fillers, variation selectors and the like.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_IN_PROSE = "\n\t\u200c\u200d"  # emoji and Persian need the two joiners


def exact(text: str) -> str:
    """Escape every invisible character, line breaks too. Use it for what a person approves."""
    if text.isascii() and text.isprintable():  # most text needs no pass over its characters
        return text
    return "".join(c if c.isprintable() and not _INVISIBLE.match(c) else _code(c) for c in text)


def prose(text: str) -> str:
    """Escape control characters, but keep line breaks, tabs and spaces."""
    return "".join(
        c if c.isprintable() or c in _IN_PROSE or unicodedata.category(c) == "Zs" else _code(c)
        for c in text.replace("\r\n", "\n")
    )


def _code(character: str) -> str:
    return character.encode("unicode_escape").decode()
