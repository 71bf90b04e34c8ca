"""What a client asked for, as close to its own text as can be had."""

import functools
import hashlib
from dataclasses import dataclass

import mcp_types as types

from handrail.formats import parsed
from handrail.integrations.mcp import exact
from handrail.text import exact_json, notices
from handrail.tools.arguments import InvalidArguments, Path

Key = tuple[str, bytes]
"""Two calls with the same key are the same call."""


@dataclass(frozen=True)
class Request:
    name: str
    arguments: str
    objection: str | None = None
    """Why it must be refused, if its arguments alone do not show that."""

    @classmethod
    def of(cls, name: str, params: types.CallToolRequestParams) -> "Request":
        problems: dict[Path, str]
        if written := exact.written(params.meta):
            text = written.arguments
            problems = {(key,): notices.GIVEN_TWICE for key in written.repeated}
        else:
            text, paths = parsed.as_text(params.arguments), parsed.rounded(params.arguments)
            problems = {(path,): notices.MAY_BE_ROUNDED for path in paths}
        return cls(name, text, str(InvalidArguments(problems)) if problems else None)

    @functools.cached_property
    def key(self) -> Key:
        """By value. A request that will be refused never has the key of one that may run."""
        value = None if self.objection else exact_json.plain_object(self.arguments or "{}")
        text = ascii(self.arguments) if value is None else exact_json.canonical(value)
        return self.name, hashlib.sha256(text.encode()).digest()
