"""The record: finding, reading and exporting runs."""

import itertools
import typing
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, giving, page, page_router
from handrail.console.shapes import Short
from handrail.core.run import RunStatus
from handrail.core.transitions import CallStatus
from handrail.gate import upkeep
from handrail.journal.index import Search
from handrail.views import audit, export
from handrail.views.plain import RunData, run_data

api, pages = api_router(), page_router()
Date = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    q: Short | None = None
    """Words of the question, or a run's id."""
    status: RunStatus | None = None
    principal: Short | None = None
    tool: Short | None = None
    outcome: CallStatus | None = None
    """Only runs that have a call with this outcome."""
    since: Date | None = None
    until: Date | None = None
    """The last day to include, in UTC. `since` is included too."""
    after: Short | None = None
    """The `next` value of the previous page."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}  # as a form sends them

    def search(self) -> Search:
        return Search(
            text=self.q,
            status=self.status,
            principal=self.principal,
            tool=self.tool,
            outcome=self.outcome,
            since=datetime.combine(self.since, time(), UTC) if self.since else None,
            until=datetime.combine(self.until + timedelta(1), time(), UTC) if self.until else None,
            after=self.after,
        )


class ExportFilters(Filters):
    format: Literal["jsonl", "csv"] = "jsonl"
    run: Short | None = None
    """Only this run."""


class RunList(TypedDict):
    runs: list[RunData]
    altered: list[str]
    """The ids of the runs on this page whose chain does not verify."""
    next: str | None


@pages.get("/runs")
def runs(
    desk: AtDesk, request: Request, person: Person, filters: Annotated[Filters, Query()]
) -> Response:
    return page(
        request,
        "runs",
        listing=desk.listing(person, filters.search()),
        filters=filters,
        query=urlencode(filters.model_dump(exclude_none=True, exclude={"after"})),
        statuses=typing.get_args(RunStatus),
        outcomes=typing.get_args(CallStatus),
    )


@pages.get("/runs/{run_id}")
def run(desk: AtDesk, request: Request, person: Person, run_id: str) -> Response:
    found = desk.run(person, run_id)
    root = desk.journal.root(found)
    return page(
        request,
        "run",
        place="runs",
        run=upkeep.as_of_now(found),
        length=len(found.events),
        is_own=access.owns(person, found),
        may_cancel=access.may_cancel(person, root),
        is_live=root.id in desk.driver.live,
        objection=desk.driver.objection(root),
    )


@api.get("/runs", response_model=RunList, tags=["runs"])
def list_runs(desk: AtDesk, person: Person, filters: Annotated[Filters, Query()]) -> Json:
    """Newest first, 25 at a time. Without the role `audit`, only your own."""
    page = desk.listing(person, filters.search())
    return Json(vars(page) | {"runs": list(map(run_data, page.runs))})


@api.get("/runs/{run_id}", response_model=RunData, tags=["runs"])
def get_run(desk: AtDesk, person: Person, run_id: str) -> Json:
    """Its chain is verified as it is read. An altered run gives 409."""
    return Json(run_data(desk.run(person, run_id)))


@api.get("/export", tags=["runs"], **giving("application/jsonl", "text/csv"))
def export_calls(
    desk: AtDesk, person: Person, filters: Annotated[ExportFilters, Query()]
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
