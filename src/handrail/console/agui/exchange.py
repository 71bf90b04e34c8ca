"""One request of an AG-UI client: do what it asks, then follow the thread until that is at rest."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from dataclasses import asdict
from typing import Any

from ag_ui import core as ag
from ag_ui.encoder import EventEncoder
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from handrail.console import chat, streams
from handrail.console.agui import inputs, interrupts, messages, threads
from handrail.console.agui.transcript import Transcript
from handrail.console.desk import Desk
from handrail.console.routes import ask
from handrail.core import events as e
from handrail.core.errors import DecisionError
from handrail.core.run import Run
from handrail.core.values import Principal
from handrail.text.strings import clean, shorten
from handrail.views import failures

Updates = AsyncGenerator[streams.Update, None]
_CUT_OFF = "The connection was closed before the answer. Send the request again to catch up."


async def answer(
    desk: Desk, request: Request, person: Principal, body: dict[str, Any]
) -> AsyncIterator[str]:
    """Return the response's events. A request that is not valid raises before there are any."""
    given = await run_in_threadpool(inputs.read, body)
    thread = await run_in_threadpool(threads.find, desk, person, given.thread_id)
    exchange = Exchange(desk, person, given, thread)
    followed = await exchange.act()
    return exchange.stream([streams.follow(desk, request, person, run) for run in followed])


class Exchange:
    def __init__(
        self, desk: Desk, person: Principal, given: inputs.Input, thread: threads.Thread
    ) -> None:
        self._desk, self._person, self._given, self._thread = desk, person, given, thread
        self._runs = {run.id: run for run in thread.runs}
        """Each turn, as the client was last told of it."""
        self._followed: list[str] = []
        self._refusals: dict[str, str] = {}
        self._error: ag.RunErrorEvent | None = None

    async def act(self) -> list[Run]:
        """Record the request's decisions and its message. Returns the turns to follow."""
        desk, person, given, thread = self._desk, self._person, self._given, self._thread
        last = thread.runs[-1].id if thread.runs else None
        command, message = inputs.command(given), self._new_message()
        new = message and inputs.new_run(given, message, last)
        if new:
            await run_in_threadpool(new.attached)  # a bad file must stop the decisions too
        answers = {
            x.interrupt_id: interrupts.answered(x, thread, person) for x in given.resume or ()
        }

        for interrupt_id, (_, decide) in answers.items():
            try:
                await decide(desk, person) if decide else None
            except (DecisionError, HTTPException) as error:
                said = error.detail if isinstance(error, HTTPException) else str(error)
                self._refusals[interrupt_id] = shorten(clean(said), 1000)
        ids = [turn.id for turn, _ in answers.values() if turn]
        if last and command == "cancel":
            await run_in_threadpool(ask.cancel_run, desk, person, last)
        for run in thread.runs if command == "retry" else ():
            if run.status in ("failed", "running"):
                await ask.resume_run(desk, person, run.id)
                ids.append(run.id)
        ids = [run.id for run in thread.runs if run.id in (*ids, last)]
        if message and new:
            begun = await ask.begin(desk, person, new, thread.key_for(message.id), message.id)
            thread.turns.append(chat.Turn(begun.id, begun))
            self._runs[begun.id] = begun
            ids = [x for x in ids if not self._runs[x].is_over] + [begun.id]
        self._followed = ids
        return await run_in_threadpool(lambda: [desk.run(person, each) for each in ids])

    def _new_message(self) -> ag.UserMessage | None:
        message = inputs.unanswered(self._given)
        if not (message and (turn := self._thread.turn_of(message.id))):
            return message
        if clean(inputs.typed(message)) not in (turn.start.prompt, messages.question(turn)):
            raise HTTPException(409, "This message's id was used for other text. Use a new id.")
        return None

    async def stream(self, followed: list[Updates]) -> AsyncIterator[str]:
        given, is_strict = self._given, self._desk.agent.grounding == "strict"
        transcript = await run_in_threadpool(Transcript, self._thread, is_strict)
        started = ag.RunStartedEvent(
            thread_id=given.thread_id, run_id=given.run_id, protocol_version=ag.PROTOCOL_VERSION
        )
        yield await run_in_threadpool(_encoded, [started, transcript.snapshot()])
        for number, (interrupt_id, said) in enumerate(self._refusals.items()):
            value = {"interruptId": interrupt_id, "detail": said}
            told = transcript.tell(messages.notice(f"{given.run_id}-refused{number}", said))
            yield _encoded([ag.CustomEvent(name="handrail.refused", value=value), *told])
        for updates in followed:
            async with contextlib.aclosing(updates):
                async for text in self._follow(updates, transcript):
                    yield text
            if self._error:
                break
        yield _encoded([*transcript.drop_draft(), self._error or self._ending()])

    async def _follow(self, updates: Updates, transcript: Transcript) -> AsyncIterator[str]:
        run: Run | None = None
        async for update in updates:
            events: list[ag.BaseEvent] = []
            match update:
                case streams.Changed():
                    run = self._runs[update.run.id] = update.run
                    if text := _encoded(transcript.update(run)):
                        yield text
                    if run.status == "waiting" and messages.is_at_rest(run):
                        return
                    if not run.is_over and (objection := self._desk.driver.objection(run)):
                        self._error = ag.RunErrorEvent(message=objection, code="setup")
                        return
                case streams.Text() if run and run.status == "running" and update.begins_anew:
                    events = [*transcript.drop_draft(), *transcript.begin_draft(run, update.text)]
                case streams.Text():
                    events = [*transcript.write(update.text)]
                case e.Progress():
                    value = asdict(update)
                    value["toolCallId"] = value.pop("call_id")
                    events = [ag.CustomEvent(name="handrail.progress", value=value)]
                case streams.Heartbeat():
                    yield ":\n\n"
                case streams.End(status):
                    if status is None:
                        self._error = ag.RunErrorEvent(message="This turn is gone.", code="gone")
                    return
            if text := _encoded(events):
                yield text
        self._error = ag.RunErrorEvent(message=_CUT_OFF, code="disconnected")

    def _ending(self) -> ag.BaseEvent:
        """An earlier turn interrupts only for a decision that this person can give."""
        runs = list(self._runs.values())
        raised = [
            interrupt
            for run in runs
            for interrupt in interrupts.raised_by(
                run, self._person, only_theirs=run is not runs[-1] or run.is_over
            )
        ]
        followed = [self._runs[each] for each in self._followed]
        if failed := next((run for run in followed if run.status == "failed"), None):
            why, cause = failures.explain(failed), failures.cause_of(failed)
            about = {"mayRetry": why.may_retry}
            return ag.RunErrorEvent(message=why.text, code=cause or "failed", metadata=about)
        outcome: ag.RunFinishedOutcome = ag.RunFinishedSuccessOutcome()
        if raised:
            outcome = ag.RunFinishedInterruptOutcome(interrupts=raised)
        elif runs and runs[-1].status == "cancelled":
            outcome = ag.RunFinishedCancelledOutcome()
        given = self._given
        return ag.RunFinishedEvent(thread_id=given.thread_id, run_id=given.run_id, outcome=outcome)


def _encoded(events: Iterable[ag.BaseEvent]) -> str:
    return "".join(map(EventEncoder().encode, events))
