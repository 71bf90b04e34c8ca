"""From a request to the body that is sent."""

import json
from itertools import chain

import msgspec

from handrail.core.messages import Message, Request
from handrail.core.values import ToolSpec
from handrail.formats import adapt
from handrail.formats.memo import Memo
from handrail.formats.wire import Dialect, Format, Json

# msgspec refuses a subclass of float or str, such as a schema's exact number. json takes them.
_encode = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(json.dumps(value))).encode


class Bodies:
    """Encodes the requests of one model. Every body has the `fixed` fields."""

    def __init__(self, format: Format, dialect: Dialect, fixed: Json) -> None:
        self._format, self._dialect, self._fixed = format, dialect, fixed
        self._tools = Memo[ToolSpec, Json](lambda spec: format.tool(adapt.offered(spec, dialect)))
        self._encoded = Memo[ToolSpec, msgspec.Raw](self._encoded_tool)
        self._items = Memo[Message, list[Json]](lambda x: format.items(adapt.renamed(x), dialect))

    def as_bytes(self, request: Request, stream: bool) -> bytes:
        format, dialect = self._format, self._dialect
        body = self._fixed | ({"stream": True} if stream else {})
        if request.tools:
            others, last = request.tools[:-1], request.tools[-1:]  # a format may mark the last
            body["tools"] = [*self._encoded.map(others), *self._tools.map(last)]
            if request.tool_choice != "auto":
                body["tool_choice"] = format.choice(adapt.wire_name(request.tool_choice), dialect)
        history = format.joined(chain.from_iterable(self._items.map(request.messages)), dialect)
        return _encode(format.completed(body, request.instructions, history, dialect))

    def as_data(self, request: Request, stream: bool) -> Json:
        return dict(json.loads(self.as_bytes(request, stream)))

    def _encoded_tool(self, spec: ToolSpec) -> msgspec.Raw:
        return msgspec.Raw(_encode(*self._tools.map([spec])))
