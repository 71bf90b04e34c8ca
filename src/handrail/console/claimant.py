"""One server's claims on runs: taking and renewing them, and ending those of dead servers."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import partial

from handrail.console import limits
from handrail.console.activity import Activity
from handrail.core.errors import HandrailError
from handrail.core.run import Run
from handrail.gate import leases, upkeep
from handrail.gate.ledger import Ledger
from handrail.journal import Journal
from handrail.journal.claims import Claim
from handrail.support.threads import in_thread, to_completion

_RENEW_SECONDS = 0.2  # this is also how often shared text moves on
_LOOK_SECONDS = 1
_log = logging.getLogger("handrail")


@dataclass
class Held:
    """A claim that this server holds."""

    activity: Activity
    drop_request: Callable[[], None]
    renewed_at: float = field(default_factory=time.monotonic)
    """When the last renewal was sent, which is before any other server can have seen it."""
    is_lost: bool = False
    is_watched: bool = False
    shared: str = ""

    @property
    def is_sure(self) -> bool:
        """Whether no other server can have taken the run. After a pause, that is not known."""
        return not self.is_lost and time.monotonic() - self.renewed_at < limits.CLAIM_SECONDS


class Claimant:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._claims = journal, journal.claims
        self._held: dict[str, Held | None] = {}
        """By the token of its lease. It is None while the claim is being taken."""
        self._first_seen: dict[Claim, float] = {}
        self._looked_at = 0.0

    @contextlib.asynccontextmanager
    async def claim(self, run_id: str, held: Held) -> AsyncIterator[bool]:
        """Hold the run meanwhile. Gives False if another server holds it."""
        with leases.hold(limits.CLAIM_SECONDS) as lease:
            self._held[lease.token], is_taken = None, True  # a cancelled take may have landed
            try:
                if is_taken := await to_completion(partial(self._claims.take, run_id, lease)):
                    self._held[lease.token] = held
                yield is_taken
            finally:
                try:
                    if is_taken:
                        await to_completion(partial(self._claims.release, run_id, lease))
                finally:
                    del self._held[lease.token]

    def elsewhere(self, run_id: str) -> Activity | None:
        """Return what another server is doing with the run, and have it keep us told. It blocks."""
        claim = self._claims.on(run_id)
        if claim is None or claim.lease.token in self._held or leases.has_stopped(claim.lease):
            return None
        if not claim.is_watched:
            self._claims.watch(run_id)
        return Activity.decoded(claim.activity) if claim.activity else Activity()

    async def renew_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            try:
                await self._renew({token: held for token, held in self._held.items() if held})
            except Exception as error:
                _log.error("%s", error, exc_info=not isinstance(error, HandrailError))
                await asyncio.sleep(_LOOK_SECONDS)

    async def _renew(self, own: dict[str, Held]) -> None:
        watched = {token: held.activity.encoded() for token, held in own.items() if held.is_watched}
        changed = {
            token: shared for token, shared in watched.items() if shared != own[token].shared
        }
        sent_at = time.monotonic()
        kept = await in_thread(partial(self._claims.renew, own, changed)) if own else {}
        for token, held in own.items():
            if wishes := kept.get(token):
                held.renewed_at, held.is_watched = sent_at, wishes.is_watched
                held.shared = changed.get(token, held.shared)
            held.is_lost = wishes is None
            must_drop = wishes is None or (wishes.is_retry_asked and held.activity.is_slow)
            if must_drop and token in self._held:
                held.drop_request()

    async def bury_for_ever(self, on_freed: Callable[[Run], None]) -> None:
        """End the claims of servers that have died or stand still, and pass on each freed run."""
        while True:
            try:
                for claim in await in_thread(self._lapsed):
                    if run := await in_thread(partial(self._bury, claim)):
                        on_freed(run)
            except Exception as error:
                _log.error("%s", error, exc_info=not isinstance(error, HandrailError))
            await asyncio.sleep(_LOOK_SECONDS)

    def _lapsed(self) -> list[Claim]:
        claims, now = self._claims.all(), time.monotonic()
        # If the journal was out of our reach, the holders may not have reached it either.
        known = self._first_seen if now - self._looked_at < limits.CLAIM_SECONDS else {}
        others = (claim for claim in claims if claim.lease.token not in self._held)
        self._first_seen, self._looked_at = {x: known.get(x, now) for x in others}, now
        return [
            claim
            for claim, since in self._first_seen.items()
            if now - since > claim.lease.seconds or leases.has_stopped(claim.lease)
        ]

    def _bury(self, claim: Claim) -> Run | None:
        if not self._claims.revoke(claim):
            return None
        for run in self._journal.run(claim.run_id).tree():
            Ledger(self._journal, run).commit_blocking(partial(upkeep.notice_death, claim.lease))
        return self._journal.run(claim.run_id)
