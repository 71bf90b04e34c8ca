"""Reading a JSON Schema of any draft as draft 2020-12, the one that providers expect."""

import functools
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from handrail.core.values import Schema
from handrail.text import references

SUBSCHEMAS = frozenset(
    {
        *("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contentSchema"),
        *("prefixItems", "items", "contains", "unevaluatedItems"),
        *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    }
)
SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas"})

_ANCHORS = ("$id", "id", "$anchor", "$dynamicAnchor")
_NAVIGATION = {*_ANCHORS, "$schema", "$defs", "definitions", "$recursiveAnchor"}
_IN_EVERY_DRAFT = {
    *("type", "title", "description", "default", "enum", "format", "pattern", "required", "$ref"),
    *("properties", "items", "anyOf", "oneOf", "allOf", "additionalProperties"),
}


class References:
    """Finds what a `$ref` points to, by JSON Pointer, id or anchor."""

    def __init__(self, root: Schema) -> None:
        self.root = root

    def target(self, schema: Schema) -> Schema | None:
        if not isinstance(reference := schema.get("$ref"), str):
            return None
        base, _, fragment = reference.partition("#")
        if fragment and not fragment.startswith("/"):
            return self._anchored.get(fragment)
        document = self._anchored.get(base.rpartition("/")[2]) if base else self.root
        return document and references.target({"$ref": f"#{fragment}"}, document)

    @functools.cached_property
    def _anchored(self) -> dict[str, Schema]:
        return {
            name.strip("#").rpartition("/")[2]: part
            for part in objects_in(self.root)
            for name in map(part.get, _ANCHORS)
            if isinstance(name, str)
        }


def objects_in(value: Any) -> Iterator[Schema]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def upgraded(schema: Schema) -> Schema:
    """One level of `schema` in the keywords of 2020-12, without its definitions and ids."""
    node = {key: value for key, value in schema.items() if key not in _NAVIGATION}
    if node.keys() <= _IN_EVERY_DRAFT and not isinstance(node.get("items"), list):
        return node
    others = node.pop("additionalItems", {})
    if isinstance(node.get("items"), list):
        node |= {"prefixItems": node["items"], "items": others}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(exclusive) is True and bound in node:
            node[exclusive] = node.pop(bound)
    for name, needs in node.pop("dependencies", {}).items():
        key = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        node[key] = node.get(key, {}) | {name: needs}
    if reference := node.pop("$recursiveRef", None) or node.pop("$dynamicRef", None):
        node["$ref"] = reference
    return {key: value for key, value in node.items() if _is_valid(key, value)}


def _is_valid(key: str, value: Any) -> bool:
    """An older draft lets anything stand under a keyword that came later, such as `examples`."""
    if key in _IN_EVERY_DRAFT or key in SUBSCHEMAS or key in SCHEMA_MAPS:
        return value != [] or key != "prefixItems"
    return jsonschema_rs.meta.is_valid({key: float(value) if isinstance(value, float) else value})
