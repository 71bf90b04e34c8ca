"""A run as a sequence of the loop's steps, each with the JSON that was exchanged."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import structs

from handrail.core import events as e
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.fold import fold
from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage
from handrail.core.run import NO_MODEL, Run
from handrail.models import AnthropicModel, ChatModel, Model, OpenAIModel, resolve
from handrail.text.strings import shorten
from handrail.views import history, narration

Lane = Literal["user", "code", "model"]
Format = Literal["messages", "chat", "responses"]
PHASES = ("Request with tools", "Tool call", "Validation and execution", "Result", "Answer")
FORMATS = {"messages": "Anthropic", "chat": "OpenAI Chat", "responses": "OpenAI Responses"}

_EXPLANATIONS = {
    "question": "Your code gets the user's words. The model has seen nothing yet.",
    "request": "Your code sends the conversation, with each tool's name, description and schema.",
    "again": "The model keeps nothing between requests, so the whole history is sent again.",
    "calls": "The model runs nothing. It only writes which tool it wants, with what arguments.",
    "gate": "Your code validates the arguments and applies the policy. Only then may the tool run.",
    "held": "The policy does not let this call run by itself, so it waits for a person.",
    "person": "A person decides on this exact call. Until then, nothing has run.",
    "results": "Each result goes back under its call's id, after the whole history.",
    "answer": "A reply with no call ends the loop. Its figures are traced to their sources.",
    "returned": "This reply cannot be the answer, so the model is told why.",
    "stop": "The run has stopped here.",
}


@dataclass(frozen=True)
class Step:
    phase: int
    """The number of the loop's phase, from 1 to 5."""
    source: Lane
    target: Lane
    title: str
    summary: str
    explanation: str
    tone: str = ""


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant", "tool"]
    text: str
    ids: tuple[str, ...] = ()
    is_error: bool = False


@dataclass(frozen=True)
class View:
    steps: list[Step]
    number: int
    caption: str
    """A caption that says what `json` holds."""
    json: Any
    history: list[Said]
    """The conversation as it stands after this step."""
    ids: list[str]
    """The ids that pair calls with results."""


class _Walk:
    """Lists a run's steps. Their JSON is built on demand, since building it all is quadratic."""

    def __init__(
        self, conversation: Sequence[Run], model: Model | None, chosen: Format | None
    ) -> None:
        *self._earlier, self._run = conversation
        self._model, self._chosen = model, chosen

    def steps(self) -> Iterator[tuple[Step, Callable[[], tuple[str, Any, Sequence[Message]]]]]:
        run, part, asked = self._run, functools.partial, 0
        question = _step(1, "user", "code", "Question", run.start.prompt, "question")
        yield question, lambda: ("The user's words", run.start.prompt, self._request(1).messages)
        last = {x.call_id: at for at, x in enumerate(run.events) if isinstance(x, e.CallEvent)}
        for at, event in enumerate(run.events):
            if isinstance(event, e.ModelReplied):
                yield self._request_step(asked, at), part(self._sent, at)
                yield self._reply_step(event.reply, at), part(self._received, at, event.reply)
                asked = at
            elif isinstance(event, e.CallEvent) and (step := self._call_step(event, at, last)):
                yield step, part(self._recorded, at, event.call_id)
        if not run.is_over and run.model != NO_MODEL and not run.open_calls:
            yield self._request_step(asked, len(run.events)), part(self._sent, len(run.events))
        if run.error or run.status == "cancelled":
            said, messages = run.error or "The run was cancelled.", self._request(len(run.events))
            stop = _step(5, "code", "user", run.status.title(), said, "stop", "bad")
            yield stop, lambda: ("From the journal", said, messages.messages)

    def _request_step(self, since: int, at: int) -> Step:
        asked = [x for x in self._run.events[since:at] if isinstance(x, e.CallRequested)]
        if asked:
            ids = ", ".join(each.wire_id for each in asked)
            return _step(4, "code", "model", "Result" + "s" * (len(asked) > 1), ids, "results")
        names = ", ".join(spec.name for spec in history.offered(self._run))
        why = "again" if since or self._earlier else "request"
        return _step(1, "code", "model", "Request", f"tools: {names or 'none'}", why)

    def _reply_step(self, reply: Reply, at: int) -> Step:
        if reply.calls:
            summary = "; ".join(f"{each.name} {each.arguments}" for each in reply.calls)
            title = "Tool call" + "s" * (len(reply.calls) > 1)
            return _step(2, "model", "code", title, summary, "calls")
        if any(isinstance(x, e.RunFinished) for x in self._run.events[at + 1 : at + 2]):
            return _step(5, "model", "user", "Answer", self._run.text, "answer", "good")
        return _step(2, "model", "code", "Reply, not used", reply.text, "returned", "open")

    def _call_step(self, event: e.CallEvent, at: int, last: dict[str, int]) -> Step | None:
        shown = e.CallHeld | e.CallSigned | e.CallRefused | e.CallEnded | e.CallLost
        if not (isinstance(event, shown) or last[event.call_id] == at):
            return None
        label, text = narration.told(event) or ("started", "it has no result yet")
        is_person = bool(getattr(event, "by", None))
        name, tone = self._run.call(event.call_id).name, narration.TONES.get(label, "")
        is_held = isinstance(event, e.CallHeld)
        title = f"{name}: {'held' if is_held else 'ran' if label == 'result' else label}"
        source: Lane = "user" if is_person else "code"
        why = "person" if is_person else "held" if is_held else "gate"
        return _step(3, source, "code", title, text, why, tone)

    def _until(self, at: int) -> Run:
        return structs.replace(fold(self._run.events[:at]), news=self._run.news)

    def _request(self, at: int) -> Request:
        return history.request([*self._earlier, self._until(at)])

    def _sent(self, at: int) -> tuple[str, Any, Sequence[Message]]:
        request = self._request(at)
        return (*self._body(request, at), request.messages)

    def _received(self, at: int, reply: Reply) -> tuple[str, Any, Sequence[Message]]:
        body = self._body(Request("", (UserMessage("."), reply)), at)[1]
        items = (body.get("messages") or body["input"])[1:]
        caption = "The model's reply, as the history carries it"
        return caption, items[0] if len(items) == 1 else items, (*self._request(at).messages, reply)

    def _recorded(self, at: int, call_id: str) -> tuple[str, Any, Sequence[Message]]:
        run = self._until(at + 1)
        call = run.call(call_id)
        record = {
            "id": call.wire_id,
            "tool": call.name,
            "arguments": call.arguments if call.fingerprint else call.arguments_json,
            "valid": bool(call.fingerprint),
            "effect": call.declaration.effect if call.fingerprint else None,
            "decision": call.reason,
            "targets": [f"{x.parameter}: {narration.provenance(x)}" for x in call.origins],
            "status": call.status,
            "result": call.result,
        }
        unanswered = {each.wire_id for each in run.open_calls}
        messages = [
            each
            for each in self._request(at + 1).messages
            if not (isinstance(each, ToolResult) and each.wire_id in unanswered)
        ]
        shown = {key: value for key, value in record.items() if value not in (None, "", [])}
        return "From the journal. This stays on your side, off the wire", shown, messages

    def _body(self, request: Request, at: int) -> tuple[str, Any]:
        replies = (x.reply.model for x in self._run.events[at:] if isinstance(x, e.ModelReplied))
        name = next(replies, "") or self._until(at).model
        if not self._chosen and (model := self._named(name)) and (body := model.body(request)):
            return f"The request's body, as sent to {name}", body
        chosen = self._chosen or "chat"
        stand_in = {"messages": AnthropicModel, "responses": OpenAIModel}.get(chosen)
        model = stand_in("MODEL") if stand_in else ChatModel("MODEL", "http://localhost")
        what = "The request's body" if self._chosen else f"What {name} was given, shown"
        return f"{what} in the {FORMATS[chosen]} format", model.body(request)

    def _named(self, name: str) -> Model | None:
        """Return the named model, only for its wire format. Nothing is loaded or sent."""
        if self._model and self._model.name == name:
            return self._model
        with contextlib.suppress(UsageError):
            return resolve(name)
        return None


def view(
    conversation: Sequence[Run], number: int, model: Model | None, chosen: Format | None = None
) -> View:
    """Return step `number` of the last run, in the `chosen` format or else the model's own."""
    walked = list(_Walk(conversation, model, chosen).steps())
    if not 1 <= number <= len(walked):
        raise NotFoundError(f"This run has steps 1 to {len(walked)}.")
    caption, data, messages = walked[number - 1][1]()
    ids = [call.wire_id for run in conversation for call in run.calls]
    return View(
        [step for step, _ in walked], number, caption, data, list(map(_said, messages)), ids
    )


def _step(
    phase: int, source: Lane, target: Lane, title: str, summary: str, why: str, tone: str = ""
) -> Step:
    title, summary = shorten(title, 80), shorten(summary, 160)
    return Step(phase, source, target, title, summary, _EXPLANATIONS[why], tone)


def _said(message: Message) -> Said:
    if isinstance(message, ToolResult):
        return Said("tool", shorten(message.text, 400), (message.wire_id,), message.is_error)
    if isinstance(message, UserMessage):
        return Said("user", shorten(message.text, 400))
    lines = [message.text, *(f"{each.name} {each.arguments}" for each in message.calls)]
    text = "\n".join(shorten(line, 400) for line in lines if line)
    return Said("assistant", text, tuple(each.wire_id for each in message.calls))
