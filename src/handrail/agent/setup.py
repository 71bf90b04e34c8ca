"""An agent's parts, and the ways into a run: beginning one, and taking one up again."""

import contextlib
import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

from handrail.agent.catalogue import Catalogue
from handrail.agent.grounding import Grounding
from handrail.agent.output import Output, remembered
from handrail.core.errors import KeyReused, UsageError
from handrail.core.events import Earlier, RunResumed, RunStarted
from handrail.core.fold import fold
from handrail.core.run import NO_MODEL, Run, id_of
from handrail.core.values import Limits, Principal, check_principal
from handrail.gate import decisions, upkeep
from handrail.gate.ledger import Draft, Emit, Ledger, now
from handrail.gate.toolset import Toolset
from handrail.journal import Conflict, Journal
from handrail.models import Model
from handrail.support.threads import to_completion
from handrail.text import notices
from handrail.text.strings import clean
from handrail.tools.tool import Tool
from handrail.views import history

DEFAULT_NAME = "agent"


class RunOptions(TypedDict, total=False):
    """What a new run takes, beside its prompt."""

    principal: Principal | None
    """Who is asking. A continued conversation keeps its principal."""
    continuing: Run | str | None
    """The run, or its id, that this prompt follows. If it is unfinished, it is cancelled."""
    tool_choice: str | None
    """`auto`, `any`, `none` or a tool's name. A forced choice holds until a valid call meets it."""
    untrusted: str | Sequence[str]
    """Pasted or attached text. The model reads it, but it does not count as the user's words."""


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

    @property
    def grounding(self) -> Grounding:
        return self.chosen_grounding or ("strict" if self.model.invents else "flag")

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        return self.toolset.tools

    @property
    def limits(self) -> Limits:
        return self.toolset.limits

    def begin(
        self, prompt: str, output: Any, options: RunOptions, served_id: str | None = None
    ) -> Run:
        self.journal.append(run := fold([self.start(prompt, output, None, options, served_id)]), 0)
        return run

    def start(
        self,
        prompt: str | None,
        output: Any,
        deps: object,
        options: RunOptions,
        served_id: str | None = None,
    ) -> RunStarted:
        """A new run's first event. It uses the journal only for a run that it is `continuing`."""
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"A run takes no option {', '.join(sorted(unknown))}.")
        if not isinstance(prompt, str) or not prompt.strip():
            raise UsageError("The prompt must be text, and not empty.")
        principal = options.get("principal")
        check_principal(principal)
        pasted = options.get("untrusted") or ()
        texts = [pasted] if isinstance(pasted, str) else list(pasted)
        if not all(isinstance(text, str) for text in texts):
            raise UsageError("untrusted= takes text, or a list of texts.")
        continuing = options.get("continuing")
        earlier = self._to_continue(continuing, principal) if continuing else None
        principal = principal or (earlier.principal if earlier else None)
        run_id = served_id or secrets.token_hex(8)
        start = self.first_event(run_id, prompt, principal, options.get("tool_choice"))
        pasted = clean(notices.untrusted(texts))
        start = replace(
            start, is_served=bool(served_id), has_deps=deps is not None, untrusted=pasted
        )
        if output is not None:
            start = self._with_output(start, Output(output))
        if earlier:
            earlier = earlier if earlier.is_over else decisions.cancel(self.journal, earlier.id)
            start = replace(start, continues=Earlier(earlier.id, len(earlier.events)))
        return start

    def submit(self, prompt: str, key: str | None, options: RunOptions) -> Run:
        """The key names the run, so the append that begins it can land only once."""
        principal, pasted = options.get("principal"), options.get("untrusted") or ()
        check_principal(principal)
        named = json.dumps([self.name, principal and principal.id, key or secrets.token_hex(16)])
        run_id = hashlib.sha256(named.encode()).hexdigest()[:16]
        if not self.journal.length(run_id):
            with contextlib.suppress(Conflict):
                return self.begin(prompt, None, options, run_id)
        run, continuing = self.journal.run(run_id), options.get("continuing")
        start, texts = run.start, [pasted] if isinstance(pasted, str) else list(pasted)
        asked = (
            clean(prompt),
            clean(notices.untrusted(texts)),
            options.get("tool_choice") or "auto",
        )
        follows = (start.continues and start.continues.run_id) == (continuing and id_of(continuing))
        if asked != (start.prompt, start.untrusted, start.tool_choice) or not follows:
            raise KeyReused(f"This key began run {run_id}, with another request. Use a new key.")
        return run

    def first_event(
        self, run_id: str, prompt: str, principal: Principal | None, choice: str | None = None
    ) -> RunStarted:
        choice, usable = choice or "auto", self.toolset.usable_by(principal)
        if choice not in ("auto", "none", *usable) and not (choice == "any" and usable):
            raise UsageError(
                f'tool_choice must be "auto", "none", "any" or a tool\'s name, and no tool '
                f"that this principal may use matches {choice!r}."
            )
        return RunStarted(
            now(),
            run_id=run_id,
            prompt=clean(prompt),
            agent=self.name,
            model=self.model.name,
            instructions=clean(self.instructions),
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

    async def reopen(self, run: Run, emit: Emit) -> Ledger:
        self.check_owns(run)
        if not run.is_over:  # before the model is paid for a reply that cannot be kept
            await to_completion(partial(self.journal.check_may_append, run.id))

        def resume(draft: Draft) -> None:
            upkeep.recover(draft)
            if not draft.run.is_over and (draft.run.error or draft.run.model != self.model.name):
                draft.add(RunResumed(draft.now, self.model.name))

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

    def _with_output(self, start: RunStarted, output: Output) -> RunStarted:
        if output.spec.name in self.tools:
            raise UsageError(f"Rename your tool {output.spec.name}: typed output needs that name.")
        remembered(start.run_id).append(output)
        return replace(start, tools=(*start.tools, output.spec), output=output.spec)

    def _to_continue(self, continuing: Run | str, principal: Principal | None) -> Run:
        earlier = self.journal.run(id_of(continuing))
        if earlier.start.parent:
            raise UsageError(f"Run {earlier.id} served a tool call. Continue the run that made it.")
        if principal and principal.id != (earlier.principal and earlier.principal.id):
            raise UsageError(
                f"Run {earlier.id} is not {principal.id}'s to continue: it was begun for "
                f"{'another' if earlier.principal else 'no'} principal. Begin a new conversation."
            )
        return earlier
