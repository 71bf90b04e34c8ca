"""A gate's tools in LangChain and LangGraph."""

from typing import Any, Unpack

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.types import interrupt

from handrail.core.errors import UsageError
from handrail.gate.standalone import Conversation, Gate, Submission
from handrail.integrations.adapting import Gated, gated


def tools(gate: Gate, **whose: Unpack[Conversation]) -> list[BaseTool]:
    """A call that needs a person interrupts the graph. Only the gate's own yes runs it."""
    return [
        _Tool(
            name=each.spec.name,
            description=each.spec.description,
            args_schema=each.spec.input_schema,
            gated=each,
        )
        for each in gated(gate, whose)
    ]


class _Tool(BaseTool):
    """It overrides `invoke`, since with a JSON schema `_run` is not told the call's id."""

    gated: Gated

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> ToolMessage:
        return self._message(input, self.gated.submit(*_parts(input, config)))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **_: Any
    ) -> ToolMessage:
        return self._message(input, await self.gated.asubmit(*_parts(input, config)))

    def _run(self, *_: Any, **__: Any) -> Any:
        return _parts(None, None)

    def _message(self, call: Any, submission: Submission) -> ToolMessage:
        # Each `interrupt` that was already resumed returns at once, so this pauses until decided.
        while submission.pending:
            interrupt({"handrail_call_id": submission.pending[0].id})
        (result,) = submission.results
        status = "error" if result.is_error else "success"
        return ToolMessage(result.text, tool_call_id=call["id"], name=self.name, status=status)


def _parts(call: Any, config: RunnableConfig | None) -> tuple[str, Any]:
    if not isinstance(call, dict) or call.get("type") != "tool_call":
        raise UsageError("Invoke a gated tool with a whole tool call, which has an id.")
    task = ensure_config(config)["metadata"].get("langgraph_checkpoint_ns")  # the same on resume
    return f"{task}:{call['id']}", call["args"]
