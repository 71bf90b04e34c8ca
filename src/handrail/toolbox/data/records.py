"""Reading a sheet's rows as clients or products. An odd row is reported, and a doubt is raised."""

import sqlite3
from collections import Counter
from typing import Any

from handrail.text.strings import shorten
from handrail.toolbox.data import amounts, vocabulary
from handrail.toolbox.data.amounts import NumericCell
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.data.names import ClientNames, ProductNames
from handrail.toolbox.data.notations import raw
from handrail.toolbox.data.roles import AMOUNTS as AMOUNTS
from handrail.toolbox.data.roles import Roles
from handrail.toolbox.data.rows import LEFT_OUT, Record, Rows
from handrail.toolbox.data.sheets import Sheet
from handrail.toolbox.data.totals import Totals

SHOWN = {"clients": ("name", "email", "balance"), "products": ("id", "name", "price", "stock")}
"""The columns that every table of a kind has, and that a model is shown."""

TAX = "tax_in_price"


_STORED_ROLES = ("id", "email", "currency", "first_name", *AMOUNTS)
_MAX_NAME = 1000
_NO_NAMES = ("(a formula", "#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!")
_DOUBT = "?"  # marks an amount that waits for the rest of the file to show its decimal mark
_OUTVOTED = 10  # amounts with one decimal mark, for each that may have the other
_EMPTIED = "Left empty"


class Records(Rows):
    def __init__(self, sheet: Sheet, kind: str, decimal: str | None) -> None:
        super().__init__(sheet)
        self._decimal, sample = decimal, self._sample
        roles = Roles(sheet.header, sample)
        may_guess = kind == "clients" and "email" not in (*roles.columns, *sheet.header.chosen)
        if may_guess and (at := roles.email_by_values()) is not None:
            roles.columns["email"] = at
        self._names = ClientNames(roles) if kind == "clients" else ProductNames(roles, sample)
        found = {role: at for role, at in roles.columns.items() if role in _STORED_ROLES}
        name = self._name_column(roles)
        self._amounts = {role: at for role, at in found.items() if role in AMOUNTS}
        self._currencies = {
            role: vocabulary.currency_in(self._titles[at]) for role, at in self._amounts.items()
        }
        self._totals = Totals(self._titles, found, self._amounts)
        self._is_products = kind == "products"
        self._marks: Counter[str] = Counter()
        self._doubt: ChoiceError | None = None
        self._misfit = ""
        self._above: list[Any] = []
        self.sources = dict.fromkeys([*SHOWN[kind], "currency"])
        self.sources |= found | {"name": name}
        self._tax = "price" in found and vocabulary.tax_in(self._titles[found["price"]])
        self.sources |= {TAX: None} if self._tax else {}
        self._present = [(own, at) for own, at in self.sources.items() if at is not None]
        self._add_others(reserved=(*AMOUNTS, TAX, "id"))
        self._blank: Record = dict.fromkeys(self.sources) | ({TAX: self._tax} if self._tax else {})
        self.notes = roles.notes + self._describe_names()

    @property
    def marks(self) -> list[str]:
        """The decimal marks that the amounts have shown."""
        return [*self._marks]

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

    def _name(self, cells: list[Any]) -> str:
        return self._names.of(cells)

    def _check(self) -> None:
        self._check_decimal()
        self._odd.check(self._count + self._dropped)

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
        ways = [way for way in self._names.ways if way != [self.sources.get("email")]]
        said = (" + ".join(f'"{self._titles[at]}"' for at in way) for way in ways)
        return [f"The name is {', or else '.join(said)}."] if sum(map(len, ways)) > 1 else []

    def _record(self, number: int, cells: list[Any], name: str) -> Record | None:
        if self._is_products and self._is_continuation(cells, name):
            self._odd.tell("Left out, with no product, price or stock of its own", f"row {number}")
            return None
        if problem := self._problem(cells, name):
            self._dropped += 1
            self._odd.add(LEFT_OUT, number, f": {problem}")
            return None
        self._count += 1
        record = self._blank.copy()
        for own, at in self._present:
            record[own] = str(cells[at]) or None
        for own, at in self.others.items():
            record[own] = raw(cells[at])
        record["name"] = " ".join(name.split())
        if name == record.get("email"):
            self._odd.tell("Named by the e-mail address", f"row {number}")
        for role, at in self._amounts.items():
            record[role], currency = self._amount(cells[at], number, role)
            if role != "stock":
                self._set_currency(record, currency, role, number)
        return record

    def _is_continuation(self, cells: list[Any], name: str) -> bool:
        """Whether the row only adds a picture or a translation to the product above it."""
        at, above, self._above = self.sources["id"], self._above, cells
        is_same = at is not None and above and self._amounts and cells[at] == above[at] != ""
        return bool(is_same or not name) and not any(cells[x] for x in self._amounts.values())

    def _problem(self, cells: list[Any], name: str) -> str | None:
        """Say why a row cannot be imported, if it cannot."""
        if len(cells) > len(self._titles) and (
            problem := self._overflow(cells, self._header.width, self._amounts.values())
        ):
            return problem
        if not name:
            return "the name is empty"
        if len(name) > _MAX_NAME or name.startswith(_NO_NAMES):
            return f'"{shorten(name, 60)}" is not a name'
        return None

    def _set_currency(self, record: Record, own: str | None, role: str, number: int) -> None:
        """Combine the currency column, the amount's own cell and the header into one currency."""
        named, stated = record["currency"], self._currencies[role]
        found = amounts.surest(own, named, stated) if own else None
        code = named and (own or stated) and amounts.currency_of(named)
        if code and own and code not in (found, own) and amounts.surest(code, own) != own:
            record[role] = None
            problem = f": the {role} is in {own}, but its currency is {named}"
            self._odd.add(_EMPTIED, number, problem)
        # Beside "Balance (EUR)", the column only says which currency the client is billed in.
        if stated and code and not own and _differ(code, stated):
            self._odd.tell(f"Taken to be in {stated}, as the header says", f"row {number}")
            named = stated
        record["currency"] = named or found or stated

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
            if (is_loss := any(map(str.isdigit, cell))) or role != "stock":
                self._odd.add(_EMPTIED, number, problem, is_loss=is_loss)
            else:  # shops write "In stock" or "Unlimited" for what they do not count
                self._odd.tell(_EMPTIED, f"row {number}{problem}")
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


def _differ(first: str, second: str) -> bool:
    """Whether two marks name different currencies, as $ and CAD do not."""
    return amounts.surest(first, second) != amounts.surest(second, first)
