"""An agent as another agent's tool.

Its task is a run of its own in the caller's journal, so it can wait and resume like any other.
"""

import contextlib
import hashlib
from dataclasses import replace
from functools import partial
from typing import NoReturn

from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.fold import with_delegate
from handrail.core.run import Call, Run
from handrail.core.values import Limits, ToolSpec
from handrail.gate import decisions
from handrail.gate.ledger import Draft, Ledger
from handrail.gate.session import Session
from handrail.journal import Conflict
from handrail.support.threads import to_completion
from handrail.text import notices
from handrail.tools import results
from handrail.tools.options import Options
from handrail.tools.tool import Tool
from handrail.views import failures

_TASK = {"type": "string", "pattern": r"\S", "description": notices.TASK_DESCRIPTION}
_SCHEMA = {"type": "object", "properties": {"task": _TASK}, "required": ["task"]}


class AgentTool(Tool[..., NoReturn]):
    def __init__(self, setup: Setup, name: str, description: str) -> None:
        # Trusted in itself: the policy looks through it, at what the agent has read.
        options: Options = {"effect": "write", "trusted": True}
        super().__init__(ToolSpec(name, description, _SCHEMA), _not_a_function, options)
        self.declaration = replace(self.declaration, delegates=True)
        self.setup = setup
        self.takes_context, self.inner_tools = setup.toolset.takes_context, [*setup.tools.values()]


def _not_a_function(*_: object, **__: object) -> NoReturn:
    raise UsageError(
        "An agent's tool runs only inside another agent. Call the agent's run instead."
    )


async def hand_over(call: Call, caller: Setup, session: Session) -> tuple[Setup, Ledger] | None:
    """The delegate's run, begun or taken up again. None if the gate has stopped the call."""
    journal, setup, emit = caller.journal, _setup_of(call, caller), session.ledger.emit
    run_id = hashlib.sha256(call.id.encode()).hexdigest()[:16]  # the same in every process
    ledger = None
    if call.status == "ready":
        if setup:
            start = setup.first_event(run_id, call.arguments["task"], session.run.principal)
            parent = e.Earlier(session.run.id, len(session.run.events))
            with contextlib.suppress(Conflict):
                ledger = await Ledger.begin(journal, replace(start, parent=parent))
                ledger.emit = emit
        await session.delegate(call, run_id)
    if session.run.call(call.id).status != "delegated":
        if setup:
            await to_completion(partial(decisions.cancel, journal, run_id))
        return None
    if setup is None:
        raise UsageError(f"Run {session.run.id} needs the agent that was its tool {call.name}.")
    return setup, ledger or await setup.reopen(
        await to_completion(partial(journal.run, run_id)), emit
    )


def serving(run: Run, root: Setup) -> Setup:
    """The agent behind `run`, which is `root` or one that it calls."""
    if run.start.parent is None:
        root.check_owns(run)
        return root.within(run.limits)
    caller = root.journal.run(run.start.parent.run_id)
    call = next((call for call in caller.calls if call.delegate_id == run.id), None)
    if setup := call and _setup_of(call, serving(caller, root)):
        return setup
    raise UsageError(f"Run {run.id} belongs to an agent that is no longer one of these tools.")


def _setup_of(call: Call, caller: Setup) -> Setup | None:
    tool = caller.tools.get(call.name)
    return tool.setup.under(caller) if isinstance(tool, AgentTool) else None


async def report(session: Session, call_id: str, delegate: Run) -> None:
    """Record in the caller's run how the delegate's run now stands."""
    await session.ledger.commit(partial(_report, call_id, delegate, session.toolset.limits))


def _report(call_id: str, delegate: Run, limits: Limits, draft: Draft) -> None:
    has_moved = delegate != draft.run.delegate(delegate.id)
    draft.run = with_delegate(draft.run, delegate)
    if draft.run.call(call_id).status != "delegated":
        return
    if delegate.status == "done":
        shown, whole = results.cap(delegate.text, limits.result_bytes, call_id)
        draft.add(e.CallSucceeded(draft.now, call_id, shown, whole=whole))
    elif delegate.status == "cancelled":
        draft.add(e.CallFailed(draft.now, call_id, notices.DELEGATE_CANCELLED))
    elif delegate.error:
        # The caller fails too, and both can be resumed. A new attempt would repeat what was done.
        said = f"Agent {delegate.start.agent} failed: {delegate.error}"
        draft.add(e.RunFailed(draft.now, said, failures.cause_of(delegate)))
    elif has_moved:
        draft.add(e.DelegatePaused(draft.now, call_id))
