"""A conversation's earlier turns are read once, and give what reading them afresh would."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, File, Gate, Journal, Tool
from handrail.core.errors import ContextOverflow, FilesRefused
from handrail.core.family import Lineage
from handrail.core.messages import Opaque, Reply
from handrail.journal import conversations, store
from handrail.testing import ScriptedModel, call
from handrail.views import history
from tests.support.tools import weather

LOOK = call("weather", city="Lyon")


@pytest.fixture
def loads(monkeypatch):
    """The id of each run that is read from the journal."""
    found, load = [], store.load
    monkeypatch.setattr(store, "load", lambda cursor, x: found.append(x) or load(cursor, x))
    return found


def test_a_turn_reads_only_the_turn_before_it(scripted, loads):
    agent, run = scripted([weather], *[LOOK, "It is 21 degrees."] * 30), None
    for _ in range(30):
        loads.clear()
        run, before = agent.run("And now?", continuing=run), run
    assert set(loads) == {before.id}
    assert len(agent.model.requests[-1].messages) == 29 * 4 + 3


def test_a_delegation_and_a_submission_read_no_run_again(scripted, loads):
    clerk = scripted([], *["Done."] * 5, name="clerk").as_tool("Chores.")
    scripted([clerk], [call("clerk", task=f"Task {n}.") for n in range(5)], "ok").run("Go.")
    gate = Gate([weather])
    for key in "abc":
        gate.submit([LOOK], run_id="chat", key=key)
    assert loads == ["chat"]
    Gate([weather]).submit([LOOK], run_id="chat", key="from elsewhere")
    assert gate.submit([LOOK], run_id="chat", key="d").calls[0].id == "chat-5"


def test_two_answers_to_one_turn_do_not_see_each_other(scripted):
    agent = scripted([], *["ok"] * 6)
    shared = agent.run("Two.", continuing=agent.run("One."))
    left, right = (agent.run(prompt, continuing=shared) for prompt in ("Left.", "Right."))
    for run, other in ((left, "Right."), (right, "Left.")):
        agent.run("Go on.", continuing=run)
        prompts = [message.text for message in agent.model.requests[-1].messages[::2]]
        assert prompts == ["One.", "Two.", run.start.prompt, "Go on."] and other not in prompts


def test_the_conversations_that_are_held_have_a_bounded_size(scripted, loads, monkeypatch):
    monkeypatch.setattr(conversations, "_MAX_CHARACTERS", 50_000)
    agent = scripted([], *["ok"] * 5)
    first, second = (agent.run("x" * 30_000) for _ in range(2))
    later, _ = (agent.run("And?", continuing=run) for run in (first, second))
    loads.clear()
    agent.run("And?", continuing=later)
    assert first.id in loads


SCAN = Tool.from_schema("scan", "", {}, lambda _: File(b"x", "image/png"), effect="read")
STEPS = st.sampled_from(
    [LOOK, Reply(calls=(call("scan"),), opaque=Opaque("x", "1")), ContextOverflow(), FilesRefused()]
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.lists(STEPS, max_size=3)), max_size=6))
def test_each_request_is_what_the_events_alone_give(turns):
    journal, run = Journal(":memory:"), None

    def checked(step):
        def reply(request):
            latest = journal.run(journal.run_ids()[0])
            afresh = history.shown(latest, Lineage(journal.earlier(latest).turns)).request
            assert request == afresh
            return step

        return reply

    for instructions, steps in turns:
        model = ScriptedModel(*map(checked, [*steps, Reply("ok", opaque=Opaque("x", "2"))]))
        agent = Agent(model, [weather, SCAN], instructions=instructions, journal=journal)
        run = agent.run("Go.", continuing=run)
