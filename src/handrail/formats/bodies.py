"""From a request to the body that is sent."""

import functools
import json
from itertools import chain

import msgspec

from handrail.core.messages import Message, Reply, Request
from handrail.core.values import ToolSpec
from handrail.formats import adapt
from handrail.formats.aliases import Aliases
from handrail.formats.memo import Memo
from handrail.formats.wire import Dialect, Format, Json

# msgspec refuses a subclass of float or str, such as a schema's exact number. json takes them.
_encode = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(json.dumps(value))).encode


class Bodies:
    """Encodes the requests of one model. Every body has the `fixed` fields."""

    def __init__(self, format: Format, dialect: Dialect, fixed: Json) -> None:
        self._format, self._dialect, self.fixed = format, dialect, fixed
        self._tools = Memo[ToolSpec, Json](lambda spec: format.tool(adapt.offered(spec, dialect)))
        self._encoded = Memo[ToolSpec, msgspec.Raw](self._encoded_tool)
        self._aliases = Memo[ToolSpec, tuple[str, Aliases] | None](self._tool_aliases)
        self._items = functools.lru_cache(8)(self._items_under)

    def as_bytes(self, request: Request, stream: bool, fields: Json | None = None) -> bytes:
        format, dialect = self._format, self._dialect
        body = self.fixed | (fields or {}) | ({"stream": True} if stream else {})
        if request.tools:
            others, last = request.tools[:-1], request.tools[-1:]  # a format may mark the last
            body["tools"] = [*self._encoded.map(others), *self._tools.map(last)]
            if request.tool_choice != "auto":
                body["tool_choice"] = format.choice(adapt.wire_name(request.tool_choice), dialect)
        items = self._items(self._aliased(request)).map(request.messages)
        history = format.joined(chain.from_iterable(items), dialect)
        return _encode(format.completed(body, request.instructions, history, dialect))

    def as_data(self, request: Request, stream: bool) -> Json:
        return dict(json.loads(self.as_bytes(request, stream)))

    def with_own_names(self, reply: Reply, request: Request) -> Reply:
        """Undo, in the reply to `request`, the renaming of tools and parameters."""
        reply = adapt.incoming(reply, request)
        return adapt.with_keys(reply, dict(self._aliased(request)), to_wire=False)

    def _aliased(self, request: Request) -> tuple[tuple[str, Aliases], ...]:
        if self._dialect.parameter_names is None:
            return ()
        return tuple(filter(None, self._aliases.map(request.tools)))

    def _tool_aliases(self, spec: ToolSpec) -> tuple[str, Aliases] | None:
        aliases = Aliases.of(spec.input_schema, self._dialect.parameter_names)
        return (spec.name, aliases) if aliases else None

    def _items_under(self, aliased: tuple[tuple[str, Aliases], ...]) -> Memo[Message, list[Json]]:
        format, dialect, aliases = self._format, self._dialect, dict(aliased)
        return Memo(lambda message: format.items(adapt.renamed(message, aliases), dialect))

    def _encoded_tool(self, spec: ToolSpec) -> msgspec.Raw:
        return msgspec.Raw(_encode(*self._tools.map([spec])))
