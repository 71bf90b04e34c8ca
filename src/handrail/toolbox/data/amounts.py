"""Amounts as people write them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from handrail.text.currencies import CODES, SYMBOLS

NOTHING = {"", "-", "–", "—", "n/a", "#n/a", "na", "n.a.", "null", "none", "nan", "nc", "n/c"}
_PLAIN = re.compile(r"-?[0-9]{1,15}(?:([.,])[0-9]{1,2})?")
_CURRENCY = re.compile(r"[A-Z]{0,2}\$|[€£¥₹]|[A-Za-z]{3,5}")
_SIGNED = re.compile(r"\((?P<a>.+)\)|-(?P<b>.+)|(?P<c>.+)-|\+?(?P<positive>.+)")
_STYLES = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<g>[ '{other}])(\d{{3}}(?P=g))*\d{{3}}"
        rf"|[1-9]\d?(,\d\d)+,\d{{3}})([{mark}](?P<part>\d+))?(?P<power>[eE][-+]?\d\d?)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_MEANINGS = {
    "$": ("USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN", "ARS", "CLP", "COP", "TWD"),
    "¥": ("JPY", "CNY"),
}
_TYPOGRAPHY = str.maketrans(
    "\u00a0\u202f\u2009’−–－．，０１２３４５６７８９", "   '---.,0123456789"
)


class Amount(NamedTuple):
    readings: dict[str, str]
    """The number in plain digits, for each decimal mark with which it can be read."""
    currency: str | None = None


@dataclass(frozen=True)
class NumericCell:
    """A workbook's numeric cell. Unlike text, it leaves no doubt about the decimal mark."""

    text: str
    currency: str | None

    def __str__(self) -> str:
        return self.text


def read(text: str) -> Amount | None:
    """Parse an amount, or return None for an empty cell. Raises ValueError."""
    if plain := _PLAIN.fullmatch(text):
        return Amount({plain[1]: text.replace(",", ".")} if plain[1] else {".": text, ",": text})
    if len(text) > 60:
        raise ValueError(text)
    text, currency = text.translate(_TYPOGRAPHY).removeprefix("'").strip(), None
    if text.lower() not in NOTHING and (named := _CURRENCY.search(text)):
        if (currency := currency_of(named[0])) is None:
            raise ValueError(text)
        before, after = text[: named.start()].strip(), text[named.end() :].strip()
        if before[-1:].isdigit() and after[:1].isdigit():  # 12€50
            before += "," if len(after) == 2 else "?"
        text = before + after
    text = re.sub(r"(?<=\d)([.,])--?$", r"\g<1>00", text)  # 10,- is ten
    if text.lower() in NOTHING or not (signed := _SIGNED.fullmatch(text)):
        return None
    sign, digits = "" if signed["positive"] else "-", signed[signed.lastgroup or 0].strip()
    readings = {
        mark: _plain(sign, found)
        for mark, style in _STYLES.items()
        if (found := style.fullmatch(digits)) and (found["whole"] or found["part"])
    }
    if not readings:
        raise ValueError(text)
    return Amount(readings, currency)


def currency_of(text: str) -> str | None:
    """Return the currency's code. A dollar sign is kept as it is, since it names no country."""
    name = text.strip().upper()
    return name if name in CODES or name.endswith("$") else SYMBOLS.get(name)


def surest(*marks: str | None) -> str | None:
    """Return the first mark, or a later code that says which dollar or yen the first means."""
    first, *others = [*filter(None, marks), None]
    return next((each for each in others if each in _MEANINGS.get(first or "", ())), first)


def as_number(value: Decimal) -> int | float | str:
    """Return a JSON number, or text if a number would lose a digit."""
    if not value.is_finite():
        return str(value)
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"


def _plain(sign: str, found: re.Match[str]) -> str:
    whole = re.sub(r"\D", "", found["whole"]) or "0"
    part = f".{found['part']}" if found["part"] else ""
    return format(Decimal(sign + whole + part + (found["power"] or "")), "f")
