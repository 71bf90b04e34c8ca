"""Counting a file's odd rows, to report them, or to refuse a file that has too many."""

from collections import Counter

from handrail.core.errors import DataError

_NAMED = 5
_ALWAYS_BORNE = 3
_OTHER_COLUMN = ', or choose another column with --column "ROLE=HEADER"'


class Oddities:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self._rows = self._losses = self._last = 0
        self._first = ""

    def tell(self, outcome: str, example: str) -> None:
        """Record something to report that is not a fault of the file."""
        self._counts[outcome] += 1
        if self._counts[outcome] <= _NAMED:
            self._examples.setdefault(outcome, []).append(example)

    def add(self, outcome: str, number: int, problem: str, *, is_loss: bool = True) -> None:
        """Record an odd row. It is no loss if it had nothing to store, like a price on request."""
        self.tell(outcome, example := f"row {number}{problem}")
        self._first = self._first or example
        if number != self._last:
            self._rows, self._losses, self._last = self._rows + 1, self._losses + is_loss, number

    def check(self, rows: int, remedy: str = _OTHER_COLUMN) -> None:
        """Raises DataError if most of the `rows` are odd, or over a tenth have lost something."""
        if 2 * self._rows > rows or self._losses > max(_ALWAYS_BORNE, rows / 10):
            share = f" {self._rows:,} of the {rows:,} rows are odd." * (rows > 1)
            raise DataError(f"{self._first}.{share} Correct the file{remedy}.")

    def notes(self) -> list[str]:
        return [
            f"{outcome}: {'; '.join(examples)}"
            + (f"; and {more:,} more." if (more := self._counts[outcome] - len(examples)) else ".")
            for outcome, examples in self._examples.items()
        ]
