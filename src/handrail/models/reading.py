"""Reading a reply through an SDK: only so much of it, and with every digit."""

import contextlib
import functools
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from handrail.text import exact_json

MAX_REPLY_BYTES = 64_000_000
"""After decompression. A stream of 128,000 tokens, at 300 bytes an event, takes 38 MB."""
MAX_EVENTS = 250_000
"""In one stream. Tiny events would take minutes to reach the limit in bytes."""

_END_OF_EVENT = re.compile(rb"\n\r?\n|\r\r")
_OBJECT_ARGUMENTS = re.compile(r'"(?:arguments|input)"\s*:\s*\{')
_error: ContextVar[type["TooLarge"] | None] = ContextVar("error", default=None)


class TooLarge(Exception):
    """The reply has passed MAX_REPLY_BYTES or MAX_EVENTS."""


async def capped(
    chunks: AsyncIterable[bytes], error: type[TooLarge] = TooLarge
) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise error
        yield chunk


@contextlib.contextmanager
def limited(client: Any, sdk: ModuleType) -> Iterator[None]:
    """Cap the responses that `client` gets within this block. Its other uses are left alone."""
    hooks = getattr(getattr(client, "_client", None), "event_hooks", {}).get("response", [])
    if _cap_response not in hooks:
        hooks.insert(0, _cap_response)
    token = _error.set(_final_error(sdk))
    try:
        yield
    finally:
        _error.reset(token)


@functools.cache
def exact_stream(sdk: ModuleType) -> Any:
    """The SDK's stream of events, for servers that put a call's arguments in them as an object."""

    class Stream(sdk.AsyncStream[object]):  # type: ignore[name-defined,misc]
        async def _iter_events(self) -> AsyncIterator[Any]:
            async with contextlib.aclosing(super()._iter_events()) as events:
                async for event in events:
                    if _OBJECT_ARGUMENTS.search(event.data):
                        event.json = functools.partial(exact_json.loads, event.data)
                    yield event

    return Stream


@functools.cache
def _final_error(sdk: ModuleType) -> type[TooLarge]:
    """An SDK passes its own errors on, and may take any other for a reason to try again."""
    own = getattr(sdk, "AnthropicError", None) or sdk.OpenAIError
    return type("TooLarge", (TooLarge, own), {})


async def _cap_response(response: Any) -> None:
    if (error := _error.get()) is None:
        return
    read = response.aiter_bytes
    is_binary = "amazon" in response.headers.get("content-type", "")  # Bedrock's event stream

    async def aiter_bytes(*args: Any, **options: Any) -> AsyncGenerator[bytes, None]:
        # An SDK copies an unfinished event for each piece of it, so it is given whole events.
        held, tail, events = bytearray(), b"", 0
        async with contextlib.aclosing(read(*args, **options)) as chunks:
            async for chunk in capped(chunks, error):
                if (events := events + len(_END_OF_EVENT.findall(chunk))) > MAX_EVENTS:
                    raise error
                held += chunk
                if is_binary or _END_OF_EVENT.search(tail + chunk):
                    yield bytes(held)
                    held.clear()
                tail = (tail + chunk[-2:])[-2:]
        yield bytes(held)

    response.aiter_bytes = aiter_bytes
