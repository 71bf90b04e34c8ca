"""The bytes to and from a server, passed through `exact` on each of the SDK's two transports."""

import codecs
import contextlib
import contextvars
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from typing import Any

import httpx2
import mcp_types as types
from mcp.client.oauth import OAuthError
from mcp.client.streamable_http import MCP_SESSION_ID

from handrail.integrations.mcp import definitions, exact
from handrail.tools.results import MAX_KEPT_BYTES, TURNED_AWAY

STDIO_ENCODING = "handrail_mcp"
"""A codec's name is the only hook that the SDK's stdio transport offers on its bytes."""
MAX_MESSAGE_BYTES = MAX_KEPT_BYTES
_posts: contextvars.ContextVar[list[bool]] = contextvars.ContextVar("posts")


class _Lines(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._pending = bytearray()

    def decode(self, input: Any, final: bool = False) -> str:
        self._pending += input
        if len(self._pending) > MAX_MESSAGE_BYTES:
            raise ConnectionError(_too_large())
        if b"\n" not in input:
            return ""
        *lines, self._pending = self._pending.split(b"\n")
        return "".join(_for_sdk(line.decode(errors=self.errors)) + "\n" for line in lines)


def _codec(name: str) -> codecs.CodecInfo | None:
    def encode(text: str, errors: str = "strict") -> tuple[bytes, int]:
        return exact.for_wire(text).encode(errors=errors), len(text)

    if name != STDIO_ENCODING:
        return None
    return codecs.CodecInfo(encode, codecs.lookup("utf-8").decode, incrementaldecoder=_Lines)


codecs.register(_codec)


@contextlib.contextmanager
def watching_posts() -> Iterator[list[bool]]:
    """Collect, for each POST made in the block, whether the server may have acted on it.

    An error's type cannot tell: a stream that fails to resume gives a ConnectError too.
    """
    posts: list[bool] = []
    token = _posts.set(posts)
    try:
        yield posts
    finally:
        _posts.reset(token)


class HttpClient(httpx2.AsyncClient):
    def build_request(self, method: str, url: Any, **options: Any) -> httpx2.Request:
        request = super().build_request(method, url, **options)
        if options.get("json") is None:
            return request
        options.update(json=None, content=exact.for_wire(request.content.decode()))
        return super().build_request(method, url, **options)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        posts = _posts.get([]) if request.method == "POST" else []
        at = len(posts)
        posts.append(True)
        try:
            response = await super().send(request, **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, OAuthError):
            posts[at] = False
            raise
        status = response.status_code
        has_no_session = status == HTTPStatus.NOT_FOUND and MCP_SESSION_ID in request.headers
        posts[at] = not (status in (*TURNED_AWAY, 307, 308) or has_no_session)
        if status in TURNED_AWAY:  # the SDK would not say which status it was
            await response.aclose()
            said = f"it answered {status} {HTTPStatus(status).phrase}"
            error = {"code": types.INTERNAL_ERROR, "message": said}
            body = {"jsonrpc": "2.0", "id": None, "error": error}
            return httpx2.Response(status, json=body, request=request)
        if response.is_redirect:
            return response
        stale = ("content-encoding", "content-length")
        headers = [(key, x) for key, x in response.headers.multi_items() if key not in stale]
        return httpx2.Response(
            status, headers=headers, stream=_Body(response), request=response.request
        )


class _Body(httpx2.AsyncByteStream):
    """A response's body, with each message in it passed through `_for_sdk`."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            async for event in httpx2.EventSource(self._response, MAX_MESSAGE_BYTES):
                fields = [("event", event.event), ("id", event.id), ("retry", event.retry)]
                fields += [("data", line) for line in _for_sdk(event.data).split("\n")]
                lines = (f"{name}: {value}\n" for name, value in fields if value is not None)
                yield f"{''.join(lines)}\n".encode()
            return
        body = bytearray()
        async for chunk in self._response.aiter_bytes():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(_too_large())
        yield _for_sdk(body.decode(errors="replace")).encode()

    async def aclose(self) -> None:
        await self._response.aclose()


def _for_sdk(text: str) -> str:
    return exact.for_sdk(definitions.screened(text))


def _too_large() -> str:
    return f"A message from an MCP server can have up to {MAX_MESSAGE_BYTES:,} bytes."
