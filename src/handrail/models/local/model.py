"""A model in this process, on llama.cpp."""

import asyncio
import os
import threading
from contextvars import ContextVar
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING

from handrail.core.errors import ModelError, UsageError
from handrail.core.events import Progress
from handrail.core.messages import Reply, Request
from handrail.models.base import Model, OnText, Report
from handrail.models.local import loops, prompts
from handrail.models.local.prompts import Prompt
from handrail.models.local.protocol import Responder
from handrail.models.local.turn import Turn
from handrail.support.threads import in_thread
from handrail.text import local_notices

if TYPE_CHECKING:
    from handrail.models.local.engine import Engine

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
_report: ContextVar[Report] = ContextVar("report")  # reports progress to the current run


class LocalModel(Model):
    """A small model that runs in this process, on llama.cpp. The name `local` makes one.

    The model is downloaded on first use, and a broken download resumes. The default model is
    converted to 6 bits a weight. The engine opens a port on loopback, which Handrail locks with a
    random key.

    The model first reads some worked examples and the tools. For each message, it writes the
    language, the meaning in English, and whether the message orders a change. For an order, the
    model must name the tools that carry it out, and is offered no other tool with an effect. A tool
    that declares no effect is offered for questions too.

    A mail or note whose text shares no word with the order is not proposed. An optional value that
    nobody gave is dropped. The model gets another try after a made-up required value, a repeated or
    faulty call, a search that found nothing, or a figure that strict grounding refuses. It does not
    page through a long result, and it may look up what is common knowledge.

    Args:
        source: The path of a GGUF file, or `OWNER/REPO` or `OWNER/REPO/FILE.gguf` on Hugging Face.
            Of a repository's GGUF files, Q8_0 is preferred. The default is SmolLM3-3B.
        context: The size of the context in tokens. Handrail's own prompt takes about 3,000.
        max_tokens: The most tokens that the model may write at a time.
        threads: How many threads to use. The default is `HANDRAIL_THREADS`, or one for each core.
        language: `en`, `fr`, `de` or `es`. The default is `HANDRAIL_LANGUAGE`, or else the language
            of each question. For a question in any other language, the answers that Handrail writes
            itself are in English.
    """

    invents = True

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        context: int = 12_288,
        max_tokens: int = 1024,
        threads: int | None = None,
        language: str | None = None,
    ) -> None:
        self.name = f"local:{os.fspath(source)}" if source else "local"
        self._source = os.fspath(source or DEFAULT_REPOSITORY)
        self._context, self._max_tokens = context, max_tokens
        self.result_bytes = context * 2 // 3  # a result then fills at most about a quarter of it
        count = str(threads or os.environ.get("HANDRAIL_THREADS") or 0)
        if not count.isdecimal():
            raise UsageError(f"HANDRAIL_THREADS must be a whole number, not {count!r}.")
        self._threads = int(count) or None
        self._language = language or os.environ.get("HANDRAIL_LANGUAGE") or None
        if self._language not in (None, *local_notices.PHRASES):
            raise UsageError(f"There is no wording in {self._language!r}. Use en, fr, de or es.")
        self._engine: Engine | None = None

    async def prepare(self, report: Report) -> None:
        _report.set(report)
        await self.engine(report)

    async def engine(self, report: Report = lambda _: None) -> "Engine":
        self._engine = self._engine or await in_thread(lambda: self._load(report))
        return self._engine

    def knows_cost(self) -> bool:
        return True

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        reply = await self._reply(request, on_text)
        return replace(reply, usage=replace(reply.usage, cost=Decimal()))

    async def _reply(self, request: Request, on_text: OnText) -> Reply:
        turn = Turn(request)
        if not (turn.tools or turn.unseen or turn.sent_back):
            plain = Prompt(prompts.without_tools(turn, self._language))
            return await self._generate(plain, on_text)
        reply = await Responder(turn, self._generate, self._language).reply()
        if on_text and reply.text:  # a draft is not streamed, since a check may refuse it
            on_text(reply.text)
        return reply

    async def _generate(self, prompt: Prompt, on_text: OnText = None) -> Reply:
        engine, stop, report = await self.engine(), threading.Event(), _report.get(lambda _: None)
        written, shown = "", ""

        def receive(text: str) -> None:
            nonlocal written, shown
            written += text
            if on_text:
                on_text(text)
            elif (label := _activity(prompt.begun + written)) != shown:
                report(Progress(shown := label))
            if loops.is_stuck(written, prompt.chat):
                stop.set()

        try:
            return await in_thread(
                lambda: engine.complete(prompt, self._max_tokens, receive, stop, report)
            )
        except asyncio.CancelledError:
            stop.set()
            raise
        except ModelError:
            if not stop.is_set():
                raise
            return Reply(written, stop="truncated")

    def _load(self, report: Report) -> "Engine":
        try:
            from handrail.models.local import engine, files

            path = files.locate(self._source, report)
        except ImportError as error:
            raise ModelError(
                f"The local model needs {error.name}, which comes with an extra. "
                "Install it with: pip install 'handrail[local]'",
                cause="setup",
            ) from None
        report(Progress("Loading the model"))
        return engine.load(path, self._context, self._threads)


def _activity(written: str) -> str:
    """Say what the model is writing. Its thoughts are not shown, since nothing has checked them."""
    activities = {"\nCall": "Calling a tool", "\nAnswer": "Answering", "Think": "Thinking"}
    return next((x for mark, x in activities.items() if mark in written), "Reading the question")
