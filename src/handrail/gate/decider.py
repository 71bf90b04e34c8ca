"""What an Agent and a Gate have in common: people's decisions, and rehearsing a policy."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, Generic, Unpack

import pydantic_core

from handrail.core.errors import ToolError, UsageError
from handrail.core.events import Ending
from handrail.core.grants import Grant
from handrail.core.run import NO_MODEL, Call, Run, id_of, run_id_of
from handrail.core.values import Principal
from handrail.gate import completion, decisions, granting, rehearsal
from handrail.gate.assess import Assessor
from handrail.gate.completion import NOT_GIVEN
from handrail.gate.decisions import Chosen, Finding, Person
from handrail.gate.ledger import Draft
from handrail.gate.outcomes import Teller
from handrail.gate.toolset import Toolset
from handrail.journal import Journal
from handrail.support.threads import Handover, blocking, in_thread, portal
from handrail.text import exact_json, notices
from handrail.tools.inference import DepsT
from handrail.views.audit import Filter, Whose

JournalLike = Journal | str | os.PathLike[str] | None


def opened(journal: JournalLike) -> Journal:
    return journal if isinstance(journal, Journal) else Journal(journal)


def _as_json(value: Any) -> Any:
    """A number that was read exactly keeps its digits."""
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    is_exact = isinstance(value, exact_json.Number)
    return value if is_exact else exact_json.loads(pydantic_core.to_json(value).decode())


class Decider(ABC, Generic[DepsT]):
    """Decisions only record. Each returns the run to take further."""

    @property
    @abstractmethod
    def journal(self) -> Journal: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def _assessor(self, run: Run, deps: object = None) -> Assessor:
        """Raises UsageError if the run is someone else's."""

    def approve(
        self,
        call_id: Chosen,
        *,
        by: Person,
        note: str = "",
        arguments: Mapping[str, Any] | None = None,
        grant: Grant | None = None,
        deps: DepsT | None = None,
    ) -> Run:
        """Approve a waiting call, or give one of the several approvals that it needs.

        This only records the decision, and returns the run for you to take further. Repeating a
        decision changes nothing. An approved call still runs if an earlier call of the same reply
        was rejected.

        Args:
            call_id: A call, its id, or a list of them. A list is one decision, which holds for all
                of its calls or for none. It may not contain an alarm.
            by: The person who decides, as a `Principal` or a name.
            note: A note that the model reads with the result.
            arguments: Values that replace the arguments of the same name. The call is checked
                again, and the edit is refused if it makes the call a repeat of another. The model
                is told what ran.
            grant: Extends the approval to later calls like this one.
            deps: The object for `context.deps` while the edited call is checked.

        Raises:
            DecisionError: `by` may not decide, another decision came first, or the edit fails its
                checks. If you pass a `Call`, it is also raised if someone has edited the arguments
                since.
            NotFoundError: There is no such call. A journal that is confined to one tenant says the
                same of another tenant's call.
        """
        if not arguments:
            return decisions.approve(self.journal, call_id, by=by, note=note, grant=grant)
        return portal.call(
            lambda: self.aapprove(
                call_id, by=by, note=note, arguments=arguments, grant=grant, deps=deps
            )
        )

    async def aapprove(
        self,
        call_id: Chosen,
        *,
        by: Person,
        note: str = "",
        arguments: Mapping[str, Any] | None = None,
        grant: Grant | None = None,
        deps: DepsT | None = None,
    ) -> Run:
        """This is the async form of `approve`. Async rules check an edit on your event loop."""
        loop = asyncio.get_running_loop()

        def edit(draft: Draft, call: Call, person: Principal) -> None:
            checking = self._assessor(draft.run, deps).edit(
                draft, call, person, _as_json(arguments)
            )
            Handover(checking, loop).result()

        approve = partial(decisions.approve, self.journal, call_id, by=by, note=note)
        return await in_thread(partial(approve, edit=edit if arguments else None, grant=grant))

    def reject(self, call_id: Chosen, *, by: Person, note: str = "") -> Run:
        """Refuse a waiting call, and return the run for you to take further.

        Args:
            call_id: A call, its id, or a list of them that contains no alarm.
            by: The person who decides. The requester may always reject their own call.
            note: A note that the model reads.
        """
        return decisions.reject(self.journal, call_id, by=by, note=note)

    def grants(self) -> list[granting.StandingGrant]:
        """Return the grants that still hold, in the order in which they end."""
        return granting.standing(self.journal)

    def revoke(self, grant_id: granting.StandingGrant | Call | str, *, by: Person) -> Run:
        """End a grant. A call that the grant has let through waits again, unless it has started.

        Args:
            grant_id: The grant, the call with which it was given, or that call's id.
            by: The requester, or anyone who could have given the grant.
        """
        return decisions.revoke(self.journal, getattr(grant_id, "id", str(grant_id)), by=by)

    def settle(
        self,
        call_id: Call | str,
        *,
        by: Person,
        outcome: Finding | None = None,
        result: Any = NOT_GIVEN,
        retry: bool = False,
        note: str = "",
    ) -> Run:
        """Record what became of a call whose outcome is `unknown`, or have it started again.

        `approve` refuses such a call. A result that arrives after a person has settled the call
        does not overturn the finding. That result is recorded, and a repeat of the call needs
        approval.

        Args:
            call_id: The call or its id.
            by: Any one of the call's approvers. The requester cannot settle a call that they
                confirmed, unless they have the role `approve`.
            outcome: `succeeded` if the effect happened, or `failed` if it did not.
            result: What the model reads, as if the tool had returned it. With no `outcome`, it
                means success. The HTTP API, the console and `handrail settle` take a result too.
            retry: Start the call again, instead of giving an outcome.
            note: A note that is recorded. With an outcome, the model reads it too.
        """
        call_id, given = id_of(call_id), None
        if result is not NOT_GIVEN:
            outcome = outcome or "succeeded"
            _, given = self._ending(call_id, result, is_error=outcome == "failed")
        return decisions.settle(
            self.journal, call_id, by=by, outcome=outcome, retry=retry, note=note, given=given
        )

    def complete(
        self,
        call_id: Call | str,
        *,
        result: Any = NOT_GIVEN,
        error: ToolError | str | None = None,
        by: Person | None = None,
    ) -> Run:
        """Give a deferred call its result, and return the run for you to take further.

        Repeating a completion changes nothing, and contradicting it raises `DecisionError`. Of
        several completions that race, one stands. A success that comes after a failure raises the
        error but is still noted, so that budgets and repeats count it.

        If the tool is still running, the completion is recorded and ends the call when the tool
        returns, unless the tool returns a result itself. A completion also ends a call that is
        unknown because it expired or its process died. In a cancelled run it ends the call for the
        record, though a deferred read there has already failed.

        Args:
            call_id: The call or its id.
            result: The result, which may hold files. Secrets are removed from it, a long result is
                cut, and it is untrusted unless the tool is `trusted`.
            error: Give this instead of `result` if the work failed and changed nothing.
            by: Who completes the call, for the record. They must be of the run's tenant.
        """
        if (result is NOT_GIVEN) == (error is None):
            raise UsageError("Complete a call with either result= or error=.")
        value = result if error is None else error or notices.TOOL_FAILED
        run, ending = self._ending(id_of(call_id), value, is_error=error is not None)
        return completion.complete(self.journal, run, ending, by)

    def deferred(self, reference: object = None, **whose: Unpack[Whose]) -> list[Call]:
        """Return the calls that wait to be completed, oldest first.

        Args:
            reference: Return instead the calls that were deferred with this reference, even if they
                have ended since.
            **whose: The principal or tenant whose calls you want.
        """
        return completion.find(self.journal, reference, whose)

    def _ending(self, call_id: str, value: Any, *, is_error: bool) -> tuple[Run, Ending]:
        run = self.journal.run(run_id_of(call_id) or call_id)
        toolset = self._toolset_for(run, call := run.call(call_id))
        teller = Teller(call, toolset.secrets, toolset.limits, run.model != NO_MODEL)
        return run, completion.as_ending(teller, value, is_error=is_error)

    def _toolset_for(self, run: Run, call: Call) -> Toolset:
        """The toolset whose secrets and limits apply to the result of `call`."""
        return self._assessor(run).toolset

    def cancel(self, run_id: Run | str, *, by: Person | None = None) -> Run:
        """End a run for good, from any process. An effect that has started is left to finish.

        Args:
            run_id: The run or its id.
            by: Who cancels the run, for the record. They must be of the run's tenant.
        """
        return decisions.cancel(self.journal, id_of(run_id), by=by)

    def rehearse(self, **wanted: Unpack[Filter]) -> list[rehearsal.Difference]:
        """Return the past calls that the present tools and rules would have decided differently.

        This reads the journal's runs that have this agent's or gate's name, and runs no tool. Each
        call is judged on what had really happened before it.

        The answer of a condition or a check is recorded with each call, and is used again while the
        function's code is the same. A new or changed function is not run if it uses `deps`, the
        clock, or a list or dict outside itself. Constants such as numbers, texts and tuples are
        allowed.

        Args:
            **wanted: Which calls to report, as for `Journal.audit`.
        """
        whose: dict[str, Any] = {k: x for k, x in wanted.items() if k in Whose.__annotations__}
        own = (run for run in self.journal.runs(**whose) if run.start.agent == self.name)
        roots = [
            run.id for run in own if not run.start.parent
        ]  # ids, so that one run is held at a time
        runs = (each for run_id in reversed(roots) for each in self.journal.run(run_id).tree())
        found = blocking(rehearsal.rehearse(runs, self._assessor))
        chosen = (
            {record.call_id for record in self.journal.audit(**wanted)}
            if any(wanted.values())
            else None
        )
        return [each for each in found if chosen is None or each.call_id in chosen]
