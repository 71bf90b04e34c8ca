"""Making converted arguments read the same way every time, and in every process."""

from collections.abc import Callable, Iterator
from typing import Any

import pydantic_core

from handrail.tools.containers import parts, with_parts
from handrail.tools.likeness import sort_key

# What pydantic gives for an `Iterable`: it converts each item as it is read, and only once.
_LAZY = type(pydantic_core.SchemaValidator({"type": "generator"}).validate_python(()))


def settled(value: Any, done: dict[int, Any]) -> Any:
    """`value` with a list for each `Iterable` in it, and with sets that iterate in sorted order."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if id(value) not in done:
        done[id(value)] = value, value  # this ends a cycle, and keeps the id from being reused
        whole = list(value) if type(value) is _LAZY else value
        old = parts(whole)
        new = {key: settled(item, done) for key, item in old.items()}
        whole = with_parts(whole, new) if any(new[k] is not old[k] for k in old) else whole
        done[id(value)] = value, _sorted(whole)
    return done[id(value)][1]


def _sorted(value: Any) -> Any:
    return _SORTED[type(value)](value) if type(value) in _SORTED else value


def _sorted_type(base: Any) -> type:
    """A subclass of `base` whose order does not depend on hashes. Its operators keep that order."""

    def items(self: Any) -> Iterator[Any]:
        return iter(sorted(base.__iter__(self), key=sort_key))

    def text(self: Any) -> str:
        inner = "{" + repr(list(self))[1:-1] + "}"
        return repr(base()) if not self else inner if base is set else f"frozenset({inner})"

    def operator(name: str) -> Callable[..., Any]:
        return lambda *sets: _sorted(getattr(base, name)(*sets))

    names = ["copy", "union", "intersection", "difference", "symmetric_difference"]
    names += [f"__{side}{name}__" for side in ("", "r") for name in ("or", "and", "sub", "xor")]
    methods = {name: operator(name) for name in names} | {"__iter__": items, "__repr__": text}
    return type(base.__name__, (base,), methods)


_SORTED: dict[type, type] = {base: _sorted_type(base) for base in (set, frozenset)}
