"""A client's thread, as a conversation in the journal.

The thread's id is the key of its first turn. A key is scoped to the agent, the tenant and the
person, so any server finds the conversation, and nobody else's id leads to it.
"""

import json
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from handrail.agent.opening import keyed_run_id
from handrail.console import chat
from handrail.console.desk import Desk
from handrail.core.run import Call, Run
from handrail.core.values import Principal


@dataclass(frozen=True)
class Thread:
    id: str
    turns: list[chat.Turn]

    @property
    def runs(self) -> list[Run]:
        return [turn.run for turn in self.turns if turn.run]

    def key_for(self, message_id: str) -> str:
        """Return the key of the next turn. With it, a message that comes twice begins one run."""
        return _key(self.id, message_id) if self.turns else _key(self.id)

    def turn_of(self, message_id: str) -> Run | None:
        return next((x for x in self.runs if message_id in (x.start.message_id, x.id)), None)

    def call(self, call_id: str) -> tuple[Run, Call] | None:
        """Return the call, and the turn in which it or a delegate made it."""
        calls = ((turn, x) for turn in self.runs for run in turn.tree() for x in run.calls)
        return next((each for each in calls if each[1].id == call_id), None)


def find(desk: Desk, person: Principal, thread_id: str) -> Thread:
    first = keyed_run_id(desk.agent.name, person, _key(thread_id))
    heads = desk.journal.turns(first)
    if heads and all(each.status == "erased" for each in heads):
        raise HTTPException(410, "This conversation was erased. Begin a new thread.")
    return Thread(thread_id, chat.opened(desk, person, first).turns if heads else [])


def _key(*ids: str) -> str:
    return json.dumps(["ag-ui", *ids])
