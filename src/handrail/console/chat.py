"""A person's conversation, as the Ask page shows it.

The page is fetched again and again, so a long chat must not be read whole each time. The page
carries a token that says which turns it has, and the finished ones among those are left out.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from handrail.console import access
from handrail.console.desk import Desk
from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import NotFoundError
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.gate import upkeep
from handrail.journal.chain import Altered
from handrail.journal.chats import TurnEntry
from handrail.journal.store import Unverified

_TOKEN = re.compile(r"(\d{1,6}):(\w+):([\d,]{0,2000})", re.ASCII)


@dataclass(frozen=True)
class Turn:
    id: str
    run: Run | None = None
    problem: str = ""
    """Why the turn cannot be shown. With neither this nor a run, the page already has the turn."""
    is_fork: bool = False
    """Whether it went on from an earlier point, so that its model did not see the turn before."""


@dataclass(frozen=True)
class Chat:
    turns: list[Turn]
    last: Run
    """The turn that the next message goes on from."""
    token: str
    left_open: list[Run]
    """The earlier turns that were open when the last began. They may have scrolled out of sight."""
    late: list[tuple[Run, Call]]
    """The calls of earlier turns that have succeeded, against a finding, since the last began."""


def _turns_of(desk: Desk, person: Principal, run_id: str) -> tuple[list[TurnEntry], Run]:
    """Return every turn of the conversation that has `run_id`, and the last that can be read."""
    heads = desk.journal.turns(run_id)
    last = next(desk.readable(each.id for each in reversed(heads)), None)
    if not (last and access.owns(person, last)):
        desk.own_run(person, run_id)
        raise HTTPException(404, "That run is not a turn of one of your conversations.")
    return heads, last


def opened(desk: Desk, person: Principal, run_id: str, token: str = "") -> Chat:
    """Return the whole conversation of any of its turns. `token` is that of the page so far."""
    heads, last = _turns_of(desk, person, run_id)
    had = _had(token, heads)
    turns: list[Turn] = []
    in_line: set[str] = set()
    for at, (turn_id, _, status) in enumerate(heads):
        is_had = at in had and turn_id not in (last.id, *last.start.open_turns)
        turns.append(Turn(turn_id) if is_had else _turn(desk, person, turn_id, in_line))
        in_line = {*in_line, turn_id} if status == "erased" else {turn_id}
    count = len(heads) - 1
    changing = (at for at, x in enumerate(turns[:count]) if x.run and _is_needed(x.run))
    token = f"{count}:{_digest(heads[:count])}:{','.join(map(str, changing))}"
    earlier = [turn.run for turn in turns if turn.run and turn.id != last.id]
    left_open = [run for run in earlier if run.id in last.start.open_turns]
    return Chat(turns, last, token, left_open, [x for run in earlier for x in _late(run, last)])


def _late(turn: Run, last: Run) -> Iterator[tuple[Run, Call]]:
    for run in turn.tree():
        for event in (x for x in run.events if isinstance(x, e.LateOutcome)):
            if event.outcome == "succeeded" and event.at > last.start.at:
                yield turn, run.call(event.call_id)


def _turn(desk: Desk, person: Principal, run_id: str, in_line: set[str]) -> Turn:
    """`in_line` holds the turn before this one, and any erased turns between them."""
    try:
        run = upkeep.as_of_now(desk.watched(run_id))
    except NotFoundError:
        return Turn(run_id, problem="This turn was erased.")
    except Unverified:
        return Turn(run_id, problem="This turn is not signed with this server's journal key.")
    except Altered:
        run = None
    if not (run and access.owns(person, run)):  # the index is not chained
        return Turn(run_id, problem="The record of this turn was altered, so it is not shown.")
    link = run.start.continues
    return Turn(run_id, run, is_fork=bool(link and link.run_id not in in_line))


def _had(token: str, heads: list[TurnEntry]) -> set[int]:
    found = _TOKEN.fullmatch(token)
    if not found or found[2] != _digest(heads[: int(found[1])]):
        return set()
    changing = found[3].split(",")
    return {at for at in range(min(int(found[1]), len(heads))) if str(at) not in changing}


def _is_needed(run: Run) -> bool:
    """Whether a turn can change with no event of its own, or has news for the end of the page."""
    lost = (x for each in run.tree() for x in each.events if isinstance(x, e.CallLost))
    return any(map(family.is_open, run.tree())) or any(lost)


def _digest(heads: list[TurnEntry]) -> str:
    return hashlib.sha256(repr(heads).encode()).hexdigest()[:16]
