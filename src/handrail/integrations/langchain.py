"""A gate's tools in LangChain and LangGraph."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Unpack

from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from handrail.core.errors import UsageError
from handrail.core.run import Call
from handrail.formats import foreign, parsed
from handrail.gate.gate import Conversation, Gate
from handrail.integrations.adapting import (
    CallState,
    Dropped,
    EarlierCall,
    GatedConversation,
    IncomingCall,
    PerObject,
)
from handrail.integrations.langgraph_steps import GraphStep
from handrail.support.threads import portal, to_completion
from handrail.text import notices
from handrail.tools.inference import DepsT

PATIENCE = 5.0
"""The seconds that a call waits for an earlier call to begin, where one task runs them all."""

_POLL_SECONDS = 0.002  # the tasks may be threads or coroutines, and polling suits both
_WHOLE_CALL = "Invoke a gated tool with a whole tool call, which has an id."
_TEXTS, _CHUNKS = "handrail_tool_calls", "handrail_tool_call_chunks"
_current: ContextVar["_Invocation"] = ContextVar("invocation")


def tools(gate: Gate[DepsT], **whose: Unpack[Conversation[DepsT]]) -> list[BaseTool]:
    """Return the gate's tools as LangChain tools, for one conversation.

    A call that needs a person interrupts the graph. It runs only if it is approved in Handrail.

    To reject a call, resume with `False`, `"no"`, `"reject"` or a decision of type `reject`. The
    reply is read from the graph's state. A call that is not there, as in the functional API, counts
    as a separate reply. If a conversation goes on without being resumed, its waiting calls are
    cancelled at its next gated call.

    If a message has lost its arguments' text, a call with broken JSON counts as the reply's first.
    In a plain `ToolNode`, a call that `wrap_tool_call` blocks looks like a slow call. It is not
    recorded, and later effects are turned away after five seconds. A tool that only
    `wrap_tool_call` provides counts as a misspelt name.

    Args:
        gate: The gate that judges, records and runs each call.
        **whose: The conversation that the calls belong to, as `Conversation` describes.
    """
    gated = GatedConversation(gate, whose)
    progress = PerObject[dict[str, _Progress]](lambda: defaultdict(_Progress))
    return [
        _Tool(
            name=spec.name,
            description=spec.description,
            args_schema=spec.input_schema,
            gated=gated,
            progress=progress,
        )
        for spec in gated.specs
    ]


class KeepArgumentText:
    """A mixin that makes `ChatOpenAI`, or a subclass, keep the arguments as the model wrote them.

    On Chat Completions, LangChain parses the arguments and drops their text. Use the mixin as in
    `class Model(KeepArgumentText, ChatOpenAI)`, and the gate judges the text instead. The text is
    kept in the message's `additional_kwargs`, and is not sent back to the provider.
    """

    def _create_chat_result(self, response: Any, *args: Any, **options: Any) -> ChatResult:
        result: ChatResult = super()._create_chat_result(response, *args, **options)  # type: ignore[misc]
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            if calls := choice["message"].get("tool_calls"):
                generation.message.additional_kwargs[_TEXTS] = _ids_and_texts(calls)
        return result

    def _convert_chunk_to_generation_chunk(
        self, *args: Any, **options: Any
    ) -> ChatGenerationChunk | None:
        convert = super()._convert_chunk_to_generation_chunk  # type: ignore[misc]
        chunk: ChatGenerationChunk | None = convert(*args, **options)
        if chunk and isinstance(chunk.message, AIMessageChunk) and chunk.message.tool_call_chunks:
            # LangChain joins the pieces by their `index` when it adds the chunks together.
            pieces = [dict(each) for each in chunk.message.tool_call_chunks]
            chunk.message.additional_kwargs[_CHUNKS] = pieces
        return chunk


@dataclass
class _Progress:
    """How far one run of a graph's step has got. Calls are known by their indexes in the reply."""

    arrived: set[int] = field(default_factory=set)
    ended: set[int] = field(default_factory=set)
    paused: set[str] = field(default_factory=set)
    """The ids, in Handrail, of the calls that have paused."""


class _Tool(BaseTool):
    """A gated tool. It overrides `invoke`, because `_run` is not told the call's id."""

    gated: GatedConversation
    progress: Any

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with self._invocation(input, config) as invocation:
            while invocation.must_wait():
                time.sleep(_POLL_SECONDS)
            return super().invoke(input, config, **options)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        with self._invocation(input, config) as invocation:
            while invocation.must_wait():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            return await super().ainvoke(input, config, **options)

    def _run(self, /, *_: Any, **__: Any) -> ToolMessage:
        invocation = _current_invocation()
        invocation.refuse_dropped()
        return invocation.answer(portal.call(invocation.submit))

    async def _arun(self, /, *_: Any, **__: Any) -> ToolMessage:
        invocation = _current_invocation()
        await to_completion(invocation.refuse_dropped)
        return invocation.answer(await invocation.submit())

    @contextlib.contextmanager
    def _invocation(self, call: Any, config: RunnableConfig | None) -> Iterator["_Invocation"]:
        if not isinstance(call, dict) or call.get("type") != "tool_call":
            raise UsageError(_WHOLE_CALL)
        invocation = _Invocation(self, call, ensure_config(config))
        invocation.progress.arrived.add(invocation.place)
        token = _current.set(invocation)
        try:
            yield invocation
        finally:
            _current.reset(token)
            invocation.progress.ended.add(invocation.place)


class _Invocation:
    """One invocation of a gated tool. It waits for earlier calls, then submits its own call."""

    def __init__(self, tool: _Tool, call: dict[str, Any], config: RunnableConfig) -> None:
        self._gated, self._name, self._id = tool.gated, tool.name, call["id"]
        self._step = step = GraphStep.of(config, call["id"])
        self._deadline = time.monotonic() + PATIENCE
        self._calls = step.reply.tool_calls if step else []
        self.progress: _Progress = (
            tool.progress.of(step.futures)[step.name] if step else _Progress()
        )
        # Some servers give several calls one id, and a middleware may have changed the arguments.
        places = [at for at, each in enumerate(self._calls) if each["id"] == call["id"]]
        alike = (at for at in places if self._calls[at]["args"] == call["args"])
        self.place = next(alike, places[0] if places else 0)
        self._earlier = {at for at in range(self.place) if self._must_follow(at)}
        texts = [text for id_, text in _texts(step.reply) if id_ == call["id"]] if step else []
        text = texts[places.index(self.place)] if texts and len(texts) == len(places) else None
        is_cut_off = step is not None and foreign.says_cut_off(step.reply.response_metadata)
        given = foreign.ForeignCall(
            tool.name, parsed.as_written(call["args"], text), "", is_cut_off
        )
        task = config["metadata"].get("langgraph_checkpoint_ns")  # the same on resume
        key = f"{task}:{call['id']}"
        self._incoming = IncomingCall(given, key, step.name if step else key)
        self._has_timed_out = False
        self._pause: GraphInterrupt | None = None

    def must_wait(self) -> bool:
        """Whether an earlier call of the reply is running, or may yet come."""
        if self._step is None or self._earlier <= self.progress.ended:
            return False
        if self._step.has_task_per_call:
            return self._step.has_earlier_task
        if (self._earlier & self.progress.arrived) - self.progress.ended:
            self._deadline = time.monotonic() + PATIENCE
        is_late = time.monotonic() > self._deadline
        self._has_timed_out = is_late and self._name in self._gated.effects
        return not is_late

    def refuse_dropped(self) -> None:
        """Refuse this call if the graph was resumed with a no, and the calls it never resumed."""
        recorded = self._gated.recorded()
        call, is_declined = recorded.get(self._incoming.key), False
        if call and not call.is_final and (call.held_at or call.status == "unknown"):
            try:
                while True:  # each `interrupt` that was already resumed returns its answer at once
                    is_declined = _is_no(interrupt(CallState(call, None).details))
            except GraphInterrupt as pause:
                self._pause = pause
            except (RuntimeError, KeyError):
                pass  # there is no graph to have answered

        def why_dropped(key: str, _: Call) -> Dropped:
            if key == self._incoming.key:
                return "rejected" if is_declined else None
            return "cancelled" if self._was_abandoned(key) else None

        if any(not each.is_final for each in recorded.values()):
            self._gated.withdraw(why_dropped)

    async def submit(self) -> CallState | None:
        """Return the state of the call, or None if it cannot go before an earlier call."""
        if self._has_timed_out:
            return None
        earlier = list(self._earlier_calls(self._step)) if self._step else []
        if not await self._gated.refuse_stopped(self._incoming, earlier):
            return None
        return await self._gated.submit(self._incoming, self._why_dropped)

    def answer(self, state: CallState | None) -> ToolMessage:
        if state is None:
            if not self._has_timed_out:
                raise GraphInterrupt  # a middleware has paused the earlier call
            return self._message(notices.OUT_OF_TURN, is_error=True)
        if state.must_pause:
            self.progress.paused.add(state.call.id)
            if self._pause:
                raise self._pause
            is_behind_a_pause = state.behind and state.behind.id in self.progress.paused
            if is_behind_a_pause and not state.call.needs_person:
                raise GraphInterrupt  # it asks nothing, and is run again when the graph resumes
            while True:
                interrupt(state.details)
        return self._message(state.result.text, is_error=state.result.is_error)

    def _message(self, text: str, *, is_error: bool) -> ToolMessage:
        status = "error" if is_error else "success"
        return ToolMessage(text, tool_call_id=self._id, name=self._name, status=status)

    def _must_follow(self, place: int) -> bool:
        """Whether this call must wait for the call at that index of the reply."""
        step, name = self._step, self._calls[place]["name"]
        if step is None or self._calls[place]["id"] not in step.open_ids:
            return False
        # Only its result shows whether an unknown name is a tool that a middleware provides.
        is_unknown = step.has_task_per_call and name not in (step.tools or [name])
        is_gated = name in self._gated.names
        return (is_gated or is_unknown) and self._gated.must_follow(self._name, name)

    def _earlier_calls(self, step: GraphStep) -> Iterator[EarlierCall]:
        """Yield the earlier calls of the reply that were meant for the gate."""
        # LangChain lists calls with broken JSON apart. If their place is lost, they count as first.
        order = [call_id for call_id, _ in _texts(step.reply)]
        later = order[order.index(self._id) :] if order.count(self._id) == 1 else []
        broken = [(None, x) for x in step.reply.invalid_tool_calls if x["id"] not in later]
        for place, call in (*broken, *enumerate(self._calls[: self.place])):
            name, call_id = call["name"] or "", call["id"] or ""
            if self._is_for_gate(step, name, call_id):
                may_come = place in self._earlier and place not in self.progress.ended
                has_no_result = not step.has_task_per_call or call_id in step.unfinished_ids
                is_paused = may_come and has_no_result
                yield EarlierCall(foreign.ForeignCall(name, call["args"], call_id), is_paused)

    def _is_for_gate(self, step: GraphStep, name: str, call_id: str) -> bool:
        if step.tools and name in step.tools:
            return getattr(step.tools[name], "gated", None) is self._gated
        if name in self._gated.names:
            return True
        is_unknown = step.tools is not None or name in self._gated.effects
        return is_unknown and call_id not in step.succeeded_ids

    def _why_dropped(self, _: str, earlier: Call) -> Dropped:
        """An earlier call that is still open was dropped by the graph, unless it has paused."""
        return "cancelled" if self._step and earlier.id not in self.progress.paused else None

    def _was_abandoned(self, key: str) -> bool:
        """Whether the conversation has gone on without resuming the call of this key."""
        if self._step is None:
            return False
        replies = (each for each in self._step.history if isinstance(each, AIMessage))
        past = {call["id"] for reply in replies for call in reply.tool_calls} - self._step.open_ids
        return key.endswith(tuple(f":{call_id}" for call_id in past))


def _current_invocation() -> _Invocation:
    if (invocation := _current.get(None)) is None:
        raise UsageError(_WHOLE_CALL)
    return invocation


def _texts(reply: AIMessage) -> list[tuple[str | None, Any]]:
    """Return each call's id and the text of its arguments, in order, if the message kept them."""
    kept = reply.additional_kwargs
    calls = kept.get(_TEXTS) or kept.get(_CHUNKS) or _ids_and_texts(kept.get("tool_calls") or [])
    blocks = [each for each in reply.content if isinstance(each, dict)]
    return [(each.get("id"), each.get("args")) for each in calls] or [
        (each.get("call_id") or each.get("id"), each.get("arguments") or each.get("partial_json"))
        for each in blocks
    ]


def _ids_and_texts(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": x.get("id"), "args": (x.get("function") or {}).get("arguments")} for x in calls]


def _is_no(answer: Any) -> bool:
    """Whether a resume value is False, a no, or a human-in-the-loop middleware's rejection."""
    if isinstance(answer, Mapping):
        return any(map(_is_no, answer.get("decisions") or [answer.get("type")]))
    return answer is False or (isinstance(answer, str) and answer.lower() in ("no", "reject"))
