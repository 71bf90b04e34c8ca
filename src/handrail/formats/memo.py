"""Work on immutable values that is done once, however many requests hold them."""

import weakref
from collections.abc import Callable, Iterable
from itertools import compress
from operator import not_
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Memo(Generic[T, R]):
    """Remembers a function's result for each object, by identity, for as long as the object lives.

    Results are shared, so callers must not change them. A result must not refer to its object.
    """

    def __init__(self, function: Callable[[T], R]) -> None:
        self._function = function
        self._known: dict[int, R] = {}
        self._watched: dict[int, weakref.ref[T]] = {}

    def map(self, objects: Iterable[T]) -> list[R]:
        """A long history passes through here for each request, so no loop is in Python."""
        held = list(objects)
        ids = list(map(id, held))
        for each in compress(held, map(not_, map(self._known.__contains__, ids))):
            self._add(each)
        return list(map(self._known.__getitem__, ids))

    def __deepcopy__(self, _: object) -> "Memo[T, R]":
        return self  # a copy would not be told when an object dies

    def _add(self, each: T) -> None:
        key, known, watched = id(each), self._known, self._watched

        def forget(_: object) -> None:  # it runs before Python can give this id to another object
            known.pop(key, None)
            watched.pop(key, None)

        watched[key] = weakref.ref(each, forget)
        known[key] = self._function(each)
