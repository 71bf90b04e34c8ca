"""What an Agent and a Gate have in common: people's decisions, and rehearsing a policy."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import pydantic_core

from handrail.core.run import Call, Run, id_of
from handrail.core.values import Principal
from handrail.gate import decisions, rehearsal
from handrail.gate.assess import Assessor
from handrail.gate.decisions import Finding, Person
from handrail.gate.ledger import Draft
from handrail.journal import Journal
from handrail.support.threads import Handover, blocking, in_thread, portal
from handrail.text import exact_json
from handrail.views.audit import Filter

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


class Decider(ABC):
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
        call_id: Call | str,
        *,
        by: Person,
        note: str = "",
        arguments: Mapping[str, Any] | None = None,
        deps: object = None,
    ) -> Run:
        """Let a waiting call run, or give one yes of two that it needs. The model reads `note`.

        `arguments` replace those of the same name, and the call is checked again, with `deps`.
        Raises DecisionError if it then fails, if `by` may not decide, or if another decision came
        first.
        """
        if not arguments:
            return decisions.approve(self.journal, id_of(call_id), by=by, note=note)
        return portal.call(
            lambda: self.aapprove(call_id, by=by, note=note, arguments=arguments, deps=deps)
        )

    async def aapprove(
        self,
        call_id: Call | str,
        *,
        by: Person,
        note: str = "",
        arguments: Mapping[str, Any] | None = None,
        deps: object = None,
    ) -> Run:
        """Like `approve`. Async rules check the new `arguments` on the caller's event loop."""
        loop = asyncio.get_running_loop()

        def edit(draft: Draft, call: Call, person: Principal) -> None:
            checking = self._assessor(draft.run, deps).edit(
                draft, call, person, _as_json(arguments)
            )
            Handover(checking, loop).result()

        approve = partial(decisions.approve, self.journal, id_of(call_id), by=by, note=note)
        return await in_thread(partial(approve, edit=edit if arguments else None))

    def reject(self, call_id: Call | str, *, by: Person, note: str = "") -> Run:
        """Refuse a waiting call. The model reads `note`."""
        return decisions.reject(self.journal, id_of(call_id), by=by, note=note)

    def settle(
        self,
        call_id: Call | str,
        *,
        by: Person,
        outcome: Finding | None = None,
        retry: bool = False,
        note: str = "",
    ) -> Run:
        """Say what became of an `unknown` call, or order it started again."""
        return decisions.settle(
            self.journal, id_of(call_id), by=by, outcome=outcome, retry=retry, note=note
        )

    def cancel(self, run_id: Run | str, *, by: Person | None = None) -> Run:
        """End a run for good, from any process. An effect that has started is left to finish."""
        return decisions.cancel(
            self.journal, id_of(run_id), by=by.id if isinstance(by, Principal) else by
        )

    def rehearse(self, **wanted: Unpack[Filter]) -> list[rehearsal.Difference]:
        """The past calls that today's tools and rules would have decided otherwise.

        It reads the runs of this name in the journal, and runs no tool.
        """
        own = (
            run
            for run in self.journal.runs(principal=wanted.get("principal"))
            if run.start.agent == self.name
        )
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
