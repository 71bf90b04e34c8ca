"""Reading a sheet's rows as clients or products. Anything ambiguous is an error naming its row."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.text.words import words
from handrail.toolbox.data import amounts, headers
from handrail.toolbox.data.amounts import NumericCell
from handrail.toolbox.data.sheets import Row, Sheet

SHOWN = {"clients": ("name", "email", "balance"), "products": ("id", "name", "price", "stock")}
"""The columns that every table of a kind has, and that a model is shown."""
AMOUNTS = ("balance", "price", "stock")

TAX = "tax_in_price"

_MAX_NAME = 1000
_TOTAL = re.compile(r"(grand |sub ?|sous )?(totals?|totaux|sum|somme)( general| ht| ttc)?")
_SAYS_TOTAL = re.compile(r"(?i)\btota(?:ls?|ux)\b")
_DATE = re.compile(r"\d[-/.]\d+[-/.]\d")
_REMARK = re.compile(
    rf":|^[#*]|{_DATE.pattern}|\b20\d\d\b|^\d+ (row|record|ligne|client|prod)|( [a-zà-ÿ]+){{3}}"
)
_NO_NAMES = ("(a formula", "#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!")
_MAX_REMARKS = 10
_CENT = Decimal("0.01")
_DOUBT = "?"  # marks an amount that waits for the rest of the file to show its decimal mark


class Records:
    def __init__(self, sheet: Sheet, kind: str, decimal: str | None) -> None:
        self._sheet, self._decimal = sheet, decimal
        self._titles, self._roles = sheet.header.titles, sheet.header.roles()
        if len(self._titles) > headers.MAX_COLUMNS:
            raise DataError(f"row {sheet.header.row}: it has over {headers.MAX_COLUMNS} columns.")
        self._has_surnames, self._company = sheet.header.has_surnames, sheet.header.company
        self._has_words = sheet.header.name_rank < 0  # a column that the user chose is not doubted
        self._sums: dict[str, Decimal] = {}
        self._count = 0
        self._marks: set[str] = set()
        self._first_doubt: str | None = None
        self._amounts = {role: at for role, at in self._roles.items() if role in AMOUNTS}
        self._currencies = {
            role: headers.currency_in(self._titles[at]) for role, at in self._amounts.items()
        }
        self.sources: dict[str, int | None] = dict.fromkeys([*SHOWN[kind], "currency"])
        """Each column of the table, with its index in the sheet."""
        self.sources |= self._roles
        self._tax = "price" in self._roles and headers.tax_in(self._titles[self._roles["price"]])
        self.sources |= {TAX: None} if self._tax else {}
        for at, title in enumerate(self._titles):
            if at not in self._roles.values():
                name = headers.column_name(title) or "column"
                is_taken = name in (*self.sources, *AMOUNTS, TAX, "column", "rowid", "oid", "id")
                self.sources[f"{name}__{at + 1}" if is_taken else name] = at
        self.skipped: list[str] = []
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[dict[str, str | None]]:
        width, last_row = len(self._titles), self._sheet.header.row
        remarks: list[Row] = []  # footnotes, unless more of the table follows
        for number, cells in self._sheet.rows:
            if not any(cells) or str(cells[0]).startswith("```"):
                continue
            if len(cells) > self._sheet.header.width:
                self._check_commas(number, cells)
            cells = [*cells, *[""] * (width - len(cells))]
            is_apart, last_row = number > last_row + 1 or bool(remarks), number
            if cells[:width] == self._titles:
                continue  # the header again, as on each page of a report
            if self._is_total(cells):
                self.skipped.append(f"row {number}, a total")
            elif self._is_remark(cells, is_apart) and len(remarks) < _MAX_REMARKS:
                remarks.append((number, cells))
            else:
                for row in (*remarks, (number, cells)):
                    yield self._record(*row)
                remarks.clear()
        self.skipped += (f'row {number}, the note "{_first(cells)}"' for number, cells in remarks)
        if self._count and not self._has_words:
            raise DataError(
                f'row {self._sheet.header.row}: "{self._titles[self._roles["name"]]}" holds only '
                'numbers. Say which column has the names, with --column "name=HEADER".'
            )

    def settle_doubts(self, database: sqlite3.Connection, table: str) -> None:
        """Resolve each amount such as 1,234 by the decimal mark of the file's other amounts."""
        if self._first_doubt is None:
            return
        if len(self._marks) != 1:
            raise DataError(self._first_doubt)
        (mark,) = self._marks
        self.notes.append(f'Figures such as 1,234 were read with "{mark}" as the decimal mark.')
        database.create_function("settled", 1, lambda text: text[1:].split()[mark == ","])
        for role in self._amounts:
            database.execute(
                f"UPDATE {table} SET {role} = settled({role}) WHERE {role} LIKE '{_DOUBT}%'"
            )

    def _is_total(self, cells: Sequence[Any]) -> bool:
        """Whether the row is a total. A client named Total also has an e-mail address or an id."""
        label = str(cells[self._roles["name"]] or _first(cells))
        if _SAYS_TOTAL.search(f"{label} {cells[0]}") and self._count > 1 and self._adds_up(cells):
            return True
        if len(label) > 20 or not _TOTAL.fullmatch(" ".join(words(label))):
            return False
        rest = (cells[at] for role, at in self._roles.items() if role in ("email", "id"))
        return bool(self._amounts) and all(str(cell) in ("", label) for cell in rest)

    def _adds_up(self, cells: Sequence[Any]) -> bool:
        for role, at in self._amounts.items():
            with contextlib.suppress(ValueError):
                amount = amounts.read(str(cells[at]))
                readings = map(Decimal, amount.readings.values() if amount else ())
                if any(each and abs(each - self._sums.get(role, 0)) < _CENT for each in readings):
                    return True
        return False

    def _check_commas(self, number: int, cells: Sequence[Any]) -> None:
        """Refuse a row that is too wide because an amount such as 12,50 was split at its comma."""
        for at in self._amounts.values():
            whole, part = cells[at : at + 2]
            is_text = isinstance(whole, str) and isinstance(part, str)
            is_last = at + 1 >= len(self._titles)  # which has an error of its own
            if is_text and not is_last and re.fullmatch(r"\D*\d+,\d\d\D*", f"{whole},{part}"):
                raise DataError(
                    f'row {number}: it has more values than the header. If "{whole},{part}" is '
                    "one amount, put quotes around it."
                )

    def _is_remark(self, cells: Sequence[Any], is_apart: bool) -> bool:
        """Whether the row is a lone note, such as "Exported on 3 June 2026" or "Source: CRM"."""
        is_alone = len(self._titles) > 1 and sum(map(bool, cells)) == 1
        return is_alone and bool((_REMARK if is_apart else _DATE).search(_first(cells)))

    def _record(self, number: int, cells: Sequence[Any]) -> dict[str, str | None]:
        if any(extra := cells[len(self._titles) :]):
            raise DataError(
                f'row {number}: "{_first(extra)}" is beyond the last header. Give its column a '
                "header, or put quotes around a value that holds the separator."
            )
        record = {
            name: None if at is None else str(cells[at]) or None
            for name, at in self.sources.items()
        }
        record["name"] = name = " ".join(self._name(record, cells).split())
        self._has_words, self._count = self._has_words or not name.isdigit(), self._count + 1
        if not name or len(name) > _MAX_NAME or name.startswith(_NO_NAMES):
            problem = f'"{shorten(name, 60)}" is not a name' if name else "the name is empty"
            raise DataError(f"row {number}: {problem}. Correct or delete the row.")
        for role, at in self._amounts.items():
            text, currency = self._amount(cells[at], number, self._titles[at])
            record[role] = text
            if text and text[0] != _DOUBT:
                self._sums[role] = self._sums.get(role, 0) + Decimal(text)
            if role != "stock":
                record["currency"] = self._currency(record["currency"], currency, role, number)
        return record | {TAX: self._tax} if self._tax else record

    def _name(self, record: dict[str, str | None], cells: Sequence[Any]) -> str:
        given, name = record.get("first_name") or "", record["name"] or ""
        if given and (self._has_surnames or not name):
            first, last = set(words(given)), set(words(name))
            return name if first < last else given if last < first else f"{given} {name}"
        return name or ("" if self._company is None else str(cells[self._company]))

    def _currency(self, named: str | None, own: str | None, role: str, number: int) -> str | None:
        """Combine the currency column, the amount's own cell and the header into one currency."""
        found = amounts.surest(own, named, self._currencies[role]) if own else None
        code = named and own and amounts.currency_of(named)
        if code and code not in (found, own) and amounts.surest(code, own) != own:
            raise DataError(f"row {number}: the {role} is in {own}, but its currency is {named}.")
        return named or found or self._currencies[role]

    def _amount(
        self, cell: str | NumericCell, number: int, title: str
    ) -> tuple[str | None, str | None]:
        if isinstance(cell, NumericCell):
            return cell.text, cell.currency
        try:
            if (amount := amounts.read(cell)) is None:
                return None, None
            if self._decimal:
                return amount.readings[self._decimal], amount.currency
        except (ValueError, KeyError):
            mark = f' with "{self._decimal}" as its decimal mark' if self._decimal else ""
            raise DataError(
                f'row {number}, {title}: "{shorten(cell, 60)}" is not a number{mark}. '
                "Correct it, or leave it empty."
            ) from None
        first, *second = amount.readings.values()
        if not second:
            self._marks.update(amount.readings)
        elif second != [first]:
            self._first_doubt = self._first_doubt or (
                f'row {number}, {title}: "{cell}" is ambiguous: it may be {first} or {second[0]}. '
                'Name the decimal mark with --decimal "." or --decimal ",".'
            )
            return f"{_DOUBT}{first} {second[0]}", amount.currency
        return first, amount.currency


def _first(cells: Sequence[Any]) -> str:
    return shorten(str(next(filter(None, cells))), 60)
