"""One request to the model, and the ways round a request that it will not take."""

import asyncio
import time
from collections.abc import Callable, Sequence

from handrail.agent import catalogue, limits, replies
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import ChoiceRefused, ContextOverflow, FilesRefused, ModelError
from handrail.core.messages import Reply, Request
from handrail.core.run import Run
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.models.base import OnText
from handrail.text.strings import clean
from handrail.views import history

Change = Callable[[Draft], None]


class Asker:
    """Asks for one run. It keeps the last request, so that a long run's next costs no more."""

    def __init__(self, setup: Setup, ledger: Ledger, assessor: Assessor, deltas: bool) -> None:
        self._setup, self._ledger, self._assessor = setup, ledger, assessor
        self._on_text = _emitter(ledger) if deltas else None
        self._shown: history.Shown | None = None
        self._wire_ids: set[str] = set()

    async def ask(self) -> Change:
        """Returns what to record: the reply, or else what must change before the next try."""
        setup, ledger, run = self._setup, self._ledger, self._ledger.run
        conversation = family.conversation(run, self._assessor.earlier)
        shown = self._grown(run)
        if shown is None:
            due = setup.catalogue.due(conversation, setup.toolset.usable_by(run.principal))
            if due != history.offered(run):
                return _adding(run, e.ToolsOffered, due)
            shown = history.shown(conversation, setup.toolset.effects)
            self._wire_ids = {call.wire_id for each in conversation for call in each.calls}
        self._shown = shown
        is_large = _last_size(conversation) > setup.limits.history_tokens
        if is_large and (cut := history.shorter(conversation)):
            return _adding(run, e.HistoryCompacted, cut)

        await setup.model.prepare(ledger.emit)  # a first download is not the run's time
        left = setup.limits.seconds - family.spent(run, self._assessor.earlier).seconds
        # Text that has been streamed cannot be taken back, so a strict answer comes whole.
        is_held = self._on_text and setup.grounding == "strict"
        began = time.monotonic()
        try:
            reply = await _reply_within(
                left, setup, shown.request, _ignore if is_held else self._on_text
            )
        except (ChoiceRefused, FilesRefused, ContextOverflow) as error:
            return await self._work_around(error, conversation, shown.request.tool_choice)
        seconds, reply = time.monotonic() - began, replies.normalised(reply, self._wire_ids)

        def conclude(draft: Draft) -> None:
            if _is_same(draft, run):
                replies.record(draft, reply, seconds, self._assessor, setup.grounding)

        return conclude

    def release_held_text(self) -> None:
        if self._on_text and self._setup.grounding == "strict":
            self._on_text(self._ledger.run.text)

    def _grown(self, run: Run) -> history.Shown | None:
        if self._shown is None:
            return None
        new_calls = run.calls[len(self._shown.run.calls) :]
        self._wire_ids.update(call.wire_id for call in new_calls)
        return None if any(map(catalogue.may_add_tools, new_calls)) else self._shown.after(run)

    async def _work_around(
        self, error: ModelError, conversation: Sequence[Run], choice: str
    ) -> Change:
        run = conversation[-1]
        if isinstance(error, ChoiceRefused) and choice != "auto":
            words = replies.choice_in_words(run, choice)
            return _adding(run, e.ChoiceSpelledOut, words, choice)
        if isinstance(error, FilesRefused) and (cut := history.without_files(conversation)):
            return _adding(run, e.HistoryCompacted, cut)
        if not isinstance(error, ContextOverflow):
            raise error
        if cut := history.shorter(conversation):
            return _adding(run, e.HistoryCompacted, cut)
        await self._ledger.arecord(_adding(run, e.PromptTooLong))
        raise ModelError(
            f"{error} Nothing more can be left out: shorten the prompt, "
            "or resume on a model with a larger context."
        ) from None


def _adding(asked: Run, kind: type[e.Event], *fields: object) -> Change:
    def add(draft: Draft) -> None:
        if _is_same(draft, asked):
            draft.add(kind(draft.now, *fields))

    return add


async def _reply_within(seconds: float, setup: Setup, request: Request, on_text: OnText) -> Reply:
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await setup.model.reply(request, on_text)
    except TimeoutError:
        if deadline.expired():
            raise ModelError(limits.reached("seconds", setup.limits)) from None
        raise


def _is_same(draft: Draft, asked: Run) -> bool:
    """False if the run was cancelled meanwhile, or another process changed what the model sees."""
    since = draft.run.events[len(asked.events) :]
    harmless = e.RunResumed | e.RunFailed | e.LateOutcome | e.DecisionRefused
    return all(isinstance(event, harmless) for event in since)


def _emitter(ledger: Ledger) -> OnText:
    return lambda text: ledger.emit(e.TextDelta(clean(text))) if text else None


def _ignore(text: str) -> None:
    pass


def _last_size(conversation: tuple[Run, ...]) -> int:
    """The tokens in the latest request, unless the history has been cut since."""
    for event in (event for run in reversed(conversation) for event in reversed(run.events)):
        if isinstance(event, e.ModelReplied | e.HistoryCompacted):
            return event.reply.usage.total_tokens if isinstance(event, e.ModelReplied) else 0
    return 0
