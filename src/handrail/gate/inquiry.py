"""Putting questions about one call to users' functions, within a deadline."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from handrail.core.errors import ToolError
from handrail.core.events import Answers
from handrail.gate.callbacks import Callback
from handrail.policy.conditions import Facts
from handrail.policy.rules import Rule
from handrail.support import threads
from handrail.tools.context import Calls, Context

T = TypeVar("T")
Function = Callable[..., Any]


class NoAnswer(Exception):
    """A function raised, or gave no answer in time. Its `__cause__` says which."""


class NotRecorded(Exception):
    """In a rehearsal, a function would read today's data, and its answer then is not known."""


@dataclass(eq=False)
class Inquiry:
    callbacks: Mapping[int, Callback]
    """By the id of each function."""
    facts: Facts
    context: Callable[[], Context]
    seconds: float
    recorded: Mapping[str, bool | None] | None = None
    """In a rehearsal: what the functions answered when the call was made."""
    hung: set[str] = field(default_factory=set)
    """The functions that have hung over this reply. Its other calls do not wait for them again."""
    subject: str = ""
    """The name of the rule whose function was last asked."""
    _answers: dict[str, list[bool | None]] = field(default_factory=dict)
    _asked: str = ""
    _deadline: float = 0
    _home: asyncio.AbstractEventLoop | None = None
    _handover: threads.Handover[Any] | None = None
    _is_over: bool = False

    @property
    def answers(self) -> Answers:
        """For the record. Two functions that look alike but disagree cannot be told apart."""
        given = list(self._answers.items())
        return tuple([(key, each[0]) for key, each in given if len(set(each)) == 1])

    async def run(
        self, work: Callable[[], Coroutine[Any, Any, T]], thread_owner: object = None
    ) -> T:
        """Do `work`, which asks the functions. Raises NoAnswer when the time is up.

        If one of them may block, give a `thread_owner`, and all of the work goes to one thread.
        """
        loop = asyncio.get_running_loop()
        self._deadline = loop.time() + self.seconds
        if thread_owner is None:
            return await work()
        try:
            self._home = loop
            outcome = threads.submit(lambda: threads.without_loop(work()), thread_owner)
            await threads.waited(outcome, self.seconds)
            if not outcome.done():
                raise NoAnswer from self._too_late()
            return outcome.result()
        finally:
            self._is_over = True
            if self._handover:
                self._handover.cancel()

    async def matches(self, rule: Rule) -> bool:
        try:
            return await rule.matches(self.facts, lambda x: self._remembered(x, self.holds))
        except (KeyError, OSError) as error:  # a caller's rule names what this tool lacks
            raise NoAnswer from error

    async def objection(self, check: Function) -> str | None:
        """The text of the ToolError that a tool's check raises. Empty if it returns False."""
        said = ""

        async def passes(function: Function) -> bool:
            nonlocal said
            try:
                return _as_bool(await self._ask(function, ToolError)) is not False
            except ToolError as error:
                said = str(error)
                return False

        return None if await self._remembered(check, passes) else said

    async def text(self, function: Function, *passed_on: type[Exception]) -> str:
        """What a reason or a preview says."""
        if self.recorded is not None and self.callbacks[id(function)].is_live:
            return ""
        return str(await self._ask(function, *passed_on) or "")

    async def holds(self, function: Function) -> bool:
        if (answer := _as_bool(given := await self._ask(function))) is None:
            # A forgotten `return` must not read as "no objection".
            kind = type(given).__name__
            raise NoAnswer from TypeError(f"The condition returned {kind}, not True or False.")
        return answer

    async def _remembered(
        self, function: Function, ask: Callable[[Function], Awaitable[bool]]
    ) -> bool:
        callback = self.callbacks[id(function)]
        if self.recorded is not None and callback.digest in self.recorded:
            if (then := self.recorded[callback.digest]) is None:
                raise NoAnswer
            return then
        if self.recorded is not None and callback.is_live:
            raise NotRecorded(self.subject)
        (given := self._answers.setdefault(callback.digest, [])).append(None)
        given[-1] = answer = await ask(function)
        return answer

    async def _ask(self, function: Function, *passed_on: type[Exception]) -> Any:
        callback = self.callbacks[id(function)]
        if self._is_over or callback.digest in self.hung:
            raise NoAnswer
        self._asked = callback.digest
        try:
            answer = callback(self.facts, self.context)
            return await self._wait(answer) if inspect.isawaitable(answer) else answer
        except passed_on:
            raise
        except asyncio.CancelledError as error:
            if not self._home and (task := asyncio.current_task()) and task.cancelling():
                raise
            raise NoAnswer from error  # something that the function awaited was cancelled
        except Exception as error:
            raise NoAnswer from error

    async def _wait(self, pending: Awaitable[Any]) -> Any:
        if self._home:  # we are in a thread, whose caller keeps the time
            self._handover = handover = threads.Handover(pending, self._home)
            if self._is_over:
                handover.cancel()
            return handover.result()
        try:
            async with asyncio.timeout_at(self._deadline) as timeout:
                return await pending
        finally:
            if timeout.expired():  # even if the function has swallowed its cancellation
                raise self._too_late()

    def _too_late(self) -> TimeoutError:
        self.hung.add(self._asked)
        return TimeoutError(
            f"It gave no answer within {self.seconds:g} seconds, which Limits(rule_seconds=) sets."
        )


def _as_bool(answer: Any) -> bool | None:
    is_numpys = type(answer).__module__ == "numpy" and type(answer).__name__ in ("bool", "bool_")
    return bool(answer) if is_numpys or isinstance(answer, bool | Calls) else None
