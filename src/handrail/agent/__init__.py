"""The loop between a model and the gate."""

from handrail.agent.agent import Agent

__all__ = ["Agent"]
