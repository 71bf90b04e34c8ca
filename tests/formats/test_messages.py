import json
from decimal import Decimal

import pytest

from handrail import Agent
from handrail.testing import call
from tests.support import wires
from tests.support.provider import Raw, error, events
from tests.support.tools import Bank, statuses, weather

MODEL = "anthropic:claude-sonnet-5-6"
USE = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Lyon"}}
TEXT = {"type": "text", "text": "So far"}


def message(stop, *content):
    return {"content": content, "stop_reason": stop, "usage": {}}


@pytest.mark.parametrize(
    ("body", "status", "calls"),
    [
        (message("end_turn", USE), "done", ["succeeded"]),
        (message("max_tokens", TEXT, USE), "done", ["refused"]),
        (message("model_context_window_exceeded", TEXT), "failed", []),
        (message("refusal", USE), "failed", ["refused"]),
        (message("schema_enforcement_failed", USE), "done", []),
        (message("end_turn"), "done", []),
        (message("stop_sequence", USE), "done", ["succeeded"]),
        (message("not_yet_invented", TEXT), "failed", []),
        (message("not_yet_invented", USE), "failed", []),
        (message("pause_turn", TEXT), "done", []),
    ],
)
@pytest.mark.parametrize("deltas", [False, True])
def test_every_stop_reason(body, status, calls, deltas, provider):
    provider.script(events(*wires.Messages.stream(body)) if deltas else Raw(body), "Done.")
    *_, run = Agent(MODEL, [weather]).stream("Go.", deltas=deltas)
    assert (run.status, statuses(run), run.text) == (status, calls, "Done." * (status == "done"))
    if body["stop_reason"] == "pause_turn":
        assert provider.requests[1]["messages"][-1] == {"role": "assistant", "content": [TEXT]}


@pytest.mark.parametrize(
    "ending",
    [[], [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]],
)
def test_a_stream_that_breaks_off_runs_nothing(ending, provider):
    provider.script(events(*list(wires.Messages.stream(message("tool_use", USE)))[:-2], *ending))
    *_, run = Agent(MODEL, [weather]).stream("Go.")
    assert (run.status, run.calls) == ("failed", ())
    assert ("Overloaded" if ending else "ended before") in run.error


@pytest.mark.parametrize(
    ("written", "expected"),
    [('"amount": 0.10000000000000000001', "waiting"), ('"amount": 1, "amount": 900', "refused")],
)
def test_an_input_object_is_parsed_as_strictly_as_text(written, expected, provider):
    body = json.dumps(
        message("tool_use", USE | {"name": "refund", "input": {"client": "A", "x": 0}})
    )
    provider.script(Raw(body.replace('"x": 0', written)), "Done.")
    bank = Bank()
    agent = Agent(MODEL, [bank.refund])
    run = agent.run("Go.")
    assert statuses(run) == [expected]
    if run.pending:
        agent.resume(agent.approve(run.pending[0].id, by="alice").id)
        assert bank.paid == [("A", Decimal("0.10000000000000000001"))]


def test_the_shared_prefix_and_the_conversation_are_cached(provider):
    provider.script(call("weather", city="Lyon"), "Done.")
    Agent(MODEL, [weather], instructions="Be brief.").run("Go.")
    for request in provider.requests:
        assert "cache_control" in request["system"][-1]
        assert "cache_control" in request["messages"][-1]["content"][-1]
    assert provider.headers[0]["anthropic-version"]


def test_a_flagship_is_asked_in_words_added_to_the_users_message(provider):
    provider.script(call("weather", city="Lyon"), "Done.")
    Agent(MODEL, [weather]).run("Go.", tool_choice="weather")
    for request in provider.requests:
        assert "tool_choice" not in request
        prompt, words = request["messages"][0]["content"]
        assert prompt["text"] == "Go." and "must call the tool weather" in words["text"]


def test_thinking_that_is_refused_after_all_is_dropped(provider):
    refusal = error(400, "messages.1.content.0: The block is bound to a different conversation")
    provider.script(call("weather", city="Lyon"), refusal, "Done.")
    assert Agent(MODEL, [weather]).run("Go.").text == "Done."
    assert ["signature" in str(request) for request in provider.requests] == [False, True, False]
