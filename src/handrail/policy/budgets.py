"""What a call costs under a budget, and whether there is room for it."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal

from handrail.core import family
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.values import Charge, tenant_of
from handrail.policy.rules import EVERY_TOOL, Rule
from handrail.text import notices

Spent = Callable[[str, datetime | None], Decimal]
"""The total of an account since a moment, or ever."""


def charge(rule: Rule, call: Call, run: Run, earlier: Lineage) -> Charge:
    seconds = rule.period.total_seconds() if rule.period else None
    return Charge(_account(rule, call.name, run, earlier), str(_cost(rule, call)), seconds)


def objection(
    rule: Rule,
    tools: Sequence[str],
    call: Call,
    run: Run,
    earlier: Lineage,
    spent: Spent,
    now: datetime,
) -> str | None:
    """Why the call does not fit, for the model. `tools` are those that share the budget."""
    cost = _cost(rule, call)
    if cost is None:
        return notices.not_countable(rule.of)
    since = now - rule.period if rule.period else None
    accounts = {_account(rule, tool, run, earlier) for tool in tools}
    used = sum((spent(account, since) for account in accounts), Decimal())
    if call.status == "requested":  # so that nobody is asked about a call that will not fit
        queued = (c for c in run.open_calls if c.name in tools and c.status in ("waiting", "ready"))
        used += sum(_cost(rule, other) or 0 for other in queued)
    if used + cost <= rule.limit:
        return None
    return notices.over_budget(f"{max(rule.limit - used, Decimal()):f}", f"{rule.limit:f}", rule.of)


def amount(call: Call, argument: str) -> Decimal | None:
    """None unless it is a number from 0 up. A negative amount would top a budget up."""
    try:
        cost = Decimal(str(call.arguments.get(argument)))
    except ArithmeticError:
        return None
    return cost if cost.is_finite() and cost >= 0 else None


def _cost(rule: Rule, call: Call) -> Decimal | None:
    return amount(call, rule.of) if rule.of else Decimal(1)


def _account(rule: Rule, tool: str, run: Run, earlier: Lineage) -> str:
    """It holds no limit or period, so that changing those keeps what was spent."""
    tool = EVERY_TOOL if EVERY_TOOL in rule.tools else tool  # a delegate has other tools
    if rule.period is None:
        return json.dumps(["run", family.root(run, earlier).id, tool, rule.of])
    account = ["principal", run.principal and run.principal.id, tool, rule.of]
    return json.dumps([*account, tenant] if (tenant := tenant_of(run.principal)) else account)
