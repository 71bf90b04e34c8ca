"""Models: transports to providers, the embedded engine, and wrappers around either."""

from handrail.models.base import Model
from handrail.models.fallback import FallbackModel
from handrail.models.hosted import AnthropicModel, ChatModel, OpenAIModel
from handrail.models.local import LocalModel
from handrail.models.names import resolve
from handrail.models.prompted import PromptedModel

__all__ = [
    "AnthropicModel",
    "ChatModel",
    "FallbackModel",
    "LocalModel",
    "Model",
    "OpenAIModel",
    "PromptedModel",
    "resolve",
]
