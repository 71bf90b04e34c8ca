"""Waiting for a person: at the client's own prompt where it has one, and in the inbox."""

import asyncio
import contextlib
import time
from functools import partial
from typing import Any

import mcp_types as types

from handrail.core.errors import DecisionError
from handrail.core.events import Progress
from handrail.core.run import Call
from handrail.core.values import Principal
from handrail.gate import decisions, upkeep
from handrail.gate.session import Session
from handrail.integrations.mcp.gateway.jobs import Job
from handrail.support.threads import to_completion
from handrail.text import mcp_notices
from handrail.views import narration

_PROMPT_SECONDS, _POLL_SECONDS = 600, 0.1
_AWAY_SECONDS = 1  # a client of 2026-07-28 leaves to prompt, and may never come back
_READING_SECONDS = 2  # a quicker refusal is the client's own: Codex gives one when run unattended
_HEARTBEAT_SECONDS = 2  # progress lets a client put off its timeout
_MAX_PROMPT = 50_000  # a client may cut a longer one, and hide part of what is approved
# A client that accepts every form by itself does not thereby tick the box.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run this call", "default": False}},
    "required": ["approve"],
}


async def wait(job: Job, session: Session, call: Call, person: Principal, seconds: float) -> None:
    """Until the call has been decided, or has ended in another process, or the time is up."""
    prompt = _prompt(call, person) if job.may_prompt else None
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
                if _is_from_a_person(answer, time.monotonic() - began):
                    deadline = 0
                    await to_completion(partial(_decide, session, call, person, answer))
                else:
                    deadline = time.monotonic() + seconds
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


def _prompt(call: Call, person: Principal) -> types.ElicitRequest | None:
    if call.status != "waiting" or call.terms.objection(person, person):
        return None
    if len(message := "\n".join(narration.card(call))) > _MAX_PROMPT:
        return None
    params = types.ElicitRequestFormParams(message=f"Handrail: {message}", requested_schema=_FORM)
    return types.ElicitRequest(params=params)


def _is_from_a_person(answer: Any, seconds: float) -> bool:
    if not isinstance(answer, types.ElicitResult):
        return False
    is_filled_in = answer.action == "accept" and "approve" in (answer.content or {})
    return is_filled_in or seconds >= _READING_SECONDS


def _decide(session: Session, call: Call, person: Principal, answer: Any) -> None:
    """A prompt that was dismissed decides nothing."""
    if answer.action == "cancel":
        return
    ticked = (answer.content or {}).get("approve") if answer.action == "accept" else False
    if isinstance(ticked, bool):
        with contextlib.suppress(DecisionError):  # the inbox came first, and that stands
            (decisions.approve if ticked else decisions.reject)(
                session.ledger.journal, call.id, by=person
            )
