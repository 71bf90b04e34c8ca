"""One move of a run in detail: the JSON that was exchanged, and the history so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import structs

from handrail.console.learning import moves
from handrail.console.learning.bodies import BodyMaker, Captioned
from handrail.console.learning.moves import Move, Placed
from handrail.core import events as e
from handrail.core.errors import NotFoundError
from handrail.core.fold import fold
from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage
from handrail.core.run import Run
from handrail.text import exact_json
from handrail.text.strings import shorten
from handrail.views import history, narration

_LINE = 400


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant", "tool"]
    text: str
    ids: tuple[str, ...] = ()
    is_error: bool = False


@dataclass(frozen=True)
class MoveInDetail:
    steps: list[Move]
    number: int
    caption: str
    """A caption that says what `json` holds."""
    json: Any
    warnings: list[str]
    """What nothing supports in an answer, or how `json` may differ from what was sent."""
    tool_choice: str
    """A sentence about that field of the request, if the request offers tools."""
    pairs: list[Said]
    """Each result that is new in the request, after its call."""
    history: list[Said]
    """The conversation as it stands after this step. Long messages are shortened."""
    ids: list[str]
    """The ids that pair calls with results."""


def view(
    conversation: Sequence[Run], number: int, bodies: BodyMaker, *, or_nearest: bool = False
) -> MoveInDetail:
    """Return move `number` of the last run. Only its JSON is built: all of it is quadratic."""
    listed = moves.listed(conversation)
    if or_nearest:
        number = max(1, min(number, len(listed)))
    elif not 1 <= number <= len(listed):
        raise NotFoundError(f"This run has steps 1 to {len(listed)}.")
    placed, details = listed[number - 1], _Details(conversation, bodies)
    shown, run = details.json(placed), conversation[-1]
    warnings, choice = [shown.doubt] if shown.doubt else [], ""
    if placed.move.target == "user" and placed.kind == "reply":
        warnings += narration.objections(run)
        warnings += [f"Taken out of the answer: {'; '.join(run.withheld)}."] * bool(run.withheld)
    if placed.kind == "request" and (not placed.results or run.start.tool_choice != "auto"):
        choice = _choice("This request", shown.json)
    elif placed.kind == "question" and (first := [x for x in listed if x.kind == "request"][:1]):
        choice = _choice("The first request", details.json(first[0]).json)
    has_ids = not any(each.sent and each.sent.wording for each in listed)
    pairs = [
        said
        for call in map(run.call, placed.results)
        for said in (
            Said("assistant", shorten(f"{call.name} {call.arguments_json}", 160), (call.wire_id,)),
            Said(
                "tool", shorten(call.result or "", 160), (call.wire_id,), call.status != "succeeded"
            ),
        )
    ]
    return MoveInDetail(
        [each.move for each in listed],
        number,
        shown.caption,
        shown.json,
        warnings,
        choice,
        pairs,
        [_said(each, has_ids) for each in details.messages(placed)],
        [call.wire_id for each in conversation for call in each.calls] if has_ids else [],
    )


class _Details:
    def __init__(self, conversation: Sequence[Run], bodies: BodyMaker) -> None:
        *self._earlier, self._run = conversation
        self._bodies = bodies

    def json(self, placed: Placed) -> Captioned:
        match placed:
            case Placed(kind="question"):
                return Captioned("The user's words", self._run.start.prompt)
            case Placed(kind="request"):
                return self._body(self._request(placed.at), placed)
            case Placed(kind="reply"):
                body = self._body(Request("", (UserMessage("."), self._reply(placed))), placed).json
                items = (body.get("messages") or body["input"])[1:]
                caption = "The model's reply, as the history carries it"
                return Captioned(caption, items[0] if len(items) == 1 else items)
            case Placed(kind="call"):
                caption = "From the journal. This stays on your side, off the wire"
                return Captioned(caption, self._record(placed))
            case Placed(kind="error", sent=sent) if sent and sent.error:
                came = {"status": sent.status} if sent.status else {}
                return Captioned(f"What came of asking {sent.model}", came | {"error": sent.error})
        return Captioned("From the journal", placed.text or None)

    def messages(self, placed: Placed) -> list[Message]:
        unanswered = {each.wire_id for each in self._until(placed.at).open_calls}
        return [
            each
            for each in self._request(placed.at).messages
            if not (isinstance(each, ToolResult) and each.wire_id in unanswered)
        ] + ([self._reply(placed)] if placed.kind == "reply" else [])

    def _until(self, at: int) -> Run:
        return structs.replace(fold(self._run.events[:at]), news=self._run.news)

    def _request(self, at: int) -> Request:
        return history.request([*self._earlier, self._until(at)])

    def _reply(self, placed: Placed) -> Reply:
        event = self._run.events[placed.at]
        assert isinstance(event, e.ModelReplied)
        return event.reply

    def _body(self, request: Request, placed: Placed) -> Captioned:
        name = "" if placed.sent else self._reply(placed).model or self._until(placed.at).model
        return self._bodies.body(request, placed.sent, name)

    def _record(self, placed: Placed) -> dict[str, Any]:
        call, turns = self._until(placed.at).call(placed.text), [*self._earlier, self._run]
        targets = (f"{x.parameter}: {narration.provenance(x)}" for x in call.origins)
        asked = exact_json.plain_object(call.requested_json) if call.edit_notice else None
        record = {
            "id": call.wire_id,
            "tool": call.name,
            "arguments before the edit": asked,
            "arguments": call.arguments if call.fingerprint else call.arguments_json,
            "valid": bool(call.fingerprint),
            "effect": call.declaration.effect if call.fingerprint else None,
            "decision": moves.with_wire_ids(call.reason, turns),
            "targets": [moves.with_wire_ids(each, turns) for each in targets],
            "status": call.status,
            "result": call.result,
        }
        return {key: value for key, value in record.items() if value not in (None, "", [])}


def _choice(which: str, body: dict[str, Any]) -> str:
    if "tool_choice" in body:
        return f'{which} has "tool_choice": {exact_json.dumps(body["tool_choice"])}'
    return f'{which} has no "tool_choice", which means auto.' if "tools" in body else ""


def _said(message: Message, has_ids: bool) -> Said:
    if isinstance(message, ToolResult):
        ids = (message.wire_id,) * has_ids
        return Said("tool", shorten(message.text, _LINE), ids, message.is_error)
    if isinstance(message, UserMessage):
        return Said("user", shorten(message.text, _LINE))
    lines = [message.text, *(f"{each.name} {each.arguments}" for each in message.calls)]
    text = "\n".join(shorten(line, _LINE) for line in lines if line)
    return Said("assistant", text, tuple(each.wire_id for each in message.calls if has_ids))
