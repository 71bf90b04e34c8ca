"""The pages. They are rendered here; the script only fetches them again, and calls the API."""

import typing
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from handrail.console import access, inspection, limits, shapes
from handrail.console.desk import AtDesk, AtOffice, Office, Person
from handrail.console.exact import ExactRoute
from handrail.console.learning import quiz, scenarios, steps
from handrail.console.markup import templates
from handrail.core import family
from handrail.core.run import RunStatus
from handrail.core.transitions import CallStatus
from handrail.core.values import CONSOLE_ROLES
from handrail.gate import upkeep

router = APIRouter(route_class=ExactRoute)
_PLACES = {
    "ask": ("ask",),
    "inbox": ("approve",),
    "runs": ("ask", "audit"),
    "tools": ("audit",),
    "simulator": CONSOLE_ROLES,
}
"""Each page of the menu, with the roles that open it."""


@router.get("/")
def home(request: Request, person: Person) -> Response:
    return RedirectResponse(f"{access.base(request)}/{_places(person.roles)[0]}", 303)


@router.get("/signin")
def sign_in(office: AtOffice, request: Request, token: str = "") -> Response:
    """The link that `handrail serve` prints. The token leaves the address bar at once."""
    response = RedirectResponse(f"{access.base(request)}/", 303)
    if token:
        office.door.sign_in(token, request, response)
    return response


@router.get("/ask")
def ask(desk: AtDesk, request: Request, person: Person, run: str = "") -> Response:
    access.need(person, "ask")
    runs = desk.conversation(person, desk.own_run(person, run)) if run else ()
    turns = [desk.journal.latest_turn(x) if family.is_open(x) else x for x in runs]
    last = turns[-1] if turns else None
    # These may have scrolled out of sight, so the end of the page points to them.
    noted = [x for x in turns if last and x.id in last.start.open_turns]
    is_watched = any(map(family.is_open, noted))
    return _page(request, "ask", runs=turns, last=last, noted=noted, is_watched=is_watched)


@router.get("/inbox")
def inbox(
    desk: AtDesk, request: Request, person: Person, skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    return _page(request, "inbox", inbox=desk.inbox(person, skip), skip=skip, size=limits.PAGE)


@router.get("/grants")
def grants(desk: AtDesk, request: Request, person: Person) -> Response:
    return _page(request, "grants", grants=desk.grants(person))


@router.get("/runs")
def runs(
    desk: AtDesk, request: Request, person: Person, filters: Annotated[shapes.Filters, Query()]
) -> Response:
    return _page(
        request,
        "runs",
        listing=desk.listing(person, filters.search()),
        filters=filters,
        query=urlencode(filters.model_dump(exclude_none=True, exclude={"after"})),
        statuses=typing.get_args(RunStatus),
        outcomes=typing.get_args(CallStatus),
    )


@router.get("/runs/{run_id}")
def run(desk: AtDesk, request: Request, person: Person, run_id: str) -> Response:
    found = desk.run(person, run_id)
    root = desk.journal.root(found)
    return _page(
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


@router.get("/runs/{run_id}/steps")
def run_steps(
    desk: AtDesk, request: Request, person: Person, run_id: str, step: int = 1
) -> Response:
    found = desk.run(person, run_id)
    view = steps.view(desk.conversation(person, found), step, desk.agent.model)
    return _page(request, "steps", place="runs", run=found, view=view)


@router.get("/simulator")
async def simulator(
    desk: AtDesk,
    request: Request,
    person: Person,
    scenario: str = "weather",
    format: steps.Format = "messages",
    step: int = 1,
) -> Response:
    trial = await desk.simulator.find(scenario, person)
    return _page(
        request,
        "simulator",
        trial=trial,
        view=trial.view(step, format),
        format=format,
        formats=steps.FORMATS,
        scenarios=scenarios.ALL.values(),
        questions=quiz.questions(),
    )


@router.get("/tools")
def tools(desk: AtDesk, request: Request, person: Person) -> Response:
    access.need(person, "audit")
    found, safety = inspection.tools_of(desk.agent), inspection.safety_of(desk.agent)
    return _page(request, "tools", tools=found, safety=safety, days=inspection.DAYS)


@router.post("/tools/check")
def check(desk: AtDesk, request: Request, person: Person, body: shapes.Pasted) -> Response:
    desk.costly.spend(person.id)
    return _page(request, "checked", checked=inspection.check(body.text))


def problem(
    request: Request, status: int, said: str, headers: Mapping[str, str] | None
) -> Response:
    office: Office = request.app.state.office
    name = "signin" if status == 401 and office.door.takes_tokens else "problem"
    page = _page(request, name, status=status, said=said, is_link="token" in request.query_params)
    return HTMLResponse(page.body, status, headers)


def _places(roles: tuple[str, ...]) -> list[str]:
    return [place for place, needed in _PLACES.items() if set(needed) & set(roles)]


def _page(request: Request, name: str, /, **values: Any) -> Response:
    person = getattr(request.state, "person", None)
    shared = {
        "office": request.app.state.office,
        "desk": getattr(request.state, "desk", None),
        "base": access.base(request),
        "person": person,
        "place": name,
        "places": _places(person.roles) if person else [],
        "query_of_page": request.query_params,
        "phases": steps.PHASES,
    }
    return HTMLResponse(templates.get_template(f"{name}.html").render(shared | values))
