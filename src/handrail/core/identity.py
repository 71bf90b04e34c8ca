"""A key for caching work on values that cannot be hashed."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Same(Generic[T]):
    """Equal to another that holds the very same objects. Holding them keeps their ids theirs."""

    def __init__(self, items: tuple[T, ...]) -> None:
        self.items, self._ids = items, tuple(map(id, items))

    def __hash__(self) -> int:
        return hash(self._ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self._ids == other._ids
