"""Noting each request as it leaves, in memory. The loop commits the notes with what comes next.

One reply may take many requests: a transport tries again, and a fallback turns to another model.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self

from handrail.core.errors import ModelError
from handrail.core.messages import Reply, Request, SentRequest
from handrail.models.base import Model, OnText
from handrail.text.strings import clean

_notes: ContextVar[list[SentRequest] | None] = ContextVar("notes", default=None)


@contextlib.contextmanager
def noted_in(notes: list[SentRequest]) -> Iterator[None]:
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


@contextlib.contextmanager
def marked(**fields: Any) -> Iterator[None]:
    """Set these fields on the note of each request that is sent meanwhile."""
    notes = _current()
    known = len(notes)
    try:
        yield
    finally:
        notes[known:] = [replace(each, **fields) for each in notes[known:]]


class Tries:
    """Each time that one body is sent. Leaving it with an error fails the latest try."""

    def __init__(self, blank: SentRequest | None = None) -> None:
        """With no `blank`, the body is not a request for a reply, and nothing is noted."""
        self._blank = blank or SentRequest("")
        self._notes = _current() if blank else []
        self._place: int | None = None

    def sent(self) -> None:
        self._place = len(self._notes)
        self._notes.append(self._blank)

    def withdraw(self) -> None:
        """The latest try made no connection, so it was not sent after all."""
        if self._place is not None:
            del self._notes[self._place]
            self._place = None

    def failed(self, error: str, status: int | None = None) -> None:
        if (at := self._place) is not None:
            self._notes[at] = replace(self._blank, error=clean(error), status=status)

    def broke(self, error: str = "The connection failed before the reply was complete.") -> None:
        """Fail the latest try, unless it has failed already."""
        if self._place is not None and not self._notes[self._place].error:
            self.failed(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, ModelError):
            self.broke(str(error) or "The model failed.")
        elif isinstance(error, Exception):  # its text was not written to be shown
            self.broke(f"It ended in {type(error).__name__}.")
        elif error:
            self.broke("Handrail stopped waiting before the reply was complete.")


async def ask(model: Model, request: Request, on_text: OnText) -> Reply:
    """The model's reply. A model with no wire counts as being sent what it is given."""
    if model.notes_requests:
        return await model.reply(request, on_text)
    notes = _current()
    known = len(notes)
    with Tries(SentRequest(clean(model.name))) as tries:
        try:
            return await model.reply(request, on_text)
        finally:
            if len(notes) == known:  # it did not pass the request on to a model that notes it
                tries.sent()


def _current() -> list[SentRequest]:
    notes = _notes.get()
    return [] if notes is None else notes
