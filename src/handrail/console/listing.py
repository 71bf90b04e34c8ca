"""Finding the runs that a person may list: a page of them, or all of them for an export."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from handrail.console import access, limits
from handrail.core.errors import NotFoundError
from handrail.core.fold import with_delegate
from handrail.core.run import Run, RunStatus
from handrail.core.values import Principal
from handrail.gate import upkeep
from handrail.gate.ledger import now
from handrail.journal import Journal
from handrail.journal.chain import Altered
from handrail.journal.index import Search
from handrail.journal.store import Unverified
from handrail.views import export

_MOST_UNSTEADY = 200


@dataclass(frozen=True)
class Listing:
    runs: list[Run]
    altered: dict[str, bool]
    """The runs that cannot be used, each with whether a wrong key may be the only reason."""
    next: str | None
    """What to give as `after` for the next page."""
    count: int
    """How many runs match, on all pages."""


def as_it_stands(run: Run) -> Run:
    """The run and its delegates, with the lapses that nobody has recorded yet."""
    run = functools.reduce(with_delegate, map(as_it_stands, run.delegates), run)
    return upkeep.as_of_now(run)


def page_of(journal: Journal, person: Principal, wanted: Search) -> Listing:
    if (allowed := _allowed(journal, person, wanted)) is None:
        return Listing([], {}, None, 0)
    ids = journal.run_ids(limit=limits.PAGE + 1, **allowed)
    has_more, runs, altered = len(ids) > limits.PAGE, [], {}
    for run_id, found in _read(journal, person, ids[: limits.PAGE]):
        if isinstance(found, Altered):
            altered[run_id] = isinstance(found, Unverified)
        else:
            runs.append(found)
    is_all = not (allowed.pop("after", None) or has_more)
    count = len(runs) + len(altered) if is_all else journal.count(**allowed)
    return Listing(runs, altered, ids[limits.PAGE - 1] if has_more else None, count)


def exported(journal: Journal, person: Principal, wanted: Search) -> Iterator[export.Row]:
    """The runs that the list shows, oldest first, each followed by its delegates."""
    allowed = _allowed(journal, person, wanted)
    ids = [] if allowed is None else journal.run_ids(**allowed)
    delegate_ids: set[str] = set()
    for run_id, found in _read(journal, person, ids[::-1]):
        if isinstance(found, Altered):
            yield export.unreadable(run_id, str(found))
            continue
        for run in [each for each in found.tree() if each.id not in delegate_ids]:
            delegate_ids.update([run.id] if run.start.parent else [])
            yield from export.rows_of(run, journal.problem(run.id))


def _allowed(journal: Journal, person: Principal, wanted: Search) -> Search | None:
    """The search, narrowed to what the person may list. None if that leaves nothing."""
    access.need(person, "ask", "audit")
    allowed = wanted.copy()
    if "audit" not in person.roles:
        if wanted.get("principal") not in (None, person.id):
            return None
        allowed["principal"] = person.id
    if wanted.get("status") in ("running", "waiting", "failed"):
        allowed["present_statuses"] = _present_statuses(journal)
    return allowed


def _present_statuses(journal: Journal) -> dict[str, RunStatus]:
    found: dict[str, RunStatus] = {}
    for run_id in journal.unsteady_run_ids(now(), _MOST_UNSTEADY):
        with contextlib.suppress(Altered, NotFoundError):
            found[run_id] = as_it_stands(journal.run(run_id)).status
    return found


def _read(
    journal: Journal, person: Principal, run_ids: list[str]
) -> Iterator[tuple[str, Run | Altered]]:
    for run_id in run_ids:
        try:
            run = journal.run(run_id)
        except Altered as error:
            yield run_id, error
        except NotFoundError:  # erased just now
            continue
        else:
            if access.may_see(person, run):  # the index is not chained, so it does not decide
                yield run_id, as_it_stands(run)
