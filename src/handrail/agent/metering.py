"""Pricing each reply, and holding a run to its limit on cost and to the spending caps."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial

from handrail.agent.setup import Setup
from handrail.core.costs import Price, SpendingCap
from handrail.core.errors import JournalError, ModelError
from handrail.core.messages import Reply, Request, SentRequest
from handrail.core.run import Run
from handrail.core.values import Charge, Principal, Usage, dollars, tenant_of
from handrail.gate.ledger import now
from handrail.models import price_list
from handrail.support.threads import in_thread, to_completion
from handrail.text.costs import readable

_LONGEST_HOLD_SECONDS = 3600
_CHARACTERS_FOR_A_TOKEN = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5


def objection(setup: Setup, principal: Principal | None) -> str | None:
    """Why the cost cannot be kept as the agent and its delegates ask. It may load the prices."""
    if not setup.minds_cost:
        return None
    if principal is None and any(cap.each == "principal" for cap in setup.caps):
        return (
            f"The agent {setup.name} has a spending cap for each principal, and this run has no "
            "principal. Pass principal=Principal(...)."
        )
    is_enforced = setup.caps or setup.limits.dollars is not None
    for model in setup.model.members if is_enforced or setup.prices else ():
        price = setup.prices.get(model.name)
        if isinstance(price, str) and not price_list.named(price):
            return (
                f"The price of {model.name} is given as that of {price!r}, which is not in the "
                "price list. Write PROVIDER:NAME, or give the rates."
            )
        if is_enforced and price is None and not model.knows_cost():
            what = "spending cap" if setup.caps else "limit on cost"
            return (
                f"The {what} cannot be enforced, because the price of {model.name} is unknown. "
                f"Give it as prices={{{json.dumps(model.name)}: Price(input=..., output=...)}}, "
                "or under [prices] in handrail.toml."
            )
    for each in setup.delegates if setup.limits.cost is None else ():
        if each.limits.dollars is not None:
            return (
                f"The limit on cost of {each.name} cannot be enforced, because a delegate runs "
                f"under its caller's limits. Give {setup.name} a Limits(cost=...)."
            )
    inner = (each.under(setup) for each in setup.delegates)
    return next(filter(None, (objection(each, principal) for each in inner)), None)


class Meter:
    """It serves one run. A request that it refuses raises ModelError, and so fails the run."""

    def __init__(self, setup: Setup, run: Run) -> None:
        self._setup, self._run_id, self._principal = setup, run.id, run.principal
        self._is_checked = not setup.minds_cost
        self._caps: dict[str, list[SpendingCap]] = {}
        for cap in setup.caps:
            self._caps.setdefault(_account(cap, run.principal), []).append(cap)

    @contextlib.asynccontextmanager
    async def admitted(self, patience: float) -> AsyncIterator[None]:
        """Make one request inside this, and commit its charges. It may wait `patience` seconds."""
        if not self._is_checked:  # the run may have been begun with other parts
            if said := await in_thread(partial(objection, self._setup, self._principal)):
                raise ModelError(said, cause="unpriced")
            self._is_checked = True
        if not self._caps:
            yield
            return
        try:
            deadline, pause = time.monotonic() + patience, _FIRST_PAUSE
            while not await to_completion(partial(self._admit, patience)):
                if time.monotonic() > deadline:
                    raise ModelError(
                        "The run found no turn to ask the model, because as many requests as its "
                        "spending cap allows at once were under way. Resume it, or raise at_once.",
                        cause="busy",
                    )
                await asyncio.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))
            yield
        finally:
            with contextlib.suppress(JournalError):  # the slot then expires
                await to_completion(partial(self._setup.journal.caps.release, self._run_id))

    def _admit(self, seconds: float) -> bool:
        """Take a slot and check the caps. Returns False if there is no free slot."""
        accounts, at = self._setup.journal.caps, now()
        slots = {account: min(x.at_once for x in caps) for account, caps in self._caps.items()}
        until = at + timedelta(seconds=min(seconds, _LONGEST_HOLD_SECONDS))
        if not accounts.take(self._run_id, slots, at, until):
            return False
        for account, caps in self._caps.items():
            for cap in caps:
                spent = accounts.reached(account, Decimal(cap.limit), cap.per, at)
                if spent is not None:
                    raise ModelError(
                        f"The run's {cap.each} has spent {readable(spent)} in {_period(cap.per)}, "
                        f"and its spending cap is {readable(Decimal(cap.limit))}. "
                        "Resume the run later, or under a higher cap.",
                        cause="cap",
                    )
        return True

    def priced(self, reply: Reply, sent: Sequence[SentRequest]) -> Reply:
        """The reply at the application's own price, if there is one for the model that gave it."""
        prices, cost = self._setup.prices, reply.usage.cost
        names = [*(x.model for x in sent[-1:]), reply.model or self._setup.model.name]
        price = next((prices[name] for name in names if name in prices), None)
        if isinstance(price, Price):
            cost = price.cost(reply.usage)
        elif price and (listing := price_list.named(price)):
            cost = listing.cost(reply.usage, reply.tier)
        elif cost is None:
            return reply
        return replace(reply, usage=replace(reply.usage, cost=dollars(cost)))

    def charges(self, usage: Usage) -> tuple[Charge, ...]:
        """An account is charged once, and keeps the charge for the longest of its windows."""
        return tuple(
            Charge(account, f"{usage.cost:f}", max(cap.per for cap in caps).total_seconds())
            for account, caps in self._caps.items()
            if usage.cost
        )

    def estimate(self, request: Request, written: int, sent: Sequence[SentRequest]) -> Usage:
        """What a request cost that was given up after the model had `written` so many characters.

        No usage is reported for it, and if it were free, stopping runs would get round a cap.
        """
        if not (self._caps and sent) or sent[-1].status:  # the provider turned it away
            return Usage()
        texts = [request.instructions, *(message.text for message in request.messages)]
        read = sum(map(len, [*texts, *(spec.as_json for spec in request.tools)]))
        usage = Usage(read // _CHARACTERS_FOR_A_TOKEN + 1, written // _CHARACTERS_FOR_A_TOKEN + 1)
        listing = price_list.named(sent[-1].model)
        public = replace(usage, cost=listing.cost(usage) if listing else None)
        return self.priced(Reply(usage=public), sent).usage

    def check_is_charged(self, reply: Reply) -> None:
        """Under a cap, even a final answer must have a cost, or short runs would never count."""
        if self._caps and reply.usage.cost is None:
            raise ModelError(
                f"The spending cap cannot be enforced, so a reply of "
                f"{reply.model or self._setup.model.name} was not used. It reported no usage, or "
                "came from a model whose price is unknown. Put that right, then resume.",
                cause="unpriced",
            )


def _account(cap: SpendingCap, principal: Principal | None) -> str:
    """It holds no agent, limit or period, so that changing those keeps what was spent."""
    person = principal.id if principal and cap.each == "principal" else None
    return json.dumps(["cost", tenant_of(principal), person])


def _period(window: timedelta) -> str:
    units = {"day": 86400, "hour": 3600, "minute": 60}
    seconds = window.total_seconds()
    unit = next((unit for unit, size in units.items() if seconds % size == 0), "second")
    count = seconds / units.get(unit, 1)
    return f"the last {unit}" if count == 1 else f"the last {count:g} {unit}s"
