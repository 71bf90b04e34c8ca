"""One principal's calls, each taken through the gate. An identical retry joins its call."""

import asyncio
import contextlib
from dataclasses import replace
from datetime import datetime

from handrail.core import events as e
from handrail.core.errors import ToolError
from handrail.core.messages import ToolCall
from handrail.core.values import Principal
from handrail.gate.session import Proposal, Session
from handrail.gate.toolset import Toolset
from handrail.integrations.mcp import relaying
from handrail.integrations.mcp.gateway import approving
from handrail.integrations.mcp.gateway.client_runs import (
    ClientRuns,
    Identity,
    is_old_news,
    submission,
)
from handrail.integrations.mcp.gateway.jobs import Job
from handrail.integrations.mcp.gateway.repeats import Memory, RememberingPolicy
from handrail.integrations.mcp.gateway.requests import Key, Request
from handrail.journal import Journal
from handrail.journal.store import Erased
from handrail.support.threads import to_completion
from handrail.text import mcp_notices

MAX_AT_ONCE, MAX_PENDING = 200, 200
_EFFECT_GRACE_SECONDS = 30


class Dispatcher:
    def __init__(
        self,
        toolset: Toolset,
        journal: Journal,
        gateway: Identity,
        principal: Principal,
        wait: float,
    ) -> None:
        self.principal, self._wait = principal, wait
        journal = journal.of_tenant(principal.tenant)
        self._memory = Memory(
            journal, principal.id, gateway.name, lambda run: self.runs.is_kin(run)
        )
        policy = RememberingPolicy(toolset.policy.rules, toolset.policy.tools, memory=self._memory)
        self._toolset = toolset = replace(toolset, policy=policy)
        self.runs: ClientRuns = ClientRuns(
            journal, gateway, principal, toolset, self._hear, self._has_missed
        )
        self._loop = asyncio.get_running_loop()
        self._untold: dict[Key, Job] = {}
        """The calls whose end the client has not been told of."""
        self._working: set[Job] = set()
        self._last_effect: datetime | None = None

    async def recover(self) -> None:
        for session, call in await to_completion(lambda: list(self.runs.left_open())):
            key = Request(call.name, call.requested_json).key
            self._untold.setdefault(key, Job(self, key, (session, call.id)))

    async def job(self, request: Request, question: str | None) -> Job:
        """`question` is the one that a request comes back to answer. Raises ToolError."""
        key = request.key
        asking = (job for job in self._working if question in job.questions) if question else ()
        if found := next((job for job in asking if job.key == key), None):
            return found
        if key not in self._untold and len(self._untold) >= MAX_PENDING:
            await self._forget_what_has_ended()
        if found := self._untold.get(key):
            return found
        job, has_effect = Job(self, key), request.name in self._toolset.effects
        if len(self._working) >= MAX_AT_ONCE or (has_effect and len(self._untold) >= MAX_PENDING):
            raise ToolError(mcp_notices.TOO_MANY)
        if has_effect:  # at once, so that two of them together are still one call
            self._untold[key] = job
        return job

    def start(self, job: Job, request: Request) -> None:
        if job not in self._working:
            self._working.add(job)
            job.work = asyncio.create_task(self._work(job, request))
            job.work.add_done_callback(lambda work: self._ended(job, work))

    async def close(self) -> None:
        for job in self._working:
            job.abandon()
        if under_way := [job.work for job in self._working if job.work]:
            await asyncio.wait(under_way, timeout=_EFFECT_GRACE_SECONDS)
        await self.runs.close()

    async def _work(self, job: Job, request: Request) -> None:
        relaying.caller.set(job)
        if job.place:
            await self._rejoin(job, *job.place)
        while job.place is None:
            await self._request(job, request)
        session, call_id = job.place
        if (call := session.run.call(call_id)).status in ("waiting", "started"):
            self._untold.setdefault(job.key, job)
            await approving.wait(job, session, call, self.principal, self._wait)
        if job.is_heard:
            if self.runs.is_own(session.run):  # other credentials could not see the effect
                await session.reconcile()
            await session.run_step(call.step)
        call = session.run.call(call_id)
        if call.attempt and call.declaration.effect != "read" and not job.had_ended:
            self._last_effect = call.attempt.at
        await self.runs.note_end(session, call, is_told=job.is_heard)

    async def _request(self, job: Job, request: Request) -> None:
        """Record it and, if it may run, run it."""
        session = await self.runs.current()
        asked = ToolCall(request.name, request.arguments, job.ticket)
        has_effect = asked.name in self._toolset.effects
        if has_effect and not self._memory.has_read(asked.name, session.run):
            await to_completion(lambda: self._memory.read(asked.name, session.run))
        with self.runs.retired_on_failure(session):
            await session.submit(Proposal(submission(), [(asked, request.objection)]), start=True)

    async def _rejoin(self, job: Job, session: Session, call_id: str) -> None:
        """Join a retry to its call, or else give up its place so that it is taken as a new call."""
        step = session.run.call(call_id).step
        try:
            if self.runs.is_own(session.run):
                await session.ledger.refresh()
                await session.recover(step)
            else:
                await approving.catch_up(session)
        except Erased:  # which a call that may have had its effect never is
            job.place = None
        call = job.call
        if call and is_old_news(session.run, call, self._last_effect):
            job.place = job.result = None
        if call and call.may_start and not self.runs.is_own(session.run):
            job.place = None
        job.had_ended = bool(job.call and job.call.is_final)

    def _has_missed(self, session: Session) -> bool:
        idle = (job for job in self._untold.values() if job not in self._working)
        calls = (job.call for job in idle if job.place and job.place[0] is session)
        return any(
            call and call.attempt and not is_old_news(session.run, call, self._last_effect)
            for call in calls
        )

    def _ended(self, job: Job, work: asyncio.Task[None]) -> None:
        self._working.discard(job)
        call, key = job.call, job.key
        if call:
            self._memory.note(call)
        is_told = job.is_heard and not work.cancelled() and not work.exception()
        if (call is None or (call.is_final and is_told)) and self._untold.get(key) is job:
            del self._untold[key]
        job.tell(work)

    async def _forget_what_has_ended(self) -> None:
        for key, job in list(self._untold.items()):
            if job.place and job not in self._working:
                with contextlib.suppress(Erased):
                    await approving.catch_up(job.place[0])
                    run, call = job.place[0].run, job.call
                    if call and not (call.refusal or is_old_news(run, call, self._last_effect)):
                        continue
                    if call:
                        self._memory.note(call)
                self._untold.pop(key, None)

    def _hear(self, session: Session, update: e.Update) -> None:
        """Progress may come from any thread."""
        if isinstance(update, e.CallRequested):
            for job in (job for job in self._working if job.ticket == update.wire_id):
                job.place = session, update.call_id
        if isinstance(update, e.Progress):
            self._loop.call_soon_threadsafe(self._pass_on, update)

    def _pass_on(self, progress: e.Progress) -> None:
        for job in self._working:
            if job.place and job.place[1] == progress.call_id:
                job.tell(progress)
