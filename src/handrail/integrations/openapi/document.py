"""Finding operations, servers and the targets of references in a document."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from handrail.core.errors import UsageError
from handrail.text.strings import shorten
from handrail.toolbox.web import checked_url
from handrail.tools.data_files import as_data, read_data

Node = dict[str, Any]

VARIABLE = re.compile(r"\{([^{}/]+)\}")
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_MAX_HOPS = 50
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false"}


def field(node: Node, key: str, default: Any) -> Any:
    """Return `node[key]`, which must be of the same type as `default`."""
    value = node.get(key)
    if value is not None and not isinstance(value, type(default)):
        raise UsageError(f"{key} must be {_KINDS[type(default)]}, not {shorten(repr(value), 60)}.")
    return default if value is None else value


def suggestion(name: str, known: Iterable[str]) -> str:
    names = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name.lower(), names, 1):
        return f"Did you mean {names[close[0]]}?"
    return f"It has: {shorten(', '.join(names.values()), 300) or 'none'}."


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    node: Node
    shared: Node
    """The path item, whose parameters and servers apply to each of its operations."""

    @property
    def id(self) -> str:
        return str(self.node.get("operationId") or "")

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"


class Document:
    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        if isinstance(source, Mapping):
            try:
                root = as_data(source)
            except ValueError as error:
                raise UsageError(f"Cannot read the OpenAPI document: {error}.") from None
        elif re.match(r"https?://", os.fspath(source)):
            raise UsageError("An OpenAPI document is never fetched. Save it, and give its path.")
        else:
            root = read_data(source)
        self.root: Node = root if isinstance(root, dict) else {}
        if "swagger" in self.root:
            raise UsageError("Swagger 2 is not supported. Convert the document to OpenAPI 3.")
        version = str(self.root.get("openapi", "missing"))
        if not re.match(r"3\.[01](\.|$)", version):
            raise UsageError(
                f'The document must be OpenAPI 3.0 or 3.1, but its "openapi" field is '
                f"{shorten(version, 20)}."
            )
        self.title = shorten(str(field(self.root, "info", {}).get("title") or "The API"), 60)
        self.operations: list[Operation] = []
        self._unreadable: list[str] = []
        for path, item in field(self.root, "paths", {}).items():
            try:
                shared = {} if path.startswith("x-") else self.follow(item)
                self.operations += [
                    Operation(method.upper(), path, self.follow(shared[method]), shared)
                    for method in _METHODS
                    if method in shared
                ]
            except UsageError as error:  # it matters only if the user wants that path
                self._unreadable.append(f" The path {path} could not be read: {error}")

    def operation(self, name: str) -> Operation:
        method, _, path = name.partition(" ")
        route = f"{method.upper()} {path.strip()}"
        found = [each for each in self.operations if each.route == route or each.id == name != ""]
        if len(found) > 1:
            raise UsageError(f'Several operations are named {name}. Write "{found[0].route}".')
        if not found:
            known = (each.route if path else each.id or each.route for each in self.operations)
            hint = suggestion(name, known) + "".join(self._unreadable[:1])
            raise UsageError(f"The document has no operation {name}. {hint}")
        return found[0]

    def target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise UsageError(
                f"The $ref {shorten(repr(reference), 200)} is not followed: only one that begins "
                "with #/ is. Bundle remote references into the document."
            )
        found: Any = self.root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                found = found[int(key) if isinstance(found, list) else key]
            except (LookupError, TypeError, ValueError):
                raise UsageError(f"The $ref {reference} points to nothing.") from None
        return found

    def follow(self, node: Any) -> Node:
        """Return the mapping, after following any chain of `$ref`s."""
        siblings: Node = {}
        for _ in range(_MAX_HOPS):
            if not isinstance(node, dict):
                raise UsageError(f"Expected a mapping, but found {shorten(repr(node), 60)}.")
            if "$ref" not in node:
                return node | siblings if siblings else node
            siblings = {key: value for key, value in node.items() if key != "$ref"} | siblings
            reference, node = node["$ref"], self.target(node["$ref"])
        raise UsageError(f"The $ref {reference} leads only to other references.")

    def address(self, operation: Operation, base_url: str | None) -> str:
        url = base_url or self._server(operation)
        try:
            parts = urlsplit(url)
            is_whole = parts.hostname and parts.port != 0 and "@" not in parts.netloc
        except ValueError:
            is_whole = False
        if not is_whole or re.search(r"[?#{}\\\s]", url):
            raise UsageError(
                f"{self.title} has no usable address. Give a base_url such as "
                "https://example.com/v1, with no password, query or unfilled variable."
            )
        return checked_url(url, self.title)

    def _server(self, operation: Operation) -> str:
        levels = (operation.node, operation.shared, self.root)
        servers = (each for level in levels for each in field(level, "servers", []))
        server = self.follow(next(servers, {}))
        variables = field(server, "variables", {})
        return VARIABLE.sub(
            lambda name: str(field(variables, name[1], {}).get("default", name[0])),
            field(server, "url", ""),
        )
