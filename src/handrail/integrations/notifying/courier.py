"""A thread for each notifier, which delivers its part of the outbox."""

import atexit
import logging
import os
import threading
import time
from datetime import timedelta

from handrail.core.errors import HandrailError, NotFoundError
from handrail.core.run import Run
from handrail.gate import leases, upkeep
from handrail.gate.ledger import Ledger, now
from handrail.integrations.notifying.notifier import Message, Notifier, Undelivered
from handrail.journal import Journal
from handrail.journal.outbox import RETENTION, Claim
from handrail.support import shutdown
from handrail.views.notifications import TIMER

_POLL_SECONDS = 1.0  # until news from another process is noticed
_FIRST_PAUSE, _REFUSAL_PAUSE, _LONGEST_PAUSE = 0.5, 60, 900
_LONGEST_REST = 5  # after failures in a row, so that a backlog does not flood a sick receiver
_LEASE_SECONDS = 120
_RENEWAL_SECONDS = 3600
_log = logging.getLogger("handrail")
_couriers: dict[tuple[object, str], "Courier"] = {}


def start(journal: Journal, notifier: Notifier) -> None:
    """A program that subscribes again for each request still gets only one thread."""
    is_shared = journal.location != ":memory:"
    outbox = journal.outbox(notifier.name)
    key = (journal.location if is_shared else id(journal.couriers), outbox.name)
    if courier := _couriers.get(key):
        courier.journal, courier.notifier, courier.outbox = journal, notifier, outbox
    courier = courier or Courier(journal, notifier)
    courier.register()
    journal.couriers[outbox.name] = _couriers[key] = courier
    courier.wake()


def notifiers(journal: Journal) -> list[Notifier]:
    """Those that this process has subscribed to the journal."""
    return [each.notifier for each in list(journal.couriers.values()) if isinstance(each, Courier)]


class Courier:
    def __init__(self, journal: Journal, notifier: Notifier) -> None:
        self.journal, self.notifier = journal, notifier
        self.outbox = journal.outbox(notifier.name)
        self._thread: threading.Thread | None = None
        self._pid = 0
        self._renewal = self._quiet_until = 0.0
        self._leaving_at: float | None = None
        self._failures, self._problem = 0, ""

    def register(self) -> None:
        if dropped := self.outbox.register(self.notifier.interest, now()):
            said = "Gave up %d notifications for %s, after %d days."
            _log.error(said, dropped, self.notifier.name, RETENTION.days)
        self._renewal = time.monotonic() + _RENEWAL_SECONDS

    def wake(self) -> None:
        if self._pid != os.getpid():  # neither a thread nor its locks come through a fork
            self._starting, self._woken, self._thread = threading.Lock(), threading.Event(), None
            self._pid = os.getpid()
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()
        self._woken.set()

    def stop(self) -> None:
        """Let a delivery that is under way end. The next `wake` starts the thread again."""
        thread, self._thread = self._thread, None
        if thread and self._pid == os.getpid():
            self._woken.set()
            thread.join(shutdown.GRACE_SECONDS)

    def leave_by(self, deadline: float) -> threading.Thread | None:
        """Return the thread, which now ends once it has nothing to try before `deadline`."""
        if self._pid != os.getpid():
            return None
        self._leaving_at = deadline
        self._woken.set()
        return self._thread

    def _work(self) -> None:
        while self._thread is threading.current_thread():
            self._woken.clear()
            deadline = self._leaving_at  # read first, so that the step sees the last commit
            try:
                rest = self._step()
            except Exception as error:
                rest = self._failed(error)
            if deadline and (rest is None or time.monotonic() + rest > deadline):
                return
            self._woken.wait(_POLL_SECONDS if rest is None else min(rest, _POLL_SECONDS))

    def _step(self) -> float | None:
        """Deliver one message if one is due. Returns the seconds until the next, if any."""
        if time.monotonic() > self._renewal:
            self.register()
        if (due := self.outbox.next_due(now())) is None:
            return None
        if (rest := max((due - now()).total_seconds(), self._quiet_until - time.monotonic())) > 0:
            return rest
        with leases.hold(_LEASE_SECONDS) as lease:
            together = self.notifier.interest.is_for_approvers
            if not (claim := self.outbox.claim(lease, now(), leases.is_held, together)):
                return _POLL_SECONDS / 4  # another process is at work on the same run
            try:
                run, receipt = self._deliver(claim)
            except Exception as error:
                self.outbox.postpone(claim, now() + _pause(error, claim.attempts))
                raise
            self.outbox.complete(claim, run, receipt)
        self._failures, self._problem = 0, ""
        return 0

    def _deliver(self, claim: Claim) -> tuple[Run | None, str | None]:
        """Return the run as it was told of, and the new message's receipt."""
        try:
            run = self.journal.run(claim.run_id)
        except NotFoundError:  # erased just now
            return None, None
        news = claim.news
        if news[0].type == TIMER:  # what this records comes back as news
            (ledger := Ledger(self.journal, run)).commit_blocking(upkeep.notice_lapses)
            run, news = ledger.run, []
        for receipt, call_ids in claim.receipts.items():
            self.notifier.update(receipt, run, list(map(run.call, call_ids)))
        if news and news[0].type == "call.reminder":
            waiting = {x.id for x in upkeep.as_of_now(run).open_calls if x.status == "waiting"}
            covers = self.notifier.interest.covers
            news = [each for each in news if each.call_id in waiting and covers(each, run)]
        return run, self.notifier.send(Message(run, news)) if news else None

    def _failed(self, error: Exception) -> float:
        if str(error) != self._problem:
            said = "A notification for %s failed, and will be tried again: %s"
            is_known = isinstance(error, Undelivered | HandrailError)
            _log.warning(said, self.notifier.name, error, exc_info=None if is_known else error)
        rest = min(_backoff(self._failures), _LONGEST_REST)
        if isinstance(error, Undelivered):
            rest = max(_FIRST_PAUSE / 10 if error.is_refusal else rest, error.retry_after)
        self._failures, self._problem = self._failures + 1, str(error)
        self._quiet_until = time.monotonic() + rest
        return rest


def _backoff(failures: int) -> float:
    return min(_FIRST_PAUSE * (1 << min(failures, 20)), _LONGEST_PAUSE)


def _pause(error: Exception, attempts: int) -> timedelta:
    least = _REFUSAL_PAUSE if isinstance(error, HandrailError) else 0
    if isinstance(error, Undelivered):
        least = max(error.retry_after, _REFUSAL_PAUSE * error.is_refusal)
    return timedelta(seconds=max(_backoff(attempts), least))


@atexit.register
def _deliver_before_exit() -> None:
    """What is not delivered within the time stays in the outbox, for the next process."""
    if _couriers:
        shutdown.wait_for_effects()  # whose outcomes may be news
    deadline = time.monotonic() + shutdown.GRACE_SECONDS
    try:
        for thread in filter(None, [each.leave_by(deadline) for each in _couriers.values()]):
            thread.join(max(0, deadline - time.monotonic()))
    except KeyboardInterrupt:
        return
