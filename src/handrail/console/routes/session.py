"""Signing in and out."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from handrail.console import access
from handrail.console.desk import AtOffice, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, page_router, places
from handrail.console.shapes import Body, Short

api, pages = api_router(), page_router()


class SignIn(Body):
    token: Short


class Me(TypedDict):
    id: str
    roles: tuple[str, ...]
    tenant: str | None
    attributes: dict[str, Any]


@pages.get("/")
def home(request: Request, person: Person) -> Response:
    return RedirectResponse(f"{access.base(request)}/{places(person.roles)[0]}", 303)


@pages.get("/signin")
async def follow_link(office: AtOffice, request: Request, token: str = "") -> Response:
    """The link that `handrail serve` prints. The token leaves the address bar at once."""
    response = RedirectResponse(f"{access.base(request)}/", 303)
    try:
        if token:
            await run_in_threadpool(office.door.sign_in, token, request, response)
    except HTTPException as error:  # an old link must not turn away someone who is signed in
        if error.status_code != 401 or not await office.door.person(request):
            raise
    return response


@api.post("/session", status_code=204, tags=["access"])
def sign_in(office: AtOffice, body: SignIn, request: Request, response: Response) -> None:
    """Exchange a token for a cookie. A program sends its token as a bearer instead."""
    office.door.sign_in(body.token, request, response)


@api.delete("/session", status_code=204, tags=["access"])
def sign_out(office: AtOffice, request: Request, response: Response) -> None:
    """End the session of this browser, even if it has already been revoked."""
    office.door.sign_out(request, response)


@api.get("/me", response_model=Me, tags=["access"])
def get_me(person: Person) -> Json:
    return Json(person)


@api.get("/openapi.json", include_in_schema=False)
def get_document(_: Person, request: Request) -> Json:
    return Json(request.app.openapi() | {"servers": [{"url": access.base(request) or "/"}]})
