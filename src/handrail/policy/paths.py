"""Whether a path lies in a folder, going by its text alone. Links are not followed."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_ABSOLUTE = re.compile(r"/(?![/\\])|[A-Za-z]:[/\\]")
# What some system or server reads as another name: "..", "secret.", "SECRET~1", "a:b", "%2e".
_DOUBTFUL = re.compile(r"[. ]$|~\d|[:\\\x00-\x1f]|%[0-9A-Fa-f]{2}")


def steps(path: Any) -> list[str] | None:
    """Its root and each name below. None unless it is absolute, and can be read in only one way."""
    if not isinstance(path, str) or not _ABSOLUTE.match(path):
        return None
    root, *names = path.split("/") if path[0] == "/" else re.split(r"[/\\]", path)
    names = [name for name in names if name not in ("", ".")]
    return None if any(map(_DOUBTFUL.search, names)) else [root.upper(), *names]


def is_inside(path: Any, folders: Iterable[str]) -> bool | None:
    """None where it depends on the server, as for a relative path or another case."""
    if (found := steps(path)) is None:
        return None
    pairs = [(found[: len(each)], each) for each in filter(None, map(steps, folders))]
    if any(start == folder for start, folder in pairs):
        return True
    return None if any(_folded(start) == _folded(folder) for start, folder in pairs) else False


def _folded(names: list[str]) -> str:
    return unicodedata.normalize("NFKC", "/".join(names)).casefold()
