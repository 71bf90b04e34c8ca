"""What a tool can learn of the LangGraph step that runs it.

LangGraph gives a tool no public way to see its reply or the tasks beside it, so every use of its
private keys is here. Without them, each call counts as a reply of its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool


@dataclass(frozen=True)
class GraphStep:
    """The step of a graph in which the calls of one reply run."""

    name: str
    """The same for every task of the step, and when the step is resumed."""
    reply: AIMessage
    history: list[Any]
    """The messages of the graph's state."""
    futures: Any
    """The step's tasks by their futures. It is a new object each time that the step is run."""
    task: Any
    """The task that runs this call."""
    tasks: list[Any]
    """All the tasks of the step, including those that ended before the step was resumed."""

    @classmethod
    def of(cls, config: RunnableConfig, call_id: str) -> "GraphStep | None":
        """Return the step, or None if the call is not in the latest reply of a graph's state."""
        try:
            settings = config["configurable"]
            read, schedule = settings["__pregel_read"], settings["__pregel_call"]
            checkpoints = sorted(settings["checkpoint_map"].items())
            name = repr((checkpoints, config["metadata"]["langgraph_step"]))
            futures, task = schedule.keywords["futures"](), schedule.args[0]()
            tasks = list(schedule.keywords["schedule_task"].__self__.tasks.values())
            channels = read(list(read.args[1]), False)
        except (LookupError, AttributeError, TypeError):
            return None
        for history in (each for each in channels.values() if isinstance(each, list)):
            reply = next((x for x in reversed(history) if isinstance(x, AIMessage)), None)
            step = reply and cls(name, reply, history, futures, task, tasks)
            if step and call_id in step.open_ids:
                return step
        return None

    @property
    def open_ids(self) -> set[str | None]:
        """The ids of the reply's calls that have no result yet."""
        answered = {x.tool_call_id for x in self._after_reply() if isinstance(x, ToolMessage)}
        return {call["id"] for call in self.reply.tool_calls} - answered

    @property
    def unfinished_ids(self) -> set[str | None]:
        """The ids of the calls that have a task of their own which is running or has paused."""
        return {call.get("id") for x in self.tasks if not x.writes and (call := _call_of(x))}

    @property
    def succeeded_ids(self) -> set[str]:
        """The ids of the reply's calls that are known to have a result which is not an error."""
        written = [value for task in self.tasks for _, value in list(task.writes)]
        messages = [x for each in written for x in (each if isinstance(each, list) else [each])]
        results = (x for x in (*messages, *self._after_reply()) if isinstance(x, ToolMessage))
        return {each.tool_call_id for each in results if each.status != "error"}

    @property
    def tools(self) -> Mapping[str, BaseTool] | None:
        """The tools of the running node by name, or None if the node is not a ToolNode."""
        node = getattr(self.task.proc, "steps", [self.task.proc])[0]
        return getattr(node, "tools_by_name", None)

    @property
    def has_task_per_call(self) -> bool:
        """True in `create_agent`. A plain ToolNode runs all the calls in one task."""
        return _call_of(self.task) is not None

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


def _call_of(task: Any) -> Mapping[str, Any] | None:
    """Return the call that a task runs, or None if the task was not sent exactly one call."""
    given = task.input[0] if isinstance(task.input, list) and len(task.input) == 1 else task.input
    if not isinstance(given, Mapping):
        return None
    return given.get("tool_call") or (given if "args" in given else None)
