"""A gate's tools in LangChain and LangGraph."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Unpack

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from handrail.core.errors import UsageError
from handrail.core.run import Call
from handrail.formats import foreign, parsed
from handrail.gate.gate import Conversation, Gate
from handrail.integrations.adapting import Arrival, Attached, Dropped, Gated, Standing
from handrail.integrations.langgraph_steps import GraphStep
from handrail.support.threads import portal, to_completion
from handrail.text import notices

PATIENCE = 5.0
"""How many seconds a call waits for an earlier one, where nothing says that it is still coming."""

_POLL_SECONDS = 0.002  # the tasks may be threads or coroutines, and polling suits both
_WHOLE_CALL = "Invoke a gated tool with a whole tool call, which has an id."
_current: ContextVar["_Turn"] = ContextVar("turn")


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[BaseTool]:
    """A call that needs a person interrupts the graph. Only the gate's own yes runs it."""
    gated, rounds = Gated(gate, whose), Attached[dict[str, _Round]](lambda: defaultdict(_Round))
    return [
        _Tool(
            name=spec.name,
            description=spec.description,
            args_schema=spec.input_schema,
            gated=gated,
            rounds=rounds,
        )
        for spec in gated.specs
    ]


@dataclass
class _Round:
    """One pass of the graph over a reply's calls, which are known by their places in it."""

    arrived: set[int] = field(default_factory=set)
    ended: set[int] = field(default_factory=set)
    paused: set[str] = field(default_factory=set)
    """The ids, in Handrail, of the calls that have paused."""


class _Tool(BaseTool):
    """It overrides `invoke`, since with a JSON schema `_run` is not told the call's id."""

    gated: Gated
    rounds: Any

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with self._turn(input, config) as turn:
            while turn.must_wait():
                time.sleep(_POLL_SECONDS)
            return super().invoke(input, config, **options)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        with self._turn(input, config) as turn:
            while turn.must_wait():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            return await super().ainvoke(input, config, **options)

    def _run(self, /, *_: Any, **__: Any) -> ToolMessage:
        turn = _current_turn()
        turn.hear_answer()
        return turn.answer(portal.call(turn.submit))

    async def _arun(self, /, *_: Any, **__: Any) -> ToolMessage:
        turn = _current_turn()
        await to_completion(turn.hear_answer)
        return turn.answer(await turn.submit())

    @contextlib.contextmanager
    def _turn(self, call: Any, config: RunnableConfig | None) -> Iterator["_Turn"]:
        if not isinstance(call, dict) or call.get("type") != "tool_call":
            raise UsageError(_WHOLE_CALL)
        turn = _Turn(self, call, ensure_config(config))
        turn.round.arrived.add(turn.place)
        token = _current.set(turn)
        try:
            yield turn
        finally:
            _current.reset(token)
            turn.round.ended.add(turn.place)


class _Turn:
    """One call, on its way from the graph to the gate and back."""

    def __init__(self, tool: _Tool, call: dict[str, Any], config: RunnableConfig) -> None:
        self._gated, self._name, self._id = tool.gated, tool.name, call["id"]
        self._step = step = GraphStep.of(config, call["id"])
        self._deadline = time.monotonic() + PATIENCE
        self._calls = step.reply.tool_calls if step else []
        self.round: _Round = tool.rounds.of(step.futures)[step.name] if step else _Round()
        # Some servers give several calls one id, and a middleware may have changed the arguments.
        places = [at for at, each in enumerate(self._calls) if each["id"] == call["id"]]
        alike = (at for at in places if self._calls[at]["args"] == call["args"])
        self.place = next(alike, places[0] if places else 0)
        self._earlier = {at for at in range(self.place) if self._goes_first(at)}
        texts = _texts(step.reply, call["id"]) if step else []
        text = texts[places.index(self.place)] if texts and len(texts) == len(places) else None
        is_cut_off = step is not None and foreign.says_cut_off(step.reply.response_metadata)
        given = foreign.ForeignCall(
            tool.name, parsed.as_written(call["args"], text), "", is_cut_off
        )
        task = config["metadata"].get("langgraph_checkpoint_ns")  # the same on resume
        key = f"{task}:{call['id']}"
        self._arrival = Arrival(given, key, step.name if step else key)
        self._is_out_of_turn = False
        self._pause: GraphInterrupt | None = None

    def must_wait(self) -> bool:
        """Whether an earlier call of the reply is running, or may yet come."""
        if self._step is None or self._earlier <= self.round.ended:
            return False
        if self._step.has_task_per_call:
            return self._step.has_earlier_task
        if (self._earlier & self.round.arrived) - self.round.ended:
            self._deadline = time.monotonic() + PATIENCE
        is_late = time.monotonic() > self._deadline
        self._is_out_of_turn = is_late and self._name in self._gated.effects
        return not is_late

    def hear_answer(self) -> None:
        """Withdraw this call if the graph was resumed with a no, and the calls left behind."""
        recorded = self._gated.recorded()
        call, is_declined = recorded.get(self._arrival.key), False
        if call and not call.is_final and (call.held_at or call.status == "unknown"):
            try:
                while True:  # each `interrupt` that was already resumed returns its answer at once
                    is_declined = _is_no(interrupt({"handrail_call_id": call.id}))
            except GraphInterrupt as pause:
                self._pause = pause
            except (RuntimeError, KeyError):
                pass  # there is no graph to have answered

        def why_dropped(key: str, _: Call) -> Dropped:
            if key == self._arrival.key:
                return "rejected" if is_declined else None
            return "cancelled" if self._is_past(key) else None

        if any(not each.is_final for each in recorded.values()):
            self._gated.withdraw(why_dropped)

    async def submit(self) -> Standing | None:
        if self._is_out_of_turn:
            return None
        return await self._gated.submit(self._arrival, self._passed_over)

    def answer(self, standing: Standing | None) -> ToolMessage:
        if standing is None:
            return self._message(notices.OUT_OF_TURN, is_error=True)
        if standing.must_pause:
            self.round.paused.add(standing.call.id)
            if self._pause:
                raise self._pause
            is_behind_a_pause = standing.behind and standing.behind.id in self.round.paused
            if is_behind_a_pause and not standing.call.needs_person:
                raise GraphInterrupt  # it asks nothing, and is run again when the graph resumes
            while True:
                interrupt(standing.details)
        return self._message(standing.result.text, is_error=standing.result.is_error)

    def _message(self, text: str, *, is_error: bool) -> ToolMessage:
        status = "error" if is_error else "success"
        return ToolMessage(text, tool_call_id=self._id, name=self._name, status=status)

    def _goes_first(self, place: int) -> bool:
        """An effect follows every earlier call, and a read follows the earlier effects."""
        other, effects = self._calls[place], self._gated.effects
        is_gated = any(spec.name == other["name"] for spec in self._gated.specs)
        is_open = self._step is not None and other["id"] in self._step.open_ids
        return is_gated and is_open and not effects.isdisjoint({self._name, other["name"]})

    def _passed_over(self, _: str, earlier: Call) -> Dropped:
        """The earlier call has had its turn, so it was dropped unless it has paused."""
        return "cancelled" if self._step and earlier.id not in self.round.paused else None

    def _is_past(self, key: str) -> bool:
        """Whether the conversation has gone on without resuming the call of this key."""
        if self._step is None:
            return False
        replies = (each for each in self._step.history if isinstance(each, AIMessage))
        past = {call["id"] for reply in replies for call in reply.tool_calls} - self._step.open_ids
        return key.endswith(tuple(f":{call_id}" for call_id in past))


def _current_turn() -> _Turn:
    if (turn := _current.get(None)) is None:
        raise UsageError(_WHOLE_CALL)
    return turn


def _texts(reply: AIMessage, call_id: str) -> list[Any]:
    """The arguments as the model wrote them, where its integration has kept them."""
    blocks = [each for each in reply.content if isinstance(each, dict)]
    texts = [
        each.get("arguments") or each.get("partial_json")
        for each in blocks
        if (each.get("call_id") or each.get("id")) == call_id
    ]
    calls = reply.additional_kwargs.get("tool_calls") or ()
    kept = [
        each.get("function", {}).get("arguments") for each in calls if each.get("id") == call_id
    ]
    return kept or texts


def _is_no(answer: Any) -> bool:
    """False, or a rejection as LangChain's human-in-the-loop middleware writes it."""
    if isinstance(answer, Mapping):
        return any(map(_is_no, answer.get("decisions") or [answer.get("type")]))
    return answer is False or (isinstance(answer, str) and answer.lower() in ("no", "reject"))
