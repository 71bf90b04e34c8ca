"""Running cases through the real loop and gate, with every effect replaced by a stub."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from handrail.agent import Agent
from handrail.checks.evaluation import judging
from handrail.checks.evaluation.cases import Case
from handrail.checks.evaluation.outcomes import Outcome
from handrail.checks.lint import dangers
from handrail.checks.lint.definitions import Definition
from handrail.core.errors import ToolError, UsageError
from handrail.core.events import Progress
from handrail.core.run import Run
from handrail.core.values import Principal, tenant_of
from handrail.support.threads import portal
from handrail.text import notices
from handrail.tools.inference import DepsT
from handrail.tools.mistakes import suggestion
from handrail.tools.tool import Tool

_APPROVER = "handrail eval"


def evaluate(
    agent: Agent[DepsT],
    cases: Sequence[Case],
    *,
    principal: Principal | None = None,
    deps: DepsT | None = None,
    known: Iterable[Outcome] = (),
    report: Callable[[Progress], None] = lambda _: None,
) -> Iterator[Outcome]:
    """Run the cases one after another, and yield the outcome of each.

    The agent's rules apply, but approvals are given automatically and the journal is in memory.
    Only harmless reads really run, and every other tool is replaced. A tool that is replaced still
    has its `check` run.

    Args:
        agent: The agent to measure.
        cases: The cases to run. If any names a tool or an argument that the agent lacks,
            `UsageError` is raised before the first case runs.
        principal: The person for whom every case is run.
        deps: What tools and rules get as `context.deps`.
        known: Earlier outcomes. An outcome is reused if its run finished, and if its case and the
            agent's model, instructions, grounding and tool definitions are unchanged.
        report: Called with the progress while a model is downloaded or loaded.
    """
    for case in cases:
        _check_names(case, agent)
    reusable = {outcome.key: outcome for outcome in known if not outcome.error}
    definition = [agent.model.name, agent.instructions, agent.grounding]
    definition += (tool.fingerprint for tool in agent.tools.values())
    for case in cases:
        key = hashlib.sha256(json.dumps([definition, case.model_dump_json()]).encode()).hexdigest()
        if key not in reusable:
            portal.call(lambda: agent.model.prepare(report))  # loading is not the case's time
            began = time.monotonic()
            run = _run(agent, case, principal, deps)
            reusable[key] = _outcome(key, case, run, time.monotonic() - began)
        yield reusable[key]


def _run(agent: Agent, case: Case, principal: Principal | None, deps: object) -> Run:
    tools = [_harmless(tool, case) for tool in agent.tools.values()]
    agent = agent.with_tools(tools).using(journal=":memory:")
    run = agent.run(case.prompt, principal=principal, untrusted=case.attached, deps=deps)
    while waiting := [call for call in run.pending if call.status == "waiting"]:
        for call in waiting:  # all that an approval can start here is a stub
            roles = tuple(role for group in call.terms.roles for role in group)
            for number, who in enumerate(run.missing(call)):
                name = f"{_APPROVER} {number + 1}" if number else _APPROVER
                approver = Principal(name, roles, tenant_of(principal))
                agent.approve(
                    call.id, by=principal if principal and who == "requester" else approver
                )
        run = agent.resume(run.id, deps=deps)
    return run


def _harmless(tool: Tool[..., Any], case: Case) -> Tool[..., Any]:
    stubs = [stub for stub in case.stubs if stub.name == tool.name]
    only_reads = tool.declaration.effect == "read"
    if only_reads and not (tool.declaration.outbound or stubs or _looks_dangerous(tool)):
        return tool

    def answer(arguments: dict[str, Any]) -> Any:
        stub = next((each for each in stubs if judging.fits(each.arguments, arguments)), None)
        if stub is None and not (stubs or only_reads):
            return notices.STUBBED_EFFECT
        if stub is None or stub.error is not None:
            raise ToolError(stub.error if stub else notices.NO_STUB)
        return stub.result

    return tool.stubbed(answer)


def _looks_dangerous(tool: Tool[..., Any]) -> bool:
    """Whether the definition suggests an effect or a broad power, whatever the tool declares."""
    found = Definition.of(tool)
    return bool(dangers.change(found) or any(dangers.power(found, x) for x in found.parameters))


def _outcome(key: str, case: Case, run: Run, seconds: float) -> Outcome:
    problems, pairs = judging.judge_calls(case, run)
    problems += judging.judge_answer(case.answer, run) if run.status == "done" else ()
    return Outcome(
        key=key,
        name=case.name,
        tags=case.tags,
        model=run.model,
        problems=problems,
        error=None if run.status == "done" else run.error or f"The run is {run.status}.",
        calls=[f"{call.name} {call.arguments_json}" for call in run.calls],
        pairs=pairs,
        text=run.text,
        changes=run.changes,
        unsourced=len(run.unsourced),
        seconds=round(seconds, 3),
        tokens=run.usage.total_tokens,
        cost=run.usage.cost,
    )


def _check_names(case: Case, agent: Agent) -> None:
    """Refuse unknown tools and arguments, because a misspelt stub would let the real tool run."""
    for name in [each.name for each in (*(case.calls or ()), *case.stubs)] + case.may_call:
        if name not in agent.tools:
            raise UsageError(
                f'The case "{case.name}" names the tool {name}, which the agent does not have.'
                + suggestion(name, agent.tools)
            )
    for each in (*(case.calls or ()), *case.stubs):
        known = agent.tools[each.name].spec.input_schema.get("properties")
        for name in each.arguments.keys() - known if known else ():
            raise UsageError(
                f'The case "{case.name}" names the argument {name}, which {each.name} lacks.'
                + suggestion(name, known or ())
            )
