"""The audit trail as JSON Lines, or as CSV that a spreadsheet cannot take for formulas."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from handrail.text import escape, exact_json
from handrail.views import plain
from handrail.views.audit import Record

_FIELDS = [field.name for field in dataclasses.fields(Record)]
# A formula can also begin after ; or a tab, where other locales start a new cell.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-=+@＝＋－＠])")


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (plain.as_json(_data(record)) + "\n" for record in records)


def csv_lines(records: Iterable[Record]) -> Iterator[str]:
    rows = (map(_cell, _data(record).values()) for record in records)
    for row in itertools.chain([_FIELDS], rows):
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(row)
        yield line.getvalue()


def _data(record: Record) -> dict[str, Any]:
    values = ((name, getattr(record, name)) for name in _FIELDS)
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in values}


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else exact_json.dumps(value)
    return _FORMULA.sub(r"\1'", escape.prose(text))
