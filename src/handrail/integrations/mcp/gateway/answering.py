"""One `tools/call` request, on either generation of the protocol."""

import asyncio
import itertools
import typing
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from handrail.core.events import Progress
from handrail.core.run import Call
from handrail.integrations.mcp import content, exact, redaction
from handrail.integrations.mcp.gateway.jobs import Job, Question, Update
from handrail.text import exact_json, mcp_notices, notices
from handrail.tools.secrets import Secrets

_LEVELS = typing.get_args(types.LoggingLevel)
_KEY = "answer"
_LEAST_PROGRESS = 0.001  # the protocol wants each report to be above the last
_CANNOT = types.ErrorData(code=types.INVALID_REQUEST, message="The client cannot answer this.")


def can_answer(context: ServerRequestContext[Any], request: type) -> bool:
    able = context.session.client_capabilities
    if able is None or request is types.CreateMessageRequest:
        return bool(able and able.sampling is not None)
    # One that names no mode takes forms.
    return able.elicitation is not None and (
        able.elicitation.form is not None or able.elicitation.url is None
    )


def take_answer(job: Job, params: types.CallToolRequestParams) -> None:
    """From a client of 2026-07-28, which repeats its call to bring one."""
    question = job.questions.get(params.request_state or "")
    if question and (answer := (params.input_responses or {}).get(_KEY)):
        question.settle(answer)


async def follow(
    context: ServerRequestContext[Any], updates: asyncio.Queue[Update], secrets: Secrets, level: str
) -> types.InputRequiredResult | asyncio.Task[None]:
    """Pass on what a job says and asks. Returns its ended work, or what the client must answer."""
    session, counter = context.session, itertools.count(1)
    is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    asking: list[asyncio.Task[None]] = []
    reported = -float("inf")
    try:
        while not isinstance(update := await updates.get(), asyncio.Task):
            if isinstance(update, Progress):
                done = next(counter) if update.done is None else update.done
                reported = done if done > reported else reported + _LEAST_PROGRESS
                await session.report_progress(reported, update.total, update.label or None)
            elif not isinstance(update, Question):
                # Since 2026-07-28 a request must ask for messages, each time.
                wanted = (context.meta or {}).get(types.LOG_LEVEL_META_KEY) if is_modern else level
                if wanted in _LEVELS and _LEVELS.index(update.level) >= _LEVELS.index(wanted):
                    said = types.LoggingMessageNotification(
                        params=redaction.without(secrets, update)
                    )
                    await session.send_notification(said, context.request_id)
            elif update.answer.done():
                continue
            elif not can_answer(context, type(update.request)):
                update.settle(_CANNOT)
            elif is_modern:
                asked = {_KEY: redaction.without(secrets, update.request)}
                return types.InputRequiredResult(input_requests=asked, request_state=update.id)
            else:
                asking.append(asyncio.create_task(_ask(context, update, secrets)))
        return update
    finally:
        for task in asking:
            task.cancel()


async def _ask(context: ServerRequestContext[Any], question: Question, secrets: Secrets) -> None:
    is_form = isinstance(question.request, types.ElicitRequest)
    kind: Any = types.ElicitResult if is_form else types.CreateMessageResult
    related = ServerMessageMetadata(related_request_id=context.request_id)
    try:
        request = redaction.without(secrets, question.request)
        question.settle(await context.session.send_request(request, kind, metadata=related))
    except (MCPError, ValueError):
        question.settle(_CANNOT)


def result_of(
    job: Job, call: Call, secrets: Secrets, needs_structure: bool
) -> types.CallToolResult:
    if not call.is_final:
        return error(mcp_notices.unfinished(call.status, call.id))
    told = call.preface + (mcp_notices.NOT_RUN_AGAIN if job.had_ended and call.attempt else "")
    before: list[types.ContentBlock] = [types.TextContent(text=told)] if told else []
    is_error = call.status != "succeeded"
    if job.result and call.whole is None and job.result.is_error == is_error:
        own = redaction.without(secrets, job.result)
        return types.CallToolResult(
            content=before + own.content,
            structured_content=own.structured_content,
            is_error=is_error,
        )
    text = call.result or notices.EMPTY_RESULT
    return types.CallToolResult(
        content=before + content.as_blocks(text, call),
        structured_content=None if is_error else _as_object(text),
        is_error=is_error or needs_structure,  # a client would refuse the whole result
    )


def error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _as_object(text: str) -> Any:
    return exact.marked(exact_json.plain_object(text)) if text.startswith("{") else None
