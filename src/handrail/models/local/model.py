"""A model in this process, on llama.cpp."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

from handrail.core.errors import ModelError, UsageError
from handrail.core.events import Progress
from handrail.core.messages import Reply, Request
from handrail.formats import chat
from handrail.formats.wire import Dialect
from handrail.models.base import Model, OnText, Report
from handrail.models.local import loops, odds
from handrail.models.local.asking import SLOTS, Prompt
from handrail.models.local.protocol import Responder
from handrail.models.local.turn import Turn
from handrail.support.threads import in_thread
from handrail.text import local_notices

if TYPE_CHECKING:
    from handrail.models.local.engine import Engine

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_DIALECT = Dialect("local")
_report: ContextVar[Report] = ContextVar("report")  # reports progress to the current run


class LocalModel(Model):
    """`local`, or `local:REPO_OR_FILE` for any GGUF model, with its own chat template.

    `threads` defaults to `HANDRAIL_THREADS`, else one per core. `language` is `en` or `fr`; the
    default is `HANDRAIL_LANGUAGE`, else that of each question.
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
    ) -> None:
        self.name = f"local:{os.fspath(source)}" if source else "local"
        self._source = os.fspath(source or DEFAULT_REPOSITORY)
        self._form = (
            local_notices.TAGGED if "smollm2" in self._source.lower() else local_notices.BARE
        )
        self._context, self._max_tokens = context, max_tokens
        self.result_bytes = context  # a byte per token fills about a third of it
        count = str(threads or os.environ.get("HANDRAIL_THREADS") or 0)
        if not count.isdecimal():
            raise UsageError(f"HANDRAIL_THREADS must be a whole number, not {count!r}.")
        self._threads = int(count) or None
        self._language = language or os.environ.get("HANDRAIL_LANGUAGE") or None
        if self._language not in (None, *local_notices.PHRASES):
            raise UsageError(f"There is no wording in {self._language!r}. Use en or fr.")
        self._engine: Engine | None = None

    async def prepare(self, report: Report) -> None:
        _report.set(report)
        await self.engine(report)

    async def engine(self, report: Report = lambda _: None) -> "Engine":
        self._engine = self._engine or await in_thread(lambda: self._load(report))
        return self._engine

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        spoken: list[str] = []

        def speak(text: str) -> None:
            spoken.append(text)
            if on_text:
                on_text(text)

        turn = Turn(request, self._form)
        reply = await Responder(turn, lambda x: self._generate(x, speak), self._language).reply()
        if reply.text and not spoken:
            speak(reply.text)
        return reply

    async def _generate(
        self, prompt: Prompt, on_text: Callable[[str], None]
    ) -> tuple[Reply, list[odds.Token]]:
        body = {"messages": prompt.chat, "grammar": prompt.grammar, "max_tokens": self._max_tokens}
        body |= {"temperature": 0, "id_slot": SLOTS.index(prompt.purpose)}
        body |= {} if prompt.purpose == "answer" else {"logprobs": True, "top_logprobs": 6}
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        engine, stop = await self.engine(), threading.Event()
        written = ""

        def speak(text: str) -> None:
            nonlocal written
            written += text
            if prompt.is_shown:
                on_text(text)
            if prompt.purpose == "calls" and loops.is_stuck(written, prompt.chat):
                stop.set()

        try:
            whole = await in_thread(
                lambda: engine.complete(
                    body, speak, stop, prompt.lasting, _report.get(lambda _: None)
                )
            )
        except asyncio.CancelledError:
            stop.set()
            raise
        except ModelError:
            if not stop.is_set():
                raise
            return Reply(written, stop="truncated"), []
        return chat.decode(whole, _DIALECT), odds.tokens_in(whole)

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
