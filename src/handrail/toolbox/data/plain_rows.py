"""Reading the rows of a table whose columns have no known roles, such as orders or bookings."""

import re
from typing import Any

from handrail.toolbox.data import notations
from handrail.toolbox.data.profiles import SEPARATOR, Profile
from handrail.toolbox.data.rows import LEFT_OUT, Record, Rows
from handrail.toolbox.data.sheets import Sheet
from handrail.toolbox.data.totals import Totals

_UNIT_OR_RULE = re.compile(r"[-–—:=+ ]*|[(\[]\D*[)\]]")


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
        self._totals = Totals(roles, self._figures)
        above = self._header.row - 1
        if above:
            self.notes.append(f"Row {above + 1} is the header. What is above it was left out.")

    def _sampled(self, at: int) -> Profile:
        profile = Profile(self._titles[at])
        profile.add(SEPARATOR.join([notations.raw(cells[at]) or "" for cells in self._sample]))
        return profile

    def _name(self, cells: list[Any]) -> str:
        return " ".join([str(cells[at]) for at in self._labels if cells[at]]) or str(cells[0])

    def _is_remark(self, cells: list[Any], is_apart: bool) -> bool:
        return super()._is_remark(cells, is_apart or len(self._titles) > 2)

    def _record(self, number: int, cells: list[Any], name: str) -> Record | None:
        if len(cells) > len(self._titles) and (problem := self._overflow(cells)):
            self._dropped += 1
            self._odd.add(LEFT_OUT, number, f": {problem}")
            return None
        if not self._count and all(_UNIT_OR_RULE.fullmatch(str(cell)) for cell in cells):
            self._odd.tell(LEFT_OUT, f"row {number}, which only has units or dashes")
            return None
        self._count += 1
        if len(self._titles) > 3 and len(cells) - cells.count("") == 1:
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
