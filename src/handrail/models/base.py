"""What the loop needs of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from handrail.core.events import Progress
from handrail.core.messages import Reply, Request
from handrail.formats.wire import Json

OnText = Callable[[str], None] | None
Report = Callable[[Progress], None]


class Model(ABC):
    """Subclass this to add a model. It only ever proposes: it has no way to run a tool."""

    name: str = "custom"
    """The name is recorded with each run, so it must hold no secret."""
    result_bytes: int | None = None
    """A model with a small context sets this to be shown less of each result."""
    invents: bool = False
    """Whether the model often makes figures up. If so, grounding is strict by default."""
    notes_requests: bool = False
    """Whether the model notes each request that it sends. If not, each call of `reply` is one."""

    @property
    def members(self) -> Sequence["Model"]:
        """The models that may give its replies. A model that wraps others returns theirs."""
        return (self,)

    def knows_cost(self) -> bool:
        """Whether the model sets `usage.cost` on its replies. If not, the agent needs a price."""
        return False

    async def prepare(self, report: Report) -> None:  # noqa: B027  (optional)
        """Called before each request, outside the run's time limit: for downloads and loading."""

    @abstractmethod
    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        """Answer one request. With `on_text`, stream, and pass it each piece of text.

        Raises ModelError, or ContextOverflow or ChoiceRefused, which the loop can work around.
        """

    def body(self, request: Request) -> Json | None:
        """The JSON that a plain request is sent as, for a model that is reached over a wire."""
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
