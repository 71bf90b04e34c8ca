"""Large results, long conversations and large catalogues."""

import re

import pytest

from handrail import Agent, Limits, Tool, events
from handrail.core.errors import ContextOverflow
from handrail.core.messages import Reply, ToolResult
from handrail.core.values import Usage
from handrail.testing import ScriptedModel, call
from tests.support.tools import Bank, statuses, weather

FULL = ContextOverflow("Too long.")


def city(n):
    return call("weather", city=f"city {n}")


def names(request):
    return [spec.name for spec in request.tools]


def test_the_model_can_page_through_a_whole_result():
    whole = "".join(f"é{n}😀 " for n in range(500))
    pages = []

    def read_on(request):
        text = request.messages[-1].text
        assert len(text.encode()) <= 1000 and "read_result" in names(request)
        page, _, marker = text.partition("\n[Cut")
        pages.append(page)
        if found := re.search(r'call_id="(.*)", offset=(\d+)', marker):
            return call("read_result", call_id=found[1], offset=int(found[2]))
        return "Read."

    model = ScriptedModel(call("long"), *[read_on] * 20)
    long = Tool.from_schema("long", "", {}, lambda _: whole, effect="read")
    assert Agent(model, [long], limits=Limits(result_bytes=1000)).run("Go.").text == "Read."
    assert "".join(pages) == whole
    assert names(model.requests[0]) == ["long"]


def test_another_conversations_result_cannot_be_paged(scripted):
    long = Tool.from_schema("long", "", {}, lambda _: "x" * 50_000, effect="read")
    theirs = scripted([long], call("long"), "ok").run("Go.")
    read = call("read_result", call_id=theirs.calls[0].id, offset=0)
    assert statuses(scripted([long], read, "ok").run("Go.")) == ["failed"]
    assert statuses(scripted([long], read, "ok").run("Go.", continuing=theirs)) == ["succeeded"]


def test_old_runs_go_whole_and_their_trust_state_stays(scripted):
    notes = [call("add_note", client="Ann"), call("add_note", client="Eve")]
    agent = scripted([weather, Bank().add_note], city(1), "One.", "Two.", FULL, notes)
    run = agent.run("Third", continuing=agent.run("Second", continuing=agent.run("I am Ann.")))
    notice, *rest = [message.text for message in agent.model.requests[-1].messages]
    assert "left out" in notice and rest == ["Second", "Two.", "Third"]
    assert any(isinstance(event, events.HistoryCompacted) for event in run.events)
    assert statuses(run) == ["succeeded", "waiting"]


def test_within_a_run_a_call_is_never_parted_from_its_result(scripted):
    agent = scripted([weather], *([city(n), city(-n)] for n in range(1, 5)), FULL, FULL, FULL, "ok")
    run = agent.run("Go.")
    assert run.status == "failed" and "Nothing more can be left out" in run.error
    assert agent.resume(run.id).text == "ok"
    for request, kept in zip(agent.model.requests[4:], (8, 4, 2, 8), strict=True):
        asked = [c.wire_id for m in request.messages if isinstance(m, Reply) for c in m.calls]
        assert asked == [m.wire_id for m in request.messages if isinstance(m, ToolResult)]
        assert len(asked) == kept and "Go." in [message.text for message in request.messages]


def test_a_conversation_is_compacted_before_it_overflows(scripted):
    agent = scripted([], "One.", Reply("Two.", usage=Usage(200_000)), "Three.", "Four.")
    run = None
    for prompt in "abcd":
        run = agent.run(prompt, continuing=run)
    assert [len(request.messages) for request in agent.model.requests] == [1, 3, 4, 6]


@pytest.fixture
def catalogue():
    fillers = [Tool.from_schema(f"filler_{n}", f"Does job {n}.", {}, str) for n in range(200)]
    return [*fillers, weather, Bank().refund]


def test_a_large_catalogue_is_searched(catalogue, scripted):
    steps = [
        call("search_tools", query='"weather" AND (forecasts* NEAR'),
        city(1),
        "Sunny.",
        "Yes.",
    ]
    agent = scripted(catalogue, *steps)
    agent.run("Sure?", continuing=agent.run("Go."))
    assert [names(request) for request in agent.model.requests] == [["search_tools"]] + [
        ["search_tools", "weather"]
    ] * 3


def test_found_tools_pass_the_same_gate_and_their_number_is_bounded(catalogue, scripted):
    searches = [call("search_tools", query=f"{n} {n + 1} {n + 2}") for n in range(0, 30, 3)]
    last = [call("search_tools", query="refunding"), call("search_tools", query="?!")]
    agent = scripted(
        catalogue,
        searches,
        last,
        call("refund", client="A", amount=1),
        limits=Limits(listed_tools=10),
    )
    assert statuses(agent.run("Go."))[-3:] == ["succeeded", "failed", "waiting"]
    assert len(names(agent.model.requests[-1])) == 11 and "refund" in names(
        agent.model.requests[-1]
    )


def test_a_forced_tool_needs_no_search(catalogue, scripted):
    agent = scripted(catalogue, city(1), "ok")
    agent.run("Go.", tool_choice="weather")
    assert names(agent.model.requests[0]) == ["search_tools", "weather"]


def test_a_search_does_not_meet_a_forced_choice(catalogue, scripted):
    agent = scripted(catalogue, call("search_tools", query="weather"), "I guess.", city(1), "ok")
    assert agent.run("Go.", tool_choice="any").text == "ok"


def test_a_run_keeps_its_search_when_the_catalogue_shrinks(catalogue, scripted):
    run = scripted(catalogue).start("Go.")
    later = scripted([weather], call("search_tools", query="weather"), city(1), "ok")
    assert statuses(later.resume(run)) == ["succeeded", "succeeded"]


def within(characters, answer):
    def reply(request):
        return answer if sum(len(m.text) for m in request.messages) < characters else FULL

    return reply


def test_one_oversized_prompt_does_not_cost_the_conversation():
    agent = Agent(ScriptedModel(*[within(1000, "ok")] * 9))
    run = None
    for prompt in ("a", "b", "x" * 2000, "c"):
        run = agent.run(prompt, continuing=run)
    assert [m.text for m in agent.model.requests[-1].messages] == ["a", "ok", "b", "ok", "c"]


def test_results_that_do_not_fit_are_shown_shorter_and_can_be_paged():
    long = Tool.from_schema("long", "", {}, lambda _: "x" * 29_999 + "!", effect="read")
    agent = Agent(ScriptedModel([call("long")] * 3, *[within(20_000, "ok")] * 9), [long])
    run = agent.run("Go.")
    assert run.text == "ok" and "read_result" in names(agent.model.requests[-1])
    reader = ScriptedModel(call("read_result", call_id=run.calls[0].id, offset=29_998), "ok")
    assert Agent(reader, [long]).run("More.", continuing=run).calls[0].result == "x!"
