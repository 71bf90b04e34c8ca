"""Converting OpenAPI's schemas into one self-contained JSON Schema for a request."""

import json
from typing import Any

from handrail.core.errors import UsageError
from handrail.integrations.openapi.document import Document, Node, field
from handrail.text import exact_json

MAX_DEPTH = 50
MAX_CHARACTERS = 500_000
_SUBSCHEMA_COST = 20
_WORTH_SHARING = 200

NOTES = {"title", "description", "default", "format"}
# Other keywords are left out: xml, example and x-... cost tokens, and $id would move references.
_RULES = {
    *("type", "enum", "const", "pattern", "multipleOf", "uniqueItems", "dependentRequired"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *(
        end + what
        for end in ("min", "max")
        for what in ("Length", "Items", "Properties", "Contains")
    ),
}
_JOINED = ("items", "additionalProperties", "propertyNames")
_SINGLE = ("not", "contains", "unevaluatedProperties", "unevaluatedItems")
_MAPS = ("patternProperties", "dependentSchemas")


class Schemas:
    """Converts one operation's schemas. Repeated and recursive schemas go into `$defs`."""

    def __init__(self, document: Document) -> None:
        self._document, self._spent = document, 0
        # The parts are kept alive beside their result, since their ids are its key.
        self._made: dict[tuple[int, ...], tuple[Node, list[Node]]] = {}
        self._shared: dict[int, Node] = {}

    def convert(self, nodes: list[Any], depth: int = 0) -> Any:
        """Return one schema that requires all of `nodes`, with `$ref` and `allOf` merged in."""
        if depth > MAX_DEPTH:
            raise UsageError(f"Its schema is nested more than {MAX_DEPTH} levels deep.")
        if any(node is False for node in nodes):
            return False
        parts = self._parts(nodes)
        key = tuple(map(id, parts))
        if key in self._made:
            made = self._made[key][0]
            is_small = made.keys() <= NOTES | _RULES and len(json.dumps(made)) < _WORTH_SHARING
            if parts and not is_small:
                self._shared[id(made)] = made
            return made
        made = {"$comment": "unfinished"}
        self._made[key] = made, parts
        merged = self._merged(parts, depth + 1)
        made.clear()
        made.update(_or_null(merged) if _says(parts, "nullable") else merged)
        return made

    def definitions(self) -> Node:
        """Return `$defs`. Call it last: it turns each shared schema into a reference, in place."""
        found = {}
        for number, made in enumerate(self._shared.values(), 1):
            found[f"shape{number}"] = dict(made)
            made.clear()
            made["$ref"] = f"#/$defs/shape{number}"
        return {"$defs": found} if found else {}

    def _parts(self, nodes: list[Any]) -> list[Node]:
        found: dict[int, Node] = {}
        waiting = nodes[::-1]
        while waiting:
            self._spend(_SUBSCHEMA_COST)
            node = waiting.pop()
            if node is True or node is None or id(node) in found:
                continue
            if not isinstance(node, dict):
                raise UsageError(f"A schema must be a mapping, not a {type(node).__name__}.")
            if "$dynamicRef" in node:
                raise UsageError("$dynamicRef is not supported. Use $ref.")
            found[id(node)] = node
            waiting += field(node, "allOf", [])[::-1]
            if "$ref" in node:
                waiting.append(self._document.target(node["$ref"]))
        return [part for part in found.values() if part.keys() - {"$ref", "allOf"}]

    def _merged(self, parts: list[Node], depth: int) -> Node:
        merged: Node = {}
        also: list[Node] = []
        for part in parts:
            rules = _rules(part)
            self._spend(len(text := json.dumps(rules)))
            for key, value in json.loads(text).items():
                if merged.setdefault(key, value) != value and key not in NOTES:
                    also.append({key: value})
            for key, value in self._subschemas(part, parts, depth):
                if merged.setdefault(key, value) is not value:
                    also.append({key: value})
            if "if" in part:
                keys = (key for key in ("if", "then", "else") if key in part)
                also.append({key: self.convert([part[key]], depth) for key in keys})
        for key in _JOINED:
            if nodes := [part[key] for part in parts if key in part]:
                merged[key] = self.convert(nodes, depth)
        return merged | self._properties(parts, depth) | ({"allOf": also} if also else {})

    def _subschemas(self, part: Node, parts: list[Node], depth: int) -> list[tuple[str, Any]]:
        found = [(key, self.convert([part[key]], depth)) for key in _SINGLE if key in part]
        for key in _MAPS:
            if named := field(part, key, {}):
                found.append((key, {name: self.convert([named[name]], depth) for name in named}))
        for key in sorted(part.keys() & {"prefixItems", "anyOf", "oneOf"}):
            own = set(map(id, parts))
            nodes = field(part, key, [])
            branches = (self._parts([node]) for node in nodes if node is not False)
            # A Cat that extends a Pet which is "a Cat or a Dog" has made that choice already.
            is_chosen = any(each and set(map(id, each)) <= own for each in branches)
            if nodes and (key == "prefixItems" or not is_chosen):
                # Branches that a discriminator tells apart often overlap without it.
                name = "anyOf" if key == "oneOf" and "discriminator" in part else key
                found.append((name, [self.convert([node], depth) for node in nodes]))
        return found

    def _properties(self, parts: list[Node], depth: int) -> Node:
        named: dict[str, list[Any]] = {}
        for part in parts:
            for name, node in field(part, "properties", {}).items():
                self._spend(len(name))
                named.setdefault(name, []).append(node)
        hidden = {
            name
            for name, nodes in named.items()
            if False not in nodes and _says(self._parts(nodes), "readOnly")
        }
        shown = {name: self.convert(named[name], depth) for name in named if name not in hidden}
        lists = (part["required"] for part in parts if isinstance(part.get("required"), list))
        names = dict.fromkeys(str(name) for each in lists for name in each)
        self._spend(sum(map(len, names)))
        required = [name for name in names if name not in hidden]
        return ({"properties": shown} if named else {}) | (
            {"required": required} if required else {}
        )

    def _spend(self, characters: int) -> None:
        self._spent += characters
        if self._spent > MAX_CHARACTERS:
            raise UsageError(f"Its schema is too large: over {MAX_CHARACTERS:,} characters.")


def _says(parts: list[Node], flag: str) -> bool:
    return any(field(part, flag, False) for part in parts)


def _rules(part: Node) -> Node:
    rules = {key: value for key, value in part.items() if key in NOTES or key in _RULES}
    rules = {key: value for key, value in rules.items() if value is not None or key == "const"}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(rules.get(exclusive), bool) and rules.pop(exclusive) and bound in rules:
            rules[exclusive] = rules.pop(bound)
    if rules.get("type") == "string" and "enum" in rules:  # YAML's authors leave out the quotes
        rules["enum"] = [
            exact_json.dumps(each) if isinstance(each, int | float) else each
            for each in field(rules, "enum", [])
        ]
    return rules


def _or_null(schema: Node) -> Node:
    if schema.keys() & {"allOf", "anyOf", "oneOf", "not", "const"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    if "enum" in schema and None not in field(schema, "enum", []):
        schema["enum"] = [*schema["enum"], None]
    return schema
