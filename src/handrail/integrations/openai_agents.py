"""A gate's tools in the OpenAI Agents SDK."""

import json
from typing import Any, Unpack

from agents import FunctionTool, RunContextWrapper
from agents.tool_context import ToolContext

from handrail.formats.wire import labelled
from handrail.gate.standalone import Conversation, Gate
from handrail.integrations.adapting import Gated, gated


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[FunctionTool]:
    """A call that needs a person becomes an interruption. Only the gate's own yes runs it."""
    return [_tool(each) for each in gated(gate, whose)]


def _tool(tool: Gated) -> FunctionTool:
    async def needs_approval(
        context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        return bool((await tool.asubmit(f"{context.usage.requests}:{call_id}", arguments)).pending)

    async def invoke(context: ToolContext[Any], written: str) -> str:
        call_id = f"{context.usage.requests}:{context.tool_call_id}"
        return labelled((await tool.asubmit(call_id, _as_parsed(written))).results[0])

    spec = tool.spec
    return FunctionTool(
        spec.name,
        spec.description,
        spec.input_schema,
        invoke,
        strict_json_schema=False,
        needs_approval=needs_approval,
    )


def _as_parsed(written: str) -> Any:
    """As the SDK gives them to `needs_approval`, so that both submissions are the same call."""
    try:
        return json.loads(written or "{}")
    except (ValueError, RecursionError):
        return written
