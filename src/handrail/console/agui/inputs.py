"""What is taken from a client's request: its newest message, its context and its decisions.

Its other messages, its tool results, its state and its tools are never read.
"""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from ag_ui import core as ag
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from handrail.console.routes.ask import NewRun
from handrail.console.shapes import Body
from handrail.core.errors import UsageError

Id = Annotated[str, Field(min_length=1, max_length=200)]
_MAX_ANSWERS = 1000


class Input(ag.RunAgentInput):
    thread_id: Id
    run_id: Id
    resume: Annotated[list[ag.ResumeEntry], Field(max_length=_MAX_ANSWERS)] | None = None


class _Props(Body):
    handrail: Literal["retry", "cancel"] | None


@contextlib.contextmanager
def validating(*place: str) -> Iterator[None]:
    """Turn a failure to validate this part of the body into the API's usual 422."""
    try:
        yield
    except ValidationError as error:
        problems = [x | {"loc": ("body", *place, *x["loc"])} for x in error.errors()]
        raise RequestValidationError(problems) from None


def read(body: dict[str, Any]) -> Input:
    with validating():
        return Input.model_validate(body)


def command(given: Input) -> Literal["retry", "cancel"] | None:
    props = given.forwarded_props if isinstance(given.forwarded_props, dict) else {}
    with validating("forwardedProps"):
        return _Props(handrail=props.get("handrail")).handrail


def unanswered(given: Input) -> ag.UserMessage | None:
    """Return the user's last message, unless the client holds a reply to it."""
    spoken = (x for x in reversed(given.messages) if x.role in ("user", "assistant"))
    if not isinstance(last := next(spoken, None), ag.UserMessage):
        return None
    if not 0 < len(last.id) <= 200:
        raise UsageError("A message's id must have from 1 to 200 characters.")
    return last


def typed(message: ag.UserMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(x.text for x in message.content if isinstance(x, ag.TextPart))


def new_run(given: Input, message: ag.UserMessage, continuing: str | None) -> NewRun:
    parts = [] if isinstance(message.content, str) else message.content
    fields = {
        "prompt": typed(message),
        "continuing": continuing,
        "untrusted": [f"{x.description}\n{x.value}" for x in given.context or ()],
        "files": [_upload(x) for x in parts if not isinstance(x, ag.TextPart)],
    }
    with validating("messages"):
        return NewRun.model_validate(fields)


def _upload(part: ag.ImagePart | ag.AudioPart | ag.VideoPart | ag.DocumentPart) -> dict[str, str]:
    about = part.metadata if isinstance(part.metadata, dict) else {}
    name, data = str(about.get("filename") or part.type), part.source.value
    if not isinstance(part.source, ag.DataSource):
        head, _, data = data.partition(",")
        if not (head.startswith("data:") and head.endswith(";base64")):
            raise UsageError(
                "A file that is given by a URL or an id is never fetched. "
                'Send its content in base64, in a source of the type "data".'
            )
    return {"name": name, "data": data}
