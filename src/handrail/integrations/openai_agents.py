"""A gate's tools in the OpenAI Agents SDK.

The SDK runs each call of a reply in a task of its own: first `needs_approval`, unless it has an
answer already, then the guardrails and hooks, then the tool. The tasks begin in the reply's order.
"""

import asyncio
import inspect
import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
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
from handrail.integrations.adapting import (
    CallState,
    Dropped,
    EarlierCall,
    GatedConversation,
    IncomingCall,
    PerObject,
)
from handrail.support.threads import to_completion
from handrail.text import notices
from handrail.tools.inference import DepsT


def tools(gate: Gate[DepsT], **whose: Unpack[Conversation[DepsT]]) -> list[FunctionTool]:
    """Return the gate's tools for the OpenAI Agents SDK, for one conversation.

    A call that needs a person becomes an interruption. It runs only if it is also approved in
    Handrail.

    Each tool has a first guardrail named `handrail`, which only notes the order of the calls. The
    tools' `is_enabled` is how Handrail hears of a rejection, so leave it in place on at least one
    tool. The SDK cannot pause twice for one call, so a call that is resumed too early is refused,
    and the model is told to ask again. The SDK interrupts for broken JSON, and that call does not
    run whatever you answer. By default, an unknown tool name ends the run before any call starts.

    If `trace_include_sensitive_data` is off, the gate gets only parsed arguments before a pause.
    The model's text must then match what was approved.

    Args:
        gate: The gate that judges, records and runs each call.
        **whose: The conversation that the calls belong to, as `Conversation` describes.
    """
    adapter = _Adapter(GatedConversation(gate, whose))
    return [adapter.tool(spec) for spec in adapter.gated.specs]


def details(interruption: ToolApprovalItem) -> dict[str, str]:
    """Return an interruption's `handrail_call_id` and, if it is an alarm, its `handrail_alarm`.

    The SDK's interruptions have no metadata, so this reads the journal. The result is empty for a
    call that has ended, or that Handrail has not recorded.

    Args:
        interruption: One of the `interruptions` of the SDK's result.
    """
    for tool in interruption.agent.tools:
        adapter = getattr(getattr(tool, "on_invoke_tool", None), "adapter", None)
        if isinstance(adapter, _Adapter) and tool.name == interruption.name:
            calls = {_id_in(key): call for key, call in adapter.gated.recorded().items()}
            if (call := calls.get(interruption.call_id or "")) and not call.is_final:
                return CallState(call, None).details
    return {}


class _Tool(FunctionTool):
    """A tool that keeps Handrail's guardrail first when the application assigns its own."""

    def __setattr__(self, name: str, value: Any) -> None:
        own = getattr(self.__dict__.get("on_invoke_tool"), "guardrail", None)
        if name == "tool_input_guardrails" and own:
            value = [own, *(each for each in value or () if each is not own)]
        super().__setattr__(name, value)


@dataclass(frozen=True)
class _ReplyCall:
    """One function call of a reply, as the SDK holds it."""

    call: ForeignCall
    tool: FunctionTool | None
    """None if the agent has no tool of that name."""
    task: asyncio.Task[Any] | None
    """None if the SDK is not running the call in this pass over the reply."""
    was_interrupted: bool

    def is_paused(self, context: RunContextWrapper[Any]) -> bool:
        if self.task:
            return not self.task.done() or _may_resume(self.task)
        answer = context.is_tool_approved(self.call.name, self.call.wire_id)
        return self.was_interrupted and answer is None


@dataclass
class _CallTask:
    """The task in which the SDK runs one gated call."""

    reply: str
    key: str
    name: str
    task: asyncio.Task[Any]
    after: list[asyncio.Task[Any]]
    """The tasks that must end first."""
    earlier: list[_ReplyCall]
    """The earlier calls of the reply that were meant for the gate."""
    is_resumed: bool
    checked: CallState | None = None
    is_invoked: bool = False

    async def wait(self) -> None:
        if self.after:
            await asyncio.wait(self.after)

    @property
    def was_stopped(self) -> bool:
        """Whether a guardrail or a hook ended the task before it reached the tool."""
        return not self.is_invoked and not _may_resume(self.task)


@dataclass
class _Reply:
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    tasks: dict[str, _CallTask] = field(default_factory=dict)


class _Adapter:
    def __init__(self, gated: GatedConversation) -> None:
        self.gated = gated
        self._is_withdrawing = False
        # For each run's usage: its replies, by the number of requests so far.
        self._replies = PerObject[dict[int, _Reply]](lambda: defaultdict(_Reply))

    def tool(self, spec: ToolSpec) -> FunctionTool:
        def note_task(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            self._task_of(spec.name, data.context, data.context.tool_call_id, is_resumed=True)
            return ToolGuardrailFunctionOutput.allow()

        invoke = partial(self._invoke, spec.name)
        vars(invoke)["guardrail"] = ToolInputGuardrail(note_task, "handrail")
        vars(invoke)["adapter"] = self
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
        current = self._task_of(name, context, call_id, is_resumed=False)
        await current.wait()
        # The span alone has the model's own text here, unless sensitive data is kept out of traces.
        call = ForeignCall(name, span.span_data.input or arguments)
        incoming = IncomingCall(call, current.key, current.reply)
        if not await self._refuse_stopped(incoming, current.earlier, context):
            return True
        current.checked = await self.gated.check(incoming)
        return current.checked is not None and current.checked.must_pause

    async def _invoke(self, name: str, context: ToolContext[Any], written: str) -> str:
        current = self._task_of(name, context, context.tool_call_id, is_resumed=True)
        await current.wait()
        current.is_invoked = True
        if current.checked and current.checked.call.is_final:
            return labelled(current.checked.result)
        if current.is_resumed:
            _find_in_record(current, context.tool_call_id, await to_completion(self.gated.recorded))
        incoming = IncomingCall(ForeignCall(name, written), current.key, current.reply)
        if not await self._refuse_stopped(incoming, current.earlier, context):
            return notices.OUT_OF_TURN  # the SDK cannot pause a call at this point
        state = await self.gated.submit(incoming, partial(_rejection, context), may_pause=False)
        if current.is_resumed:  # if the gate was first shown other arguments, they will never run
            await to_completion(partial(self._cancel, context.tool_call_id, state.call.id))
        return labelled(state.result)

    async def _refuse_stopped(
        self, incoming: IncomingCall, earlier: list[_ReplyCall], context: RunContextWrapper[Any]
    ) -> bool:
        calls = [EarlierCall(each.call, each.is_paused(context)) for each in earlier]
        return await self.gated.refuse_stopped(incoming, calls)

    async def _before_request(self, context: RunContextWrapper[Any], _: object) -> bool:
        """Refuse the calls that a person rejected in the SDK, since they never reach their tools.

        This is every tool's `is_enabled`. The SDK calls them all at once, and one does the work.
        """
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
        """Forget the replies that have ended, since a model with no usage repeats its count."""
        replies = self._replies.of(context.usage)
        for count in [count for count, reply in replies.items() if not reply.tasks]:
            del replies[count]

    def _task_of(
        self, name: str, context: RunContextWrapper[Any], call_id: str, *, is_resumed: bool
    ) -> _CallTask:
        """Return the record of a call's task. The first use must be from inside that task."""
        replies = self._replies.of(context.usage)
        # An agent that is a tool adds to the count of requests while its siblings still run.
        found = (each.tasks[call_id] for each in replies.values() if call_id in each.tasks)
        if known := next(found, None):
            return known
        if not context.usage.requests:
            self._forget_replies(context)
        reply, task = replies[context.usage.requests], asyncio.current_task()
        assert task is not None
        before = _calls_before(call_id)
        earlier = [
            each
            for each in before or ()
            if each.tool is None or getattr(each.tool.on_invoke_tool, "adapter", None) is self
        ]
        tasks = [(x.call.name, x.task) for x in earlier if x.task]
        if before is None:  # the order in which the tasks began is all there is to go by
            tasks = [(x.name, x.task) for x in reply.tasks.values()]
        after = [each for other, each in tasks if self.gated.must_follow(name, other)]
        key = f"{reply.name}:{call_id}"
        current = _CallTask(reply.name, key, name, task, after, earlier, is_resumed)
        reply.tasks[call_id] = current

        def end(_: object) -> None:
            del reply.tasks[call_id]
            # This blocks, so that the next call does not find this one still open. It is rare.
            if current.was_stopped and (current.checked or current.is_resumed):
                self._cancel(call_id)

        task.add_done_callback(end)
        return current


def _running_batch() -> Any:
    """Return the SDK's private object that runs the reply's calls, or None if it is not found.

    The SDK gives a tool no public way to see its reply, but this object is on the task's stack.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "_run_single_tool":
        frame = frame.f_back
    return frame and frame.f_locals.get("self")


def _calls_before(call_id: str) -> list[_ReplyCall] | None:
    """Return the function calls that precede a call in its reply, or None if it cannot be seen."""
    try:
        batch = _running_batch()
        commit = batch.tool_output_committer._commit
        reply = inspect.getclosurevars(commit).nonlocals["processed_response"]
        tools = {x.tool_call.call_id: None for x in reply.function_tools_not_found}
        tools |= {x.tool_call.call_id: x.function_tool for x in reply.functions}
        tasks = {x.tool_run.tool_call.call_id: task for task, x in batch.task_states.items()}
        paused = {each.call_id for each in reply.interruptions}
        items = (each.raw_item for each in reply.new_items if each.type == "tool_call_item")
        calls = {x.call_id: x for x in items if getattr(x, "call_id", None) in tools}
    except (AttributeError, KeyError, TypeError):
        return None
    return [
        _ReplyCall(
            ForeignCall(calls[x].name, calls[x].arguments, x), tools[x], tasks.get(x), x in paused
        )
        for x in takewhile(lambda x: x != call_id, calls)
    ]


def _may_resume(task: asyncio.Task[Any]) -> bool:
    """Whether a call's task ended in an interruption or was cancelled."""
    if task.cancelled():
        return True
    item = None if task.exception() else getattr(task.result(), "run_item", None)
    return isinstance(item, ToolApprovalItem)


def _find_in_record(current: _CallTask, call_id: str, recorded: dict[str, Call]) -> None:
    """Give a resumed call the key and the reply name that were used before the pause."""
    keys = {_id_in(key): key for key in recorded}
    current.key = keys.get(call_id, current.key)
    was_paused = any(x.was_interrupted or (x.tool and not x.task) for x in current.earlier)
    if not was_paused:
        return
    found = [keys[each.call.wire_id] for each in current.earlier if each.call.wire_id in keys]
    current.earlier = [each for each in current.earlier if each.call.wire_id not in keys]
    # A server may repeat its ids, so only the latest step is joined.
    latest = max((call.step for call in recorded.values()), default=0)
    if key := next((key for key in found if recorded[key].step == latest), None):
        current.reply = key.partition(":")[0]
        current.key = keys.get(call_id, f"{current.reply}:{call_id}")


def _id_in(key: str) -> str:
    return key.partition(":")[2]


def _rejection(context: RunContextWrapper[Any], key: str, call: Call) -> Dropped:
    answer = context.is_tool_approved(wire_name(call.name), _id_in(key))
    return "rejected" if answer is False else None
