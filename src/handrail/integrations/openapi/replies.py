"""Turning an HTTP reply into a result, a clean failure or an unknown outcome."""

import contextlib
import re
from email.message import Message
from typing import Any

from handrail.core.errors import ToolError
from handrail.text import exact_json, notices
from handrail.text.strings import shorten
from handrail.toolbox.web import NoReply, WebReply, failure
from handrail.tools.results import TURNED_AWAY, File, RemoteError
from handrail.tools.secrets import Secrets

_TEXT = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|javascript|urlencoded)")
_MAX_DETAIL = 2000


def result(service: str, reply: WebReply, secrets: Secrets, paging: dict[str, Any]) -> str | File:
    """Return the result. Raises ToolError or RemoteError for a 4xx, and NoReply if in doubt."""
    content = _content(reply, secrets)
    if reply.status == 202 and isinstance(content, str):
        return f"Accepted, but perhaps not yet done (HTTP 202). {content}".strip()
    if 200 <= reply.status < 300 and paging and isinstance(content, str):
        return secrets.removed_from(_page(content, paging))
    if 200 <= reply.status < 300:
        return content or f"{service} answered with no content (HTTP {reply.status})."
    if 300 <= reply.status < 400:  # a form that succeeds often ends in one
        raise NoReply(f"{service} sent a redirect (HTTP {reply.status}), which is not followed.")
    detail = shorten(content.strip(), _MAX_DETAIL) if isinstance(content, str) else ""
    told = secrets.removed_from(failure(service, reply)) + (detail and f" It said: {detail}")
    if reply.status in TURNED_AWAY:
        raise ToolError(told)
    raise RemoteError(told) if 400 <= reply.status < 500 else NoReply(told)


def _page(content: str, paging: dict[str, Any]) -> str:
    """Put `paging` first, where a cut cannot take it, and keep the whole as JSON for grounding."""
    try:
        value = exact_json.loads(content)
        is_whole = isinstance(value, list) and len(value) == paging.get("total_items")
        if is_whole and paging["paging"] == notices.PART_OF_LIST:
            return content
        return exact_json.dumps(paging | {"result": value})
    except (ValueError, RecursionError):
        return exact_json.dumps(paging | {"result": content})


def _content(reply: WebReply, secrets: Secrets) -> str | File:
    header = Message()
    header["content-type"] = secrets.removed_from(reply.headers.get("content-type", "text/plain"))
    kind = header.get_content_type()
    if reply.body and not _TEXT.fullmatch(kind):
        # Latin-1 keeps each byte, so escaped and encoded forms of a secret are found too.
        raw = reply.body.decode("latin-1")
        leaks = secrets.are_in(reply.body) or secrets.removed_from(raw) != raw
        return notices.SECRET if leaks else File(reply.body, kind)
    try:
        text = reply.body.decode(header.get_content_charset("utf-8"), "replace")
    except (LookupError, ValueError):
        text = reply.body.decode(errors="replace")
    text = text.removeprefix("\ufeff")
    # Serialising again drops the indentation, and any escapes that would disguise a secret.
    with contextlib.suppress(ValueError, RecursionError):
        text = exact_json.dumps(exact_json.loads(text))
    return secrets.removed_from(text)
