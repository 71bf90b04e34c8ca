"""Finding the few tools that matter in a large catalogue, by BM25 over their definitions."""

import itertools
import re
import sqlite3
import threading
from collections.abc import Container, Iterable, Iterator
from typing import Any

from handrail.core.values import ToolSpec
from handrail.text.strings import clean
from handrail.text.words import ENGLISH_FILLERS

_MAX_WORDS = 200
_INSERT = "INSERT INTO tools (rowid, name, description, parameters) VALUES (?, ?, ?, ?)"
_BEST = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 2.0, 2.0, 1.0)"


class ToolIndex:
    def __init__(self, specs: Iterable[ToolSpec]) -> None:
        self._specs = list(specs)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE tools USING"
            " fts5(name, description, parameters, tokenize='porter unicode61 remove_diacritics 2')"
        )
        for at, spec in enumerate(self._specs):
            texts = spec.name, spec.description, " ".join(_texts(spec.input_schema))
            self._database.execute(_INSERT, (at, *map(_spaced, texts)))

    def search(self, query: str, among: Container[str], count: int = 5) -> list[ToolSpec]:
        distinct = dict.fromkeys(_spaced(query).lower().split())
        words = [word for word in distinct if word not in ENGLISH_FILLERS][:_MAX_WORDS]
        if not words:
            return []
        with self._lock:  # each word is quoted, so that none is read as query syntax
            rows = self._database.execute(_BEST, (" OR ".join(f'"{w}"' for w in words),))
            specs = (self._specs[at] for (at,) in rows.fetchall())
        return list(itertools.islice((spec for spec in specs if spec.name in among), count))


def _spaced(text: str) -> str:
    """Split the text into words, taking snake_case and camelCase apart."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", clean(text))))


def _texts(schema: Any) -> Iterator[str]:
    """Yield the parameters' names, descriptions and allowed values, at any depth."""
    if isinstance(schema, list):
        for item in schema:
            yield from _texts(item)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key == "description" and isinstance(value, str):
                yield value
            elif key in ("properties", "enum") and isinstance(value, dict | list):
                yield from (word for word in value if isinstance(word, str))
            yield from _texts(value)
