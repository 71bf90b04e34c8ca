"""Names and schemas as a provider will take them. The gate validates against the originals."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from handrail.core.messages import Message, Reply, Request, ToolResult
from handrail.core.values import Schema, ToolSpec
from handrail.formats.wire import Dialect
from handrail.text.references import resolved

_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_HASHED_NAME = re.compile(r".*_[0-9a-f]{8}")
_UNIONS = ("anyOf", "oneOf", "allOf")
_SUBSCHEMAS = (*_UNIONS, "prefixItems", "items", "additionalProperties", "not", "then", "else")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_MAX_INLINED = 200  # references to references can multiply without end


def offered(spec: ToolSpec, dialect: Dialect) -> ToolSpec:
    return ToolSpec(wire_name(spec.name), spec.description, adapted(spec.input_schema, dialect))


def incoming(reply: Reply, request: Request) -> Reply:
    """The reply with the tools' own names. A name is matched exactly, or left for the gate."""
    return _with_names(reply, lambda name: _own_name(name, request.tools))


def renamed(message: Message) -> Message:
    """The message with the names by which the provider knows the tools."""
    if isinstance(message, ToolResult) and wire_name(message.name) != message.name:
        return replace(message, name=wire_name(message.name))
    return _with_names(message, wire_name) if isinstance(message, Reply) else message


def _with_names(reply: Reply, rename: Callable[[str], str]) -> Reply:
    if all(rename(call.name) == call.name for call in reply.calls):
        return reply
    return replace(reply, calls=tuple(replace(x, name=rename(x.name)) for x in reply.calls))


def _own_name(written: str, tools: Iterable[ToolSpec]) -> str:
    name = written.partition("<|")[0].strip()  # gpt-oss leaks its control tokens into names
    if not _HASHED_NAME.fullmatch(name):
        return name
    return next((spec.name for spec in tools if wire_name(spec.name) == name), name)


@functools.lru_cache(4096)
def wire_name(name: str) -> str:
    """A name that every provider takes. It depends on nothing else, so it is stable."""
    if _PORTABLE_NAME.fullmatch(name):
        return name
    readable = re.sub(r"^(?![A-Za-z])|[^A-Za-z0-9_-]", "_", name)[:55]
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def adapted(schema: Schema, dialect: Dialect) -> Schema:
    """A schema that accepts at least what `schema` does."""
    adapter = _Adapter(schema, dialect)
    result: Schema = adapter.visit(_as_one_object(schema, schema), ())
    return result


def _as_one_object(schema: Any, root: Schema, depth: int = 0) -> Schema:
    """Providers refuse a union at the top, so its branches' properties are offered side by side."""
    schema = resolved(schema, root)
    flat = {key: value for key, value in schema.items() if key not in (*_UNIONS, "enum", "not")}
    options = {name: [part] for name, part in schema.get("properties", {}).items()}
    required = list(schema.get("required", ()))
    for key in _UNIONS if depth < 4 else ():
        for branch in (_as_one_object(each, root, depth + 1) for each in schema.get(key, ())):
            for name, part in branch["properties"].items():
                options[name] = [*(seen for seen in options.get(name, ()) if seen != part), part]
            required += branch.get("required", ()) if key == "allOf" else ()
    flat["type"] = "object"
    flat["properties"] = {
        name: parts[0] if len(parts) == 1 else {"anyOf": parts} for name, parts in options.items()
    }
    return flat | ({"required": list(dict.fromkeys(required))} if required else {})


class _Adapter:
    def __init__(self, root: Schema, dialect: Dialect) -> None:
        self._root, self._dialect, self._inlined = root, dialect, 0
        self._dropped = dialect.dropped_keywords | {"$schema"}
        if dialect.inlines_references:
            self._dropped |= {"$defs", "definitions"}

    def visit(self, node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [self.visit(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node and self._dialect.inlines_references:
            self._inlined += 1
            if node["$ref"] in inside or self._inlined > _MAX_INLINED:
                return {"type": resolved(node, self._root).get("type", "object")}
            return self.visit(resolved(node, self._root), (*inside, node["$ref"]))
        result = {key: value for key, value in node.items() if key not in self._dropped}
        for key in result:
            if key in _SUBSCHEMAS:
                result[key] = self.visit(result[key], inside)
            elif key in _SCHEMA_MAPS:
                result[key] = {name: self.visit(part, inside) for name, part in result[key].items()}
        if "const" in node and "const" in self._dropped:
            result["enum"] = [node["const"]]
        if "array" in result.get("type", ""):
            result.setdefault("items", {})  # OpenAI refuses an array without
        return result
