"""Telling that two calls have the same values, however each was written."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Mapping, Set
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv6Address
from itertools import chain, repeat
from typing import Any
from uuid import UUID

import pydantic
import pydantic_core
from pydantic.fields import FieldInfo

from handrail.text import exact_json
from handrail.text.exact_json import Number
from handrail.tools.containers import SEQUENCES, fields_of, json_keys, parts
from handrail.tools.schemas import Shape

_FORMATS: dict[str, Callable[[str], Any]] = {
    "date-time": lambda text: datetime.fromisoformat(text.upper()),
    "time": lambda text: time.fromisoformat(text.upper()),
    "duration": lambda text: pydantic.TypeAdapter(timedelta).validate_python(text.upper()),
    "decimal": lambda text: text if "nan" in text.lower() else Decimal(text),
    "email": lambda text: text[: text.rindex("@")] + text[text.rindex("@") :].lower(),
    "ipv6": IPv6Address,
    **{f"uuid{version}": UUID for version in ("", *range(1, 9))},
}
_WHOLE: Any = object()
_INCOMPARABLE = (ValueError, TypeError, ArithmeticError, RecursionError)


def digests(
    given: dict[str, Any], values: dict[str, Any], fields: Mapping[str, FieldInfo]
) -> tuple[str, ...]:
    """Calls with equal values share a digest. There is none if a value cannot be compared.

    One digest covers all the `values`. Another leaves out the defaults of `fields`, and of the
    fields within, because a default such as a fresh id differs each time.
    """
    texts = set()
    for written in (given, _WHOLE) if fields else (_WHOLE,):
        with contextlib.suppress(*_INCOMPARABLE):
            texts.add(exact_json.canonical(_fields(values, fields, written)))
    return tuple(sorted(hashlib.sha256(text.encode()).hexdigest()[:24] for text in texts))


def typed(value: Any, shape: Shape) -> Any:
    """The values that JSON stands for, as far as its schema tells. Defaults are left out."""
    if isinstance(value, dict):
        found = ((k, typed(x, at), at) for k, x in value.items() for at in [shape.at_key(k)])
        return {k: x for k, x, at in found if all(x != typed(y, at) for y in at.keyword("default"))}
    if isinstance(value, list):
        items = [typed(item, shape.at_index(index)) for index, item in enumerate(value)]
        return sorted(items, key=sort_key) if any(shape.keyword("uniqueItems")) else items
    if isinstance(value, str):
        # pydantic describes a Decimal as a number or a string.
        for name in [*shape.keyword("format"), *["decimal"] * ("number" in shape.types)]:
            with contextlib.suppress(KeyError, ValueError, ArithmeticError):
                return _FORMATS[name](value)
    return Decimal(str(value)) if isinstance(value, float) else value


def sort_key(value: Any) -> tuple[int, Any]:
    """A key that puts values of any types in the same order in every process."""
    if type(value) in (str, int, float, Decimal) and value == value:  # NaN has no order
        return type(value) is str, value
    try:
        return 2, _text(value)
    except _INCOMPARABLE:
        return 3, repr(value)


def _text(value: Any, given: Any = _WHOLE) -> str:
    return exact_json.canonical(_plain(value, given))


def _plain(value: Any, given: Any) -> Any:
    """`value` as JSON that equal values share. `given` is the JSON that it was converted from."""
    if value is None or type(value) in (str, int, bool, Number):
        return value
    if isinstance(value, float | Decimal):
        return Number(str(value))
    if isinstance(value, pydantic.RootModel):
        return _plain(value.root, given)
    sources = chain(parts(given).values(), repeat(given if given is _WHOLE else None))
    if isinstance(value, Mapping):
        return {_text(key): _plain(item, next(sources)) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(_text(item, given if given is _WHOLE else None) for item in value)
    if isinstance(value, SEQUENCES):
        return list(map(_plain, value, sources))
    kind: type = type(value)
    if found := parts(value):
        if isinstance(value, pydantic.BaseModel) and given is not _WHOLE:
            given = dict.fromkeys(value.model_fields_set) | parts(given)
        return [kind.__name__, _fields(found, fields_of(kind), given)]
    if hasattr(value, "get_secret_value"):
        return _plain(value.get_secret_value(), given)
    if isinstance(value, Iterator):
        raise TypeError("Reading an iterator would use it up.")
    if isinstance(value, time) and value.utcoffset() is not None:
        value = datetime.combine(date(2000, 1, 2), value).astimezone(UTC).timetz()
    elif isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return pydantic_core.to_jsonable_python(value, bytes_mode="hex")


def _fields(values: dict[str, Any], fields: Mapping[str, FieldInfo], given: Any) -> dict[str, Any]:
    if given is _WHOLE:
        return {name: _plain(value, given) for name, value in values.items()}
    found, given = {}, parts(given)
    for name, value in values.items():
        field = fields.get(name)
        keys = [name] if name in given else [k for k in json_keys(name, field) if k in given]
        if not (field and _is_default(value, field, is_given=bool(keys))):
            found[name] = _plain(value, given[keys[0]] if keys else None)
    return found


def _is_default(value: Any, field: FieldInfo, is_given: bool) -> bool:
    if field.default_factory is None and field.init is not False:
        return value is field.default or bool(field.default == value)
    with contextlib.suppress(Exception):  # the factory is the user's, and was not needed
        return not is_given or bool(field.get_default(call_default_factory=True) == value)
    return False
