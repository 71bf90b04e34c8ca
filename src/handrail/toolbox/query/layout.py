"""What a question may use of a table: its exposed columns, their products and their months."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from handrail.text.words import name_words

Kind = Literal["text", "number", "date", "datetime", "boolean"]

_MAX_PRODUCTS = 10
_PERIODS = {"day": 10, "month": 7, "year": 4}
"""How many characters of an ISO date name each period."""
_CURRENCY = frozenset(
    "currency currencies ccy devise monnaie wahrung waehrung moneda valuta".split()
)  # noqa: SIM905
_IDS = frozenset("id no nr ref zip postcode phone year".split())  # noqa: SIM905
_QUANTITIES = frozenset(
    """stock quantity qty qte quantite menge anzahl bestand cantidad quantita units count hours days
    nights guests seats weight percent""".split()  # noqa: SIM905
)
_MONEY = frozenset("price cost value amount balance fee rate prix valeur preis".split())  # noqa: SIM905


@dataclass(frozen=True)
class Field:
    """A column, the product of two, or the period that a date is in."""

    kind: Kind
    columns: tuple[str, ...]
    """The names in the database."""
    currency: str | None = None
    """The column that says which currency this amount is in."""
    length: int | None = None
    """For a period, how much of the date is kept."""


class Layout:
    """The fields of one table, under the names that the model sees."""

    def __init__(
        self,
        shown: Mapping[str, str],
        kinds: Mapping[str, Kind],
        currencies: Mapping[str, str] | None,
    ) -> None:
        """`kinds` has every column of the table. `currencies` maps an amount to its currency."""
        if currencies is None:
            currencies = _guessed_currencies(shown, kinds)
        self.columns = {
            name: Field(kinds[column], (column,), currencies.get(name))
            for name, column in shown.items()
        }
        numbers = {
            name: field
            for name, field in self.columns.items()
            if field.kind == "number" and not _is_id(name)
        }
        self.sums = numbers | _products(numbers)
        self.sorts = self.columns | self.sums
        self.groups = self.columns | {
            f"{period} of {name}": Field(field.kind, field.columns, length=length)
            for name, field in self.columns.items()
            for period, length in _PERIODS.items()
            if field.kind == "datetime" or (field.kind == "date" and period != "day")
        }


def _products(numbers: Mapping[str, Field]) -> dict[str, Field]:
    """Return the products that can mean something, beginning with those of a quantity."""
    pairs = [
        (left, right)
        for left, right in itertools.combinations(numbers, 2)
        if not (numbers[left].currency and numbers[right].currency)
    ]
    pairs.sort(key=lambda pair: sum(map(_is_quantity, pair)) != 1)
    return {
        f"{left} * {right}": Field(
            "number",
            numbers[left].columns + numbers[right].columns,
            numbers[left].currency or numbers[right].currency,
        )
        for left, right in pairs[:_MAX_PRODUCTS]
    }


def _guessed_currencies(shown: Mapping[str, str], kinds: Mapping[str, Kind]) -> dict[str, str]:
    """Take every number for money unless its name says otherwise: a needless split is harmless."""
    marks = [column for column in kinds if _CURRENCY.intersection(name_words(column))]
    marks = [column for column in marks if not _MONEY.intersection(name_words(column)[-1:])]

    def nearest(column: str) -> str:
        """`cost_currency` belongs to `cost`, and a plain `currency` to the other amounts."""
        own = set(name_words(column))
        rest = {mark: set(name_words(mark)) - _CURRENCY - {"code", "id"} for mark in marks}
        return min(marks, key=lambda x: (len(rest[x] - own), -len(rest[x]), kinds[x] != "text"))

    return {
        name: nearest(column)
        for name, column in shown.items()
        if marks and kinds[column] == "number" and column not in marks
        if not _is_id(name) and not _is_quantity(name)
    }


def _is_id(name: str) -> bool:
    *before, last = name_words(name) or [""]
    return last in _IDS and "per" not in before and not _MONEY.intersection(before)


def _is_quantity(name: str) -> bool:
    words = set(name_words(name))
    return bool(words & _QUANTITIES) and not words & _MONEY
