"""The answers that code gives without the model, which would only get them wrong."""

import re
from collections.abc import Iterator
from typing import Any

from handrail.models.local import relevance
from handrail.models.local.exchanges import Done
from handrail.models.local.known import leaves
from handrail.models.local.prompts import facts, flat
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted
from handrail.text import currencies, notices
from handrail.text.local_notices import Phrases
from handrail.text.words import FILLERS, words

_MAX_LISTED = 10
_MAX_SHOWN = 800
_WANTING_ALL = {"all", "every", "list", "many", "tous", "toutes", "liste"}
_NAME = re.compile(r"(?<=[a-zà-ÿ,] )([A-ZÀ-Ý][a-zà-ÿ]{2,})(?=( \w+)?)")


def without_a_model(turn: Turn, incomplete: list[Vetted], phrases: Phrases) -> str | None:
    if incomplete and incomplete[0].is_unordered:
        return phrases.not_done
    if incomplete and incomplete[0].lacking:
        names = (name.replace("_", " ") for name in incomplete[0].lacking)
        return phrases.missing.format(values=", ".join(names))
    if records := namesakes(turn):
        return phrases.several.format(
            facts="\n".join(f"- {flat(each, phrases.thousands)}" for each in records)
        )
    fruitful = [each for each in turn.succeeded if not each.is_empty]
    has_failed_effect = any(each.name in turn.request.effects for each in turn.failed)
    if has_failed_effect or (turn.failed and all(x.step < turn.failed[-1].step for x in fruitful)):
        # A failure's own figures have no source. The whole error is among the run's failures.
        reasons = (_sourced(notices.reason_in(each.text), turn) for each in turn.unresolved)
        lines = [*dict.fromkeys(reasons), facts(fruitful, phrases)[:_MAX_SHOWN]]
        opening = phrases.partly if fruitful else phrases.apology
        return opening.format(facts="\n".join(filter(None, lines))).strip()
    if turn.done and all(
        each.name in turn.request.effects and not each.is_error for each in turn.done
    ):
        lines = [
            f"{each.name.replace('_', ' ')}: {flat(each.value)[:_MAX_SHOWN]}" for each in turn.done
        ]
        return phrases.done.format(facts="\n".join(lines))
    # A third try would give the same words, so the figure is left for grounding to take out.
    if turn.was_just_returned and len(turn.returned) > 1:
        found = phrases.found.format(facts=facts(turn.succeeded, phrases)[:_MAX_SHOWN])
        return f"{turn.returned[-1]}\n{found}" if turn.succeeded else turn.returned[-1]
    return None


def completed(answer: str, turn: Turn, phrases: Phrases) -> str:
    """Add the results to an answer, or replace it, if it omits what was asked or invents a name."""
    figures = turn.evidence.trace(answer)
    if any(not figure.source for figure in figures):
        return answer  # grounding deals with it
    last = [each for each in turn.succeeded if each.step == turn.succeeded[-1].step]
    ignored = [
        each
        for each in turn.succeeded
        if _skips_a_field(each, answer, turn, each in last)
        or (each in last and _is_ignored(each, answer, turn))
    ]
    if strange_names(answer, turn):
        ignored = turn.succeeded
    if not ignored:
        return answer
    if all(each.is_empty for each in turn.succeeded):
        return phrases.nothing
    found = phrases.found.format(facts=facts(ignored, phrases)[:_MAX_SHOWN])
    return found if len(ignored) == len(turn.succeeded) else f"{answer}\n{found}"


def strange_names(answer: str, turn: Turn) -> list[str]:
    """Return the names in an answer that appear nowhere in the conversation."""
    request, rest = turn.request, answer
    for figure in turn.evidence.trace(answer):
        rest = rest.replace(figure.text, "0")
    said = stems(" ".join([request.instructions, *(each.text for each in request.messages)]))
    said = said.union(*map(relevance.vocabulary, turn.tools))
    return [
        name
        for name, following in _NAME.findall(rest)
        if turn.succeeded
        and not any(known[:4] == own[:4] for own in stems(name) for known in said)
        and stems(name)
        and not currencies.named_in(f"{name} {following}")
    ]


def _skips_a_field(call: Done, answer: str, turn: Turn, is_last: bool) -> bool:
    """Whether the answer omits a name or code that was asked for and that the result holds."""
    outright = " ".join(re.findall(r"(?i)\b(?:which|what|quel\w*) (\w+)", turn.question))
    asked = turn.asked if is_last else stems(outright)
    return any(
        set() < stems(key) <= asked
        and re.fullmatch(r"[A-Z]+\d+|[A-Z][a-z]+( [A-Z][a-z]+)*", str(value))
        and isinstance(value, str)
        and not set(words(value)) <= set(words(answer))
        for key, value in (call.value.items() if isinstance(call.value, dict) else ())
    )


def _is_ignored(call: Done, answer: str, turn: Turn) -> bool:
    said = set(words(answer))
    cited = {each.call_id for each in turn.evidence.trace(answer)}
    older = {each.wire_id for each in turn.recalled if each.name == call.name}
    if not turn.compares and cited & older:
        return True  # it has the last question's figure instead
    news = set(words(" ".join(_values(call.value)))) - set(words(turn.question)) - FILLERS
    return bool(news) and not (news & said or call.wire_id in cited)


def _values(value: Any) -> list[str]:
    return [text for _, text in leaves(value)]


def namesakes(turn: Turn) -> list[dict[str, Any]]:
    """Return the records that match a looked-up name, unless the question picks out one of them."""
    asked = set(words(turn.question))
    for call in () if asked & _WANTING_ALL else turn.succeeded:
        for records in _lists(call.value):
            labels = [_label(record, call) for record in records]
            alike = [record for record, label in zip(records, labels, strict=True) if label]
            if len(alike) > 1 and sum(bool(label) and label <= asked for label in labels) != 1:
                return alike[:_MAX_LISTED]
    return []


def _lists(value: Any) -> Iterator[list[dict[str, Any]]]:
    for each in value.values() if isinstance(value, dict) else [value]:
        if isinstance(each, list) and all(isinstance(item, dict) for item in each):
            yield each


def _label(record: dict[str, Any], call: Done) -> set[str]:
    """Return the words of the record's name, if the call asked for that name."""
    sought = [set(words(each)) for each in call.arguments.values() if isinstance(each, str)]
    names = (
        set(words(str(v)))
        for key, v in record.items()
        if {"name", "nom", "title"} & set(words(key))
    )
    return next((name for name in names if any(each and each <= name for each in sought)), set())


def _sourced(reason: str, turn: Turn) -> str:
    parts = re.split(r"(?<=[.?!:])\s+|\s+(?=\()", reason[:_MAX_SHOWN])
    return " ".join(part for part in parts if all(f.source for f in turn.evidence.trace(part)))
