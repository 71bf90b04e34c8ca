"""A gate's tools in the OpenAI Agents SDK.

The SDK runs each call of a reply in a task of its own: first `needs_approval`, unless it has an
answer already, then the guardrails and hooks, then the tool. The tasks begin in the reply's order.
"""

import asyncio
import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

from agents import (
    FunctionSpanData,
    FunctionTool,
    RunContextWrapper,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    get_current_span,
)
from agents.tool_context import ToolContext

from handrail.core.run import Call
from handrail.core.values import ToolSpec
from handrail.formats.adapt import wire_name
from handrail.formats.foreign import ForeignCall
from handrail.formats.wire import labelled
from handrail.gate.gate import Conversation, Gate
from handrail.integrations.adapting import Arrival, Attached, Dropped, Gated, Standing
from handrail.support.threads import to_completion


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[FunctionTool]:
    """A call that needs a person becomes an interruption. Only the gate's own yes runs it."""
    adapter = _Adapter(Gated(gate, whose))
    return [adapter.tool(spec) for spec in adapter.gated.specs]


class _Tool(FunctionTool):
    """Its first guardrail notes each call's task, and stays first when others are assigned."""

    def __setattr__(self, name: str, value: Any) -> None:
        own = getattr(self.__dict__.get("on_invoke_tool"), "guardrail", None)
        if name == "tool_input_guardrails" and own:
            value = [own, *(each for each in value or () if each is not own)]
        super().__setattr__(name, value)


@dataclass
class _Turn:
    """One call's task."""

    reply: str
    key: str
    is_effect: bool
    task: asyncio.Task[Any]
    after: list[asyncio.Task[Any]]
    is_resumed: bool
    checked: Standing | None = None
    is_invoked: bool = False

    async def wait(self) -> None:
        if self.after:
            await asyncio.wait(self.after)

    @property
    def was_stopped(self) -> bool:
        """Whether a guardrail or a hook has ended the task. A cancelled one may be resumed."""
        if self.is_invoked or self.task.cancelled():
            return False
        item = None if self.task.exception() else getattr(self.task.result(), "run_item", None)
        return not isinstance(item, ToolApprovalItem)


@dataclass
class _Reply:
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    turns: dict[str, _Turn] = field(default_factory=dict)


class _Adapter:
    def __init__(self, gated: Gated) -> None:
        self.gated = gated
        self._is_withdrawing = False
        # For each run's usage: its replies, by the number of requests so far.
        self._replies = Attached[dict[int, _Reply]](lambda: defaultdict(_Reply))

    def tool(self, spec: ToolSpec) -> FunctionTool:
        def note_task(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            self._turn(spec.name, data.context, data.context.tool_call_id, is_resumed=True)
            return ToolGuardrailFunctionOutput.allow()

        invoke = partial(self._invoke, spec.name)
        vars(invoke)["guardrail"] = ToolInputGuardrail(note_task, "handrail")
        return _Tool(
            spec.name,
            spec.description,
            spec.input_schema,
            invoke,
            strict_json_schema=False,
            is_enabled=self._before_request,
            needs_approval=partial(self._needs_approval, spec.name),
        )

    async def _needs_approval(
        self, name: str, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        span = get_current_span()
        if span is None or not isinstance(span.span_data, FunctionSpanData):
            return False  # the SDK is choosing what to resume, outside the call's task
        turn = self._turn(name, context, call_id, is_resumed=False)
        await turn.wait()
        # The span alone has the model's own text here, unless sensitive data is kept out of traces.
        call = ForeignCall(name, span.span_data.input or arguments)
        turn.checked = await self.gated.check(Arrival(call, turn.key, turn.reply))
        return turn.checked is not None and turn.checked.must_pause

    async def _invoke(self, name: str, context: ToolContext[Any], written: str) -> str:
        turn = self._turn(name, context, context.tool_call_id, is_resumed=True)
        await turn.wait()
        turn.is_invoked = True
        if turn.checked and turn.checked.call.is_final:
            return labelled(turn.checked.result)
        if turn.is_resumed:
            recorded = reversed(await to_completion(self.gated.recorded))
            known = (key for key in recorded if _id_in(key) == context.tool_call_id)
            turn.key = next(known, turn.key)
        standing = await self.gated.submit(
            Arrival(ForeignCall(name, written), turn.key, turn.reply),
            partial(_rejection, context),
            may_pause=False,
        )
        if turn.is_resumed:  # if the gate was first shown other arguments, they will never run
            await to_completion(partial(self._cancel, context.tool_call_id, standing.call.id))
        return labelled(standing.result)

    async def _before_request(self, context: RunContextWrapper[Any], _: object) -> bool:
        """A rejected call never reaches its tool. The SDK asks this of all the tools at once."""
        self._forget_replies(context)
        if not self._is_withdrawing:
            self._is_withdrawing = True
            try:
                await to_completion(lambda: self.gated.withdraw(partial(_rejection, context)))
            finally:
                self._is_withdrawing = False
        return True

    def _cancel(self, call_id: str, spared: str = "") -> None:
        self.gated.withdraw(
            lambda key, call: "cancelled" if _id_in(key) == call_id and call.id != spared else None
        )

    def _forget_replies(self, context: RunContextWrapper[Any]) -> None:
        """Some models report no usage, so the count of requests cannot tell their replies apart."""
        replies = self._replies.of(context.usage)
        for count in [count for count, reply in replies.items() if not reply.turns]:
            del replies[count]

    def _turn(
        self, name: str, context: RunContextWrapper[Any], call_id: str, *, is_resumed: bool
    ) -> _Turn:
        """The call's turn. It comes after the earlier calls, or for a read the earlier effects."""
        replies = self._replies.of(context.usage)
        # An agent that is a tool adds to the count of requests while its siblings still run.
        turns = (each.turns[call_id] for each in replies.values() if call_id in each.turns)
        if known := next(turns, None):
            return known
        if not context.usage.requests:
            self._forget_replies(context)
        reply, task = replies[context.usage.requests], asyncio.current_task()
        assert task is not None
        is_effect = name in self.gated.effects
        after = [each.task for each in reply.turns.values() if is_effect or each.is_effect]
        turn = _Turn(reply.name, f"{reply.name}:{call_id}", is_effect, task, after, is_resumed)
        reply.turns[call_id] = turn

        def end(_: object) -> None:
            del reply.turns[call_id]
            # This blocks, so that the next call does not find this one still open. It is rare.
            if turn.was_stopped and (turn.checked or turn.is_resumed):
                self._cancel(call_id)

        task.add_done_callback(end)
        return turn


def _id_in(key: str) -> str:
    return key.partition(":")[2]


def _rejection(context: RunContextWrapper[Any], key: str, call: Call) -> Dropped:
    answer = context.is_tool_approved(wire_name(call.name), _id_in(key))
    return "rejected" if answer is False else None
