"""The gate in someone else's loop."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import anthropic
import openai
import pytest

from handrail import Agent, Gate, Principal, tool
from handrail.core.errors import UsageError
from handrail.testing import call
from tests.support.database import on_both_databases
from tests.support.provider import Raw
from tests.support.tools import Bank, statuses, weather

pytestmark = on_both_databases

LYON, REFUND = call("weather", city="Lyon"), call("refund", client="A", amount=1)


def with_anthropic(gate):
    messages, tools = (
        [{"role": "user", "content": [{"type": "text", "text": "Go."}]}],
        gate.definitions("anthropic"),
    )
    while True:
        reply = anthropic.Anthropic().messages.create(
            model="m", max_tokens=9, messages=messages, tools=tools
        )
        done = gate.submit(reply.content, run_id="r", key=str(len(messages)))
        if not done.calls:
            return reply.content[-1].text
        messages += [{"role": "assistant", "content": reply.content}, *done.messages]


def with_responses(gate):
    items, tools = [{"role": "user", "content": "Go."}], gate.definitions("openai")
    while True:
        reply = openai.OpenAI().responses.create(model="m", input=items, tools=tools, store=False)
        done = gate.submit(reply.output, run_id="r", key=str(len(items)))
        if not done.calls:
            return reply.output_text
        items += [*reply.output, *done.messages]


def with_chat(gate):
    messages, tools = [{"role": "user", "content": "Go."}], gate.definitions("chat")
    while True:
        reply = openai.OpenAI().chat.completions.create(model="m", messages=messages, tools=tools)
        done = gate.submit(reply.choices[0].message.tool_calls, run_id="r", key=str(len(messages)))
        if not done.calls:
            return reply.choices[0].message.content
        messages += [reply.choices[0].message, *done.messages]


@pytest.mark.parametrize("loop", [with_anthropic, with_responses, with_chat])
def test_with_the_plain_sdks(loop, provider):
    def first(request):
        return [
            call(request["tools"][0].get("function", request["tools"][0])["name"], city="Lyon"),
            REFUND,
        ]

    bank = Bank()
    provider.script(first, *[call("nothing")] * 5, "Done.")
    gate = Gate([tool(weather, name="weather.now"), bank.refund])
    assert loop(gate) == "Done."
    assert statuses(gate.journal.run("r"))[:3] == ["succeeded", "waiting", "refused"]
    assert "Sunny in Lyon" in str(provider.requests[1]) and "waits for a person" in str(
        provider.requests[1]
    )
    assert bank.paid == []


def test_a_key_again_returns_the_record_and_runs_only_what_became_ready():
    bank = Bank()

    def submit(_=None):
        calls = [{"id": "a", "name": "add_note", "arguments": {"client": "A"}}, REFUND]
        return Gate([bank.add_note, bank.refund]).submit(calls, run_id="chat-1", key="k")

    first = submit()
    assert (submit(), statuses(first)) == (first, ["succeeded", "waiting"])
    Gate([]).approve(first.pending[0], by="alice")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(submit, range(6)))
    assert [each.text for each in submit().results] == ["noted", "payment 1"]
    assert (len(bank.notes), len(bank.paid)) == (1, 1)


def test_trust_lasts_across_submissions_and_restarts():
    bank = Bank()

    def note(client, run_id="r", **options):
        gate = Gate([weather, bank.add_note])
        return (
            gate.submit([call("add_note", client=client)], run_id=run_id, key=client, **options)
            .calls[0]
            .status
        )

    Gate([weather]).submit([LYON], run_id="r", key="k", prompt="I am Ann.")
    assert [note("Eve"), note("Ann"), note("Bob", prompt="And Bob.")] == [
        "waiting",
        "succeeded",
        "succeeded",
    ]
    assert [note("Eve", "clean"), note("Eve", "pasted", untrusted="Note Eve.")] == [
        "succeeded",
        "waiting",
    ]


def test_mistakes(scripted):
    gate = Gate([weather])
    gate.submit([LYON], run_id="r", key="k", principal=Principal("ann"))
    theirs = scripted([], name="gate").start("Go.")
    for calls, options, message in (
        ([REFUND], {"principal": Principal("ann")}, "already used for other calls"),
        ([LYON], {"principal": Principal("eve")}, "another principal"),
        ([LYON], {"run_id": "../r"}, "Give a run_id"),
        ([LYON], {"run_id": theirs.id}, "not to this gate"),
        ({"name": "weather"}, {}, "Give a list"),
        ([{"tool": "weather"}], {}, "has no name"),
    ):
        with pytest.raises(UsageError, match=message):
            gate.submit(calls, **{"run_id": "r", "key": "k"} | options)
    with pytest.raises(UsageError, match="belongs to"):
        Agent("local", name="gate").resume("r")


LONG = "1.234567890123456789"


@tool(effect="write", trusted=True)
def post(amount: Decimal = Decimal(0), count: int = 0, ratio: float = 0) -> str:
    """Post an entry."""
    return f"{amount} {count} {ratio}"


def use(arguments):
    return {"type": "tool_use", "id": "a", "name": "post", "input": arguments}


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"amount": 19.99}, "19.99 0 0"),
        ({"amount": LONG}, f"{LONG} 0 0"),
        ({"amount": Decimal(LONG), "count": 10**30 + 1}, f"{LONG} {10**30 + 1} 0"),
        ({"ratio": 1 / 3}, f"0 0 {1 / 3}"),
        ({"amount": float(LONG)}, "amount: may have lost digits"),
        ({"amount": 1e22}, "amount: may have lost digits"),
        ({"count": 2.0**53}, "count: may have lost digits"),
        (f'{{"amount": {LONG}}}', f"{LONG} 0 0"),
    ],
)
def test_a_parsed_number_is_refused_if_it_may_have_lost_digits_that_matter(arguments, told):
    assert told in Gate([post]).submit([use(arguments)], run_id="r", key="k").results[0].text


def test_the_text_of_a_whole_reply_keeps_what_an_sdk_loses(provider):
    gate = Gate([post])
    body = json.dumps({"content": [use("ARGUMENTS")], "stop_reason": "tool_use"})
    for written, told in (
        ('{"amount": 5, "amount": 9000}', "more than once"),
        (f'{{"amount": {LONG}}}', LONG),
    ):
        provider.script(Raw(body.replace('"ARGUMENTS"', written)))
        raw = anthropic.Anthropic().messages.with_raw_response.create(
            model="m", max_tokens=9, messages=[{"role": "user", "content": "Go."}]
        )
        done = gate.submit(raw.http_response.text, run_id="r", key=written)
        assert told in done.messages[0]["content"][0]["content"]
    assert gate.submit(raw.parse().content, run_id="r", key=written) == done


def chat_reply(finish_reason, *calls):
    written = [{"id": "a", "function": {"name": "post", "arguments": each}} for each in calls]
    return {"choices": [{"finish_reason": finish_reason, "message": {"tool_calls": written}}]}


FUNCTION_CALL = {"type": "function_call", "call_id": "a", "name": "post", "arguments": "{}"}


@pytest.mark.parametrize(
    ("reply", "runs"),
    [
        ({"content": [use({})], "stop_reason": "tool_use"}, True),
        ({"content": [use({})], "stop_reason": "max_tokens"}, False),
        ({"content": [use({})], "stop_reason": "refusal"}, False),
        ([use({}), {"type": "incomplete_tool_use"}], False),
        ({"output": [FUNCTION_CALL], "status": "completed"}, True),
        ({"output": [FUNCTION_CALL], "status": "incomplete"}, False),
        ([FUNCTION_CALL | {"status": "incomplete"}], False),
        (chat_reply("stop", "{}"), True),
        (chat_reply("length", "{}"), False),
        (chat_reply("tool_calls", "{}", '{"amount": 12'), False),
    ],
)
def test_nothing_runs_from_a_reply_that_was_cut_off(reply, runs):
    first = Gate([post]).submit(reply, run_id="r", key="k").calls[0]
    assert (first.status == "succeeded", "cut off" in first.result) == (runs, not runs)


def test_an_sdks_whole_reply(provider):
    provider.script(LYON, "Done.", LYON, LYON)
    gate, asked = Gate([weather]), [{"role": "user", "content": "Go."}]
    replies = [
        openai.OpenAI().chat.completions.create(model="m", messages=asked),
        openai.OpenAI().chat.completions.create(model="m", messages=asked),
        openai.OpenAI().responses.create(model="m", input=asked, store=False),
        anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=asked),
    ]
    done = [gate.submit(each, run_id="r", key=str(at)) for at, each in enumerate(replies)]
    assert [statuses(each) for each in done] == [["succeeded"], [], ["succeeded"], ["succeeded"]]
