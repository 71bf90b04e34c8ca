"""How runs are related: by continuing one another, and by one agent calling another.

`earlier` is always what `Journal.earlier` gives: the runs that a run follows from, oldest first.
"""

from collections.abc import Sequence
from typing import NamedTuple

from handrail.core.run import Run


class Spent(NamedTuple):
    steps: int
    calls: int
    tokens: int
    seconds: float


def conversation(run: Run, earlier: Sequence[Run]) -> tuple[Run, ...]:
    """The runs that the model is shown. An agent called as a tool sees only its task."""
    return (run,) if run.start.parent else (*earlier, run)


def others(run: Run, earlier: Sequence[Run]) -> list[Run]:
    """The earlier runs with all their delegates, but for the older copies of `run` among them."""
    own = {each.id for each in run.tree()}
    found = {each.id: each for top in earlier for each in top.tree()}
    return [each for each in found.values() if each.id not in own]


def root(run: Run, earlier: Sequence[Run]) -> Run:
    """The run that the user started."""
    return next(each for each in (run, *reversed(earlier)) if not each.start.parent)


def same_turn(run: Run, earlier: Sequence[Run]) -> list[Run]:
    """Every run that serves the same prompt of the user's, `run` included."""
    first = [each.id for each in (*earlier, run)].index(root(run, earlier).id)
    return [*others(run, earlier[first:]), *run.tree()]


def spent(run: Run, earlier: Sequence[Run]) -> Spent:
    """What counts against the limits, which agents share with the agents that they call."""
    if not (run.start.parent or run.delegates):
        return Spent(run.steps, len(run.calls), run.own_usage.total_tokens, run.seconds)
    runs = same_turn(run, earlier)
    return Spent(
        sum(each.steps for each in runs),
        sum(len(each.calls) for each in runs),
        sum(each.own_usage.total_tokens for each in runs),
        sum(each.seconds for each in runs),
    )
