"""The audit trail: one flat record for each call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from handrail.core import alarms
from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.transitions import CallStatus
from handrail.core.values import Principal, tenant_of


class Whose(TypedDict, total=False):
    """The keyword arguments that choose whose runs are meant. With neither, all runs are meant."""

    principal: Principal | str | None
    """One person. A bare id means the person in `tenant`, or else the one who has no tenant."""
    tenant: str | None
    """One tenant. None means the people with no tenant, and never everyone."""


class Filter(Whose, total=False):
    """The keyword arguments that choose calls. A call must match all of them."""

    tool: str | None
    """The name of the call's tool."""
    outcome: CallStatus | None
    """The call's status."""
    since: datetime | None
    """The start of the period, with a time zone."""
    until: datetime | None
    """The end of the period, with a time zone. The period stops just before it."""


@dataclass(frozen=True)
class Record:
    """One call in the audit trail. `Journal.audit` yields these."""

    at: datetime
    """When the call was requested."""
    run_id: str
    """The id of the call's run."""
    call_id: str
    """The id of the call."""
    agent: str
    """The name of the agent or gate."""
    principal: str | None
    """The requester's id."""
    tool: str
    """The name of the tool."""
    arguments: Any
    """The validated arguments or, for an invalid call, the text that the model wrote."""
    rule: str
    """The rule that decided."""
    reason: str
    """Why the call was allowed, waited, or has an unknown outcome."""
    approved_by: str | None
    """Who gave the last approval that the call needed."""
    approved_at: datetime | None
    """When that approval was given."""
    edited: bool
    """Whether an approver changed the arguments."""
    decided_by: str | None
    """Who rejected, cancelled, settled, completed or retried it."""
    outcome: CallStatus
    """The call's status."""
    succeeded_late: bool
    """An attempt took effect after the call had been settled or started again."""
    refusal: str | None
    """The kind of refusal, if the call was refused."""
    seconds: float
    """How long the call's latest attempt took."""
    result: str | None
    """The call's result, error or refusal, as text."""
    refused_decisions: list[dict[str, str]]
    """Each attempt to decide that was refused, with its `at`, `by`, `decision` and `reason`."""
    tenant: str | None
    """The requester's tenant."""
    signatures: list[dict[str, str]]
    """Each yes to these arguments, with its `at`, `by` and `note`. `approved_by` gave the last."""
    reference: str | None
    """What the tool gave to `Deferred`."""
    result_source: str | None
    """Where the result came from: `tool`, `completion`, `reconcile` or `person`."""
    alarm: str
    """Empty, or the alarm that the call raised, even if an edit then removed its cause."""
    granted: bool
    """A grant stood in for a person's yes. `reason` names the grant."""


def principal_id(whose: Whose) -> str | None:
    return given.id if isinstance(given := whose.get("principal"), Principal) else given


def records(run: Run, wanted: Filter) -> Iterator[Record]:
    if principal_id(wanted) not in (None, run.principal and run.principal.id):
        return
    events: defaultdict[str, list[e.CallEvent]] = defaultdict(list)
    for event in run.events:
        if isinstance(event, e.CallEvent):
            events[event.call_id].append(event)
    for call in run.calls:
        if (
            wanted.get("tool") in (None, call.name)
            and wanted.get("outcome") in (None, call.status, call.succeeded_late and "succeeded")
            and is_within(events[call.id][0].at, wanted)
        ):
            yield _record(run, call, events[call.id])


def is_within(at: datetime, wanted: Filter) -> bool:
    since, until = wanted.get("since"), wanted.get("until")
    return (since is None or at >= since) and (until is None or at < until)


def _source(ending: e.CallEnded) -> str:
    """Before format 3, only `by` told a person's finding from a tool's result."""
    return "person" if ending.by and ending.source == "tool" else ending.source


def _record(run: Run, call: Call, events: list[e.CallEvent]) -> Record:
    deciding = e.CallRefused | e.CallEnded | e.RetryOrdered
    deciders = [event.by for event in events if isinstance(event, deciding) and event.by]
    new = [x.new_targets for x in events if isinstance(x, e.CallHeld) and x.new_targets]
    return Record(
        at=events[0].at,
        run_id=run.id,
        call_id=call.id,
        agent=run.start.agent,
        principal=run.principal.id if run.principal else None,
        tool=call.name,
        arguments=call.arguments if call.fingerprint else call.arguments_json,
        rule=call.rule,
        reason=call.reason,
        approved_by=call.approval.by if call.approval else None,
        approved_at=call.approval.at if call.approval else None,
        edited=bool(call.edit_notice),
        decided_by=deciders[-1] if deciders else None,
        outcome=call.status,
        succeeded_late=call.succeeded_late,
        refusal=call.refusal,
        seconds=round(sum(getattr(event, "seconds", 0) for event in events), 6),
        result=call.result,
        refused_decisions=[
            {"at": x.at.isoformat(), "by": x.person.id, "decision": x.decision, "reason": x.reason}
            for x in events
            if isinstance(x, e.DecisionRefused)
        ],
        tenant=tenant_of(run.principal),
        signatures=[{"at": x.at.isoformat(), "by": x.by, "note": x.note} for x in call.signatures],
        reference=call.reference,
        result_source=_source(call.ending) if call.ending else None,
        alarm=alarms.sentence(new[-1] if new else ()),
        granted=call.is_granted,
    )
