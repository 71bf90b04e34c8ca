"""A conversation as every model sees it. `formats` turns these into each wire shape."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from handrail.core.values import Attachment, ToolSpec, Usage
from handrail.text import notices

Stop = Literal[
    "complete",
    "truncated",  # cut off by a token limit
    "declined",  # refused by the model or a content filter
    "malformed",  # the provider could not read the model's call
    "unparsed",  # the text tries to call a tool, in markup that the server did not read
    "paused",  # the provider wants the reply sent back so that the model can go on
]


class _WithFiles:
    text: str
    attachments: tuple[Attachment, ...]

    def with_sendable_files(self, is_any_sent: bool = True) -> Self:
        """The message, with the name in place of each file that the model is not sent."""
        if not self.attachments:
            return self
        sent = tuple(file for file in self.attachments if is_any_sent and file.can_be_sent)
        named = [notices.unseen_file(file.name) for file in self.attachments if file not in sent]
        return replace(self, text="\n".join([self.text, *named]), attachments=sent)  # type: ignore[type-var]


@dataclass(frozen=True)
class UserMessage(_WithFiles):
    text: str
    is_notice: bool = field(default=False, compare=False)
    """Whether Handrail wrote this message, and not the user."""
    unsourced: tuple[str, ...] = field(default=(), compare=False)
    """For a notice that sends an answer back: the figures that had no source."""
    attachments: tuple[Attachment, ...] = ()
    results: tuple["ToolResult", ...] = field(default=(), compare=False)
    """For a notice about calls that had waited: the results that its text gives them."""


@dataclass(frozen=True)
class ToolCall:
    """A request for a tool, as the model wrote it. Nothing about it has been checked."""

    name: str
    arguments: str = "{}"
    wire_id: str = ""
    """Pairs the call with its result on the wire, and serves no other purpose."""


@dataclass(frozen=True)
class Opaque:
    """Parts of a reply that only its provider understands, such as signed reasoning."""

    provider: str
    json: str
    is_stale: bool = False
    """What came before it in the conversation has changed since."""


@dataclass(frozen=True)
class Reply:
    """One reply of a model. Put one in a script to give it both text and calls, or a usage."""

    text: str = ""
    """What the model wrote."""
    calls: tuple[ToolCall, ...] = ()
    """The tools that it asks for, each made with `call`."""
    stop: Stop = "complete"
    """Why the reply ended, such as `"truncated"` at the token limit."""
    usage: Usage = Usage()  # noqa: RUF009  (immutable)
    """The tokens that it used."""
    opaque: Opaque | None = None
    model: str = ""
    """Which model answered, when a fallback did."""
    tier: str = ""
    """The provider's service tier or speed, such as `priority`, unless it is the standard one."""


@dataclass(frozen=True)
class ToolResult(_WithFiles):
    wire_id: str
    name: str
    text: str
    is_error: bool = False
    attachments: tuple[Attachment, ...] = ()


Message = UserMessage | Reply | ToolResult


@dataclass(frozen=True)
class PastStep:
    """A part of an application's own history: what a model was told, its reply, and the results."""

    told: tuple[UserMessage, ...] = ()
    reply: Reply | None = None
    results: tuple[ToolResult, ...] = ()
    """One for each call of the reply, in the same order."""

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.told, *([self.reply] if self.reply else []), *self.results)


def without_files(message: Message) -> Message:
    return message if isinstance(message, Reply) else message.with_sendable_files(False)


@dataclass(frozen=True)
class Request:
    """Everything that a model is shown for one step."""

    instructions: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    tool_choice: str = "auto"
    """`auto`, `any`, `none` or a tool's name."""
    effects: frozenset[str] = frozenset()
    """The names of the tools that do more than read. They are never sent to a provider."""
    assumed: frozenset[str] = frozenset()
    """Those of the `effects` that count as such only because they declare nothing."""

    @property
    def is_forced(self) -> bool:
        return self.tool_choice not in ("auto", "none")


@dataclass(frozen=True)
class SentRequest:
    """One request that left for a model. With the events before it, this gives its exact body."""

    model: str
    recipe: str = ""
    """The wire format and the settings, as JSON. It is empty for a model that has no wire."""
    checksum: int = 0
    """The CRC-32 of the body, which shows whether the body has been made again correctly."""
    wording: tuple[str, ...] = ()
    """The templates with which a `prompted:` model wrote the tools into the prompt."""
    is_stale: bool = False
    """The model's earlier reasoning was left out, since its provider had refused it."""
    error: str = ""
    """What came back instead of a reply, or why nothing did."""
    status: int | None = None
    """The HTTP status of that error."""
