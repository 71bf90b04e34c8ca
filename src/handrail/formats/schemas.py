"""A tool's schema as a provider will take it. The gate validates against the original."""

import re
from typing import Any

from handrail.core.values import Schema
from handrail.formats.aliases import Aliases
from handrail.formats.drafts import SCHEMA_MAPS, SUBSCHEMAS, References, upgraded
from handrail.formats.wire import Dialect
from handrail.text import exact_json, notices

_UNIONS = ("anyOf", "oneOf", "allOf")
_VALUES = ("const", "default", "enum", "examples")
_NOT_WORTH_WORDS = ("title", "discriminator", "$comment")
_TYPES = {str: "string", bool: "boolean", int: "integer", type(None): "null"}
_MAX_INLINED = 200  # references to references can multiply without end


def adapted(schema: Schema, dialect: Dialect) -> Schema:
    """A schema in draft 2020-12 that accepts at least what `schema` does, but for its aliases."""
    return _Adapter(schema, dialect).adapt()


class _Adapter:
    def __init__(self, root: Schema, dialect: Dialect) -> None:
        self._references, self._dialect, self._inlined = References(root), dialect, 0
        self._aliases = Aliases.of(root, dialect.parameter_names)
        self._names: dict[int, str] = {}
        self._definitions: dict[str, Any] = {}
        self._pending: list[Schema] = []

    def adapt(self) -> Schema:
        result: Schema = self._visit(self._as_one_object(self._references.root), ())
        for target in self._pending:  # the list grows as they are visited
            self._definitions[self._names[id(target)]] = self._visit(target, ())
        return result | ({"$defs": self._definitions} if self._definitions else {})

    def _resolved(self, schema: Any) -> Schema:
        node = upgraded(schema) if isinstance(schema, dict) else {}
        target = upgraded(self._references.target(node) or {})
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        return _merged(target, siblings)

    def _as_one_object(self, schema: Any, depth: int = 0) -> Schema:
        """Providers refuse a union at the top, so its branches' properties go side by side."""
        schema = self._resolved(schema)
        if "$ref" in schema and depth < 4:
            return self._as_one_object(schema, depth + 1)
        refused = (*_UNIONS, "enum", "not", "$ref")
        flat = {key: value for key, value in schema.items() if key not in refused}
        options = {name: [part] for name, part in schema.get("properties", {}).items()}
        required = list(schema.get("required", ()))
        for key in _UNIONS if depth < 4 else ():
            for branch in (self._as_one_object(each, depth + 1) for each in schema.get(key, ())):
                for name, part in branch["properties"].items():
                    options[name] = [*(x for x in options.get(name, ()) if x != part), part]
                required += branch.get("required", ()) if key == "allOf" else ()
        flat["type"] = "object"
        flat["properties"] = {
            name: parts[0] if len(parts) == 1 else {"anyOf": parts}
            for name, parts in options.items()
        }
        return flat | ({"required": list(dict.fromkeys(required))} if required else {})

    def _visit(self, schema: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(schema, list):
            return [self._visit(item, inside) for item in schema]
        if not isinstance(schema, dict):
            return schema
        node = upgraded(schema)
        if "$ref" in node and self._dialect.inlines_references:
            self._inlined += 1
            if node["$ref"] in inside or self._inlined > _MAX_INLINED:
                return self._visit({"type": self._resolved(node).get("type", "object")}, inside)
            return self._visit(self._resolved(node), (*inside, node["$ref"]))
        if target := self._references.target(node):
            node["$ref"] = self._defined(target, node["$ref"])
        else:
            node.pop("$ref", None)
        for key, value in node.items():
            if key in SUBSCHEMAS:
                node[key] = self._visit(value, inside)
            elif key in SCHEMA_MAPS:
                node[key] = {name: self._visit(part, inside) for name, part in value.items()}
        if self._aliases:
            _rename(node, schema, self._aliases)
        if not all(map(_compiles, node.get("patternProperties", ()))):
            _put_in_words(node, ["patternProperties", "additionalProperties"])
        if "pattern" in node and not _compiles(node["pattern"]):
            _put_in_words(node, ["pattern"])
        if "array" in node.get("type", ""):
            node.setdefault("items", {})  # OpenAI refuses an array without
        return _reduced(node, self._dialect) if self._dialect.keywords else node

    def _defined(self, target: Schema, reference: str) -> str:
        """Every target goes in `$defs`, since adapting may move or rename its old place."""
        if id(target) not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])[:56]
            while not name or name in self._definitions:
                name += str(len(self._names))
            self._names[id(target)], self._definitions[name] = name, {}
            self._pending.append(target)
        return f"#/$defs/{self._names[id(target)]}"


def _rename(node: Schema, original: Schema, aliases: Aliases) -> None:
    def alias(name: str) -> str:
        return aliases.on_wire.get(name, name)

    def renamed(value: Any) -> Any:
        return aliases.renamed(value, [original], to_wire=True)

    for name in aliases.on_wire.keys() & node.get("properties", {}).keys():
        # Descriptions and the gate's errors use the parameter's own name.
        part = node["properties"][name]
        node["properties"][name] = _noted(part or {}, notices.also_called(name))
        node.pop("propertyNames", None)
    for key, value in node.items():
        if key in ("properties", "dependentSchemas"):
            node[key] = {alias(name): part for name, part in value.items()}
        elif key == "dependentRequired":
            node[key] = {alias(name): list(map(alias, needs)) for name, needs in value.items()}
        elif key == "required":
            node[key] = list(map(alias, value))
        elif key in _VALUES:
            node[key] = list(map(renamed, value)) if key in ("enum", "examples") else renamed(value)


def _reduced(node: Schema, dialect: Dialect) -> Schema:
    """Say the same with the dialect's few keywords where they can, and the rest in words."""
    for branch in node.pop("allOf", ()):
        node = _merged(_as_object(branch), node)
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    kinds = {_TYPES.get(type(choice)) for choice in node.get("enum", ())}
    if len(kinds) == 1 and None not in kinds:
        node.setdefault("type", *kinds)
    if "prefixItems" in node:
        rest = node.get("items", {})
        is_closed = rest is False or node.get("maxItems") == len(node["prefixItems"])
        options = [*node["prefixItems"], *([] if is_closed else [rest])]
        options = list({exact_json.dumps(x): _as_object(x) for x in options}.values())
        node["items"] = {} if {} in options else {"anyOf": options} if options[1:] else options[0]
        node |= {"maxItems": len(node["prefixItems"])} if is_closed else {}
    # `true` and `false` are schemas too, but these servers cannot parse them.
    if "items" in node:
        node["items"] = _as_object(node["items"])
    if "anyOf" in node:
        node["anyOf"] = list(map(_as_object, node["anyOf"]))
    if "properties" in node:
        parts = node["properties"].items()
        node["properties"] = {name: _as_object(part) for name, part in parts if part is not False}
    if isinstance(node.get("additionalProperties"), bool):
        del node["additionalProperties"]
    node = {key: x for key, x in node.items() if key not in _NOT_WORTH_WORDS and x is not None}
    _put_in_words(node, [key for key in node if key not in dialect.keywords])
    return _as_openapi(node) if dialect.is_openapi else node


def _as_openapi(node: Schema) -> Schema:
    """Gemini takes one type for a value, enums of strings only, and no undeclared requirement."""
    if not all(isinstance(choice, str) and choice for choice in node.get("enum", ())):
        _put_in_words(node, ["enum"])
    if missing := [x for x in node.get("required", ()) if x not in node.get("properties", ())]:
        node["properties"] = node.get("properties", {}) | {name: {} for name in missing}
    if not isinstance(kinds := node.get("type"), list):
        return node
    own = {"array": ("items",), "object": ("properties", "required"), "string": ("enum",)}
    branches = [
        {"type": kind} | {key: node.pop(key) for key in own.get(kind, ()) if key in node}
        for kind in node.pop("type")
    ]
    return (branches[0] if len(kinds) == 1 else {"anyOf": branches}) | node


def _merged(first: Schema, second: Schema) -> Schema:
    """Both schemas as one. Where they differ, but for their properties, the second decides."""
    both = first | second
    if "properties" in first and "properties" in second:
        both["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        both["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return both


def _as_object(schema: Any) -> Schema:
    return schema if isinstance(schema, dict) else {}


def _put_in_words(node: Schema, keys: list[str]) -> None:
    if rules := {key: node.pop(key) for key in keys if key in node}:
        node |= _noted(node, notices.schema_rules(exact_json.dumps(rules)))


def _noted(schema: Any, note: str) -> Schema:
    node = _as_object(schema)
    return node | {"description": f"{node.get('description', '')} {note}".strip()}


def _compiles(pattern: str) -> bool:
    """A provider that checks patterns with Python's `re` refuses JavaScript's `\\p{L}`."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError, Warning):
        return False
    return True
