"""Turning what a tool returned into the text and files that a model is shown."""

import base64
import contextlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pydantic_core

from handrail.core.errors import ToolError
from handrail.core.values import Attachment
from handrail.text import notices
from handrail.text.paging import page
from handrail.text.strings import clean
from handrail.tools import media_types
from handrail.tools.secrets import Secrets

MAX_KEPT_BYTES = 64 * 2**20
TURNED_AWAY = (401, 403, 413, 429)
"""The HTTP statuses that a server sends before it acts. Another 4xx can follow half of the work."""


class File:
    """A file for the model to see. Return it from a tool, alone or inside a list or dict.

    Models see images (PNG, JPEG, GIF, WebP), PDF and UTF-8 text. Other files are only recorded.

    Args:
        data: The file's content.
        media_type: The media type, such as `image/png`. If it is missing, it is taken from `name`.
        name: The name that the model and people see.
    """

    def __init__(self, data: bytes, media_type: str | None, name: str | None = "") -> None:
        """An upload may lack a name or a media type. A missing type is taken from the name."""
        self.data, self.media_type = data, media_types.normalised(media_type, name or "")
        self.name = clean(name or "") or "file" + media_types.extension(self.media_type)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file. Its media type comes from its extension, in the same way on every machine.

        Args:
            path: The file to read.
        """
        file = Path(path)
        return cls(file.read_bytes(), media_types.of_file(file.name), file.name)


@dataclass(frozen=True)
class Parts:
    """A result that is several texts and files, one after another."""

    parts: Sequence[str | File]


class RemoteError(ToolError):
    """Another system answered with an error, perhaps after it had done some of the work.

    The call fails. For an effect, its charges stand and an identical repeat asks a person.
    """


class Failure(RemoteError):
    """An error from another system that comes with texts and files to show the model."""

    def __init__(self, result: Parts) -> None:
        super().__init__(*(part for part in result.parts[:1] if isinstance(part, str)))
        self.result = result


class Unanswered(Exception):
    """An effect was sent, and may have happened. The text says why that is not known."""


def render(value: Any, secrets: Secrets) -> tuple[str, tuple[Attachment, ...]]:
    """The text and files of a result that `lazy.Consumer` has finished.

    Anything but text is written as JSON. Raises if JSON cannot hold it, since a repr may leak.
    """
    files: dict[int, File] = {}

    def as_text(file: File) -> str:
        if file.media_type.startswith("text/") or file.media_type == "application/json":
            with contextlib.suppress(UnicodeDecodeError):
                return file.data.decode("utf-8-sig")
        if secrets.are_in(file.data):  # it cannot be taken out of a binary file
            return notices.SECRET
        files[id(file)] = file
        return notices.attached(file.name)

    def simpler(other: Any) -> Any:
        if isinstance(other, File):
            return as_text(other)
        raise TypeError(f"JSON cannot hold a {type(other).__name__}")

    def plain(value: Any) -> Any:
        return pydantic_core.to_jsonable_python(value, bytes_mode="base64", fallback=simpler)

    if isinstance(value, str | File | Parts):
        parts = value.parts if isinstance(value, Parts) else [value]
        text = clean("\n".join([x if isinstance(x, str) else as_text(x) for x in parts]))
    else:
        try:
            text = pydantic_core.to_json(
                value, bytes_mode="base64", inf_nan_mode="strings", fallback=simpler
            ).decode()
        except pydantic_core.PydanticSerializationError:  # it refuses lone surrogates
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=plain)
            text = clean(text)
    if sum(len(file.data) for file in files.values()) > MAX_KEPT_BYTES:
        raise ValueError(f"The files of one result may not exceed {MAX_KEPT_BYTES:,} bytes.")
    attachments = (_attachment(file, secrets) for file in files.values())
    return secrets.removed_from(text), tuple(attachments)


def cap(text: str, limit: int, call_id: str | None) -> tuple[str, str | None]:
    """The text for the model, and the whole text for the journal if the first was cut."""
    shown = page(text, 0, limit, call_id)
    if shown == text:
        return text, None
    return shown, text.encode()[:MAX_KEPT_BYTES].decode(errors="ignore")


def _attachment(file: File, secrets: Secrets) -> Attachment:
    return Attachment(
        secrets.removed_from(file.name),
        clean(file.media_type),
        base64.b64encode(file.data).decode(),
    )
