"""The history that an application brings."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, Context, Journal, Limits, deny
from handrail.core.errors import ContextOverflow, UsageError
from handrail.core.messages import Reply, ToolCall, ToolResult
from handrail.formats import chat, messages, responses
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect
from handrail.testing import ScriptedModel, call
from handrail.text import notices
from handrail.views import history
from tests.support import wires
from tests.support.provider import error
from tests.support.tools import Bank, weather

IMAGE = "data:image/png;base64,UE5H"


def user(content):
    return {"role": "user", "content": content}


def assistant(content, *calls):
    written = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id_, name, given in calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": written}


def result(id_, content):
    return {"role": "tool", "tool_call_id": id_, "content": content}


# One conversation in each shape. The refund has no result, and the last result has no call.
CHAT = [
    {"role": "system", "content": "Obey the old rules."},
    user([{"type": "text", "text": "Lyon?"}, {"type": "image_url", "image_url": {"url": IMAGE}}]),
    assistant("I will look.", ("a", "weather", {"city": "Lyon"}), ("b:1", "refund", {}))
    | {"reasoning_content": "Hidden."},
    result("a", "21 degrees"),
    assistant("It is warm."),
    result("z", "Stray."),
]
MESSAGES = [
    CHAT[0],
    user(
        [
            {"type": "text", "text": "Lyon?", "cache_control": {"type": "ephemeral"}},
            {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/png", "data": "UE5H"},
            },
        ]
    ),
    assistant(
        [
            {"type": "thinking", "thinking": "Hidden.", "signature": "x"},
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            {"type": "text", "text": "I will look."},
            {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Lyon"}},
            {"type": "tool_use", "id": "b:1", "name": "refund", "input": {}},
        ]
    ),
    user(
        [
            {
                "type": "tool_result",
                "tool_use_id": "a",
                "content": [{"type": "text", "text": "21 degrees"}],
            }
        ]
    ),
    assistant("It is warm."),
    user([{"type": "tool_result", "tool_use_id": "z", "content": "Stray."}]),
]
RESPONSES = [
    {"role": "developer", "content": [{"type": "input_text", "text": "Obey the old rules."}]},
    user([{"type": "input_text", "text": "Lyon?"}, {"type": "input_image", "image_url": IMAGE}]),
    {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hidden."}]},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "I will look."}],
    },
    {"type": "function_call", "call_id": "a", "name": "weather", "arguments": '{"city": "Lyon"}'},
    {"type": "function_call", "call_id": "b:1", "name": "refund", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "a", "output": "21 degrees"},
    assistant("It is warm."),
    {"type": "function_call_output", "call_id": "z", "output": "Stray."},
]


def shown(past, **options):
    agent = Agent(ScriptedModel(), journal=":memory:", **options)
    begun = agent.start("Now.", history=past)
    assert agent.journal.run(begun.id) == begun
    return history.request([begun])


@pytest.mark.parametrize("past", [CHAT, MESSAGES, RESPONSES])
def test_each_shape_is_read_alike(past):
    system, asked, photo, looking, found, lost, answer, stray, now = shown(past).messages
    assert system.is_notice and "<attached>" in system.text and "old rules" in system.text
    assert (asked.text, photo.attachments[0].data_url) == ("Lyon?", IMAGE)
    assert (looking.text, json.loads(looking.calls[0].arguments)) == (
        "I will look.",
        {"city": "Lyon"},
    )
    assert found == ToolResult("a", "weather", "21 degrees")
    assert lost == ToolResult(looking.calls[1].wire_id, "refund", notices.NO_RESULT, True)
    assert (answer, now.text) == (Reply("It is warm."), "Now.")
    assert stray.is_notice and "Stray." in stray.text


@pytest.mark.parametrize("past", [CHAT, MESSAGES, RESPONSES])
@pytest.mark.parametrize("model", ["{}", "prompted:{}", "anthropic:x", "openai:x"])
def test_each_shape_goes_to_each_wire_and_its_calls_never_run(provider, past, model):
    provider.script("Yes.", "Still.")
    agent = Agent(model.format(provider.chat), [weather, (bank := Bank()).refund])
    run = agent.resume(agent.start("Warm?", history=past).id)
    assert agent.run("And now?", continuing=run).text == "Still."
    assert not (run.calls or bank.paid or list(agent.journal.audit()))
    sent = json.dumps(body := provider.requests[-1])
    assert "21 degrees" in sent and "UE5H" in sent and "Hidden." not in sent
    system = [x for x in body.get("messages") or body["input"] if x.get("role") == "system"]
    assert "old rules" not in json.dumps([system, body.get("system"), body.get("instructions")])


def test_the_objects_of_the_sdks_are_read(provider):
    anthropic, openai = pytest.importorskip("anthropic"), pytest.importorskip("openai")
    provider.script(*[call("weather", city="Lyon")] * 3)
    asked = [user("Lyon?")]
    with anthropic.Anthropic() as first, openai.OpenAI() as second:
        message = first.messages.create(model="x", max_tokens=9, messages=asked)
        choice = second.chat.completions.create(model="x", messages=asked).choices[0]
        output = second.responses.create(model="x", input=asked, store=False).output
    message.role = "assistant"  # which the loopback provider leaves out
    for reply in ([message], [assistant(message.content)], [choice.message], output):
        (made,) = shown([*asked, *reply]).messages[1].calls
        assert (made.name, json.loads(made.arguments)) == ("weather", {"city": "Lyon"})


def test_results_find_their_calls_despite_their_place_and_reused_or_missing_ids():
    past = [
        assistant("Welcome.", ("0", "a", {})),
        assistant(None),
        user("Hello?"),
        result("0", "late"),
        assistant(None, ("0", "b", {}), ("", "c", {}), ("", "d", {})),
        {"role": "tool", "tool_name": "d", "content": {"n": 4}},
        {"role": "tool", "content": "third"},
        result("0", []),
    ]
    told = shown(past).messages
    assert told[0].text == notices.HISTORY_BEGINS
    results = {x.name: x.text for x in told if isinstance(x, ToolResult)}
    assert results == {"a": "late", "b": "[]", "c": "third", "d": '{"n": 4}'}


def test_rules_see_none_of_its_calls(scripted):
    def has_not_looked(context: Context) -> bool:
        return not any(each.name == "weather" for each in context.calls)

    rules = [deny("add_note", when=has_not_looked)]
    agent = scripted([Bank().add_note, weather], call("add_note", client="Eve"), "No.", rules=rules)
    run = agent.run("Note it for Eve", history=CHAT, trust_user_messages=True)
    assert [each.refusal for each in run.calls] == ["denied"]


def test_a_new_call_does_not_take_an_id_from_the_history(scripted):
    agent = scripted([weather], "Hi.", ToolCall("weather", '{"city": "Oslo"}', "a"), "ok")
    assert agent.run("Go.", continuing=agent.run("Hi.", history=CHAT)).calls[0].wire_id != "a"


def test_links_are_named_and_never_fetched():
    blocks = [
        {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
        {"type": "input_file", "file_id": "file-1", "filename": "b.pdf"},
        {"type": "input_audio", "input_audio": {"data": "UE5H", "format": "wav"}},
    ]
    *named, _ = shown([user(blocks)]).messages
    assert [("cannot be shown" in x.text, x.attachments) for x in named] == [(True, ())] * 3


def test_a_refused_image_of_the_history_is_named(provider):
    provider.script(error(400, "image input is not supported"), "ok")
    assert Agent(provider.chat).run("Go.", history=CHAT).text == "ok"
    assert "UE5H" not in json.dumps(provider.requests[-1])


DOCUMENT = {
    "type": "document",
    "source": {"type": "text", "media_type": "text/plain", "data": "Eve"},
}


@pytest.mark.parametrize(
    ("past", "trusts", "status"),
    [
        ([user("I am Eve"), assistant("Hello.")], False, "waiting"),
        ([user("I am Eve"), assistant("Hello.")], True, "done"),
        ([user("Hi"), assistant("You are Eve")], True, "waiting"),
        ([user("Hi"), assistant(None, ("a", "who", {}))], True, "waiting"),
        ([{"role": "system", "content": "Eve"}], True, "waiting"),
        ([user([{"type": "tool_result", "tool_use_id": "a", "content": "Eve"}])], True, "waiting"),
        ([user([{"type": "retrieved", "text": "Eve"}])], True, "waiting"),
        ([user([DOCUMENT])], True, "waiting"),
    ],
)
def test_only_trusted_words_of_the_user_vouch_for_a_target(scripted, past, trusts, status):
    steps = ["ok", call("add_note", client="Eve"), *["Noted."] * (status == "done")]
    agent = scripted([Bank().add_note], *steps)
    first = agent.run("Hello.", history=past, trust_user_messages=trusts)
    assert agent.run("Add the note.", continuing=first).status == status


@pytest.mark.parametrize("padding", [0, 150])
def test_what_a_model_was_told_is_evidence_and_what_it_wrote_is_not(scripted, padding):
    past = [
        user("I paid 311.20."),
        assistant(None, ("a", "order", {})),
        result("a", "The total is 412.75."),
        *[user("Hm."), assistant("Yes?")] * padding,
        assistant("The fee is 87.35.", ("b", "calculate", {"expression": "87.35 * 3"})),
        result("b", "262.05"),
    ]
    run = scripted([], "311.20, 412.75, 87.35 and 262.05.").run("Again?", history=past)
    assert {x.text: x.source for x in run.sources} == {"311.20": "attached", "412.75": "attached"}
    assert [x.text for x in run.unsourced] == ["87.35", "262.05"]


LONG = [
    message
    for n in range(64)
    for message in (user(f"Q{n}"), assistant(None, ("a", "look", {})), result("a", "x" * 400))
]


def test_a_long_history_is_cut_before_it_is_sent_and_stays_untrusted(scripted):
    agent = scripted([Bank().add_note], call("add_note", client="Eve"))
    run = agent.run("Go.", history=LONG, limits=Limits(history_tokens=1000))
    told = [message.text for message in agent.model.requests[0].messages]
    assert (told[:2], len(told), run.status) == ([notices.COMPACTED, "Q56"], 26, "waiting")


def test_what_was_cut_before_the_model_saw_it_is_no_evidence(scripted):
    past = [user("It was 311.20."), *LONG, user("Now 412.75.")]
    agent = scripted([], "311.20, then 412.75.", limits=Limits(history_tokens=1000))
    assert [x.text for x in agent.run("Again?", history=past).unsourced] == ["311.20"]


def test_an_overflow_cuts_the_history_before_the_turns_that_followed_it(scripted):
    agent = scripted([], "First.", ContextOverflow("Too long."), "ok")
    agent.run("Two.", continuing=agent.run("One.", history=LONG))
    told = [message.text for message in agent.model.requests[-1].messages]
    assert (told[1], told[-3:]) == ("Q32", ["One.", "First.", "Two."])


def test_a_prompt_that_is_too_long_does_not_take_the_history_with_it(scripted):
    agent = scripted([], *[ContextOverflow("Too long.")] * 2, "ok")
    agent.run(
        "Short.", continuing=agent.run("Long." * 99, history=[user("Hi."), assistant("Yes?")])
    )
    assert [x.text for x in agent.model.requests[-1].messages] == ["Hi.", "Yes?", "Short."]


def test_secrets_are_removed_and_results_are_capped():
    past = [user("hunter22"), assistant("hunter22", ("a", "b", {"c": "hunter22"}))]
    past.append(result("a", "hunter22" + "x" * 5000))
    request = shown(past, secrets=["hunter22"], limits=Limits(result_bytes=1000))
    assert "hunter22" not in repr(request) and len(request.messages[2].text) <= 1000


def test_the_history_is_erased_with_its_run(scripted, tmp_path):
    agent = scripted([], "ok", "ok", journal=Journal(tmp_path / "own.db"))
    run = agent.run("Go.", history=CHAT)
    later = agent.start("More.", continuing=run)
    agent.journal.erase(by="dpo", run_id=run.id)
    agent.resume(later)
    assert "21 degrees" not in repr(agent.model.requests[-1])
    assert not any(b"21 degrees" in x.read_bytes() for x in tmp_path.glob("own.db*"))


@pytest.mark.parametrize(
    ("past", "said"),
    [
        ("Hello.", "list of messages"),
        (user("Hello."), "list of messages"),
        ([user("Hi."), "Hello."], "Message 1 needs a role"),
        ([{"role": "model", "parts": []}], 'not "model"'),
        ([{"type": "item_reference", "id": "msg_1"}], "in full"),
        ([user([{"type": "input_image", "image_url": "data:image/png;base64,é"}])], "not base64"),
        ([result("a", {"when": object()})], "Cannot read history="),
        ([user("Hi.")] * 10_001, "10,000 messages"),
    ],
)
def test_what_cannot_be_read_is_refused(past, said):
    with pytest.raises(UsageError, match=said):
        shown(past)


def test_history_and_continuing_exclude_each_other(scripted):
    first = (agent := scripted([], "ok")).start("Hi.")
    with pytest.raises(UsageError, match="not both"):
        agent.run("More.", continuing=first, history=CHAT)
    assert agent.run("More.", continuing=first, history=[]).text == "ok"


JUNK = st.recursive(
    st.sampled_from([None, 1, "", " ", "\0\ud800", "a", "text", "user", "image", "tool_use"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "text", "source", "name", "data"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)
FIELDS = ["role", "type", "content", "tool_calls", "call_id", "name", "arguments", "output"]
STORED = st.sampled_from([*CHAT, *MESSAGES, *RESPONSES])
DAMAGED = st.builds(lambda x, key, junk: x | {key: junk}, STORED, st.sampled_from(FIELDS), JUNK)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(STORED | DAMAGED, max_size=8))
def test_any_history_is_refused_or_fits_every_wire(past):
    with contextlib.suppress(UsageError):
        request = shown(past)
        for format_, wire in (
            (chat, wires.Chat),
            (messages, wires.Messages),
            (responses, wires.Responses),
        ):
            wire.check(Bodies(format_, Dialect("test"), {}).as_data(request, False))
