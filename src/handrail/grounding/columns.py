"""The columns of numbers in a result, which an answer may add up or average."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from handrail.text import exact_json

_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d{1,18})?")
_MAX_DEPTH = 20


class Column(NamedTuple):
    name: str
    rows: int
    total: Decimal


def columns_in(text: str) -> list[Column]:
    """Return each field that has a number in two or more records of one JSON list or CSV table."""
    try:
        return list(_inside(exact_json.loads(text), "", 0))
    except ValueError:
        pass
    try:
        return list(_inside(list(csv.DictReader(text.strip().splitlines())), "", 0))
    except csv.Error:
        return []


def _inside(value: Any, name: str, depth: int) -> Iterator[Column]:
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return
    named = list(value.items()) if isinstance(value, dict) else [(name, x) for x in value]
    cells = defaultdict(list)
    for key, item in named:
        if isinstance(value, list) or isinstance(item, dict):
            for field, number in _numbers(item, "", depth):
                cells[field or key].append(number)
        yield from _inside(item, str(key), depth + 1)
    yield from (Column(x, len(each), sum(each, Decimal())) for x, each in cells.items() if each[1:])


def _numbers(value: Any, name: str, depth: int) -> Iterator[tuple[str, Decimal]]:
    if isinstance(value, dict) and depth <= _MAX_DEPTH:
        for key, item in value.items():
            yield from _numbers(item, f"{name}.{key}".lstrip("."), depth + 1)
    elif not isinstance(value, dict | list) and _NUMBER.fullmatch(str(value)):
        yield name, Decimal(str(value))
