"""A run as a list of moves between the user, your code and the model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from handrail.core import events as e
from handrail.core.messages import Reply, SentRequest
from handrail.core.run import NO_MODEL, Run
from handrail.text.strings import shorten
from handrail.views import narration

Lane = Literal["user", "code", "model"]
PHASES = ("Request with tools", "Tool call", "Validation and execution", "Result", "Answer")

_EXPLANATIONS = {
    "question": "Your code gets the user's words. The model has seen nothing yet.",
    "request": "Your code sends the conversation, with each tool's name, description and schema.",
    "again": "The model keeps nothing between requests, so the whole history is sent again.",
    "retry": "The last request gave no reply that could be used, so another is sent.",
    "results": "Each result goes back under its call's id, after the whole history.",
    "prompted results": "This model has no native tools, so no ids are sent. Each result goes "
    "back as a user's message that names its tool, in the order of the calls.",
    "error": "The request was sent, but no reply came of it.",
    "unused": "A reply came, but it was not used or stored: the run had moved on, or the model "
    "had not read the whole request.",
    "reshaped": "The model cannot take the request as it stands, so your code changes it.",
    "calls": "The model runs nothing. It only writes which tool it wants, with what arguments.",
    "gate": "Your code validates the arguments and applies the policy. Only then may the tool run.",
    "held": "The policy does not let this call run by itself, so it waits for a person.",
    "person": "A person decides on this exact call. Until then, nothing has run.",
    "edited": "A person changed the model's arguments. The new ones are checked again, and are "
    "the ones that run.",
    "answer": "A reply with no call ends the loop.",
    "traced": "A reply with no call ends the loop. Each of its figures was traced to a source.",
    "unsourced": "A reply with no call ends the loop. Nothing supports a part of this one, so "
    "that part is marked.",
    "withheld": "A reply with no call ends the loop. Nothing supported a part of this one, so "
    "that part was taken out before the user saw it.",
    "returned": "This reply cannot be the answer, so the model is told why.",
    "fatal": "This reply cannot be the answer.",
    "due": "A request is due, or is under way. It is listed here once it has ended.",
    "stop": "The run stopped here.",
    "unknown": "The run stopped here. This record is from an older Handrail, which did not note "
    "whether a request had been sent.",
}
_CALL_MOVES = e.CallHeld | e.CallEdited | e.CallSigned | e.CallRefused | e.CallEnded | e.CallLost


@dataclass(frozen=True)
class Move:
    phase: int
    """The number of the loop's phase, from 1 to 5."""
    source: Lane
    target: Lane
    title: str
    summary: str
    explanation: str
    tone: str = ""


class Placed(NamedTuple):
    """A move, and where in the run its details are."""

    move: Move
    kind: Literal["question", "request", "error", "reply", "call", "note"]
    at: int
    """How many of the run's events came before it."""
    sent: SentRequest | None = None
    text: str = ""
    """What a note says, or the id of a call."""
    results: tuple[str, ...] = ()
    """The calls whose results are new in a request."""


def listed(conversation: Sequence[Run]) -> list[Placed]:
    """The moves of the conversation's last run."""
    return list(_Walk(conversation).moves())


def with_wire_ids(text: str, conversation: Sequence[Run]) -> str:
    """Handrail's own ids for calls appear nowhere in the JSON, so the wire's stand for them."""
    for run in (each for each in conversation if each.id in text):
        for call in reversed(run.calls):  # the id of call 1 begins that of call 10
            text = text.replace(call.id, call.wire_id)
    return text


class _Walk:
    def __init__(self, conversation: Sequence[Run]) -> None:
        self._conversation, self._run = conversation, conversation[-1]
        self._tools, self._results = self._run.start.tools, list[str]()
        self._why = "again" if conversation[1:] else "request"

    def moves(self) -> Iterator[Placed]:
        run = self._run
        question = _move(1, "user", "code", "Question", run.start.prompt, "question")
        yield Placed(question, "question", 1)
        last = {x.call_id: at for at, x in enumerate(run.events) if isinstance(x, e.CallEvent)}
        unused = defaultdict[int, list[SentRequest]](list)
        for asked in (x for x in run.events if isinstance(x, e.ModelAsked)):
            unused[asked.after] += asked.sent
        for at, event in enumerate(run.events):
            yield from self._failed(unused[at], at)
            if isinstance(event, e.ToolsOffered):
                self._tools = event.tools
            elif isinstance(event, e.CallRequested):
                self._results.append(event.call_id)
            elif isinstance(event, e.ModelReplied):
                yield from self._answered(event, at)
            elif isinstance(event, e.CallEvent):
                if isinstance(event, _CALL_MOVES) or last[event.call_id] == at:
                    yield Placed(self._call(event), "call", at + 1, text=event.call_id)
            elif note := _note(event, at):
                yield note
        if run.status == "running" and run.model != NO_MODEL and not run.open_calls:
            due = _move(1, "code", "code", "Waiting for the model", "", "due", "open")
            yield Placed(due, "note", len(run.events))

    def _answered(self, event: e.ModelReplied, at: int) -> Iterator[Placed]:
        sent = event.sent[-1] if event.sent else None
        yield from self._failed(event.sent[:-1], at)
        yield self._request(sent, at)
        if sent and sent.error:  # the server refused a call that the model had written
            yield Placed(_error(sent), "error", at, sent)
        else:
            yield Placed(self._reply(event.reply, at), "reply", at, sent)
        self._why, self._results = "again", []

    def _failed(self, requests: Sequence[SentRequest], at: int) -> Iterator[Placed]:
        for sent in requests:
            yield self._request(sent, at)
            yield Placed(_error(sent), "error", at, sent)
            self._why = "retry"

    def _request(self, sent: SentRequest | None, at: int) -> Placed:
        calls = list(map(self._run.call, self._results))
        is_prompted = bool(sent.wording) if sent else self._run.model.startswith("prompted:")
        if calls:
            summary = ", ".join(each.name if is_prompted else each.wire_id for each in calls)
            title, why = "Result" + "s" * (len(calls) > 1), "prompted " * is_prompted + "results"
        else:
            summary = f"tools: {', '.join(spec.name for spec in self._tools) or 'none'}"
            title, why = "Request", self._why
        move = _move(4 if calls else 1, "code", "model", title, summary, why)
        if self._why == "retry":
            move = replace(move, title=f"{title}, again", explanation=_EXPLANATIONS["retry"])
        return Placed(move, "request", at, sent, results=() if is_prompted else (*self._results,))

    def _reply(self, reply: Reply, at: int) -> Move:
        run = self._run
        if reply.calls:
            summary = "; ".join(f"{each.name} {each.arguments}" for each in reply.calls)
            title = "Tool call" + "s" * (len(reply.calls) > 1)
            return _move(2, "model", "code", title, summary, "calls")
        following = next(iter(run.events[at + 1 : at + 2]), None)
        if not isinstance(following, e.RunFinished):
            why = "returned" if isinstance(following, e.ModelReminded) else "fatal"
            return _move(2, "model", "code", "Reply, not used", reply.text, why, "open")
        if run.unsourced or run.withheld:
            why = "unsourced" if run.unsourced else "withheld"
            return _move(5, "model", "user", f"Answer, partly {why}", run.text, why, "open")
        why = "traced" if run.sources else "answer"
        return _move(5, "model", "user", "Answer", run.text, why, "good")

    def _call(self, event: e.CallEvent) -> Move:
        label, text = narration.told(event) or ("started", "it has no result yet")
        is_person, is_held = bool(getattr(event, "by", None)), isinstance(event, e.CallHeld)
        name, tone = self._run.call(event.call_id).name, narration.TONES.get(label, "")
        title = f"{name}: {'held' if is_held else 'ran' if label == 'result' else label}"
        why = "person" if is_person else "held" if is_held else "gate"
        why = "edited" if isinstance(event, e.CallEdited) else why
        text = with_wire_ids(text, self._conversation)
        return _move(3, "user" if is_person else "code", "code", title, text, why, tone)


def _error(sent: SentRequest) -> Move:
    if sent.status:
        return _move(1, "model", "code", f"Error {sent.status}", sent.error, "error", "bad")
    if sent.error:
        return _move(1, "model", "code", "No reply", sent.error, "error", "bad")
    return _move(2, "model", "code", "Reply, dropped", "", "unused", "open")


def _note(event: e.Event, at: int) -> Placed | None:
    match event:
        case e.RunFailed(error=said):
            why = "stop" if event.cause else "unknown"
            move = _move(5, "code", "user", "Failed", said, why, "bad")
        case e.RunCancelled():
            said = "The run was cancelled" + (f" by {event.by}." if event.by else ".")
            move = _move(5, "code", "user", "Cancelled", said, "stop", "bad")
        case e.ChoiceSpelledOut(text=said):
            move = _move(1, "code", "code", "tool_choice in words", said, "reshaped", "open")
        case e.HistoryCompacted():
            said = "A part of the history or of its files is left out."
            move = _move(1, "code", "code", "History shortened", said, "reshaped", "open")
        case _:
            return None
    return Placed(move, "note", at + 1, text=said)


def _move(
    phase: int, source: Lane, target: Lane, title: str, summary: str, why: str, tone: str = ""
) -> Move:
    title, summary = shorten(title, 80), shorten(summary, 160)
    return Move(phase, source, target, title, summary, _EXPLANATIONS[why], tone)
