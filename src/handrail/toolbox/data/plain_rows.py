"""Reading the rows of a table whose columns have no known roles, such as orders or bookings."""

import re
import statistics
from collections.abc import Iterator
from typing import Any

from handrail.core.errors import DataError
from handrail.toolbox.data import amounts, notations, vocabulary
from handrail.toolbox.data.profiles import SEPARATOR, Profile
from handrail.toolbox.data.rows import LEFT_OUT, Record, Row, Rows
from handrail.toolbox.data.sheets import Sheet
from handrail.toolbox.data.totals import Totals, says_total

_UNIT_OR_RULE = re.compile(r"[-–—:=+% ]*|[(\[]\D*[)\]]")
_DIGIT = re.compile(r"\d")


class PlainRows(Rows):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._add_others()
        profiles = [self._sampled(at) for at in range(len(self._titles))]
        self._figures = {name: at for name, at in self.others.items() if profiles[at].is_figure}
        self._labels = [at for at, each in enumerate(profiles) if not each.is_figure]
        # A row that has an order's number is an order, whatever else it says.
        found = {
            "id": [at for at in self._labels if profiles[at].names_a_code],
            "currency": [at for at in self._labels if profiles[at].holds_currencies],
        }
        roles = {role: columns[0] for role, columns in found.items() if columns}
        dates = [at for at, x in enumerate(profiles) if x.dates.fits > x.dates.odd.total()]
        self._totals = Totals(self._titles, roles, self._figures, dates)
        self._rows = self._one_table(self._rows)
        self._width = max(self._header.width, statistics.median_low([0, *map(len, self._sample)]))
        self._is_grouped, self._heading = self._has_headings(), ""
        # Where an order takes several lines, some shops give its currency only on the first.
        has_number = 0 not in (*dates, *self._figures.values()) and all(
            _DIGIT.search(str(cells[0])) for cells in self._sample[:2]
        )
        self._currency = roles.get("currency") if has_number else None
        self._above: list[Any] = []
        above = self._header.row - 1
        if above:
            self.notes.append(f"Row {above + 1} is the header. What is above it was left out.")

    def _sampled(self, at: int) -> Profile:
        profile = Profile(self._titles[at])
        profile.add(SEPARATOR.join([notations.raw(cells[at]) or "" for cells in self._sample]))
        return profile

    def _one_table(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Pass the rows on, but refuse a row of labels that begins another table after a gap."""
        earlier = last = self._header.row
        above: list[Any] = []
        header = None
        for number, cells in rows:
            if header == number - 1 and _has_digits(cells):
                raise DataError(f"row {header}: it begins a second table. Keep one.")
            is_apart = number > last + 1 and (last == earlier + 1 or not _has_digits(above))
            if is_apart and not _has_digits(cells) and self._is_header(cells):
                header = number
            earlier, last, above = last, number, cells
            yield number, cells

    def _is_header(self, cells: list[Any]) -> bool:
        labels = [at for at, cell in enumerate(cells) if not notations.is_nothing(str(cell))]
        return len(labels) > 1 and not {*labels}.isdisjoint(self._figures.values())

    def _has_headings(self) -> bool:
        """Whether the first column is kept for headings, as in a report of sales by customer."""
        firsts = [(str(cells[0]), any(cells[1:])) for cells in self._sample]
        beside = [first for first, has_more in firsts if has_more]
        if len(self._titles) < 3 or "" not in beside or firsts[0][1]:
            return False
        return all(says_total(vocabulary.plain(first)) for first in beside if first)

    def _name(self, cells: list[Any]) -> str:
        return " ".join([str(cells[at]) for at in self._labels if cells[at]]) or str(cells[0])

    def _is_remark(self, cells: list[Any], is_apart: bool) -> bool:
        return super()._is_remark(cells, is_apart or len(self._titles) > 2)

    def _record(self, number: int, cells: list[Any], name: str) -> Record | None:
        if len(cells) > len(self._titles) and (
            problem := self._overflow(cells, self._width, self._figures.values())
        ):
            self._dropped += 1
            self._odd.add(LEFT_OUT, number, f": {problem}")
            return None
        if not self._count and all(_is_unit(str(cell)) for cell in cells):
            self._odd.tell(LEFT_OUT, f"row {number}, which only has units or dashes")
            return None
        if self._is_grouped and not any(cells[1:]):
            self._heading = cells[0]
            self._odd.tell("Taken as a heading, and copied to the rows below it", f"row {number}")
            return None
        cells[0] = cells[0] or self._heading
        at, above, self._above = self._currency, self._above, cells
        if at and not cells[at] and above and above[at] and cells[0] == above[0] != "":
            cells[at] = above[at]
            self._odd.tell("Given the currency of the row above", f"row {number}")
        self._count += 1
        if len(self._titles) > 2 and len(cells) - cells.count("") == 1:
            self._odd.tell("Kept as a row, though it may be only a heading", f"row {number}")
        record = dict(zip(self.others, map(notations.raw, cells), strict=False))
        for own, sums in self._totals.sums.items():
            if text := record[own]:
                with_point, with_comma = notations.roughly(text)
                sums[0] += with_point
                sums[1] += with_comma
        return record

    def _check(self) -> None:
        self._odd.check(self._count + self._dropped, remedy="")


def _is_unit(text: str) -> bool:
    is_currency = amounts.currency_of(text) and not _DIGIT.search(text)
    return bool(is_currency or _UNIT_OR_RULE.fullmatch(text))


def _has_digits(cells: list[Any]) -> bool:
    return any(_DIGIT.search(str(cell)) for cell in cells)
