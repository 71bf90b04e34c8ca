"""Giving, listing and revoking grants."""

from decimal import Decimal

from handrail.core import events as e
from handrail.core.errors import DecisionError
from handrail.core.grants import Grant
from handrail.core.grants import StandingGrant as StandingGrant
from handrail.core.run import Call
from handrail.core.values import Principal
from handrail.gate.ledger import Draft, now
from handrail.journal import Journal
from handrail.policy import grants


def give(journal: Journal, grant: Grant, draft: Draft, call: Call, person: Principal) -> None:
    """Record a grant. It also covers the like calls of the same run that already wait."""
    run, earlier = draft.run, journal.earlier(draft.run)
    draft.add(grants.given(grant, call, run, earlier, person, draft.now))
    granted, total = draft.run.call(call.id), Decimal()
    for other in (x for x in run.open_calls if x.status == "waiting" and x.id != call.id):
        is_barred = other.alarm or grants.was_rejected(other, earlier)
        if not is_barred and grants.covers(granted, other, run, other.rule, other.terms, draft.now):
            if cost := grants.charge(granted, other):  # it is charged when it starts
                if total + Decimal(cost[0].amount) > cost[1]:
                    continue
                total += Decimal(cost[0].amount)
            why = grants.reason(granted), grants.RULE, other.terms
            draft.add(e.CallAllowed(draft.now, other.id, *why))


def revoke(draft: Draft, call: Call, person: Principal) -> None:
    """The requester may revoke it, and so may anyone who could have given it."""
    if call.grant:
        is_theirs = person.is_same(draft.run.principal)
        if objection := None if is_theirs else call.terms.objection(person, draft.run.principal):
            raise DecisionError(f"Cannot revoke the grant {call.id}: {objection}.")
        draft.add(e.GrantRevoked(draft.now, call.id, person.id))
    elif not any(isinstance(x, e.GrantGiven) and x.call_id == call.id for x in draft.run.events):
        raise DecisionError(f"Cannot revoke {call.id}: no grant was given with that call.")


def standing(journal: Journal) -> list[StandingGrant]:
    found = []
    for call in journal.granting(now()):
        if given := call.grant:
            limit, whose = given.grant.limit, journal.run(call.run_id).principal
            left = None if limit is None else limit - journal.spent(grants.account(call), None)
            terms = given.grant, given.expires, left
            found.append(StandingGrant(call.id, call.name, whose, given.by, *terms))
    return found
