"""Caching the model's state after it has read a tool list, which takes far longer than a reply."""

import contextlib
import hashlib
import secrets
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from handrail.formats.wire import Json
from handrail.models.local import files

_KEPT = 6  # each takes about 0.1 MB a token


def folder() -> Path | None:
    with contextlib.suppress(OSError):  # a read-only cache only costs time
        path = files.cache_folder().absolute() / "prompts"
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path
    return None


class Prefixes:
    """Saves and restores what the engine has read."""

    def __init__(self, folder: Path, model: Path, post: Callable[[str, Json], Json]) -> None:
        self._folder, self._post, self._held = folder, post, ""
        status = model.stat()
        self._model = _digest(
            f"{model} {status.st_size} {status.st_mtime} {metadata.version('xllamacpp')}"
        )

    def load(self, text: str, read: Callable[[], object]) -> None:
        """Leave `text` in the engine: from the disk if it is there, else by calling `read`."""
        if text == self._held:
            return
        file = self._folder / f"{self._model}-{_digest(text)}.bin"
        if file.exists() and self._ask("restore", file):
            with contextlib.suppress(OSError):
                file.touch()
        else:
            # Any other tool list begins with the same examples, which then need no reading.
            others = (x for x in self._newest_first() if x.name.startswith(self._model))
            if other := next(others, None):
                self._ask("restore", other)
            read()
            self._save(file)
        self._held = text

    def _newest_first(self) -> list[Path]:
        with contextlib.suppress(OSError):  # another process may be removing one
            return sorted(self._folder.iterdir(), key=lambda each: -each.stat().st_mtime)
        return []

    def _save(self, file: Path) -> None:
        partial = file.with_name(f"{secrets.token_hex(8)}.partial")
        with contextlib.suppress(OSError):
            if self._ask("save", partial):
                partial.replace(file)
            partial.unlink(missing_ok=True)
            for old in self._newest_first()[_KEPT:]:
                old.unlink()

    def _ask(self, action: str, file: Path) -> bool:
        return "error" not in self._post(f"/slots/0?action={action}", {"filename": file.name})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
