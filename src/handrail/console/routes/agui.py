"""The AG-UI endpoint. `console/agui` does the work."""

import importlib
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail.console import access, limits
from handrail.console.desk import AtDesk, Person
from handrail.console.routing import api_router, giving

api = api_router()


@api.post(
    "/ag-ui", tags=["runs"], max_body_size=limits.MESSAGE_BYTES, **giving("text/event-stream")
)
async def run_ag_ui(
    desk: AtDesk, person: Person, request: Request, body: dict[str, Any]
) -> Response:
    """Takes the AG-UI protocol's `RunAgentInput`, and answers with its events."""
    access.need(person, "ask")
    try:
        await run_in_threadpool(importlib.import_module, "ag_ui.core")  # slow to import
    except ImportError:
        said = "AG-UI needs ag-ui-protocol. Install it with: pip install 'handrail[console]'"
        raise HTTPException(501, said) from None
    from handrail.console.agui import exchange

    stream = await exchange.answer(desk, request, person, body)
    return StreamingResponse(stream, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")
