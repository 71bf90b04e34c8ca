"""A gate's tools in Pydantic AI."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from pydantic_ai import ApprovalRequired, RunContext, Tool, ToolDefinition, ToolFailed
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart

from handrail.core.values import ToolSpec
from handrail.formats import foreign, parsed
from handrail.gate.gate import Conversation, Gate
from handrail.integrations.adapting import Arrival, Attached, Dropped, Gated
from handrail.support.threads import to_completion


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[Tool[Any]]:
    """A call that needs a person becomes a deferred approval. Only the gate's own yes runs it."""
    adapter = _Adapter(Gated(gate, whose))
    return [adapter.tool(spec) for spec in adapter.gated.specs]


class _Adapter:
    def __init__(self, gated: Gated) -> None:
        self.gated = gated
        self._prepared: object = None
        # For each response: the keys of the calls that have paused, by the framework's run.
        self._paused = Attached[dict[str | None, set[str]]](lambda: defaultdict(set))

    def tool(self, spec: ToolSpec) -> Tool[Any]:
        async def run(context: RunContext[Any], /, **arguments: Any) -> str:
            return await self._run(spec.name, context, arguments)

        return Tool.from_schema(
            run,
            spec.name,
            spec.description,
            spec.input_schema,
            takes_ctx=True,
            sequential=spec.name in self.gated.effects,
            prepare=self._prepare,
        )

    async def _run(self, name: str, context: RunContext[Any], arguments: dict[str, Any]) -> str:
        response = next(x for x in reversed(context.messages) if isinstance(x, ModelResponse))
        key, paused = (
            _key(response, context.tool_call_id),
            self._paused.of(response)[context.run_id],
        )
        parts = (x for x in response.tool_calls if x.tool_call_id == context.tool_call_id)
        part = next(parts, None)  # there is none if another tool made the call
        call = foreign.ForeignCall(
            name,
            parsed.as_written(arguments, part.args if part else None),
            is_cut_off=foreign.says_cut_off({"finish_reason": response.finish_reason}),
        )
        count = sum(isinstance(each, ModelResponse) for each in context.messages)
        reply = f"{response.timestamp.isoformat()}:{count}"
        paused.discard(key)
        # Effects are sequential, so an earlier one that has not paused has been denied.
        standing = await self.gated.submit(
            Arrival(call, key, reply if part else key),
            lambda earlier, _: None if earlier in paused else "rejected",
        )
        if standing.must_pause:
            paused.add(key)
            raise ApprovalRequired(standing.details)
        if (result := standing.result).is_error:
            raise ToolFailed(result.text)
        return result.text

    async def _prepare(self, context: RunContext[Any], tool: ToolDefinition) -> ToolDefinition:
        """A denied call never reaches its tool, so the history is read before each request."""
        step = (context.run_id, context.run_step, len(context.messages))
        if step != self._prepared:
            self._prepared, answered = step, dict(_answered(context.messages))
            if answered:
                await to_completion(lambda: self.gated.withdraw(lambda key, _: answered.get(key)))
        return tool


def _key(response: ModelResponse, call_id: str | None) -> str:
    """Some servers give every call one id, so the key also says which response it was in."""
    return f"{response.timestamp.isoformat()}:{call_id}"


def _answered(messages: Sequence[ModelMessage]) -> Iterator[tuple[str, Dropped]]:
    """The key of each call that has a result, and what that means if the call is still open."""
    response = None
    for message in messages:
        if isinstance(message, ModelResponse):
            response = message
        elif response:
            for part in (each for each in message.parts if isinstance(each, ToolReturnPart)):
                key = _key(response, part.tool_call_id)
                yield key, "rejected" if part.outcome == "denied" else "cancelled"
