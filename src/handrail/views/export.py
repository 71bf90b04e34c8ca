"""The audit trail as JSON Lines, or as CSV that a spreadsheet cannot take for formulas."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from handrail.core.run import Run
from handrail.core.values import tenant_of
from handrail.text import escape, exact_json
from handrail.text.strings import shorten
from handrail.views import plain
from handrail.views.audit import Record, records

Row = dict[str, Any]

_FIELDS = [field.name for field in dataclasses.fields(Record)]
# An export of runs also says what each run was, so that a run with no call has something to show.
_RUN_FIELDS = [*_FIELDS, "run_status", "question", "delegate_of", "altered"]
_QUESTION_CHARACTERS = 1000
# A formula can also begin after ; or a tab, where other locales start a new cell.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-=+@＝＋－＠])")


def json_lines(found: Iterable[Record]) -> Iterator[str]:
    return json_rows(map(_data, found))


def csv_lines(found: Iterable[Record]) -> Iterator[str]:
    return csv_rows(map(_data, found), _FIELDS)


def json_rows(rows: Iterable[Row]) -> Iterator[str]:
    return (plain.as_json(row) + "\n" for row in rows)


def csv_rows(rows: Iterable[Row], fields: Sequence[str] = _RUN_FIELDS) -> Iterator[str]:
    for cells in itertools.chain([fields], ([_cell(row[x]) for x in fields] for row in rows)):
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
        yield line.getvalue()


def rows_of(run: Run, problem: str | None) -> list[Row]:
    """A row for each of the run's own calls or, if it has none, one row with no call."""
    start = run.start
    of_run = dict.fromkeys(_RUN_FIELDS) | {
        "at": start.at.isoformat(),
        "run_id": run.id,
        "agent": start.agent,
        "principal": run.principal.id if run.principal else None,
        "tenant": tenant_of(run.principal),
        "run_status": run.status,
        "question": shorten((run.words or [start.prompt])[-1], _QUESTION_CHARACTERS),
        "delegate_of": start.parent.run_id if start.parent else None,
        "altered": problem,
    }
    return [of_run | _data(record) for record in records(run, {})] or [of_run]


def unreadable(run_id: str, problem: str) -> Row:
    """Nothing else that an altered run holds can be trusted."""
    return dict.fromkeys(_RUN_FIELDS) | {"run_id": run_id, "altered": problem}


def _data(record: Record) -> Row:
    values = ((name, getattr(record, name)) for name in _FIELDS)
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in values}


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else exact_json.dumps(value)
    return _FORMULA.sub(r"\1'", escape.prose(text))
