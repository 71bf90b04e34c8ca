"""Filling in a path so that no value can turn it into another one."""

import re
import unicodedata
from typing import Any
from urllib.parse import unquote

from handrail.core.errors import ToolError, UsageError
from handrail.integrations.openapi.document import VARIABLE, Document, Operation
from handrail.integrations.openapi.styles import Parameter, escaped

# Escaping these is not enough: many servers and proxies decode a path before they route it.
_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f]|\A[.\s]*(;|\Z)")
_DECODINGS = 4


class PathTemplate:
    def __init__(self, document: Document, operation: Operation) -> None:
        self._segments = operation.path.split("/")
        if not re.fullmatch(r"/[^?#\\\x00-\x1f\x7f]*", operation.path):
            raise UsageError("Its path must begin with /, and hold no ?, # or backslash.")
        self._others = [
            segments
            for other in document.operations
            if other.method == operation.method
            and len(segments := other.path.lower().split("/")) == len(self._segments)
        ]

    def filled(self, values: dict[str, tuple[Parameter, Any]]) -> str:
        texts = {}
        for name, (parameter, value) in values.items():
            texts[name] = parameter.text(value, escaped)
            bare = texts[name].partition("=")[2] if parameter.style == "matrix" else texts[name]
            if _is_unsafe(bare) or _is_unsafe(texts[name].lstrip(";")):
                raise ToolError(
                    f"Nothing was sent: {name} goes in a path, so it cannot be empty, "
                    "be only dots, or hold a slash, a backslash or a control character."
                )
        segments = [VARIABLE.sub(lambda found: texts[found[1]], each) for each in self._segments]
        if any(self._is_taken_by(other, segments) for other in self._others):
            raise ToolError("Nothing was sent: with these values, the path is another operation's.")
        return "/".join(segments)

    def _is_taken_by(self, other: list[str], segments: list[str]) -> bool:
        """Whether the path matches another operation, as `/users/export` does for `/users/{id}`."""
        fixed = [index for index, each in enumerate(other) if "{" not in each]
        return any("{" in self._segments[index] for index in fixed) and all(
            unquote(other[index]) == unquote(segments[index]).lower() for index in fixed
        )


def _is_unsafe(text: str) -> bool:
    for _ in range(_DECODINGS):
        before, text = text, unicodedata.normalize("NFKC", unquote(text))
        if _UNSAFE.search(text):
            return True
        if text == before:
            return False
    return True
