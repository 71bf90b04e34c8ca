"""The files and texts that a run is given, held to the same limits as a tool's results."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from handrail.core.errors import UsageError
from handrail.core.run import text_id
from handrail.core.values import Attachment
from handrail.gate.toolset import Toolset
from handrail.text import notices
from handrail.text.strings import clean
from handrail.tools import results
from handrail.tools.results import MAX_KEPT_BYTES, File, Parts

FileLike = File | str | os.PathLike[str]


class Inputs:
    """Everything that one run is given passes through here, and is counted."""

    def __init__(self, run_id: str, toolset: Toolset) -> None:
        self._run_id, self._toolset = run_id, toolset
        self._hash, self._size = hashlib.sha256(), 0
        self.whole_texts: list[str] = []

    def digest(self) -> str:
        return self._hash.hexdigest()

    def files(
        self, given: FileLike | Iterable[FileLike]
    ) -> tuple[list[str], tuple[Attachment, ...]]:
        """The text that stands for each file, and those files that are not text."""
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            given = [given]
        shown = [self.file(self._opened(each)) for each in given]
        return [text for text, _ in shown], tuple(file for _, files in shown for file in files)

    def file(self, file: File) -> tuple[str, tuple[Attachment, ...]]:
        text, attachments = self.result([file])
        name = self._toolset.secrets.removed_from(file.name)
        return text if attachments else f"{notices.attached(name)}\n{text}", attachments

    def result(self, parts: Sequence[str | File]) -> tuple[str, tuple[Attachment, ...]]:
        """A text that is too long is cut, and the model can read the rest in pages."""
        for part in parts:
            self.count(
                *([part] if isinstance(part, str) else [part.name, part.media_type, part.data])
            )
        text, attachments = results.render(Parts(parts), self._toolset.secrets)
        name = text_id(self._run_id, len(self.whole_texts))
        shown, whole = results.cap(text, self._toolset.limits.result_bytes, name)
        self.whole_texts += [whole] if whole else []
        return shown, attachments

    def text(self, text: str) -> str:
        self.count(text)
        return self._toolset.secrets.removed_from(clean(text))

    def count(self, *pieces: str | bytes) -> None:
        """Add to the digest and the size of what the run was given."""
        for piece in pieces:
            data = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
            self._check_room(len(data))
            self._size += len(data)
            self._hash.update(b"%d:" % len(data))
            self._hash.update(data)

    def _check_room(self, size: int) -> None:
        if self._size + size > MAX_KEPT_BYTES:
            raise UsageError(
                f"A run's files and history together may not exceed {MAX_KEPT_BYTES:,} bytes."
            )

    def _opened(self, given: object) -> File:
        if isinstance(given, File) and isinstance(given.data, bytes | bytearray):
            return given
        if not isinstance(given, str | os.PathLike):
            raise UsageError("Give each file as a path, or as File(data, media_type) with bytes.")
        try:
            if not (path := Path(given)).is_file():  # a pipe or a device might never end
                raise UsageError(f"There is no file {given}.")
            self._check_room(path.stat().st_size)
            return File.from_path(path)
        except OSError as error:
            raise UsageError(
                f"Cannot read the file {str(given)[:200]}: {error.strerror}."
            ) from None
