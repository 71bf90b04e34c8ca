"""Between MCP's results and what a model is shown, or the journal keeps."""

import base64
import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import mcp_types as types
import pydantic

from handrail.core import exact_json, mcp_notices
from handrail.core.run import Call
from handrail.core.secrets import Secrets
from handrail.core.values import Attachment
from handrail.tools.results import File, Parts

M = TypeVar("M", bound=pydantic.BaseModel)


def as_parts(result: types.CallToolResult) -> Parts:
    parts = [part for block in result.content for part in _parts(block)]
    structured = result.structured_content
    if structured is not None and not _is_repeated(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return Parts(parts)


def as_blocks(text: str, call: Call) -> list[types.ContentBlock]:
    return [types.TextContent(text=text), *(_block(file, call) for file in call.attachments)]


def without(secrets: Secrets, model: M) -> M:
    def cleared(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {cleared(name): cleared(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(cleared, value))
        if not isinstance(value, str) or (text := secrets.removed_from(value)) == value:
            return value
        return "" if key in ("data", "blob") and " " not in value else text  # it may be base64

    if not secrets:
        return model
    data = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return type(model).model_validate(cleared(data))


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
    """Servers should send it as text too, and SDKs wrap a plain text in an object of one key."""
    inner = [*structured.values()] if isinstance(structured, dict) and len(structured) == 1 else []
    for text in (part for part in parts if isinstance(part, str)):
        with contextlib.suppress(ValueError):
            if text in inner or exact_json.loads(text) in (structured, *inner):
                return True
    files = [part for part in parts if isinstance(part, File)]
    written = json.dumps(structured) if files else ""
    return any(file.data and base64.b64encode(file.data).decode() in written for file in files)


def _block(file: Attachment, call: Call) -> types.ContentBlock:
    if file.is_image:
        return types.ImageContent(data=file.base64, mime_type=file.media_type)
    if file.media_type.startswith("audio/"):
        return types.AudioContent(data=file.base64, mime_type=file.media_type)
    uri = f"handrail://{call.id}/{quote(file.name, safe='')}"
    blob = types.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=file.base64)
    return types.EmbeddedResource(resource=blob)
