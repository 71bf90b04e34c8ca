"""The files that a person attaches to a message, as a model can read them."""

import re

from handrail.core.errors import DataError, UsageError
from handrail.text.strings import clean, shorten
from handrail.toolbox.data.files import encoding_in
from handrail.tools.results import File

KINDS = "an image (PNG, JPEG, GIF or WebP), a PDF or text, such as CSV"
# The content decides, since names are often wrong and Windows calls a CSV file a workbook.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"\s*%PDF-",
}
_NOT_IN_TEXT = re.compile("[\0-\x08]")


def readable(name: str, data: bytes) -> File:
    """Raises UsageError for a file that no model could read, so that none is dropped silently."""
    name = " ".join(clean(name).split())
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return File(data, media_type, name)
    if not data:
        raise UsageError(f"{shorten(name, 100)} is empty.")
    try:
        text = data.decode(encoding_in(data, name)).lstrip("\ufeff")
    except (DataError, UnicodeError):
        text = "\0"
    if _NOT_IN_TEXT.search(text):
        raise UsageError(f"The model cannot read {shorten(name, 100)}. Attach {KINDS}.")
    return File(text.encode(), "text/plain", name)
