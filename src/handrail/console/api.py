"""The HTTP API. The pages use it for everything that changes something."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail.console import access, inspection, limits, shapes, sse
from handrail.console.desk import AtDesk, AtOffice, Desk, Person
from handrail.console.exact import ExactRoute, Json
from handrail.console.learning import quiz, scenarios, steps
from handrail.core.events import Decision
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.gate import attention
from handrail.gate.completion import NOT_GIVEN
from handrail.gate.decisions import EDITED_SINCE
from handrail.text import exact_json
from handrail.views import audit, batches, export, narration, plain
from handrail.views.plain import RunData, call_data, run_data

_PROBLEM: dict[str, Any] = {"model": shapes.Problem, "description": "The detail names the cause."}
router = APIRouter(
    prefix="/api",
    route_class=ExactRoute,
    responses={"4XX": _PROBLEM, 503: _PROBLEM},
    generate_unique_id_function=lambda route: route.name,
)
Number = Annotated[int, Path(ge=1, le=10**6)]


def _giving(*media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {each: {} for each in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


# Signing in


@router.post("/session", status_code=204, tags=["access"])
def sign_in(office: AtOffice, body: shapes.SignIn, request: Request, response: Response) -> None:
    """Exchange a token for a cookie. A program sends its token as a bearer instead."""
    office.door.sign_in(body.token, request, response)


@router.delete("/session", status_code=204, tags=["access"])
def sign_out(office: AtOffice, _: Person, request: Request, response: Response) -> None:
    office.door.sign_out(request, response)


@router.get("/me", response_model=shapes.Me, tags=["access"])
def get_me(person: Person) -> Json:
    return Json(person)


@router.get("/openapi.json", include_in_schema=False)
def get_document(_: Person, request: Request) -> Json:
    return Json(request.app.openapi() | {"servers": [{"url": access.base(request) or "/"}]})


# Runs


@router.post("/runs", response_model=RunData, status_code=202, tags=["runs"])
async def start_run(
    desk: AtDesk,
    person: Person,
    body: shapes.NewRun,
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


@router.get("/runs", response_model=shapes.RunList, tags=["runs"])
def list_runs(desk: AtDesk, person: Person, filters: Annotated[shapes.Filters, Query()]) -> Json:
    """Newest first, 25 at a time. Without the role `audit`, only your own."""
    page = desk.listing(person, filters.search())
    return Json(vars(page) | {"runs": list(map(run_data, page.runs))})


@router.get("/runs/{run_id}", response_model=RunData, tags=["runs"])
def get_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Its chain is verified as it is read. An altered run gives 409."""
    return Json(run_data(desk.run(person, run_id)))


@router.get("/runs/{run_id}/events", tags=["runs"], **_giving("text/event-stream"))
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


@router.post("/runs/{run_id}/resume", response_model=RunData, status_code=202, tags=["runs"])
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


@router.post("/runs/{run_id}/cancel", response_model=RunData, tags=["runs"])
def cancel_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """An effect that has started is left to finish."""
    return Json(run_data(desk.agent.cancel(desk.run_to_cancel(person, run_id), by=person)))


@router.get("/runs/{run_id}/steps/{number}", response_model=steps.View, tags=["runs"])
def get_run_step(desk: AtDesk, person: Person, run_id: str, number: Number) -> Json:
    """Every step's title, and the JSON of one."""
    conversation = desk.conversation(person, desk.run(person, run_id))
    return Json(steps.view(conversation, number, desk.agent.model))


@router.get("/export", tags=["runs"], **_giving("application/jsonl", "text/csv"))
def export_calls(
    desk: AtDesk, person: Person, filters: Annotated[shapes.ExportFilters, Query()]
) -> Response:
    """The audit trail of the runs that match, oldest first: one record for each call."""
    desk.costly.spend(person.id)
    wanted = audit.Filter(tool=filters.tool, outcome=filters.outcome)
    ids = desk.ids(person, filters.search() | ({"text": filters.run} if filters.run else {}))
    runs = (desk.run(person, each) for each in reversed(ids) if filters.run in (None, each))
    records = (record for run in runs for record in audit.records(run, wanted))
    lines, kind = export.json_lines(records), "application/jsonl"
    if filters.format == "csv":  # Excel needs the byte order mark
        lines, kind = itertools.chain("\ufeff", export.csv_lines(records)), "text/csv"
    chunks = iter(lambda: "".join(itertools.islice(lines, 500)), "")
    first = next(chunks, "")  # so that an early fault is an error, and not a broken download
    name = {"Content-Disposition": f'attachment; filename="handrail.{filters.format}"'}
    return StreamingResponse(itertools.chain([first], chunks), 200, name, kind)


# Decisions


@router.get("/inbox", response_model=shapes.InboxData, tags=["decisions"])
def get_inbox(desk: AtDesk, person: Person, skip: Annotated[int, Query(ge=0)] = 0) -> Json:
    """The calls that await your decision, oldest first, of 25 runs at a time."""
    inbox = desk.inbox(person, skip)
    calls: list[shapes.Waiting] = [
        {
            "call": call_data(call, run),
            "prompt": run.start.prompt,
            "conversation": desk.briefing(person, run, call),
            "principal": run.principal.id if run.principal else None,
            "expires": call.expires,
        }
        for run, call, _ in inbox.entries
    ]
    tables = [batches.table(group) for group in batches.grouped(inbox.entries) if len(group) > 1]
    return Json({"calls": calls, "batches": tables, "has_more": inbox.has_more})


@router.post("/calls/approve", response_model=list[shapes.Decided], tags=["decisions"])
async def approve_calls(desk: AtDesk, person: Person, body: shapes.Batch) -> Json:
    """One decision, which holds for all of the calls or for none."""

    def approve(calls: list[Call]) -> Run:
        attention.check_unedited(calls)
        return desk.agent.approve(calls, by=person, note=body.note)

    return Json(await _decide_all(desk, person, body.calls, "approve", approve))


@router.post("/calls/reject", response_model=list[shapes.Decided], tags=["decisions"])
async def reject_calls(desk: AtDesk, person: Person, body: shapes.Batch) -> Json:
    """One decision, which holds for all of the calls or for none."""
    reject = partial(desk.agent.reject, by=person, note=body.note)
    return Json(await _decide_all(desk, person, body.calls, "reject", reject))


@router.post("/calls/{call_id}/approve", response_model=shapes.Decided, tags=["decisions"])
async def approve_call(
    desk: AtDesk, person: Person, call_id: str, body: shapes.Approval | None = None
) -> Json:
    """The first decision stands. The run then goes on by itself, if it is this agent's.

    With only the role `ask`, you may confirm a call of your own that a `confirm` rule holds.
    An alarm is refused without `acknowledge`.
    """
    given = body or shapes.Approval()
    grant = given.grant.grant() if given.grant else None

    def approve(call: Call) -> Run:
        if given.arguments:  # other arguments could fall under a rule that is not theirs to meet
            access.need(person, "approve")
        if given.version not in (None, plain.version(call)):
            raise HTTPException(409, f"Cannot approve {call.id}: {EDITED_SINCE}")
        attention.check_acknowledged(
            desk.journal, call, person, given.acknowledge, "in acknowledge"
        )
        approving = partial(desk.agent.aapprove, call, by=person, note=given.note, grant=grant)
        run = from_thread.run(partial(approving, arguments=given.arguments, deps=desk.driver.deps))
        signers = [x.by for x in desk.journal.run(call.run_id).call(call.id).signatures]
        if signers and person.id not in signers:
            raise HTTPException(409, f"{signers[-1]} has already approved it.")
        return run

    return await _decide(desk, person, call_id, "approve", approve)


@router.post("/calls/{call_id}/reject", response_model=shapes.Decided, tags=["decisions"])
async def reject_call(
    desk: AtDesk, person: Person, call_id: str, body: shapes.Rejection | None = None
) -> Json:
    note = body.note if body else ""
    return await _decide(
        desk, person, call_id, "reject", lambda call: desk.agent.reject(call, by=person, note=note)
    )


@router.post("/calls/{call_id}/settle", response_model=shapes.Decided, tags=["decisions"])
async def settle_call(desk: AtDesk, person: Person, call_id: str, body: shapes.Settlement) -> Json:
    """Say what became of a call whose outcome is unknown, or order it started again."""

    def settle(call: Call) -> Run:
        if body.attempt and body.attempt != (call.attempt and call.attempt.at.isoformat()):
            raise HTTPException(409, "The call has been started again since. Look at it afresh.")
        found = None if body.outcome == "retry" else body.outcome
        settle = partial(desk.agent.settle, call, by=person, note=body.note)
        return settle(outcome=found, retry=not found, result=_as_text(body.result))

    return await _decide(desk, person, call_id, "settle", settle)


@router.get("/deferred", response_model=list[shapes.DeferredCall], tags=["deferred work"])
def list_deferred(
    desk: AtDesk, person: Person, reference: Annotated[str | None, Query(max_length=500)] = None
) -> Json:
    """The calls that wait to be completed or, with `reference`, every call that has had it."""
    access.need(person, "complete", "audit")
    if reference is None:
        desk.costly.spend(person.id)
    keys = shapes.DeferredCall.__annotations__
    return Json([{key: getattr(x, key) for key in keys} for x in desk.agent.deferred(reference)])


@router.post("/calls/{call_id}/complete", response_model=shapes.Decided, tags=["deferred work"])
async def complete_call(
    desk: AtDesk, person: Person, call_id: str, body: shapes.Completion
) -> Json:
    """Give a deferred call its result. The same again changes nothing, and another gives 409."""
    is_null = "result" in body.model_fields_set and body.result is None and body.error is None
    result = None if is_null else _as_text(body.result)
    complete = partial(desk.agent.complete, result=result, error=body.error, by=person)
    return await _decide(desk, person, call_id, "complete", complete)


def _as_text(result: Any) -> Any:
    """JSON is passed on as text, so that its numbers keep their digits."""
    if result is None:
        return NOT_GIVEN
    return result if isinstance(result, str) else exact_json.dumps(result)


async def _decide(
    desk: Desk,
    person: Principal,
    call_id: str,
    decision: Decision,
    decide: Callable[[Call], Run],
) -> Json:
    (decided,) = await _decide_all(desk, person, [call_id], decision, lambda x: decide(*x))
    return Json(decided)


async def _decide_all(
    desk: Desk,
    person: Principal,
    call_ids: Sequence[str],
    decision: Decision,
    decide: Callable[[list[Call]], Run],
) -> list[shapes.Decided]:
    def record() -> tuple[list[Call], dict[str, tuple[Run, Run]]]:
        calls = [desk.call_to_decide(person, each, decision) for each in dict.fromkeys(call_ids)]
        decide(calls)
        own = map(desk.journal.run, {call.run_id for call in calls})
        return calls, {run.id: (run, desk.journal.root(run)) for run in own}

    calls, runs = await run_in_threadpool(record)
    answers: list[shapes.Decided] = []
    for before in calls:
        own, run = runs[before.run_id]
        is_news = before.needs_person or before.status == "deferred"
        if is_news or not run.error:  # saying it again does not resume a run that has since failed
            desk.driver.take_up(run)
        call = own.call(before.id)
        answers.append(
            {
                "run_id": run.id,
                "status": run.status,
                "goes_on": run.id in desk.driver.live,
                "needs": plain.needs(call, own),
                "progress": narration.progress(call, own) or narration.held_up(call, own),
            }
        )
    return answers


# Grants


@router.get("/grants", response_model=list[plain.GrantData], tags=["decisions"])
def list_grants(desk: AtDesk, person: Person) -> Json:
    """Those that still hold and that you may revoke. With the role `audit`, all of them."""
    return Json(list(map(plain.grant_data, desk.grants(person))))


@router.delete("/grants/{call_id}", status_code=204, tags=["decisions"])
def revoke_grant(desk: AtDesk, person: Person, call_id: str) -> None:
    """A grant's id is that of the call with which it was given."""
    if not (grant := next((x for x in desk.grants(person) if x.id == call_id), None)):
        raise HTTPException(404, "There is no such grant, or it has already ended.")
    if not desk.may_revoke(person, grant):
        raise HTTPException(403, "Only its requester may revoke it, or someone who could give it.")
    desk.agent.revoke(grant, by=person)


# Tools


@router.get("/tools", response_model=list[shapes.ToolData], tags=["tools"])
def list_tools(desk: AtDesk, person: Person) -> Json:
    """Each definition, with its lint findings and the last 14 days' use."""
    access.need(person, "audit")
    return Json(inspection.tools_of(desk.agent))


@router.get("/safety", response_model=shapes.Safety, tags=["tools"])
def get_safety(desk: AtDesk, person: Person) -> Json:
    access.need(person, "audit")
    return Json(inspection.safety_of(desk.agent))


@router.post("/check", response_model=shapes.Checked, tags=["tools"])
def check_text(desk: AtDesk, person: Person, body: shapes.Pasted) -> Json:
    """Lint tool definitions, or check a transcript. Nothing is kept."""
    desk.costly.spend(person.id)
    return Json(inspection.check(body.text))


# The simulator


@router.get("/scenarios", response_model=list[shapes.ScenarioData], tags=["simulator"])
def list_scenarios(_: Person) -> Json:
    """A scenario's name is also the id of its scripted simulation."""
    keys = shapes.ScenarioData.__annotations__
    return Json([{key: getattr(each, key) for key in keys} for each in scenarios.ALL.values()])


@router.post("/simulations", response_model=shapes.Simulation, status_code=202, tags=["simulator"])
async def start_simulation(desk: AtDesk, person: Person, body: shapes.NewSimulation) -> Json:
    """Run a scenario on the configured model, with sample tools only."""
    access.need(person, "ask")
    desk.costly.spend(person.id)
    return Json(desk.simulator.start(body.scenario, person).data(), 202)


@router.get("/simulations/{name}", response_model=shapes.Simulation, tags=["simulator"])
async def get_simulation(desk: AtDesk, person: Person, name: str) -> Json:
    return Json((await desk.simulator.find(name, person)).data())


@router.get("/simulations/{name}/steps/{number}", response_model=steps.View, tags=["simulator"])
async def get_simulation_step(
    desk: AtDesk, person: Person, name: str, number: Number, format: steps.Format = "messages"
) -> Json:
    """`format` is for a scripted simulation. A model's is shown in that model's own."""
    trial = await desk.simulator.find(name, person)
    return Json(trial.view(number, format))


@router.get("/self-test", response_model=list[quiz.Question], tags=["simulator"])
def get_self_test(_: Person) -> Json:
    return Json(quiz.questions())
