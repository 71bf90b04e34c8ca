"""A scripted model, for testing agents with no network and no key."""

from handrail.core.messages import Reply
from handrail.core.values import Usage
from handrail.testing.scripted import ScriptedModel, ScriptError, call

__all__ = ["Reply", "ScriptError", "ScriptedModel", "Usage", "call"]
