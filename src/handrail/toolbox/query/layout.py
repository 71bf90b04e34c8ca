"""What a question may use of a table: its exposed columns, their products and their months."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

from handrail.toolbox.data import titles
from handrail.toolbox.data.columns import Column, Type

_MAX_PRODUCTS = 10
MONTH = len("2026-03")
_PERIODS = {"day": 10, "month": MONTH, "year": 4}
"""How many characters of an ISO date name each period."""


@dataclass(frozen=True)
class Field:
    """A column, the product of two, or the period that a date is in."""

    type: Type
    columns: tuple[str, ...]
    """The names in the database."""
    currency: str | None = None
    """The column that says which currency this amount is in."""
    unit: str | None = None
    """The currency of every value, or "%"."""
    length: int | None = None
    """For a period, how much of the date is kept."""


class Layout:
    """The fields of one table, under the names that the model sees."""

    def __init__(
        self,
        shown: Mapping[str, str],
        stored: Mapping[str, Column],
        currencies: Mapping[str, str] | None,
    ) -> None:
        """`currencies`, if given, replaces what `stored` says of each amount's currency column."""
        if currencies is None:
            currencies = {name: stored[column].currency or "" for name, column in shown.items()}
        self.columns = {
            name: Field(stored[x].type, (x,), currencies.get(name) or None, stored[x].unit)
            for name, x in shown.items()
        }
        numbers = {
            name: field
            for name, field in self.columns.items()
            if field.type == "number" and (stored[shown[name]].scale or not is_id(name))
        }
        self.sums = numbers | _products(numbers)
        self.sorts = self.columns | self.sums
        self.groups = self.columns | {
            f"{period} of {name}": Field(field.type, field.columns, length=length)
            for name, field in self.columns.items()
            for period, length in _PERIODS.items()
            if field.type == "datetime" or (field.type == "date" and period != "day")
        }


def _products(numbers: Mapping[str, Field]) -> dict[str, Field]:
    """Return the products that can mean something, beginning with those of a quantity."""
    money = {name for name, field in numbers.items() if field.currency or field.unit}
    pairs = [
        pair
        for pair in itertools.combinations(numbers, 2)
        if not money.issuperset(pair) and all(numbers[name].unit != "%" for name in pair)
    ]
    pairs.sort(key=lambda pair: sum(map(titles.is_count, pair)) != 1)
    return {
        f"{left} * {right}": replace(
            numbers[left if left in money else right],
            columns=numbers[left].columns + numbers[right].columns,
        )
        for left, right in pairs[:_MAX_PRODUCTS]
    }


def with_currencies(types: Mapping[str, Type]) -> dict[str, Column]:
    """Describe a live table, in which only names tell amounts and currencies from other columns.

    A number is taken for money unless its name says otherwise, since a needless split is harmless.
    """
    named = [
        name
        for name, each in types.items()
        if titles.says(name, "currency") and not (each == "number" and titles.says(name, "price"))
    ]

    # A currency's code says more than its id.
    spelled = [titles.whose(name) for name in named if types[name] == "text"]
    named = [name for name in named if types[name] == "text" or titles.whose(name) not in spelled]

    def currency_of(name: str) -> str | None:
        if types[name] != "number" or name in named or is_id(name) or titles.is_count(name):
            return None
        return titles.currency_column(name, named, [*types])

    return {name: Column(name, each, currency=currency_of(name)) for name, each in types.items()}


def is_id(name: str) -> bool:
    """Whether a column's numbers are labels, which it makes no sense to add."""
    return titles.is_code(name) and not titles.says(name, "price")
