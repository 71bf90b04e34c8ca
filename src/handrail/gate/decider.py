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
        """Let a waiting call run, or give one yes of several that it needs. The model reads `note`.

        A list of calls is one decision: it holds for all of them or for none, and never for an
        alarm. A `grant` says yes to later calls like this one too.

        `arguments` replace those of the same name, and the call is checked again, with `deps`.
        Raises DecisionError if it then fails, if `by` may not decide, or if another decision came
        first. Given a Call, it also raises if someone has edited the arguments since.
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
        """Like `approve`. Async rules check the new `arguments` on the caller's event loop."""
        loop = asyncio.get_running_loop()

        def edit(draft: Draft, call: Call, person: Principal) -> None:
            checking = self._assessor(draft.run, deps).edit(
                draft, call, person, _as_json(arguments)
            )
            Handover(checking, loop).result()

        approve = partial(decisions.approve, self.journal, call_id, by=by, note=note)
        return await in_thread(partial(approve, edit=edit if arguments else None, grant=grant))

    def reject(self, call_id: Chosen, *, by: Person, note: str = "") -> Run:
        """Refuse a waiting call, or a list of them that holds no alarm. The model reads `note`."""
        return decisions.reject(self.journal, call_id, by=by, note=note)

    def grants(self) -> list[granting.StandingGrant]:
        """The grants that still hold, the one that ends first at the front."""
        return granting.standing(self.journal)

    def revoke(self, grant_id: granting.StandingGrant | Call | str, *, by: Person) -> Run:
        """End a grant. A call that it has let through and that has not started will wait again."""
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
        """Say what became of an `unknown` call, or order it started again.

        The model reads `result` as if the tool had returned it. By itself, it means success.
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
        """Give a deferred call its `result`, or an `error` if the work failed and changed nothing.

        Saying the same again changes nothing, and saying otherwise raises DecisionError.
        """
        if (result is NOT_GIVEN) == (error is None):
            raise UsageError("Complete a call with either result= or error=.")
        value = result if error is None else error or notices.TOOL_FAILED
        run, ending = self._ending(id_of(call_id), value, is_error=error is not None)
        return completion.complete(self.journal, run, ending, by)

    def deferred(self, reference: object = None, **whose: Unpack[Whose]) -> list[Call]:
        """The calls that wait to be completed, oldest first.

        With a `reference`, the calls that were deferred with it, even if they have ended since.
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
        """End a run for good, from any process. An effect that has started is left to finish."""
        return decisions.cancel(self.journal, id_of(run_id), by=by)

    def rehearse(self, **wanted: Unpack[Filter]) -> list[rehearsal.Difference]:
        """The past calls that today's tools and rules would have decided otherwise.

        It reads the runs of this name in the journal, and runs no tool.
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
