"""What the adapters for other frameworks share."""

import hashlib
from collections.abc import Iterator
from typing import Any

from handrail.core.messages import ToolCall
from handrail.core.values import ToolSpec
from handrail.formats.wire import arguments_text
from handrail.gate.standalone import Conversation, Gate, Submission
from handrail.threads import portal


class Gated:
    """One of a gate's tools, in one conversation."""

    def __init__(self, gate: Gate, spec: ToolSpec, whose: Conversation) -> None:
        self.spec, self._gate, self._whose = spec, gate, whose

    async def asubmit(self, call_id: str, arguments: Any) -> Submission:
        """A framework calls a tool again when it resumes. The key makes that harmless.

        Some servers give every call one id, so `call_id` must also say which reply it was in.
        """
        call = ToolCall(self.spec.name, arguments_text(arguments))
        digest = hashlib.sha256(ascii(call).encode()).hexdigest()[:16]
        return await self._gate.asubmit([call], key=f"{call_id}:{digest}", **self._whose)

    def submit(self, call_id: str, arguments: Any) -> Submission:
        return portal.call(lambda: self.asubmit(call_id, arguments))


def gated(gate: Gate, whose: Conversation) -> Iterator[Gated]:
    """The tools that the principal may use, with names and schemas that any provider takes."""
    for each in gate.definitions("anthropic", whose.get("principal")):
        yield Gated(gate, ToolSpec(each["name"], each["description"], each["input_schema"]), whose)
