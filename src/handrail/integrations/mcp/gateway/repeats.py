"""Repeats across a client's runs, which a pause, a limit or a restart would otherwise hide."""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from handrail.core.run import Call, Run
from handrail.gate.ledger import now
from handrail.integrations.mcp.gateway import client_runs
from handrail.journal import Journal
from handrail.journal.chain import Altered
from handrail.journal.store import Erased
from handrail.policy.default import REPEAT, Verdict
from handrail.policy.policy import Policy, PolicyInput

_SWEEP_FROM = 256
REMEMBERED = timedelta(days=7)


@dataclass(frozen=True)
class _Past:
    """What is kept of a call. Its arguments and its result may be large, or be erased."""

    run_id: str
    likeness: frozenset[bytes]
    reason: str
    is_final: bool
    began: datetime
    until: datetime


class Memory:
    """The calls whose repeat needs a person. Safe to use from any thread."""

    def __init__(
        self, journal: Journal, principal: str, agent: str, is_ours: Callable[[Run], bool]
    ) -> None:
        self._journal, self._principal, self._agent = journal, principal, agent
        self._is_ours = is_ours
        self._calls: dict[str, _Past] = {}
        self._ids: dict[bytes, set[str]] = {}
        """The calls that have had each digest, so that a lookup need not go through them all."""
        self._sweep_at = _SWEEP_FROM
        self._finished: set[str] = set()
        self._read_in: dict[str, str] = {}
        """For each tool, the run during which the journal was last searched for its calls."""
        self._lock = threading.Lock()

    def has_read(self, tool: str, run: Run) -> bool:
        return self._read_in.get(tool) == run.id

    def read(self, tool: str, current: Run) -> None:
        """Take in the journal's other runs that called `tool`. It blocks."""
        found = self._journal.run_ids(
            principal=self._principal, agent=self._agent, tool=tool, since=now() - REMEMBERED
        )
        for run_id in (x for x in reversed(found) if x not in self._finished and x != current.id):
            with contextlib.suppress(Erased, Altered):
                run = self._journal.run(run_id)
                for call in run.calls if self._is_ours(run) else ():
                    self.note(call)
                if run.is_over:
                    self._finished.add(run_id)
        self._read_in[tool] = current.id

    def note(self, call: Call) -> None:
        if (until := _counts_until(call)) is None and call.id not in self._calls:
            return
        likeness, began = _likeness(call), _began(call)
        with self._lock:
            self._calls.pop(call.id, None)
            if call.status == "succeeded":  # a person let it run, so an earlier doubt is answered
                for call_id, past in self._like(likeness).items():
                    if past.is_final and past.began < began:
                        del self._calls[call_id]
            if until:
                doubt = ", but it may have taken effect" * call.may_have_acted
                reason = f"it repeats call {call.id} ({call.refusal or call.status}{doubt})"
                past = _Past(call.run_id, likeness, reason, call.is_final, began, until)
                self._keep(call.id, past)
                self._sweep_if_due()

    def reason_to_ask(self, call: Call) -> str | None:
        """The gate itself looks at the calls of the same run."""
        with self._lock:
            found = self._like(_likeness(call)).values() if self._calls else ()
        return next((past.reason for past in found if past.run_id != call.run_id), None)

    def _like(self, likeness: frozenset[bytes]) -> dict[str, _Past]:
        ids = sorted({key for digest in likeness for key in self._ids.get(digest, ())})
        found, moment = ((key, self._calls.get(key)) for key in ids), now()
        return {k: x for k, x in found if x and x.until >= moment and x.likeness & likeness}

    def _keep(self, call_id: str, past: _Past) -> None:
        self._calls[call_id] = past
        for digest in past.likeness:
            self._ids.setdefault(digest, set()).add(call_id)

    def _sweep_if_due(self) -> None:
        """Drop what has expired each time the number of calls has doubled."""
        if len(self._calls) >= self._sweep_at:
            held, moment, self._calls, self._ids = self._calls, now(), {}, {}
            for call_id, past in held.items():
                if past.until >= moment:
                    self._keep(call_id, past)
            self._sweep_at = max(_SWEEP_FROM, 2 * len(self._calls))


@dataclass(frozen=True)
class RememberingPolicy(Policy):
    """No rule waives this, as none does for a repeat within a run."""

    memory: Memory = field(kw_only=True)

    def judge(self, case: PolicyInput) -> Verdict:
        verdict = super().judge(case)
        if verdict.action == "deny" or verdict.rule == REPEAT:
            return verdict
        if reason := self.memory.reason_to_ask(case.call):
            return verdict._replace(action="ask", reason=reason, rule=REPEAT)
        return verdict


def _likeness(call: Call) -> frozenset[bytes]:
    texts = (ascii((call.name, each)) for each in call.likeness or call.spellings())
    return frozenset(hashlib.sha256(text.encode()).digest() for text in texts)


def _began(call: Call) -> datetime:
    return call.attempt.at if call.attempt else call.held_at or now()


def _counts_until(call: Call) -> datetime | None:
    """After a pause, to do again what is known to be done is a new wish, as in a new prompt."""
    has_effect = call.declaration.effect != "read" and call.attempt and not call.changed_nothing
    if has_effect and call.status == "succeeded" and not call.deferral:
        return _began(call) + timedelta(seconds=call.seconds + client_runs.PAUSE_SECONDS)
    return _began(call) + REMEMBERED if has_effect or call.refusal == "rejected" else None
