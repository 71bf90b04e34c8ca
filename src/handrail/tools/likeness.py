"""Telling that two calls have the same values, however each was written."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import pydantic
import pydantic_core

from handrail.text import exact_json
from handrail.text.exact_json import Number
from handrail.tools.schemas import Shape

_FORMATS: dict[str, Callable[[str], Any]] = {
    "date-time": lambda text: datetime.fromisoformat(text.upper()),
    "decimal": Decimal,
    "uuid": UUID,
}


def digests(given: Mapping[str, Any], whole: Mapping[str, Any]) -> tuple[str, ...]:
    """Calls with equal values share one of these. There are none if a value cannot be compared.

    One covers the `whole` of the values. Another covers only those that the model has `given`,
    because a default such as a fresh id differs each time.
    """
    try:
        texts = {exact_json.canonical(_plain(x, x is given)) for x in (given, whole)}
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return ()
    return tuple(sorted(hashlib.sha256(text.encode()).hexdigest()[:24] for text in texts))


def typed(value: Any, shape: Shape) -> Any:
    """The values that JSON stands for, as far as its schema tells. Defaults are left out."""
    if isinstance(value, dict):
        parts = ((key, item, shape.at_key(key)) for key, item in value.items())
        return {key: typed(x, at) for key, x, at in parts if x not in at.keyword("default")}
    if isinstance(value, list):
        items = [typed(item, shape.at_index(index)) for index, item in enumerate(value)]
        return _unordered(items, False) if any(shape.keyword("uniqueItems")) else items
    for name in shape.keyword("format") if isinstance(value, str) else ():
        with contextlib.suppress(KeyError, ValueError, ArithmeticError):
            return _FORMATS[name](value)
    return value


def _plain(value: Any, is_given: bool) -> Any:
    if value is None or type(value) in (str, int, bool, Number):
        return value
    if isinstance(value, Mapping):
        return {
            exact_json.canonical(_plain(key, is_given)): _plain(item, is_given)
            for key, item in value.items()
        }
    if isinstance(value, Set):
        return _unordered(value, is_given)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(item, is_given) for item in value]
    if isinstance(value, pydantic.BaseModel):
        fields = {k: v for k, v in value if not is_given or k in value.model_fields_set}
        return [type(value).__name__, _plain(fields, is_given)]
    if dataclasses.is_dataclass(value):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return [type(value).__name__, _plain(fields, is_given)]
    if hasattr(value, "get_secret_value"):
        return _plain(value.get_secret_value(), is_given)
    if isinstance(value, float | Decimal):
        return Number(str(Decimal(str(value))))
    if isinstance(value, Iterator):
        raise TypeError("Reading an iterator would use it up.")
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return pydantic_core.to_jsonable_python(value, bytes_mode="hex")


def _unordered(items: Any, is_given: bool) -> list[str]:
    return sorted(exact_json.canonical(_plain(item, is_given)) for item in items)
