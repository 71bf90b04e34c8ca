"""The tool by which a model withdraws a waiting call of its own conversation."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from handrail.agent.continuation import is_left_open
from handrail.core import events as e
from handrail.core.errors import ToolError
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.values import ToolSpec
from handrail.gate import decisions, upkeep
from handrail.gate.ledger import Draft, Ledger
from handrail.journal import Journal
from handrail.text import notices
from handrail.tools.tool import Tool

SPEC = ToolSpec(
    notices.WITHDRAW,
    notices.WITHDRAW_DESCRIPTION,
    {"type": "object", "properties": {"call_id": {"type": "string"}}, "required": ["call_id"]},
)
# It counts as a read, so that it needs no approval: it can only keep an effect from happening.
# It takes no text and gives back none from outside, so it cannot carry anything either way.
_TOOL = Tool(SPEC, str, {"effect": "read", "trusted": True})


def is_offered(run: Run, earlier: Lineage) -> bool:
    """Not where a call is forced, since this one might then be made for want of another."""
    return run.start.tool_choice == "auto" and bool(_unstarted(earlier.open_turns))


def tool(journal: Journal, run: Run, earlier: Lineage) -> Tool[..., Any]:
    return _TOOL.stubbed(partial(_withdraw, journal, run.id, earlier))


def _unstarted(turns: Iterable[Run]) -> dict[str, Call]:
    calls = (call for turn in turns for run in turn.tree() for call in run.open_calls)
    return {call.id: call for call in calls if call.status in ("waiting", "ready")}


def _withdraw(journal: Journal, asker_id: str, earlier: Lineage, arguments: dict[str, Any]) -> str:
    known = _unstarted(earlier.open_turns)
    if (call := known.get(arguments["call_id"])) is None:
        raise ToolError(notices.no_such_waiting_call({x.id: x.name for x in known.values()}))

    def refuse(draft: Draft) -> None:
        upkeep.notice_lapses(draft)
        if (now := draft.run.call(call.id)).status in ("waiting", "ready"):
            rule = f"{SPEC.name} in run {asker_id}"
            draft.add(e.CallRefused(draft.now, call.id, "rejected", notices.WITHDRAWN, rule=rule))
            upkeep.notice_lapses(draft)  # the effects that rested on it
        elif now.status != "refused":
            raise ToolError(notices.TOO_LATE_TO_WITHDRAW)

    (ledger := Ledger(journal, journal.run(call.run_id))).commit_blocking(refuse)
    if not is_left_open(root := journal.root(ledger.run)):
        decisions.cancel(journal, root.id)
    return notices.WAS_WITHDRAWN
