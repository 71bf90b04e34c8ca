"""Giving a result's named tuples their field names, after pydantic has written them as lists.

They cannot be replaced beforehand, since a model's serializers and computed fields may use them.
"""

import functools
from typing import Any

import pydantic

from handrail.tools.containers import COLLECTIONS, Drained, fields_of, parts, types_in


@functools.lru_cache(512)
def are_in(kinds: frozenset[type]) -> bool:
    """Whether one of `kinds` is a named tuple, or has a computed field that gives one."""
    return any(_names(kind) or _computed(kind) for kind in kinds)


def named(value: Any, data: Any) -> Any:
    """`data`, which is `value` as JSON, with an object in place of each named tuple's list."""
    if isinstance(value, pydantic.RootModel):
        return named(value.root, data)
    value = value.items if isinstance(value, Drained) else value
    if isinstance(data, list) and isinstance(value, COLLECTIONS) and len(value) == len(data):
        items = list(map(named, value, data))
        # A serializer may have put the values in another order, which the names would not fit.
        is_same = all(x == y for x, y in zip(value, data, strict=True) if type(x) in (str, int))
        names = _names(type(value))
        return dict(zip(names, items, strict=True)) if names and is_same else items
    if not isinstance(data, dict):
        return data
    if isinstance(value, dict) and len(value) == len(data):
        sources = dict(zip(data, value.values(), strict=True)) | value
    else:
        kind: type = type(value)
        fields = fields_of(kind) | _computed(kind)
        sources = parts(value) | {name: getattr(value, name) for name in _computed(kind)}
        sources |= {_key(fields[x]) or x: item for x, item in sources.items() if x in fields}
    return {key: named(sources.get(key), item) for key, item in data.items()}


def _names(kind: type) -> tuple[str, ...]:
    return getattr(kind, "_fields", ()) if issubclass(kind, tuple) else ()


def _key(field: Any) -> Any:
    return getattr(field, "serialization_alias", None) or field.alias


@functools.lru_cache(512)
def _computed(kind: type) -> dict[str, Any]:
    """The computed fields whose declared type holds a named tuple."""
    found = {}
    for name, field in getattr(kind, "__pydantic_computed_fields__", {}).items():
        wrapped = field.wrapped_property
        getter = getattr(wrapped, "fget", None) or wrapped.func
        inner = (*types_in(field.return_type, {}), *types_in(getter, {}))
        if any(isinstance(each, type) and _names(each) for each in inner):
            found[name] = field
    return found
