"""Reading a sheet's rows as clients or products. An odd row is reported, and a doubt is raised."""

import itertools
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from handrail.text.strings import shorten
from handrail.toolbox.data import amounts, headers, vocabulary
from handrail.toolbox.data.amounts import NumericCell
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.data.names import ClientNames, ProductNames
from handrail.toolbox.data.oddities import Oddities
from handrail.toolbox.data.roles import AMOUNTS as AMOUNTS
from handrail.toolbox.data.roles import Roles
from handrail.toolbox.data.sheets import Sheet
from handrail.toolbox.data.totals import Totals

SHOWN = {"clients": ("name", "email", "balance"), "products": ("id", "name", "price", "stock")}
"""The columns that every table of a kind has, and that a model is shown."""

TAX = "tax_in_price"

Record = dict[str, str | None]
_Row = tuple[int, list[Any]]

_STORED_ROLES = ("id", "email", "currency", "first_name", *AMOUNTS)
_SAMPLE_ROWS = 1000
_MAX_NAME = 1000
_DATE = re.compile(r"\d[-/.]\d+[-/.]\d")
_REMARK = re.compile(
    rf":|^[#*]|{_DATE.pattern}|\b20\d\d\b|^\d+ (row|record|ligne|client|prod)|( [a-zà-ÿ]+){{3}}"
)
_NO_NAMES = ("(a formula", "#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!")
_MAX_REMARKS = 10
_DOUBT = "?"  # marks an amount that waits for the rest of the file to show its decimal mark
_OUTVOTED = 10  # amounts with one decimal mark, for each that may have the other
_LEFT_OUT, _EMPTIED = "Left out", "Left empty"


class Records:
    def __init__(self, sheet: Sheet, kind: str, decimal: str | None) -> None:
        sheet.header.check()
        self._header, self._titles, self._decimal = sheet.header, sheet.header.titles, decimal
        rows = self._filled(sheet)
        first = list(itertools.islice(rows, _SAMPLE_ROWS))
        self._rows, sample = itertools.chain(first, rows), [cells for _, cells in first]
        roles = Roles(sheet.header, sample)
        self._names = ClientNames(roles) if kind == "clients" else ProductNames(roles, sample)
        found = {role: at for role, at in roles.columns.items() if role in _STORED_ROLES}
        name = self._name_column(roles)
        self._amounts = {role: at for role, at in found.items() if role in AMOUNTS}
        self._currencies = {
            role: vocabulary.currency_in(self._titles[at]) for role, at in self._amounts.items()
        }
        self._totals, self._odd = Totals(found, self._amounts), Oddities()
        self._is_products, self._count, self._dropped = kind == "products", 0, 0
        self._marks: Counter[str] = Counter()
        self._doubt: ChoiceError | None = None
        self._misfit = ""
        self.sources: dict[str, int | None] = dict.fromkeys([*SHOWN[kind], "currency"])
        """Each column of the table, with its index in the sheet."""
        self.sources |= found | {"name": name}
        self._tax = "price" in found and vocabulary.tax_in(self._titles[found["price"]])
        self.sources |= {TAX: None} if self._tax else {}
        for at, title in enumerate(self._titles):
            if at != name and at not in found.values():
                own = headers.column_name(title) or "column"
                is_taken = own in (*self.sources, *AMOUNTS, TAX, "column", "rowid", "oid", "id")
                self.sources[f"{own}__{at + 1}" if is_taken else own] = at
        self._present = [(own, at) for own, at in self.sources.items() if at is not None]
        self._blank: Record = dict.fromkeys(self.sources) | ({TAX: self._tax} if self._tax else {})
        self.skipped: list[str] = []
        self.notes = roles.notes + self._describe_names()

    def __iter__(self) -> Iterator[Record]:
        last_row = self._header.row
        remarks: list[_Row] = []  # footnotes, unless more of the table follows
        # These may be totals, which only the rest of the file can show.
        top: list[_Row] = []
        subtotals: list[_Row] = []
        above = 0
        for number, cells in self._rows:
            is_apart, last_row = number > last_row + 1 or bool(remarks), number
            name = self._names.of(cells)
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
                    yield record
        # A lone row that adds up in the middle of a file does so by chance.
        are_totals = len(subtotals) > 1 or 1 < above == self._count
        is_total = any(self._totals.is_sum_of_all(cells, self._count) for _, cells in top)
        self._drop_totals(top * is_total + subtotals * are_totals)
        yield from self._namesakes(top * (not is_total) + subtotals * (not are_totals))
        for number, cells in remarks:
            self._odd.tell(_LEFT_OUT, f'row {number}, the note "{_first(cells)}"')
        self._check_decimal()
        self._odd.check(self._count + self._dropped)
        self.notes += self._odd.notes()

    def settle_doubts(self, database: sqlite3.Connection, table: str) -> None:
        """Resolve each amount such as 1,234 by the decimal mark of the file's other amounts."""
        if self._doubt is None:
            return
        mark, other = sorted(".,", key=lambda each: -self._marks[each])
        if self._marks[mark] <= _OUTVOTED * self._marks[other]:
            raise self._doubt
        self.notes.append(f'Figures such as 1,234 were read with "{mark}" as the decimal mark.')
        database.create_function("settled", 1, lambda text: text[1:].split()[mark == ","])
        for role in self._amounts:
            database.execute(
                f"UPDATE {table} SET {role} = settled({role}) WHERE {role} LIKE '{_DOUBT}%'"
            )

    def _filled(self, sheet: Sheet) -> Iterator[_Row]:
        """Yield the rows that are neither empty nor the header again, each at least as wide."""
        width, titles = len(self._titles), self._titles
        for number, cells in sheet.rows:
            row = [*cells, *[""] * (width - len(cells))]
            if any(row) and row[:width] != titles and not str(row[0]).startswith("```"):
                yield number, row

    def _name_column(self, roles: Roles) -> int:
        if not self._names.ways:
            raise roles.ask("name", "no header has the name column")
        way = self._names.ways[0]
        # A first name is stored by itself too, so the surname's column stands for the whole.
        name = next((at for at in way if at != roles.columns.get("first_name")), way[0])
        if name == roles.columns.get("name") and name not in roles.could_be("name"):
            raise roles.ask("name", f'"{self._titles[name]}" holds only numbers, or yes and no')
        return name

    def _describe_names(self) -> list[str]:
        ways = [" + ".join(f'"{self._titles[at]}"' for at in way) for way in self._names.ways]
        is_plain = len(ways) <= 2 and len(self._names.ways[0]) == 1
        is_plain &= all(way == [self.sources.get("email")] for way in self._names.ways[1:])
        return [] if is_plain else [f"The name is {', or else '.join(ways)}."]

    def _drop_totals(self, rows: list[_Row]) -> None:
        for number, cells in rows:
            self._odd.tell(_LEFT_OUT, f'row {number}, the total "{_first(cells)}"')

    def _namesakes(self, rows: list[_Row]) -> Iterator[Record]:
        for number, cells in rows:
            self._odd.tell("Kept, and not taken for a total", f'row {number}, "{_first(cells)}"')
        return self._records(rows)

    def _is_remark(self, cells: list[Any], is_apart: bool) -> bool:
        """Whether the row is a lone note, such as "Exported on 3 June 2026" or "Source: CRM"."""
        is_alone = len(cells) - cells.count("") == 1 and len(self._titles) > 1
        return is_alone and bool((_REMARK if is_apart else _DATE).search(_first(cells)))

    def _records(self, rows: list[_Row]) -> Iterator[Record]:
        return filter(None, (self._record(at, cells, self._names.of(cells)) for at, cells in rows))

    def _record(self, number: int, cells: list[Any], name: str) -> Record | None:
        if not name and self._is_products and not any(cells[x] for x in self._amounts.values()):
            # Shops give each further picture of a product a row.
            self._odd.tell("Left out, with no name, price or stock", f"row {number}")
            return None
        if problem := self._problem(cells, name):
            self._dropped += 1
            self._odd.add(_LEFT_OUT, number, f": {problem}")
            return None
        self._count += 1
        record = self._blank.copy()
        for own, at in self._present:
            record[own] = str(cells[at]) or None
        record["name"] = " ".join(name.split())
        for role, at in self._amounts.items():
            record[role], currency = self._amount(cells[at], number, role)
            if role != "stock":
                self._set_currency(record, currency, role, number)
        return record

    def _problem(self, cells: list[Any], name: str) -> str | None:
        """Say why a row cannot be imported, if it cannot."""
        if len(cells) > len(self._titles):
            if any(extra := cells[len(self._titles) :]):
                return (
                    f'"{_first(extra)}" is beyond the last header, so a header or the quotes '
                    "around a value are missing"
                )
            for at in self._amounts.values() if len(cells) > self._header.width else ():
                if all(isinstance(each, str) for each in cells[at : at + 2]):
                    whole = ",".join(cells[at : at + 2])
                    if re.fullmatch(r"\D*\d+,\d\d\D*", whole[:60]):
                        return (
                            f'it has too many values. If "{whole}" is one amount, it needs quotes'
                        )
        if not name:
            return "the name is empty"
        if len(name) > _MAX_NAME or name.startswith(_NO_NAMES):
            return f'"{shorten(name, 60)}" is not a name'
        return None

    def _set_currency(self, record: Record, own: str | None, role: str, number: int) -> None:
        """Combine the currency column, the amount's own cell and the header into one currency."""
        named = record["currency"]
        found = amounts.surest(own, named, self._currencies[role]) if own else None
        code = named and own and amounts.currency_of(named)
        if code and code not in (found, own) and amounts.surest(code, own) != own:
            record[role] = None
            problem = f": the {role} is in {own}, but its currency is {named}"
            self._odd.add(_EMPTIED, number, problem)
        record["currency"] = named or found or self._currencies[role]

    def _amount(
        self, cell: str | NumericCell, number: int, role: str
    ) -> tuple[str | None, str | None]:
        sums = self._totals.sums[role]
        if isinstance(cell, NumericCell):
            sums[0] += (value := float(cell.text))
            sums[1] += value
            return cell.text, cell.currency
        try:
            if (amount := amounts.read(cell)) is None:
                return None, None
            readings = amount.readings
            first, *others = readings.values()
            if not others:
                self._marks[next(iter(readings))] += 1
            if self._decimal:
                first, others = readings[self._decimal], []
        except (ValueError, KeyError) as error:
            problem = f"{self._place(cell, role)} is not a number"
            if isinstance(error, KeyError):
                problem += f' with "{self._decimal}" as its decimal mark'
                self._misfit = self._misfit or f"row {number}{problem}"
            self._odd.add(_EMPTIED, number, problem, is_loss=any(map(str.isdigit, cell)))
            return None, None
        second = others[0] if others else first
        sums[0] += float(first)
        sums[1] += float(second)
        if second == first:
            return first, amount.currency
        self._doubt = self._doubt or ChoiceError(
            f"row {number}{self._place(cell, role)} is ambiguous: it may be {first} or {second}. "
            'Name the decimal mark with --decimal "." or --decimal ",".',
            "decimal",
            {".": f"{cell} is {first}", ",": f"{cell} is {second}"},
        )
        return f"{_DOUBT}{first} {second}", amount.currency

    def _place(self, cell: str, role: str) -> str:
        return f', {self._titles[self._amounts[role]]}: "{shorten(cell, 60)}"'

    def _check_decimal(self) -> None:
        """Refuse a decimal mark that the file belies, since 1,234 would be misread unnoticed."""
        if self._misfit and 2 * self._marks[self._decimal or ""] < self._marks.total():
            other = "," if self._decimal == "." else "."
            raise ChoiceError(
                f'{self._misfit}. Use --decimal "{other}".', "decimal", {other: "as in this file"}
            )


def _first(cells: Sequence[Any]) -> str:
    return shorten(str(next(filter(None, cells))), 60)
