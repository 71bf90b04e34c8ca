"""The audit trail as JSON Lines, or as CSV that a spreadsheet cannot take for formulas."""

import csv
import dataclasses
import re
from collections.abc import Iterable
from datetime import datetime
from typing import IO, Any

from handrail.cli import describe, escape
from handrail.core import exact_json
from handrail.core.audit import Record

_FIELDS = [field.name for field in dataclasses.fields(Record)]
# Also after a separator that another locale splits on, where a new cell would begin.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-=+@＝＋－＠])")


def write_json_lines(records: Iterable[Record], out: IO[str]) -> None:
    for record in records:
        out.write(describe.as_json(_data(record)) + "\n")


def write_csv(records: Iterable[Record], out: IO[str]) -> None:
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(_FIELDS)
    writer.writerows(map(_cell, _data(record).values()) for record in records)


def _data(record: Record) -> dict[str, Any]:
    values = ((name, getattr(record, name)) for name in _FIELDS)
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in values}


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else exact_json.dumps(value)
    return _FORMULA.sub(r"\1'", escape.prose(text))
