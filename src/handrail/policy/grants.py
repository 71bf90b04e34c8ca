"""Which calls a grant covers. It stands in for its giver's yes, and for nothing more."""

import functools
import hashlib
import json
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from handrail.core import events as e
from handrail.core.errors import DecisionError
from handrail.core.family import Lineage
from handrail.core.grants import RULE as RULE
from handrail.core.grants import Grant
from handrail.core.run import Call, Run
from handrail.core.terms import Terms
from handrail.core.values import Charge, Principal, tenant_of
from handrail.policy import budgets, targets
from handrail.policy.default import REPEAT

LONGEST, IN_A_CONVERSATION = timedelta(days=90), timedelta(days=7)


def given(
    grant: Grant, call: Call, run: Run, earlier: Lineage, person: Principal, now: datetime
) -> e.GrantGiven:
    """The event that records a grant beside the yes to `call`. Raises DecisionError."""
    if not grant.targets and grant.limit is None:
        grant = replace(grant, targets=_aimed_at(call))
    expires = grant.until or now + IN_A_CONVERSATION
    for is_wrong, why in (
        (call.terms.missing([person], run.principal), "it needs more than one person's yes"),
        (not (grant.targets or grant.of), "it has no targets, so give a limit on an amount"),
        (grant.targets and not call.declaration.targets, "its tool declares no targets"),
        (grant.of and budgets.amount(call, grant.of) is None, f"{grant.of} is not an amount"),
        (not now < expires <= now + LONGEST, f"a grant must end within {LONGEST.days} days"),
    ):
        if is_wrong:
            raise DecisionError(f"Cannot grant calls like {call.id}: {why}.")
    key = keys(call, run, earlier)[bool(grant.until)]
    return e.GrantGiven(now, call.id, person.id, person.roles, grant, expires, key, call.rule)


def keys(call: Call, run: Run, earlier: Lineage) -> tuple[str, str]:
    """What a grant for this call would be filed under: for its conversation, and for any."""
    whose = [tenant_of(run.principal), run.principal and run.principal.id, run.start.agent]
    first = next(iter((*earlier.turns[:1], *earlier.callers[:1], run)))
    in_this, in_any = (
        hashlib.sha256(json.dumps(["grant", whose, call.name, each]).encode()).hexdigest()[:32]
        for each in (first.id, None)
    )
    return in_this, in_any


def covers(granted: Call, call: Call, run: Run, rule: str, terms: Terms, now: datetime) -> bool:
    """Whether the grant that came with `granted` covers a call that `rule` holds under `terms`.

    The caller must see to alarms, to calls that were rejected, and to the total.
    """
    if (
        not (given := granted.grant)
        or now >= given.expires
        or call.fingerprint != granted.fingerprint
    ):
        return False
    # Another rule asks for a reason that the giver has never seen.
    if rule == REPEAT or rule not in (given.rule, "default"):
        return False
    # A requester's confirmation shows no right to approve, though any person fits an open seat.
    if granted.terms.confirm and not terms.confirm:
        return False
    if terms.missing([Principal(given.by, given.roles, tenant_of(run.principal))], run.principal):
        return False
    if given.grant.of and budgets.amount(call, given.grant.of) is None:
        return False
    named = set(_aimed_at(call))
    return not given.grant.targets or (bool(named) and named <= set(given.grant.targets))


def _aimed_at(call: Call) -> tuple[str, ...]:
    """Its targets, with any other address, such as a `cc` that the tool does not declare."""
    found = targets.watched(call) if any(targets.declared(call)) else ()
    return tuple(each.text for each in found if not each.is_link)


def was_rejected(call: Call, earlier: Lineage) -> bool:
    """A new prompt may ask again for a call that was rejected, but only a person may say yes."""
    rejected = earlier.reduce_told(_with_rejected, tuple[Call, ...]())
    rejected = functools.reduce(_with_rejected, earlier.meanwhile or (), rejected)
    spellings = call.likeness or call.spellings()
    return any(x.name == call.name and spellings & (x.likeness or x.spellings()) for x in rejected)


def _with_rejected(known: tuple[Call, ...], turn: Run) -> tuple[Call, ...]:
    return (*known, *(x for run in turn.tree() for x in run.calls if x.refusal == "rejected"))


def charge(granted: Call, call: Call) -> tuple[Charge, Decimal] | None:
    """What the call takes from the grant's amount, and that amount. None if it has no limit."""
    if not (given := granted.grant) or given.grant.limit is None:
        return None
    cost, seconds = budgets.amount(call, given.grant.of), (given.expires - given.at).total_seconds()
    return Charge(account(granted), str(cost), seconds), given.grant.limit


def account(granted: Call) -> str:
    return json.dumps(["grant", granted.id])


def reason(granted: Call) -> str:
    return f"{granted.grant and granted.grant.by} granted calls like {granted.id}"
