"""Whether a valid call runs, waits for a person or is refused."""

from handrail.policy.rules import (
    Rule,
    allow,
    allow_targets,
    approvers,
    ask,
    budget,
    confirm,
    deny,
    directory,
)

__all__ = [
    "Rule",
    "allow",
    "allow_targets",
    "approvers",
    "ask",
    "budget",
    "confirm",
    "deny",
    "directory",
]
