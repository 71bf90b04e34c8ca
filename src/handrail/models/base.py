"""What the loop needs of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from handrail.core.events import Progress
from handrail.core.messages import Reply, Request
from handrail.formats.wire import Json

OnText = Callable[[str], None] | None
Report = Callable[[Progress], None]


class Model(ABC):
    """The base class of every model. To add a provider, subclass it and write `reply`.

    A model only proposes calls. It has no way to run a tool.
    """

    name: str = "custom"
    """The model's name. It is recorded with each run, so it must hold no secret."""
    result_bytes: int | None = None
    """The most bytes of each result to show the model. Set it if the context is small."""
    invents: bool = False
    """Whether the model often makes figures up. If so, grounding is strict by default."""
    notes_requests: bool = False
    """Whether the model itself records each request that it sends.

    Leave this false in your own model. Each call of `reply` is then recorded as one request.
    """

    @property
    def members(self) -> Sequence["Model"]:
        """The models that may write the replies. A wrapper returns the models that it wraps."""
        return (self,)

    def knows_cost(self) -> bool:
        """Whether the model sets `usage.cost` on its replies. If not, the agent needs a price."""
        return False

    async def prepare(self, report: Report) -> None:  # noqa: B027  (optional)
        """Do slow work such as downloading or loading. By default, this does nothing.

        It is called before each request, and does not count against the run's time limit.

        Args:
            report: Call it with a `Progress` to show the user what is happening.
        """

    @abstractmethod
    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        """Answer one request.

        Raise `ModelError` if that fails. Raise `ContextOverflow` to have the history shortened, or
        `ChoiceRefused` if the model cannot be forced to follow the request's `tool_choice`.

        Args:
            request: The instructions, the messages so far and the tools on offer.
            on_text: If it is given, call it with each piece of the reply's text as it arrives.
        """

    def body(self, request: Request) -> Json | None:
        """Return the JSON that would be sent, without streaming, or None if the model sends none.

        Args:
            request: The request to encode. Nothing is sent.
        """
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
