"""A gate's tools in Pydantic AI."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Unpack

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, Tool, ToolDefinition, ToolFailed
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.tool_manager import ValidatedToolCall

from handrail.core.values import ToolSpec
from handrail.formats import foreign, parsed
from handrail.gate.gate import Conversation, Gate
from handrail.integrations.adapting import (
    Dropped,
    EarlierCall,
    GatedConversation,
    IncomingCall,
    PerObject,
)
from handrail.support.threads import to_completion
from handrail.tools.inference import DepsT


def tools(gate: Gate[DepsT], **whose: Unpack[Conversation[DepsT]]) -> list[Tool[Any]]:
    """Return the gate's tools as Pydantic AI tools, for one conversation.

    A call that needs a person becomes a deferred approval. It runs only if it is also approved in
    Handrail.

    The tools' `args_validator` is how Handrail tells a paused call from a blocked call. If the
    framework's own approval pauses an effect, the effects after it pause too. They are all recorded
    on resume, and have no Handrail metadata until then. A call that the framework stopped is
    recorded with the cause `invalid`.

    Args:
        gate: The gate that judges, records and runs each call.
        **whose: The conversation that the calls belong to, as `Conversation` describes.
    """
    adapter = _Adapter(GatedConversation(gate, whose))
    return [adapter.tool(spec) for spec in adapter.gated.specs]


class _Adapter:
    def __init__(self, gated: GatedConversation) -> None:
        self.gated = gated
        self._prepared: object = None
        self._watched: Callable[[], object] = lambda: None
        # For each response: the keys of the calls that have paused, by the framework's run.
        self._paused = PerObject[dict[str | None, set[str]]](lambda: defaultdict(set))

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
            args_validator=self._watch_for_pauses,
            prepare=self._prepare,
            metadata={"handrail_conversation": self.gated.id, "handrail_tool": spec.name},
        )

    async def _run(self, name: str, context: RunContext[Any], arguments: dict[str, Any]) -> str:
        response, paused = _latest_response(context), self._paused_in(context)
        key = _key(response, context.tool_call_id)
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
        incoming = IncomingCall(call, key, reply if part else key)
        before = response.tool_calls[: response.tool_calls.index(part)] if part else []
        if not await self.gated.refuse_stopped(incoming, list(self._earlier(context, before))):
            raise ApprovalRequired
        # Effects are sequential, so an earlier effect that is open and not paused was denied.
        state = await self.gated.submit(
            incoming, lambda earlier, _: None if earlier in paused else "rejected"
        )
        if state.must_pause:
            paused.add(key)
            raise ApprovalRequired(state.details)
        if (result := state.result).is_error:
            raise ToolFailed(result.text)
        return result.text

    def _earlier(
        self, context: RunContext[Any], parts: list[ToolCallPart]
    ) -> Iterator[EarlierCall]:
        """Yield the calls among `parts` that were meant for the gate."""
        response, known = _latest_response(context), context.tools
        for part in parts if known else ():  # a Temporal activity is not told the tools
            name, is_paused = part.tool_name, False
            if tool := known.get(name):
                metadata = tool.metadata or {}
                if metadata.get("handrail_conversation") != self.gated.id:
                    continue
                name = metadata["handrail_tool"]  # a toolset may have renamed it
                # A tool with `requires_approval` is deferred only after the others have run.
                is_paused = tool.defer and not context.tool_call_approved
            is_paused |= _key(response, part.tool_call_id) in self._paused_in(context)
            yield EarlierCall(foreign.ForeignCall(name, part.args, part.tool_call_id), is_paused)

    def _paused_in(self, context: RunContext[Any]) -> set[str]:
        return self._paused.of(_latest_response(context))[context.run_id]

    async def _watch_for_pauses(self, context: RunContext[Any], /, **_: Any) -> None:
        """Note the calls that a hook or a toolset defers, which would otherwise look blocked.

        Pydantic AI validates a reply's calls before it runs any, and does not tell a tool how the
        others ended. So this wraps the method that runs them, on this step's tool manager only.
        """
        response, paused = _latest_response(context), self._paused_in(context)
        if context.tool_call_approved:
            paused.clear()  # a handler has answered the paused calls within the same run
        if (manager := context.tool_manager) is None or manager is self._watched():
            return
        execute, self._watched = manager.execute_tool_call, weakref.ref(manager)

        async def watch(validated: ValidatedToolCall[Any], **options: Any) -> Any:
            try:
                return await execute(validated, **options)
            except (ApprovalRequired, CallDeferred):
                paused.add(_key(response, validated.call.tool_call_id))
                raise

        vars(manager)["execute_tool_call"] = watch

    async def _prepare(self, context: RunContext[Any], tool: ToolDefinition) -> ToolDefinition:
        """Before each request, refuse the open calls that Pydantic AI has denied or answered."""
        step = (context.run_id, context.run_step, len(context.messages))
        if step != self._prepared:
            self._prepared, answered = step, dict(_answered(context.messages))
            if answered:
                await to_completion(lambda: self.gated.withdraw(lambda key, _: answered.get(key)))
        return tool


def _latest_response(context: RunContext[Any]) -> ModelResponse:
    return next(x for x in reversed(context.messages) if isinstance(x, ModelResponse))


def _key(response: ModelResponse, call_id: str | None) -> str:
    """Some servers give every call one id, so the key also says which response it was in."""
    return f"{response.timestamp.isoformat()}:{call_id}"


def _answered(messages: Sequence[ModelMessage]) -> Iterator[tuple[str, Dropped]]:
    """Yield the key of each call that has a result, with the cause to refuse it if it is open."""
    response = None
    for message in messages:
        if isinstance(message, ModelResponse):
            response = message
        elif response:
            for part in (each for each in message.parts if isinstance(each, ToolReturnPart)):
                key = _key(response, part.tool_call_id)
                yield key, "rejected" if part.outcome == "denied" else "cancelled"
