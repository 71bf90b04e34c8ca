"""Names and schemas as a provider will take them. The gate validates against the originals."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from handrail.core.messages import Message, Reply, Request, ToolCall, ToolResult
from handrail.core.values import ToolSpec
from handrail.formats.aliases import Aliases
from handrail.formats.schemas import adapted as adapted
from handrail.formats.wire import Dialect

_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_HASHED_NAME = re.compile(r".*_[0-9a-f]{8}")


def offered(spec: ToolSpec, dialect: Dialect) -> ToolSpec:
    return ToolSpec(wire_name(spec.name), spec.description, adapted(spec.input_schema, dialect))


def incoming(reply: Reply, request: Request) -> Reply:
    """The reply with the tools' own names. A name is matched exactly, or left for the gate."""
    return _with_names(reply, lambda name: _own_name(name, request.tools))


def with_keys(reply: Reply, aliases: Mapping[str, Aliases], *, to_wire: bool) -> Reply:
    """The reply with its parameters' aliases, or their own names. `aliases` is by tool."""

    def rekeyed(call: ToolCall) -> ToolCall:
        if call.name not in aliases:
            return call
        return replace(call, arguments=aliases[call.name].rename(call.arguments, to_wire=to_wire))

    return replace(reply, calls=tuple(map(rekeyed, reply.calls))) if aliases else reply


def renamed(message: Message, aliases: Mapping[str, Aliases]) -> Message:
    """The message with the names by which the provider knows the tools and their parameters."""
    if isinstance(message, ToolResult) and wire_name(message.name) != message.name:
        return replace(message, name=wire_name(message.name))
    if isinstance(message, Reply):
        return _with_names(with_keys(message, aliases, to_wire=True), wire_name)
    return message


def _with_names(reply: Reply, rename: Callable[[str], str]) -> Reply:
    if all(rename(call.name) == call.name for call in reply.calls):
        return reply
    return replace(reply, calls=tuple(replace(x, name=rename(x.name)) for x in reply.calls))


def _own_name(written: str, tools: Iterable[ToolSpec]) -> str:
    name = written.partition("<|")[0].strip()  # gpt-oss leaks its control tokens into names
    if not _HASHED_NAME.fullmatch(name):
        return name
    return next((spec.name for spec in tools if wire_name(spec.name) == name), name)


@functools.lru_cache(4096)
def wire_name(name: str) -> str:
    """A name that every provider takes. It depends on nothing else, so it is stable."""
    if _PORTABLE_NAME.fullmatch(name):
        return name
    readable = re.sub(r"^(?![A-Za-z])|[^A-Za-z0-9_-]", "_", name)[:55]
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
