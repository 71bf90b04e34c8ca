"""Caching the model's state after it has read a tool list, which takes far longer than a reply."""

import contextlib
import hashlib
import http.client
import json
import secrets
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from handrail.models.local import files

_SHORTEST = 2000  # characters. A shorter one is read in a few seconds.
_KEPT = 6  # each takes about 0.1 MB a token


def folder() -> Path | None:
    with contextlib.suppress(OSError):  # a read-only cache only costs time
        path = files.cache_folder().absolute() / "prompts"
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path
    return None


class Prefixes:
    """Saves and restores the engine's first slot."""

    def __init__(self, folder: Path, model: Path, address: str, key: str) -> None:
        self._folder, self._host, self._key = folder, address.removeprefix("http://"), key
        status = model.stat()
        self._model = [str(model), status.st_size, status.st_mtime, metadata.version("xllamacpp")]
        self._held = ""

    def load(self, text: str, read: Callable[[], object]) -> None:
        """Leave `text` in the slot: from the disk if it is there, else by calling `read`."""
        if text != self._held and len(text) >= _SHORTEST:
            digest = hashlib.sha256(json.dumps([self._model, text]).encode()).hexdigest()
            file = self._folder / f"{digest[:32]}.bin"
            if file.exists() and self._ask("restore", file):
                with contextlib.suppress(OSError):
                    file.touch()
            else:
                read()
                self._save(file)
        self._held = text

    def _save(self, file: Path) -> None:
        partial = file.with_name(f"{secrets.token_hex(8)}.partial")
        with contextlib.suppress(OSError):
            if self._ask("save", partial):
                partial.replace(file)
            partial.unlink(missing_ok=True)
            newest_first = sorted(self._folder.iterdir(), key=lambda each: -each.stat().st_mtime)
            for old in newest_first[_KEPT:]:
                old.unlink()

    def _ask(self, action: str, file: Path) -> bool:
        """Save or restore the slot. The library offers this only through its HTTP port."""
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        with contextlib.closing(http.client.HTTPConnection(self._host, timeout=120)) as connection:
            body = json.dumps({"filename": file.name})
            connection.request("POST", f"/slots/0?action={action}", body, headers)
            return connection.getresponse().status == 200
