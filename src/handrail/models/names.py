"""From a model's name to a model. A key in the environment never selects one."""

import re
from collections.abc import Sequence

from handrail.core.errors import UsageError
from handrail.models.base import Model
from handrail.models.fallback import FallbackModel
from handrail.models.hosted import AnthropicModel, ChatModel, OpenAIModel
from handrail.models.presets import PRESETS
from handrail.models.prompted import PromptedModel

ModelLike = str | Model | Sequence[str | Model]

_KINDS = ["local", "anthropic", "openai", "chat", "prompted", *PRESETS]
_OR = re.compile(rf" or (?=(?:{'|'.join(_KINDS)})(?::|$| or ))")


def resolve(model: ModelLike) -> Model:
    """Return the model that a name stands for, as `Agent` does. Nothing is sent or loaded.

    Args:
        model: A name such as `anthropic:NAME`, or a `Model`, which is returned as it is. A list, or
            names joined by `" or "`, gives a `FallbackModel`.
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, list | tuple):
        return FallbackModel(*map(resolve, model))
    if not isinstance(model, str):
        raise UsageError(f"The model must be a name or a Model, not {type(model).__name__}.")
    if _OR.search(model):
        return resolve(_OR.split(model))
    kind, _, rest = model.strip().partition(":")
    name, *address = re.split(r"@(?=https?://)", rest, maxsplit=1)
    if kind == "local":
        from handrail.models.local import LocalModel  # slow to import

        return LocalModel(rest or None)
    if kind == "prompted" and rest:
        return PromptedModel(resolve(rest))
    if kind in ("anthropic", "openai") and not address:
        return (AnthropicModel if kind == "anthropic" else OpenAIModel)(rest)
    if kind == "chat" or kind in PRESETS:
        return ChatModel(name, *address, preset=None if kind == "chat" else kind)
    raise UsageError(
        f"{model.partition('@')[0]!r} does not name a model. Use local, local:REPO_OR_FILE, "
        f"chat:NAME@BASE_URL, prompted:MODEL, or PROVIDER:NAME with one of anthropic, openai, "
        f"{', '.join(PRESETS)}."
    )
