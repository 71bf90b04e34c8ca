"""Finding the rows that best match some words, and doing so in imported data."""

import functools
import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

from handrail.core.errors import ToolError, UsageError
from handrail.text.words import words
from handrail.toolbox.data import index
from handrail.toolbox.data.amounts import as_number
from handrail.toolbox.data.columns import spell_out
from handrail.toolbox.data.records import AMOUNTS, SHOWN, TAX
from handrail.toolbox.spelling import edits
from handrail.toolbox.store import Store

Row = dict[str, Any]
Typed = Mapping[str, Collection[str]]
"""Each word to look for, with the forms that count as that word, itself included."""
Distance = tuple[int, int, bool]
"""How many typed words a row lacks, the typos in the others, and whether the match is inexact."""
Fits = Callable[[Sequence[Any]], bool]
"""A test, on a row's searched values, of whether a row with every word is an exact match."""


@dataclass(frozen=True)
class Found:
    rows: list[Row]
    is_exact: bool
    total: int
    has_more: bool = False
    """Whether counting stopped at `total`."""


class Finder(Protocol):
    def find(self, typed: Typed, limit: int, fits: Fits) -> Found: ...


class ImportedTable:
    def __init__(
        self, store: Store, table: str, columns: Mapping[str, str], search: Sequence[str]
    ) -> None:
        indexed = {"clients": {"name"}, "products": {"name", "id"}}
        if not {columns[key] for key in search} <= indexed.get(table, set()):
            raise UsageError("Imported clients are searched by name, and products by name and id.")
        self._store, self._table, self._columns, self._search = store, table, columns, search

    def find(self, typed: Typed, limit: int, fits: Fits) -> Found:
        with self._store.reading(self._table) as database:
            numbers = index.candidates(database, typed)
            cursor = database.execute(
                f"SELECT * FROM {self._table} WHERE rowid IN ({', '.join(map(str, numbers))})"
            )
            stored = [column[0] for column in cursor.description]
            if missing := set(self._columns.values()) - set(stored):
                raise ToolError(
                    f"The imported {self._table} have no column {min(missing)}. "
                    f"They have: {', '.join(stored[1:])}."
                )
            rows = [dict(zip(stored, values, strict=True)) for values in cursor]
            if extras := set(self._columns.values()) - set(SHOWN[self._table]):
                spell_out(database, rows, extras)
        keys = [self._columns[key] for key in self._search]
        best, is_exact, total = nearest_rows(
            typed, ([row[key] for key in keys] for row in rows), limit, fits
        )
        has_more = total > index.MAX_CANDIDATES
        shown = [self._shown(rows[at]) for at, _ in best]
        return Found(shown, is_exact, min(total, index.MAX_CANDIDATES), has_more)

    def _shown(self, row: Row) -> Row:
        shown = {}
        for name, column in self._columns.items():
            is_amount = column in AMOUNTS and row[column] is not None
            shown[name] = as_number(Decimal(row[column])) if is_amount else row[column]
            if is_amount and column != "stock" and row["currency"]:
                shown["currency"] = row["currency"]  # it is part of the amount
            if is_amount and column == "price" and row.get(TAX):
                shown["tax"] = row[TAX]
        return shown


def nearest_rows(
    typed: Typed, rows: Iterable[Sequence[Any]], limit: int, fits: Fits
) -> tuple[list[tuple[int, Sequence[Any]]], bool, int]:
    """Return the nearest rows with their indexes, whether they are exact, and how many tie."""
    measure, counts = _measure(typed), Counter[Distance]()

    def ranked() -> Iterator[tuple[Distance, tuple[bool, int], int, Sequence[Any]]]:
        for at, values in enumerate(rows):
            own = words(" ".join([str(value) for value in values if value is not None]))
            if (apart := measure(own)) is not None:
                distance = (*apart, apart != (0, 0) or not fits(values))
                counts[distance] += 1
                is_inflected = not distance[2] and not all(word in own for word in typed)
                yield distance, (is_inflected, len(own)), at, values

    nearest = heapq.nsmallest(limit, ranked())
    top = nearest[0][0] if nearest else (len(typed), 0, True)
    return (
        [(at, values) for far, _, at, values in nearest if far == top],
        top == (0, 0, False),
        counts[top],
    )


def _measure(typed: Typed) -> Callable[[list[str]], tuple[int, int] | None]:
    @functools.lru_cache(maxsize=100_000)
    def likeness(word: str) -> list[tuple[int, int]]:
        counts = enumerate(0 if word in typed[each] else edits(each, word) for each in typed)
        return [(at, count) for at, count in counts if count is not None]

    def measure(own: list[str]) -> tuple[int, int] | None:
        slips: dict[int, int] = {}
        for word in own:
            for at, count in likeness(word):
                slips[at] = min(count, slips.get(at, count))
        return (len(typed) - len(slips), sum(slips.values())) if slips else None

    return measure
