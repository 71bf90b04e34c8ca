"""The Markdown that the console reads: no HTML, no images, and no link but a visible address.

`[text](address)` is read as "text (address)", in which only the address is a link. Titles and
reference definitions are not syntax here, so they stay in the text.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from handrail.text import escape

_WEB = r"https?://"
_TEXT = re.compile(rf"(?:(?!{_WEB})[^\n\\`~*_&!\[]|(?<=[\d)])\*(?=[\d(]))+")  # 2*3*4 is a product
_LABEL = re.compile(rf"!?\[([^\[\]\n]{{1,500}})\](?=\(<?{_WEB})")
_ADDRESS = re.compile(rf"{_WEB}(?:[^\s<>\"`\[\]()]|\([^\s<>\"`\[\]()]*\))*")
_AFTER_ADDRESS = ".,;:!?'*_~»”’"
_BEFORE_ADDRESS = re.compile(r"[\s(<\[\"'*_~«“‘]")
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# A browser takes these as they read: an ASCII host, no user name, and no number in another base.
_PLAIN_ADDRESS = re.compile(
    rf"{_WEB}(?ai:(?:[a-z\d-]+\.)*[a-z][a-z\d-]*|(?:{_BYTE}\.){{3}}{_BYTE})(?::[0-9]{{1,5}})?"
    r"(?:[/?#][\w!#$%&'()*+,./:;=?@~-]*)?"
)
_DOT_SEGMENT = re.compile(r"(?i)/(?:\.|%2e){1,2}(?:[/?#]|$)")


def _text(state: StateInline, silent: bool) -> bool:
    """Read up to the next markup. Unlike the library's rule, this also stops at an address."""
    if found := _TEXT.match(state.src, state.pos, state.posMax):
        state.push("text", "", 0).content, state.pos = found[0], found.end()
    return bool(found)


def _address(state: StateInline, silent: bool) -> bool:
    if not (found := _ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    address = found[0].rstrip(_AFTER_ADDRESS)
    stands_apart = not state.pos or _BEFORE_ADDRESS.match(state.src, state.pos - 1)
    is_link = stands_apart and _leads_where_it_reads(address)
    state.push("address" if is_link else "text", "", 0).content = address
    state.pos += len(address)
    return True


def _leads_where_it_reads(address: str) -> bool:
    is_plain = _PLAIN_ADDRESS.fullmatch(address) and not _DOT_SEGMENT.search(address)
    return bool(is_plain) and escape.exact(address) == address


def _label(state: StateInline, silent: bool) -> bool:
    if not (found := _LABEL.match(state.src, state.pos, state.posMax)):
        return False
    end = state.posMax
    state.pos, state.posMax = found.span(1)
    state.md.inline.tokenize(state)
    state.push("text", "", 0).content = " "
    state.pos, state.posMax = found.end(), end
    return True


# No rule here looks ahead by running the others, so none is ever asked to be silent.
parser = MarkdownIt("js-default", {"maxNesting": 20}).disable(
    ["link", "image", "autolink", "reference", "html_block", "html_inline", "linkify", "text_join"]
)
parser.inline.ruler.at("text", _text)
parser.inline.ruler.after("text", "address", _address)
parser.inline.ruler.after("text", "label", _label)
