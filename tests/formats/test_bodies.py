"""A request that is built up round by round is the one that its events amount to."""

import weakref
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, File, Limits, Tool
from handrail.core.errors import ChoiceRefused, ContextOverflow, FilesRefused
from handrail.core.messages import Opaque, Reply, Request, ToolCall, UserMessage
from handrail.core.values import ToolSpec
from handrail.formats import chat, messages, responses
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect
from handrail.models import Model
from handrail.text import exact_json
from handrail.views import history

RESULTS = {"a.b": "é", "long": "word " * 400, "photo": File(b"PNG", "image/png")}
TOOLS = [
    Tool.from_schema(name, "", {}, lambda _, result=result: result, effect="read")
    for name, result in RESULTS.items()
]
CALLS = st.lists(st.sampled_from([*RESULTS, "missing"]).map(ToolCall), max_size=2).map(tuple)
REPLIES = st.builds(
    Reply,
    st.sampled_from(["", "Hm."]),
    CALLS,
    st.sampled_from(["complete", "complete", "paused", "malformed"]),
    opaque=st.sampled_from([None, Opaque("other", "{}")]),
)
FAULTS = st.sampled_from([ContextOverflow, FilesRefused, ChoiceRefused])


class Comparing(Model):
    def __init__(self, steps, format, dialect):
        self.new_bodies = lambda: Bodies(format, dialect, {"model": "m"})
        self.steps, self.bodies = iter(steps), self.new_bodies()

    async def reply(self, request, on_text=None):
        run = self.journal.run(self.journal.run_ids()[0])
        assert request == history.request([*self.journal.earlier(run).turns, run])
        assert self.bodies.as_bytes(request, False) == self.new_bodies().as_bytes(request, False)
        if isinstance(step := next(self.steps, Reply("Done.")), Reply):
            return step
        raise step("No.")


@pytest.mark.parametrize("format", [chat, messages, responses])
@settings(max_examples=40)
@given(
    steps=st.lists(REPLIES | REPLIES | FAULTS, min_size=4, max_size=12),
    instructions=st.sampled_from(["", "Be brief."]),
    choice=st.sampled_from(["auto", "any", "long"]),
    bridges=st.booleans(),
)
def test_each_request_is_as_if_built_anew(format, steps, instructions, choice, bridges):
    model = Comparing(steps, format, Dialect("test", bridges_results=bridges))
    limits = Limits(result_bytes=1500)
    agent = Agent(model, TOOLS, instructions=instructions, journal=":memory:", limits=limits)
    model.journal = agent.journal
    agent.run("Again.", continuing=agent.run("Go.", tool_choice=choice))


@pytest.mark.parametrize("format", [chat, messages, responses])
def test_each_message_and_tool_is_converted_once(format):
    spy, said = mock.Mock(wraps=format), (UserMessage("Go."), Reply("Hm."), UserMessage("On."))
    bodies, specs = Bodies(spy, Dialect("test"), {}), tuple(tool.spec for tool in TOOLS)
    for length in (1, 3, 3):
        bodies.as_bytes(Request("", said[:length], specs), False)
    assert (spy.items.call_count, spy.tool.call_count) == (len(said), len(specs))


def test_a_dropped_conversation_is_not_kept_nor_taken_for_a_later_one():
    class Text(str):
        """A plain str takes no weak reference."""

    bodies = Bodies(chat, Dialect("test"), {})
    for number in range(100):  # the messages get the ids of those that were dropped
        kept = weakref.ref(text := Text(number))
        body = bodies.as_data(Request("", (UserMessage(text),)), False)
        del text
        assert (body["messages"][0]["content"], kept()) == (str(number), None)


def test_a_schema_read_with_exact_numbers_is_sent():
    spec = ToolSpec("pay", "", exact_json.loads('{"properties": {"amount": {"minimum": 0.01}}}'))
    request = Request("", (UserMessage("Go."),), (spec,))
    assert b'"minimum":0.01' in Bodies(chat, Dialect("test"), {}).as_bytes(request, False)
