"""The life of a call. An event that is not in this table cannot be recorded."""

from typing import Literal

from handrail.core import events as e

CallStatus = Literal[
    "requested",
    "waiting",
    "ready",
    "started",
    "delegated",
    "deferred",
    "succeeded",
    "failed",
    "refused",
    "unknown",
]

TRANSITIONS: dict[CallStatus, dict[type[e.CallEvent], CallStatus]] = {
    "requested": {
        e.CallValidated: "requested",
        e.CallAllowed: "ready",
        e.CallHeld: "waiting",
        e.CallRefused: "refused",
    },
    "waiting": {
        e.CallEscalated: "waiting",
        e.CallEdited: "waiting",
        e.CallSigned: "waiting",
        e.GrantGiven: "waiting",
        e.CallAllowed: "ready",  # by a grant that was given meanwhile
        e.CallApproved: "ready",
        e.CallRefused: "refused",
    },
    "ready": {
        e.CallStarted: "started",
        e.CallDelegated: "delegated",  # the tool is an agent
        e.CheckFailed: "ready",
        e.CallHeld: "waiting",  # today's policy asks where the earlier one did not
        e.CallRefused: "refused",
    },
    "started": {
        e.CallSucceeded: "succeeded",
        e.CallFailed: "failed",
        e.CallLost: "unknown",
        e.CallDeferred: "deferred",
        e.CompletedEarly: "started",
        e.LateOutcome: "started",  # of an earlier attempt
    },
    "deferred": {
        e.CallSucceeded: "succeeded",
        e.CallFailed: "failed",
        e.CallLost: "unknown",  # it has expired
        e.LateOutcome: "deferred",
    },
    "delegated": {
        e.DelegatePaused: "delegated",
        e.CallSucceeded: "succeeded",
        e.CallFailed: "failed",
    },
    "unknown": {
        e.CallSucceeded: "succeeded",  # a late result, or a finding
        e.CallFailed: "failed",
        e.CallDeferred: "deferred",  # the work turns out to be under way
        e.RetryOrdered: "unknown",
        e.CallStarted: "started",  # the fold also requires a RetryOrdered
        e.CallLost: "unknown",  # `reconcile` cannot tell, or a retry can no longer be made
        e.LateOutcome: "unknown",
    },
    "succeeded": {e.LateOutcome: "succeeded"},
    "failed": {e.LateOutcome: "failed"},
    "refused": {},
}

for _status, _moves in TRANSITIONS.items():
    _moves[e.DecisionRefused] = _moves[e.GrantRevoked] = _status  # they can come at any time

FINAL: frozenset[CallStatus] = frozenset({"succeeded", "failed", "refused"})
