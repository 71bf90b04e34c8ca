"""The templates and their filters. Every value that they are given is escaped."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from handrail.console import access, markdown, readable
from handrail.core import events as e
from handrail.core.run import Call, Run, run_id_of
from handrail.policy import budgets, targets
from handrail.text import escape, exact_json
from handrail.text.strings import shorten
from handrail.views import batches, narration, plain

_LINE = 64
_LONGEST_TEXT = 20_000
_COLOURS = 4
_TONES = {
    **dict.fromkeys(["done", "succeeded", "read"], "good"),
    **dict.fromkeys(["write", "warning"], "open"),
    **{"irreversible": "bad", **narration.TONES},
}


@dataclass(frozen=True)
class Row:
    """One line of a run's timeline."""

    event: e.Event
    label: str
    text: str
    seconds: float
    tokens: str = ""


def timeline(run: Run) -> list[Row]:
    rows = []
    for event in run.events:
        seconds, told = getattr(event, "seconds", 0), narration.told(event)
        if isinstance(event, e.ModelReplied):
            reply, used = event.reply, event.reply.usage
            names = ", ".join(call.name for call in reply.calls)
            text = f"{reply.text}\nasks for {names}".strip() if names else "replies in words"
            tokens = f"{used.input_tokens:,} in, {used.output_tokens:,} out"
            rows.append(Row(event, "model", text, seconds, tokens if used.total_tokens else ""))
        elif isinstance(event, e.RunStarted):
            rows.append(Row(event, "question", f"{event.prompt}\n{event.untrusted}".strip(), 0))
        elif told:
            rows.append(Row(event, *told, seconds))
    return rows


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


def colour(wire_id: str, ids: Sequence[str]) -> int:
    return ids.index(wire_id) % _COLOURS if wire_id in ids else 0


def pretty(value: Any, ids: Sequence[str] = (), depth: int = 0) -> Markup:
    """Render indented JSON, highlighting each of `ids`."""
    if not isinstance(value, dict | list | tuple):
        short = shorten(value, _LONGEST_TEXT) if isinstance(value, str) else value
        text = escape.exact(exact_json.dumps(short))
        if isinstance(value, str) and value in ids:
            mark = Markup('<mark class="pair pair-{}" data-pair="{}">{}</mark>')
            return mark.format(colour(value, ids), value, text)
        return Markup.escape(text)
    keys = (Markup('<span class="key">{}</span>: ').format(pretty(key)) for key in value)
    is_object = isinstance(value, dict)
    items = value.values() if isinstance(value, dict) else value
    parts = [
        key + pretty(item, ids, depth + 1)
        for key, item in zip(keys if is_object else itertools.repeat(""), items, strict=False)
    ]
    opening, closing = "{}" if is_object else "[]"
    is_small = sum(map(len, parts)) < 10 * _LINE
    if not parts or (is_small and len(exact_json.dumps(value)) + 2 * depth <= _LINE):
        return opening + Markup(", ").join(parts) + closing
    indent = "\n" + "  " * depth
    return f"{opening}{indent}  " + Markup(f",{indent}  ").join(parts) + f"{indent}{closing}"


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
templates.filters |= {
    **{each.__name__: each for each in (timeline, question, remarks, colour)},
    **{each.__name__: each for each in (pretty, duration, moment)},
    **{
        each.__name__: each
        for each in (narration.provenance, narration.failure, narration.deciders)
    },
    **{each.__name__: each for each in (narration.heading, narration.progress, narration.person)},
    **{
        each.__name__: each for each in (narration.asks_to_confirm, access.objection, plain.version)
    },
    **{each.__name__: each for each in (batches.entries, batches.grouped, batches.table)},
    **{each.__name__: each for each in (narration.alarm, narration.challenge, narration.reach)},
    **{each.__name__: each for each in (narration.requester, narration.unsourced)},
    **{each.__name__: each for each in (aimed_at, amounts)},
    "batch_heading": batches.heading,
    "standing": narration.standing,
    **{x.__name__: x for x in (narration.objections, narration.source, narration.sources)},
    "markdown": markdown.render,
    "listed_sources": markdown.listed_sources,
    "readable": readable.readable,
    "exact": escape.exact,
    "json": exact_json.dumps,
    "run_id": run_id_of,
    "shorten": shorten,
    "tone": lambda word: _TONES.get(word, ""),
    "count": "{:,}".format,
    "part": lambda text: quote(text, safe=""),
}
