"""Asking: the chat, and starting, following, stopping and resuming a run."""

import base64
from typing import Annotated

from fastapi import Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from handrail.console import access, chat, limits, sse, streams, uploads
from handrail.console.desk import AtDesk, Desk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, giving, page, page_router
from handrail.console.shapes import Body, Short
from handrail.core.errors import UsageError
from handrail.core.run import Run
from handrail.core.values import Principal
from handrail.journal.chats import Conversation
from handrail.tools.results import File
from handrail.views import failures
from handrail.views.plain import RunData, run_data

api, pages = api_router(), page_router()


class Upload(Body):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    data: str
    """The content, in base64."""

    def file(self) -> File:
        try:
            data = base64.b64decode(self.data, validate=True)
        except ValueError:
            raise UsageError("A file's data must be in base64.") from None
        return uploads.readable(self.name, data)


class NewRun(Body):
    prompt: Annotated[str, Field(pattern=r"\S", max_length=limits.PROMPT_CHARACTERS)]
    continuing: Short | None = None
    """The id of one of your runs to continue. A call that waits in it goes on waiting."""
    untrusted: Annotated[list[str], Field(max_length=100)] = []
    """Pasted or attached text, which does not count as the user's words."""
    files: Annotated[list[Upload], Field(max_length=limits.FILES)] = []
    """Images, PDFs or text files. They are untrusted too."""
    tool_choice: Short = "auto"

    def attached(self) -> list[File]:
        too_large = sum(map(len, self.untrusted)) > limits.BODY_BYTES
        if (
            too_large
            or sum(len(x.data.rstrip("=")) * 3 // 4 for x in self.files) > limits.FILE_BYTES
        ):
            raise HTTPException(413)
        return [each.file() for each in self.files]


class ConversationList(TypedDict):
    conversations: list[Conversation]
    next: str | None
    """What to give as `after` for the next page."""


@pages.get("/ask")
def ask(
    desk: AtDesk,
    request: Request,
    person: Person,
    run: str = "",
    after: str = "",
    handrail_has: Annotated[str, Header()] = "",
) -> Response:
    listed = _conversations(desk, person, after)
    opened = chat.opened(desk, person, run, handrail_has) if run else None
    return page(request, "ask", chat=opened, listed=listed, limits=limits, failures=failures)


@api.get("/conversations", response_model=ConversationList, tags=["runs"])
def list_conversations(desk: AtDesk, person: Person, after: Short = "") -> Json:
    """Your own, 25 at a time. The one with the newest turn comes first."""
    return Json(_conversations(desk, person, after))


@api.get("/conversations/{run_id}", response_model=list[RunData], tags=["runs"])
def get_conversation(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Every turn that can be read, oldest first. The id may be that of any of its turns."""
    access.need(person, "ask")
    return Json([run_data(x.run) for x in chat.opened(desk, person, run_id).turns if x.run])


def _conversations(desk: Desk, person: Principal, after: str) -> ConversationList:
    access.need(person, "ask")
    found = desk.journal.conversations(
        person, desk.agent.name, limit=limits.PAGE + 1, after=after or None
    )
    shown = found[: limits.PAGE]
    return {"conversations": shown, "next": shown[-1].id if len(found) > limits.PAGE else None}


@api.post(
    "/runs",
    response_model=RunData,
    status_code=202,
    tags=["runs"],
    max_body_size=limits.MESSAGE_BYTES,
)
async def start_run(
    desk: AtDesk,
    person: Person,
    body: NewRun,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Json:
    """It goes on in the background. The same key again gives the same run."""
    return Json(run_data(await begin(desk, person, body, idempotency_key)), 202)


async def begin(
    desk: Desk, person: Principal, body: NewRun, key: str | None, message_id: str = ""
) -> Run:
    """Record a new run, and have it driven in the background."""
    access.need(person, "ask")
    desk.costly.spend(person.id)

    def submit() -> Run:
        return desk.agent.submit(
            body.prompt,
            key=key,
            message_id=message_id,
            principal=person,
            continuing=desk.own_run(person, body.continuing) if body.continuing else None,
            untrusted=body.untrusted,
            files=body.attached(),
            tool_choice=body.tool_choice,
        )

    run = await run_in_threadpool(submit)
    if len(run.events) == 1 and run.id not in desk.driver.live:
        desk.driver.take_up(run)
    return run


@api.get("/runs/{run_id}/events", tags=["runs"], **giving("text/event-stream"))
def follow_run(
    desk: AtDesk,
    person: Person,
    run_id: str,
    request: Request,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> Response:
    """Server-sent events named `event`, `run`, `delta`, `progress` and, last, `end`."""
    updates = streams.follow(desk, request, person, desk.run(person, run_id), last_event_id)
    stream = sse.formatted(updates)
    return StreamingResponse(stream, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")


@api.post("/runs/{run_id}/resume", response_model=RunData, status_code=202, tags=["runs"])
async def resume_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Take up a run that failed or that another program left, or ask a slow model again."""
    desk.costly.spend(person.id)
    run = await run_in_threadpool(
        lambda: desk.journal.root(desk.own_run(person, run_id, "approve"))
    )
    if run.is_over:
        raise HTTPException(409, f"Run {run.id} is {run.status}.")
    if objection := desk.driver.objection(run):
        raise HTTPException(409, objection)
    if run.error:  # recorded before the answer, so that every server then shows it as running
        run = await run_in_threadpool(desk.agent.resubmit, run)
    else:
        await desk.driver.ask_again(run)
    desk.driver.take_up(run)
    return Json(run_data(run), 202)


@api.post("/runs/{run_id}/cancel", response_model=RunData, tags=["runs"])
def cancel_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """An effect that has started is left to finish."""
    return Json(run_data(desk.agent.cancel(desk.run_to_cancel(person, run_id), by=person)))
