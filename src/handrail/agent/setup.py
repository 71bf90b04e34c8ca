"""An agent's parts, and what it takes for them to begin a run or to take one up again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from handrail.agent.catalogue import Catalogue
from handrail.agent.grounding import Grounding
from handrail.core.costs import Price, SpendingCap
from handrail.core.errors import UsageError
from handrail.core.events import RunResumed, RunStarted
from handrail.core.run import NO_MODEL, Run
from handrail.core.values import ChosenLimits, Limits, Principal
from handrail.gate import upkeep
from handrail.gate.ledger import Draft, Emit, Ledger, now
from handrail.gate.toolset import Toolset
from handrail.grounding.actions import EffectTool
from handrail.journal import Journal
from handrail.models import Model
from handrail.support.threads import to_completion
from handrail.text import notices
from handrail.text.strings import clean
from handrail.tools.tool import Tool
from handrail.views import history

DEFAULT_NAME = "agent"


@dataclass(frozen=True)
class Setup:
    name: str
    model: Model
    toolset: Toolset
    catalogue: Catalogue
    instructions: str
    journal: Journal
    origin: str = ""
    chosen_grounding: Grounding | None = None
    prices: Mapping[str, Price | str] = field(default_factory=dict)
    caps: tuple[SpendingCap, ...] = ()

    @property
    def grounding(self) -> Grounding:
        return self.chosen_grounding or ("strict" if self.model.invents else "flag")

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        return self.toolset.tools

    @cached_property
    def effects(self) -> Mapping[str, EffectTool]:
        """The tools that an answer could claim to have used, those of its delegates included."""
        found: dict[str, EffectTool] = {}
        for name, tool in self.tools.items():
            if isinstance(delegate := getattr(tool, "setup", None), Setup):
                found |= delegate.effects
            elif name in self.toolset.effects:
                found[name] = EffectTool.of(tool.spec, tool.declaration.assumed)
        return found

    @property
    def limits(self) -> Limits:
        return self.toolset.limits

    @cached_property
    def delegates(self) -> list["Setup"]:
        inner = (getattr(tool, "setup", None) for tool in self.tools.values())
        return [each for each in inner if isinstance(each, Setup)]

    @cached_property
    def minds_cost(self) -> bool:
        """Whether this agent or a delegate has a cap, a limit on cost or prices of its own."""
        own = self.caps or self.prices or self.limits.dollars is not None
        return bool(own) or any(each.minds_cost for each in self.delegates)

    def under(self, caller: "Setup") -> Self:
        """These parts as they apply when their agent is called as a tool."""
        return replace(
            self,
            journal=caller.journal,
            toolset=self.toolset.under(caller.toolset),
            prices={**caller.prices, **self.prices},
            caps=(*caller.caps, *self.caps),
        )

    def within(self, chosen: ChosenLimits) -> Self:
        """These parts under a run's own limits, and under the model's."""
        changes: dict[str, Any] = dict(chosen)
        cap = self.model.result_bytes
        if cap and cap < changes.get("result_bytes", self.limits.result_bytes):
            changes["result_bytes"] = cap
        if not changes:
            return self
        limits, catalogue = replace(self.limits, **changes), self.catalogue
        if limits.listed_tools != self.limits.listed_tools:
            catalogue = Catalogue(self.tools, limits.listed_tools)
        return replace(self, toolset=replace(self.toolset, limits=limits), catalogue=catalogue)

    def first_event(
        self, run_id: str, prompt: str, principal: Principal | None, choice: str | None = None
    ) -> RunStarted:
        choice, usable = choice or "auto", self.toolset.usable_by(principal)
        if choice not in ("auto", "none", *usable) and not (choice == "any" and usable):
            raise UsageError(
                f'tool_choice must be "auto", "none", "any" or a tool\'s name, and no tool '
                f"that this principal may use matches {choice!r}."
            )
        # A model that `invents` is too small to follow this, and has a protocol of its own.
        has_effects = not (self.model.invents or self.toolset.effects.isdisjoint(usable))
        advice = notices.ASK_TOGETHER if has_effects else ""
        return RunStarted(
            now(),
            run_id=run_id,
            prompt=clean(prompt),
            agent=self.name,
            model=self.model.name,
            instructions=clean("\n\n".join(filter(None, [self.instructions, advice]))),
            tools=self.catalogue.first(choice, usable),
            principal=principal,
            tool_choice=choice,
            origin=self.origin,
        )

    def check_owns(self, run: Run) -> None:
        if run.start.agent != self.name or run.start.model == NO_MODEL:
            raise UsageError(
                f"Run {run.id} belongs to the agent named {run.start.agent!r}, not {self.name!r}. "
                "Resume it with that agent."
            )

    async def reopen(self, run: Run, emit: Emit, limits: ChosenLimits = ()) -> Ledger:
        self.check_owns(run)
        if not run.is_over:  # before the model is paid for a reply that cannot be kept
            await to_completion(partial(self.journal.check_may_append, run.id))

        def resume(draft: Draft) -> None:
            upkeep.recover(draft)
            changed = tuple(limit for limit in limits if limit not in draft.run.limits)
            is_news = changed or draft.run.error or draft.run.model != self.model.name
            if is_news and not draft.run.is_over:
                draft.add(RunResumed(draft.now, self.model.name, changed))

        await (ledger := Ledger(self.journal, run, emit)).commit(resume)
        return ledger

    def check_can_resume(self, run: Run, deps: object) -> None:
        """Going on with the wrong parts would use up an approval, and not do what was approved."""
        # Unnamed agents all share one name, so only their tools tell them apart.
        offered = {spec.name for spec in history.offered(run)} - notices.OWN_TOOLS
        lacking = offered - self.tools.keys()
        missing = [call.name for call in run.open_calls if call.name in lacking]
        if missing and self.name == DEFAULT_NAME and not run.is_over:
            raise UsageError(
                f"Run {run.id} needs the tool {missing[0]}, which this agent does not have. "
                "Resume it with the agent that began it, or cancel it."
            )
        uses_deps = run.start.has_deps and self.toolset.takes_context
        if uses_deps and deps is None and not run.is_over:
            raise UsageError(
                f"Run {run.id} was begun with deps, which are not stored. "
                "Resume it from Python, and pass deps= again."
            )
