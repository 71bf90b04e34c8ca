"""Arguments that another program has parsed, so that their floats may have lost digits."""

import decimal
import json
import math
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from handrail.text import exact_json
from handrail.text.exact_json import Number

_BEYOND_A_FLOAT = decimal.Context(prec=40)


def as_text(arguments: Any) -> str:
    """As JSON in which a Decimal, from a parser that keeps digits, is a number again."""
    return _dumps(arguments, lambda x: Number(str(x)) if isinstance(x, Decimal) else x)


def with_other_digits(arguments: Any) -> str:
    """Another text that a parser would have read as the same `arguments`."""

    def respelled(value: Any) -> Any:
        if _may_be_rounded(value):
            return Number(str(Decimal(repr(value)).next_plus(_BEYOND_A_FLOAT)))
        return Number(str(value)) if isinstance(value, Decimal) else value

    return _dumps(arguments, respelled)


def rounded(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The path of each number that the parser may have rounded."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from rounded(item, (*path, str(key)))
    elif _may_be_rounded(value):
        yield ".".join(path)


def as_written(arguments: Any, text: Any) -> Any:
    """`arguments` as the model wrote them in `text`, but for those that a hook has changed."""
    if not isinstance(text, str) or not text.strip():
        return arguments
    written = exact_json.plain_object(text)
    if written is None or are_same(arguments, text):
        return text  # if it is broken or repeats a key, the gate says so
    plain = json.loads(text)
    return {
        name: written[name] if name in plain and _is_equal(plain[name], value) else value
        for name, value in arguments.items()
    }


def are_same(arguments: Any, text: str) -> bool:
    """Whether `arguments`, as text or parsed, hold the values that `text` does."""
    if arguments == text:
        return True
    given = arguments if isinstance(arguments, str) else as_text(arguments)
    mine, theirs = (exact_json.plain_object(each.strip() or "{}") for each in (given, text))
    if mine is None or theirs is None:
        return given == text
    return _is_equal(mine if isinstance(arguments, str) else arguments or {}, theirs)


def _is_equal(first: Any, second: Any) -> bool:
    """Numbers are compared on every digit that both have kept."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_is_equal(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_is_equal, first, second))
    if isinstance(first, Number | Decimal) and isinstance(second, Number):
        return Decimal(str(first)) == Decimal(second.text)
    return isinstance(first, bool) == isinstance(second, bool) and bool(first == second)


def _may_be_rounded(value: Any) -> bool:
    """A float holds 15 digits for certain. One that shows more was most likely given more."""
    if type(value) is not float or not value or not math.isfinite(value):
        return False
    digits = sys.float_info.dig
    return float(f"{value:.{digits}g}") != value or not sys.float_info.min <= abs(value) < 2**53


def _dumps(arguments: Any, change: Callable[[Any], Any]) -> str:
    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            pairs = value.pairs if isinstance(value, exact_json.Ambiguous) else value.items()
            return exact_json.from_pairs([(key, visit(item)) for key, item in pairs])
        return list(map(visit, value)) if isinstance(value, list | tuple) else change(value)

    return exact_json.dumps({} if arguments is None else visit(arguments))
