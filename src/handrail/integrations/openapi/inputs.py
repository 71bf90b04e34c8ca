"""An operation's parameters and body, as the arguments of one tool."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from handrail.core.errors import UsageError
from handrail.integrations.openapi.credentials import HEADER_NAME, Slot, folded
from handrail.integrations.openapi.document import VARIABLE, Document, Node, Operation, field
from handrail.integrations.openapi.schemas import NOTES, Schemas
from handrail.integrations.openapi.styles import Parameter

FORM = "application/x-www-form-urlencoded"
_PORTABLE = re.compile(r"[\w.-]{1,64}", re.ASCII)  # providers refuse other names for arguments
# Routers' marks for a variable that spans segments: {+path}, {*path}, {proxy+}, {path:.*}...
_GREEDY = re.compile(r"^[+*]+(?=\w)|(?<=\w)(?:[+*]|=\*\*|:path|:\.[+*])$")
# These choose the host, path, method or framing, so no argument may set them.
OURS = {folded("query", "_method")} | {
    folded("header", name)
    for name in (
        *("Accept", "Authorization", "Connection", "Content-Length", "Content-Type", "Cookie"),
        *("Forwarded", "Host", "Proxy-Authorization", "Transfer-Encoding", "Upgrade"),
        *("X-Forwarded-Host", "X-HTTP-Method", "X-HTTP-Method-Override", "X-Method-Override"),
        *("X-Original-URL", "X-Rewrite-URL"),
    )
}


@dataclass(frozen=True)
class Body:
    media_type: str
    required: bool
    fields: list[str] | None
    """The arguments that form the body, or None if the single argument `body` holds it."""
    styles: dict[str, Parameter]
    """The styles of the form fields that declare a style."""


@dataclass(frozen=True)
class Inputs:
    schema: Node
    parameters: dict[str, Parameter]
    """The operation's parameters, by the name of the tool's argument."""
    body: Body | None


def declared_parameters(document: Document, operation: Operation) -> dict[Parameter, Node]:
    found: dict[Slot, tuple[Parameter, Node]] = {}
    for level in (operation.shared, operation.node):
        for node in map(document.follow, field(level, "parameters", [])):
            name, place = str(node.get("name", "")), field(node, "in", "")
            if place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
                raise UsageError(f"{name!r} cannot name a {place}.")
            slot = place, name.lower() if place == "header" else name
            found[slot] = Parameter.of(name, place, node), node
    in_path = VARIABLE.findall(operation.path)
    for written in in_path:
        name = _GREEDY.sub("", written)
        plain = Parameter.of(name, "path", {}), {"schema": {"type": "string"}}  # often undeclared
        parameter, node = found.get(("path", written)) or found.get(("path", name), plain)
        if name != written:
            parameter = replace(parameter, name=written, slash="/")
        found["path", written] = parameter, node
    return {
        each: node for each, node in found.values() if each.place != "path" or each.name in in_path
    }


def inputs_of(
    document: Document, operation: Operation, declared: dict[Parameter, Node], reserved: set[Slot]
) -> Inputs:
    schemas = Schemas(document)
    offered = [each for each in declared if folded(each.place, each.name) not in reserved]
    request = document.follow(operation.node.get("requestBody") or {})
    content = field(request, "content", {})
    parameters = _named(offered, taken=["body"] if content else [])
    properties, required = {}, []
    for name, parameter in parameters.items():
        node = declared[parameter]
        holder = document.follow(next(iter(field(node, "content", {}).values()), node))
        properties[name] = schemas.convert([_note(node), holder.get("schema")])
        if parameter.place == "path" or field(node, "required", False):
            required.append(name)
    body = None
    if content:
        media_type, media = _media(content)
        schema = schemas.convert([_note(request), media.get("schema")])
        is_required = field(request, "required", False)
        fields = _fields(schema, is_required, parameters)
        if fields is None:
            properties["body"] = schema
            required += ["body"] if is_required else []
        else:
            properties |= schema["properties"]
            required += schema.get("required", [])
        styles = {
            name: Parameter.of(name, "query", node)
            for name, given in field(media, "encoding", {}).items()
            if (node := document.follow(given)).keys() & {"style", "explode"}
        }
        body = Body(media_type, is_required, fields, styles)
    whole = {"type": "object", "properties": properties, "required": required}
    return Inputs(whole | schemas.definitions(), parameters, body)


def _note(node: Node) -> Node | None:
    return {"description": str(node["description"])} if node.get("description") else None


def _named(parameters: list[Parameter], taken: list[str]) -> dict[str, Parameter]:
    names = (_GREEDY.sub("", each.name) if each.slash else each.name for each in parameters)
    plain = [re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:50] for name in names]
    uses = Counter([*plain, *taken, ""])
    named: dict[str, Parameter] = {}
    for name, parameter in zip(plain, parameters, strict=True):
        name = name if uses[name] == 1 else f"{parameter.place}_{name}"
        while name in named:
            name += "_"
        named[name] = parameter
    return named


def _media(content: Node) -> tuple[str, Node]:
    kinds = {kind.partition(";")[0].strip().lower(): kind for kind in content}
    for pattern in ("application/json", r"[\w*]+/([\w.*-]+\+)?json", FORM, r"(\*|application)/\*"):
        for kind, written in kinds.items():
            if kind.isascii() and re.fullmatch(pattern, kind):
                return "application/json" if "*" in kind else kind, field(content, written, {})
    raise UsageError(f"Its body is {' or '.join(kinds)}. Only JSON and {FORM} are supported.")


def _fields(schema: Any, is_required: bool, taken: dict[str, Parameter]) -> list[str] | None:
    """Return the body's fields if they can become top-level arguments with the same meaning."""
    if not schema or not (names := list(schema.get("properties", ()))):
        return None
    needed = schema.get("required", ())
    is_plain = (
        schema.keys() <= NOTES | {"type", "properties", "required", "additionalProperties"}
        and schema.get("additionalProperties", False) is False
        and (not needed or (is_required and set(needed) <= set(names)))
        and all(_PORTABLE.fullmatch(name) and name not in taken for name in names)
    )
    return names if is_plain else None
