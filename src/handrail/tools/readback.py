"""Comparing the JSON that a model wrote with the Python values that it was converted to.

A conversion can round a number, merge two keys or ignore one. The approver must see what the
tool will get, so a changed value is written back into the JSON, and a lost one is an error.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from typing import Any

import pydantic
import pydantic_core

from handrail.text import exact_json, notices
from handrail.text.exact_json import Number
from handrail.tools.arguments import InvalidArguments, Path
from handrail.tools.defaults import completed


def as_recorded(
    given: dict[str, Any],
    values: dict[str, Any],
    whole: dict[str, Any],
    means_the_same: Callable[[str, Any], bool],
) -> dict[str, Any]:
    """The `given` arguments as the tool gets them in `values`, with the defaults from `whole`.

    A change is written back only if it `means_the_same` when it is read again. The result of a
    validator that turns euros into cents would not. Raises InvalidArguments.
    """
    read = {name: _Readback(name, item, values[name]) for name, item in given.items()}
    problems = {path: why for each in read.values() for path, why in each.merged.items()}
    changes = {name: each.json for name, each in read.items() if each.is_changed}
    arguments = completed(given | changes, whole, means_the_same)
    for name in changes:
        with contextlib.suppress(InvalidArguments):
            if means_the_same(name, arguments[name]):
                problems |= read[name].ignored
                continue
        default = {name: whole[name]} if name in whole else {}
        arguments |= completed({name: given[name]}, default, means_the_same)
    if problems:
        raise InvalidArguments(problems)
    return arguments


class _Readback:
    """One argument, as the tool gets it."""

    def __init__(self, name: str, given: Any, value: Any) -> None:
        self.merged: dict[Path, str] = {}
        """Where several keys or items have become one."""
        self.ignored: dict[Path, str] = {}
        """The keys for which an object has no field. `json` leaves them out."""
        self.is_changed = False
        self.json = self._read(given, value, (name,))

    def _read(self, given: Any, value: Any, path: Path) -> Any:
        if given is value or (type(given) is type(value) is str and given == value):
            return given
        if isinstance(value, pydantic.RootModel):
            return self._read(given, value.root, path)
        if not isinstance(given, dict | list):
            shown = _scalar(given, value)
            self.is_changed |= shown is not given
            return shown
        is_mapping = isinstance(given, dict) and isinstance(value, Mapping)
        if (is_mapping or isinstance(value, Set)) and len(value) < len(given):
            self.merged[path] = notices.MERGED
        elif isinstance(given, dict):
            return (
                self._mapping(given, value, path)
                if is_mapping
                else self._object(given, value, path)
            )
        elif isinstance(value, Set):
            return self._set(given, value)
        elif isinstance(value, Sequence) and len(value) == len(given):
            return [self._read(item, value[at], (*path, at)) for at, item in enumerate(given)]
        return given

    def _mapping(self, given: dict[str, Any], value: Mapping[Any, Any], path: Path) -> Any:
        keys: Any = given
        if not given.keys() <= value.keys():  # converted keys keep their order
            if len(value) != len(given):
                return given
            keys = value
        shown = {
            _key(key, written): self._read(item, value[key], (*path, written))
            for key, (written, item) in zip(keys, given.items(), strict=True)
        }
        self.is_changed |= list(shown) != list(given)
        return shown

    def _set(self, given: list[Any], value: Set[Any]) -> list[Any]:
        """Its items have no order by which to pair them, so they are compared all at once."""
        with contextlib.suppress(ValueError):
            items = {exact_json.canonical(x): x for x in map(_as_json, value)}
            if items.keys() != set(map(exact_json.canonical, given)):
                self.is_changed = True
                return [items[text] for text in sorted(items)]
        return given

    def _object(self, given: dict[str, Any], value: Any, path: Path) -> Any:
        if (fields := _fields(value)) is None:
            return given
        for key in given.keys() - fields.keys():
            self.ignored[(*path, key)], self.is_changed = notices.IGNORED, True
        kept = (pair for pair in given.items() if pair[0] in fields)
        return {key: self._read(item, fields[key], (*path, key)) for key, item in kept}


def _fields(value: Any) -> dict[str, Any] | None:
    """The values in a model or a dataclass, under each name that JSON may give them."""
    described = getattr(type(value), "__pydantic_fields__", None)
    if described is None:
        if not dataclasses.is_dataclass(value):
            return None
        described = {field.name: None for field in dataclasses.fields(value)}
    found = dict(getattr(value, "__pydantic_extra__", None) or {})
    for name, field in described.items():
        alias = getattr(field, "validation_alias", None)
        for key in (name, *getattr(alias, "choices", [alias])):
            if isinstance(key, str):
                found[key] = getattr(value, name, None)
    return found


def _scalar(given: Any, value: Any) -> Any:
    """`given` if it is a way to write `value`. Otherwise `value` as JSON, if JSON can hold it."""
    with contextlib.suppress(ValueError, TypeError):
        if _is_number(given) and _is_number(value):
            return given if Decimal(str(given)) == Decimal(str(value)) else _as_json(value)
        if isinstance(given, str) and _adapter(value.__class__).validate_python(given) == value:
            return given
    with contextlib.suppress(ValueError):
        shown = pydantic_core.to_jsonable_python(value)
        if (type(shown), shown) != (type(given), given) and exact_json.is_plain(shown):
            return shown
    return given


def _key(key: Any, written: str) -> str:
    try:
        return str(next(iter(pydantic_core.to_jsonable_python({key: None}))))
    except (ValueError, TypeError):
        return written


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal, Number)


def _as_json(value: Any) -> Any:
    if type(value) in (float, Decimal, Number):
        return Number(str(value))
    return pydantic_core.to_jsonable_python(value)


@functools.lru_cache(64)
def _adapter(kind: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)
