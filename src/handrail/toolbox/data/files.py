"""What every import does with files: reading text, and replacing a database all at once."""

import contextlib
import importlib
import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail.core.errors import DataError

FORMAT = 1
"""The `user_version` of each imported database."""

_SAMPLE_BYTES = 16 * 2**20
_RENAME_SECONDS = 5
ENCODING_ADVICE = "Save it as UTF-8, or name its encoding with --encoding."


def encoding_of(path: Path) -> str:
    """Detect which of the encodings that Excel and Notepad write the file is in."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
        sample += file.read(file.peek().startswith(b"\0"))  # the rest of a line end in UTF-16
    return encoding_in(sample, str(path))


def encoding_in(sample: bytes, name: str) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import

    # The encodings are tried in order, because detectors that score them misread short files.
    found = UnicodeDammit(sample or b" ", user_encodings=["utf-8", "cp1252"]).original_encoding
    if found not in ("utf-8", "utf-16le", "utf-16be", "cp1252"):
        raise DataError(f"{name} is not text in a known encoding. {ENCODING_ADVICE}")
    return found


def reader(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DataError(
            f"Reading this file needs {error.name}, which comes with an extra. "
            "Install it with: pip install 'handrail[files]'"
        ) from None


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise DataError(f"{path} is larger than {limit:,} bytes.")


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[sqlite3.Connection]:
    """Yield a new database, which replaces `target` only if the block succeeds."""
    make_private(target.parent)
    handle, name = tempfile.mkstemp(".partial", f"{target.stem}-", target.parent)
    partial = Path(name)
    try:
        with contextlib.closing(sqlite3.connect(partial)) as database:
            database.executescript(
                f"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA user_version={FORMAT}"
            )
            yield database
            database.commit()
        os.fsync(handle)
    except BaseException as error:
        os.close(handle)
        partial.unlink()
        if isinstance(error, sqlite3.Error):
            raise DataError(f"Cannot write to {target.parent}: {error}.") from None
        raise
    os.close(handle)
    _rename(partial, target)


def _rename(partial: Path, target: Path) -> None:
    """Windows refuses while a search or a virus scanner has either file open, so wait a little."""
    deadline = time.monotonic() + _RENAME_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(0.02)
    partial.unlink()
    raise DataError(f"Cannot replace {target}. Close any program that has it open.")


def make_private(folder: Path) -> None:
    """Create a folder that other users cannot read and that git ignores."""
    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")


def read_only(path: Path) -> sqlite3.Connection:
    # SQLite refuses a host in a URI, so a Windows share's server goes into the path.
    uri = re.sub("^file://(?!/)", "file:////", path.absolute().as_uri())
    return sqlite3.connect(f"{uri}?mode=ro", uri=True)
