"""Events and calls as lines for people."""

from datetime import datetime

import click

from handrail.core import escape, exact_json, narration
from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.text import shorten

_COLOURS = {"good": "green", "open": "yellow", "bad": "red"}


def line(event: e.Event, width: int | None = 300) -> str | None:
    """One step, or None for an event that says nothing new."""
    if (parts := narration.told(event)) is None:
        return None
    label, text = parts
    colour = _COLOURS.get(narration.TONES.get(label, ""), "cyan")
    number = f"[{event.call_id.rpartition('-')[2]}] " if isinstance(event, e.CallEvent) else ""
    shown = escape.exact(shorten(text, width) if width else text)
    return f"{click.style(f'{label:>9}', fg=colour)}  {number}{shown}"


def caveats(run: Run) -> list[str]:
    """What must be read beside an answer, whatever that says."""
    lines = []
    if figures := list(dict.fromkeys(figure.text for figure in run.unsourced)):
        lines.append(
            f"Unsourced: {'; '.join(figures)}. Not from you, the instructions or a result."
        )
    lines += map(narration.failure, run.failures)
    return [click.style(f"! {escape.exact(line)}", fg="yellow") for line in lines]


def card(call: Call) -> str:
    """All that a person needs in order to decide. No argument is ever shortened."""
    title = "has an unknown outcome" if call.status == "unknown" else "needs approval"
    lines = [click.style(f"{escape.exact(call.name)} {title}", bold=True) + f" (call {call.id})"]
    for name, value in call.arguments.items():
        if isinstance(value, str) and "\n" in value:
            # The bar keeps a line of the value from passing for another argument.
            lines.append(f"  {escape.exact(name)}:")
            lines += (f"    | {escape.exact(part)}" for part in value.split("\n"))
        else:
            lines.append(f"  {escape.exact(name)}: {escape.exact(exact_json.dumps(value))}")
    lines += (f"  > {escape.exact(part)}" for part in call.preview.splitlines())
    lines += (
        escape.exact(f"Target {each.value} ({each.parameter}): {narration.provenance(each)}.")
        for each in call.origins
    )
    lines += (
        escape.exact(f"Unsourced: {each.text} ({each.parameter}) is not from the user or a result.")
        for each in call.unsourced
    )
    if needs := narration.deciders(call.terms):
        lines.append(escape.exact(f"Who may decide: {needs}."))
    lines.append(f"Why: {escape.exact(call.reason)}.")
    if call.status == "waiting" and call.expires:
        lines[-1] += f" The request expires on {moment(call.expires)}."
    return "\n".join(lines)


def moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"
