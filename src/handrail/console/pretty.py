"""JSON as pages print it: indented, with the ids of calls marked."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from markupsafe import Markup

from handrail.text import escape, exact_json

LONGEST_TEXT = 250_000
"""It is more than any question, and less than most files in base64."""
_COLOURS = 4
_SHORT_BRACKETS = re.compile(r"(?<=[{\[])\n *((?:[^\n{}\[\]]{1,50}\n *){1,3})(?=[}\]])")
_STRING = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+")(:?)')


def colour(wire_id: str, ids: Sequence[str]) -> int:
    return ids.index(wire_id) % _COLOURS if wire_id in ids else 0


def pretty(value: Any, ids: Sequence[str] = ()) -> Markup:
    text = msgspec.json.format(exact_json.dumps(value), indent=2)
    pieces = _STRING.split(_SHORT_BRACKETS.sub(_on_one_line, text))
    shown = [pieces[0]]
    for string, colon, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        shown += [_string(string, bool(colon), ids), colon, rest]
    return Markup().join(shown)


def _on_one_line(match: re.Match[str]) -> str:
    joined = re.sub(r"\n *", " ", match[1]).rstrip()
    return joined if len(joined) <= 50 else match[0]


def _string(quoted: str, is_key: bool, ids: Sequence[str]) -> str:
    text, inner = escape.exact(quoted[:LONGEST_TEXT]), quoted[1:-1]
    if (left_out := len(quoted) - LONGEST_TEXT) > 0:
        cut = Markup('{}<b class="warn"> … {:,} more characters are not shown.</b>')
        return cut.format(text, left_out)
    if is_key:
        return Markup('<span class="key">{}</span>').format(text)
    if inner in ids:
        mark = Markup('<mark class="pair pair-{}" data-pair="{}">{}</mark>')
        return mark.format(colour(inner, ids), inner, text)
    return text
