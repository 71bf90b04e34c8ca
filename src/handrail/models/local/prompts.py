"""The two prompts of a small model: one to choose calls, and one to word an answer."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from handrail.formats import adapt
from handrail.formats.prompted import defused
from handrail.formats.wire import Json
from handrail.models.local import restating
from handrail.models.local.exchanges import Done
from handrail.models.local.grammar import INLINED, written
from handrail.models.local.relevance import summary
from handrail.models.local.turn import Turn
from handrail.text import exact_json, local_notices, notices
from handrail.text.local_notices import Phrases, Quiz
from handrail.text.words import words

_MAX_DEPTH = 20
_GIST = 400
_LABELS = {"id", "number", "no", "code", "zip", "postcode", "phone", "reference", "ref"}
_KEPT = ("type", "description", "enum", "const", "format", "required", "default")


def tools_prefix(turn: Turn) -> str:
    """Return the system prompt that lists the tools. It is constant, so that it can be cached."""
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
    """Build the prompt for choosing calls. Earlier answers appear as calls: prose invites prose."""
    system = "\n\n".join(filter(None, [tools_prefix(turn), turn.request.instructions]))
    chat, unfinished = [{"role": "system", "content": system}], ""
    known: list[str] = []
    for each, following in itertools.pairwise([*turn.earlier, turn.current]):
        asked, unfinished = unfinished + each.said, ""
        if calls := each.telling(turn.request.effects):
            chat = continued(chat, local_notices.with_known(asked, known))
            chat = answered(chat, written(((x.name, x.arguments) for x in calls), turn.form))
            known = [facts(calls, local_notices.ENGLISH, to_be_read=False)]
        elif restating.completes(following, each, turn.request):
            unfinished = f"{asked} "
        else:
            known.append(local_notices.said_before(gist(asked), gist(each.answer)))
    question = unfinished + question if question == turn.message else question
    # A failed lookup is shown only if it is to be mended. Otherwise the model copies it.
    shown = (
        x for x in turn.failed if notices.was_invalid(x.text) or x.name in turn.request.effects
    )
    known.append(facts([*turn.succeeded, *shown], local_notices.ENGLISH, to_be_read=False))
    return continued(chat, local_notices.with_known(question, known))


def answered(chat: list[Json], said: str) -> list[Json]:
    return [*chat, {"role": "assistant", "content": said}]


def continued(chat: list[Json], question: str) -> list[Json]:
    return [*chat, {"role": "user", "content": defused(question)}]


def to_answer(turn: Turn, phrases: Phrases) -> list[Json]:
    system = "\n\n".join(filter(None, [phrases.system, turn.request.instructions]))
    chat = [{"role": "system", "content": system}]
    # A restated question needs no history, from which the model would copy the old figure.
    for each in turn.earlier if turn.question == turn.message else ():
        known = facts(each.telling(turn.request.effects), phrases)
        chat = continued(chat, f"{each.said}\n\n{known}".strip())
        chat = answered(chat, defused(each.answer or phrases.failed))
    known = facts([*turn.succeeded, *turn.unresolved], phrases)
    question = turn.question + f"\n{phrases.copy_exactly}" * turn.was_just_returned
    question = phrases.with_facts.format(facts=known, question=question) if known else question
    return continued(chat, question)


def to_judge(quiz: Quiz, subject: str) -> list[Json]:
    chat = [{"role": "system", "content": quiz.system}]
    for example, word in quiz.examples:
        chat += [{"role": "user", "content": example}, {"role": "assistant", "content": word}]
    return [*chat, {"role": "user", "content": defused(subject)}]


def gist(question: str) -> str:
    """Shorten a long message to its two ends, where the request usually is."""
    return question if len(question) <= 2 * _GIST else f"{question[:_GIST]} … {question[-_GIST:]}"


def facts(calls: Iterable[Done], phrases: Phrases, *, to_be_read: bool = True) -> str:
    lines, mark = [], phrases.thousands if to_be_read else ""
    for call in calls:
        text = notices.reason_in(call.text) if call.is_error else flat(call.value, mark)
        label = f"{call.name.replace('_', ' ')} ({flat(list(call.arguments.values()))[:200]})"
        lines.append(f"- {label}: {f'{phrases.failed}: ' * call.is_error}{text}")
    return "\n".join(lines)


def flat(value: Any, thousands: str = "", depth: int = 0) -> str:
    """Write JSON as plain words, which cost fewer tokens and are not echoed back as JSON."""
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
    """Return the schema without bounds, which the gate enforces and which confuse a small model."""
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
