"""Writing a value into a path, a query, a header or a form, in OpenAPI's styles."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

from handrail.core.errors import UsageError
from handrail.integrations.openapi.document import Node, field
from handrail.text import exact_json

# The first style of each place is its default.
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
}
_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_MULTI_SEGMENT = ("x-multi-segment", "allowReserved", "x-ms-skip-url-encoding")
_ENCODED = re.compile(r"(?i)%2F|\b(?:url|percent)[- ]?encoded (?:full )?path")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value)


def escaped(value: Any) -> str:
    return quote(as_text(value), safe="")


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    style: str
    explode: bool
    is_json: bool = False
    slash: str = ""
    """How a slash in a path value is written: `/` or `%2F`. Empty if the value may hold none."""

    @classmethod
    def of(cls, name: str, place: str, node: Node) -> Self:
        if not name or place not in _STYLES:
            raise UsageError(f"Parameter {name!r} needs a name, and in: {' or '.join(_STYLES)}.")
        style = field(node, "style", _STYLES[place][0])
        if style not in _STYLES[place]:
            raise UsageError(f"Parameter {name} cannot have the style {style} in a {place}.")
        is_json = any("json" in kind for kind in field(node, "content", {}))
        explode = field(node, "explode", style == "form")
        return cls(name, place, style, explode, is_json, _slash(node) if place == "path" else "")

    def pairs(self, value: Any) -> list[tuple[str, str]]:
        """Write the value for a query, a cookie or a form, as plain names and escaped values."""
        value = exact_json.dumps(value) if self.is_json else value
        if self.style == "deepObject":
            return list(_deep(self.name, value))
        if self.explode and isinstance(value, dict):
            return [(key, escaped(item)) for key, item in value.items() if item is not None]
        items = [escaped(item) for item in _items(value)]
        if self.explode or not items:
            return [(self.name, item) for item in items]
        return [(self.name, _DELIMITERS.get(self.style, ",").join(items))]

    def text(self, value: Any, write: Callable[[Any], str]) -> str:
        """Write the value for a path or a header."""
        value = exact_json.dumps(value) if self.is_json else value
        lead = {"label": ".", "matrix": f";{escaped(self.name)}="}.get(self.style, "")
        if self.explode and isinstance(value, dict):
            lead, items = lead[:1], [f"{write(key)}={write(value[key])}" for key in value]
        else:
            items = [write(item) for item in _items(value)]
        return lead + (lead if self.explode and lead else ",").join(items)


def _slash(node: Node) -> str:
    schema = node.get("schema")
    notes = (schema if isinstance(schema, dict) else {}) | node
    if notes.get("format") == "path" or any(notes.get(key) is True for key in _MULTI_SEGMENT):
        return "/"
    return "%2F" if _ENCODED.search(str(notes.get("description"))) else ""


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [each for pair in value.items() if pair[1] is not None for each in pair]
    return [each for each in (value if isinstance(value, list) else [value]) if each is not None]


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    elif value is not None:
        yield name, escaped(value)
