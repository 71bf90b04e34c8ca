"""Finding the figures in an answer as its reader sees them, once the Markdown is rendered."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from handrail.grounding.mentions import Mention, mentions
from handrail.grounding.notation import Notation

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Parsing costs more than tracing, so a line is parsed only if its markup may split a figure.
_MAY_SPLIT = re.compile(
    r"[\d$€£¥₹][*`]{1,3}[,.]? ?[\w%°$€£¥₹]|[\w$€£¥₹,.-] ?[*`]{1,3}[\d$€£¥₹]"
    r"|\\[^\w\s]|&#?\w{2,8};|(?<!\w)_|_(?!\w)"
)
_LIST_NUMBER = re.compile(
    r"(?im)^[\s>*#_|-]{0,12}(\d{1,3})(?:[.):]\**\s|\s\|)|(?<!\S)\(?(\d)\)\s"
    r"|\b(?:step|option|étape)\s(\d{1,2})\b"
    r"|^[ >*#_-]{0,12}[^\W\d]{2,20} (\d\d?)(?:[*_]*:|[*_]+$)|\[\^?(\d\d?)\]"  # "Guest 2:", a note
)
_MAX_LINE = 2000
KEYCAP = re.compile("[0-9]\ufe0f?\u20e3")
# These take no room on a page, so a reader sees one number where they stand between two.
_NO_WIDTH = r"[\u034f\u17b4\u17b5\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_IN_NUMBER = re.compile(rf"(?<=[\d.,-]){_NO_WIDTH}++(?=[\d.,])")
_PRODUCT = re.compile(r"[\d)]\*[\d(]|\d\*\*\d+(?![\d,.]*\*)")


def figures_in(text: str, usual: Notation | None = None) -> list[Mention]:
    """Return the text's mentions, with offsets into the text as it was written."""
    return _after(list(_markup(text)), text, lambda shown: figures_shown(shown, usual))


def figures_shown(text: str, usual: Notation | None = None) -> list[Mention]:
    """Return the mentions in a text that has no markup. An emoji of a digit is not one."""
    if text.isascii():
        return list(mentions(text, usual))
    text = KEYCAP.sub(lambda found: "\ufffc" * len(found[0]), text)
    unseen = [(*each.span(), "") for each in _IN_NUMBER.finditer(text)]
    return _after(unseen, text, lambda shown: list(mentions(shown, usual)))


def _after(
    changes: list[tuple[int, int, str]], text: str, find: Callable[[str], list[Mention]]
) -> list[Mention]:
    """Find mentions once the changes are made, and give them their places in `text`."""
    if not changes:
        return find(text)
    shown, at = [], 0
    spans: list[tuple[int, int]] = []
    for start, end, rendered in [*changes, (len(text), len(text), "")]:
        shown += [text[at:start], rendered]
        spans += [(each, each + 1) for each in range(at, start)] + [(start, end)] * len(rendered)
        at = end
    found = find("".join(shown))
    return [replace(x, start=spans[x.start][0], end=spans[x.end - 1][1]) for x in found]


def list_numbers(text: str) -> Iterator[int]:
    """Yield where the numbers of items start. They count up, so "1488. That is all" is not one."""
    found = [(int(x[x.lastindex or 0]), x) for x in _LIST_NUMBER.finditer(text)]
    highest = 0
    for at, (number, each) in enumerate(found):
        # A list may go on from an earlier answer, and so begin at any number.
        goes_on = each[0].rstrip("* ").endswith(".") and any(
            x == number + 1 for x, _ in found[at + 1 : at + 2]
        )
        if number <= highest + 1 or goes_on:
            highest = max(highest, number)
            yield each.start(each.lastindex or 0)


def _markup(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each span of inline markup, with what a reader sees in its place."""
    start, is_fenced = 0, False
    for line in text.split("\n"):
        is_fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not is_fenced and len(line) < _MAX_LINE and _MAY_SPLIT.search(line):
            yield from _in_line(line, start)
        start += len(line) + 1


def _in_line(line: str, at: int) -> Iterator[tuple[int, int, str]]:
    """The parser gives no offsets, but with these rules alone its tokens cover the whole line."""
    start = at
    # To a renderer 2*3*4 holds an emphasis, but its writer meant a product and not 234.
    line = _PRODUCT.sub(lambda found: found[0].replace("*", "×"), line.replace("\r", " "))
    for token in _parser().parseInline(line)[0].children or ():
        if token.type == "text":
            at += len(token.content)
            continue
        yield at, at + len(token.markup), token.content if token.type == "text_special" else ""
        at += len(token.markup)
        if token.type == "code_inline":
            at = start + line.index(token.markup, at - start + len(token.content))
            yield at, at + len(token.markup), ""
            at += len(token.markup)


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    rules = ["emphasis", "escape", "entity", "backticks"]
    return MarkdownIt("zero").enable(rules).disable("text_join")
