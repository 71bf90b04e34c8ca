"""How runs are related: by continuing one another, and by one agent calling another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from handrail.core.run import Run
from handrail.core.values import Spent

T = TypeVar("T")


@dataclass(frozen=True)
class Lineage:
    """The runs that a run follows from, oldest first, each as it stood at the time."""

    turns: tuple[Run, ...] = ()
    """The earlier turns of the conversation."""
    callers: tuple[Run, ...] = ()
    """For an agent that is called as a tool: the runs that led to the call."""
    _reductions: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)

    def with_turns(self, turns: Iterable[Run]) -> "Lineage":
        return Lineage((*self.turns, *turns), (), dict(self._reductions))

    def with_caller(self, caller: Run) -> "Lineage":
        return replace(self, callers=(*self.callers, caller))

    def reduce(self, add: Callable[..., T], initial: T, *settings: object) -> T:
        """Fold the turns with `add(value, turn, *settings)`, which must not change `value`.

        The result is handed on to the next turn's lineage, so each turn is added only once. That
        is what keeps the cost of a turn flat. Other `settings` begin the fold again.
        """
        done, used, value = self._reductions.get(add, (0, None, initial))
        if used != settings:
            done, value = 0, initial
        for turn in self.turns[done:]:
            value = add(value, turn, *settings)
        self._reductions[add] = len(self.turns), settings, value
        result: T = value
        return result

    @property
    def shown(self) -> "Lineage":
        """What the model is shown. An agent that is called as a tool sees only its task."""
        return Lineage() if self.callers else self


def root(run: Run, earlier: Lineage) -> Run:
    """The run that the user started."""
    return earlier.callers[0] if earlier.callers else run


def relatives(run: Run, earlier: Lineage) -> list[Run]:
    """The other runs that serve the same prompt, except for the delegates of `run` itself."""
    own = {each.id for each in run.tree()} if earlier.callers else ()
    latest = {each.id: each for caller in earlier.callers for each in caller.tree()}
    return [each for each in latest.values() if each.id not in own]


def spent(run: Run, earlier: Lineage) -> Spent:
    """What counts against the limits, which agents share with the agents that they call."""
    total = run.spent
    for caller in reversed(earlier.callers):
        older_copy = caller.delegate(run.id)
        total = total.plus(caller.spent, less=older_copy.spent if older_copy else Spent())
        run = caller
    return total
