"""Telling a sheet's records from its totals, notes and repeated headers, for any kind of table."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from handrail.text.strings import shorten
from handrail.toolbox.data import headers
from handrail.toolbox.data.oddities import Oddities
from handrail.toolbox.data.sheets import Sheet
from handrail.toolbox.data.totals import Totals

Record = dict[str, str | None]
Row = tuple[int, list[Any]]

LEFT_OUT = "Left out"
_SAMPLE_ROWS = 1000
_MAX_REMARKS = 10
_DATE = re.compile(r"\d[-/.]\d+[-/.]\d")
_SPLIT = re.compile(r"\D*\d+,(\d\d|\d{3}\.\d+)\D*")
_REMARK = re.compile(
    rf":|^[#*]|{_DATE.pattern}|\b20\d\d\b|^\d+ (row|record|ligne|client|prod)|( [a-zà-ÿ]+){{3}}"
)


class Rows(ABC):
    _totals: Totals

    def __init__(self, sheet: Sheet) -> None:
        sheet.header.check()
        self._header, self._titles = sheet.header, sheet.header.titles
        rows = self._filled(sheet)
        first = list(itertools.islice(rows, _SAMPLE_ROWS))
        self._rows: Iterator[Row] = itertools.chain(first, rows)
        self._sample = [cells for _, cells in first]
        self._odd, self._count, self._dropped = Oddities(), 0, 0
        self.sources: dict[str, int | None] = {}
        """Each column of the table, with its index in the sheet."""
        self.others: dict[str, int] = {}
        """Those of the columns that have no role, and so no type yet."""
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        """Yield each record, with its row's number in the file."""
        last_row = self._header.row
        remarks: list[Row] = []  # footnotes, unless more of the table follows
        # These may be totals, which only the rest of the file can show.
        top: list[Row] = []
        subtotals: list[Row] = []
        above = 0
        for number, cells in self._rows:
            is_apart, last_row = number > last_row + 1 or bool(remarks), number
            name = self._name(cells)
            verdict = self._totals.judge(name, cells, self._count)
            if verdict == "total":
                self._drop_totals([(number, cells)])
            elif verdict == "subtotal":
                subtotals.append((number, cells))
                above = self._count
            elif verdict and not (self._count or top):
                top.append((number, cells))
            elif self._is_remark(cells, is_apart) and len(remarks) < _MAX_REMARKS:
                remarks.append((number, cells))
            else:
                if remarks:
                    yield from self._records(remarks)
                    remarks.clear()
                if verdict:
                    yield from self._namesakes([(number, cells)])
                elif record := self._record(number, cells, name):
                    yield number, record
        # A lone row that adds up in the middle of a file does so by chance.
        are_totals = len(subtotals) > 1 or 1 < above == self._count
        is_total = any(self._totals.is_sum_of_all(cells, self._count) for _, cells in top)
        self._drop_totals(top * is_total + subtotals * are_totals)
        yield from self._namesakes(top * (not is_total) + subtotals * (not are_totals))
        for number, cells in remarks:
            self._odd.tell(LEFT_OUT, f'row {number}, the note "{_first(cells)}"')
        self._check()
        self.notes += self._odd.notes()

    @abstractmethod
    def _name(self, cells: list[Any]) -> str:
        """Return the text that says what a row is about."""

    @abstractmethod
    def _record(self, number: int, cells: list[Any], name: str) -> Record | None:
        """Count a row and return its values in the order of `sources`, or report it as odd."""

    @abstractmethod
    def _check(self) -> None:
        """Raise DataError if the file as a whole cannot be trusted."""

    def _add_others(self, reserved: Collection[str] = ()) -> None:
        """Name each column that has no role after its header."""
        used = set(self.sources.values())
        for at, title in enumerate(self._titles):
            if at not in used:
                own = headers.column_name(title) or "column"
                is_taken = own in (*self.sources, *reserved, "column", "rowid", "oid")
                own = f"{own}__{at + 1}" if is_taken else own
                self.sources[own] = self.others[own] = at

    def _overflow(self, cells: list[Any], width: int, figures: Iterable[int]) -> str | None:
        """Say what is wrong with a long row, in a file whose rows have `width` cells."""
        if any(extra := cells[len(self._titles) :]):
            return (
                f'"{_first(extra)}" is beyond the last header, so a header or the quotes '
                "around a value are missing"
            )
        for at in figures if len(cells) > width else ():
            is_text = all(isinstance(each, str) for each in cells[at : at + 2])
            if is_text and _SPLIT.fullmatch(whole := ",".join(cells[at : at + 2])[:60]):
                return f'it has too many values. If "{whole}" is one amount, it needs quotes'
        return None

    def _filled(self, sheet: Sheet) -> Iterator[Row]:
        """Yield the rows that are neither empty nor the header again, each at least as wide."""
        width, titles = len(self._titles), self._titles
        for number, cells in sheet.rows:
            row = [*cells, *[""] * (width - len(cells))]
            if any(row) and row[:width] != titles and not str(row[0]).startswith("```"):
                yield number, row

    def _drop_totals(self, rows: list[Row]) -> None:
        for number, cells in rows:
            self._odd.tell(LEFT_OUT, f'row {number}, the total "{_first(cells)}"')

    def _namesakes(self, rows: list[Row]) -> Iterator[tuple[int, Record]]:
        for number, cells in rows:
            self._odd.tell("Kept, and not taken for a total", f'row {number}, "{_first(cells)}"')
        return self._records(rows)

    def _is_remark(self, cells: list[Any], is_apart: bool) -> bool:
        """Whether the row is a lone note, such as "Exported on 3 June 2026" or "Source: CRM"."""
        is_alone = len(cells) - cells.count("") == 1 and len(self._titles) > 1
        return is_alone and bool((_REMARK if is_apart else _DATE).search(_first(cells)))

    def _records(self, rows: list[Row]) -> Iterator[tuple[int, Record]]:
        for number, cells in rows:
            if record := self._record(number, cells, self._name(cells)):
                yield number, record


def _first(cells: Sequence[Any]) -> str:
    """Return the first cell that has words, or else the first that has anything."""
    texts = [str(cell) for cell in cells if cell]
    return shorten(next((x for x in texts if any(map(str.isalpha, x))), texts[0]), 60)
