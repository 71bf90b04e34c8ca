"""Reading a JSON or YAML file as JSON's values, within limits."""

import ast
import contextlib
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from handrail.core.errors import UsageError
from handrail.text import exact_json
from handrail.text.exact_json import Ambiguous, Number
from handrail.text.strings import shorten

MAX_BYTES = 32_000_000
MAX_DEPTH = 100
_MAX_MERGED_KEYS = 1_000_000
_MAX_WEIGHT, _VALUE_WEIGHT = 2 * MAX_BYTES, 16  # in characters, with every alias written out
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_TOO_LARGE = "it holds too much, once its aliases are written out"

_WORDS = {"": None, "~": None} | {
    spell(word): json.loads(word)
    for word in ("null", "true", "false")
    for spell in (str.lower, str.title, str.upper)
}
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])", re.DOTALL)
_FENCE = re.compile(
    r"(?:\A\s*|^)(?P<mark>`{3,}+|~{3,}+)[^\n{[]*+(?P<code>.*?)"
    r"(?:^(?P=mark)[`~]*+|(?P=mark)\s*+\Z|\Z)",
    re.DOTALL | re.MULTILINE,
)
_NO_BREAK_SPACE = re.compile(rf"{_STRING}|\xa0+", re.DOTALL)  # as web pages indent
_NEXT_VALUE = re.compile(r"[^\s,]")
_MAX_PYTHON = 500_000  # characters, since Python's parser is slow and takes much memory
_TAG = re.compile(r"!|tag:yaml.org,2002:(str|int|float|bool|null|timestamp|seq|map)")


def read_data(path: str | os.PathLike[str], *, has_comments: bool = False) -> Any:
    """The value in a UTF-8 file: JSON or JSON Lines by its name, else YAML. Raises UsageError.

    Keys are text. A non-integer number is a `float` whose `str()` has every digit.
    A file that `has_comments` is JSON as editors take it, with comments and trailing commas.
    """
    file = Path(path)

    def parse(text: str) -> Any:
        if has_comments:
            return as_data(_json(_without(_LAST_COMMA, _without(_COMMENT, text))))
        if is_lines(file):
            lines = enumerate(re.split(r"\r\n?|\n", text), start=1)
            return as_data([_json(line, number) for number, line in lines if line.strip()])
        return as_data(_json(text) if file.suffix.lower() == ".json" else _Yaml().read(text))

    return _read(file, parse)


def read_document(path: str | os.PathLike[str]) -> Any:
    """Like `read_data`, but unless the file is named as YAML, `parse_data` reads its text.

    If that fails and the file is not named as JSON, it may still be YAML in the flow style.
    """
    file = Path(path)

    def parse(text: str) -> Any:
        try:
            return parse_data(text)
        except ValueError:
            if file.suffix.lower() != ".json" and not is_lines(file):
                with contextlib.suppress(ValueError):
                    return as_data(_Yaml().read(text))
            raise

    return read_data(file) if file.suffix.lower() in (".yaml", ".yml") else _read(file, parse)


def _read(file: Path, parse: Callable[[str], Any]) -> Any:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        text = data.decode("utf-8-sig")
        if not text.strip():
            raise ValueError("it is empty")
        return parse(text)
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8. Save the file as UTF-8"
    except ValueError as error:
        cause = str(error)
    raise UsageError(f"Cannot read {file}: {cause}.")


def parse_data(text: str) -> Any:
    """Parse text as people paste it, alone or in a Markdown code fence. Raises ValueError.

    Text that begins with a bracket is JSON, which may have comments and trailing commas, or a
    Python literal. Several values, as in JSON Lines, give a list. Any other text is YAML.
    """
    text = _unfenced(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    if not text.strip():
        raise ValueError("it is empty")
    if not text.lstrip().startswith(("{", "[", "//", "/*")):
        return as_data(_Yaml().read(text))
    with contextlib.suppress(ValueError):  # plain JSON needs none of the slower steps
        return as_data(exact_json.loads(text))
    try:
        bare = _without(_LAST_COMMA, _without(_NO_BREAK_SPACE, _without(_COMMENT, text)))
        values = list(_json_values(bare))
    except ValueError as error:
        values = [_python(text, error)]
    return as_data(values[0] if len(values) == 1 else values)


def _unfenced(text: str) -> str:
    """Return what the text's code fence holds, if it has one, on the lines where it stood."""
    fences = list(itertools.islice(_FENCE.finditer(text), 2))
    if len(fences) > 1:
        line = _line_at(text, fences[1].start("mark"))
        raise ValueError(f"line {line} begins a second code block. Give one block at a time")
    return (
        "\n" * (_line_at(text, fences[0].start("code")) - 1) + fences[0]["code"] if fences else text
    )


def _json_values(text: str) -> Iterator[Any]:
    end = 0
    while found := _NEXT_VALUE.search(text, end):
        try:
            value, end = exact_json.loads_at(text, found.start())
            yield value if exact_json.is_plain(value) else as_data(value)  # this names the fault
        except json.JSONDecodeError as error:
            last = len(text.rstrip())
            cause = "the text ends too soon" if error.pos >= last else error.msg.removesuffix(" at")
            line, first = _line_at(text, min(error.pos, last)), _line_at(text, found.start())
            # In JSON Lines, a line that was cut short is noticed only on the next one.
            begun = f", in the value that begins on line {first}" if end and first != line else ""
            raise ValueError(f"line {line} is not valid JSON ({cause}){begun}") from None
        except ValueError as error:
            line = _line_at(text, found.start())
            raise ValueError(f"in the value that begins on line {line}, {error}") from None


def _python(text: str, otherwise: ValueError) -> Any:
    """Read what `print` shows of a list or a dict, or raise `otherwise`."""
    if len(text) <= _MAX_PYTHON and re.search(r"[{,]\s*'|\b(?:None|True|False)\b", text):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(text.strip())
    raise otherwise from None


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _without(pattern: re.Pattern[str], text: str) -> str:
    """Blank out the matches outside strings. Line breaks stay, so errors name the right line."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def is_lines(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def as_data(value: Any) -> Any:
    """Copy a value into JSON's types, within the limits for a file. Raises ValueError."""
    # A shared node is visited once, so an alias bomb is measured without being expanded.
    seen: dict[tuple[int, int], tuple[Any, int, Any]] = {}

    def visit(node: Any, depth: int) -> tuple[Any, int]:
        if isinstance(node, str) or not isinstance(node, Mapping | list | tuple):
            return _scalar(node), _VALUE_WEIGHT + len(str(node))
        if depth >= MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if isinstance(node, Ambiguous):
            raise ValueError(f"the key {shorten(node.repeated[0], 60)!r} is given twice")
        if (id(node), depth) not in seen:
            keys = list(map(_key, node)) if isinstance(node, Mapping) else []
            items = node.values() if isinstance(node, Mapping) else node
            visited = [visit(item, depth + 1) for item in items]
            weight = _VALUE_WEIGHT + sum(map(len, keys)) + sum(each for _, each in visited)
            if weight > _MAX_WEIGHT:
                raise ValueError(_TOO_LARGE)
            copies = [each for each, _ in visited]
            copy = dict(zip(keys, copies, strict=True)) if isinstance(node, Mapping) else copies
            seen[id(node), depth] = copy, weight, node  # kept alive, so that its id is not reused
        return seen[id(node), depth][:2]

    return visit(value, 0)[0]


def _scalar(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        value = Number(str(value))
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{shorten(str(value), 60)} is not a finite number")
    if not isinstance(value, str | int | float | None):
        raise ValueError(f"JSON cannot hold a {type(value).__name__}")
    return value


def _key(key: Any) -> str:
    key = _scalar(key)
    return key if isinstance(key, str) else exact_json.dumps(key)


def _json(text: str, first_line: int = 1) -> Any:
    try:
        return exact_json.loads(text)
    except json.JSONDecodeError as error:  # its position leaves out leading white space
        line = text.count("\n", 0, len(text) - len(error.doc) + error.pos) + first_line
        raise ValueError(f"line {line} is not valid JSON ({error.msg})") from None
    except ValueError as error:
        is_one_line = "\n" not in text.strip()
        raise ValueError(f"line {first_line}: {error}" if is_one_line else error) from None


class _Yaml:
    """Builds from the parser's events. PyYAML's own loader reads `no` as false and `010` as 8,
    lets a repeated key win in silence, and overflows the C stack on deep nesting."""

    def __init__(self) -> None:
        self._anchors: dict[str, Any] = {}
        self._events: Iterator[Any] = iter(())
        self._line = self._merged = 0

    def read(self, text: str) -> Any:
        import yaml  # slow to import

        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        try:
            starts = (each for each in self._events if isinstance(each, yaml.DocumentStartEvent))
            values = (self._value(next(self._events), 0) for _ in starts)
            documents = (value for value in values if value is not None)
            first = next(documents, None)
            if next(documents, None) is not None:
                raise ValueError("a second document is not allowed")
            return first
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).splitlines()[0]
            where = f"line {mark.line + 1}" if mark else "it"
            raise ValueError(f"{where} is not valid YAML ({problem})") from None
        except ValueError as error:
            raise ValueError(f"at line {self._line}, {error}") from None

    def _value(self, event: Any, depth: int) -> Any:
        kind, self._line = type(event).__name__, event.start_mark.line + 1
        if kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise ValueError(f"*{event.anchor} is not defined before, or holds itself")
            return self._anchors[event.anchor]
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if event.tag and not _TAG.fullmatch(event.tag):
            raise ValueError(f"the tag {event.tag} is not supported")
        if kind == "ScalarEvent":
            is_text = event.tag.endswith(("!", "str")) if event.tag else event.style
            value = event.value if is_text else _unquoted(event.value)
        elif kind == "SequenceStartEvent":
            value = [self._value(each, depth + 1) for each in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[Any]:
        while not type(event := next(self._events)).__name__.endswith("EndEvent"):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            key = self._value(event, depth)
            key = getattr(event, "value", key)  # as written: 200 and null are names here
            if not isinstance(key, str):
                raise ValueError("a key must be text")
            if key in own:
                raise ValueError(f"the key {shorten(key, 60)!r} is given twice")
            value = self._value(next(self._events), depth)
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise ValueError("<< can only merge mappings")
                self._merged += len(source) + 1
                if self._merged > _MAX_MERGED_KEYS:
                    raise ValueError(_TOO_LARGE)
                merged |= source
        return merged | own


def _unquoted(text: str) -> Any:
    if not _NUMBER.fullmatch(text):
        return _WORDS.get(text, text)
    try:
        return exact_json.loads(text)
    except ValueError:  # YAML also allows +1, .5 and 1.
        return exact_json.loads(str(Decimal(text)))
