"""One line that says what a run has changed. It is written from the record, never by a model."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from handrail.text import exact_json
from handrail.text.strings import shorten

if TYPE_CHECKING:
    from handrail.core.run import Call

_DONE, _WAITING, _UNKNOWN = "Done", "Waiting for approval", "Outcome unknown"
_UNFINISHED = "Not finished"
_MAX_LISTED = 10


def summary(calls: Iterable["Call"]) -> str:
    groups = {label: Counter[str]() for label in (_DONE, _WAITING, _UNFINISHED, _UNKNOWN)}
    for call in calls:
        is_effect = call.declaration.effect != "read" and not call.declaration.delegates
        if is_effect and not call.changed_nothing:
            groups[_label(call)][_named(call)] += 1
    parts = [f"{label}: {_listed(names)}." for label, names in groups.items() if names]
    if not (groups[_DONE] or groups[_UNFINISHED] or groups[_UNKNOWN]):
        parts.insert(0, "Nothing was changed.")
    return " ".join(parts)


def _label(call: "Call") -> str:
    if call.status == "succeeded" or call.succeeded_late:
        return _DONE
    if call.status in ("failed", "unknown"):
        return _UNKNOWN
    return _WAITING if call.status == "waiting" else _UNFINISHED


def _named(call: "Call") -> str:
    """The tool with its targets. They are quoted, so that none can pass for a part of the line."""
    arguments = call.arguments
    targets = [
        f"{name}={shorten(exact_json.dumps(arguments[name]), 80)}"
        for name in call.declaration.targets
        if arguments.get(name) not in (None, "", [])
    ]
    return f"{call.name}({', '.join(targets)})" if targets else call.name


def _listed(names: Counter[str]) -> str:
    counts = list(names.items())
    shown = [name + f" {count} times" * (count > 1) for name, count in counts[:_MAX_LISTED]]
    more = sum(count for _, count in counts[_MAX_LISTED:])
    return ", ".join(shown) + f" and {more} more" * bool(more)
