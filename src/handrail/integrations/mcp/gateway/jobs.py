"""One call, which can outlast the request that brought it and be joined by another."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import mcp_types as types

from handrail.core.events import Progress
from handrail.core.run import Call
from handrail.gate.session import Session
from handrail.integrations.mcp.gateway.requests import Key


@dataclass(frozen=True)
class Question:
    """For the client. Its `id` is what a client of 2026-07-28 must bring back with the answer."""

    request: Any
    answer: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    id: str = field(default_factory=secrets.token_urlsafe)

    def settle(self, answer: Any) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


Update = Progress | types.LoggingMessageNotificationParams | Question | asyncio.Task[None]
"""The last is the work, once it has ended."""


@dataclass(eq=False)
class Job:
    owner: object
    key: Key
    place: tuple[Session, str] | None = None
    """The session of its run, and its id, once it is on record."""
    ticket: str = field(default_factory=lambda: secrets.token_hex(8))
    """Its id on the wire, by which its request is known among the events."""
    work: asyncio.Task[None] | None = None
    result: types.CallToolResult | None = None
    may_prompt: bool = False
    may_approve: bool = False
    """If not, its client can only confirm what a rule leaves to the requester."""
    had_ended: bool = False
    """Before the request that is now told of it."""
    questions: dict[str, Question] = field(default_factory=dict)
    _listeners: list[asyncio.Queue[Update]] = field(default_factory=list)

    @property
    def call(self) -> Call | None:
        return self.place[0].run.call(self.place[1]) if self.place else None

    @property
    def is_heard(self) -> bool:
        return bool(self._listeners)

    @contextlib.contextmanager
    def listening(self) -> Iterator[asyncio.Queue[Update]]:
        updates = asyncio.Queue[Update]()
        for question in self.questions.values():
            updates.put_nowait(question)
        self._listeners.append(updates)
        try:
            yield updates
        finally:
            self._listeners.remove(updates)

    def tell(self, update: Update) -> None:
        is_for_all = not isinstance(update, Question)  # a person is asked once
        for updates in self._listeners if is_for_all else self._listeners[-1:]:
            updates.put_nowait(update)

    def log(self, message: types.LoggingMessageNotificationParams) -> None:
        self.tell(message)

    async def ask(self, request: Any) -> Any:
        question = Question(request)
        self.questions[question.id] = question
        self.tell(question)
        try:
            return await question.answer
        finally:
            del self.questions[question.id]

    def abandon(self) -> None:
        """Its request was cancelled. An effect that has started is left to finish."""
        call = self.call
        has_begun = call and call.status == "started" and call.declaration.effect != "read"
        if self.work and not (self.is_heard or has_begun):
            self.work.cancel()
