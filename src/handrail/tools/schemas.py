"""Questions about a JSON Schema that its validator does not answer."""

import functools
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from handrail.core import references
from handrail.core.values import Schema

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_KEPT_DEPTH = 2


def json_type(value: Any) -> str:
    if value is None:
        return "null"
    return next((name for kind, name in _TYPES.items() if isinstance(value, kind)), "object")


class Shape:
    """Every subschema that may describe one value, with references and unions laid flat.

    It only guides lossless repairs and finds undeclared keys. The validator has the last word.
    """

    def __init__(self, root: Schema, schemas: list[Any], depth: int = 0) -> None:
        self._root, self._depth = root, depth
        seen: set[int] = set()
        self._parts = [part for schema in schemas for part in self._flatten(schema, seen)]
        self._at_declared: dict[str, Shape] = {}

    @functools.cached_property
    def types(self) -> set[str]:
        """The JSON types that the schema names; empty when it names none."""
        return {name for part in self._parts for name in _types_of(part)}

    def takes_text(self, text: str) -> bool:
        return not self.types or any(
            not part or ("string" in _types_of(part) and text in (_choices(part) or [text]))
            for part in self._parts
        )

    @functools.cached_property
    def declared_keys(self) -> list[str] | None:
        """The keys that an object may have, or None when the schema leaves them open."""
        listing = [part["properties"] for part in self._parts if "properties" in part]
        if not listing or any(map(_is_open, self._parts)):
            return None
        required = [part.get("required", ()) for part in self._parts]
        return list(dict.fromkeys(key for keys in (*listing, *required) for key in keys))

    def has_pattern_for(self, key: str) -> bool:
        patterns = (each for part in self._parts for each in part.get("patternProperties", ()))
        return any(jsonschema_rs.is_valid({"pattern": pattern}, key) for pattern in patterns)

    def at_key(self, key: str) -> "Shape":
        if key in self._at_declared:
            return self._at_declared[key]
        found = [
            part.get("properties", {}).get(key, part.get("additionalProperties"))
            for part in self._parts
        ]
        shape = Shape(self._root, found, self._depth + 1)
        # Only so many are kept: a model chooses the other keys, and a schema may be recursive.
        if self._depth < _KEPT_DEPTH and key in (self.declared_keys or ()):
            self._at_declared[key] = shape
        return shape

    def at_index(self, index: int) -> "Shape":
        found = []
        for part in self._parts:
            items = part.get("items")
            fixed = items if isinstance(items, list) else part.get("prefixItems", [])
            found.append(fixed[index] if index < len(fixed) else items)
        return Shape(self._root, found)

    def _flatten(self, schema: Any, seen: set[int]) -> Iterator[Schema]:
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        yield schema
        branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in schema.get(key, ())]
        branches += [schema.get("then"), schema.get("else"), references.target(schema, self._root)]
        branches += schema.get("dependentSchemas", {}).values()
        for branch in branches:
            yield from self._flatten(branch, seen)


def _choices(part: Schema) -> list[Any]:
    return [part["const"]] if "const" in part else list(part.get("enum", ()))


def _types_of(part: Schema) -> list[str]:
    named = part.get("type", [json_type(choice) for choice in _choices(part)])
    return [named] if isinstance(named, str) else list(named)


def _is_open(part: Schema) -> bool:
    extra = (part.get(key, False) for key in ("additionalProperties", "unevaluatedProperties"))
    any_object = {"type": "object"} in part.get("anyOf", ())
    return any_object or any(rule is not False for rule in extra)
