"""Digests of what an answer rests on, so that a review of it lapses when any of that changes."""

import functools
import hashlib
import inspect
import json
from collections.abc import Sequence
from typing import Any

from handrail.checks.safety.reach import Reached
from handrail.policy.fingerprints import fingerprint
from handrail.policy.rules import Rule
from handrail.tools.tool import Tool


def of_tools(tools: Sequence[Reached]) -> str:
    return digest([(t.place, t.tool.fingerprint, _own_code(t.tool.function)) for t in tools])


def of_rules(tools: Sequence[Reached]) -> str:
    return digest([(t.rules, t.tool.check, t.tool.directory) for t in tools])


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_as_json).encode()).hexdigest()[:32]


def _as_json(value: Any) -> Any:
    if isinstance(value, Rule):
        return vars(value)
    if isinstance(value, Tool):
        return value.name
    if isinstance(value, set | frozenset):
        return sorted(value)
    return fingerprint(value).digest if callable(value) else str(value)


def _own_code(function: Any) -> str:
    """The values that a tool uses are left out, since each of its calls may change them."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return fingerprint(code).digest if code else ""
