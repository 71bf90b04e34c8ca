"""Telling the model that a reply is one page of several, and which arguments fetch the next.

The link itself is never followed or shown: it may hold a key, or lead anywhere.
"""

import contextlib
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from handrail.integrations.openapi.inputs import Inputs
from handrail.text import exact_json, notices
from handrail.text.references import resolved
from handrail.text.words import name_words

_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^<"])*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')
_NEXT = re.compile(
    r"(?:.*-)?(?:next-(?:page|cursor|offset|(?:page-)?token)|continuation-?(?:token)?)"
)
_COUNT = "([0-9]{1,18})"
_PREFIX = "(?:x-)?(?:pagination-|wp-)?"
_TOTALS = [
    ("total_items", re.compile(rf"{_PREFIX}total(?:-?(?:count|items|results|records))?: {_COUNT}")),
    ("total_items", re.compile(rf"content-range: (?!bytes)(?:\w+ )?[\d*-]+/{_COUNT}")),
    ("total_pages", re.compile(rf"{_PREFIX}(?:total-?pages|page-?count): {_COUNT}")),
]
_POSITIONS = {
    "page",
    "cursor",
    "offset",
    "token",
    "continuation",
    "after",
    "since",
    "start",
    "skip",
}
_SIZES = {"per", "size", "limit"}


def describe(
    headers: Mapping[str, str], sent: str, inputs: Inputs, *, may_repeat: bool
) -> dict[str, Any]:
    """Return what the headers say of other pages, if anything. `sent` is the request's URL."""
    link = next_link(headers.get("link", ""))
    marks = {name: text for name, text in headers.items() if text and _NEXT.fullmatch(name)}
    totals = {
        total: int(found[1])
        for total, pattern in _TOTALS
        for name, text in headers.items()
        if (found := pattern.fullmatch(f"{name}: {text}"))
    }
    if link is None and not marks:
        is_whole = not totals or totals.get("total_pages", 2) <= 1
        return {} if is_whole else {"paging": notices.PART_OF_LIST, **totals}
    changes = _from_link(link or "", sent, inputs) or _from_marks(marks, inputs)
    if not (changes and may_repeat):
        return {"paging": notices.NO_NEXT_PAGE, **totals}
    typed = {name: _typed(texts, name, inputs) for name, texts in changes.items()}
    return {"paging": notices.NEXT_PAGE, "next_page_arguments": typed, **totals}


def next_link(header: str) -> str | None:
    """Return the target of the `next` relation in a Link header, as RFC 8288 defines it."""
    for target, rest in _LINK.findall(header):
        parameters = _LINK_PARAMETER.findall(rest.lower())
        relations = next((quoted or bare for key, quoted, bare in parameters if key == "rel"), "")
        if "next" in relations.split():
            return str(target)
    return None


def _from_link(link: str, sent: str, inputs: Inputs) -> dict[str, list[str]]:
    before, after = (parse_qs(url.partition("#")[0].partition("?")[2]) for url in (sent, link))
    changed = {key: texts for key, texts in after.items() if texts != before.get(key)}
    names = {each.name: name for name, each in inputs.parameters.items() if each.place == "query"}
    known = {names[key]: texts for key, texts in changed.items() if key in names}
    # If the tool cannot send the link's cursor, a new page size alone would fetch this page again.
    return known if len(known) == len(changed) or any(map(_position, known)) else {}


def _from_marks(marks: dict[str, str], inputs: Inputs) -> dict[str, list[str]]:
    """Pair a header such as X-Next-Page with the one argument that is named like it."""
    for header, text in marks.items():
        kind = _position(header)
        alike = [name for name in inputs.schema["properties"] if kind <= _position(name)]
        exact = [name for name in alike if kind == _position(name)] or alike
        if len(exact) == 1 and "://" not in text:
            return {exact[0]: [text]}
    return {}


def _position(name: str) -> set[str]:
    """Return the words of a name that speak of a place in a list."""
    words = set(name_words(name.replace("continuationtoken", "continuation-token")))
    return set() if words & _SIZES else words & _POSITIONS


def _typed(texts: list[str], name: str, inputs: Inputs) -> Any:
    kinds = resolved(inputs.schema["properties"][name], inputs.schema).get("type", "string")
    if "array" in kinds:
        return texts
    if "string" not in kinds:
        with contextlib.suppress(ValueError, RecursionError):
            return exact_json.loads(texts[-1])
    return texts[-1]
