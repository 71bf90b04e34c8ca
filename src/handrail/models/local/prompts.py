"""The two prompts of a small model: one to choose calls, and one to word an answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from handrail.core import exact_json, local_notices, notices
from handrail.core.local_notices import Phrases, Quiz
from handrail.core.messages import Message, Reply, ToolResult, UserMessage
from handrail.core.words import words
from handrail.formats import adapt
from handrail.formats.prompted import defused
from handrail.formats.wire import Json
from handrail.models.local.grammar import INLINED
from handrail.models.local.relevance import summary
from handrail.models.local.turn import Done, Turn, calls_in, sends_back

_MAX_DEPTH = 20
_GIST = 400
_LABELS = {"id", "number", "no", "code", "zip", "postcode", "phone", "reference", "ref"}
_KEPT = ("type", "description", "enum", "const", "format", "required", "default")


def tools_prefix(turn: Turn) -> str:
    """The same for every question, so that it need be read only once."""
    listed = [
        {
            "type": "function",
            "function": {
                "name": spec.name,
                "description": summary(spec),
                "parameters": _brief(adapt.adapted(spec.input_schema, INLINED)),
            },
        }
        for spec in turn.listed
    ]
    return local_notices.choosing(defused(exact_json.dumps(listed)), turn.form)


def to_choose(turn: Turn, question: str) -> list[Json]:
    system = "\n\n".join(filter(None, [tools_prefix(turn), turn.request.instructions]))
    # A failed lookup is shown only if it is to be mended. Otherwise the model copies it.
    shown = (
        x for x in turn.failed if notices.was_invalid(x.text) or x.name in turn.request.effects
    )
    known = facts(
        [*turn.succeeded, *shown],
        local_notices.ENGLISH,
        to_be_read=False,
    )
    question = local_notices.with_known(question, known) if known else question
    return _chat(system, turn.earlier, question, local_notices.ENGLISH)


def answered(chat: list[Json], said: str) -> list[Json]:
    return [*chat, {"role": "assistant", "content": said}]


def continued(chat: list[Json], question: str) -> list[Json]:
    return [*chat, {"role": "user", "content": defused(question)}]


def to_answer(turn: Turn, phrases: Phrases) -> list[Json]:
    system = "\n\n".join(filter(None, [phrases.system, turn.request.instructions]))
    known = facts([*turn.succeeded, *turn.unresolved], phrases)
    question = turn.question + f"\n{phrases.copy_exactly}" * turn.was_just_returned
    question = phrases.with_facts.format(facts=known, question=question) if known else question
    return _chat(system, turn.earlier, question, phrases)


def to_judge(quiz: Quiz, subject: str) -> list[Json]:
    chat = [{"role": "system", "content": quiz.system}]
    for example, word in quiz.examples:
        chat += [{"role": "user", "content": example}, {"role": "assistant", "content": word}]
    return [*chat, {"role": "user", "content": defused(subject)}]


def gist(question: str) -> str:
    """A long message has its request at one end or the other."""
    return question if len(question) <= 2 * _GIST else f"{question[:_GIST]} … {question[-_GIST:]}"


def _chat(system: str, earlier: Sequence[Message], question: str, phrases: Phrases) -> list[Json]:
    """Roles alternate, as many chat templates demand."""
    chat = [{"role": "system", "content": system}]
    for role, text in (*_exchanges(earlier, phrases), ("user", question)):
        if chat[-1]["role"] == role:
            chat[-1]["content"] += f"\n\n{defused(text)}"
        else:
            chat.append({"role": role, "content": defused(text)})
    return chat


def _exchanges(messages: Sequence[Message], phrases: Phrases) -> Iterator[tuple[str, str]]:
    """Each earlier question with its results, and the answer that was shown."""
    done = iter(calls_in(messages))
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        if isinstance(message, ToolResult):
            yield "user", facts([next(done)], phrases)
        elif isinstance(message, UserMessage) and not message.is_notice:
            yield "user", message.text
        elif isinstance(message, Reply) and not (message.calls or sends_back(following)):
            yield "assistant", message.text


def facts(calls: Iterable[Done], phrases: Phrases, *, to_be_read: bool = True) -> str:
    lines, mark = [], phrases.thousands if to_be_read else ""
    for call in calls:
        text = notices.reason_in(call.text) if call.is_error else flat(call.value, mark)
        label = f"{call.name.replace('_', ' ')} ({flat(list(call.arguments.values()))[:200]})"
        lines.append(f"- {label}: {f'{phrases.failed}: ' * call.is_error}{text}")
    return "\n".join(lines)


def flat(value: Any, thousands: str = "", depth: int = 0) -> str:
    """JSON as words, which cost fewer tokens and are not echoed back as JSON."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        marks = {key: "" if _LABELS & set(words(key)) else thousands for key in value}
        return ", ".join(
            f"{key.replace('_', ' ')}: {flat(item, marks[key], depth + 1)}"
            for key, item in value.items()
        )
    if isinstance(value, list) and value and depth < _MAX_DEPTH:
        return "; ".join(flat(item, thousands, depth + 1) for item in value)
    if isinstance(value, str):
        return value
    # Left to group the digits itself, the model makes 107,177.84 of 10717.784.
    text = exact_json.dumps(value)
    long = re.fullmatch(r"(-?\d{5,15})(\.\d+)?", text)
    return f"{int(long[1]):,}".replace(",", thousands) + (long[2] or "") if long else text


def _brief(schema: Any) -> Any:
    """Without the bounds, which the gate enforces and a small model only stumbles over."""
    if not isinstance(schema, dict):
        return schema
    brief: dict[str, Any] = {}
    for key, part in sorted(schema.items(), key=lambda pair: pair[0] != "type"):
        if key == "properties":
            brief[key] = {name: _brief(each) for name, each in part.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            brief[key] = list(map(_brief, part))
        elif key == "items" or (key in _KEPT and part != ""):
            brief[key] = _brief(part) if key == "items" else part
    return brief
