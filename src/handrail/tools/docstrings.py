"""Dividing a docstring between a tool's description and the descriptions of its parameters.

Only an entry for a known parameter is taken out. All else stays as it was written, so a style or
a section that is not known here still reaches the model.
"""

import inspect
import re
import textwrap
from collections.abc import Collection, Iterable
from typing import NamedTuple

from handrail.text import notices

_HEADING = re.compile(
    r"[#* ]*(?:(?:keyword|other|optional|required) )?"
    r"(?:args?|arguments?|params?|parameters?|kwargs|inputs?)[*:]*",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_NAMES = r"(?:[-*+•] )?[`*\\]*(?P<names>\w+(?:, ?\w+)*)[`*]*"
_GOOGLE = re.compile(_NAMES + r"(?: ?\((?P<kind>.*?)\))? ?(?::(?:\*\*(?= ))?| --? )(?P<text>.*)")
_NUMPY = re.compile(_NAMES + r"(?: ?:(?P<kind>.*))?(?P<text>)")
_FIELD = re.compile(  # Sphinx and epytext
    r"[:@](?:param|parameter|arg|argument|key|keyword|kwarg|kwparam) "
    r"(?:(?P<kind>[^:]*) )?[*\\]*(?P<names>\w+) ?:(?P<text>.*)"
)
_TYPE_FIELD = re.compile(r"[:@]type (?P<names>\w+) ?:(?P<kind>.*)(?P<text>)")
_RETURNS = re.compile(r"Returns:$|[:@]returns?:")
# A type that is written with these words alone says nothing that the schema does not.
_PLAIN_TYPE = re.compile(
    r"(?:\b(?:str|string|int|integer|float|bool|boolean|list|dict|tuple|set|any|none|union"
    r"|optional|required|or|of)\b|[\[\](),|.` ])*+",
    re.IGNORECASE,
)


class _Section(NamedTuple):
    """A list of parameters under a heading, by the numbers of its lines."""

    style: re.Pattern[str]
    heading: range
    starts: list[int]
    """The lines at which an entry may start."""


class _Entry(NamedTuple):
    names: list[str]
    text: str
    end: int
    """The number of the first line after the entry."""


def divided(
    docstring: str, offered: Collection[str], hidden: Collection[str]
) -> tuple[str, dict[str, str]]:
    """The tool's description, and the text for each of the `offered` parameters that has one.

    An entry for a `hidden` parameter is left out, since the model must not be asked for it.
    """
    lines = [line.rstrip() for line in inspect.cleandoc(docstring).splitlines()]
    texts: dict[str, list[str]] = {}
    taken: set[int] = set()
    sections = _sections(lines, offered)
    styles = {at: section.style for section in sections for at in section.starts}
    for at in range(len(lines)):
        entry = None if at in taken else _entry(lines, at, styles.get(at), offered)
        if entry and all(name in offered or name in hidden for name in entry.names):
            taken.update(range(at, entry.end))
            for name in entry.names:
                texts.setdefault(name, []).append(entry.text)
    for section in sections:
        left = [at for at in section.starts if at not in taken]
        if left != section.starts and not any(_match(lines[at], section.style) for at in left):
            taken.update(section.heading)
    kept = [line for at, line in enumerate(lines) if at not in taken]
    described = {name: joined(texts[name]) for name in offered if name in texts}
    return re.sub(r"\n{3,}", "\n\n", _with_short_returns(kept)).strip(), described


def joined(texts: Iterable[str | None], between: str = " ") -> str:
    """The texts one after another, without those that are empty or repeated."""
    return between.join(dict.fromkeys(filter(None, texts)))


def _sections(lines: list[str], offered: Collection[str]) -> list[_Section]:
    sections: list[_Section] = []
    for at, line in enumerate(lines):
        if not _HEADING.fullmatch(line.strip()) or line.strip(" :") in offered:
            continue
        style, body = (_NUMPY, at + 2) if _is_underlined(lines, at) else (_GOOGLE, at + 1)
        margin = next((_indent(x) for x in lines[body:] if x), 0)
        sections.append(section := _Section(style, range(at, body), []))
        for number in (x for x in range(body, len(lines)) if lines[x]):
            if _indent(lines[number]) < margin or _is_underlined(lines, number):
                break
            if _indent(lines[number]) == margin:
                # Where the entries are not indented, only a blank line shows where they end.
                is_flush = style is _GOOGLE and margin <= _indent(line)
                if is_flush and section.starts and not lines[number - 1]:
                    break
                section.starts.append(number)
    return sections


def _entry(
    lines: list[str], at: int, style: re.Pattern[str] | None, offered: Collection[str]
) -> _Entry | None:
    if not (found := _match(lines[at], style)):
        return None
    names, end = re.findall(r"\w+", found["names"]), _end_of_block(lines, at)
    # A sentence may go on in a line that its author did not indent.
    while names[0] in offered and _goes_on(lines, end, _indent(lines[at]), style):
        end = _end_of_block(lines, end)
    kind, text = (found["kind"] or "").strip(), " ".join([found["text"], *lines[at + 1 : end]])
    if not _PLAIN_TYPE.fullmatch(kind):
        text = f"({kind}) {text}" if text.strip() else kind
    return _Entry(names, " ".join(text.split()), end)


def _match(line: str, style: re.Pattern[str] | None) -> re.Match[str] | None:
    patterns = (_FIELD, _TYPE_FIELD, *((style, _GOOGLE) if style else ()))
    return next(filter(None, (x.fullmatch(" ".join(line.split())) for x in patterns)), None)


def _goes_on(lines: list[str], at: int, margin: int, style: re.Pattern[str] | None) -> bool:
    if at == len(lines) or _indent(lines[at]) != margin or _is_underlined(lines, at):
        return False
    is_prose = lines[at].lstrip()[:1].isalnum() and not _match(lines[at], style or _GOOGLE)
    return is_prose and not lines[at - 1].endswith(".") and not _HEADING.fullmatch(lines[at])


def _end_of_block(lines: list[str], at: int) -> int:
    """The number of the line after the last one that is indented under line `at`."""
    end = at + 1
    for number in range(at + 1, len(lines)):
        if lines[number]:
            if _indent(lines[number]) <= _indent(lines[at]):
                break
            end = number + 1
    return end


def _with_short_returns(lines: list[str]) -> str:
    for at, line in enumerate(lines):
        if found := _RETURNS.match(line):
            end = _end_of_block(lines, at)
            rest = textwrap.dedent("\n".join(lines[at + 1 : end]))
            if text := f"{line[found.end() :]}\n{rest}".strip():
                before = "\n".join(lines[:at]).rstrip()
                return "\n".join([before, f"{notices.ENGLISH.returns}: {text}", *lines[end:]])
    return "\n".join(lines)


def _is_underlined(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and bool(_UNDERLINE.fullmatch(lines[at + 1].strip()))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
