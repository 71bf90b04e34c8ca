"""Events and calls as lines for people, and runs as JSON for programs."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from handrail.cli import escape
from handrail.core import events as e
from handrail.core import exact_json, notices
from handrail.core.run import Call, Run
from handrail.core.text import shorten
from handrail.core.values import Figure, Origin

_COLOURS = {
    "green": ("allowed", "approved", "result", "answer"),
    "yellow": ("waiting", "unknown", "retry", "late", "sent back"),
    "red": ("refused", "error", "failed", "cancelled"),
}


def line(event: e.Event, width: int | None = 300) -> str | None:
    """One step, or None for an event that says nothing new."""
    if (parts := _parts(event)) is None:
        return None
    label, text = parts
    colour = next((colour for colour, labels in _COLOURS.items() if label in labels), "cyan")
    number = f"[{event.call_id.rpartition('-')[2]}] " if isinstance(event, e.CallEvent) else ""
    shown = escape.exact(shorten(text, width) if width else text)
    return f"{click.style(f'{label:>9}', fg=colour)}  {number}{shown}"


def _parts(event: e.Event) -> tuple[str, str] | None:
    by = f" by {who}" if (who := getattr(event, "by", None)) else ""
    match event:
        case e.RunStarted():
            return "run", f"{event.run_id} on {event.model}: {event.prompt}"
        case e.RunResumed():
            return "resumed", f"on {event.model}"
        case e.ModelReplied(reply=reply) if reply.calls and reply.text.strip():
            return "model", reply.text
        case e.ModelReminded() if event.unsourced:
            return "sent back", "the answer had a figure with no source"
        case e.ModelReminded():
            return "reminder", event.text
        case e.ToolsOffered():
            return "tools", ", ".join(spec.name for spec in event.tools)
        case e.HistoryCompacted():
            sizes = (f"{name} {size}" for name, size in asdict(event.cut).items() if size)
            return "compacted", f"the model is shown less ({', '.join(sizes)})"
        case e.CallDelegated():
            return "delegated", f"to run {event.run_id}"
        case e.CallRequested():
            return "request", f"{event.name} {event.arguments}"
        case e.CallAllowed():
            return "allowed", event.reason
        case e.CallHeld():
            return "waiting", event.reason
        case e.CallEdited():
            return "edited", f"by {event.by}: {event.arguments}"
        case e.CallApproved():
            return "approved", f"by {event.by}" + (f": {event.note}" if event.note else "")
        case e.CallRefused():
            return (
                "refused",
                f"{event.cause}{by}{event.rule and ' by '}{event.rule}: {event.result}",
            )
        case e.CallEnded():
            label = "result" if isinstance(event, e.CallSucceeded) else "error"
            return label, (f"settled{by}: " if by else "") + (event.whole or event.result)
        case e.CallLost():
            return "unknown", event.reason
        case e.RetryOrdered():
            return "retry", f"ordered{by}" if by else "it is safe to start again"
        case e.LateOutcome():
            return "late", f"an earlier attempt ended ({event.outcome}): {event.detail}"
        case e.RunFinished():
            return "answer", marked(event.text, [each for each in event.figures if not each.source])
        case e.RunFailed():
            return "failed", event.error
        case e.RunCancelled():
            return "cancelled", by.strip()
    return None


def marked(text: str, unsourced: Sequence[Figure]) -> str:
    cuts = [0, *(figure.end for figure in unsourced), len(text)]
    return " [unsourced]".join(text[start:end] for start, end in itertools.pairwise(cuts))


def caveats(run: Run) -> list[str]:
    """What must be read beside an answer, whatever that says."""
    lines = []
    if figures := list(dict.fromkeys(figure.text for figure in run.unsourced)):
        lines.append(
            f"Unsourced: {'; '.join(figures)}. Not from you, the instructions or a result."
        )
    for call in run.failures:
        what = f"was not run ({call.refusal})" if call.refusal else "failed"
        why = notices.reason_in(call.result or "")
        lines.append(f"{call.name} {what}: {shorten(' '.join(why.split()), 300)}")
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
        escape.exact(f"Target {each.value} ({each.parameter}): {_source(each)}.")
        for each in call.origins
    )
    lines += (
        escape.exact(f"Unsourced: {each.text} ({each.parameter}) is not from the user or a result.")
        for each in call.unsourced
    )
    if (
        needs := [" or ".join(group) for group in call.terms.roles]
        + ["not the requester"] * call.terms.not_requester
    ):
        lines.append(escape.exact(f"Who may decide: {'; '.join(needs)}."))
    lines.append(f"Why: {escape.exact(call.reason)}.")
    if call.status == "waiting" and call.expires:
        lines[-1] += f" The request expires on {moment(call.expires)}."
    return "\n".join(lines)


def _source(origin: Origin) -> str:
    return {
        "user": "typed by the user",
        "listed": "on the allow-list",
        "attached": "not typed by the user; it is in attached text",
        "result": f"not typed by the user; first seen in {origin.tool} ({origin.call_id})",
        "none": "not typed by the user as it stands, and in no result",
    }[origin.source]


def moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"


def call_data(call: Call) -> dict[str, Any]:
    keys = ("id", "name", "arguments", "status", "reason", "result", "run_id", "rule", "preview")
    lists = {key: list(map(asdict, getattr(call, key))) for key in ("origins", "unsourced")}
    return {key: getattr(call, key) for key in keys} | lists


def run_data(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "status": run.status,
        "text": run.text,
        "sources": list(map(asdict, run.sources)),
        "unsourced": list(map(asdict, run.unsourced)),
        "calls": [call_data(call) for call in run.calls],
        "pending": [call_data(call) for call in run.pending],
        "usage": asdict(run.usage),
        "error": run.error,
    }


def as_json(data: Any) -> str:
    """Numbers keep all their digits, and nothing but ASCII is printed."""
    return re.sub(r"[^ -~]", lambda found: json.dumps(found[0])[1:-1], exact_json.dumps(data))
