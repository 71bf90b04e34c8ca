"""Going on with a conversation while one of its earlier turns is still open."""

from dataclasses import replace
from typing import Any

from handrail.core import family
from handrail.core.events import CallDelegated, CallEnded, CallStarted, Earlier
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.gate import decisions, upkeep
from handrail.gate.ledger import Ledger
from handrail.journal import Journal


def is_left_open(run: Run) -> bool:
    """Whether a new message leaves `run` alone, since it awaits or holds someone's answer."""
    calls = [call for each in run.tree() for call in each.open_calls]
    is_queued = any(x.status == "ready" and x.declaration.effect != "read" for x in calls)
    return any(map(_would_be_lost, calls)) or (is_queued and _awaits_resume(run))


def _awaits_resume(run: Run) -> bool:
    """A call paused the run, the pause was ended from outside, and no call has started since."""
    for each in (x for x in run.tree() if not x.is_over):
        for event in reversed(each.events):
            if isinstance(event, CallStarted | CallDelegated):
                break
            if isinstance(event, CallEnded) and event.source in ("completion", "person"):
                return True
    return False


def _would_be_lost(call: Call) -> bool:
    if call.held_at:
        return True
    if call.status == "unknown":
        return call.declaration.effect != "read"
    return call.status not in ("ready", "started", "delegated")


def links(journal: Journal, last: Run) -> dict[str, Any]:
    """The fields of a first event that tie it to the turn `last`, and to open turns before that.

    An unfinished `last` is cancelled, unless it is left open.
    """
    last = _with_lapses(journal, last)
    if not (last.is_over or is_left_open(last)):
        last = decisions.cancel(journal, last.id)
    news, still_open = [], []
    for told in journal.through(link := _link(last)).open_turns:
        run = last if told.id == last.id else _with_lapses(journal, journal.latest_turn(told))
        news += [_link(run)] if _link(run) != _link(told) else []
        still_open += [run.id] if family.is_open(run) else []
    return {"continues": link, "news": tuple(news), "open_turns": tuple(still_open)}


def caught_up(journal: Journal, run: Run, earlier: Lineage) -> Lineage:
    """`earlier` with what the other turns have done that the model of `run` was not told."""
    moved = []
    for told in earlier.open_turns:
        latest = upkeep.as_of_now(journal.latest_turn(told))
        moved += [latest] if latest is not told else []
    ended = {each.id: each for each in earlier.meanwhile or () if not family.is_open(each)}
    later = map(upkeep.as_of_now, journal.later_turns(family.root(run, earlier), ended))
    return replace(earlier, meanwhile=(*moved, *later))


def _with_lapses(journal: Journal, run: Run) -> Run:
    """So that the model is not told of a call that waits, when its time has passed."""
    lapsed = [each for each in run.tree() if each.open_calls and upkeep.as_of_now(each) is not each]
    for each in lapsed:
        Ledger(journal, each).commit_blocking(upkeep.notice_lapses)
    return journal.run(run.id) if lapsed else run


def _link(run: Run) -> Earlier:
    delegates = map(_link, run.delegates) if family.is_open(run) else ()
    return Earlier(run.id, len(run.events), tuple(delegates))
