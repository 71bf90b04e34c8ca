"""Who is asking, and what they may see."""

import hmac
import inspect
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from typing import cast

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from handrail.console import limits
from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.values import CONSOLE_ROLES, Principal, check_principal
from handrail.journal import Journal

Authenticate = Callable[[Request], Awaitable[Principal | None] | Principal | None]
_ADMITTED = "handrail.person"
_SESSION = timedelta(days=30)


class Door:
    """Identifies who sends a request. If `authenticate` is given, tokens are not accepted."""

    def __init__(
        self, journal: Journal, authenticate: Authenticate | None, passes: Mapping[str, Principal]
    ) -> None:
        self._tokens, self._authenticate, self._passes = journal.tokens, authenticate, passes
        self.takes_tokens = authenticate is None
        self._requests = limits.Rate(limits.REQUESTS_A_MINUTE, "requests")
        self._failures = limits.Rate(limits.FAILED_SIGN_INS_A_MINUTE, "failed sign-ins")

    async def admit(self, request: Request) -> Principal:
        if known := request.scope.get(_ADMITTED):
            return cast(Principal, known)
        if (person := await self.person(request)) is None:
            if not self.takes_tokens:
                raise HTTPException(401, "Sign in to the application first.")
            # A page that is left open sends a lapsed cookie again and again, which is no guess.
            is_guess = "authorization" in request.headers
            raise self._refusal(request, "Sign in first: this needs a valid token.", is_guess)
        self._requests.spend((person.tenant, person.id))
        need(person, *CONSOLE_ROLES)
        request.scope[_ADMITTED] = person
        return person

    async def person(self, request: Request) -> Principal | None:
        if self._authenticate is None:
            scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
            given = bearer if scheme.lower() == "bearer" else request.cookies.get(_cookie(request))
            return await run_in_threadpool(self._holder, given) if given else None
        found = await run_in_threadpool(self._authenticate, request)
        person = await found if inspect.isawaitable(found) else found
        check_principal(person)
        return person

    def sign_in(self, token: str, request: Request, response: Response) -> None:
        """Set a cookie with a new session token, so that signing out spares the person's token."""
        if not self.takes_tokens or (person := self._holder(token, sessions=False)) is None:
            raise self._refusal(request, "That token is not valid, or was revoked.")
        response.set_cookie(
            _cookie(request),
            self._tokens.create(person, lasting=_SESSION),
            max_age=int(_SESSION.total_seconds()),
            path=f"{base(request)}/",
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self._tokens.end_session(request.cookies.get(_cookie(request), ""))
        response.delete_cookie(_cookie(request), path=f"{base(request)}/")

    def _holder(self, token: str, sessions: bool = True) -> Principal | None:
        given = token.strip()
        for known, person in self._passes.items():
            if hmac.compare_digest(known.encode(), given.encode(errors="replace")):
                return person
        return self._tokens.person(given, sessions=sessions)

    def _refusal(self, request: Request, said: str, is_guess: bool = True) -> HTTPException:
        if is_guess:
            self._failures.spend(request.client.host if request.client else "")
        return HTTPException(401, said, {"WWW-Authenticate": "Bearer"})


def base(request: Request) -> str:
    """Return the path at which the console is mounted."""
    return str(request.scope.get("root_path", "")).rstrip("/")


def need(person: Principal, *roles: str) -> None:
    if not set(roles) & set(person.roles):
        raise HTTPException(403, f"This needs the role {' or '.join(roles)}.")


def owns(person: Principal, run: Run) -> bool:
    return "ask" in person.roles and person.is_same(run.principal)


def objection(person: Principal, run: Run, call: Call) -> str | None:
    """Return why `person` may not decide on a call of `run`, or None if they may."""
    is_theirs_to_confirm = call.terms.confirm and not call.attempt and owns(person, run)
    if "approve" not in person.roles and not is_theirs_to_confirm:
        return f"{person.id} lacks the role approve"
    return run.objection(call, person)


def may_see(person: Principal, run: Run) -> bool:
    """An approver sees a run while it needs a person, and once they have decided in it.

    They cannot see a run that has a call for someone else to decide, though their own calls in it
    still appear in their inbox.
    """
    if "audit" in person.roles or owns(person, run):
        return True
    calls = [call for each in run.tree() for call in each.calls]
    if not calls or any(objection(person, run, call) for call in calls):
        return False
    events = (event for each in run.tree() for event in each.events)
    deciders = (getattr(event, "by", None) for event in events if isinstance(event, e.CallEvent))
    return bool(run.pending) or person.id in deciders


def may_cancel(person: Principal, run: Run) -> bool:
    """Cancelling refuses every waiting call, so it takes the right to reject each."""
    objections = (objection(person, run, call) for call in run.pending)
    return owns(person, run) or ("approve" in person.roles and not any(objections))


def _cookie(request: Request) -> str:
    """Return the cookie's name. It includes the port, since browsers share cookies across ports."""
    return f"handrail{request.headers['host'].rpartition(']')[2].partition(':')[2]}"
