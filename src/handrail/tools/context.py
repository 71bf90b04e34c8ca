"""What a tool may know about the call that it serves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic

from typing_extensions import TypeVar

from handrail.core.events import Progress
from handrail.core.values import Principal

Deps = TypeVar("Deps", default=object, covariant=True)


@dataclass(frozen=True)
class Context(Generic[Deps]):
    """Annotate a parameter with this type to receive it. The model never sees or sets it."""

    principal: Principal | None
    deps: Deps
    """Whatever was passed as `deps=`. It is not stored, so pass it to `resume` too."""
    idempotency_key: str
    """The same for every attempt at this call. Pass it to services that take one."""
    deadline: datetime
    """When the gate stops waiting for the result."""
    run_id: str
    _report: Callable[[Progress], None] = field(default=lambda _: None, repr=False)

    def progress(self, label: str, done: float | None = None, total: float | None = None) -> None:
        """Tell whoever streams the run how far the tool has got."""
        self._report(Progress(label, done, total, self.idempotency_key))
