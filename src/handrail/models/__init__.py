"""Models: transports to providers, the embedded engine, and wrappers around either."""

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
