"""The `prompted` protocol on llama.cpp, with a grammar that leaves no way to get the form wrong."""

import asyncio
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from handrail.core import exact_json
from handrail.core.errors import ModelError, UsageError
from handrail.core.events import Progress
from handrail.core.messages import Reply, Request, ToolCall, UserMessage
from handrail.core.values import ToolSpec
from handrail.formats import chat, prompted, text_calls
from handrail.formats.wire import Dialect
from handrail.models.base import Model, OnText, Report
from handrail.models.local import grammar
from handrail.models.prompted import choose_wording
from handrail.threads import in_thread

if TYPE_CHECKING:
    from handrail.models.local.engine import Engine

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_DIALECT = Dialect("local")


class LocalModel(Model):
    """`local`, or `local:REPO_OR_FILE` for any GGUF model, with its own chat template.

    `threads` defaults to `HANDRAIL_THREADS`, else one per core. `language` and the templates are
    as for PromptedModel.
    """

    invents = True

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        context: int = 8192,
        max_tokens: int = 1024,
        threads: int | None = None,
        language: str | None = None,
        system_template: str | None = None,
        result_template: str | None = None,
    ) -> None:
        self.name = f"local:{os.fspath(source)}" if source else "local"
        self._source = os.fspath(source or DEFAULT_REPOSITORY)
        self._context, self._max_tokens = context, max_tokens
        self.result_bytes = context  # a byte per token fills about a third of it
        count = str(threads or os.environ.get("HANDRAIL_THREADS") or 0)
        if not count.isdecimal():
            raise UsageError(f"HANDRAIL_THREADS must be a whole number, not {count!r}.")
        self._threads = int(count) or None
        self._wording = choose_wording(language, system_template, result_template)
        self._engine: Engine | None = None

    async def prepare(self, report: Report) -> None:
        await self.engine(report)

    async def engine(self, report: Report = lambda _: None) -> "Engine":
        self._engine = self._engine or await in_thread(lambda: self._load(report))
        return self._engine

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        choice = request.tool_choice
        tools = [spec for spec in request.tools if choice in ("auto", "any", spec.name)]
        reply = await self._generate(request, tools, on_text)
        if not (reply.calls and _repeats(reply.calls[0], request)):
            return reply
        # A small model tends to ask again for what it has just been given. Make it move on.
        rest = [spec for spec in tools if request.is_forced and spec.name != reply.calls[0].name]
        if request.is_forced and not rest:
            return reply
        second = await self._generate(request, rest, on_text)
        return replace(second, usage=reply.usage + second.usage)

    async def _generate(
        self, request: Request, tools: Sequence[ToolSpec], on_text: OnText
    ) -> Reply:
        # The example shows when to call. With no such choice to make, it only leaks into the reply.
        if tools and not request.is_forced and isinstance(request.messages[-1], UserMessage):
            request = replace(request, messages=self._wording.example + request.messages)
        body = chat.encode(prompted.encode(request, self._wording), _DIALECT, stream=True)
        body |= {"temperature": 0, "max_tokens": self._max_tokens}
        if request.tools:
            body["grammar"] = grammar.for_reply(tools, text=not request.is_forced)
        held, stop = text_calls.HeldText(on_text or (lambda _: None)), threading.Event()
        engine = await self.engine()
        try:
            whole = await in_thread(lambda: engine.complete(body, held.add, stop))
        except asyncio.CancelledError:
            stop.set()
            raise
        reply = text_calls.from_prompted(
            chat.decode(whole, _DIALECT), [spec.name for spec in tools]
        )
        held.finish(reply)
        return reply

    def _load(self, report: Report) -> "Engine":
        try:
            from handrail.models.local import engine, files

            path = files.locate(self._source, report)
        except ImportError as error:
            raise ModelError(
                f"The local model needs {error.name}, which comes with an extra. "
                "Install it with: pip install 'handrail[local]'"
            ) from None
        report(Progress("Loading the model"))
        return engine.load(path, self._context, self._threads)


def _repeats(call: ToolCall, request: Request) -> bool:
    """Whether the model has made this very call since the user last spoke."""
    arguments = exact_json.plain_object(call.arguments)
    for message in reversed(request.messages):
        if isinstance(message, UserMessage):
            break
        for earlier in message.calls if isinstance(message, Reply) else ():
            if (
                earlier.name == call.name
                and exact_json.plain_object(earlier.arguments) == arguments
            ):
                return True
    return False
