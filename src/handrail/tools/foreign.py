"""The data in other libraries' values: arrays, tables, rows and records.

A value is known by the name of its class, so no library is imported. An opener gives data that may
hold more such values, and gives an iterator where there may be very many.
"""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Opener = Callable[[Any], Any]

_CREDENTIAL = re.compile(
    r"passw|pwd|secret(?!ar|air)|token(?!s|i[sz]er)|hash(?!_?tag)|salt|(api|access|private)_?key",
    re.IGNORECASE,
)
_MASK = "**********"


class _DetachedOrmObject:
    """JSON refuses this, and names it in the error."""


@functools.lru_cache(512)
def opener(kind: type) -> Opener | None:
    """The function that gives the data in a value of `kind`, if there is one."""
    for base in kind.__mro__:
        if found := _OPENERS.get(f"{base.__module__.partition('.')[0]}.{base.__name__}"):
            return found
    if callable(getattr(kind, "keys", None)):  # a mapping, or a database's row
        return _row
    if hasattr(kind, "__iter__") or hasattr(kind, "__aiter__"):
        return None
    if hasattr(kind, "_sa_class_manager"):
        return _entity
    if hasattr(kind, "__attrs_attrs__"):
        return lambda x: _public(x, [field.name for field in x.__attrs_attrs__ if field.repr])
    return None


def is_missing_time(kind: type) -> bool:
    """pandas' NaT claims to be a datetime, so pydantic fails on it instead of handing it over."""
    return kind.__name__ == "NaTType"


def row_namer(source: Any) -> Callable[[Any], Any]:
    """A function that gives the plain tuples of a database's cursor their column names."""
    columns = getattr(source, "description", None) if hasattr(source, "fetchone") else None
    names = _distinct(column[0] for column in columns or ())
    return lambda row: dict(zip(names, row, strict=True)) if names and type(row) is tuple else row


def _distinct(labels: Iterable[Any]) -> list[str]:
    """Column names as keys. A repeated one is numbered, since a join often has two `id`."""
    names = [".".join(filter(None, map(str, x))) if type(x) is tuple else str(x) for x in labels]
    taken, seen = set(names), Counter[str]()
    for at, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while (numbered := f"{name}_{seen[name]}") in taken:
                seen[name] += 1
            names[at] = numbered
            taken.add(numbered)
    return names


def _record(labels: Iterable[Any], values: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(_distinct(labels), values, strict=True))


def _records(labels: Iterable[Any], rows: Iterable[Iterable[Any]]) -> Iterator[dict[str, Any]]:
    names = _distinct(labels)
    return (dict(zip(names, row, strict=True)) for row in rows)


def _row(row: Any) -> dict[Any, Any]:
    keys = list(row.keys())
    return dict(row) if len(set(keys)) == len(keys) else _record(keys, row.values())


def _public(value: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names if not name.startswith("_")}


def _entity(entity: Any) -> Any:
    """An ORM object's loaded columns. Its relationships could lead through the whole database."""
    state = entity._sa_instance_state
    unasked = state.unloaded - state.expired_attributes
    columns = [x.key for x in state.mapper.column_attrs if not x.deferred and x.key not in unasked]
    try:
        found = _public(entity, columns)
    except Exception:  # a commit has expired them, and the session cannot load them again
        return _DetachedOrmObject()
    return {
        k: _MASK if type(x) in (str, bytes) and _CREDENTIAL.search(k) else x
        for k, x in found.items()
    }


def _numpy_scalar(value: Any) -> Any:
    match value.dtype.kind:
        case "f":  # `item` would turn a 32-bit 0.1 into 0.10000000149
            return float(str(value))
        case "M":  # `item` would give a bare count of nanoseconds, here and below
            return None if value != value else str(value)
        case "m":
            return str(value) if type(value.item()) is int else value.item()
    return _record(value.dtype.names, value) if value.dtype.names else value.item()


def _numpy_array(array: Any) -> Any:
    if array.ndim == 0:
        return array[()]
    if array.ndim == 1 and (array.dtype.kind in "biuU" or array.dtype == "float64"):
        return (x for at in range(0, len(array), 1024) for x in array[at : at + 1024].tolist())
    return iter(getattr(array, "A", array))  # the rows of a matrix are matrices for ever


def _pandas_values(column: Any) -> Iterator[Any]:
    is_narrow = column.dtype.kind == "f" and column.dtype.itemsize < 8
    values = column.array if is_narrow else column
    return (None if is_missing else x for x, is_missing in zip(values, column.isna(), strict=True))


def _pandas_table(table: Any) -> Iterator[dict[str, Any]]:
    index = table.index
    levels = range(0 if _is_only_positions(index) else index.nlevels)
    labels = [
        *table.columns,
        *("index" if index.names[x] is None else index.names[x] for x in levels),
    ]
    names = _distinct(labels)  # the columns keep their names, and the index comes first
    columns = [*map(index.get_level_values, levels), *(column for _, column in table.items())]
    width = len(table.columns)
    return _records(names[width:] + names[:width], zip(*map(_pandas_values, columns), strict=True))


def _pandas_series(series: Any) -> Any:
    index = series.index
    if index.names != [None] or not index.is_unique:
        return _pandas_table(series.to_frame("value" if series.name is None else series.name))
    values = _pandas_values(series)
    return _under(series.name, values if _is_only_positions(index) else _record(index, values))


def _is_only_positions(index: Any) -> bool:
    is_numbered = index.dtype.kind in "iu" or not len(index)
    return index.names == [None] and is_numbered and list(index) == list(range(len(index)))


def _under(name: Any, values: Any) -> Any:
    return {name: values} if name and isinstance(name, str) else values


def _polars_values(series: Any) -> Iterator[Any]:
    yield from series.cast(str).cast(float) if str(series.dtype) == "Float32" else series


def _polars_table(table: Any) -> Iterator[dict[str, Any]]:
    return _records(table.columns, zip(*map(_polars_values, table.get_columns()), strict=True))


def _arrow_table(table: Any) -> Iterator[dict[str, Any]]:
    return _records(table.column_names, zip(*table.columns, strict=True))


_OPENERS: dict[str, Opener] = {
    "numpy.generic": _numpy_scalar,
    "numpy.ndarray": _numpy_array,
    "numpy.MaskedConstant": lambda _: None,
    "numpy.dtype": str,
    "pandas.ExtensionDtype": str,
    "pandas.DataFrame": _pandas_table,
    "pandas.Series": _pandas_series,
    "pandas.MultiIndex": lambda index: _pandas_table(index.to_frame(index=False)),
    "pandas.NAType": lambda _: None,
    "pandas.Period": str,
    "pandas.Interval": str,
    "polars.DataType": str,
    "polars.DataFrame": _polars_table,
    "polars.LazyFrame": lambda query: _polars_table(query.collect()),
    "polars.Series": lambda series: _under(series.name, _polars_values(series)),
    "pyarrow.Table": _arrow_table,
    "pyarrow.RecordBatch": _arrow_table,
    "pyarrow.Scalar": lambda scalar: scalar.as_py(),
    "sqlalchemy.Row": lambda row: _record(row._fields, row),
    "sqlalchemy.ResultInternal": iter,
    "sqlite3.Row": lambda row: _record(row.keys(), row),
    "msgspec.Struct": lambda struct: _public(struct, struct.__struct_fields__),
    "types.SimpleNamespace": lambda space: _public(space, vars(space)),
}
