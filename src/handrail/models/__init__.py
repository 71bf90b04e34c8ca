"""The models that an agent can use. The details here hold for all that are reached over HTTP.

**Connections.** The environment is read when a model is first used, and again when that model's key
changes. The address of a `ChatModel` or an `OllamaModel` is read earlier, when the model is made.
Handrail follows no redirect, keeps no cookie and does not read `.netrc`. A proxy's address may have
a user and a password. An entry of `NO_PROXY` may have a port, or be `*`. A server can decide on a
retry with `x-should-retry`, and can name the wait with `retry-after-ms` or `Retry-After`.

**Reasoning.** Signed or encrypted reasoning is stored, and is sent back unchanged, but only to the
provider that wrote it. Anthropic binds reasoning to the instructions, tools and history before it,
so the reasoning is dropped once any of those changes. Reasoning that a server leaves in the reply's
text is removed. If it has no opening tag, a stream shows it, but `run.text` does not.

**Replies.** Examples of calls and quoted markup stay text. Arguments keep every digit, and a key
that is given twice is refused. A stream with no finish reason must end with its usage and `[DONE]`.
A rate limit does not shorten the history, and neither does a `max_tokens` that is too large by
itself.

**Size.** A reply or an error of over 64 MB fails the request at once, with no retry. A stream's
framing counts, so at 300 bytes a token there is room for about 210,000 tokens.

**Schemas.** For every provider, a schema of drafts 4 to 2019-09 becomes draft 2020-12, and a union
at the top becomes one object. A tool whose name is not portable gets an alias. A pattern that
Python cannot compile moves to the description.
"""

from typing import TYPE_CHECKING

from handrail.models.base import Model
from handrail.models.fallback import FallbackModel
from handrail.models.hosted import AnthropicModel, ChatModel, OpenAIModel
from handrail.models.names import resolve
from handrail.models.ollama import OllamaModel
from handrail.models.prompted import PromptedModel

if TYPE_CHECKING:
    from handrail.models.local import LocalModel
else:

    def __getattr__(name: str) -> type:
        if name != "LocalModel":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from handrail.models.local import LocalModel  # slow, and a hosted model does not need it

        return LocalModel


__all__ = [
    "AnthropicModel",
    "ChatModel",
    "FallbackModel",
    "LocalModel",
    "Model",
    "OllamaModel",
    "OpenAIModel",
    "PromptedModel",
    "resolve",
]
