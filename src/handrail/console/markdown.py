"""Rendering a model's Markdown, with the marks on its figures.

Each character that is shown is matched to its place in the text. That puts the marks where they
belong, and proves that only markup was left out. Where the proof fails, or a reader would see a
figure other than one that was checked, that part is shown as it was written.
"""

import bisect
import functools
import html
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from markdown_it.token import Token
from markupsafe import Markup

from handrail.console.dialect import parser
from handrail.core.run import Run
from handrail.core.values import Figure
from handrail.grounding.markdown import KEYCAP, figures_in, figures_shown
from handrail.text import escape
from handrail.views import narration

MOST_CHARACTERS = 40_000
MOST_CELLS = 20_000
"""Lines times columns. The parser fills up short rows, so a small text can make a huge table."""

_MARKUP = re.compile(r"[ \t\r\n\xa0*_~`#>+=|:!\[\]\\-]*")
_WORDS = re.compile(r"([ \t\n]+)|\||[^ \t\n|]+")  # the parser changes spaces, and "\|" in a table
_UNPARSED = re.compile(r"\0|\r(?!\n)")  # the parser would replace these, and so hide them
_STYLES = ("s", "em", "strong")
_ALIGNMENTS = {"text-align:center": ' class="center"', "text-align:right": ' class="right"'}
_BADGE = "<small>unsourced</small>"


class _Character(NamedTuple):
    """A character that is shown, and the part of the text that it stands for."""

    shown: str
    start: int
    end: int
    styles: tuple[str, ...] = ()
    literal: tuple[str, int] | None = None
    """The tag and the place of the link or the code that it is in."""


class _TextHiddenError(Exception):
    """The parser left out more than markup."""


def render(text: str, figures: Sequence[Figure] = (), sources_at: str = "") -> Markup:
    """Render `text`. The nth of `figures`, if it has a source, links to `sources_at`/n."""
    return Markup("".join(_Renderer(text, figures, sources_at).blocks()))


def listed_sources(run: Run) -> list[tuple[int, Figure]]:
    """Return each figure that was taken from data or worked out, once, after its number."""
    first: dict[tuple[str, str], tuple[int, Figure]] = {}
    for number, each in enumerate(run.sources, 1):
        if each.source == "result" or each.is_confirmed:
            first.setdefault((each.text, narration.source(each)), (number, each))
    return list(first.values())


class _Renderer:
    def __init__(self, text: str, figures: Sequence[Figure], sources_at: str) -> None:
        self._text, self._figures, self._sources_at = text, figures, sources_at
        self._source = _UNPARSED.sub("\ufffd", text)
        self._at, self._markup_end = 0, -1
        self._marks: dict[int, int] = {}
        """For each marked place in the text, the number of its figure. Unsourced ones win."""
        for number, each in sorted(enumerate(figures, 1), key=lambda x: not x[1].source):
            if not KEYCAP.match(text, each.end - 1):  # older runs have marks on these
                self._marks |= dict.fromkeys(range(each.start, each.end), number)

    def blocks(self) -> Iterator[str]:
        lines = self._source.split("\n")
        columns = 1 + max(line.count("|") for line in lines)
        if len(self._text) > MOST_CHARACTERS or len(lines) * columns > MOST_CELLS:
            yield self._plain(0, len(self._text))
            return
        starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
        tokens = parser.parse(self._source)
        firsts = [(at, x.map[0]) for at, x in enumerate(tokens) if x.level == 0 and x.map]
        start = 0
        for (first, _), (last, line) in itertools.pairwise([*firsts, (len(tokens), len(lines))]):
            end = min(starts[line], len(self._text))
            self._at, self._markup_end = start, -1
            try:
                block = "".join(map(self._token, tokens[first:last]))
                if self._skippable() < end:
                    raise _TextHiddenError
            except _TextHiddenError:
                block = self._plain(start, end)
            yield block
            start = end

    def _token(self, token: Token) -> str:
        match token.type:
            case "inline":
                return self._inline(token)
            case "fence" | "code_block":
                language = self._marked(self._find(token.info.strip()))
                code = self._marked(self._find(token.content.removesuffix("\n")), is_literal=True)
                caption = language and f'<p class="language">{language}</p>'
                return f'{caption}<pre tabindex="0"><code>{code}</code></pre>'
            case "list_item_open" if token.info:  # as it was written, since a browser would count
                number = self._marked(self._find(token.info + token.markup))
                return f'<li><span class="number">{number}</span> <div>'
            case "list_item_close" if token.markup in ".)":
                return "</div></li>"
            case "heading_open" | "heading_close":  # the page has the first two levels
                return f"<{'/' * (token.nesting < 0)}h{min(int(token.tag[1]) + 2, 6)}>"
            case "table_open":
                return '<div class="scroll" tabindex="0" role="group" aria-label="Table"><table>'
            case "table_close":
                return "</table></div>"
        alignment = _ALIGNMENTS.get(str(token.attrGet("style")), "")
        return f"<{'/' * (token.nesting < 0)}{token.tag}{alignment}>"

    def _inline(self, inline: Token) -> str:
        before, tokens = (self._at, self._markup_end), inline.children or []
        characters = list(self._characters(tokens))
        is_changed = "".join(x.shown for x in characters) != inline.content
        if is_changed and characters and not self._shows_checked_figures(characters):
            self._at, self._markup_end = before
            characters = self._find(inline.content)
        parts = []
        for literal, group in itertools.groupby(characters, attrgetter("literal")):
            inside = list(group)
            parts.append(self._literal(literal[0], inside) if literal else self._marked(inside))
        return "".join(parts)

    def _characters(self, tokens: list[Token]) -> Iterator[_Character]:
        depths = Counter[str]()  # not a stack, so that deep nesting gives a flat page
        for token in tokens:
            if token.nesting:
                depths[token.tag] += token.nesting
                continue
            styles = tuple(each for each in _STYLES if depths[each])
            if token.type == "text_special" and token.content != token.markup:  # entity or escape
                start = self._find(token.markup)[0].start
                yield from (_Character(x, start, self._at, styles) for x in token.content)
            elif token.type in ("address", "code_inline"):
                yield from self._find(token.content, styles, (token.tag or "a", self._at))
            else:
                yield from self._find("\n" if token.tag == "br" else token.content, styles)

    def _find(
        self, content: str, styles: tuple[str, ...] = (), literal: tuple[str, int] | None = None
    ) -> list[_Character]:
        """Match `content` to what comes next in the text, passing over nothing but markup."""
        found: list[_Character] = []
        for word in _WORDS.finditer(content):
            if word[1]:
                found += [_Character(x, self._at, self._at, styles, literal) for x in word[1]]
                continue
            start = self._source.find(word[0], self._at, self._skippable() + len(word[0]))
            if start < 0:
                raise _TextHiddenError
            self._at = start + len(word[0])
            places = range(start, self._at)
            found += [_Character(self._text[x], x, x + 1, styles, literal) for x in places]
        return found

    def _skippable(self) -> int:
        """Return where the markup ends that comes next."""
        if self._markup_end < self._at and (found := _MARKUP.match(self._source, self._at)):
            self._markup_end = found.end()
        return self._markup_end

    @functools.cached_property
    def _checked(self) -> list[tuple[int, int]]:
        return [(each.start, each.end) for each in figures_in(self._text)]

    def _shows_checked_figures(self, characters: list[_Character]) -> bool:
        seen = figures_shown("".join(each.shown for each in characters))
        spans = [(characters[x.start].start, characters[x.end - 1].end) for x in seen]
        first = bisect.bisect_left(self._checked, (characters[0].start, 0))
        last = bisect.bisect_left(self._checked, (characters[-1].end, 0))
        return spans == self._checked[first:last]

    def _plain(self, start: int, end: int) -> str:
        text = self._text[start:end].rstrip("\r\n")
        if not self._marks:
            return f'<p class="plain">{_escaped(text)}</p>'
        characters = [_Character(each, at, at + 1) for at, each in enumerate(text, start)]
        return f'<p class="plain">{self._marked(characters)}</p>'

    def _literal(self, tag: str, characters: list[_Character]) -> str:
        """Nothing is added inside a link or code, so a badge comes after it."""
        address = _escaped("".join(each.shown for each in characters))
        link = f' class="address" href="{address}" target="_blank" rel="noopener noreferrer"'
        inside = self._marked(characters, is_literal=True)
        element = f"<{tag}{link * (tag == 'a')}>{inside}</{tag}>"
        return f'<span class="doubted">{element}{_BADGE}</span>' if "<mark" in inside else element

    def _marked(self, characters: list[_Character], is_literal: bool = False) -> str:
        parts = []
        for number, group in itertools.groupby(characters, lambda x: self._marks.get(x.start)):
            text = "".join(_styled(*x) for x in itertools.groupby(group, attrgetter("styles")))
            if number and text.strip():
                text = self._mark(text, number, is_literal)
            parts.append(text)
        return "".join(parts)

    def _mark(self, text: str, number: int, is_literal: bool) -> str:
        figure = self._figures[number - 1]
        if not figure.source:
            badge = "" if is_literal else _BADGE
            return f'<mark class="unsourced" title="{_escaped(figure.reason)}">{text}{badge}</mark>'
        if is_literal:  # it is still in the list of sources
            return text
        return (
            f'<a class="figure{" confirmed" * figure.is_confirmed}" aria-haspopup="dialog" '
            f'href="{_escaped(self._sources_at)}/{number}" '
            f'title="{_escaped(narration.source(figure))}">{text}</a>'
        )


def _styled(styles: tuple[str, ...], characters: Iterator[_Character]) -> str:
    text = _escaped("".join(each.shown for each in characters))
    for tag in styles:
        text = f"<{tag}>{text}</{tag}>"
    return text


def _escaped(text: str) -> str:
    return html.escape(text if text.isprintable() else escape.prose(text))
