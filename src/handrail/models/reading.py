"""Reading a reply, plain or streamed: only so much of it, and with every digit."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable
from typing import Any

from handrail.formats.wire import DONE, Json, Reported, Stream
from handrail.models.transport import BrokenOff, Unreachable
from handrail.text import exact_json

MAX_REPLY_BYTES = 64_000_000
"""It is counted after decompression. A stream of 128,000 tokens takes about 38 MB."""
MAX_EVENTS = 250_000
"""A stream of tiny events would take minutes to reach the limit in bytes."""

_DATA = re.compile(rb"^(?:\xef\xbb\xbf)?data: ?(.*)", re.MULTILINE)
_ERROR = re.compile(rb"^event: ?error$", re.MULTILINE)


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


async def joined(chunks: AsyncIterable[bytes]) -> bytes:
    return b"".join([chunk async for chunk in chunks])


def parsed(data: bytes) -> Any:
    """The JSON value in `data`, or its text if it is not JSON, as an error page may be."""
    text = data.decode(errors="replace")
    try:
        return exact_json.loads(text)
    except ValueError:
        return text


async def streamed(
    chunks: AsyncIterator[bytes], stream: Stream, on_text: Callable[[str], None]
) -> Json:
    """Put a reply together from server-sent events, and pass on its text as it arrives."""
    async with contextlib.aclosing(_events(chunks)) as events:
        async for event in events:
            data = b"\n".join(_DATA.findall(event))
            if data.startswith(b"[DONE]"):
                stream.add(DONE)
                # A connection is used again only if its response was read to the end.
                with contextlib.suppress(TimeoutError, Unreachable):
                    async with asyncio.timeout(0.25):
                        await anext(chunks, None)
                break
            value = parsed(data) if data else {}
            if _ERROR.search(event) or value.get("error"):
                raise Reported(value)
            if value:
                on_text(stream.add(value))
    if (whole := stream.body()) is None:
        raise BrokenOff
    return whole


async def streamed_lines(
    chunks: AsyncIterator[bytes], stream: Stream, on_text: Callable[[str], None]
) -> Json:
    """The same for a stream that has one JSON object on each line."""

    async def as_events() -> AsyncGenerator[bytes, None]:
        yield b"data: "
        async for chunk in chunks:
            yield chunk.replace(b"\n", b"\n\ndata: ")
        yield b"\n\n"

    async with contextlib.aclosing(as_events()) as events:
        return await streamed(events, stream, on_text)


async def _events(chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    """Split a stream at its empty lines. A line may end in CR, LF or both."""
    held, after_cr, count = bytearray(), False, 0
    async for chunk in chunks:
        fresh = chunk.removeprefix(b"\n") if after_cr else chunk
        after_cr, start = chunk.endswith(b"\r"), max(len(held) - 1, 0)
        held += fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if held.find(b"\n\n", start) >= 0:
            *events, held = held.split(b"\n\n")
            if (count := count + len(events)) > MAX_EVENTS:
                raise TooLarge
            for event in events:
                yield bytes(event)
    if _DATA.findall(held.rstrip()) == [b"[DONE]"]:
        yield bytes(held)  # some servers leave out the last empty line
