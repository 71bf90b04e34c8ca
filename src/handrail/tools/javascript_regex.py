"""Translating a JavaScript regular expression into one of the `regex` package."""

import re
from typing import Literal, NamedTuple, NoReturn

Dialect = Literal["unicode", "legacy", "foreign"]
"""JavaScript with the `u` flag; without it; and without it, but with other languages' syntax."""

FOREIGN_SYNTAX = re.compile(
    r"\\[pPx]\{|\\[pP][CLMNPSZ]|\\[AzZ]|\[:\^?[a-z]+:\]|\(\?(?:P|>|[-imsxu]+[:)])|[*+?}]\+"
)
MAX_SIZE = 100_000
_ANYTHING, _LINE_ENDS = "\\x00-\U0010ffff", r"\n\r\u2028\u2029"
_SETS = {
    "d": "0-9",
    "w": "0-9A-Z_a-z",
    "s": r"\t-\r\x20\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
}
_WORD = f"[{_SETS['w']}]"
_BOUNDARIES = {
    "b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    "B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_CONTROLS = dict(zip("fnrtvb", "\f\n\r\t\v\b", strict=True))
_QUANTIFIER = r"[*+?]|\{(\d+)(?:,\d*)?\}"
_NAME = r"<((?!\d)[\w$]+)>"
_GROUPS = re.compile(rf"\\.|\[(?:\\.|[^\]\\])*\]?|(\((?:\?P?{_NAME}|(?!\?)))", re.DOTALL)


class _Piece(NamedTuple):
    text: str
    size: int = 1
    """How many steps it compiles to. The engine writes out each compulsory repetition."""


def code_units(text: str) -> str:
    """Split each character beyond U+FFFF into two, as JavaScript does without the `u` flag."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return re.sub("[\U00010000-\U0010ffff]", halves, text)


def translated(source: str, dialect: Dialect) -> str:
    """Return the pattern in the syntax of `regex.V1`. Raises ValueError."""
    return _Parser(code_units(source) if dialect == "legacy" else source, dialect).pattern()


class _Parser:
    """Follows the grammar in ECMA-262, section 22.2.1, and its annex B.1.2."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self._source, self._at = source, 0
        self._is_strict, self._is_foreign = dialect == "unicode", dialect == "foreign"
        self._names = [found[2] for found in _GROUPS.finditer(source) if found[1]]
        """The name of each capturing group, or None."""
        self._captures = bool(re.search(r"\\[1-9k]|\(\?P=", source))
        self._opened, self._enclosing = 0, list[int]()
        self._flags, self._is_backwards = set[str](), False

    def pattern(self) -> str:
        text, size = self._alternatives()
        if self._at < len(self._source):
            self._fail("a ) closes nothing")
        if size > MAX_SIZE:
            self._fail(f"it is longer than {MAX_SIZE:,} steps with its repetitions written out")
        return self._with_empty_groups(0, text)

    def _alternatives(self) -> _Piece:
        pieces = []
        while self._at < len(self._source) and self._source[self._at] != ")":
            if not ("x" in self._flags and self._take(r"\s+|#.*")):
                pieces.append(_Piece("|") if self._take(r"\|") else self._term())
        return _Piece("".join(x.text for x in pieces), 1 + sum(x.size for x in pieces))

    def _term(self) -> _Piece:
        if assertion := self._assertion():
            return assertion
        before = self._opened
        text, size = self._atom()
        if not (quantifier := self._take(_QUANTIFIER)):
            return _Piece(text, size)
        manner = self._take(r"[?+]" if self._is_foreign else r"\?")
        text = f"(?:{self._with_empty_groups(before, text)}){quantifier[0]}"
        size += (self._opened - before) * self._captures
        least = int(quantifier[1] or quantifier[0] == "+")
        return _Piece(text + (manner[0] if manner else ""), size * (least + 1))

    def _with_empty_groups(self, before: int, text: str) -> str:
        """In JavaScript, a group is empty until it matches, and again in each repetition."""
        groups = range(before + 1, self._opened + 1) if self._captures else ()
        empty = "".join(f"(?P<g{number}>)" for number in groups)
        return f"(?:{text}){empty}" if self._is_backwards else f"{empty}(?:{text})"

    def _assertion(self) -> _Piece | None:
        if found := self._take(r"[$^]"):
            side, end = ("<", "^") if found[0] == "^" else ("", r"\Z")
            return _Piece(f"(?{side}![^{_LINE_ENDS}])" if "m" in self._flags else end)
        if found := self._take(r"\\([bB])"):
            return _Piece(_BOUNDARIES[found[1]], 10)
        if found := self._take(r"\(\?<?[=!]" if self._is_strict else r"\(\?<[=!]"):
            return self._group(found[0])
        if self._is_foreign and (found := self._take(r"\\[AzZ]")):
            return _Piece("^" if found[0] == r"\A" else r"\Z")
        if self._is_foreign and (found := self._take(r"\(\?([imsxu]*)-?([imsxu]*)\)")):
            return _Piece(f"(?{self._set_flags(found)})")
        return None

    def _atom(self) -> _Piece:
        if self._take(_QUANTIFIER):
            self._fail("a quantifier has nothing to repeat")
        if found := self._take(r"\(\?[:=!>]" if self._is_foreign else r"\(\?[:=!]"):
            return self._group(found[0])
        if self._take(rf"\((?:\?{'P?' * self._is_foreign}{_NAME}|(?!\?))"):
            self._opened += 1
            self._enclosing.append(self._opened)
            group = self._group(f"(?P<g{self._opened}>" if self._captures else "(?:")
            self._enclosing.pop()
            return group
        if found := self._take(r"\(\?([imsxu]*)-?([imsxu]*):"):
            outside = self._flags
            group = self._group(f"(?{self._set_flags(found)}:")
            self._flags = outside
            return group
        if self._take(r"\("):
            self._fail("a group is of an unknown kind")
        if self._take(r"\."):
            return _Piece(f"[{_ANYTHING}]" if "s" in self._flags else f"[^{_LINE_ENDS}]")
        if self._take(r"\["):
            return self._class()
        if self._is_strict and self._take(r"[\]{}]"):
            self._fail("a bracket stands alone")
        return _Piece(self._reference() or _written(self._character(in_class=False)))

    def _set_flags(self, found: re.Match[str]) -> str:
        """Return the one flag that is left to the engine."""
        self._flags = (self._flags | set(found[1])) - set(found[2])
        return "i" if "i" in self._flags else "-i"

    def _group(self, opening: str) -> _Piece:
        outside = self._flags, self._is_backwards
        if opening.endswith(("=", "!")):
            self._is_backwards = "<" in opening
        text, size = self._alternatives()
        self._flags, self._is_backwards = outside
        if not self._take(r"\)"):
            self._fail("a group is not closed")
        return _Piece(f"{opening}{text})", size)

    def _reference(self) -> str | None:
        start = self._at
        if any(self._names) and (found := self._take(rf"\\k{_NAME}")):
            if found[1] not in self._names:
                self._fail(f"no group is named {found[1]}")
            numbers = [at for at, name in enumerate(self._names, 1) if name == found[1]]
        elif (found := self._take(r"\\([1-9][0-9]*)")) and int(found[1]) <= len(self._names):
            numbers = [int(found[1])]
        else:
            self._at = start
            return None
        return f"(?:{''.join(f'(?P=g{x})' for x in numbers if x not in self._enclosing)})"

    def _class(self) -> _Piece:
        is_negated, members = bool(self._take(r"\^")), []
        while not self._take(r"\]"):
            first = self._character(in_class=True)
            if not self._take(r"-(?!\])"):
                members.append(_written(first))
                continue
            last = self._character(in_class=True)
            is_range = isinstance(first, int) and isinstance(last, int)
            if self._is_strict and not is_range:
                self._fail("a range has a class at one end")
            members.append(("-" if is_range else r"\x2d").join(map(_written, (first, last))))
        if not members:
            is_negated, members = not is_negated, [_ANYTHING]
        return _Piece(f"[{'^' * is_negated}{''.join(members)}]", 1 + len(members) // 4)

    def _character(self, in_class: bool) -> int | str:
        """Return a character's code, or a set of characters in the engine's syntax."""
        if self._is_foreign and in_class and (found := self._take(r"\[:\^?[a-z]+:\]")):
            return rf"[{found[0]}&&\x00-\x7f]"
        if found := self._take(r"[^\\]"):
            return ord(found[0])
        if found := self._take(r"\\([dswDSW])"):
            members, is_negated = _SETS[found[1].lower()], found[1].isupper()
            return f"[{'^' * is_negated}{members}]" if is_negated or not in_class else members
        if found := self._take(r"\\([fnrtvb])"):
            return ord(_CONTROLS[found[1]])
        is_lax = in_class and not self._is_strict
        if found := self._take(r"\\c([A-Za-z0-9_])" if is_lax else r"\\c([A-Za-z])"):
            return ord(found[1]) % 32
        if self._is_strict or self._is_foreign:
            if found := self._take(r"\\[pP](?:\{[\w=]+\}" + "|[CLMNPSZ]" * self._is_foreign + ")"):
                return found[0]
            if found := self._take(rf"\\[u{'x' * self._is_foreign}]\{{([0-9A-Fa-f]+)\}}"):
                return ord(chr(int(found[1], 16)))
            if found := self._take(r"\\u((?i:d[89ab][0-9a-f]{2}))\\u((?i:d[c-f][0-9a-f]{2}))"):
                return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        if found := self._take(r"\\(?:x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4}))"):
            return int(found[1] or found[2], 16)
        if found := self._take(r"\\(0)(?![0-9])" if self._is_strict else r"\\([0-3]?[0-7]{1,2})"):
            return int(found[1], 8)
        if not self._is_strict and self._take(r"\\(?=c)"):
            return ord("\\")
        if any(self._names) and self._take(r"\\k"):
            self._fail("a reference has no name")
        itself = rf"[$^\\.*+?()[\]{{}}|/{'-' * in_class}]" if self._is_strict else r"[\s\S]"
        if found := self._take(rf"\\({itself})"):
            return ord(found[1])
        self._fail("an escape is unknown, or a class is not closed")

    def _take(self, expected: str) -> re.Match[str] | None:
        if found := re.compile(expected).match(self._source, self._at):
            self._at = found.end()
        return found

    def _fail(self, why: str) -> NoReturn:
        raise ValueError(why)


def _written(member: int | str) -> str:
    if isinstance(member, str):
        return member
    return chr(member) if member > 0xFFFF else f"\\u{member:04x}"
