"""One request to the model, and the ways round a request that it will not take."""

import asyncio
import time
from dataclasses import replace

from handrail.agent import limits, replies
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family, history
from handrail.core.errors import ChoiceRefused, ContextOverflow, FilesRefused, ModelError
from handrail.core.messages import Reply, Request
from handrail.core.run import Run
from handrail.core.text import clean
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.models.base import OnText


async def ask_model(setup: Setup, ledger: Ledger, assessor: Assessor, deltas: bool) -> None:
    run = ledger.run
    conversation = family.conversation(run, assessor.earlier)

    async def record(kind: type[e.Event], *fields: object) -> None:
        def add(draft: Draft) -> None:
            if _is_same(draft, run):
                draft.add(kind(draft.now, *fields))

        await ledger.arecord(add)

    due = setup.catalogue.due(conversation, setup.equipment.usable_by(run.principal))
    if due != history.offered(run):
        return await record(e.ToolsOffered, due)
    is_large = _last_size(conversation) > setup.limits.history_tokens
    if is_large and (cut := history.shorter(conversation)):
        return await record(e.HistoryCompacted, cut)

    request = replace(history.request(conversation), effects=setup.equipment.effects)
    await setup.model.prepare(ledger.emit)  # a first download is not the run's time
    left = setup.limits.seconds - family.spent(run, assessor.earlier).seconds
    began = time.monotonic()
    # Text that has been streamed cannot be taken back, so a strict answer comes whole.
    on_text = _emitter(ledger) if deltas else None
    is_held = setup.grounding == "strict"
    try:
        reply = await _reply_within(
            left, setup, request, (on_text and _ignore) if is_held else on_text
        )
    except ChoiceRefused:
        if request.tool_choice == "auto":
            raise
        words = replies.choice_in_words(run, request.tool_choice)
        return await record(e.ChoiceSpelledOut, words, request.tool_choice)
    except FilesRefused:
        if cut := history.without_files(conversation):
            return await record(e.HistoryCompacted, cut)
        raise
    except ContextOverflow as error:
        if cut := history.shorter(conversation):
            return await record(e.HistoryCompacted, cut)
        await record(e.PromptTooLong)
        raise ModelError(
            f"{error} Nothing more can be left out: shorten the prompt, "
            "or resume on a model with a larger context."
        ) from None
    seconds = time.monotonic() - began

    def conclude(draft: Draft) -> None:
        if _is_same(draft, run):
            replies.record(draft, reply, seconds, assessor, setup.grounding)

    await ledger.arecord(conclude)
    if on_text and is_held:
        on_text(ledger.run.text)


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
    harmless = e.RunResumed | e.RunFailed | e.LateOutcome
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
