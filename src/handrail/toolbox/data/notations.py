"""Reading a cell as a boolean, a number or a date, before its column's type is known."""

import functools
import re
import tomllib
from importlib import resources
from typing import Any, NamedTuple

from handrail.text.words import folded
from handrail.toolbox.data import amounts
from handrail.toolbox.data.amounts import NumericCell

NUMERIC = "\x1f"
"""Marks a workbook's numeric cell in the table, until its column has a type."""
# Numbers that differ only in these digits are written alike, so each shape is parsed once.
SHAPE = str.maketrans("23456789", "1" * 8)
_SURE = re.compile(r"-?\d{1,15}(\.\d\d?)?")
_CODE = re.compile(r"'?(0\d[\d /-]*|0\d+(\.\d+){2,}|\+\d[\d ]{7,}|\d{13,}|\d+[eE]\d+)")


class Number(NamedTuple):
    readings: dict[str, str]
    """The number in plain digits, for each decimal mark with which it can be read."""
    unit: str | None = None


@functools.cache
def vocabulary() -> dict[str, frozenset[str]]:
    text = resources.files(__package__).joinpath("column_types.toml").read_text("utf-8")
    return {name: frozenset(each.split()) for name, each in tomllib.loads(text).items()}


def raw(cell: Any) -> str | None:
    """Return a cell as it is first stored. A numeric 1.234 must not pass for the ambiguous text."""
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, NumericCell) and (cell.currency or "." in cell.text):
        return f"{NUMERIC}{cell.text}{NUMERIC}{cell.currency or ''}"
    return str(cell) or None


def as_text(text: str) -> str:
    return " ".join(text.split(NUMERIC)).strip() if text[:1] == NUMERIC else text


def is_nothing(text: str) -> bool:
    """Whether the cell says that it has no value, as "n/a" and MySQL's zero date do."""
    try:
        return amounts.read(text) is None and not amounts.currency_of(text)
    except ValueError:
        return text.startswith("0000-00-00")


def is_code(text: str) -> bool:
    """Whether the digits would lose something as a number, as a postcode or a phone number does."""
    return bool(_CODE.fullmatch(text))


def boolean(text: str) -> str | None:
    word = folded(text[:20])
    return next((answer for answer in ("yes", "no") if word in vocabulary()[answer]), None)


@functools.lru_cache(maxsize=20_000)
def number(text: str) -> Number:
    """Parse a number with its currency or percent sign. Anything else has no readings."""
    if text[:1] == NUMERIC:
        _, digits, currency = text.split(NUMERIC)
        return Number({".": digits, ",": digits}, currency or None)
    bare = text.replace("%", "", 1).strip()
    try:
        amount = amounts.read(bare)
    except ValueError:
        return Number({})
    return (
        Number(amount.readings, amount.currency if bare == text else "%") if amount else Number({})
    )


def plain(text: str, mark: str | None) -> str | None:
    """Return a number in plain digits. `mark` decides only where there are two readings."""
    if quick := _quick(text.translate(SHAPE), mark):
        return quick[0] + text.translate(quick[1])
    return pick(number(text).readings, mark)


def roughly(text: str) -> tuple[float, float]:
    """Return a cell as floats, with "." and with "," as the decimal mark, or as zeros."""
    if _SURE.fullmatch(text):
        return (value := float(text)), value
    value = float(plain(text, ".") or 0)
    is_sure = len({*number(text.translate(SHAPE)).readings.values()}) < 2
    return value, value if is_sure else float(plain(text, ",") or 0)


def pick(readings: dict[str, str], convention: str | None) -> str | None:
    return readings.get(convention or "") or next(iter(readings.values()), None)


@functools.lru_cache(maxsize=20_000)
def _quick(shape: str, mark: str | None) -> tuple[str, dict[int, str | None]] | None:
    """Return the sign and the translation that make any number of this shape plain, if one does."""
    if (wanted := pick(number(shape).readings, mark)) is None or re.search(r"\d[eE]", shape):
        return None
    sign = "-" if wanted[0] == "-" else ""
    for point in (".", ",", None):
        table = {ord(x): "." if x == point else None for x in shape if not x.isdigit()}
        if sign + shape.translate(table) == wanted:
            return sign, table
    return None
