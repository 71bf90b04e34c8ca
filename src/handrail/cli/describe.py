"""Events and calls as lines for people."""

import itertools
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime

import click

from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.text import escape, exact_json
from handrail.text.strings import shorten
from handrail.views import batches, narration
from handrail.views.batches import Entry, Table
from handrail.views.excerpt import Remark

_COLOURS = {"good": "green", "open": "yellow", "bad": "red"}


def line(event: e.Event, width: int | None = 300) -> str | None:
    """Describe an event in one line. Return None if the event is not worth showing."""
    if (parts := narration.told(event)) is None:
        return None
    label, text = parts
    colour = _COLOURS.get(narration.TONES.get(label, ""), "cyan")
    number = f"[{event.call_id.rpartition('-')[2]}] " if isinstance(event, e.CallEvent) else ""
    shown = escape.exact(shorten(text, width) if width else text)
    return f"{click.style(f'{label:>9}', fg=colour)}  {number}{shown}"


def caveats(run: Run) -> list[str]:
    """Return the warnings to print below an answer: unsourced figures and failed calls."""
    lines = [*narration.objections(run), *map(narration.failure, run.failures)]
    return [click.style(f"! {escape.exact(line)}", fg="yellow") for line in lines]


def footnotes(run: Run) -> list[str]:
    """Return what the record says beside an answer: each figure's source, and what was changed."""
    sources = [click.style(f"  {escape.exact(x)}", dim=True) for x in narration.sources(run)]
    return [*sources, escape.exact(run.changes)]


def card(call: Call, run: Run, reader: Principal, remarks: Sequence[Remark] = ()) -> str:
    lines = narration.card(call, run, reader)
    if call.status == "waiting" and call.expires:
        lines[-1] += f" The request expires on {moment(call.expires)}."
    loud, colour = (2, "red") if narration.alarm(call) else (1, None)
    lines[:loud] = (click.style(each, fg=colour, bold=True) for each in lines[:loud])
    return "\n".join([*lines, *_conversation(remarks)])


def table(group: Sequence[Entry], remarks: Mapping[str, Sequence[Remark]]) -> str:
    """Like calls: what they share, then a row for each. `remarks` holds each run's, by its id."""
    found = batches.table(group)
    lines = [click.style(f"{escape.exact(found.tool)}: {batches.heading(group)}", bold=True)]
    lines += (line for cell in found.same for line in batches.lines(cell))
    header, rows = _aligned(found) or ([], _stacked(found))
    lines += header
    for run_id, of_a_run in itertools.groupby(zip(group, rows, strict=True), lambda x: x[0].run.id):
        entries, texts = zip(*of_a_run, strict=True)
        if len(remarks) > 1:
            who = escape.exact(narration.requester(entries[0].run.principal))
            lines += [f"Run {run_id}, for {who}:", *_conversation(remarks[run_id])[1:]]
        lines += texts
    for total in found.totals:
        said = f"Total {total.argument}: {total.amount} {total.unit}".strip()
        lines.append(click.style(escape.exact(said), bold=True))
    if expires := min(filter(None, (each.call.expires for each in group)), default=None):
        lines.append(f"The first request expires on {moment(expires)}.")
    return "\n".join([*lines, *(_conversation(*remarks.values()) if len(remarks) == 1 else ())])


def _aligned(found: Table) -> tuple[list[str], list[str]] | None:
    """The header and the rows in columns, or None if a value would not fit on its row's line."""
    grid = [["#", *map(escape.exact, found.columns), "call"]]
    for number, row in enumerate(found.rows, 1):
        if any(cell and len(batches.lines(cell)) > 1 for cell in row.cells):
            return None
        values = (escape.exact(exact_json.dumps(x.value)) if x else "-" for x in row.cells)
        grid.append([str(number), *values, row.call_id])
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    if sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns:
        return None
    header, *rows = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
    return [click.style(header, underline=True)], rows


def _stacked(found: Table) -> list[str]:
    blocks = []
    for number, row in enumerate(found.rows, 1):
        lines = (f"  {line}" for cell in row.cells if cell for line in batches.lines(cell))
        blocks.append("\n".join([f"#{number} (call {row.call_id})", *lines]))
    return blocks


def _conversation(remarks: Sequence[Remark]) -> list[str]:
    said = [f"  {x.label}: {escape.exact(' '.join(x.text.split()))}" for x in remarks]
    return ["The conversation:", *said] if said else []


def moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
