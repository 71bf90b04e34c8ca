"""Finding a traced figure again in its source, so that a reader can be shown it there."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail.core.run import Run
from handrail.core.values import Figure
from handrail.grounding.facts import Facts
from handrail.grounding.markdown import figures_in
from handrail.grounding.mentions import Mention, mentions
from handrail.grounding.tables import Cell, Table
from handrail.text import exact_json

MOST_CHARACTERS = 200_000
"""How much of a source is searched."""
_AROUND = 200
_DEEPEST = 20


class InRecord(NamedTuple):
    fields: dict[str, Any]
    field: str


class InPassage(NamedTuple):
    before: str
    text: str
    after: str


def locate(
    figure: Figure, answer: str, source: str, arguments: dict[str, Any]
) -> InRecord | InPassage | None:
    """Return where a figure of `answer` stands in `source`, the result of a call or a text."""
    if not (claim := _claim(figure, answer)):
        return None
    source = source[:MOST_CHARACTERS]
    # A record may take its title from the arguments, but not from those that a person approved.
    for asked in (arguments, {}):
        for cell in Table([source], asked, "point").holding(claim):
            is_named = (cell.record.title, cell.field.name) == (figure.record, figure.field)
            if is_named or not figure.is_confirmed:
                return _in_record(cell)
    return _in_passage(claim, source)


def repeated(figure: Figure, answer: str, delegate: Run) -> Figure | None:
    """Return the figure in a delegate's answer that `figure` repeats."""
    claim = _claim(figure, answer)
    return next((x for x in delegate.sources if claim and Facts([x.text]).has(claim)), None)


def _claim(figure: Figure, answer: str) -> Mention | None:
    return next((each for each in figures_in(answer) if each.start == figure.start), None)


def _in_record(cell: Cell) -> InRecord:
    path, data = cell.record.data or ((), {})
    fields = dict(_flat(path, data, cell.field.name))
    fields.setdefault(cell.field.name, cell.text)
    return InRecord(fields, cell.field.name)


def _flat(path: tuple[str, ...], data: dict[str, Any], wanted: str) -> Iterator[tuple[str, Any]]:
    """Yield the fields by their dotted names, opening the objects that lead to `wanted`."""
    for key, value in data.items():
        name = ".".join((*path, key))
        if isinstance(value, dict) and wanted.startswith(f"{name}."):
            yield from _flat((*path, key), value, wanted)
        else:
            yield name, value


def _in_passage(claim: Mention, source: str) -> InPassage | None:
    states_it = functools.cache(lambda written: Facts([written]).has(claim))
    for text in _texts(source, 0):
        for each in mentions(text):
            if states_it(written := text[each.start : each.end]):
                before, after = text[: each.start], text[each.end :]
                return InPassage(
                    "…" * (len(before) > _AROUND) + before[-_AROUND:],
                    written,
                    after[:_AROUND] + "…" * (len(after) > _AROUND),
                )
    return None


def _texts(value: Any, depth: int) -> Iterator[str]:
    """Yield the strings inside JSON, or else the text itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        with contextlib.suppress(ValueError):
            value = exact_json.loads(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < _DEEPEST:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth + 1)
