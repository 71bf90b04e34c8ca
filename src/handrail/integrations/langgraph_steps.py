"""What a tool can learn of the LangGraph step that runs it.

LangGraph gives a tool no public way to see its reply or the tasks beside it, so every use of its
private keys is here. Without them, each call counts as a reply of its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig


@dataclass(frozen=True)
class GraphStep:
    name: str
    """The same for every task of the step, and when the step is resumed."""
    reply: AIMessage
    history: list[Any]
    """The messages of the graph's state."""
    futures: Any
    """The step's tasks by their futures. It is a new object each time that the step is run."""
    task: Any

    @classmethod
    def of(cls, config: RunnableConfig, call_id: str) -> "GraphStep | None":
        """None unless the call is in the latest reply of a graph's state."""
        try:
            settings = config["configurable"]
            read, schedule = settings["__pregel_read"], settings["__pregel_call"]
            checkpoints = sorted(settings["checkpoint_map"].items())
            name = repr((checkpoints, config["metadata"]["langgraph_step"]))
            futures, task = schedule.keywords["futures"](), schedule.args[0]()
            channels = read(list(read.args[1]), False)
        except (LookupError, AttributeError, TypeError):
            return None
        for history in (each for each in channels.values() if isinstance(each, list)):
            reply = next((x for x in reversed(history) if isinstance(x, AIMessage)), None)
            step = reply and cls(name, reply, history, futures, task)
            if step and call_id in step.open_ids:
                return step
        return None

    @property
    def open_ids(self) -> set[str | None]:
        """The ids of the reply's calls that have no result yet."""
        answered = {x.tool_call_id for x in self._after_reply() if isinstance(x, ToolMessage)}
        return {call["id"] for call in self.reply.tool_calls} - answered

    @property
    def has_task_per_call(self) -> bool:
        """True in `create_agent`. A plain ToolNode runs all the calls in one task."""
        given = self.task.input
        given = given[0] if isinstance(given, list) and len(given) == 1 else given
        return isinstance(given, Mapping) and ("tool_call" in given or "args" in given)

    @property
    def has_earlier_task(self) -> bool:
        """Whether a task that was sent before this one is still running."""
        return any(
            task and task.path[0] == self.task.path[0] and task.path[1] < self.task.path[1]
            for future, task in self.futures.copy().items()
            if not future.done() and task and isinstance(task.path[1], int)
        )

    def _after_reply(self) -> Iterator[BaseMessage]:
        for message in reversed(self.history):
            if message is self.reply:
                return
            yield message
