"""Converting between MCP's content blocks and Handrail's results."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import mcp_types as types

from handrail.core.run import Call
from handrail.core.values import Attachment
from handrail.integrations.mcp import exact
from handrail.text import exact_json, mcp_notices
from handrail.tools.results import File, Parts


def as_parts(result: types.CallToolResult) -> Parts:
    parts = [part for block in result.content for part in _parts(block)]
    structured = exact.unmarked(result.structured_content)
    if structured is not None and not _is_repeated(structured, parts):
        written = exact_json.dumps(structured)
        for file in (part for part in parts if isinstance(part, File) and part.data):
            encoded = base64.b64encode(file.data).decode()
            written = written.replace(f'"{encoded}"', f'"{mcp_notices.THE_FILE}"')
        parts.append(written)
    return Parts(parts)


def as_blocks(text: str, call: Call) -> list[types.ContentBlock]:
    return [types.TextContent(text=text), *(_block(file, call) for file in call.attachments)]


def _parts(block: types.ContentBlock) -> Iterator[str | File]:
    if isinstance(block, types.TextContent):
        yield block.text
    elif isinstance(block, types.ImageContent | types.AudioContent):
        yield _file(block.data, block.mime_type)
    elif isinstance(block, types.ResourceLink):
        yield mcp_notices.link(block.uri, block.description or block.name)
    elif isinstance(resource := block.resource, types.TextResourceContents):
        yield from (mcp_notices.link(resource.uri), resource.text)
    else:
        yield _file(resource.blob, resource.mime_type, resource.uri.rpartition("/")[2])


def _file(data: str, media_type: str | None, name: str = "") -> File | str:
    try:
        return File(base64.b64decode(data), media_type or "application/octet-stream", name)
    except ValueError:
        return mcp_notices.UNREADABLE_FILE


def _is_repeated(structured: Any, parts: list[str | File]) -> bool:
    """Whether a text part already holds the structured content, or its only field."""
    inner = [*structured.values()] if isinstance(structured, dict) and len(structured) == 1 else []
    values = set(map(exact_json.canonical, (structured, *inner)))
    for text in (part for part in parts if isinstance(part, str)):
        with contextlib.suppress(ValueError):
            if text in inner or exact_json.canonical(exact_json.loads(text)) in values:
                return True
    return False


def _block(file: Attachment, call: Call) -> types.ContentBlock:
    if file.is_image:
        return types.ImageContent(data=file.base64, mime_type=file.media_type)
    if file.media_type.startswith("audio/"):
        return types.AudioContent(data=file.base64, mime_type=file.media_type)
    uri = f"handrail://{call.id}/{quote(file.name, safe='')}"
    blob = types.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=file.base64)
    return types.EmbeddedResource(resource=blob)
