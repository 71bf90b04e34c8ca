"""Filling in a path so that no value can turn it into another one."""

import re
import unicodedata
from typing import Any
from urllib.parse import unquote

from handrail.core.errors import ToolError, UsageError
from handrail.integrations.openapi.document import VARIABLE, Operation
from handrail.integrations.openapi.routes import Routes
from handrail.integrations.openapi.styles import Parameter, as_text, escaped
from handrail.text import notices

# Escaping these is not enough: many servers and proxies decode a path before they route it.
_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f]|\A[.\s]*(;|\Z)")
_DECODINGS = 4


class PathTemplate:
    def __init__(self, routes: Routes, operation: Operation) -> None:
        if not re.fullmatch(r"/[^?#\\\x00-\x1f\x7f]*", operation.path):
            raise UsageError("Its path must begin with /, and hold no ?, # or backslash.")
        self._routes, self._operation = routes, operation
        # A wider route, such as /{proxy+}, fits whatever the values are, so they do not choose it.
        blank = decoded(VARIABLE.sub("\0", operation.path))
        self._own = {operation.path, *routes.matching(operation.method, blank)}

    def filled(self, values: dict[str, tuple[Parameter, Any]]) -> str:
        texts = {name: _written(parameter, value) for name, (parameter, value) in values.items()}
        path = VARIABLE.sub(lambda found: texts[found[1]], self._operation.path)
        if other := self.other_operation(path):
            raise ToolError(notices.another_operation(other))
        return path

    def other_operation(self, path: str) -> str | None:
        """Return another route that the path fits, as `/users/export` is for `/users/{id}`."""
        fitting = self._routes.matching(self._operation.method, decoded(path))
        return next((each for each in fitting if each not in self._own), None)


def decoded(text: str) -> str:
    """Return the text as the most eager of servers would read it."""
    for _ in range(_DECODINGS):
        text = unicodedata.normalize("NFKC", unquote(text))
    return text


def _written(parameter: Parameter, value: Any) -> str:
    def write(item: Any) -> str:
        if parameter.slash == "%2F":  # the document asks for this escape, so a model may write it
            item = re.sub("(?i)%2F", "/", as_text(item))
        return escaped(item).replace("%2F", "/") if parameter.slash else escaped(item)

    text = parameter.text(value, write)
    bare = text.partition("=")[2] if parameter.style == "matrix" else text
    if any(map(_is_unsafe, {*bare.split("/"), *text.lstrip(";").split("/")})):
        raise ToolError(notices.unsafe_in_path(parameter.name, bool(parameter.slash)))
    return text.replace("/", parameter.slash)


def _is_unsafe(segment: str) -> bool:
    plain = decoded(segment)
    return bool(_UNSAFE.search(plain)) or unquote(plain) != plain
