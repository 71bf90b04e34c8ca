"""The totals of the amounts in like calls. A missing total is better than one that misleads."""

import decimal
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any

from handrail.core.run import Call

# Most numbers are not amounts: an order, a year, a port. So a name must end in one of these.
_COUNTS = {"quantity", "qty", "count"}
_MONEY = {"euros", "dollars", "pounds", "cents", "eur", "usd", "gbp", "chf", "jpy"}
_AMOUNTS = _COUNTS | _MONEY | {"amount", "total", "subtotal", "sum", "price", "cost", "fee"}
_NOT_ADDED = {"unit", "per", "max", "min", "limit"}
_UNITS = {"currency", "cur", "ccy", "denomination", "unit", "units", "asset", "coin", "symbol"}
_CODE_BY_A_NUMBER = re.compile(r"(?<=\d )[A-Z]{3}\b|\b[A-Z]{3}(?= ?\d)")
_NUMBER = re.compile(r"\d{1,60}(\.\d{1,60})?([eE][-+]?\d\d?)?", re.ASCII)
_EXACT = decimal.Context(prec=decimal.MAX_PREC)


@dataclass(frozen=True)
class Total:
    argument: str
    unit: str
    """What these calls give as their currency or unit, if anything."""
    amount: str
    """An exact decimal."""
    parts: dict[str, str]
    """What each call adds, by its id."""


def totals(calls: Sequence[Call]) -> list[Total]:
    """One total for each argument that is an amount in every call, and for each currency."""
    rows = [dict(_flat(call.arguments)) for call in calls]
    names = list(dict.fromkeys(name for row in rows for name in row))
    unit_names = [name for name in names if _is_unit(name, [row.get(name) for row in rows])]
    units = [_unit(call, row, unit_names) for call, row in zip(calls, rows, strict=True)]
    is_counted = any(_COUNTS & set(_words(name)) for name in names)
    found = []
    for name in names:
        if not _is_amount(name, is_counted) or name in calls[0].declaration.targets:
            continue
        by_unit = defaultdict[str, dict[str, str]](dict)
        for call, row, unit in zip(calls, rows, units, strict=True):
            by_unit[unit][call.id] = str(row.get(name))
        for unit, given in by_unit.items():
            # A missing amount may mean "all of it", and a negative one would hide another.
            if all(map(_NUMBER.fullmatch, given.values())):
                parts = {call_id: f"{Decimal(text):f}" for call_id, text in given.items()}
                amount = reduce(_EXACT.add, map(Decimal, parts.values()))
                found.append(Total(name, unit, f"{amount:f}", parts))
    return found


def _flat(arguments: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _is_amount(name: str, is_counted: bool) -> bool:
    words = _words(name.removesuffix(".value"))
    is_for_one = is_counted and not {"price", "cost"}.isdisjoint(words) and "total" not in words
    return bool(words) and words[-1] in _AMOUNTS and _NOT_ADDED.isdisjoint(words) and not is_for_one


def _is_unit(name: str, values: Sequence[Any]) -> bool:
    is_named = not _UNITS.isdisjoint(_words(name)) and _AMOUNTS.isdisjoint(_words(name)[-1:])
    texts = [each for each in values if isinstance(each, str)]
    return is_named or (bool(texts) and all(map(_is_currency, texts)))


def _is_currency(text: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", text)) or text.lower() in _MONEY or _signs(text) == [text]


def _unit(call: Call, row: dict[str, Any], names: Sequence[str]) -> str:
    """The preview counts too, since a currency can depend on the account."""
    given = [str(row[name]) for name in names if row.get(name) is not None]
    shown = [*_CODE_BY_A_NUMBER.findall(call.preview), *_signs(call.preview)]
    return " ".join(dict.fromkeys(given + shown))


def _signs(text: str) -> list[str]:
    return sorted(each for each in set(text) if unicodedata.category(each) == "Sc")
