"""A model that says what you tell it to. The gate, the journal and the tools are the real ones."""

import json
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self

import pydantic_core

from handrail.core.messages import Reply, Request, ToolCall, ToolResult
from handrail.models.base import Model, OnText

ScriptStep = (
    str | ToolCall | Sequence[ToolCall] | Reply | Exception | Callable[[Request], "ScriptStep"]
)


class ScriptError(AssertionError):
    """The agent asked for more steps than the script has, or for fewer."""


def call(name: str, raw: str | None = None, /, **arguments: Any) -> ToolCall:
    """Build a tool call for a `ScriptedModel` to make.

    Args:
        name: The name of the tool.
        raw: The arguments as text, in place of `arguments`. Use it to test invalid JSON.
        **arguments: The call's arguments, which are written as JSON.
    """
    written = json.dumps(arguments, default=pydantic_core.to_jsonable_python)
    return ToolCall(name, written if raw is None else raw)


class ScriptedModel(Model):
    """A model that answers each request with the next step of a script.

    Used as a context manager, it raises `ScriptError` at the end if any step was not used.

    Args:
        *steps: One step for each request. A step is the text of an answer, a `call`, a list of
            calls, a whole `Reply`, an exception to raise, or a function that takes the request and
            returns any of these.
    """

    name = "scripted"

    def __init__(self, *steps: ScriptStep) -> None:
        self._steps = deque(steps)
        self.requests: list[Request] = []
        """Every request that the model received, in order."""

    @property
    def results(self) -> list[ToolResult]:
        """The tool results that the model was sent in the latest request."""
        return [
            message for message in self.requests[-1].messages if isinstance(message, ToolResult)
        ]

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        self.requests.append(request)
        if not self._steps:
            raise ScriptError(f"The script has no step for request {len(self.requests)}.")
        step = self._steps.popleft()
        while callable(step):
            step = step(request)
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            step = Reply(step)
        elif not isinstance(step, Reply):
            step = Reply(calls=(step,) if isinstance(step, ToolCall) else tuple(step))
        for piece in re.findall(r"\s*\S+|\s+", step.text):
            if on_text:
                on_text(piece)
        return step

    def assert_finished(self) -> None:
        """Raise `ScriptError` if the script has steps that were never used."""
        if self._steps:
            raise ScriptError(f"The script has unused steps: {list(self._steps)!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.assert_finished()
