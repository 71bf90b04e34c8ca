"""The terms under which a text is indexed, and those that a search for it looks up.

Stored indexes hold these terms, so a change here needs a journal migration.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail.text.words import folded

_LONGEST = 40
_SHORTEST_PREFIX = 3
_MOST_PARTS = 3
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_PIECE = re.compile(
    r"(?P<whole>(?!0)\d{1,3}(?P<gap>[,.' ’])\d{3}(?:(?P=gap)\d{3})*(?!\d)|\d+(?=[.,]\d))"
    rf"(?:[.,](?P<fraction>\d+))?|(?P<unspaced>[{_UNSPACED}]+)|(?P<word>[^\W_{_UNSPACED}]+)"
)
_PARTS = re.compile(r"\d+|\D+")
_DIGITS = re.compile(r"\d+")
_DECIMAL = re.compile(r"(\d+)\.(\d+)")
_UNIT = re.compile(r"(?<=[^\W\d_])(?=\d+[.,'’]\d)")  # as in EUR12,400
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


class Term(NamedTuple):
    text: str
    is_prefix: bool


def indexed(text: str) -> set[str]:
    """Every reading counts, since `12,400` may be one number, or two fields of a table."""
    unescaped = _ESCAPE.sub(_unescaped, text)
    if unescaped != text:  # it may be JSON, or else a path such as C:\temp
        text = f"{unescaped}\n{text}"
    text, found = _prepared(text), set[str]()
    for piece in _PIECE.finditer(text):
        found.update(_terms(piece))
        if piece["whole"]:
            found.update(map(_number, _DIGITS.findall(piece[0])))
        elif piece["unspaced"]:
            found.add(piece[0][-1])
    found.update(_number(*each) for each in _DECIMAL.findall(text))
    return found


def sought(text: str) -> list[Term]:
    """A number must match whole. Any other word also matches the longer words that it begins."""
    found = {
        term: bool(piece["unspaced"])
        or (len(term) >= _SHORTEST_PREFIX and not term.replace(".", "").isdecimal())
        for piece in _PIECE.finditer(_prepared(text))
        for term in _terms(piece)
    }
    return [Term(*each) for each in found.items()]


def _prepared(text: str) -> str:
    return _UNIT.sub(" ", folded(text))


def _terms(piece: re.Match[str]) -> Iterator[str]:
    if word := piece["word"]:
        # `AB-12` and `ab12` match each other, but the parts of a hash would match anything.
        parts = _PARTS.findall(word)
        for part in parts if len(parts) <= _MOST_PARTS else [word]:
            yield _number(part) if part.isdecimal() else part[:_LONGEST]
    elif whole := piece["whole"]:
        yield _number("".join(_DIGITS.findall(whole)), piece["fraction"] or "")
    else:
        yield from (piece[0][at : at + 2] for at in range(max(1, len(piece[0]) - 1)))


def _number(whole: str, fraction: str = "") -> str:
    return f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")[:_LONGEST]


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
