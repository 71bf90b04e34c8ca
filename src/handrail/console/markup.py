"""The templates and their filters. Every value that they are given is escaped."""

import math
from datetime import datetime
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from handrail.console import access, markdown, pretty, readable
from handrail.core import events as e
from handrail.core.run import Call, Run, run_id_of
from handrail.policy import budgets, targets
from handrail.text import costs, escape, exact_json, notices
from handrail.text.strings import shorten
from handrail.views import account, batches, narration, plain

_TONES = {
    **dict.fromkeys(["done", "succeeded", "read"], "good"),
    **dict.fromkeys(["write", "warning", "succeeded late", "under way"], "open"),
    **dict.fromkeys(["rejected", "expired"], "bad"),
    **{"irreversible": "bad", **narration.TONES},
}


def question(run: Run) -> str:
    return (run.words or [run.start.prompt])[-1] or narration.title(run) or f"Run {run.id}"


def remarks(run: Run) -> dict[str, str]:
    """Return the text that the model wrote with each batch of calls, by the batch's first call."""
    texts = [event.reply.text for event in run.events if isinstance(event, e.ModelReplied)]
    first = {call.step: call.id for call in reversed(run.calls)}
    return {first[step]: text for step, text in enumerate(texts, 1) if text and step in first}


def aimed_at(call: Call) -> list[str]:
    return [each.text for each in targets.declared(call)]


def amounts(call: Call) -> list[str]:
    """The arguments on which a grant can set a limit."""
    names = (name for name in call.arguments if name not in call.declaration.targets)
    return [name for name in names if budgets.amount(call, name) is not None]


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{math.ceil(seconds * 1000)} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def moment(at: datetime, kind: str = "date") -> Markup:
    """Render a time, which the page's script converts to the reader's time zone."""
    text = f"{at:%H:%M:%S}" if kind == "time" else f"{at:%Y-%m-%d %H:%M} UTC"
    return Markup('<time datetime="{}" data-kind="{}">{}</time>').format(at.isoformat(), kind, text)


def _visible(value: Any) -> Any:
    """Escape control characters, so that no text can hide or reverse the text beside it."""
    if type(value) is not str or (value.isascii() and value.isprintable()):
        return value
    return escape.prose(value)


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("handrail.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS = (
    *(question, remarks, duration, moment, aimed_at, amounts),
    *(pretty.colour, pretty.pretty, shorten),
    *(narration.provenance, narration.failure, narration.deciders, narration.heading),
    *(narration.progress, narration.person, narration.asks_to_confirm, narration.held_up),
    *(narration.alarm, narration.challenge, narration.reach, narration.requester),
    *(narration.unsourced, narration.standing, narration.objections, narration.source),
    *(batches.entries, batches.grouped, batches.table, account.acts, account.outcome, account.gist),
    *(access.objection, plain.version, notices.attached_in),
    *(markdown.listed_sources, readable.readable, escape.exact),
)
templates.filters |= {each.__name__: each for each in _FILTERS} | {
    "batch_heading": batches.heading,
    "markdown": markdown.render,
    "json": exact_json.dumps,
    "run_id": run_id_of,
    "tone": lambda word: _TONES.get(word, ""),
    "count": "{:,}".format,
    "cost": costs.readable,
    "part": lambda text: quote(text, safe=""),
}
