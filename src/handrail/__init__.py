"""Handrail: a model only ever asks. The gate validates, authorises, records and runs."""

import importlib
from typing import TYPE_CHECKING, Any

from handrail.core import events

if TYPE_CHECKING:
    from handrail.agent import Agent
    from handrail.core.costs import Price, SpendingCap
    from handrail.core.errors import (
        DecisionError,
        HandrailError,
        KeyReused,
        NotFoundError,
        RuleError,
        ToolError,
    )
    from handrail.core.grants import Grant
    from handrail.core.run import Call, Run
    from handrail.core.values import Limits, Principal
    from handrail.gate.gate import Gate
    from handrail.journal import Journal
    from handrail.policy import allow, ask, deny
    from handrail.tools.context import Context
    from handrail.tools.deferred import Deferred
    from handrail.tools.results import File
    from handrail.tools.tool import Tool, tool

__all__ = [
    "Agent",
    "Call",
    "Context",
    "DecisionError",
    "Deferred",
    "File",
    "Gate",
    "Grant",
    "HandrailError",
    "Journal",
    "KeyReused",
    "Limits",
    "NotFoundError",
    "Price",
    "Principal",
    "RuleError",
    "Run",
    "SpendingCap",
    "Tool",
    "ToolError",
    "allow",
    "ask",
    "deny",
    "events",
    "tool",
]

# Each name loads on first use, so that a module of tools does not pay for the database layer.
_HOMES = {
    "agent": ["Agent"],
    "core.costs": ["Price", "SpendingCap"],
    "core.errors": [
        "DecisionError",
        "HandrailError",
        "KeyReused",
        "NotFoundError",
        "RuleError",
        "ToolError",
    ],
    "core.grants": ["Grant"],
    "core.run": ["Call", "Run"],
    "core.values": ["Limits", "Principal"],
    "gate.gate": ["Gate"],
    "policy": ["allow", "ask", "deny"],
    "journal": ["Journal"],
    "tools.context": ["Context"],
    "tools.deferred": ["Deferred"],
    "tools.results": ["File"],
    "tools.tool": ["Tool", "tool"],
}


if not TYPE_CHECKING:  # a checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"handrail.{home}"), name)
        raise AttributeError(f"module 'handrail' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
