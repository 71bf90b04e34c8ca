"""The earlier calls and the state of a conversation, read from its runs for a `Context`."""

import json
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from types import MappingProxyType
from typing import Any, cast

from handrail.core import family
from handrail.core.errors import UsageError
from handrail.core.events import StateChanges
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.values import small_json
from handrail.text import notices
from handrail.tools.arguments import with_decimals
from handrail.tools.context import Calls, EarlierCall
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool

_State = dict[str, tuple[datetime, str | None]]
"""When each key was last changed, and to what JSON."""


class Reader:
    """Gives an earlier call's arguments, in the types of its tool."""

    def __init__(self, tools: Mapping[str, Tool[..., Any]]) -> None:
        self.tools = dict(tools)
        """Those of the agent, and of every agent that it can call."""
        for tool in (queue := list(tools.values())):
            queue += tool.inner_tools
            self.tools.setdefault(tool.name, tool)

    def __call__(self, call: Call) -> Mapping[str, Any]:
        try:
            return self.tools[call.name].values(call.arguments_json)
        except Exception:  # the tool is gone or has changed, or its validator looks at the time
            return dict(with_decimals(call.arguments))


@dataclass(frozen=True)
class Conversation:
    earlier: Lineage
    read: Reader
    known: dict[str, EarlierCall] = field(default_factory=dict)
    """The calls of the present turn that were already read, since reading one takes a while."""

    def calls(self, run: Run, call: Call) -> Calls:
        """Those that were asked for before `call`, and any later one that has started first."""
        place = run.place(call.id)
        own = (*run.calls[:place], *[x for x in run.calls[place + 1 :] if x.attempt])
        others = [*family.relatives(run, self.earlier), *list(run.tree())[1:]]
        beside = [x for each in others for x in each.calls]
        for turn in self.earlier.meanwhile or ():
            made = (x for each in turn.tree() for x in each.calls)
            beside += (x for x in made if x.attempt or _moment(x) <= _moment(call))
        found = _in_order([*beside, *own]) if beside else own
        known = self.known
        for each in [x for x in found if x.id not in known or known[x.id]._call is not x]:
            known[each.id] = EarlierCall(each, self.read)
        past = self.earlier.reduce_told(_with_calls, dict[str, EarlierCall](), self.read)
        present = [known[each.id] for each in found if _is_told(each)]
        if self.earlier.meanwhile:  # some of these are newer states of past calls
            past, present = past | {each.id: each for each in present}, []
        calls = Calls((*past.values(), *present))
        calls.tools = self.read.tools
        return calls

    def state(self, run: Run) -> dict[str, Any]:
        """A fresh copy of the state."""
        state = self.earlier.reduce_told(_with_state, _State(), amend=_with_newer_state)
        state = state | _latest([*family.relatives(run, self.earlier), *run.tree()])
        for turn in self.earlier.meanwhile or ():
            state = _with_newer_state(state, turn)
        return {key: json.loads(text) for key, (_, text) in state.items() if text is not None}

    def read_only(self, run: Run) -> MutableMapping[str, Any]:
        """The state for a rule, which gets an error if it tries to set a key."""
        return cast(MutableMapping[str, Any], MappingProxyType(self.state(run)))


def changes(before: Mapping[str, Any], after: Mapping[str, Any], secrets: Secrets) -> StateChanges:
    """What a tool has changed in the state. Raises UsageError if that cannot be stored."""
    if after == before:
        return ()
    old, new = (
        {key: json.dumps(value) for key, value in each.items()}
        for each in (before, small_json(after, "context.state"))
    )
    if secrets.removed_from(whole := json.dumps(dict(after))) != whole:
        raise UsageError("context.state holds a secret, which must not reach the journal.")
    return tuple((key, new.get(key)) for key in old | new if old.get(key) != new.get(key))


def _is_told(call: Call) -> bool:
    """Invalid arguments would let a model make a rule raise, just by having sent them."""
    return bool(call.fingerprint) and call.name not in notices.OWN_TOOLS


def _in_order(calls: list[Call]) -> list[Call]:
    return sorted(calls, key=_moment)


def _moment(call: Call) -> float:
    return call.requested_at.timestamp() if call.requested_at else 0


def _with_calls(past: dict[str, EarlierCall], turn: Run, read: Reader) -> dict[str, EarlierCall]:
    calls = [call for run in turn.tree() for call in run.calls if _is_told(call)]
    calls = _in_order(calls) if turn.delegates else calls
    return past | {call.id: EarlierCall(call, read) for call in calls}


def _with_state(past: _State, turn: Run) -> _State:
    return past | _latest(turn.tree())


def _with_newer_state(past: _State, turn: Run) -> _State:
    """For a turn that overlapped with others, only the clock says which change came last."""
    made = _latest(turn.tree()).items()
    return past | {key: x for key, x in made if key not in past or x[0] > past[key][0]}


def _latest(runs: Iterable[Run]) -> _State:
    """Agents that serve one prompt share the state, and the last change of each key stands."""
    made = [(at, key, text) for run in runs for key, (at, text) in run.state_changes.items()]
    return {key: (at, text) for at, key, text in sorted(made, key=lambda change: change[0])}
