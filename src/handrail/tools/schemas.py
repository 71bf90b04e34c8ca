"""Questions about a JSON Schema that its validator does not answer."""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from handrail.core.values import Schema
from handrail.text import references
from handrail.tools.patterns import matches_key

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_KEPT_DEPTH = 2

Path = tuple[str | int, ...]


def json_type(value: Any) -> str:
    if value is None:
        return "null"
    return next((name for kind, name in _TYPES.items() if isinstance(value, kind)), "object")


class Fits(NamedTuple):
    """The facts about one value that decide which alternatives of a schema apply to it."""

    schema: Callable[[Any], bool]
    """Whether the value is valid under a subschema."""
    keys: Collection[str]


def pointers(schema: Any, pointer: str = "#") -> Iterator[tuple[str, Schema]]:
    """Each object in a schema, with its JSON Pointer."""
    if isinstance(schema, dict):
        yield pointer, schema
    if isinstance(schema, dict | list):
        for step, part in schema.items() if isinstance(schema, dict) else enumerate(schema):
            escaped = str(step).replace("~", "~0").replace("/", "~1")
            yield from pointers(part, f"{pointer}/{escaped}")


class Shape:
    """Every subschema that may describe one value, with references and unions laid flat.

    It only guides lossless repairs and finds undeclared keys. The validator has the last word.
    """

    def __init__(
        self, root: Schema, schemas: list[Any], depth: int = 0, fits: Fits | None = None
    ) -> None:
        self._root, self._schemas, self._depth, self._fits = root, schemas, depth, fits
        seen: set[int] = set()
        self._parts = [part for schema in schemas for part in self._flatten(schema, seen)]
        self._at_declared: dict[str, Shape] = {}

    def narrowed(self, fits: Fits) -> "Shape":
        """A copy of the shape with only the alternatives that apply to one value."""
        return Shape(self._root, self._schemas, _KEPT_DEPTH, fits)

    def keyword(self, name: str) -> list[Any]:
        return [part[name] for part in self._parts if name in part]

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

    def declares(self, key: str) -> bool:
        if self.declared_keys is None or key in self.declared_keys:
            return True
        patterns = (each for part in self._parts for each in part.get("patternProperties", ()))
        return any(matches_key(pattern, key) for pattern in patterns)

    def is_optional(self, key: str) -> bool:
        """Whether some alternative lists `key` among its properties without requiring it."""
        listing = (part for part in self._parts if key in part.get("properties", ()))
        return any(key not in part.get("required", ()) for part in listing)

    def at_key(self, key: str) -> "Shape":
        if key in self._at_declared:
            return self._at_declared[key]
        found = [schema for part in self._parts for schema in _schemas_for(key, part)]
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
        always = [*schema.get("allOf", ()), references.target(schema, self._root)]
        for branch in (*self._alternatives(schema), *always):
            yield from self._flatten(branch, seen)

    def _alternatives(self, schema: Schema) -> list[Any]:
        union = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
        sides = [schema.get("then"), schema.get("else")]
        dependent = {**schema.get("dependencies", {}), **schema.get("dependentSchemas", {})}
        if (fits := self._fits) is None:
            return [*union, *sides, *dependent.values()]
        side = [sides[not fits.schema(schema["if"])]] if "if" in schema else []
        present = (branch for key, branch in dependent.items() if key in fits.keys)
        return [*filter(fits.schema, union), *side, *present]


def _schemas_for(key: str, part: Schema) -> list[Any]:
    patterns = part.get("patternProperties", {}).items()
    found = [x for pattern, x in patterns if matches_key(pattern, key)]
    if key in part.get("properties", ()):
        found.append(part["properties"][key])
    return found or [part.get("additionalProperties")]


def _choices(part: Schema) -> list[Any]:
    return [part["const"]] if "const" in part else list(part.get("enum", ()))


def _types_of(part: Schema) -> list[str]:
    named = part.get("type", [json_type(choice) for choice in _choices(part)])
    return [named] if isinstance(named, str) else list(named)


def _is_open(part: Schema) -> bool:
    extra = (part.get(key, False) for key in ("additionalProperties", "unevaluatedProperties"))
    any_object = {"type": "object"} in part.get("anyOf", ())
    return any_object or any(rule is not False for rule in extra)
