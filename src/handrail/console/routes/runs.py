"""The record: finding, reading and exporting runs."""

import itertools
import typing
import zoneinfo
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from handrail.console import access, listing
from handrail.console.desk import AtDesk, Desk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, giving, page, page_router
from handrail.console.shapes import Short
from handrail.console.timeline import timeline
from handrail.core.errors import NotFoundError
from handrail.core.run import Run, RunStatus
from handrail.core.transitions import CallStatus
from handrail.core.values import Principal
from handrail.journal.chain import Altered
from handrail.journal.index import Ending, Search
from handrail.views import export
from handrail.views.plain import RunData, run_data

api, pages = api_router(), page_router()
Date = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]
_ENDINGS = ("succeeded", "failed", "unknown", "rejected", "refused", "waiting", "deferred")
_A_DATE = "must be a date from 1970 to 8999, such as 2026-06-30."
_COMPLAINTS = {
    "since": f"From {_A_DATE}",
    "until": f"To {_A_DATE}",
    "zone": "Your time zone is not known to the server.",
}


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    q: Short | None = None
    """Words and numbers that are all in the run, or the id of a run or of a call."""
    status: RunStatus | None = None
    principal: Short | None = None
    """A person's exact id."""
    person: Short | None = None
    """Any part of a person's id."""
    tool: Short | None = None
    outcome: CallStatus | None = None
    """Only runs that have a call with this outcome."""
    ending: Ending | None = None
    """Like `outcome`, but `rejected`, by a person, is apart from `refused`."""
    called_by: Short | None = None
    """The agent that made that call."""
    called_since: Date | None = None
    """The first day, in UTC, on which that call may have been made."""
    since: Date | None = None
    until: Date | None = None
    """The last day on which a run may have begun. `since` is included too."""
    zone: Short | None = None
    """The time zone of `since` and `until`, such as Europe/Paris. The default is UTC."""
    after: Short | None = None
    """The `next` value of the previous page."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}  # as a form sends them

    @field_validator("zone")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("there is no such time zone") from None

    def search(self) -> Search:
        zone = zoneinfo.ZoneInfo(self.zone) if self.zone else UTC
        return Search(
            text=self.q,
            status=self.status,
            principal=self.principal,
            person=self.person,
            tool=self.tool,
            outcome=self.outcome,
            ending=self.ending,
            called_by=self.called_by,
            called_since=_start_of(self.called_since, UTC),
            since=_start_of(self.since, zone),
            until=_start_of(self.until and self.until + timedelta(1), zone),
            after=self.after,
        )


class ExportFilters(Filters):
    format: Literal["jsonl", "csv"] = "jsonl"
    run: Short | None = None
    """Only this run, with its delegates."""


class RunList(TypedDict):
    runs: list[RunData]
    altered: list[str]
    """The ids of the runs on this page whose chain does not verify."""
    next: str | None
    count: int
    """How many runs match, on all pages."""


@pages.get("/runs")
def runs(desk: AtDesk, request: Request, person: Person) -> Response:
    access.need(person, "ask", "audit")
    typed = {name: text for name, text in request.query_params.items() if text}
    found, complaints = None, _complaints(typed)
    if not complaints:
        found = listing.page_of(desk.journal, person, Filters.model_validate(typed).search())
    shown = page(
        request,
        "runs",
        listing=found,
        complaints=complaints,
        typed=typed,
        query=urlencode({name: text for name, text in typed.items() if name != "after"}),
        statuses=typing.get_args(RunStatus),
        endings=_ENDINGS,
    )
    shown.status_code = 422 if complaints else 200
    return shown


@pages.get("/runs/{run_id}")
def run(desk: AtDesk, request: Request, person: Person, run_id: str) -> Response:
    problem = desk.journal.problem(run_id)
    try:
        found = desk.run(person, run_id)
    except HTTPException:
        if problem and "audit" in person.roles:  # its row has been moved to another tenant
            raise Altered(problem) from None
        raise
    root, present = desk.journal.root(found), listing.as_it_stands(found)
    return page(
        request,
        "run",
        place="runs",
        run=present,
        rows=list(timeline(present, len(found.events))),
        length=len(found.events),
        problem=problem,
        may_open_earlier=_may_open_earlier(desk, person, found),
        is_own=access.owns(person, found),
        may_cancel=access.may_cancel(person, root),
        is_live=desk.driver.activity(root) is not None,
        objection=desk.driver.objection(root),
    )


@api.get("/runs", response_model=RunList, tags=["runs"])
def list_runs(desk: AtDesk, person: Person, filters: Annotated[Filters, Query()]) -> Json:
    """Newest first, 25 at a time. Without the role `audit`, only your own."""
    found = listing.page_of(desk.journal, person, filters.search())
    runs = list(map(run_data, found.runs))
    return Json(vars(found) | {"runs": runs, "altered": list(found.altered)})


@api.get("/runs/{run_id}", response_model=RunData, tags=["runs"])
def get_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Its chain is verified as it is read. An altered run gives 409."""
    return Json(run_data(listing.as_it_stands(desk.run(person, run_id))))


@api.get("/export", tags=["runs"], **giving("application/jsonl", "text/csv"))
def export_calls(
    desk: AtDesk, person: Person, filters: Annotated[ExportFilters, Query()]
) -> Response:
    """The runs that match and their delegates, oldest first: one record for each call.

    A run that has no call, or that was altered and cannot be read, has one record too.
    """
    desk.costly.spend(person.id)
    rows = listing.exported(desk.journal, person, filters.search() | {"id": filters.run})
    lines, kind = export.json_rows(rows), "application/jsonl"
    if filters.format == "csv":  # Excel needs the byte order mark
        lines, kind = itertools.chain("\ufeff", export.csv_rows(rows)), "text/csv"
    chunks = iter(lambda: "".join(itertools.islice(lines, 500)), "")
    first = next(chunks, "")  # so that an early fault is an error, and not a broken download
    name = {"Content-Disposition": f'attachment; filename="handrail.{filters.format}"'}
    return StreamingResponse(itertools.chain([first], chunks), 200, name, kind)


def _start_of(day: date | None, zone: tzinfo) -> datetime | None:
    return datetime.combine(day, time(), zone) if day else None


def _complaints(typed: dict[str, str]) -> list[str]:
    try:
        filters = Filters.model_validate(typed)
    except ValidationError as error:
        problems = ((str(x["loc"][0])[:40], x["msg"]) for x in error.errors()[:5])
        return [_COMPLAINTS.get(name, f"The filter {name}: {said}.") for name, said in problems]
    is_reversed = filters.since and filters.until and filters.since > filters.until
    return ["From must not be later than To."] if is_reversed else []


def _may_open_earlier(desk: Desk, person: Principal, run: Run) -> bool:
    try:
        return bool(run.start.continues and desk.run(person, run.start.continues.run_id))
    except Altered:  # its page says so
        return True
    except (HTTPException, NotFoundError):
        return False
