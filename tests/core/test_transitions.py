"""Random sequences of events, of which the fold must accept only the safe ones."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core import events as e
from handrail.core.errors import TransitionError
from handrail.core.fold import fold
from handrail.core.messages import Reply, ToolCall, ToolResult
from handrail.core.values import Declaration, Lease
from handrail.views import history

AT = datetime(2026, 1, 1, tzinfo=UTC)
BEGINNING = [
    e.RunStarted(AT, "r", "Pay.", "agent", "model"),
    e.ModelReplied(AT, Reply(calls=(ToolCall("pay", "{}", "a"), ToolCall("pay", "{}", "b")))),
    e.CallRequested(AT, "r-1", "pay", "{}", "a"),
    e.CallRequested(AT, "r-2", "pay", "{}", "b"),
]


def call_events(call_id):
    return [
        e.CallValidated(AT, call_id, "{}", "f", Declaration()),
        e.CallAllowed(AT, call_id, "why"),
        e.CallHeld(AT, call_id, "why", AT),
        e.CallApproved(AT, call_id, "alice", "b"),
        e.CallRefused(AT, call_id, "rejected", "no"),
        e.CallStarted(AT, call_id, Lease("host", 1, "token", 1)),
        e.CallDelegated(AT, call_id, "other"),
        e.DelegatePaused(AT, call_id),
        e.CallSucceeded(AT, call_id, "yes"),
        e.CallFailed(AT, call_id, "no"),
        e.CallLost(AT, call_id, "why"),
        e.RetryOrdered(AT, call_id, "alice"),
        e.LateOutcome(AT, call_id, "succeeded", "yes"),
    ]


ALL = [
    *call_events("r-1"),
    *call_events("r-2"),
    e.RunFailed(AT, "down"),
    e.RunResumed(AT, "model"),
    e.RunFinished(AT, "answer"),
    e.RunCancelled(AT),
]


def accepts(run, event):
    try:
        return fold([event], run)
    except TransitionError:
        return None


@settings(max_examples=300)
@given(st.data())
def test_no_accepted_sequence_breaks_a_promise(data):
    run = fold(BEGINNING)
    for _ in range(data.draw(st.integers(0, 25))):
        options = [after for event in ALL if (after := accepts(run, event))]
        if not options:
            break
        before, run = run, options[data.draw(st.integers(0, len(options) - 1))]
        for old, new in zip(before.calls, run.calls, strict=True):
            assert (old.status, old.result) == (new.status, new.result) or not old.is_final
        assert not before.is_over or run.status == before.status
        assert not (before.is_over and isinstance(run.events[-1], e.CallStarted))
        assert run.is_over or (run.status == "waiting") == bool(run.pending)
        assert run.status != "done" or not run.open_calls

    assert fold(run.events) == run
    results = [m.wire_id for m in history.request([run]).messages if isinstance(m, ToolResult)]
    assert results == ["a", "b"]
    for call in run.calls:
        permitted = False
        for event in (x for x in run.events if getattr(x, "call_id", None) == call.id):
            if isinstance(event, e.CallStarted | e.CallDelegated):
                assert permitted, "each start needs its own permission"
            if not isinstance(event, e.LateOutcome):
                permitted = isinstance(event, e.CallAllowed | e.CallApproved | e.RetryOrdered)


def test_a_waiting_call_cannot_start():
    run = fold([*BEGINNING, e.CallHeld(AT, "r-1", "why", AT)])
    with pytest.raises(TransitionError, match="r-1 is waiting: CallStarted"):
        fold([e.CallStarted(AT, "r-1", Lease("host", 1, "token", 1))], run)


def test_a_run_cannot_be_changed():
    run = fold([*BEGINNING[:2], e.CallRequested(AT, "r-1", "pay", '{"amount": 1}', "a")])
    run.calls[0].arguments["amount"] = 1000
    assert run.calls[0].arguments == {"amount": 1}
    with pytest.raises(AttributeError):
        run.status = "done"
