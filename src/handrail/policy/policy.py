"""The rules and the default policy together: one verdict for each call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from handrail.core.errors import UsageError
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.terms import Escalation, Terms
from handrail.core.values import Charge, Origin, Principal, ToolSpec
from handrail.policy import budgets, default, provenance, targets
from handrail.policy.default import Verdict
from handrail.policy.rules import EVERY_TOOL, Kind, Rule
from handrail.text import notices

APPROVAL_LIFETIME = timedelta(days=7)


class Match(NamedTuple):
    """A rule whose conditions hold for a call, with its name and its reason in words."""

    name: str
    rule: Rule
    reason: str


class PolicyInput(NamedTuple):
    """A valid call, and all that it is judged on."""

    call: Call
    matches: Sequence[Match]
    run: Run
    earlier: Lineage
    spent: budgets.Spent
    now: datetime


@dataclass(frozen=True)
class Policy:
    rules: tuple[tuple[str, Rule], ...] = ()
    """Each with the name that the record gives it."""
    tools: frozenset[str] = frozenset()
    """Rules never reach Handrail's own tools."""

    @classmethod
    def of(cls, rules: Iterable[Rule], specs: Mapping[str, ToolSpec]) -> Self:
        """Raises UsageError for a rule that names a missing tool or argument."""
        named = []
        for number, rule in enumerate([rules] if isinstance(rules, Rule) else rules, start=1):
            if not isinstance(rule, Rule):
                raise UsageError(f"Rule {number} must come from allow, ask, deny or the like.")
            name = rule.scope.get("name") or f"{rule.kind} {', '.join(rule.tools)} (rule {number})"
            for tool in specs if EVERY_TOOL in rule.tools else rule.tools:
                if tool not in specs:
                    known = ", ".join(list(specs)[:20]) or "none"
                    raise UsageError(f'"{name}" names the tool {tool}, but the tools are: {known}.')
                rule.check(specs[tool], specs, f'"{name}"')
            named.append((name, rule))
        return cls(tuple(named), frozenset(specs))

    def under(self, caller: "Policy") -> "Policy":
        """For an agent called as a tool: its caller's restrictions hold, but not its waivers."""
        inherited = (pair for pair in caller.rules if not pair[1].kind.startswith("allow"))
        own = [rule for _, rule in self.rules]  # a rule that both have must not ask for two people
        return replace(self, rules=(*self.rules, *(x for x in inherited if x[1] not in own)))

    def barring(self, tool: str, principal: Principal | None) -> str | None:
        """The rule by which this principal may never use the tool."""
        denials = self._covering("deny", tool, principal)
        return next((name for name, rule in denials if not rule.is_conditional), None)

    def as_offered(self, spec: ToolSpec, principal: Principal | None) -> ToolSpec:
        """A model that also asked for a confirmation in words would make the user say yes twice."""
        if not self._covering("confirm", spec.name, principal):
            return spec
        return replace(spec, description=f"{spec.description}\n{notices.ASKS_BY_ITSELF}".lstrip())

    def covering(self, tool: str, principal: Principal | None) -> list[tuple[str, Rule]]:
        """The rules to try on a call. Denials come first, since one of them settles it."""
        found = self._covering(None, tool, principal)
        return sorted(found, key=lambda pair: pair[1].kind != "deny")

    def judge(self, case: PolicyInput) -> Verdict:
        call, run = case.call, case.run
        matched: dict[Kind, list[Match]] = {}
        for match in case.matches:
            matched.setdefault(match.rule.kind, []).append(match)
        for name, _, reason in matched.get("deny", ()):
            return Verdict("deny", notices.denied(reason), name)

        charges: dict[str, Charge] = {}
        for name, rule, _ in (
            () if call.charges else matched.get("budget", ())
        ):  # a retry is paid for
            sharing = sorted(self.tools) if EVERY_TOOL in rule.tools else rule.tools
            if why := budgets.objection(
                rule, sharing, call, run, case.earlier, case.spent, case.now
            ):
                return Verdict("deny", why, name, cause="budget")
            charge = budgets.charge(rule, call, run, case.earlier)
            other = charges.get(charge.account, charge)  # as of a daily and a monthly budget
            charges[charge.account] = max(charge, other, key=lambda each: each.seconds or 0)

        listed = {value for each in matched.get("allow_targets", ()) for value in each.rule.targets}
        origins: tuple[Origin, ...] = ()
        if call.declaration.targets:
            aimed = list(targets.declared(call))
            origins = tuple(provenance.origins(aimed, call, run, case.earlier, listed))
        verdict = _combined(case, matched, default.decide(call, run, case.earlier, origins))
        deciding = [each.rule for each in matched.get("approvers", ())]
        terms = terms_of(deciding, "confirm" in matched, "ask" in matched)
        if terms.confirm and run.principal is None:
            return Verdict("deny", notices.NOBODY_TO_CONFIRM, matched["confirm"][0].name)
        if verdict.action == "ask" and terms.not_requester and run.principal is None:
            return Verdict("deny", notices.NO_REQUESTER, matched["approvers"][0].name)
        lifetime = min((rule.period for rule in deciding if rule.period), default=APPROVAL_LIFETIME)
        if listed or "directory" in matched:
            directories = [each.rule for each in matched.get("directory", ())]
            verdict = verdict._replace(
                listed=frozenset(listed),
                directory=frozenset(x for rule in directories for x in rule.targets),
                look_ups=tuple(rule.look_up for rule in directories if rule.look_up),
            )
        return verdict._replace(
            terms=terms, lifetime=lifetime, origins=origins, charges=tuple(charges.values())
        )

    def _covering(
        self, kind: Kind | None, tool: str, principal: Principal | None
    ) -> list[tuple[str, Rule]]:
        rules = self.rules if tool in self.tools else ()
        return [
            (name, r) for name, r in rules if kind in (None, r.kind) and r.covers(tool, principal)
        ]


def terms_of(deciding: Sequence[Rule], confirm: bool, asks: bool) -> Terms:
    """Who must say yes under these `approvers` rules, if a `confirm` or an `ask` rule matches."""
    if not (deciding or confirm):
        return Terms()
    # A rule that only sets an expiry, or bars the requester, asks for no further person.
    seats = [x for x in deciding if x.approver_roles or x.count > 1 for _ in range(x.count)]
    return Terms(
        tuple(rule.approver_roles for rule in seats) or (((),) if confirm and asks else ()),
        any(rule.not_requester for rule in deciding),
        confirm,
        tuple(
            Escalation(seat, rule.escalate_to, rule.escalate_after.total_seconds())
            for seat, rule in enumerate(seats)
            if rule.escalate_after
        ),
        max((x.remind_before.total_seconds() for x in deciding if x.remind_before), default=None),
    )


def _combined(case: PolicyInput, matched: dict[Kind, list[Match]], usual: Verdict) -> Verdict:
    if repeat := default.as_repeat(case.call, case.run, case.earlier):
        return repeat  # no rule waives this
    if asking := matched.get("ask"):  # all of them, or a grant for the first would pass the rest
        reasons = dict.fromkeys(x.reason or f'the rule "{x.name}" asks' for x in asking)
        names = dict.fromkeys(x.name for x in asking)
        return Verdict("ask", "; ".join(reasons), " and ".join(names))
    for name, _, reason in matched.get("confirm", ()):
        return Verdict("ask", reason or "the person who asked for it must confirm it", name)
    for name, *_ in matched.get("allow", ()) if usual.action == "ask" else ():
        return Verdict("allow", f'the rule "{name}" waives the approval ({usual.reason})', name)
    return usual
