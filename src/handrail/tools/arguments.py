"""Parsing a model's arguments and checking them against the tool's schema."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import jsonschema_rs

from handrail.core.values import Schema
from handrail.text import exact_json, notices
from handrail.text.exact_json import Ambiguous, Number
from handrail.text.strings import clean, is_unicode, shorten
from handrail.tools import blanks, patterns
from handrail.tools.schemas import Fits, Shape, json_type, pointers
from handrail.tools.schemas import Path as Path

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 64
MAX_DIGITS = 100
_MAX_PROBLEMS = 20
_ALTERNATIVES = {"anyOf", "oneOf", "if", "dependentSchemas", "dependencies"}


class InvalidArguments(Exception):
    """A call's arguments were refused. The message is for the model and names every bad field."""

    def __init__(self, problems: dict[Path, str]) -> None:
        self.problems = problems
        lines = [
            clean(f"{shorten('.'.join(map(str, path)), 100)}: {problem}" if path else problem)
            for path, problem in list(problems.items())[:_MAX_PROBLEMS]
        ]
        if len(problems) > _MAX_PROBLEMS:
            lines.append(notices.more_problems(len(problems) - _MAX_PROBLEMS))
        super().__init__(notices.invalid_arguments(lines))


def parse(text: str) -> dict[str, Any]:
    """Read a JSON object. Broken JSON is never completed: a cut `12` may have been `1200`."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidArguments({(): notices.too_large(MAX_CHARACTERS)})
    try:
        value = exact_json.loads(text) if text.strip() else None
        if isinstance(value, str):  # some servers encode the object twice
            value = exact_json.loads(value) if value.strip() else None
    except ValueError as error:
        raise InvalidArguments({(): notices.not_json(shorten(str(error), 100))}) from None
    if value is not None and not isinstance(value, dict):
        raise InvalidArguments({(): notices.NOT_AN_OBJECT})
    return {} if value is None else value


class Checker:
    """Checks arguments against one schema."""

    def __init__(self, schema: Schema, *, typed: bool = False) -> None:
        """With `typed`, patterns and URLs are left for pydantic to check by its own rules."""
        # RFC 3339 insists on an offset, which people and models leave out of local times.
        formats = {"date-time": _reads(datetime.fromisoformat), "time": _reads(time.fromisoformat)}
        if typed:
            formats |= dict.fromkeys(("uri", "email", "duration"), lambda _: True)
        self._schema, self._is_typed, self.shape = schema, typed, Shape(schema, [schema])
        self._options: dict[str, Any] = {
            "offline": True,  # a schema must not make us fetch a URL or read a file
            "validate_formats": True,
            "formats": formats,
            **({"keywords": {"pattern": _Unchecked}} if typed else patterns.OPTIONS),
        }
        self._compiled = schema if typed else patterns.for_validator(schema)
        self._validator = jsonschema_rs.validator_for(self._compiled, **self._options)

    def check(
        self, given: dict[str, Any], *, drops_blanks: bool = False
    ) -> tuple[dict[str, Any], dict[Path, str]]:
        """The arguments after lossless repairs, and what is still wrong with them."""
        try:
            with patterns.time_limit():
                return self._check(given, drops_blanks)
        except patterns.TooSlow as error:
            raise InvalidArguments({(): str(error)}) from None

    def _check(
        self, given: dict[str, Any], drops_blanks: bool
    ) -> tuple[dict[str, Any], dict[Path, str]]:
        problems: dict[Path, str] = {}
        arguments = _conform(given, self.shape, (), problems)
        errors = list(self._validator.iter_errors(exact := with_decimals(arguments)))
        if errors and drops_blanks:
            refused = [x for error in errors for x in blanks.blamed(error, arguments, self.shape)]
            if blanks.drop(arguments, self.shape, refused):
                errors = list(self._validator.iter_errors(exact := with_decimals(arguments)))
        for error in errors:
            path: Path = tuple(error.instance_path)
            if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
                problems.setdefault((*path, error.kind.property), notices.MISSING)
            else:
                problems.setdefault(path, _describe(error))
        if not problems and self._subschemas:
            problems = dict(self._keys_of_other_alternatives(exact, self.shape, ()))
        return arguments, problems

    def _keys_of_other_alternatives(
        self, value: Any, shape: Shape, path: Path
    ) -> Iterator[tuple[Path, str]]:
        """Find the keys that are declared only by alternatives which the value does not fit."""

        def fits(schema: Any) -> bool:
            validator = self._subschemas.get(id(schema))
            return validator.is_valid(value) if validator else schema is not False

        if isinstance(value, list):
            shape = shape.narrowed(Fits(fits, ()))
            for at, item in enumerate(value):
                yield from self._keys_of_other_alternatives(item, shape.at_index(at), (*path, at))
        elif isinstance(value, dict):
            shape = shape.narrowed(Fits(fits, value))
            for key, item in value.items():
                if not shape.declares(key):
                    yield (*path, key), notices.undeclared(shape.declared_keys or ())
                yield from self._keys_of_other_alternatives(item, shape.at_key(key), (*path, key))

    @functools.cached_property
    def _subschemas(self) -> dict[int, Any]:
        """A validator for each subschema, by its id. Empty if there are no alternatives to try."""
        parts = {} if self._is_typed else dict(pointers(self._schema))  # whose objects are closed
        if not any(part.keys() & _ALTERNATIVES for part in parts.values()):
            return {}
        validators = jsonschema_rs.validator_map_for(self._compiled, **self._options)
        pairs = zip(parts.values(), pointers(self._compiled), strict=True)  # keys may differ
        return {id(part): validators.get(pointer) for part, (pointer, _) in pairs}


class _Unchecked:
    def __init__(self, *_: object) -> None:
        pass

    def validate(self, instance: object) -> None:
        pass


def _conform(value: Any, shape: Shape, path: Path, problems: dict[Path, str]) -> Any:
    """Repair what loses nothing. A value with a problem becomes None, for the validator's sake."""
    if isinstance(value, str) and not shape.takes_text(value):
        value = _unquoted(value, shape.types)
    if problem := _problem_with(value, len(path)):
        problems[path] = problem
        return None
    if isinstance(value, Number) and "integer" in (types := shape.types) and "number" not in types:
        exact = Decimal(value.text)
        return int(exact) if exact == exact.to_integral_value() else value
    if isinstance(value, list):
        return [
            _conform(item, shape.at_index(index), (*path, index), problems)
            for index, item in enumerate(value)
        ]
    if isinstance(value, dict):
        return dict(_conform_pairs(value, shape, path, problems))
    return value


def _conform_pairs(
    value: dict[str, Any], shape: Shape, path: Path, problems: dict[Path, str]
) -> Iterable[tuple[str, Any]]:
    for key in value.repeated if isinstance(value, Ambiguous) else ():
        problems[(*path, key)] = notices.GIVEN_TWICE
    for key, item in value.items():
        if not is_unicode(key):
            problems[(*path, key)] = notices.NOT_UNICODE
        elif not shape.declares(key):
            problems[(*path, key)] = notices.undeclared(shape.declared_keys or ())
        else:
            yield key, _conform(item, shape.at_key(key), (*path, key), problems)


def _unquoted(text: str, wanted: set[str]) -> Any:
    """The value that `text` spells in JSON, if the schema wants that type; else `text`."""
    try:
        value = exact_json.loads(text)
    except ValueError:
        return text
    found = json_type(value)
    fits = {"integer", "number"} if found in ("integer", "number") else {found} - {"string"}
    return value if fits & wanted else text


def _problem_with(value: Any, depth: int) -> str | None:
    if depth > MAX_DEPTH:
        return notices.too_deep(MAX_DEPTH)
    if isinstance(value, str) and not is_unicode(value):
        return notices.NOT_UNICODE
    if isinstance(value, int) and abs(value) >= 10**MAX_DIGITS:
        return notices.NOT_FINITE
    if isinstance(value, Number):
        # A huge negative exponent is finite too, and takes minutes to compare exactly.
        exponent = value.text.lower().partition("e")[2]
        if (
            not math.isfinite(value)
            or len(value.text) > MAX_DIGITS
            or abs(int(exponent or 0)) > 308
        ):
            return notices.NOT_FINITE
    return None


def with_decimals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_decimals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_decimals(item) for item in value]
    return Decimal(value.text) if isinstance(value, Number) else value


def _describe(error: jsonschema_rs.ValidationError) -> str:
    """For a union, say why each alternative failed, since "none matched" cannot be acted on."""
    if isinstance(error.kind, blanks.UNIONS):
        inner = len(error.instance_path)
        reasons = [
            "".join(f"{step}: " for step in cause.instance_path[inner:]) + _describe(cause)
            for alternative in error.kind.context
            for cause in alternative[:3]
        ]
        return shorten("; ".join(dict.fromkeys(reasons)), 600)
    message = error.message  # starts with the value, which may be long; the reason is at its end
    return message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}"


def _reads(reader: Callable[[str], object]) -> Callable[[str], bool]:
    def is_readable(text: str) -> bool:
        try:
            reader(text)
        except ValueError:
            return False
        return not text.isdigit()  # pydantic would take bare digits for a Unix time

    return is_readable
