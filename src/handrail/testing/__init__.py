"""A scripted model, for testing agents with no network and no key."""

from handrail.testing.scripted import ScriptedModel, ScriptError, call

__all__ = ["ScriptError", "ScriptedModel", "call"]
