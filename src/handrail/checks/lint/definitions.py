"""Reading tool definitions in any provider's shape into one common form."""

import functools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from handrail.checks.documents import SCHEMA_KEYS
from handrail.checks.lint import vocabulary
from handrail.core.errors import UsageError
from handrail.core.values import Schema
from handrail.formats.transcript import listed, mapping
from handrail.text.references import resolved
from handrail.text.strings import shorten
from handrail.tools.tool import Tool, tool

_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_MAPS = ("properties", "$defs", "definitions")


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    schema: Schema
    forms: list[Schema]
    """The schema with its alternatives and its items, which may each describe or narrow it."""

    @functools.cached_property
    def description(self) -> str:
        return next(filter(None, (_text(form.get("description")) for form in self.forms)), "")

    def has(self, *keywords: str) -> bool:
        return any(keyword in form for form in self.forms for keyword in keywords)

    def takes(self, *kinds: str) -> bool:
        return any(kind in types(form) for form in self.forms for kind in kinds)

    @property
    def is_free_text(self) -> bool:
        is_text = self.takes("string") or not self.has("type")
        return is_text and not self.has("enum", "const", "pattern")


@dataclass(frozen=True)
class Definition:
    name: str
    place: str
    description: str
    schema: Any
    """The schema as it was given, which may not be valid."""
    shape: str = "handrail"
    """The key that held the schema, which shows which provider's format this is."""
    is_strict: bool = False
    is_read: bool = False
    is_destructive: bool = False

    @staticmethod
    def of(given: Tool[..., Any]) -> "Definition":
        spec, is_read = given.spec, given.declaration.effect == "read"
        return Definition(
            spec.name, spec.name, spec.description, spec.input_schema, is_read=is_read
        )

    @functools.cached_property
    def words(self) -> list[str]:
        return vocabulary.name_words(self.name)

    @functools.cached_property
    def actions(self) -> list[str]:
        """The verbs with which the description begins."""
        return vocabulary.actions(self.description)

    @functools.cached_property
    def verb(self) -> str:
        """The verb in the tool's name, unless that word is a noun there, as in `refund_policy`."""
        named = next((word for word in self.words if word in vocabulary.VERBS), "")
        said = next(iter(self.actions), "")
        is_noun = named in vocabulary.ALSO_NOUNS and said in vocabulary.READING
        return said if is_noun or not named else named

    @functools.cached_property
    def nodes(self) -> list[tuple[str, Schema]]:
        """The schema and every one inside it, each with its place."""
        return list(_nodes(self.place, self.schema))

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        return [
            Parameter(name, _below(place, name), own, list(_forms(own, self.schema)))
            for place, node in self.nodes
            for name, part in mapping(node.get("properties")).items()
            for own in [resolved(part, self.schema)]
        ]

    @property
    def tokens(self) -> int:
        sent = {"name": self.name, "description": self.description, "input_schema": self.schema}
        return len(json.dumps(sent, ensure_ascii=False).encode(errors="replace")) // 4


def definitions(source: Any) -> list[Definition]:
    """Read the definitions in `source`, leaving out a provider's built-in tools."""
    found = []
    for at, given in enumerate(entries(source)):
        if callable(given):
            found.append(Definition.of(given if isinstance(given, Tool) else tool(given)))
        elif not isinstance(given, dict):
            raise UsageError(f"Entry {at} is not a tool definition.")
        elif not _is_built_in(given):
            found.append(_read(mapping(given.get("function")) or given, at))
    return found


def entries(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        return [entry for each in source for entry in entries(each) or _unless_holder(each)]
    if not isinstance(source, dict):
        held = getattr(source, "tools", [source] if callable(source) else [])
        return list(held.values() if isinstance(held, Mapping) else held)
    for key in ("tools", "functions", "result"):
        if key in source:
            return entries(source[key])
    return [source] if source.keys() & {"name", "function", *SCHEMA_KEYS} else []


def types(schema: Schema) -> list[Any]:
    named = schema.get("type")
    return named if isinstance(named, list) else [named]


def _unless_holder(entry: Any) -> list[Any]:
    return [] if "tools" in mapping(entry) else [entry]


def _is_built_in(given: dict[str, Any]) -> bool:
    has_schema = given.keys() & {"function", *SCHEMA_KEYS}
    return not has_schema and given.get("type", "function") != "function"


def _read(given: dict[str, Any], at: int) -> Definition:
    name, hints = _text(given.get("name")), mapping(given.get("annotations"))
    # OpenAI lets a tool without parameters leave them out. A misspelt key must not pass for that.
    misspelt = (key for key in given if key.lower().endswith(("schema", "params", "properties")))
    keys = (*SCHEMA_KEYS, *(key for key in misspelt if not key.startswith("output")))
    shape = next((key for key in keys if given.get(key) is not None), "")
    return Definition(
        name,
        shorten(name, 80) or f"tools[{at}]",
        _text(given.get("description")),
        # As plain JSON: the validator refuses the exact numbers that files are read with.
        json.loads(json.dumps(given[shape], default=str)) if shape else {"type": "object"},
        shape,
        is_strict=given.get("strict") is True,
        is_read=hints.get("readOnlyHint") is True or given.get("effect") == "read",
        is_destructive=hints.get("destructiveHint") is True,
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _below(place: str, name: str) -> str:
    return shorten(f"{place}.{name}", 200)


def _nodes(place: str, node: Any) -> Iterator[tuple[str, Schema]]:
    if isinstance(node, dict):
        yield place, node
        for key, value in node.items():
            if key in _MAPS:
                for name, part in mapping(value).items():
                    yield from _nodes(_below(place, name), part)
            elif key in _LISTS or key in ("items", "additionalProperties"):
                for part in listed(value) or [value]:
                    yield from _nodes(place, part)


def _forms(schema: Schema, root: Schema) -> Iterator[Schema]:
    pending = [schema]
    for form in pending:
        yield form
        if len(pending) < 50:  # a reference may lead back here
            parts = [part for key in _LISTS for part in listed(form.get(key))]
            pending += (resolved(part, root) for part in (*parts, form.get("items")) if part)
