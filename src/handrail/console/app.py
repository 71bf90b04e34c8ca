"""The ASGI application, and what each kind of error becomes."""

import contextlib
import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from importlib import metadata
from typing import TYPE_CHECKING

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from handrail.agent import Agent
from handrail.console import access, guard, limits, routing
from handrail.console.desk import Office
from handrail.console.driver import Driver
from handrail.console.exact import Json
from handrail.console.routes import (
    agui,
    ask,
    checks,
    decisions,
    health,
    learning,
    notified,
    runs,
    session,
    sources,
    tools,
)
from handrail.core import errors
from handrail.core.values import Principal
from handrail.journal.chain import Altered
from handrail.text.strings import clean, shorten
from handrail.tools.inference import DepsT

if TYPE_CHECKING:
    from handrail.integrations.temporal import Workers

_STATUSES = {
    errors.NotFoundError: 404,
    errors.InvalidEdit: 422,
    errors.KeyReused | errors.DecisionError | Altered: 409,
    errors.UsageError: 422,
}
_MEDIA_TYPES = {
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
_TOO_LARGE = (
    f"A request may hold {limits.BODY_BYTES:,} bytes, "
    f"and the files of a message {limits.FILE_BYTES:,} more."
)
_log = logging.getLogger("handrail")


class _Static(StaticFiles):
    """Windows takes media types from its registry, where a script is often `text/plain`."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["content-type"] = _MEDIA_TYPES.get(path.rpartition(".")[2], "text/plain")
        return response


def create_app(
    agent: Agent[DepsT],
    *,
    authenticate: access.Authenticate | None = None,
    hosts: Iterable[str] = (),
    origins: Iterable[str] = (),
    deps: DepsT | None = None,
    notice: str = "",
    passes: Mapping[str, Principal] | None = None,
    workers: "Workers | None" = None,
) -> FastAPI:
    """Build the console and the HTTP API as an ASGI application, to serve or to mount.

    Args:
        agent: The agent that answers questions, and whose journal the console shows.
        authenticate: Your own sign-in. It takes a request, and returns None or a `Principal` with
            any of the roles `ask`, `approve` and `audit`. Without it, people sign in with the
            journal's tokens or with `passes`.
        hosts: The host names to accept, besides those of this machine's loopback.
        origins: Other sites whose pages may call the AG-UI endpoint, such as
            `https://app.example.com`. Their requests carry no cookies.
        deps: What tools and rules get as `context.deps`.
        notice: A text to show on every page.
        passes: Further tokens to accept, each with the principal that it signs in. They are not
            stored in the journal.
        workers: Temporal workers to hand runs to. By default, this process carries out the runs.
    """
    office = Office(
        agent,
        access.Door(agent.journal, authenticate, passes or {}),
        Driver(agent, deps, workers),
        notice,
    )

    @contextlib.asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        office.start()
        try:
            yield
        finally:
            await office.driver.stop()

    app = FastAPI(
        title="Handrail",
        version=metadata.version("handrail"),
        openapi_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        max_body_size=limits.BODY_BYTES,
        # A span would hold a query's token or search words, and a log the text of an exception.
        telemetry={"logs": False, "exclude": lambda scope: bool(scope.get("query_string"))},
    )
    app.state.office = office
    app.add_middleware(
        guard.Guard,
        hosts=[hosts] if isinstance(hosts, str) else list(hosts),
        origins=guard.checked_origins(origins),
    )
    for area in (session, ask, runs, decisions, tools, checks, learning):
        app.include_router(area.api)
        app.include_router(area.pages)
    app.include_router(agui.api)
    app.include_router(sources.pages)
    app.include_router(health.router(agent.journal))
    app.include_router(notified.router, include_in_schema=False)
    app.mount("/static", _Static(packages=[("handrail.console", "static")]))
    for kind in (HTTPException, RequestValidationError, errors.HandrailError, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _plainly(problem: Mapping[str, str]) -> str:
    return "It is empty" if problem["type"] == "string_pattern_mismatch" else problem["msg"]


def _explain(request: Request, error: Exception) -> Response:
    status, said = 503, "The journal cannot be used. The server's log says why."
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, said, headers = error.status_code, error.detail, error.headers
        said = _TOO_LARGE if status == 413 else said
    elif isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, x['loc']))}: {_plainly(x)}" for x in error.errors()[:5])
        status, said = 422, "; ".join(problems)
        if isinstance(error.body, bytes):  # as curl sends it by default
            said = "Send JSON, with the header Content-Type: application/json."
    elif known := next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 0):
        status, said = known, str(error)
    elif isinstance(error, errors.HandrailError):
        _log.error("%s", error)
    else:  # the server logs it, since it is raised again after this response
        status, said = 500, "Something went wrong on our side. Try again in a moment."
        headers = guard.HEADERS
    said = shorten(clean(said), 1000)
    if request.scope["path"].removeprefix(access.base(request)).startswith("/api/"):
        return Json({"detail": said}, status, headers)
    return routing.problem(request, status, said, headers)
