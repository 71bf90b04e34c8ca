"""What Chat Completions servers really send."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail import Agent, events
from handrail.formats import chat
from handrail.formats.wire import Dialect
from handrail.testing import call
from tests.support import provider as server
from tests.support.provider import Raw, error
from tests.support.tools import statuses, weather

LYON, NICE = '{"city": "Lyon"}', '{"city": "Nice"}'


def fragment(arguments, name=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def reply(*calls, finish="tool_calls", **message):
    message["tool_calls"] = [fragment(arguments, "weather", id="same") for arguments in calls]
    return Raw({"choices": [{"message": message, "finish_reason": finish}]})


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def assembled(fragments):
    stream = chat.Stream()
    for event in (*(chunk(tool_calls=[each]) for each in fragments), chunk("stop")):
        stream.add(event)
    return [(each.name, each.arguments) for each in chat.decode(stream.body(), Dialect("x")).calls]


@given(
    st.lists(
        st.tuples(
            st.sampled_from("ab"), st.dictionaries(st.text("k{}"), st.text('{}"'), max_size=2)
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["counted", "zero", "absent"]),
    st.sampled_from(["first", "every", "same", "empty"]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_fragments_are_assembled_however_they_are_numbered(
    calls, indexes, ids, repeat_name, random
):
    expected = [(name, json.dumps(arguments)) for name, arguments in calls]
    queues = []
    for n, (name, text) in enumerate(expected):
        size = random.randint(1, len(text))
        pieces = [""] * random.randint(0, 1) + [
            text[at : at + size] for at in range(0, len(text), size)
        ]
        queues.append(
            [
                fragment(
                    piece,
                    name if repeat_name or not at else None,
                    index={"counted": n, "zero": 0, "absent": None}[indexes],
                    id={
                        "first": None if at else f"c{n}",
                        "every": f"c{n}",
                        "same": "c",
                        "empty": "",
                    }[ids],
                )
                for at, piece in enumerate(pieces)
            ]
        )
    order = [n for n, queue in enumerate(queues) for _ in queue]
    if indexes == "counted" or ids == "every":  # only then can interleaved calls be told apart
        random.shuffle(order)
    arrival = list(dict.fromkeys(order))
    assert assembled([queues[n].pop(0) for n in order]) == [expected[n] for n in arrival]


def test_a_closing_fragment_that_repeats_the_name_is_not_a_second_call():
    fragments = [fragment(text, "pay", index=0, id="a") for text in (LYON, "")]
    assert assembled(fragments) == [("pay", LYON)]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (reply(LYON, NICE, finish="stop"), ["succeeded", "succeeded"]),
        (reply({"city": "Lyon"}), ["succeeded"]),
        (reply(None), ["refused"]),
        (reply("{city: Lyon}", NICE), ["refused", "succeeded"]),
        (reply(LYON, NICE[:-3]), ["refused", "refused"]),
        (reply(LYON, finish="length"), ["refused"]),
        (
            reply(content=f'{{"name": "weather", "parameters": {LYON}}}', finish="stop"),
            ["succeeded"],
        ),
        (
            reply(content=f'<tool_call>{{"name": "weather", "arguments": {LYON}}}</tool_call>' * 2),
            ["succeeded"] * 2,
        ),
        (reply(content=None, finish="stop"), []),
        (reply(content="<think>Hmm", finish="stop"), []),
        (error(400, "Tool call validation failed", code="tool_use_failed"), []),
    ],
)
def test_a_reply_is_judged_by_its_content(response, expected, provider):
    provider.script(response, response, "Done.")
    run = Agent(provider.chat, [weather]).run("Go.")
    assert (run.text, statuses(run)) == ("Done.", expected * 2)


@pytest.mark.parametrize(
    "text",
    [
        f'For example: {{"name": "weather", "arguments": {LYON}}}',
        f'{{"name": "weather", "arguments": {LYON}}} is how you would ask.',
        f'{{"name": "Ann", "arguments": {LYON}}}',
        f'<think>{{"name": "weather", "arguments": {LYON}}}</think>No need.',
    ],
)
def test_an_example_is_only_text(text, provider):
    provider.script(text)
    *updates, run = Agent(provider.chat, [weather]).stream("Go.")
    assert (run.text, run.calls) == (text.rpartition("</think>")[2], ())
    assert "".join(u.text for u in updates if isinstance(u, events.TextDelta)) == run.text


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (reply(LYON, finish="content_filter"), "declined"),
        (reply(refusal="I cannot.", finish="stop"), "declined to answer: I cannot."),
        (reply(LYON, finish="insufficient_system_resource"), "broken off"),
        (reply(content="Half", finish="length"), "cut off"),
        (reply(content="Half", finish="model_length"), "filled the context window"),
    ],
)
def test_nothing_runs_from_a_refused_or_broken_reply(response, message, provider):
    provider.script(response)
    run = Agent(provider.chat, [weather]).run("Go.")
    assert (run.status, run.text) == ("failed", "") and message in run.error
    assert "succeeded" not in statuses(run)


@pytest.mark.parametrize(
    ("ending", "message"),
    [([], "ended before"), ([{"error": {"code": 502, "message": "Gone"}}], "Gone")],
)
def test_a_stream_that_breaks_off_is_a_failure(ending, message, provider):
    provider.script(server.events(chunk(tool_calls=[fragment(LYON, "weather", index=0)]), *ending))
    *_, run = Agent(provider.chat, [weather]).stream("Go.")
    assert (run.status, run.calls) == ("failed", ()) and message in run.error


def test_streamed_signatures_go_back_whole(provider):
    signed = {"google": {"thought_signature": "abc"}}
    detail = {"type": "reasoning.text", "index": 0}
    chunks = [
        chunk(reasoning_details=[detail | {"text": "Let "}]),
        chunk(reasoning_details=[detail | {"text": "me", "signature": "s"}]),
        chunk(tool_calls=[fragment(LYON, "weather", id="")]),
        chunk(tool_calls=[{"extra_content": signed}]),
        chunk("stop") | {"usage": {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 9}},
    ]
    provider.script(server.events(*chunks), error(500, "Stop here"))
    *_, run = Agent(provider.chat, [weather]).stream("Go.")
    message = provider.requests[1]["messages"][1]
    assert message["tool_calls"][0]["extra_content"] == signed
    assert message["reasoning_details"] == [detail | {"text": "Let me", "signature": "s"}]
    assert run.usage.output_tokens == 4


def test_mistrals_and_deepseeks_demands(provider, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "key")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    provider.script(
        call("weather", city="Lyon"), error(500, "Down"), call("weather", city="Nice"), "ok", "ok"
    )
    run = Agent(provider.chat, [weather]).run("Go.")
    run = Agent(f"mistral:m@{provider.url}", [weather]).run(
        "Again.", continuing=run, tool_choice="any"
    )
    request = provider.requests[2]
    assert [m["role"] for m in request["messages"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert re.fullmatch("[a-zA-Z0-9]{9}", request["messages"][2]["tool_call_id"])
    assert request["tool_choice"] == "any"
    Agent(f"deepseek:d@{provider.url}", [weather]).run("Once more.", continuing=run)
    said = [m for m in provider.requests[4]["messages"] if m["role"] == "assistant"]
    assert [m["reasoning_content"] for m in said] == [""] * 3
