"""One client's calls as runs in the journal.

A client's conversations cannot be seen from here, so a run is a stretch of calls with no long
pause in it. Nor can what the client reads, so every run begins as one that has read untrusted text.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from handrail.core import events as e
from handrail.core.errors import HandrailError
from handrail.core.run import NO_MODEL, Call, Run
from handrail.core.values import Principal
from handrail.gate.ledger import Ledger, now
from handrail.gate.session import Proposal, Session
from handrail.gate.toolset import Toolset
from handrail.journal import Journal
from handrail.journal.store import Erased
from handrail.text import mcp_notices

PAUSE_SECONDS = 600
_MAX_STEPS, _MAX_CHARACTERS = 1000, 50_000_000  # a run is held in memory
_REMEMBERED = timedelta(days=1)


@dataclass(frozen=True)
class Identity:
    """A gateway takes up only what one of the same name and origin has left."""

    name: str
    origin: str
    """Its last word stands for the servers' folders and credentials."""

    def is_kin_of(self, other: "Identity") -> bool:
        """The same, but perhaps for that word."""
        places = {each.origin.rpartition(" ")[0] for each in (self, other)}
        return self.name == other.name and len(places) == 1


class ClientRuns:
    def __init__(
        self,
        journal: Journal,
        gateway: Identity,
        principal: Principal,
        toolset: Toolset,
        hear: Callable[[Session, e.Update], None],
        has_missed: Callable[[Session], bool],
    ) -> None:
        """A run that `has_missed` results is left open, for a restarted gateway to find."""
        self._journal, self._gateway, self._principal = journal, gateway, principal
        self._toolset, self._hear, self._has_missed = toolset, hear, has_missed
        self._session: Session | None = None
        self._lock = asyncio.Lock()
        self._used_at, self._characters = 0.0, 0

    def left_open(self) -> Iterator[tuple[Session, Call]]:
        """Reads the journal. A restart must lose no approval and no result."""
        who, recent = self._principal.id, now() - _REMEMBERED
        run_ids = [
            *self._journal.run_ids(principal=who, open_calls=True, agent=self._gateway.name),
            *self._journal.run_ids(
                principal=who, status="running", agent=self._gateway.name, since=recent, limit=20
            ),
        ]
        for run_id in dict.fromkeys(run_ids):
            with contextlib.suppress(HandrailError):  # erased or altered
                run = self._journal.run(run_id)
                if self.is_kin(run):
                    session = self._opened(Ledger(self._journal, run))
                    if self.is_own(run):
                        calls = [*run.open_calls, *_perhaps_missed(run)]
                    else:
                        started = _effects_started(run)
                        calls = [call for call in run.open_calls if call.id in started]
                    yield from ((session, x) for x in calls if run.principal == self._principal)

    def is_kin(self, run: Run) -> bool:
        return Identity(run.start.agent, run.start.origin).is_kin_of(self._gateway)

    def is_own(self, run: Run) -> bool:
        """If not, its calls are never started here, but one that is unknown still holds a retry."""
        return run.start.origin == self._gateway.origin

    async def current(self) -> Session:
        async with self._lock:
            if self._session is None or self._is_spent(self._session.run):
                await self.close()
                self._session = self._opened(await Ledger.begin(self._journal, self._start()))
                self._characters = 0
            self._used_at = time.monotonic()
            return self._session

    async def note_reading(self, what: str) -> None:
        """On record before the client gets it."""
        is_noted = False
        while not is_noted:
            with self.retired_on_failure(session := await self.current()):
                is_noted = await session.submit(Proposal(submission(what)))

    async def note_end(self, session: Session, call: Call, *, is_told: bool) -> None:
        self._used_at = time.monotonic()
        self._characters += len(call.arguments_json) + len(call.whole or call.result or "")
        self._characters += sum(len(file.base64) for file in call.attachments)
        if is_told and session is not self._session:
            await self._finish(session)

    @contextlib.contextmanager
    def retired_on_failure(self, session: Session) -> Iterator[None]:
        """A run that was erased, altered or copied elsewhere must not fail every later call."""
        try:
            yield
        except HandrailError as error:
            if session is self._session:
                self._session = None
            if not isinstance(error, Erased):
                raise

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await self._finish(session)

    async def _finish(self, session: Session) -> None:
        if not (self._has_missed(session) or session.run.open_calls):
            with contextlib.suppress(HandrailError):
                await session.submit(Proposal(e.RunFinished(now(), ""), seen=session.run))

    def _opened(self, ledger: Ledger) -> Session:
        session = Session(ledger, self._toolset)
        ledger.emit = partial(self._hear, session)
        return session

    def _is_spent(self, run: Run) -> bool:
        is_long = run.steps >= _MAX_STEPS or self._characters > _MAX_CHARACTERS
        return run.is_over or is_long or time.monotonic() - self._used_at > PAUSE_SECONDS

    def _start(self) -> e.RunStarted:
        # No prompt: the user's words are not seen here, so none can vouch for a target.
        start = e.RunStarted(now(), secrets.token_hex(8), "", self._gateway.name, NO_MODEL)
        start = replace(start, principal=self._principal, origin=self._gateway.origin)
        return replace(start, untrusted=mcp_notices.UNSEEN)


def submission(untrusted: str = "") -> e.CallsSubmitted:
    return e.CallsSubmitted(now(), secrets.token_hex(8), "", "", untrusted)


def is_old_news(run: Run, call: Call, last_effect: datetime | None = None) -> bool:
    """Long after its result, or after a later effect, the same call is a new wish and no retry."""
    if call.status not in ("succeeded", "failed") or call.deferral:
        return False
    own = [
        x for x in run.events if isinstance(x, e.CallEnded | e.CallLost) and x.call_id == call.id
    ]
    if any(isinstance(x, e.CallLost) for x in own):
        return False
    ended = own[-1].at
    latest = max([last_effect or ended, *_effects_started(run).values()])
    return (now() - ended).total_seconds() > PAUSE_SECONDS or latest > ended


def _perhaps_missed(run: Run) -> list[Call]:
    """The last effects of a run that was not closed. Its client may not have got their results."""
    starts = _effects_started(run)
    last = max(starts.values(), default=run.start.at)
    ends = (x for x in run.events if isinstance(x, e.CallEnded) and x.call_id in starts)
    latest = (run.call(end.call_id) for end in ends if end.at >= last)
    return [call for call in latest if not is_old_news(run, call)]


def _effects_started(run: Run) -> dict[str, datetime]:
    return {x.id: x.attempt.at for x in run.calls if x.attempt and x.declaration.effect != "read"}
