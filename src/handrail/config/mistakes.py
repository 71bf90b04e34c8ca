"""Saying what is wrong in the file, and what was probably meant."""

import typing
from collections.abc import Iterable, Iterator
from typing import Any

from rapidfuzz import fuzz, process

from handrail.config import shape


def suggestion(given: str, known: Iterable[str]) -> str:
    names = list(known)
    near = process.extractOne(given.lower(), names, scorer=fuzz.WRatio, score_cutoff=70)
    return f" Did you mean {near[0]}?" if near else f" Use one of: {', '.join(names)}."


def describe(problem: Any) -> str:
    """One of pydantic's errors. It never repeats the value, which may be a secret."""
    steps = problem["loc"]
    where = " ".join(str(step + 1) if isinstance(step, int) else step for step in steps)
    if problem["type"] == "extra_forbidden":
        return f"{where}: is not a known key.{_meant(steps)}"
    if problem["type"] == "list_type" and len(steps) == 1:
        return f"{where}: needs double brackets: [[{where}]]"
    return f"{where}: {'is missing' if problem['type'] == 'missing' else problem['msg']}"


def _meant(steps: tuple[Any, ...]) -> str:
    table: type[shape.Table] = shape.Document
    for step in steps[:-1]:
        if field := table.model_fields.get(step):
            table = next(_tables(field.annotation), table)
    homes = [
        name
        for name, field in shape.Document.model_fields.items()
        if any(steps[-1] in inner.model_fields for inner in _tables(field.annotation))
    ]
    if len(homes) == 1 or homes[:1] == ["agent"]:
        return f" It belongs under [{homes[0]}]."
    return suggestion(steps[-1], table.model_fields)


def _tables(annotation: Any) -> Iterator[type[shape.Table]]:
    if typing.get_origin(annotation):
        for part in typing.get_args(annotation):
            yield from _tables(part)
    elif isinstance(annotation, type) and issubclass(annotation, shape.Table):
        yield annotation
