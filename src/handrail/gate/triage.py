"""Sorting the calls that the policy holds: an alarm, a routine wait, or covered by a grant."""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from handrail.core.run import Call
from handrail.core.values import Origin
from handrail.gate.judging import Judge
from handrail.gate.ledger import Draft
from handrail.journal import Journal
from handrail.journal.spending import Balance
from handrail.policy import conditions, grants, provenance, targets
from handrail.policy.default import Verdict
from handrail.policy.targets import Target
from handrail.policy.typed import typed_by_user
from handrail.support.threads import to_completion
from handrail.tools.tool import Tool

_MAX_LOOKED_UP, _MAX_RECORDED = 2000, 100


@dataclass(frozen=True)
class Triage:
    judge: Judge
    journal: Journal

    async def sorted(
        self, draft: Draft, call: Call, tool: Tool[..., Any], verdict: Verdict
    ) -> Verdict:
        """`verdict` with the call's new targets, or else allowing it if a grant covers it."""
        if new := await self._new_targets(draft, call, tool, verdict):
            return verdict._replace(new_targets=new)
        return await to_completion(partial(self._granted, draft, call, verdict))

    async def _new_targets(
        self, draft: Draft, call: Call, tool: Tool[..., Any], verdict: Verdict
    ) -> tuple[Origin, ...]:
        """What nobody typed, listed or approved before, once the model has read untrusted text."""
        run, earlier = draft.run, self.judge.conversation.earlier
        if not provenance.distrust(call, run, earlier):
            return ()

        def is_the_operators(target: Target) -> bool:
            told = typed_by_user(target.value, [run.start.instructions], target.parameter)
            is_choice = conditions.has_choices(target.parameter, tool.spec)
            is_choice |= target.text in conditions.own_words(target.parameter, tool.spec)
            return told == "user" or is_choice or targets.is_listed(target, verdict.directory)

        found = [each for each in targets.watched(call) if not is_the_operators(each)]
        if len(found) > _MAX_LOOKED_UP:
            return tuple(Origin(x.parameter, x.shown, "none") for x in found[-_MAX_RECORDED:])
        origins = provenance.origins(found, call, run, earlier, verdict.listed)
        new = {
            x: origin for x, origin in zip(found, origins, strict=True) if not origin.is_vouched_for
        }
        texts = (run.start.instructions, *provenance.users_words(run, earlier)) if new else ()
        written = targets.written_in(new, texts)
        new = {x: origin for x, origin in new.items() if x.text not in written}
        keys = {
            x: [targets.key(x, call, run, is_personal=each) for each in (False, True)] for x in new
        }
        if new:
            asked = [key for each in keys.values() for key in each]
            known = await to_completion(partial(self.journal.approved_targets, asked))
            new = {x: origin for x, origin in new.items() if known.isdisjoint(keys[x])}
        for function in filter(None, (*verdict.look_ups, tool.directory)):
            listed = await self.judge.look_up(draft, call, function, [each.text for each in new])
            new = {x: origin for x, origin in new.items() if x.text not in listed}
        return tuple(new.values())[:_MAX_RECORDED]

    def _granted(self, draft: Draft, call: Call, verdict: Verdict) -> Verdict:
        if grants.was_rejected(call, earlier := self.judge.conversation.earlier):
            return verdict
        keys = grants.keys(call, draft.run, earlier)
        for granted in self.journal.granting(draft.now, keys):
            if grants.covers(granted, call, draft.run, verdict.rule, verdict.terms, draft.now):
                allowed = verdict._replace(
                    action="allow", reason=grants.reason(granted), rule=grants.RULE
                )
                if not (cost := grants.charge(granted, call)):
                    return allowed
                (charge, limit), spent = cost, self.journal.spent(cost[0].account, None)
                if spent + Decimal(charge.amount) <= limit:
                    draft.balances.append(Balance(charge.account, None, spent))
                    return allowed._replace(charges=(*verdict.charges, charge))
        return verdict
