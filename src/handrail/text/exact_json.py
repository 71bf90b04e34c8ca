"""JSON that loses nothing: numbers keep their digits, and a repeated key is remembered."""

import decimal
import json
import math
from collections import Counter
from typing import Any, Self

from handrail.text.strings import is_unicode


class Number(float):
    """A float that remembers how it was written, so that it can become an exact Decimal."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


class Ambiguous(dict[str, Any]):
    """An object that gave some keys twice. Parsers disagree on which value wins."""

    pairs: list[tuple[str, Any]]

    @property
    def repeated(self) -> list[str]:
        return [key for key, count in Counter(key for key, _ in self.pairs).items() if count > 1]


def from_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    ambiguous = Ambiguous(plain)
    ambiguous.pairs = pairs
    return ambiguous


# NaN and repeated keys get through here, so that validation can name every bad field at once.
_DECODER = json.JSONDecoder(object_pairs_hook=from_pairs, parse_float=Number, parse_constant=Number)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_EXACT = decimal.Context(decimal.MAX_PREC, traps=[])


def loads_at(text: str, start: int) -> tuple[Any, int]:
    """Return the JSON value that begins at `start`, and where it ends. Raises ValueError."""
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def loads_prefix(text: str) -> tuple[Any, str]:
    """Return the JSON value at the start of `text`, and the rest. Raises ValueError."""
    value, end = loads_at(text := text.lstrip(), 0)
    return value, text[end:]


def loads(text: str) -> Any:
    """Parse JSON, keeping every digit and any repeated key. Raises ValueError."""
    value, rest = loads_prefix(text)
    if rest.strip():
        raise ValueError("more text follows the value")
    return value


def is_cut_short(text: str) -> bool:
    """Whether `text` is the beginning of a JSON value whose end is missing."""
    try:
        loads(text)
    except json.JSONDecodeError as error:
        at_end = error.pos >= len(text.strip()) > 0
        return at_end or error.msg.startswith("Unterminated")
    except ValueError:
        pass
    return False


def dumps(value: Any) -> str:
    """The inverse of `loads`."""
    if isinstance(value, Number):
        return value.text
    if isinstance(value, dict):
        pairs = value.pairs if isinstance(value, Ambiguous) else value.items()
        return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dumps, value)) + "]"
    return _ENCODER.encode(value)


def is_plain(value: Any, depth: int = 100) -> bool:
    """Whether every JSON parser would read `value` alike."""
    if isinstance(value, Ambiguous) or depth == 0:
        return False
    if isinstance(value, dict | list):
        items = (*value, *value.values()) if isinstance(value, dict) else value
        return all(is_plain(item, depth - 1) for item in items)
    if isinstance(value, str):
        return is_unicode(value)
    return not isinstance(value, float) or math.isfinite(value)


def canonical(value: Any) -> str:
    """Serialise so that equal values match, whatever their key order or number spelling."""
    if isinstance(value, dict):
        return "{" + ",".join([f"{key!a}:{canonical(value[key])}" for key in sorted(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(_EXACT.normalize(_EXACT.create_decimal(str(value)) or 0))
    return ascii(value)


def plain_object(text: str) -> dict[str, Any] | None:
    """The object in `text`, or None when it is broken, ambiguous or not an object."""
    try:
        value = loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) and is_plain(value) else None
