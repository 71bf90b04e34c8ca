"""The chat that the model reads: worked examples, the real tools, and then the conversation."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from handrail.core.values import ToolSpec
from handrail.formats.prompted import defused, outline
from handrail.formats.wire import Json
from handrail.models.local.turn import Done, Exchange, Turn
from handrail.text import exact_json, local_notices, notices
from handrail.text.references import resolved

Chat = list[Json]
_MAX_DEPTH = 20
_MANY = 5


@dataclass(frozen=True)
class Prompt:
    chat: Chat
    begun: str = ""
    """The start of the reply, which the model continues."""
    grammar: str = ""
    lasting: Chat | None = None
    """The start of the chat, which may be kept on disk once the model has read it."""


def opening(turn: Turn) -> Chat:
    """Return the chat up to the instructions. It holds none of the user's words."""
    lines = [local_notices.NEW_TOOLS]
    for heading, acts in ((local_notices.READS, False), (local_notices.EFFECTS, True)):
        listed = [_tool_line(spec) for spec in turn.tools if turn.acts(spec.name) == acts]
        lines += [heading, *listed] if listed else []
    said = [*local_notices.EXAMPLES, defused("\n".join(lines)), local_notices.READY]
    turns = zip(itertools.cycle(["user", "assistant"]), said)
    return _chat([("system", local_notices.SYSTEM), *turns])


def with_tools(turn: Turn) -> Chat:
    instructions = defused(turn.request.instructions)
    told = [("user", instructions), ("assistant", local_notices.READY)] if instructions else []
    said = (x for each in (*turn.earlier, turn.current) for x in _said(each))
    return [*opening(turn), *_chat([*told, *said])]


def without_tools(turn: Turn, language: str | None) -> Chat:
    system = f"{local_notices.without_tools(language)}\n\n{turn.request.instructions}".strip()
    said = (x for each in (*turn.earlier, turn.current) for x in _said(each, is_plain=True))
    return _chat([("system", system + local_notices.NO_REASONING), *said])


def _chat(said: Iterable[tuple[str, str]]) -> Chat:
    """Join what one role says in a row, since many chat templates want the roles to alternate."""
    runs = itertools.groupby(said, key=lambda pair: pair[0])
    return [{"role": role, "content": "\n\n".join(x for _, x in run)} for role, run in runs]


def _said(exchange: Exchange, is_plain: bool = False) -> Iterator[tuple[str, str]]:
    yield "user", defused(exchange.said)
    for step in exchange.steps:
        calls = [f"Call: {x.name} {exact_json.dumps(x.arguments)}" for x in step.done]
        action = "\n".join(calls) or step.reply.text
        yield "assistant", defused(action if is_plain else step.reasoning + action)
        if step.done:
            labels = [label(x) if len(step.done) > 1 else "" for x in step.done]
            results = map(local_notices.result, map(outcome, step.done), labels)
            yield "user", defused("\n".join(results))


def label(call: Done) -> str:
    """Name a call by its values. For a list of conditions, each one's last part is its value."""
    given = (
        x for each in call.arguments.values() for x in (each if isinstance(each, list) else [each])
    )
    values = [next(reversed(x.values()), "") if isinstance(x, dict) else x for x in given]
    return flat(values)[:100] if values else call.name


def outcome(call: Done) -> str:
    failure = f"{local_notices.FAILED}: {notices.reason_in(call.text)}"
    return failure if call.is_error else flat(call.value) + _tally(call.value)


def _tally(value: Any) -> str:
    """Count a list's records, and each value that they share, since the model miscounts."""
    parts = list(value.values()) if isinstance(value, dict) else [value]
    rows, *beside = sorted(parts, key=lambda x: not isinstance(x, list)) or [None]
    if not isinstance(rows, list) or len(rows) < _MANY or any(isinstance(x, int) for x in beside):
        return ""  # a number beside the list may say that it is only a part
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key, each in (x for row in rows if isinstance(row, dict) for x in row.items()):
        counts[key].update([flat(each)] if isinstance(each, str | bool) else [])
    shared = {key: x for key, x in counts.items() if 1 < len(x) <= min(len(rows) / 2, _MANY)}
    return local_notices.tally(len(rows), shared)


def flat(value: Any, depth: int = 0) -> str:
    """Write JSON as plain words with a record to a line, which costs far fewer tokens."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        fields = (f"{key.replace('_', ' ')}: {flat(x, depth + 1)}" for key, x in value.items())
        return ", ".join(fields).replace(": \n", ":\n")
    if isinstance(value, list) and value and depth < _MAX_DEPTH:
        items = [flat(item, depth + 1) for item in value]
        is_table = len(items) > 1 and isinstance(value[0], dict)
        return "".join(f"\n{item}" for item in items) if is_table else "; ".join(items)
    return value if isinstance(value, str) else exact_json.dumps(value)


def summary(spec: ToolSpec) -> str:
    """Return the first paragraph alone: a small model reads "not for X" as "for X"."""
    return " ".join(spec.description.strip().partition("\n\n")[0].split())


def _tool_line(spec: ToolSpec) -> str:
    schema, names, hints = resolved(spec.input_schema, spec.input_schema), [], []
    for name, given in schema.get("properties", {}).items():
        part = resolved(given, spec.input_schema)
        names.append(name if name in schema.get("required", ()) else f"{name}?")
        is_plain = "enum" not in part and part.get("type") in ("string", "integer", "number")
        shape = "" if is_plain else f" ({outline(part, spec.input_schema)})"
        shape = shape.replace('"', "").replace(" | ", "|")  # fewer tokens to read
        if shape or part.get("description"):
            hints.append(f"{name}{shape}: {part.get('description', '')}".removesuffix(": "))
    line = f"- {spec.name}({', '.join(names)}): {summary(spec)} {' '.join(hints)}"
    return " ".join(line.split())
