"""From a sheet's rows to clients or products. Nothing is guessed: a doubt names its row."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from handrail.core.errors import DataError
from handrail.core.text import shorten
from handrail.core.words import words
from handrail.toolbox.data import amounts, headers
from handrail.toolbox.data.amounts import Figure
from handrail.toolbox.data.sheets import Row, Sheet

SHOWN = {"clients": ("name", "email", "balance"), "products": ("id", "name", "price", "stock")}
"""The columns that every table of a kind has, and that a model is shown."""
AMOUNTS = ("balance", "price", "stock")

_MAX_NAME = 1000
_TOTAL = re.compile(r"(grand |sub ?|sous )?(totals?|totaux|sum|somme)( general| ht| ttc)?")
_REMARK = re.compile(r":|^[#*]|\d[-/.]\d+[-/.]\d|\b20\d\d\b|^\d+ (row|record|ligne|client|prod)")
_MAX_REMARKS = 10
_DOUBT = "?"  # marks an amount that waits for the rest of the file to show its decimal mark


class Records:
    def __init__(self, sheet: Sheet, kind: str, decimal: str | None) -> None:
        self._sheet, self._decimal = sheet, decimal
        self._titles, self._roles = sheet.header.titles, sheet.header.roles()
        if len(self._titles) > headers.MAX_COLUMNS:
            raise DataError(f"row {sheet.header.row}: it has over {headers.MAX_COLUMNS} columns.")
        self._marks: set[str] = set()
        self._first_doubt: str | None = None
        self._amounts = {role: at for role, at in self._roles.items() if role in AMOUNTS}
        self._currencies = {
            role: headers.currency_in(self._titles[at]) for role, at in self._amounts.items()
        }
        self.sources: dict[str, int | None] = dict.fromkeys([*SHOWN[kind], "currency"])
        """Each column of the table, with its place in the sheet."""
        self.sources |= self._roles
        for at, title in enumerate(self._titles):
            if at not in self._roles.values():
                name = headers.column_name(title) or "column"
                is_taken = name in (*self.sources, *AMOUNTS, "column", "rowid", "oid", "id")
                self.sources[f"{name}__{at + 1}" if is_taken else name] = at
        self.skipped: list[str] = []

    def __iter__(self) -> Iterator[dict[str, str | None]]:
        width, last_row = len(self._titles), self._sheet.header.row
        remarks: list[Row] = []  # below the table, unless more of it follows
        for number, cells in self._sheet.rows:
            if not any(cells):
                continue
            cells = [*cells, *[""] * (width - len(cells))]
            is_apart, last_row = number > last_row + 1 or bool(remarks), number
            if cells[:width] == self._titles:
                continue  # the header again, as on each page of a report
            if self._is_total(cells):
                self.skipped.append(f"row {number}, a total")
            elif is_apart and self._is_remark(cells) and len(remarks) < _MAX_REMARKS:
                remarks.append((number, cells))
            else:
                for row in (*remarks, (number, cells)):
                    yield self._record(*row)
                remarks.clear()
        self.skipped += (f'row {number}, the note "{_first(cells)}"' for number, cells in remarks)

    def settle_doubts(self, database: sqlite3.Connection, table: str) -> None:
        """Read each amount such as 1,234 as the file's other amounts say."""
        if self._first_doubt is None:
            return
        if len(self._marks) != 1:
            raise DataError(self._first_doubt)
        (mark,) = self._marks
        database.create_function("settled", 1, lambda text: text[1:].split()[mark == ","])
        for role in self._amounts:
            database.execute(
                f"UPDATE {table} SET {role} = settled({role}) WHERE {role} LIKE '{_DOUBT}%'"
            )

    def _is_total(self, cells: Sequence[Any]) -> bool:
        """A client may be called Total, but then has more to show than figures."""
        label = str(cells[self._roles["name"]] or _first(cells))
        if len(label) > 20 or not _TOTAL.fullmatch(" ".join(words(label))):
            return False
        rest = (cells[at] for role, at in self._roles.items() if role in ("email", "id"))
        return bool(self._amounts) and all(str(cell) in ("", label) for cell in rest)

    def _is_remark(self, cells: Sequence[Any]) -> bool:
        """Such as "Exported on 3 June 2026" or "Source: CRM", alone in its row."""
        is_alone = len(self._titles) > 1 and sum(map(bool, cells)) == 1
        return is_alone and bool(_REMARK.search(_first(cells)))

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
        given, name = record.get("first_name") or "", record["name"] or ""
        if given and f" {given} " not in f" {name} ":
            name = f"{given} {name}"
        record["name"] = name = " ".join(name.split())
        if not name or len(name) > _MAX_NAME or name.startswith(("(a formula", "#REF!", "#N/A")):
            problem = f'"{shorten(name, 60)}" is not a name' if name else "the name is empty"
            raise DataError(f"row {number}: {problem}. Correct or delete the row.")
        for role, at in self._amounts.items():
            record[role], currency = self._amount(cells[at], number, self._titles[at])
            if role != "stock":
                record["currency"] = record["currency"] or currency or self._currencies[role]
        return record

    def _amount(self, cell: str | Figure, number: int, title: str) -> tuple[str | None, str | None]:
        if isinstance(cell, Figure):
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
