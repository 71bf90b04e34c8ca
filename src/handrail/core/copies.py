"""Copies of immutable values, for the paths that every round takes."""

from typing import Any, TypeVar

T = TypeVar("T")


def changed(value: T, **changes: Any) -> T:
    """`dataclasses.replace` at a tenth of the cost, for a class that has no `__post_init__`."""
    other = object.__new__(type(value))
    object.__setattr__(other, "__dict__", value.__dict__ | changes)
    return other
