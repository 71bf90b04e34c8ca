"""Media types and file extensions, the same on every machine.

The functions of `mimetypes` ask the Windows registry, where Excel claims `.csv`, and
/etc/mime.types, which a container may lack.
"""

import functools
import mimetypes
from pathlib import PurePath

# What Python's own table lacks in some versions, or names so that no model would be shown it.
_TEXT = "cfg conf cpp cs diff go ini java jsonl jsx log ndjson patch rb rs sh sql tex toml ts tsx"
_KNOWN = {f".{extension}": "text/plain" for extension in _TEXT.split()} | {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".rst": "text/x-rst",
    ".yaml": "text/yaml",
    ".yml": "text/yaml",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".xml": "text/xml",
    ".ics": "text/calendar",
    ".webp": "image/webp",
    ".jfif": "image/jpeg",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}
_OTHER_NAMES = {
    "image/jpg": "image/jpeg",
    "image/pjpeg": "image/jpeg",
    "image/x-png": "image/png",
    "application/x-pdf": "application/pdf",
}


def normalised(given: str | None, name: str) -> str:
    """The usual name of a media type, without parameters. With no type, the file's name decides."""
    bare = (given or "").partition(";")[0].strip().lower()
    return _OTHER_NAMES.get(bare, bare) or of_file(name)


def of_file(name: str) -> str:
    return _table().get(PurePath(name).suffix.lower(), "application/octet-stream")


def extension(media_type: str) -> str:
    return next((suffix for suffix, kind in _table().items() if kind == media_type), "")


@functools.cache
def _table() -> dict[str, str]:
    own = mimetypes.MimeTypes().types_map[True]  # a new instance has only Python's own table
    return {".txt": "text/plain"} | own | _KNOWN  # a type's first extension is its usual one
