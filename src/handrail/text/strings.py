"""Text made safe to store and send."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def is_unicode(text: str) -> bool:
    """False when `text` holds a lone surrogate, which UTF-8 cannot carry."""
    return not _SURROGATE.search(text)


def clean(text: str) -> str:
    """Replace NUL and lone surrogates, which databases and UTF-8 refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def escaped(arguments: str) -> str:
    """Escape lone surrogates. They are not replaced, since the gate must see what was written."""
    return arguments.encode(errors="backslashreplace").decode()


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
