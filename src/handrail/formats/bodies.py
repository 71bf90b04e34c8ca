"""A request as the body that is sent. As bytes, only what is new in a conversation is encoded."""

import functools
import json
from collections.abc import Sequence

from handrail.core.identity import Same
from handrail.core.messages import Message, Reply, Request
from handrail.core.values import ToolSpec
from handrail.formats import adapt
from handrail.formats.wire import Dialect, Format, Json

_as_text = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Bodies:
    """Those of one model. `fixed` are the fields that each of them has."""

    def __init__(self, format: Format, dialect: Dialect, fixed: Json) -> None:
        self._format, self._dialect, self._fixed = format, dialect, fixed
        self._opening = functools.lru_cache(16)(self._encode_opening)

    def as_data(self, request: Request, stream: bool) -> Json:
        body = self._envelope(request, stream)
        body[self._format.HISTORY] += self._items(request.messages, is_end=True)
        return body

    def as_bytes(self, request: Request, stream: bool) -> bytes:
        """The JSON of `as_data`."""
        messages = request.messages
        known, encoded = request.notes.get(self, ((), b""))
        if messages[: len(known)] != known:
            known, encoded = (), b""
        start = max(len(known) - 1, 0)  # the last one known is the reply at which the rest begins
        if (seam := _last_seam(messages, start)) > start:
            encoded += self._encoded(messages[start:seam], is_end=False) + b","
            request.notes[self] = messages[: seam + 1], encoded
        opening = self._opening(
            request.instructions, Same(request.tools), request.tool_choice, stream
        )
        return b"".join((opening, encoded, self._encoded(messages[seam:], is_end=True), b"]}"))

    def _envelope(self, request: Request, stream: bool) -> Json:
        tools, choice = (
            adapt.offered(request.tools, self._dialect),
            adapt.wire_name(request.tool_choice),
        )
        sent = Request(request.instructions, (), tools, choice)
        body = self._format.envelope(sent, self._dialect, stream) | self._fixed
        body[self._format.HISTORY] = body.pop(self._format.HISTORY)  # last, so that it can grow
        return body

    def _encode_opening(
        self, instructions: str, tools: Same[ToolSpec], choice: str, stream: bool
    ) -> bytes:
        body = self._envelope(Request(instructions, (), tools.items, choice), stream)
        return (_as_text(body).removesuffix("]}") + "," * bool(body[self._format.HISTORY])).encode()

    def _items(self, messages: Sequence[Message], is_end: bool) -> list[Json]:
        return self._format.items(list(map(adapt.renamed, messages)), self._dialect, is_end)

    def _encoded(self, messages: Sequence[Message], is_end: bool) -> bytes:
        return _as_text(self._items(messages, is_end))[1:-1].encode()


def _last_seam(messages: Sequence[Message], start: int) -> int:
    """Formats join neighbouring messages, but never a reply with calls to what it answers."""
    for at in range(len(messages) - 1, start, -1):
        message = messages[at]
        if isinstance(message, Reply) and message.calls and not isinstance(messages[at - 1], Reply):
            return at
    return start
