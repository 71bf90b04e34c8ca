"""What a signed-in person can do with runs. The pages and the API both go through this."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer
from msgspec import structs
from starlette.exceptions import HTTPException

from handrail.agent import Agent
from handrail.console import access, indexing, limits
from handrail.console.driver import Driver
from handrail.console.learning.simulator import Simulator
from handrail.core.errors import NotFoundError
from handrail.core.events import Decision
from handrail.core.grants import StandingGrant
from handrail.core.run import Call, Run, run_id_of
from handrail.core.values import Principal
from handrail.gate import decisions, granting, upkeep
from handrail.gate.briefing import briefing
from handrail.gate.ledger import Ledger
from handrail.integrations.notifying import courier
from handrail.integrations.notifying.notifier import Notifier
from handrail.journal.chain import Altered
from handrail.journal.store import Erased
from handrail.text.strings import clean, shorten
from handrail.views.excerpt import Remark

_WATCHED_SECONDS = 10


class Office:
    """What the tenants share. It offers no run: a route gets those from its person's Desk."""

    def __init__(self, agent: Agent, door: access.Door, driver: Driver, notice: str) -> None:
        self._agent, self.door, self.driver, self.notice = agent, door, driver, notice
        self._desks: dict[str | None, Desk] = {}
        self._indexing: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Start the background work, unless it is under way. The driver stops it."""
        self.driver.start()
        if self._indexing is None or self._indexing.done():
            self._indexing = self.driver.spawn(indexing.keep_indexed(self._agent.journal))

    @property
    def notifiers(self) -> list[Notifier]:
        return courier.notifiers(self._agent.journal)

    def desk(self, person: Principal) -> "Desk":
        if person.tenant not in self._desks:
            if not self._agent.journal.scope.holds(person):
                raise HTTPException(403, "This console does not serve your tenant.")
            confined = self._agent.using(journal=self._agent.journal.of_tenant(person.tenant))
            self._desks[person.tenant] = Desk(confined, self.driver)
        return self._desks[person.tenant]


class Desk:
    """One tenant's part of the console. Its journal holds no other tenant, so an id is a person."""

    def __init__(self, agent: Agent, driver: Driver) -> None:
        self.agent, self.journal, self.driver = agent, agent.journal, driver
        self.simulator = Simulator(agent.model, self.driver)
        self.costly = limits.Rate(limits.COSTLY_A_MINUTE, "runs, simulations and checks")
        self.streams = Counter[str]()
        self._watched: dict[str, Run] = {}
        self._watched_until = 0.0

    def watched(self, run_id: str) -> Run:
        """Return a run that a page shows again and again. It is read anew only if it has grown.

        All are forgotten every few seconds, which bounds the memory and has their chains checked.
        """
        if time.monotonic() > self._watched_until:
            self._watched, self._watched_until = {}, time.monotonic() + _WATCHED_SECONDS
        known = self._watched.pop(run_id, None)
        run = self.journal.latest(known) if known else self.journal.run(run_id)
        self._watched[run_id] = run
        return run

    def readable(self, run_ids: Iterable[str]) -> Iterator[Run]:
        """Yield each watched run as it stands now, unless it was erased or altered."""
        for run_id in run_ids:
            with contextlib.suppress(Altered, NotFoundError):
                yield upkeep.as_of_now(self.watched(run_id))

    def run(self, person: Principal, run_id: str) -> Run:
        """Someone else's run is as absent as one that never was."""
        try:
            run = self.journal.run(run_id)
            if self.may_open(person, run):
                return run
        except (Altered, Erased):
            if "audit" in person.roles:
                raise
        except NotFoundError:
            pass
        raise HTTPException(404, f"There is no run {shorten(clean(run_id), 80)} that you may see.")

    def own_run(self, person: Principal, run_id: str, *or_roles: str) -> Run:
        run = self.run(person, run_id)
        if not (access.owns(person, run) or set(or_roles) & set(person.roles)):
            raise HTTPException(403, f"Run {run.id} is not yours.")
        return run

    def conversation(self, person: Principal, run: Run) -> tuple[Run, ...]:
        earlier = self.journal.earlier(run).shown
        runs = (*earlier.turns, structs.replace(run, news=earlier.news))
        if not all(access.may_see(person, each) for each in runs[:-1]):
            raise HTTPException(403, "This would show earlier turns, which you may not see.")
        return runs

    def briefing(self, person: Principal, run: Run, call: Call) -> list[Remark]:
        is_barred = access.objection(person, run, call)
        return [] if is_barred else briefing(self.journal, run, call, person)

    def may_open(self, person: Principal, run: Run) -> bool:
        return access.may_see(person, upkeep.as_of_now(self.journal.root(run)))

    def call_to_decide(self, person: Principal, call_id: str, decision: Decision) -> Call:
        """An attempt without the right is recorded. One that comes second is left to the gate."""
        role = "complete" if decision == "complete" else "approve"
        with contextlib.suppress(NotFoundError):
            run = upkeep.as_of_now(self.journal.run(run_id_of(call_id)))
            call = run.call(call_id)
            if decision == "complete":
                if role in person.roles:
                    return call
                self._record_refusal(person, call, decision, f"{person.id} lacks the role {role}")
            elif call.held_at or call.attempt:
                objection = access.objection(person, run, call)
                is_own = access.owns(person, run)
                may_withdraw = is_own and decision == "reject" and "approve" in person.roles
                # A confirmation that is sent twice may find that the call has started.
                may_confirm = is_own and decision != "settle" and call.terms.confirm
                if not objection or may_withdraw or may_confirm:
                    return call
                self._record_refusal(person, call, decision, objection)
                access.need(person, "approve")
                raise HTTPException(403, f"You may not decide on this call: {objection}.")
        access.need(person, role)
        raise HTTPException(404, f"There is no call {shorten(clean(call_id), 80)} to decide on.")

    def grants(self, person: Principal) -> list[StandingGrant]:
        """Those that `person` may revoke or, for an auditor, all of them."""
        found = granting.standing(self.journal)
        return [x for x in found if "audit" in person.roles or self.may_revoke(person, x)]

    def may_revoke(self, person: Principal, grant: StandingGrant) -> bool:
        run = self.journal.run(run_id_of(grant.id))
        may_give = not run.call(grant.id).terms.objection(person, run.principal)
        return access.owns(person, run) or ("approve" in person.roles and may_give)

    def run_to_cancel(self, person: Principal, run_id: str) -> Run:
        """Cancelling decides on the waiting calls, so an attempt without the right is recorded."""
        with contextlib.suppress(Altered, NotFoundError):
            run = upkeep.as_of_now(self.journal.root(self.journal.run(run_id)))
            for call in () if access.owns(person, run) else run.pending:
                if objection := access.objection(person, run, call):
                    self._record_refusal(person, call, "cancel", objection)
                    break
        run = self.journal.root(self.own_run(person, run_id, "approve"))
        if not access.may_cancel(person, upkeep.as_of_now(run)):
            raise HTTPException(
                403, "You may not cancel it: someone else must decide on its calls."
            )
        return run

    def _record_refusal(self, person: Principal, call: Call, decision: Decision, why: str) -> None:
        ledger = Ledger(self.journal, self.journal.run(call.run_id))
        decisions.record_refusal(ledger, call.id, person, decision, why)


async def _office(request: Request) -> Office:
    office: Office = request.app.state.office
    if not office.driver.is_closing:
        office.start()  # an application that is mounted in another gets no start-up event
    return office


AtOffice = Annotated[Office, Depends(_office)]
_BEARER = HTTPBearer(auto_error=False, scheme_name="token")  # only for the OpenAPI document


async def _person(
    request: Request, office: AtOffice, _: Annotated[object, Security(_BEARER)]
) -> Principal:
    person = await office.door.admit(request)
    request.state.desk, request.state.person = office.desk(person), person
    return person


Person = Annotated[Principal, Depends(_person)]


async def _desk(office: AtOffice, person: Person) -> Desk:
    return office.desk(person)


AtDesk = Annotated[Desk, Depends(_desk)]
