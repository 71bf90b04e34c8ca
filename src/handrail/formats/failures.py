"""What a provider's error means. Their bodies differ, and few give a usable code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from handrail.formats.overflow import is_overflow
from handrail.text.strings import shorten

Kind = Literal[
    "overflow", "choice", "bad_call", "stale_thinking", "unknown_model", "files", "other"
]

_SIGNS: dict[Kind, str] = {
    "bad_call": r"tool_use_failed|error parsing tool call",
    "stale_thinking": r"bound to a different conversation",
    "choice": r"tool.choice|forc\w+ tool",
    "unknown_model": r"model_not_found|invalid.model|model.*(not found|not exist)",
    "files": r"image|\bfile|pdf|document|media.type|content\[|content.type|modal|vision",
}


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str


def read(body: Any, status: int | None, secrets: Sequence[str] = ()) -> Failure:
    """`status` is None for an error inside a reply that began well."""
    while True:
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict) and (inner := body.get("error") or body.get("detail")):
            body = inner
        else:
            break
    fields = body if isinstance(body, dict) else {"message": body}
    message = " ".join(str(fields.get("message") or body or "no reason given").split())
    if isinstance(about := fields.get("metadata"), dict) and about.get("raw"):
        message += f": {' '.join(str(about['raw']).split())}"  # OpenRouter's provider said this
    if fields.get("failed_generation"):  # the call that Groq refused
        message = f"{shorten(redacted(message, secrets), 250)} {fields['failed_generation']}"
    message = redacted(message, secrets)
    evidence = f"{fields.get('code')} {fields.get('type')} {fields.get('param')} {message[:2000]}"
    kinds = (kind for kind, sign in _SIGNS.items() if re.search(sign, evidence, re.IGNORECASE))
    kind: Kind = next(kinds, "other")
    if kind != "bad_call" and (is_overflow(evidence, status) or (status, kind) == (413, "other")):
        return Failure("overflow", shorten(message, 400))
    is_about_request = status in (None, 400, 404, 413, 415, 422)
    is_misreported = status == 500 and kind in ("files", "bad_call")  # by llama.cpp and Ollama
    return Failure(kind if is_about_request or is_misreported else "other", shorten(message, 400))


def redacted(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        if len(secret) > 7:  # a shorter one is a placeholder, and would match ordinary words
            text = text.replace(secret, "[the key]")
    return text
