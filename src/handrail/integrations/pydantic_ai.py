"""A gate's tools in Pydantic AI."""

from typing import Any, Unpack

from pydantic_ai import ApprovalRequired, RunContext, Tool, ToolFailed

from handrail.gate.standalone import Conversation, Gate
from handrail.integrations.adapting import Gated, gated


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[Tool[Any]]:
    """A call that needs a person becomes a deferred approval. Only the gate's own yes runs it."""
    return [_tool(each) for each in gated(gate, whose)]


def _tool(tool: Gated) -> Tool[Any]:
    async def run(context: RunContext[Any], /, **arguments: Any) -> str:
        replies = [message.timestamp for message in context.messages if message.kind == "response"]
        submission = await tool.asubmit(
            f"{replies[-1].isoformat()}:{context.tool_call_id}", arguments
        )
        if submission.pending:
            raise ApprovalRequired({"handrail_call_id": submission.pending[0].id})
        (result,) = submission.results
        if result.is_error:
            raise ToolFailed(result.text)
        return result.text

    spec = tool.spec
    return Tool.from_schema(run, spec.name, spec.description, spec.input_schema, takes_ctx=True)
