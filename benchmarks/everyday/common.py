"""What the businesses share: a throwaway database and two plain searches."""

import atexit
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from handrail import ToolError

Row = dict[str, Any]
TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}


def rows(columns: str, *values: tuple[Any, ...]) -> list[Row]:
    return [dict(zip(columns.split(), each, strict=True)) for each in values]


def database(**tables: list[Row]) -> str:
    """The path of a SQLite file that lasts as long as the process."""
    folder = tempfile.mkdtemp(prefix="everyday-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder) / "business.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        for name, table in tables.items():
            columns = ", ".join(f"{key} {TYPES[type(value)]}" for key, value in table[0].items())
            marks = ", ".join(f":{key}" for key in table[0])
            connection.execute(f"CREATE TABLE {name} ({columns})")
            connection.executemany(f"INSERT INTO {name} VALUES ({marks})", table)
    return str(path)


def matching(table: list[Row], column: str, text: str, what: str) -> list[Row]:
    """The rows whose column holds the text, whatever its case."""
    found = [row for row in table if text.strip().lower() in row[column].lower()]
    if not found:
        raise ToolError(f"No {what} matches '{text}'.")
    return found


def best_passages(passages: list[str], query: str) -> list[str]:
    """The three passages that share the most words with the query, by their first four letters."""

    def stems(text: str) -> set[str]:
        return {word[:4] for word in re.findall(r"\w{3,}", text.lower())} - {"the", "and", "for"}

    shared = {passage: len(stems(passage) & stems(query)) for passage in passages}
    return sorted(filter(shared.get, passages), key=lambda passage: -shared[passage])[:3]
