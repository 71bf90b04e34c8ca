"""Runs and calls as JSON for programs, on the command line and over HTTP alike."""

import hashlib
import json
import re
from dataclasses import asdict, is_dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, cast

from typing_extensions import TypedDict

from handrail.core.grants import StandingGrant
from handrail.core.run import Call, Run, RunStatus
from handrail.core.terms import Signer
from handrail.core.transitions import CallStatus
from handrail.core.values import Figure, Origin, Usage, tenant_of
from handrail.text import exact_json


class CallData(TypedDict):
    id: str
    name: str
    arguments: dict[str, Any]
    status: CallStatus
    reason: str
    result: str | None
    run_id: str
    rule: str
    preview: str
    origins: tuple[Origin, ...]
    unsourced: tuple[Figure, ...]
    attempt: str | None
    """When the call was last started."""
    reference: str | None
    """What its tool gave to `Deferred`."""
    needs: list[Signer]
    """Whose yes a waiting call still lacks."""
    signed_by: list[str]
    version: str
    """It changes when the arguments are edited."""
    alarm: str
    """Empty, or what is new about its target or link, and where that came from."""
    new_targets: tuple[Origin, ...]
    is_granted: bool
    """A grant stood in for a person's yes."""


class GrantData(TypedDict):
    id: str
    tool: str
    principal: str | None
    """The requester whose calls it covers."""
    tenant: str | None
    by: str
    targets: tuple[str, ...]
    of: str
    limit: str | None
    left: str | None
    """How much of the limit has not been spent. Both are exact decimals."""
    is_for_one_conversation: bool
    expires: datetime


class RunData(TypedDict):
    id: str
    status: RunStatus
    prompt: str
    principal: str | None
    tenant: str | None
    started_at: str
    text: str
    changes: str
    """What the run has done, what waits and what is unknown, in one line written by code."""
    sources: tuple[Figure, ...]
    unsourced: tuple[Figure, ...]
    calls: list[CallData]
    pending: list[CallData]
    deferred: list[CallData]
    open_turns: tuple[str, ...]
    """The earlier runs of the conversation that were still open when this one began."""
    usage: Usage
    error: str | None


def call_data(call: Call, run: Run) -> CallData:
    """`run` is the call's own run, or one that delegated to it."""
    derived = {
        "attempt": call.attempt and call.attempt.at.isoformat(),
        "needs": needs(call, run),
        "signed_by": [each.by for each in call.signatures],
        "version": version(call),
    }
    data: Any = {
        key: derived[key] if key in derived else getattr(call, key)
        for key in CallData.__annotations__
    }
    return cast(CallData, data)


def grant_data(standing: StandingGrant) -> GrantData:
    grant, principal = standing.grant, standing.principal
    return {
        "id": standing.id,
        "tool": standing.tool,
        "principal": principal.id if principal else None,
        "tenant": tenant_of(principal),
        "by": standing.by,
        "targets": grant.targets,
        "of": grant.of,
        "limit": None if grant.limit is None else str(grant.limit),
        "left": None if standing.left is None else str(standing.left),
        "is_for_one_conversation": grant.until is None,
        "expires": standing.expires,
    }


def needs(call: Call, run: Run) -> list[Signer]:
    """Whose yes the call waits for, the requester first."""
    return run.missing(call) if call.status == "waiting" else []


def version(call: Call) -> str:
    return hashlib.sha256(ascii(call.arguments_json).encode()).hexdigest()[:32]


def run_data(run: Run) -> RunData:
    return {
        "id": run.id,
        "status": run.status,
        "prompt": run.start.prompt,
        "principal": run.principal.id if run.principal else None,
        "tenant": tenant_of(run.principal),
        "started_at": run.start.at.isoformat(),
        "text": run.text,
        "changes": run.changes,
        "sources": run.sources,
        "unsourced": run.unsourced,
        "calls": [call_data(call, run) for call in run.calls],
        "pending": [call_data(call, run) for call in run.pending],
        "deferred": [call_data(call, run) for call in run.deferred],
        "open_turns": run.start.open_turns,
        "usage": run.usage,
        "error": run.error,
    }


def as_json(data: Any) -> str:
    """Serialise as ASCII JSON, keeping every digit of each number."""
    text = exact_json.dumps(_plain(data))
    return re.sub(r"[^ -~]", lambda found: json.dumps(found[0])[1:-1], text)


def _plain(value: Any) -> Any:
    if isinstance(value, Figure):
        return asdict(value) | {"is_confirmed": value.is_confirmed}
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Decimal):
        return str(value)
    return value.isoformat() if isinstance(value, date) else value
