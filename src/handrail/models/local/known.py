"""The values that results have made known, so that a grammar can hold the next call to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from handrail.core.values import ToolSpec
from handrail.models.local import relevance
from handrail.models.local.exchanges import Done
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn
from handrail.text import exact_json

_MAX_VALUES = 60


def leaves(value: Any) -> Iterator[tuple[str, str]]:
    """Yield each scalar in a JSON value as text, after its key."""
    pending = [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += ((key, item) for item in reversed(value))
        elif value is not None:
            yield key, value if isinstance(value, str) else exact_json.dumps(value)


def values_for(parameter: str, calls: Sequence[Done]) -> list[str]:
    """Return the values that the results hold under a key like the parameter's name."""
    found = (pair for each in calls for pair in leaves(each.value))
    return [text for key, text in found if stems(key) & stems(parameter)]


def narrowed(spec: ToolSpec, turn: Turn) -> ToolSpec:
    """After a tool fails, limit its text parameters to the values that results have for them."""
    if not any(each.name == spec.name for each in turn.failed):
        return spec
    parts = relevance.parameters(spec)
    for name in relevance.required(spec):
        values = values_for(name, turn.succeeded)
        if values and parts.get(name, {}).get("type") == "string":
            parts[name] = {"enum": values[:_MAX_VALUES]}
    return replace(spec, input_schema=spec.input_schema | {"properties": parts})
