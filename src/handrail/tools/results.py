"""From what a tool returned to the text that a model reads."""

import json
from typing import Any

import pydantic_core

from handrail.core import notices
from handrail.core.text import clean

MAX_KEPT_BYTES = 64 * 2**20


def render(value: Any) -> str:
    """Text as it is, anything else as JSON. Raises if JSON cannot hold it: a repr may leak."""
    if isinstance(value, str):
        return clean(value)
    try:
        return pydantic_core.to_json(value, bytes_mode="base64", inf_nan_mode="strings").decode()
    except pydantic_core.PydanticSerializationError:  # it refuses lone surrogates
        return clean(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain))


def cap(text: str, limit: int) -> tuple[str, str | None]:
    """What the model sees and, if that is cut, the whole for the journal."""
    shown = _cut(text, limit)
    return (text, None) if shown is text else (shown, _cut(text, MAX_KEPT_BYTES))


def _cut(text: str, limit: int) -> str:
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    marker = notices.cut(len(encoded))
    return encoded[: max(0, int(limit) - len(marker))].decode(errors="ignore") + marker


def _plain(value: Any) -> Any:
    return pydantic_core.to_jsonable_python(value, bytes_mode="base64")
