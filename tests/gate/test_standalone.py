"""The gate in someone else's loop."""

from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from handrail import Agent, Gate, Principal, tool
from handrail.core.errors import UsageError
from handrail.testing import call
from tests.support.database import on_both_databases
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
