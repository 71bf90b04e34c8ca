"""How runs are related: by continuing one another, and by one agent calling another."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from handrail.core.run import News, Run
from handrail.core.values import Spent

T = TypeVar("T")


@dataclass(frozen=True)
class Lineage:
    """The runs that a run follows from, oldest first, each as it stood at the time."""

    turns: tuple[Run, ...] = ()
    """The earlier turns of the conversation."""
    callers: tuple[Run, ...] = ()
    """For an agent that is called as a tool: the runs that led to the call."""
    news: tuple[News, ...] = ()
    """What the present turn was told of earlier turns that had been left open."""
    meanwhile: tuple[Run, ...] | None = None
    """What its model was not told: the open turns that have moved on since, and any later turns.

    Only rules read these. It is None if nobody has looked, since nothing was open.
    """
    _reductions: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)

    def with_turns(self, turns: Iterable[Run]) -> "Lineage":
        return Lineage((*self.turns, *turns), _reductions=dict(self._reductions))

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

    def reduce_told(
        self,
        add: Callable[..., T],
        initial: T,
        *settings: object,
        amend: Callable[..., T] | None = None,
    ) -> T:
        """Like `reduce`, but a turn comes again, to `amend` or `add`, whenever there was news."""
        if not self.turns:
            return initial
        amend = amend or add
        value: T = self.reduce(_with_news(add, amend), initial, *settings)
        for _, after in self.news:
            value = amend(value, after, *settings)
        return value

    @property
    def open_turns(self) -> tuple[Run, ...]:
        """The turns that were still open when the model last heard of them, as they then were."""
        return self.reduce_told(_with_open, tuple[Run, ...]())

    @property
    def shown(self) -> "Lineage":
        """What the model is shown. An agent that is called as a tool sees only its task."""
        return Lineage() if self.callers else self


@functools.cache  # the function that this gives is the key of its reduction
def _with_news(add: Callable[..., Any], amend: Callable[..., Any]) -> Callable[..., Any]:
    def add_after_news(value: Any, turn: Run, *settings: object) -> Any:
        for _, after in turn.news:
            value = amend(value, after, *settings)
        return add(value, turn, *settings)

    return add_after_news


def _with_open(known: tuple[Run, ...], turn: Run) -> tuple[Run, ...]:
    others = tuple(each for each in known if each.id != turn.id)
    return (*others, turn) if is_open(turn) else others


def is_open(run: Run) -> bool:
    """A cancelled run can still learn the outcome of an effect that had started."""
    return not run.is_over or bool(run.open_places)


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
