"""Work on immutable values that is done once, however many requests hold them."""

import weakref
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Memo(Generic[T, R]):
    """Remembers a function's result for each object, by identity, for as long as the object lives.

    Results are shared, so callers must not change them. A result must not refer to its object.
    """

    def __init__(self, function: Callable[[T], R]) -> None:
        self._function = function
        self._known: dict[int, tuple[R, weakref.ref[T]]] = {}

    def map(self, objects: Iterable[T]) -> list[R]:
        known = self._known.get
        return [(known(id(each)) or self._add(each))[0] for each in objects]

    def __deepcopy__(self, _: object) -> "Memo[T, R]":
        return self  # a copy would not be told when an object dies

    def _add(self, each: T) -> tuple[R, weakref.ref[T]]:
        key, known = id(each), self._known
        # The callback runs before Python can give this id to another object.
        entry = known[key] = self._function(each), weakref.ref(each, lambda _: known.pop(key, None))
        return entry
