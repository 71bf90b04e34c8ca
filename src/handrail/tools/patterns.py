"""Matching a schema's patterns as JavaScript does, within a time limit.

The validator's own engine refuses patterns that JavaScript accepts, reads others differently, and
cannot be interrupted. So `pattern` is checked here, under a keyword of our own.
"""

import contextlib
import contextvars
import functools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jsonschema_rs

from handrail.text import notices
from handrail.text.strings import shorten

SECONDS = 1.0
"""The processor time that all the patterns of one call may take."""
MAX_KEY = 1000
_MAX_SOURCE = 50_000
_KEYWORD = "handrail:pattern"
_DATA = ("const", "enum", "default", "examples", "dependentRequired")
_BY_NAME = ("properties", "$defs", "definitions", "dependencies", "dependentSchemas")


class TooSlow(Exception):
    """A match was given up. The message is for the model."""


class Compiled(NamedTuple):
    engine: Any
    dialect: str


@dataclass
class _Budget:
    seconds: float
    exceeded: TooSlow | None = None


_budget: contextvars.ContextVar[_Budget] = contextvars.ContextVar("budget")


@functools.lru_cache(maxsize=1024)
def compiled(source: str) -> Compiled:
    """Read a pattern with JavaScript's `u` flag or, failing that, without. Raises ValueError."""
    import regex

    from handrail.tools import javascript_regex as js

    # Without the flag, JavaScript reads \A and \p{L} as plain letters, which no author means.
    dialects: list[js.Dialect] = ["unicode", "foreign", "legacy"]
    if not js.FOREIGN_SYNTAX.search(source):
        dialects.remove("foreign")
    why = "it is too long"
    for dialect in dialects if len(source) <= _MAX_SOURCE else ():
        try:
            engine = regex.compile(js.translated(source, dialect), regex.V1, cache_pattern=False)
            return Compiled(engine, dialect)
        except (ValueError, OverflowError, RecursionError, regex.error) as error:
            why = getattr(error, "msg", str(error))
    raise ValueError(f"the pattern {shorten(source, 100)!r} cannot be read: {why}")


def matches(source: str, text: str) -> bool:
    """Whether the pattern occurs anywhere in the text. Raises TooSlow."""
    engine, dialect = compiled(source)
    if dialect == "legacy" and not text.isascii():
        from handrail.tools.javascript_regex import code_units

        text = code_units(text)
    budget, began = _budget.get(None) or _Budget(SECONDS), time.thread_time()
    if not budget.exceeded:
        with contextlib.suppress(TimeoutError, MemoryError):
            found = engine.search(text, timeout=max(budget.seconds, 0), concurrent=False)
            budget.seconds -= time.thread_time() - began
            if budget.seconds > 0:
                return found is not None
        budget.exceeded = TooSlow(notices.pattern_too_slow(shorten(source, 100)))
    raise budget.exceeded


def matches_key(source: str, key: str) -> bool:
    """The validator matches each key again and has no time limit, so a key must be short."""
    if len(key) > MAX_KEY:
        raise TooSlow(notices.pattern_too_slow(shorten(source, 100)))
    return matches(source, key)


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Raise TooSlow if a match in the block was given up, since `not` would take it for a pass."""
    token = _budget.set(budget := _Budget(SECONDS))
    try:
        yield
    finally:
        _budget.reset(token)
    if budget.exceeded:
        raise budget.exceeded


class _Keyword:
    def __init__(self, _schema: object, source: str, _path: object) -> None:
        self._source = source

    def validate(self, value: object) -> None:
        if isinstance(value, str) and not matches(self._source, value):
            shown = json.dumps(shorten(value, 100), ensure_ascii=False)
            raise ValueError(notices.does_not_match(shown, self._source))


OPTIONS: dict[str, Any] = {
    "keywords": dict.fromkeys((_KEYWORD, "pattern"), _Keyword),  # a $ref may lead into a default
    "pattern_options": jsonschema_rs.FancyRegexOptions(syntax="engine"),
}


def for_validator(schema: Any) -> Any:
    """Copy a schema for a validator that has `OPTIONS`. Raises ValueError for a bad pattern."""
    if isinstance(schema, list):
        return list(map(for_validator, schema))
    if not isinstance(schema, dict):
        return schema
    copy: dict[str, Any] = {}
    for key, part in schema.items():
        if key == "pattern" and isinstance(part, str):
            compiled(part)
            copy[_KEYWORD] = part
        elif key == "patternProperties" and isinstance(part, dict):
            copy[key] = {}
            for source, each in part.items():
                written = _in_validators_syntax(source)
                while written in copy[key]:  # two patterns may translate to the same text
                    written += "(?:)"
                copy[key][written] = for_validator(each)
        elif key in _BY_NAME and isinstance(part, dict):
            copy[key] = {name: for_validator(each) for name, each in part.items()}
        else:
            copy[key] = part if key in _DATA else for_validator(part)
    return copy


def _in_validators_syntax(source: str) -> str:
    """`additionalProperties` depends on `patternProperties`, so the validator must match keys."""
    written: str = compiled(source).engine.pattern.replace(r"\Z", "$")
    try:
        # Draft 7 is the strictest, since it also wants each pattern to be valid in JavaScript.
        jsonschema_rs.Draft7Validator({"patternProperties": {written: False}}, **OPTIONS)
    except ValueError:
        return source
    return written
