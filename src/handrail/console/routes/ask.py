"""Asking: the chat, and starting, following, stopping and resuming a run."""

from typing import Annotated

from fastapi import Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail.console import access, limits, sse
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, giving, page, page_router
from handrail.console.shapes import Body, Short
from handrail.core import family
from handrail.core.run import Run
from handrail.views.plain import RunData, run_data

api, pages = api_router(), page_router()


class NewRun(Body):
    prompt: Annotated[str, Field(pattern=r"\S", max_length=limits.PROMPT_CHARACTERS)]
    continuing: Short | None = None
    """The id of one of your runs to continue. If that run is unfinished, it is cancelled."""
    untrusted: Annotated[list[str], Field(max_length=100)] = []
    """Pasted or attached text, which does not count as the user's words."""
    tool_choice: Short = "auto"


@pages.get("/ask")
def ask(desk: AtDesk, request: Request, person: Person, run: str = "") -> Response:
    access.need(person, "ask")
    runs = desk.conversation(person, desk.own_run(person, run)) if run else ()
    turns = [desk.journal.latest_turn(x) if family.is_open(x) else x for x in runs]
    last = turns[-1] if turns else None
    # These may have scrolled out of sight, so the end of the page points to them.
    noted = [x for x in turns if last and x.id in last.start.open_turns]
    is_watched = any(map(family.is_open, noted))
    return page(request, "ask", runs=turns, last=last, noted=noted, is_watched=is_watched)


@api.post("/runs", response_model=RunData, status_code=202, tags=["runs"])
async def start_run(
    desk: AtDesk,
    person: Person,
    body: NewRun,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Json:
    """It goes on in the background. The same key again gives the same run."""
    access.need(person, "ask")
    desk.costly.spend(person.id)

    def submit() -> Run:
        return desk.agent.submit(
            body.prompt,
            key=idempotency_key,
            principal=person,
            continuing=desk.own_run(person, body.continuing) if body.continuing else None,
            untrusted=body.untrusted,
            tool_choice=body.tool_choice,
        )

    run = await run_in_threadpool(submit)
    if len(run.events) == 1 and run.id not in desk.driver.live:
        desk.driver.take_up(run)
    return Json(run_data(run), 202)


@api.get("/runs/{run_id}/events", tags=["runs"], **giving("text/event-stream"))
def follow_run(
    desk: AtDesk,
    person: Person,
    run_id: str,
    request: Request,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> Response:
    """Server-sent events named `event`, `run`, `delta`, `progress` and, last, `end`."""
    if desk.streams[person.id] >= limits.STREAMS:
        raise HTTPException(429, f"One person may follow {limits.STREAMS} runs at once.")
    stream = sse.follow(desk, request, person, desk.run(person, run_id), last_event_id)
    return StreamingResponse(stream, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")


@api.post("/runs/{run_id}/resume", response_model=RunData, status_code=202, tags=["runs"])
async def resume_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Take up a run that failed, or that another program left."""
    desk.costly.spend(person.id)
    run = await run_in_threadpool(
        lambda: desk.journal.root(desk.own_run(person, run_id, "approve"))
    )
    if run.is_over:
        raise HTTPException(409, f"Run {run.id} is {run.status}.")
    if objection := desk.driver.objection(run):
        raise HTTPException(409, objection)
    desk.driver.take_up(run)
    return Json(run_data(run), 202)


@api.post("/runs/{run_id}/cancel", response_model=RunData, tags=["runs"])
def cancel_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """An effect that has started is left to finish."""
    return Json(run_data(desk.agent.cancel(desk.run_to_cancel(person, run_id), by=person)))
