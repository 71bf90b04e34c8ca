"""Looking inside the containers, models and dataclasses that arguments and results are made of."""

import contextlib
import copy
import dataclasses
import functools
import sys
import typing
from collections import deque
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

SEQUENCES = (list, tuple, deque)
COLLECTIONS = (*SEQUENCES, set, frozenset)


class Drained:
    """An iterator over items that have all been read, and can still be looked at."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self._rest = items, iter(items)

    def __iter__(self) -> "Drained":
        return self

    def __next__(self) -> Any:
        return next(self._rest)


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


def types_in(annotation: Any, names: Mapping[str, Any], is_strict: bool = False) -> list[Any]:
    """`annotation` and every type within it, through the fields of classes too.

    `names` holds the local names that postponed annotations may use. With `is_strict`, a field
    that uses a missing name raises NameError.
    """
    found = [annotation]
    for each in found:
        inner = [typing.get_origin(each), *typing.get_args(each)]
        try:
            if hasattr(each, "__pydantic_fields__"):
                inner += [field.annotation for field in fields_of(each).values()]
            elif isinstance(each, type | FunctionType):
                own = vars(sys.modules[each.__module__])
                local = {**own, **names} if "<locals>" in each.__qualname__ else {**names, **own}
                inner += typing.get_type_hints(each, None, local).values()
            else:
                inner += [getattr(each, x, None) for x in ("__value__", "__supertype__")]
        except Exception as error:  # pydantic reports a wrong annotation, if it needs it
            is_record = dataclasses.is_dataclass(each) or typing.is_typeddict(each)
            if is_strict and isinstance(error, NameError) and is_record:
                raise
        found += [x for x in inner if x is not None and x not in found]
    return found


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
    if kind is Drained:
        return dict(enumerate(value.items))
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
