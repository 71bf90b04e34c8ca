"""Events and calls as lines for people."""

from collections.abc import Sequence
from datetime import datetime

import click

from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.text import escape
from handrail.text.strings import shorten
from handrail.views import narration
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
    lines = []
    if figures := list(dict.fromkeys(figure.text for figure in run.unsourced)):
        lines.append(
            f"Unsourced: {'; '.join(figures)}. Not from you, the instructions or a result."
        )
    lines += map(narration.failure, run.failures)
    return [click.style(f"! {escape.exact(line)}", fg="yellow") for line in lines]


def card(call: Call, run: Run, reader: Principal, remarks: Sequence[Remark] = ()) -> str:
    title, *lines = narration.card(call, run, reader)
    if call.status == "waiting" and call.expires:
        lines[-1] += f" The request expires on {moment(call.expires)}."
    said = [f"  {x.label}: {escape.exact(' '.join(x.text.split()))}" for x in remarks]
    lines += ["The conversation:", *said] if said else []
    return "\n".join([click.style(title, bold=True), *lines])


def moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
