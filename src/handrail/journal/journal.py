"""Reading runs, and appending to them on condition that nobody else has."""

import contextlib
import copy
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Protocol, Self, TypeVar, Unpack, runtime_checkable

from handrail.core.errors import NotFoundError, UsageError
from handrail.core.events import Earlier, Event
from handrail.core.family import Lineage
from handrail.core.fold import fold, with_delegate
from handrail.core.run import Call, Run, RunStatus, run_id_of
from handrail.core.values import Principal, tenant_of
from handrail.journal import (
    appending,
    approvals,
    attention,
    chain,
    chats,
    copying,
    erasure,
    index,
    integrity,
    rekeying,
    spending,
    store,
    usage,
    writing,
)
from handrail.journal.cancellations import Cancellations
from handrail.journal.caps import CapAccounts
from handrail.journal.claims import Claims
from handrail.journal.conversations import Conversations
from handrail.journal.keys import Keys
from handrail.journal.locations import database_at
from handrail.journal.outbox import Outbox
from handrail.journal.scope import Scope
from handrail.journal.search import SearchIndex
from handrail.journal.tables import moment
from handrail.journal.tokens import Tokens
from handrail.journal.usage import Day, OpenCall, Tally
from handrail.text.strings import clean
from handrail.views.audit import Filter, Record, Whose, principal_id, records

T = TypeVar("T")
Reader = Callable[[Run, tuple[Event, ...]], None]
Around = Callable[[Callable[[], Run]], contextlib.AbstractContextManager[None]]

_log = logging.getLogger("handrail")


@runtime_checkable
class Durable(Protocol):
    """A subscriber that is served from the outbox: a webhook, Slack or e-mail."""

    def attach(self, journal: "Journal") -> None: ...


class Delivering(Protocol):
    """What takes one notifier's news from the outbox."""

    def wake(self) -> None: ...
    def stop(self) -> None: ...


class Journal:
    """The record of every run. It is safe to share between threads and processes.

    A journal reaches every tenant. `of_tenant` gives a journal that reaches only one.

    Args:
        location: A path, a `sqlite:///` or `postgresql://` URL, or `":memory:"`. The default is
            `HANDRAIL_JOURNAL`, or else a file in the user's data folder.
        key: The key with which each run is signed. A run that is not signed is then refused. The
            default is `HANDRAIL_JOURNAL_KEY`.
        fallback_key: A second key, for the time while the key is being changed. Its signatures are
            accepted, but nothing is signed with it. The default is `HANDRAIL_JOURNAL_FALLBACK_KEY`.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        key: str | None = None,
        fallback_key: str | None = None,
    ) -> None:
        self._database = database_at(location or os.environ.get("HANDRAIL_JOURNAL"))
        self._keys = Keys.given(key, fallback_key)
        self.scope = Scope()
        self._writer = appending.Writer(self._database, self._keys)
        self.caps = CapAccounts(self._database)
        self._cancellations = Cancellations(self._database)
        self._conversations = Conversations(self._database, self.run)
        self._search = SearchIndex(self._database)
        self._readers: list[tuple[Scope, Reader]] = []
        self._arounds: list[tuple[Scope, Around]] = []
        self.couriers: dict[str, Delivering] = {}

    def of_tenant(self, tenant: str | None) -> Self:
        """Return this journal confined to one tenant. The result cannot be widened again.

        It treats another tenant's run or token as missing, even if the run has been altered or
        erased. It records no run for another tenant, and its subscribers hear only of its own.

        Args:
            tenant: The tenant's name, or None for the people who have no tenant.
        """
        confined = copy.copy(self)
        confined.scope = self.scope.narrowed(tenant)
        return confined

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._database, self._keys, self.scope)

    @property
    def claims(self) -> Claims:
        """Which server drives each run. Only the console's servers need this."""
        return Claims(self._database, self.scope)

    def outbox(self, notifier: str) -> Outbox:
        return Outbox(self._database, self.scope, notifier)

    @property
    def location(self) -> str:
        """Where the journal is stored."""
        return self._database.location

    @property
    def is_signed(self) -> bool:
        """Whether this object has a key with which to sign runs."""
        return bool(self._keys)

    @property
    def has_readers(self) -> bool:
        return bool(self._readers)

    def run(self, run_id: str, length: int | None = None) -> Run:
        """Read a run, and check that it has not been altered. A missing run raises NotFoundError.

        Args:
            run_id: The run's id.
            length: Return the run as it stood after this many events.
        """
        run_id, stored = clean(run_id), None
        if self._database.exists():
            with self._database.transaction(write=False) as cursor:
                stored = store.load(cursor, run_id)
        run = None
        if stored and self.scope.holds_row(run_id, stored.head.tenant):
            run = fold(stored.checked(self._keys)[:length])
        if run is None or not self.scope.holds(run.principal):  # the index is not chained
            raise NotFoundError(f"There is no run {run_id} in the journal {self.location}.")
        delegate_ids = (call.delegate_id for call in run.calls if call.delegate_id)
        return functools.reduce(with_delegate, map(self.run, delegate_ids), run)

    def latest(self, run: Run) -> Run:
        """Return a run as it stands now. It is read again only if it has new events.

        Args:
            run: A run that you read earlier.
        """
        is_same = all(self.length(each.id) == len(each.events) for each in run.tree())
        return run if is_same else self.run(run.id)

    def root(self, run: Run) -> Run:
        """The run that the user started, if `run` is that of an agent called as a tool."""
        return self.root(self.run(run.start.parent.run_id)) if run.start.parent else run

    def length(self, run_id: str) -> int:
        """How many events it has, unchecked: a cheap way to learn that there are new ones."""
        return self._head(run_id).length

    def watching(
        self, run_id: str, on_cancel: Callable[[], None]
    ) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, another thread calls `on_cancel` soon after any process cancels the run."""
        return self._cancellations.watching(run_id, on_cancel)

    def earlier(self, run: Run) -> Lineage:
        """The runs that `run` continues or serves, oldest first, each as it stood at the time."""
        return self._conversations.before(run)

    def through(self, last: Earlier) -> Lineage:
        """The turns of a conversation, up to and including `last`."""
        lineage = self._conversations.through(last)
        if not self.scope.holds(lineage.turns[-1].principal):
            raise NotFoundError(f"There is no run {last.run_id} in the journal {self.location}.")
        return lineage

    def latest_turn(self, turn: Run) -> Run:
        """Like `latest`, but an erased run gives what a conversation keeps of it."""
        try:
            return self.latest(turn)
        except store.Erased as erased:
            return erasure.stand_in(turn.id, erased.event)

    def later_turns(self, run: Run, known: Mapping[str, Run] | None = None) -> list[Run]:
        """The turns that followed `run` while it was open. The `known` are not read again."""
        is_in_reach = self.scope.holds(run.principal)
        return self._conversations.after(run, known or {}) if is_in_reach else []

    def conversations(
        self, principal: Principal | str, agent: str, *, limit: int, after: str | None = None
    ) -> list[chats.Conversation]:
        """A person's conversations with an agent, the one with the newest turn first.

        `after` is the id of the last conversation of the page before. This reads only the index,
        so load a turn before you trust it to be this person's.
        """
        whose = Whose(principal=principal)
        tenant, name = self._of(whose).scope.only or "", principal_id(whose) or ""
        return self._found(
            lambda cursor, _: chats.conversations(cursor, tenant, name, agent, limit, after)
        )

    def turns(self, run_id: str) -> list[chats.TurnEntry]:
        """Every turn of the conversation that has this turn, oldest first, by the index alone.

        Forks and erased turns are included. The list is empty for a delegate or an unknown id.
        """
        return self._found(chats.turns, run_id)

    def run_ids(self, *, limit: int | None = None, **wanted: Unpack[index.Search]) -> list[str]:
        """Return the ids of the runs that match, newest first.

        Args:
            limit: The most ids to return.
            **wanted: What the runs must match.
        """
        return self._searched(index.matching, wanted, limit)

    def count(self, **wanted: Unpack[index.Search]) -> int:
        """Return the number of runs that match.

        Args:
            **wanted: What the runs must match.
        """
        return sum(self._searched(index.count, wanted))

    def index_for_search(self, *, at_least: int = 0, at_most: int | None = None) -> int:
        """Index the runs that have changed, if there are `at_least` so many. Returns how many.

        A search does this by itself, so call it only to spare the next search the wait.
        """
        return self._search.catch_up(self.scope, at_least, at_most) if self.exists() else 0

    def unsteady_run_ids(self, now: datetime, limit: int) -> list[str]:
        """The newest runs whose present status depends on a process, a deferral or a delegate."""
        return self._found(index.unsteady, now, limit)

    def pending_run_ids(self, now: datetime, person: Principal) -> list[str]:
        """The runs that may have a call for `person` to decide on, the longest waiting first."""
        return self.of_tenant(person.tenant)._found(index.with_pending_calls, now, person)

    def attended(self, person: Principal, since: datetime) -> list[tuple[str, datetime]]:
        """The calls that have lately left the inbox of `person`: each one's id, and when."""
        confined = self.of_tenant(person.tenant)
        return confined._found(lambda cursor, _: attention.recent(cursor, person, since))

    def open_calls(self, now: datetime) -> list[OpenCall]:
        """The calls that are waiting, started, deferred or unknown. Expired waits are left out."""
        return self._found(usage.open_calls, now)

    def served_run_ids(self, agent: str, now: datetime) -> list[str]:
        """The runs that were left to a server of `agent`, and that may be able to go on."""
        return self._found(index.left_to, agent, now)

    def usage(self, agent: str, tool: str, days: Sequence[date]) -> list[Day]:
        with self._database.transaction(write=False) as cursor:
            return [usage.day(cursor, self.scope, agent, tool, day) for day in days]

    def tallies(self, agent: str, since: datetime, now: datetime) -> dict[str, Tally]:
        """How an agent's calls have gone, for each tool name that its model asked for."""
        with self._database.transaction(write=False) as cursor:
            return usage.tallies(cursor, self.scope, agent, since, now)

    def runs(
        self,
        *,
        limit: int | None = None,
        status: RunStatus | None = None,
        open_calls: bool = False,
        **wanted: Unpack[Filter],
    ) -> Iterator[Run]:
        """Yield the runs that match, newest first. An altered run is logged and left out.

        Args:
            limit: The most runs to yield.
            status: Yield only runs with this status.
            open_calls: Yield only runs that have a call with no result yet.
            **wanted: What the runs must match.
        """
        of_calls = Filter(tool=wanted.pop("tool", None), outcome=wanted.pop("outcome", None))
        of_runs: dict[str, Any] = {**wanted, **of_calls}
        run_ids = self.run_ids(status=status, open_calls=open_calls, **of_runs)
        found = self._of(wanted).readable(run_ids)
        if any(of_calls.values()):
            found = (run for run in found if any(records(run, of_calls)))
        return itertools.islice(found, limit)

    def audit(self, **wanted: Unpack[Filter]) -> Iterator[Record]:
        """Yield a record for each call, oldest run first. An altered run raises an error.

        Args:
            **wanted: What the calls must match.
        """
        if unknown := wanted.keys() - Filter.__annotations__.keys():
            raise TypeError(f"There is no filter {', '.join(unknown)}.")
        if since := wanted.get("since"):
            moment(since)
        # A run may begin long before its calls, so `since` cannot narrow the runs.
        journal = self._of(wanted)
        for run_id in reversed(
            journal.run_ids(principal=wanted.get("principal"), until=wanted.get("until"))
        ):
            yield from records(journal.run(run_id), wanted)

    def spent(self, account: str, since: datetime | None) -> Decimal:
        with self._database.transaction(write=False) as cursor:
            return spending.total(cursor, account, since)

    def approved_targets(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys under which a person has approved a target."""
        with self._database.transaction(write=False) as cursor:
            return approvals.known(cursor, keys)

    def granting(self, now: datetime, keys: Sequence[str] = ()) -> Iterator[Call]:
        """The calls that came with a grant that still holds: all, or those under these keys."""
        for call_id in self._found(lambda cursor, _: approvals.granting(cursor, now, keys)):
            with contextlib.suppress(chain.Altered, NotFoundError):  # or of another tenant
                call = self.run(run_id_of(call_id)).call(call_id)
                if call.grant and (not keys or call.grant.key in keys):  # the index is not chained
                    yield call

    def heads(self) -> dict[str, Any]:
        """Return each run's length and last hash as JSON data, to keep elsewhere for `verify`."""
        self.scope.check_is_whole("The list of heads")
        return integrity.heads(self._database)

    def verify(self, heads: integrity.Heads | None = None) -> integrity.Verification:
        """Check the whole journal for runs that have been altered, cut short or deleted.

        Args:
            heads: An earlier result of `heads()`. Each run in it must still begin as it did then.
        """
        self.scope.check_is_whole("Verifying")
        return integrity.verify(self._database, self._keys, {} if heads is None else heads)

    def problem(self, run_id: str) -> str | None:
        """What `verify` would say of this run's events and index entries, or None if nothing."""
        return integrity.problem(self._database, self._keys, self.scope, clean(run_id))

    def adopt(self) -> int:
        """Sign the runs that have no signature, trusting them as they stand. Return how many."""
        self.scope.check_is_whole("Signing")
        return integrity.adopt(self._database, self._keys)

    def rekey(
        self,
        *,
        leaked: bool = False,
        heads: integrity.Heads | None = None,
        run_ids: Sequence[str] | None = None,
    ) -> rekeying.Rekeying:
        """Sign with the key every run, token and session that the fallback key signed.

        A run that is altered, unsigned or signed with neither key is left as it is, and named in
        the result. Other processes can go on writing, and it is safe to interrupt and repeat.

        Args:
            leaked: Someone else may have had the fallback key. Its tokens and all sessions are
                revoked. A run that can still start a call, or has a grant, is left for you to
                review, unless `heads` covers all of its events.
            heads: An earlier result of `heads()`. A run that departs from it is left as it is.
            run_ids: Sign only these runs, which you have reviewed, and leave tokens alone.
        """
        self.scope.check_is_whole("Changing the key")
        if isinstance(run_ids, str):
            raise UsageError("Give run_ids as a list, even if there is only one.")
        only = None if run_ids is None else list(map(clean, run_ids))
        exported = {} if heads is None else heads
        return rekeying.rekey(self._database, self._keys, exported, leaked, only)

    def copy_to(self, target: "Journal") -> int:
        """Copy everything into an empty journal, and return the number of runs.

        Unfinished runs, grants and undelivered notifications then count only there, so that no call
        starts, no grant is spent and no notification is sent in both.

        Args:
            target: The empty journal.
        """
        for each in (self, target):
            each.scope.check_is_whole("Copying")
        count = copying.copy(self._database, target._database)
        target.index_for_search()
        return count

    def erase(
        self,
        *,
        by: str,
        run_id: str | None = None,
        before: datetime | None = None,
        unfinished: bool = False,
        **whose: Unpack[Whose],
    ) -> erasure.Erasure:
        """Erase runs for good. Choose one run, or else choose by principal, tenant and age.

        Args:
            by: Who erases the runs, for the record.
            run_id: The one run to erase, even if it is unfinished.
            before: Erase only runs that have been idle since this time.
            unfinished: Also erase runs that could still go on. A run with a call that is running,
                deferred or unknown is always kept.
            **whose: The principal or tenant whose runs are erased.
        """
        if unknown := whose.keys() - Whose.__annotations__.keys():
            raise TypeError(f"There is no filter {', '.join(unknown)}.")
        principal, journal = whose.get("principal"), self._of(whose)
        # An empty value, as from an unset variable, must not widen the choice.
        if (
            "" in (run_id, principal)
            or not (run_id or principal or before or whose.get("tenant"))
            or (run_id and (principal or before))
        ):
            raise UsageError("Say what to erase: one run, or else a principal, an age or both.")
        if run_id:
            with contextlib.suppress(store.Erased, chain.Altered):
                journal.run(run_id)
        chosen = [run_id] if run_id else journal.run_ids(principal=principal, until=before)
        unfinished = unfinished or bool(run_id)
        return erasure.erase(self._database, self._keys, chosen, clean(by), before, unfinished)

    def check_may_append(self, run_id: str) -> None:
        """Raises JournalError if the run needs a key, or has gone to another journal."""
        store.check_may_append(self._head(run_id), self._keys)

    def submit(
        self, run: Run, expected: int, balances: Sequence[spending.Balance] = ()
    ) -> Future[None]:
        """Store the events of `run` after the first `expected`, if it has exactly those so far.

        The future ends once they are on the disk. It raises Conflict if the run has grown, or if
        one of the `balances` has changed.
        """
        if not self.scope.holds(run.principal):
            self.scope.narrowed(tenant_of(run.principal))  # raises, and names both tenants
        landing = self._writer.submit(append := writing.Append(run, expected, balances))
        if self.couriers:
            landing.add_done_callback(lambda _: self._wake_couriers(append))
        return landing

    def append(self, run: Run, expected: int) -> None:
        """Submit the events, wait until they are on the disk, and announce them."""
        self.submit(run, expected).result()
        self.announce(run, run.events[expected:])

    def append_together(self, grown: Sequence[tuple[Run, int]]) -> None:
        """Like `append`, for runs that were read from this journal: all of them, or none."""
        appends = [writing.Append(run, expected, ()) for run, expected in grown]
        self._writer.commit_together(appends)
        self._wake_couriers(*appends)
        for run, expected in grown:
            self.announce(run, run.events[expected:])

    def announce(self, run: Run, events: tuple[Event, ...]) -> None:
        """Tell the subscribers of a commit."""
        readers = [each for scope, each in self._readers if scope.holds(run.principal)]
        for reader in (x for at, x in enumerate(readers) if x not in readers[:at]):
            try:
                reader(run, events)
            except Exception:
                _log.exception("A reader of events failed. The run goes on.")

    def subscribe(self, reader: Reader | Durable, around: Around | None = None) -> None:
        """Tell a function or a notifier of new events.

        A function is called as `reader(run, new_events)` after each commit that is made through
        this object or through its `of_tenant` copies. It is called in a worker thread, and the run
        waits for it, so keep it quick. It cannot change the run. A function that is subscribed
        twice hears of each commit once.

        A `Webhook`, `Slack` or `Email` is registered in the journal instead, and hears of the
        commits of every process, at least once. Each notifier has a separate thread. A process that
        starts tries undelivered notifications again at once. The stored notifications hold ids and
        no content.

        Args:
            reader: The function or the notifier.
            around: For a function only. `around(latest)` returns a context manager that is entered
                while an agent works on a run, and `latest()` returns that run.
        """
        if isinstance(reader, Durable):
            return reader.attach(self)
        self._readers.append((self.scope, reader))
        self._arounds += [(self.scope, around)] if around else []

    @contextlib.contextmanager
    def working_on(self, latest: Callable[[], Run]) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for scope, around in self._arounds:
                if scope.holds(latest().principal):
                    stack.enter_context(around(latest))
            yield

    def exists(self) -> bool:
        return self._database.exists()

    def close(self) -> None:
        """Release the database. The journal opens it again when it is next used."""
        for courier in list(self.couriers.values()):
            courier.stop()
        self._database.close()

    def _wake_couriers(self, *appends: writing.Append) -> None:
        for courier in list(self.couriers.values()) if any(x.has_news for x in appends) else ():
            courier.wake()

    def _head(self, run_id: str) -> store.Head:
        with self._database.transaction(write=False) as cursor:
            found = store.heads(cursor, [run_id]).get(run_id)
        return found if found and self.scope.holds_row(run_id, found.tenant) else store.Head(run_id)

    def _of(self, whose: Whose) -> Self:
        """Confined to the tenant that a filter means. A person is never sought in all tenants."""
        journal = self.of_tenant(whose["tenant"]) if "tenant" in whose else self
        if isinstance(principal := whose.get("principal"), Principal):
            return journal.of_tenant(principal.tenant)
        return journal if principal is None else journal.of_tenant(journal.scope.only or None)

    def _searched(
        self, query: Callable[..., list[T]], wanted: index.Search, *more: object
    ) -> list[T]:
        if unknown := wanted.keys() - index.Search.__annotations__.keys():
            raise TypeError(f"There is no filter {', '.join(unknown)}.")
        journal = self._of(wanted)
        if index.needs_search_index(wanted):
            journal.index_for_search()
        return journal._found(query, self._search, wanted, *more)

    def _found(self, search: Callable[..., list[T]], *arguments: object) -> list[T]:
        if not self._database.exists():
            return []
        with self._database.transaction(write=False) as cursor:
            return search(cursor, self.scope, *arguments)

    def readable(self, run_ids: list[str]) -> Iterator[Run]:
        """These runs, but for any that is altered or erased, which is logged instead."""
        for run_id in run_ids:
            try:
                yield self.run(run_id)
            except (chain.Altered, NotFoundError) as error:
                _log.error("%s", error)

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"
