"""What every route shares: the routers, the menu and the rendering of a page."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import HTMLResponse

from handrail.console import access, shapes
from handrail.console.desk import Office
from handrail.console.exact import ExactRoute
from handrail.console.markup import templates
from handrail.core.values import CONSOLE_ROLES

Number = Annotated[int, Path(ge=1, le=10**6)]
_PROBLEM: dict[str, Any] = {"model": shapes.Problem, "description": "The detail names the cause."}
_PLACES = {
    "ask": ("ask",),
    "inbox": ("approve", "ask", "complete"),
    "runs": ("ask", "audit"),
    "tools": ("audit",),
    "simulator": CONSOLE_ROLES,
}
"""Each page of the menu, with the roles that open it."""


def api_router() -> APIRouter:
    return APIRouter(
        prefix="/api",
        route_class=ExactRoute,
        responses={"4XX": _PROBLEM, 503: _PROBLEM},
        generate_unique_id_function=lambda route: route.name,
    )


def page_router() -> APIRouter:
    return APIRouter(route_class=ExactRoute, include_in_schema=False)


def giving(*media_types: str) -> dict[str, Any]:
    """Return the options of a route whose response is not JSON."""
    content: dict[str, Any] = {each: {} for each in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def places(roles: tuple[str, ...]) -> list[str]:
    return [place for place, needed in _PLACES.items() if set(needed) & set(roles)]


def page(request: Request, name: str, /, **values: Any) -> Response:
    person = getattr(request.state, "person", None)
    shared = {
        "office": request.app.state.office,
        "desk": getattr(request.state, "desk", None),
        "base": access.base(request),
        "person": person,
        "place": name,
        "places": places(person.roles) if person else [],
        "query_of_page": request.query_params,
        "kept": request.headers.get("handrail-keep", "").split(),
    }
    return HTMLResponse(templates.get_template(f"{name}.html").render(shared | values))


def problem(
    request: Request, status: int, said: str, headers: Mapping[str, str] | None
) -> Response:
    office: Office = request.app.state.office
    name = "signin" if status == 401 and office.door.takes_tokens else "problem"
    shown = page(request, name, status=status, said=said, is_link="token" in request.query_params)
    return HTMLResponse(shown.body, status, headers)
