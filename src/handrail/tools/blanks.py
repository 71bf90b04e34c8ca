"""Models write `null` or `""` for a parameter that they mean to leave out.

Such a blank is dropped only where it was refused, and only if its key is declared and optional.
So the call becomes one that the model could have written, and no valid call changes.
"""

from collections.abc import Iterable
from typing import Any

import jsonschema_rs

from handrail.tools.schemas import Path, Shape

UNIONS = (jsonschema_rs.ValidationErrorKind.AnyOf, jsonschema_rs.ValidationErrorKind.OneOfNotValid)


def drop(arguments: dict[str, Any], shape: Shape, refused: Iterable[Path]) -> bool:
    """Remove the optional blanks among the `refused` values. Returns whether there were any."""
    found = [place for path in refused if (place := _optional_blank(arguments, shape, path))]
    for holder, key in found:
        holder.pop(key, None)
    return bool(found)


def blamed(
    error: jsonschema_rs.ValidationError, arguments: dict[str, Any], shape: Shape
) -> list[Path]:
    """The optional blanks that alone cause `error`. In a union, the nearest alternative decides."""
    if _optional_blank(arguments, shape, path := tuple(error.instance_path)):
        return [path]
    options = []
    for alternative in error.kind.context if isinstance(error.kind, UNIONS) else ():
        causes = [blamed(cause, arguments, shape) for cause in alternative]
        if all(causes):
            options.append(list(dict.fromkeys(path for paths in causes for path in paths)))
    return _fewest(options)


def blamed_by_pydantic(
    paths: Iterable[Path], arguments: dict[str, Any], shape: Shape
) -> list[Path]:
    """Like `blamed`. pydantic reports on every member of a union, and names it in the path."""
    unions: dict[Path, dict[Path, list[Path]]] = {}
    for path in paths:
        value: Any = arguments
        at = 0
        while at < len(path) - 1 and _holds(value, path[at]):
            value, at = value[path[at]], at + 1
        union = path[:at] if at < len(path) - 1 else path
        unions.setdefault(union, {}).setdefault(path[: at + 1], []).append(path)
    found: list[Path] = []
    for members in unions.values():
        options = [
            x for x in members.values() if all(_optional_blank(arguments, shape, p) for p in x)
        ]
        found += _fewest(options)
    return found


def _fewest(options: list[list[Path]]) -> list[Path]:
    return min(options, key=len, default=[])


def _optional_blank(value: Any, shape: Shape, path: Path) -> tuple[dict[str, Any], str] | None:
    """The object and the key at `path`, if they hold a blank that may be left out."""
    place = None
    for step in path:  # pydantic's paths also name the members of unions, which are passed over
        if not _holds(value, step):
            continue
        if isinstance(step, str):
            place = (value, step) if shape.is_optional(step) else None
            value, shape = value[step], shape.at_key(step)
        else:
            place, value, shape = None, value[step], shape.at_index(step)
    # Whoever writes OpenAPI's `nullable` in a JSON Schema gives null a meaning of its own.
    is_blank = value == "" or (value is None and not any(shape.keyword("nullable")))
    return place if is_blank else None


def _holds(value: Any, step: str | int) -> bool:
    if isinstance(step, str):
        return isinstance(value, dict) and step in value
    return isinstance(value, list) and step < len(value)
