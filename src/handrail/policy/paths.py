"""Whether a path lies in a folder, both by its text and after this machine's symbolic links."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

_ABSOLUTE = re.compile(r"/(?![/\\])|[A-Za-z]:[/\\]")
# What some system or server reads as another name: "..", "secret.", "SECRET~1", "a:b", "%2e".
_DOUBTFUL = re.compile(r"[. ]$|~\d|[:\\\x00-\x1f]|%[0-9A-Fa-f]{2}")
_DEVICE = re.compile(r"(?i)(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(\.|$)")  # in any folder


def steps(path: Any) -> list[str] | None:
    """Its root and each name below. None unless it is absolute, and can be read in only one way."""
    if not isinstance(path, str) or not _ABSOLUTE.match(path):
        return None
    root, *names = path.split("/") if path[0] == "/" else re.split(r"[/\\]", path)
    names = [name for name in names if name not in ("", ".")]
    is_device = root and any(map(_DEVICE.match, names))
    return None if is_device or any(map(_DOUBTFUL.search, names)) else [root.upper(), *names]


def is_inside(path: Any, folders: Collection[str]) -> bool | None:
    """None where it is in doubt, as for a relative path, a broken link or a link that leads out."""
    as_written = _lies_in(path, folders)
    if as_written is None or not os.path.isabs(path):  # such as a Windows server's
        return as_written
    real_folders = [_resolved(folder) for folder in folders]
    parent, name = os.path.split(os.path.normpath(path))
    # Reading follows a link at the end of the path. Deleting or renaming acts on the link itself.
    target, holder = _resolved(path), _resolved(parent)
    if target is None or holder is None:
        return None
    answers = {_lies_in(each, real_folders) for each in (target, os.path.join(holder, name))}
    if answers == {True}:
        return True
    return False if answers == {False} and not as_written and all(real_folders) else None


def _lies_in(path: Any, folders: Iterable[str | None]) -> bool | None:
    if (found := steps(path)) is None:
        return None
    pairs = [(found[: len(each)], each) for each in filter(None, map(steps, folders))]
    if any(start == folder for start, folder in pairs):
        return True
    return None if any(_may_be_same(start, folder) for start, folder in pairs) else False


def _may_be_same(first: list[str], second: list[str]) -> bool:
    """On Windows, a path that begins with a slash is on whichever drive is current."""
    share_a_root = first[0] == second[0] or "" in (first[0], second[0])
    return share_a_root and _folded(first[1:]) == _folded(second[1:])


def _resolved(path: str) -> str | None:
    """The path with every link followed. Its end need not exist yet, as for a file to be made."""
    if not os.path.isabs(path):
        return path
    root, *names = steps(path) or [""]
    real = root + os.sep
    for at, name in enumerate(names):
        if real.startswith("/proc/"):  # whose links lead elsewhere for each process
            return None
        try:
            real = os.path.realpath(step := os.path.join(real, name), strict=True)
        except FileNotFoundError:
            return None if os.path.lexists(step) else os.path.join(real, *names[at:])
        except (OSError, ValueError):
            return None
    return real


def _folded(names: list[str]) -> str:
    return unicodedata.normalize("NFKC", "/".join(names)).casefold()
