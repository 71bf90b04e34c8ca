"""Deciding on calls: the inbox, approvals, deferred work and grants."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from anyio import from_thread
from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail.console import access, inbox, limits, shapes
from handrail.console.desk import AtDesk, Desk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, page, page_router
from handrail.core.events import Decision
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.gate import attention
from handrail.gate.completion import NOT_GIVEN
from handrail.gate.decisions import EDITED_SINCE
from handrail.text import exact_json
from handrail.views import batches, narration, plain
from handrail.views.plain import call_data

api, pages = api_router(), page_router()


@pages.get("/inbox")
def inbox_page(
    desk: AtDesk, request: Request, person: Person, skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    access.need(person, "approve", "ask", "complete")
    return page(
        request,
        "inbox",
        pending=inbox.pending(desk, person, skip),
        deferred=inbox.deferred(desk, person),
        recent=inbox.recent(desk, person),
        has_acted=partial(inbox.has_acted, person),
        skip=skip,
        size=limits.PAGE,
    )


@pages.get("/grants")
def grants(desk: AtDesk, request: Request, person: Person) -> Response:
    return page(request, "grants", grants=desk.grants(person))


@api.get("/inbox", response_model=shapes.InboxData, tags=["decisions"])
def get_inbox(desk: AtDesk, person: Person, skip: Annotated[int, Query(ge=0)] = 0) -> Json:
    """The calls that await your decision, oldest first, of 25 runs at a time."""
    access.need(person, "approve", "ask")
    pending = inbox.pending(desk, person, skip)
    calls: list[shapes.Waiting] = [
        {
            "call": call_data(call, run),
            "prompt": run.start.prompt,
            "conversation": desk.briefing(person, run, call),
            "principal": run.principal.id if run.principal else None,
            "expires": call.expires,
        }
        for run, call, _ in pending.entries
    ]
    tables = [batches.table(group) for group in batches.grouped(pending.entries) if len(group) > 1]
    return Json({"calls": calls, "batches": tables, "has_more": pending.has_more})


@api.post("/calls/approve", response_model=list[shapes.Decided], tags=["decisions"])
async def approve_calls(desk: AtDesk, person: Person, body: shapes.Batch) -> Json:
    """One decision, which holds for all of the calls or for none."""

    def approve(calls: list[Call]) -> Run:
        attention.check_unedited(calls)
        return desk.agent.approve(calls, by=person, note=body.note)

    return Json(await _decide_all(desk, person, body.calls, "approve", approve))


@api.post("/calls/reject", response_model=list[shapes.Decided], tags=["decisions"])
async def reject_calls(desk: AtDesk, person: Person, body: shapes.Batch) -> Json:
    """One decision, which holds for all of the calls or for none."""
    reject = partial(desk.agent.reject, by=person, note=body.note)
    return Json(await _decide_all(desk, person, body.calls, "reject", reject))


@api.post("/calls/{call_id}/approve", response_model=shapes.Decided, tags=["decisions"])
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


@api.post("/calls/{call_id}/reject", response_model=shapes.Decided, tags=["decisions"])
async def reject_call(
    desk: AtDesk, person: Person, call_id: str, body: shapes.Rejection | None = None
) -> Json:
    note = body.note if body else ""
    return await _decide(
        desk, person, call_id, "reject", lambda call: desk.agent.reject(call, by=person, note=note)
    )


@api.post("/calls/{call_id}/settle", response_model=shapes.Decided, tags=["decisions"])
async def settle_call(desk: AtDesk, person: Person, call_id: str, body: shapes.Settlement) -> Json:
    """Say what became of a call whose outcome is unknown, or order it started again."""

    def settle(call: Call) -> Run:
        if body.attempt and body.attempt != (call.attempt and call.attempt.at.isoformat()):
            raise HTTPException(409, "The call has been started again since. Look at it afresh.")
        found = None if body.outcome == "retry" else body.outcome
        settle = partial(desk.agent.settle, call, by=person, note=body.note)
        return settle(outcome=found, retry=not found, result=_as_text(body.result))

    return await _decide(desk, person, call_id, "settle", settle)


@api.get("/deferred", response_model=list[shapes.DeferredCall], tags=["deferred work"])
def list_deferred(
    desk: AtDesk, person: Person, reference: Annotated[str | None, Query(max_length=500)] = None
) -> Json:
    """The calls that wait to be completed or, with `reference`, every call that has had it."""
    access.need(person, "complete", "audit")
    if reference is None:
        desk.costly.spend(person.id)
    keys = shapes.DeferredCall.__annotations__
    return Json([{key: getattr(x, key) for key in keys} for x in desk.agent.deferred(reference)])


@api.post("/calls/{call_id}/complete", response_model=shapes.Decided, tags=["deferred work"])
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


@api.get("/grants", response_model=list[plain.GrantData], tags=["decisions"])
def list_grants(desk: AtDesk, person: Person) -> Json:
    """Those that still hold and that you may revoke. With the role `audit`, all of them."""
    return Json(list(map(plain.grant_data, desk.grants(person))))


@api.delete("/grants/{call_id}", status_code=204, tags=["decisions"])
def revoke_grant(desk: AtDesk, person: Person, call_id: str) -> None:
    """A grant's id is that of the call with which it was given."""
    if not (grant := next((x for x in desk.grants(person) if x.id == call_id), None)):
        raise HTTPException(404, "There is no such grant, or it has already ended.")
    if not desk.may_revoke(person, grant):
        raise HTTPException(403, "Only its requester may revoke it, or someone who could give it.")
    desk.agent.revoke(grant, by=person)
