"""Saying what is wrong in a file that a user wrote, and what was probably meant."""

import typing
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel


def suggestion(given: str, known: Iterable[str]) -> str:
    from rapidfuzz import fuzz, process  # slow to import

    names = list(known)
    if near := process.extractOne(given.lower(), names, scorer=fuzz.WRatio, score_cutoff=70):
        return f" Did you mean {near[0]}?"
    return f" Use one of: {', '.join(names[:30])}." if names else ""


def describe(problem: Any, root: type[BaseModel]) -> str:
    """Describe a pydantic error without repeating the value, which may be a secret."""
    steps = problem["loc"]
    where = " ".join(str(step + 1) if isinstance(step, int) else step for step in steps)
    if problem["type"] == "extra_forbidden":
        return f"{where}: is not a known key.{_meant(steps, root)}"
    said = {"missing": "is missing", "model_type": "must have keys and values"}.get(problem["type"])
    return f"{where}{where and ': '}{said or problem['msg'].removeprefix('Value error, ')}"


def _meant(steps: tuple[Any, ...], root: type[BaseModel]) -> str:
    table = root
    for step in steps[:-1]:
        if field := table.model_fields.get(step):
            table = next(_tables(field.annotation), table)
    homes = [
        name
        for name, field in root.model_fields.items()
        if any(steps[-1] in inner.model_fields for inner in _tables(field.annotation))
    ]
    if len(homes) == 1:
        return f" It belongs under {homes[0]}."
    return suggestion(steps[-1], table.model_fields)


def _tables(annotation: Any) -> Iterator[type[BaseModel]]:
    if typing.get_origin(annotation):
        for part in typing.get_args(annotation):
            yield from _tables(part)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
