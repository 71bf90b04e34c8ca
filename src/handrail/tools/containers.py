"""Looking inside the containers, models and dataclasses that arguments and results are made of."""

import contextlib
import copy
import dataclasses
import functools
import typing
from collections import deque
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

SEQUENCES = (list, tuple, deque)
COLLECTIONS = (*SEQUENCES, set, frozenset)


@functools.lru_cache(512)
def fields_of(kind: type) -> dict[str, FieldInfo]:
    """The fields of a model or a dataclass, by name. Any other class has none."""
    if hasattr(kind, "__pydantic_fields__") or not dataclasses.is_dataclass(kind):
        return getattr(kind, "__pydantic_fields__", {})
    hints: dict[str, Any] = {}
    with contextlib.suppress(Exception):  # the hints only add aliases, and may not resolve
        hints = typing.get_type_hints(kind, include_extras=True)
    describe = FieldInfo.from_annotated_attribute
    return {x.name: describe(hints.get(x.name, object), x) for x in dataclasses.fields(kind)}


def json_keys(name: str, field: FieldInfo | None) -> list[str]:
    """The keys under which JSON may give a field, with the usual key first."""
    alias = field and field.validation_alias
    return [key for key in (*getattr(alias, "choices", [alias]), name) if isinstance(key, str)]


def parts(value: Any) -> dict[Any, Any]:
    """What `value` holds directly, by key, position or field name."""
    if isinstance(value, dict):
        return value
    if isinstance(value, COLLECTIONS):
        return dict(enumerate(value))
    kind: type = type(value)
    found = {name: getattr(value, name, None) for name in fields_of(kind)}
    return found | (value.__pydantic_extra__ or {}) if BaseModel in kind.__mro__ else found


def with_parts(value: Any, new: dict[Any, Any]) -> Any:
    """A copy of `value`, of the same type, that holds `new` in place of its `parts`."""
    if isinstance(value, tuple | set | frozenset):
        return getattr(value, "_make", type(value))(new.values())
    value = copy.copy(value)
    extra = getattr(value, "__pydantic_extra__", None) or {}
    for key, item in new.items():
        if isinstance(value, dict | list | deque):
            value[key] = item
        elif key in extra:
            extra[key] = item
        else:
            object.__setattr__(value, key, item)  # the class may be frozen
    return value
