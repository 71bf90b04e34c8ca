"""Waiting for a person: at the client's own prompt where it has one, and in the inbox."""

import asyncio
import contextlib
import time
from functools import partial
from typing import Any

import mcp_types as types

from handrail.core.errors import DecisionError
from handrail.core.events import Progress
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.gate import attention, decisions, upkeep
from handrail.gate.session import Session
from handrail.integrations.mcp.gateway.jobs import Job
from handrail.support.threads import to_completion
from handrail.text import escape, mcp_notices
from handrail.views import narration

_PROMPT_SECONDS, _POLL_SECONDS = 600, 0.1
_AWAY_SECONDS = 1  # a client of 2026-07-28 leaves to prompt, and may never come back
_READING_SECONDS = 2  # a quicker refusal is the client's own: Codex gives one when run unattended
_HEARTBEAT_SECONDS = 2  # progress lets a client put off its timeout
_MAX_PROMPT = 50_000  # a client may cut a longer one, and hide part of what is approved
# A client that accepts every form by itself does not thereby tick the box.
_BOX = {"type": "boolean", "title": "Run this call", "default": False}


async def wait(job: Job, session: Session, call: Call, person: Principal, seconds: float) -> None:
    """Until the call has been decided, or has ended in another process, or the time is up."""
    prompt = _prompt(job, session.run, call, person)
    asking = prompt and asyncio.create_task(job.ask(prompt))
    began = heartbeat = time.monotonic()
    deadline = began + (_PROMPT_SECONDS if asking else seconds)
    try:
        while session.run.call(call.id).status == call.status and time.monotonic() < deadline:
            await (
                asyncio.wait([asking], timeout=_POLL_SECONDS if job.is_heard else _AWAY_SECONDS)
                if asking
                else asyncio.sleep(_POLL_SECONDS)
            )
            if asking and asking.done():
                answer, asking = asking.result(), None
                may_yet_come = True  # from the inbox: the only yes, or the second of two
                if _is_from_a_person(answer, time.monotonic() - began):
                    decide = partial(_decide, session, call, person, answer)
                    may_yet_come = await to_completion(decide)
                deadline = time.monotonic() + seconds * may_yet_come
            if call.status == "waiting" and time.monotonic() > heartbeat + _HEARTBEAT_SECONDS:
                heartbeat = time.monotonic()
                job.tell(Progress(mcp_notices.AWAITING_APPROVAL, done=0))
            await catch_up(session)
    finally:
        if asking:
            asking.cancel()


async def catch_up(session: Session) -> None:
    await session.ledger.refresh()
    await session.ledger.commit(upkeep.notice_lapses)


def _prompt(job: Job, run: Run, call: Call, person: Principal) -> types.ElicitRequest | None:
    may_ask = job.may_prompt and (job.may_approve or call.terms.confirm)
    if not (may_ask and call.status == "waiting" and run.awaits(call, person)):
        return None
    if len(message := "\n".join(narration.card(call, run, person))) > _MAX_PROMPT:
        return None
    fields = {"approve": _BOX}
    if call.alarm:  # not required, so that a no takes no typing
        fields["acknowledge"] = {"type": "string", "title": escape.exact(narration.challenge(call))}
    form = {"type": "object", "properties": fields, "required": ["approve"]}
    params = types.ElicitRequestFormParams(message=f"Handrail: {message}", requested_schema=form)
    return types.ElicitRequest(params=params)


def _is_from_a_person(answer: Any, seconds: float) -> bool:
    if not isinstance(answer, types.ElicitResult):
        return False
    is_filled_in = answer.action == "accept" and "approve" in (answer.content or {})
    return is_filled_in or seconds >= _READING_SECONDS


def _decide(session: Session, call: Call, person: Principal, answer: Any) -> bool:
    """Whether a decision was recorded. A prompt that was dismissed decides nothing."""
    if answer.action == "cancel":
        return False
    ticked = (answer.content or {}).get("approve") if answer.action == "accept" else False
    if isinstance(ticked, bool):
        # The inbox came first, and that stands; or it is an alarm, and goes on waiting.
        with contextlib.suppress(DecisionError):
            if ticked:
                typed = str(answer.content.get("acknowledge") or "")
                attention.check_acknowledged(session.ledger.journal, call, person, typed, "below")
                decisions.approve(session.ledger.journal, call, by=person)
            else:
                decisions.reject(session.ledger.journal, call.id, by=person)
            return True
    return False
