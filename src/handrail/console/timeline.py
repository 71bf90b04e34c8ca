"""The lines of a run's timeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from handrail.core import events as e
from handrail.core.run import Run
from handrail.text import costs
from handrail.views import narration


@dataclass(frozen=True)
class Row:
    event: e.Event
    at: datetime | None
    """None for a lapse that is not yet recorded, and has no time of its own."""
    label: str
    text: str
    seconds: float
    tokens: str = ""


def timeline(run: Run, recorded: int) -> Iterator[Row]:
    """Only the first `recorded` events are in the journal. The others are lapses."""
    for number, event in enumerate(run.events):
        at = _time(run, event, is_recorded=number < recorded)
        seconds = getattr(event, "seconds", 0)
        if isinstance(event, e.ModelReplied):
            reply, used = event.reply, event.reply.usage
            names = ", ".join(call.name for call in reply.calls)
            text = f"{reply.text}\nasks for {names}".strip() if names else "replies in words"
            tokens = f"{used.input_tokens:,} in, {used.output_tokens:,} out"
            tokens += f", {costs.readable(used.cost)}" if used.cost else ""
            yield Row(event, at, "model", text, seconds, tokens if used.total_tokens else "")
        elif isinstance(event, e.RunStarted):
            yield Row(event, at, "question", f"{event.prompt}\n{event.untrusted}".strip(), 0)
        elif told := narration.told(event):
            label, text = told
            if isinstance(event, e.RetryOrdered) and event.note not in text:
                text += f": {event.note}"
            yield Row(event, at, label, text, seconds)


def _time(run: Run, event: e.Event, is_recorded: bool) -> datetime | None:
    """An approval expires when its time is up, and not when some process notices."""
    if isinstance(event, e.CallRefused) and event.cause == "expired":
        return min(event.at, run.call(event.call_id).expires or event.at)
    return event.at if is_recorded else None
