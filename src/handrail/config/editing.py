"""Keeping an import's choices in the file, without disturbing its comments or its layout."""

import codecs
import os
import shutil
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit


def keep_choices(path: Path, table: str, choices: Mapping[str, Any]) -> None:
    """Set keys of `[imports.TABLE]`. Raises OSError or ValueError, and then changes nothing."""
    path = path.resolve()  # a link must stay a link
    with path.open("r+b") as file:  # renaming would get around a file that is read-only
        before = file.read()
    text = before.decode("utf-8-sig")
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    inline = {key: _inline(x) if isinstance(x, dict) else x for key, x in choices.items()}
    _update(document, change := {"imports": {table: inline}})
    _update(wanted := tomllib.loads(text), change)
    text = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
    if tomllib.loads(text) != wanted:  # the file holds the rules too, so nothing else may change
        raise ValueError("its layout cannot be edited safely")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with (new := Path(folder, path.name)).open("wb") as out:
            out.write(text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"))
            out.flush()
            os.fsync(out.fileno())
        shutil.copymode(path, new)
        new.replace(path)


def _update(section: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, Mapping) and key in section:
            _update(section[key], value)
        elif section.get(key) != value:
            section[key] = value


def _inline(values: Mapping[str, str]) -> Any:
    (table := tomlkit.inline_table()).update(values)
    return table
