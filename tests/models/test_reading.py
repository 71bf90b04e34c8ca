"""A reply is read only so far, and with every digit."""

import asyncio
import itertools
import json
import zlib
from decimal import Decimal

import anthropic
import openai
import pytest

from handrail import Agent, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Request, UserMessage
from handrail.formats import chat
from handrail.models import AnthropicModel, ChatModel, OpenAIModel, reading
from handrail.testing import call
from tests.support import wires
from tests.support.provider import Raw, events

REQUEST = Request("", (UserMessage("Go."),))
MODELS = {
    "anthropic": lambda url: AnthropicModel("test"),
    "openai": lambda url: OpenAIModel("test"),
    "chat": lambda url: ChatModel("test", url),
    "own anthropic": lambda url: AnthropicModel("test", client=anthropic.AsyncAnthropic()),
    "own openai": lambda url: OpenAIModel("test", client=openai.AsyncOpenAI()),
}


def endless(piece, status=200, **headers):
    return Raw(itertools.repeat(piece * 1000), status, headers=headers)


def compressed():
    packer = zlib.compressobj(wbits=31)
    while True:
        yield packer.compress(b" " * 10**6) + packer.flush(zlib.Z_SYNC_FLUSH)


ARGUMENTS = {"choices": [{"delta": {"tool_calls": [{"function": {"arguments": "1" * 99}}]}}]}
ENDLESS = {
    "line": lambda: endless(b"data: x"),
    "event": lambda: endless(b"data: x\n"),
    "comments": lambda: endless(b": still here\n\n"),
    "arguments": lambda: endless(events(ARGUMENTS).body.encode()),
    "error": lambda: endless(b"error ", 400),
    "compressed": lambda: Raw(compressed(), headers={"content-encoding": "gzip"}),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ENDLESS)
@pytest.mark.parametrize("on_text", [None, len], ids=["plain", "streamed"])
def test_an_endless_reply_fails_at_the_limit_and_is_not_asked_for_again(
    model, kind, on_text, provider, monkeypatch
):
    monkeypatch.setattr(reading, "MAX_REPLY_BYTES", 100_000)

    async def ask():
        asked = MODELS[model](provider.url)
        for _ in ("the first request", "a later one"):
            provider.script(ENDLESS[kind](), "Fine.")
            with pytest.raises(ModelError, match=r"passed the limit of 0\.1 MB"):
                await asked.reply(REQUEST, on_text)
            assert (await asked.reply(REQUEST, on_text)).text == "Fine."

    asyncio.run(ask())
    assert len(provider.requests) == 4


def test_endless_tiny_events_fail_before_the_limit_in_bytes(provider, monkeypatch):
    monkeypatch.setattr(reading, "MAX_EVENTS", 100)
    provider.script(Raw(events(*[{"choices": []}] * 101).body))
    with pytest.raises(ModelError, match="100 events"):
        asyncio.run(ChatModel("test", provider.url).reply(REQUEST, len))


async def arriving(pieces):
    for piece in pieces:
        yield piece


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_events_are_read_however_they_are_cut(newline, size):
    lines = [
        *('\ufeffdata:{"choices": [{"delta": {"content": "é\u2028"}}]}', ""),
        *(": a comment", "", "", "event: ping", ""),
        *('data: {"choices": [{"delta": {"content": "b"},', 'data: "finish_reason": "stop"}]}', ""),
        *("data: [DONE]", "", "data: not read", "", ""),
    ]
    data, heard = newline.join(lines).encode(), []
    chunks = arriving(data[at : at + size] for at in range(0, len(data), size))
    assert asyncio.run(reading.streamed(chunks, chat.Stream(), heard.append))
    assert heard == ["é\u2028", "b"]


def test_a_server_that_stays_on_the_line_after_the_last_event_is_not_waited_for():
    async def chunks():
        yield b'data: {"choices": [{"finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
        await asyncio.Event().wait()

    assert asyncio.run(reading.streamed(chunks(), chat.Stream(), len))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "event", ['data: {"error": {"message": "Overloaded"}}', "event: error\ndata: Overloaded"]
)
def test_an_error_inside_a_stream_is_a_failure(model, event, provider):
    provider.script(Raw(f"{event}\n\n", content_type="text/event-stream", headers={}))
    with pytest.raises(ModelError, match="answered with an error: Overloaded"):
        asyncio.run(MODELS[model](provider.url).reply(REQUEST, len))


def test_the_other_uses_of_your_own_client_have_no_limit(provider, monkeypatch):
    monkeypatch.setattr(reading, "MAX_REPLY_BYTES", 1000)
    provider.script("Fine.", "x" * 2000)

    async def ask():
        async with openai.AsyncOpenAI() as client:
            await OpenAIModel("test", client=client).reply(REQUEST)
            return await client.responses.create(model="m", input=[{"content": "Go."}], store=False)

    assert len(asyncio.run(ask()).output_text) == 2000


def with_object(wire, is_streamed):
    """A reply whose arguments are the text OBJECT, in the place of a JSON object."""
    body = wire.reply({"messages": []}, "", [call("post")])
    if wire is wires.Chat:
        message = body["choices"][0]["message"]
        message["tool_calls"][0]["function"]["arguments"] = "OBJECT"
        chunks = [{"choices": [{"delta": message, "finish_reason": "tool_calls"}]}]
    else:
        body["content"] = [body["content"][-1] | {"input": "OBJECT"}]
        chunks = [
            {"type": "content_block_start", "index": 0, "content_block": body["content"][0]},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        ]
    return events(*chunks) if is_streamed else Raw(json.dumps(body))


@pytest.mark.parametrize("wire", [wires.Chat, wires.Messages])
@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("written", "told"),
    [
        ('{"amount": 1.234567890123456789}', "Posted 1.234567890123456789."),
        ('{"amount": 5, "amount": 9000}', "amount: is given more than once"),
    ],
)
def test_arguments_sent_as_an_object_lose_nothing(wire, is_streamed, written, told, provider):
    @tool(effect="write")
    def post(amount: Decimal) -> str:
        """Post an entry."""
        return f"Posted {amount}."

    reply = with_object(wire, is_streamed)
    reply.body = reply.body.replace('"OBJECT"', written)
    provider.script(reply, "Done.")
    agent = Agent(provider.chat if wire is wires.Chat else "anthropic:test", [post])
    list(agent.stream("Go.")) if is_streamed else agent.run("Go.")
    assert told in json.dumps(provider.requests[-1])
