"""Where a notification leads: its link to a call, and Slack's buttons."""

import contextlib
from typing import TYPE_CHECKING
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail.console import access, inbox
from handrail.console.desk import AtDesk, AtOffice, Office, Person
from handrail.core.errors import DecisionError, NotFoundError
from handrail.core.run import Run, run_id_of
from handrail.gate import decisions, upkeep
from handrail.gate.ledger import Ledger
from handrail.integrations import slack_blocks

if TYPE_CHECKING:
    from handrail.integrations.slack import Press

router = APIRouter()


@router.get("/calls/{call_id}")
def call(desk: AtDesk, request: Request, person: Person, call_id: str) -> Response:
    """The call's run or, for an approver who may not see all of that, its place in the inbox."""
    run_id, place = run_id_of(call_id), "/inbox" if "approve" in person.roles else "/"
    with contextlib.suppress(ValueError):
        place += f"?skip={inbox.waiting_run_ids(desk, person).index(run_id)}"
    with contextlib.suppress(HTTPException):
        place = f"/runs/{quote(desk.run(person, run_id).id, safe='')}"
    return RedirectResponse(access.base(request) + place, 303)


@router.post("/slack")
async def slack(office: AtOffice, request: Request) -> Response:
    """Slack wants 200 within three seconds, so a refusal is explained afterwards."""
    body, headers = await request.body(), request.headers
    signers = [each for each in office.notifiers if each.is_signed(body, headers)]
    if not signers:
        raise HTTPException(403, "Slack's signature is missing, wrong or too old.")
    from handrail.integrations.slack import Slack  # needs an extra

    for notifier in signers:
        if isinstance(notifier, Slack) and (press := notifier.press(body)):
            try:
                office.driver.take_up(await run_in_threadpool(_decide, office, press))
            except (HTTPException, DecisionError) as error:
                why = error.detail if isinstance(error, HTTPException) else str(error)
                return Response(background=BackgroundTask(notifier.answer, press, why))
    return Response()


def _decide(office: Office, press: "Press") -> Run:
    """It takes the same rights as a decision in the console, and a refusal is recorded alike."""
    if (person := press.person) is None:
        raise DecisionError("Your Slack account is not linked to anyone who may decide.")
    desk = office.desk(person)
    try:
        stored = desk.journal.run(press.run_id)
        run = upkeep.as_of_now(stored)
        calls = [run.calls[place] for place in press.places]
    except (NotFoundError, IndexError):
        raise DecisionError("There is no such call for you to decide on.") from None
    for each in calls:
        if access.objection(person, run, each):  # else forty calls would read the run forty times
            desk.call_to_decide(person, each.id, press.decision)
    alarm = next((each for each in calls if each.alarm and each.status == "waiting"), None)
    if alarm or slack_blocks.shown(run, calls) != press.shown:
        why = "It has changed since this message was written. Look at it again."
        why = "An alarm can be decided only in the console." if alarm else why
        refused = (alarm or calls[0]).id
        decisions.record_refusal(Ledger(desk.journal, stored), refused, person, press.decision, why)
        raise DecisionError(why)
    decide = decisions.approve if press.decision == "approve" else decisions.reject
    return decide(desk.journal, calls, by=person)  # as a list, which refuses a new alarm too
