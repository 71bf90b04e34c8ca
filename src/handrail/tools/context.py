"""What a tool or a rule may know about a call, and about the conversation that led to it."""

import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic

from typing_extensions import TypeVar

from handrail.core.errors import UsageError
from handrail.core.events import Progress
from handrail.core.run import Call
from handrail.core.values import Principal

Deps = TypeVar("Deps", default=Any, covariant=True)


class EarlierCall:
    """A call that came earlier in the conversation, and had valid arguments."""

    def __init__(self, call: Call, read: Callable[[Call], Mapping[str, Any]]) -> None:
        self.id = call.id
        """The call's id."""
        self.name = call.name
        """The name of the call's tool."""
        self.status = call.status
        """How far the call has got, as in `Call.status`."""
        self.result = call.whole or call.result
        """The text of the result, the error or the refusal. It is None until the call has ended."""
        self._call, self._read = call, read

    @property
    def arguments(self) -> dict[str, Any]:
        """The validated arguments, in the types that the tool declares."""
        return dict(self._values)

    @property
    def data(self) -> Any:
        """The result as JSON data, with fractions as `Decimal`. Other text raises ValueError."""
        return json.loads(self.result or "", parse_float=Decimal)

    @functools.cached_property
    def _values(self) -> Mapping[str, Any]:
        return self._read(self._call)

    def __repr__(self) -> str:
        return f"<EarlierCall {self.name} {self._call.arguments_json}: {self.status}>"


class Calls(tuple[EarlierCall, ...]):
    """A conversation's calls, oldest first.

    The methods take a tool or a list of tools, and arguments to match. A condition may return what
    they give, which counts as True unless it is empty.
    """

    tools: Collection[str] | None = None
    """The names that a call can have, if they are known."""

    def succeeded(self, tool: Any, /, **arguments: Any) -> "Calls":
        """Return the calls that are known to have succeeded.

        Args:
            tool: A tool, its name, or a list of them.
            **arguments: Values that the calls' arguments must equal.
        """
        return Calls([each for each in self._like(tool, arguments) if each.status == "succeeded"])

    def done_or_pending(self, tool: Any, /, **arguments: Any) -> "Calls":
        """Return the calls that have had their effect, may have had it, or are still to have it.

        Args:
            tool: A tool, its name, or a list of them.
            **arguments: Values that the calls' arguments must equal.
        """
        return Calls([x for x in self._like(tool, arguments) if not x._call.changed_nothing])

    def values(self, tool: str, argument: str) -> Iterator[Any]:
        """What `argument` was in each call that succeeded, newest first."""
        found = (x for x in reversed(self) if x.name == tool and x.status == "succeeded")
        return (each._values.get(argument) for each in found)

    def _like(self, tool: Any, arguments: dict[str, Any]) -> list[EarlierCall]:
        """A misspelt tool or argument raises, since matching nothing could let a call through."""
        given = tool if isinstance(tool, list | tuple | set | frozenset) else [tool]
        names = {getattr(x, "name", None) or getattr(x, "__name__", x) for x in given}
        if self.tools is not None and (unknown := [x for x in names if x not in self.tools]):
            raise UsageError(f"The agent has no tool named {unknown[0]}.")
        found = [each for each in self if each.name in names]
        for key, value in arguments.items():
            found = [each for each in found if each._values[key] == value]
        return found


@dataclass(frozen=True)
class Context(Generic[Deps]):
    """Annotate a parameter with this type to receive it. The model never sees or sets it."""

    principal: Principal | None
    """The person on whose behalf the run acts."""
    deps: Deps
    """Whatever was passed as `deps=`. It is not stored, so pass it to `resume` too."""
    idempotency_key: str
    """A key that is the same for every attempt at this call. Pass it to services that take one."""
    deadline: datetime
    """When the gate stops waiting for the result."""
    run_id: str
    """The id of the run that made the call."""
    calls: Calls = field(default=Calls(), repr=False)
    """The conversation's earlier calls, over all its turns and the agents that it has called.

    Calls with invalid arguments are left out. For an agent, the conversation is the run, the runs
    that it continues, and any runs that followed while it waited. For a `Gate` it is one `run_id`.
    For the MCP gateway it is one run, which a pause or a restart ends.
    """
    state: MutableMapping[str, Any] = field(default_factory=dict)
    """JSON data that follows the conversation. A tool's changes are kept if its call succeeds.

    Rules, checks and previews can only read it. A value that cannot be stored counts as an
    exception in the tool. A deferred call's changes are kept once that call succeeds.
    """
    _report: Callable[[Progress], None] = field(default=lambda _: None, repr=False)

    def progress(self, label: str, done: float | None = None, total: float | None = None) -> None:
        """Tell whoever streams the run how far the tool has got. The report is not stored.

        Args:
            label: What the tool is doing.
            done: How much of the work is done, in any unit.
            total: How much work there is, in the same unit.
        """
        self._report(Progress(label, done, total, self.idempotency_key))
