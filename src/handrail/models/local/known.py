"""The values that results have made known, so that a grammar can hold the next call to them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from handrail.core import exact_json
from handrail.core.values import ToolSpec
from handrail.models.local import relevance
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn

_MAX_VALUES = 60


def leaves(value: Any) -> Iterator[tuple[str, str]]:
    """Each plain value as text, with its key."""
    pending = [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += ((key, item) for item in reversed(value))
        elif value is not None:
            yield key, value if isinstance(value, str) else exact_json.dumps(value)


def narrowed(spec: ToolSpec, turn: Turn) -> ToolSpec:
    """A parameter that was given a wrong value may now take only what results call by its name."""
    if not any(each.name == spec.name for each in turn.failed):
        return spec
    found = [pair for each in turn.succeeded for pair in leaves(each.value)]
    parts = relevance.parameters(spec)
    for name in relevance.required(spec):
        values = [text for key, text in found if stems(key) & stems(name)]
        if values and parts.get(name, {}).get("type") == "string":
            parts[name] = {"enum": values[:_MAX_VALUES]}
    return replace(spec, input_schema=spec.input_schema | {"properties": parts})


def operands(turn: Turn) -> list[str]:
    """What a formula may use, once there are results."""
    if not turn.succeeded:
        return []
    given, asked = relevance.numbers_in(turn.question), stems(turn.question)
    statements = [
        (len(asked & stems(f"{key} {part}")), numbers)
        for call in turn.succeeded
        for key, text in leaves(call.value)
        for part in re.split(r"[.;]\s|\n", text)
        if (numbers := relevance.numbers_in(part))
    ]
    # Where the question brings one side of the sum, it names the other.
    best = max((score for score, _ in statements), default=0) if given else 0
    found: list[str] = []
    for numbers in (given, *(numbers for score, numbers in statements if score >= best)):
        for value, is_percent in numbers.items():
            share = value / 100
            forms = [share, 1 + share, 1 - share] if is_percent else [value]
            found += (f"{each.normalize():f}" for each in forms)
            found += (f"(1 {sign} {share.normalize():f})" for sign in "+-" if is_percent)
    return list(dict.fromkeys(found))[:_MAX_VALUES]
