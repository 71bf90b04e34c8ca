"""What a provider's error means. Their bodies differ, and few give a usable code."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from handrail.core.text import shorten

Kind = Literal["overflow", "choice", "bad_call", "stale_thinking", "unknown_model", "other"]

_SIGNS: dict[Kind, str] = {
    "bad_call": r"tool_use_failed",
    "overflow": r"context.(length|window|size)|prompt is too long|maximum context|request_too_large"
    r"|input token count.*exceeds",
    "stale_thinking": r"bound to a different conversation",
    "choice": r"tool.choice|forc\w+ tool",
    "unknown_model": r"model_not_found|invalid.model|model.*(not found|not exist)",
}


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str


def read(body: Any, status: int | None) -> Failure:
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
    evidence = f"{fields.get('code')} {fields.get('type')} {fields.get('param')} {message[:2000]}"
    kinds = (kind for kind, sign in _SIGNS.items() if re.search(sign, evidence, re.IGNORECASE))
    is_about_request = status in (None, 400, 404, 413, 422)
    return Failure(next(kinds, "other") if is_about_request else "other", shorten(message, 400))
