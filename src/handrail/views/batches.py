"""Like calls as one table, for the console, the API and the terminal. Nothing is shortened."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from handrail.core.run import Call, Run
from handrail.core.values import Principal, tenant_of
from handrail.text import escape, exact_json
from handrail.views import narration
from handrail.views.totals import Total, totals

MAX_BATCH = 1000


class Entry(NamedTuple):
    """A call that needs a person, with its own run and the person who is shown it."""

    run: Run
    call: Call
    reader: Principal


@dataclass(frozen=True)
class Cell:
    kind: Literal["argument", "note", "warning"]
    """A note or a warning is what Handrail or the tool says of the call."""
    name: str
    value: Any


@dataclass(frozen=True)
class Row:
    call_id: str
    cells: list[Cell | None]
    """One for each column. None where this call has no such argument or note."""


@dataclass(frozen=True)
class Table:
    tool: str
    same: list[Cell]
    """What is the same in every call."""
    columns: list[str]
    rows: list[Row]
    totals: list[Total]


def entries(run: Run, reader: Principal) -> list[Entry]:
    """The calls that need a person, in `run` and in its delegates."""
    return [
        Entry(x, call, reader) for x in run.tree() for call in x.open_calls if call.needs_person
    ]


def grouped(found: Iterable[Entry], apart: Container[str] = ()) -> list[list[Entry]]:
    """Alarms come first, each alone. Each other group is one call, or one table of like calls.

    A call whose id is in `apart` joins no table.
    """
    groups = defaultdict[Hashable, list[Entry]](list)
    for entry in sorted(found, key=lambda x: not narration.alarm(x.call)):
        groups[entry.call.id if entry.call.id in apart else _likeness(*entry)].append(entry)
    return [x[at : at + MAX_BATCH] for x in groups.values() for at in range(0, len(x), MAX_BATCH)]


def table(group: Sequence[Entry]) -> Table:
    calls = [each.call for each in group]
    rows = [
        {(x.kind == "argument", x.name): x for x in _cells(run, call)} for run, call, _ in group
    ]
    same, differing = [], []
    for key in sorted(dict.fromkeys(key for row in rows for key in row), key=lambda x: not x[0]):
        # As text, since 1, 1.0 and true are equal to Python.
        if len({exact_json.dumps(row[key].value) if key in row else None for row in rows}) == 1:
            same.append(rows[0][key])
        else:
            differing.append(key)
    listed = [Row(x.id, list(map(row.get, differing))) for x, row in zip(calls, rows, strict=True)]
    return Table(calls[0].name, same, [name for _, name in differing], listed, totals(calls))


def heading(group: Sequence[Entry]) -> str:
    run, call, reader = group[0]
    needs = "your confirmation" if narration.asks_to_confirm(call, run, reader) else "approval"
    return f"{len(group):,} calls need {needs}"


def lines(cell: Cell) -> list[str]:
    """A cell as it is on a card, escaped."""
    if cell.kind == "argument":
        return narration.argument(cell.name, cell.value)
    first, *more = map(escape.exact, cell.value.split("\n"))
    name = escape.exact(cell.name)
    return [f"{name}:", *(f"  > {x}" for x in (first, *more))] if more else [f"{name}: {first}"]


def _likeness(run: Run, call: Call, reader: Principal) -> Hashable:
    # An edited call stands alone, so the ids of a table's rows fix the arguments that were shown.
    if call.status != "waiting" or call.alarm or call.edit_notice:
        return call.id
    standing = run.awaits(call, reader), run.objection(call, reader)
    return (
        tenant_of(run.principal),
        run.start.agent,
        call.name,
        call.fingerprint,
        call.terms,
        standing,
    )


def _cells(run: Run, call: Call) -> list[Cell]:
    """All that a card says of a call, worded so that like calls differ as little as possible."""
    cells = [Cell("argument", name, value) for name, value in call.arguments.items()]
    cells.append(Cell("note", "Preview", call.preview))
    for parameter in dict.fromkeys(each.parameter for each in call.origins):
        origins = [each for each in call.origins if each.parameter == parameter]
        said = [narration.provenance(each) for each in origins]
        each_said = (f"{x.value}: {text}" for x, text in zip(origins, said, strict=True))
        text = said[0] if len(set(said)) == 1 else "\n".join(each_said)
        is_sound = all(each.is_vouched_for for each in origins)
        cells.append(Cell("note" if is_sound else "warning", f"Target ({parameter})", text))
    cells += [
        Cell("warning", "Unsourced", "\n".join(map(narration.unsourced, call.unsourced))),
        Cell("note", "So far", narration.progress(call, run)),
        Cell("note", "Who decides", narration.deciders(call)),
        Cell("note", "Why", call.reason),
    ]
    return [each for each in cells if each.kind == "argument" or each.value]
