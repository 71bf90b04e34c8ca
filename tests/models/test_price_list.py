"""Replies at public prices. Each sum is worked out here, from the provider's rates."""

import asyncio
import json
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from handrail import Agent, Limits
from handrail.core.errors import UsageError
from handrail.core.messages import Reply, Request, UserMessage
from handrail.models import (
    AnthropicModel,
    ChatModel,
    OpenAIModel,
    PromptedModel,
    price_list,
    resolve,
)
from tests.formats.test_recordings import FOLDER
from tests.support.provider import Raw, client_at, error, events

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com/v1"
OPENROUTER, BEDROCK = (
    "https://openrouter.ai/api/v1",
    "https://bedrock-runtime.us-east-1.amazonaws.com",
)
GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"
GROQ = "https://api.groq.com/openai/v1"
SONNET = "claude-sonnet-4-5-20250929"
PLAIN = {"prompt_tokens": 1000, "completion_tokens": 100}


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """The list has prices that change by the date and the hour."""
    monkeypatch.setattr(price_list, "_now", lambda: datetime(2026, 11, 2, 12, tzinfo=UTC))


def message(usage, model=SONNET):
    content = [{"type": "text", "text": "Hi."}]
    return {"model": model, "content": content, "stop_reason": "end_turn", "usage": usage}


def completion(usage, **fields):
    choice = {"message": {"content": "Hi."}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": usage, **fields}


def cost_of(kind, name, address, answer, stream=False):
    model, request = (
        kind(name, client=client_at(address, answer)),
        Request("", (UserMessage("Hi"),)),
    )
    return asyncio.run(model.reply(request, [].append if stream else None)).usage.cost


def millionths(amount):
    return Decimal(str(amount)) / 1_000_000


def test_anthropic_counts_its_cache_apart_and_charges_by_lifetime():
    usage = {
        "input_tokens": 1000,
        "cache_read_input_tokens": 20_000,
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
        "output_tokens": 500,
        "output_tokens_details": {"thinking_tokens": 400},
    }
    expected = millionths(1000 * 3 + 20_000 * 0.3 + 2000 * 3.75 + 1000 * 6 + 500 * 15)
    assert cost_of(AnthropicModel, SONNET, ANTHROPIC, message(usage)) == expected
    streamed = events(
        {
            "type": "message_start",
            "message": {"model": SONNET, "usage": usage | {"output_tokens": 1}},
        },
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 500},
        },
    )
    assert cost_of(AnthropicModel, "claude-opus-5-6", ANTHROPIC, streamed, stream=True) == expected


@pytest.mark.parametrize(("fresh", "rates"), [(1000, (3, 0.3, 15)), (1001, (6, 0.6, 22.5))])
def test_cached_input_counts_towards_the_long_context_rate(fresh, rates):
    usage = {"input_tokens": fresh, "cache_read_input_tokens": 199_000, "output_tokens": 100}
    expected = millionths(fresh * rates[0] + 199_000 * rates[1] + 100 * rates[2])
    assert cost_of(AnthropicModel, SONNET, ANTHROPIC, message(usage)) == expected


def test_each_request_has_its_own_rate_however_long_the_run():
    first = message({"input_tokens": 150_000, "output_tokens": 0}) | {"content": []}
    client = client_at(ANTHROPIC, first, message({"input_tokens": 150_000, "output_tokens": 0}))
    run = Agent(AnthropicModel(SONNET, client=client), limits=Limits(cost=5)).run("Hi")
    assert (run.steps, run.usage.cost) == (2, millionths(300_000 * 3))


def test_fast_mode_costs_more():
    body = message({"input_tokens": 1000, "output_tokens": 100, "speed": "fast"}, "claude-opus-5-6")
    assert cost_of(AnthropicModel, "claude-opus-5-6", ANTHROPIC, body) == millionths(8000 + 4000)


@pytest.mark.parametrize(("tier", "times"), [("default", 1), ("flex", 0.5), ("priority", 2.5)])
def test_openai_counts_its_cache_and_reasoning_inside_the_totals(tier, times):
    expected = millionths((400 * 5 + 600 * 0.5 + 100 * 30) * times)
    about = {"model": "gpt-5.5-2026-04-23", "service_tier": tier}

    def usage(sent, made):
        counts = {f"{sent}_tokens": 1000, f"{sent}_tokens_details": {"cached_tokens": 600}}
        return counts | {f"{made}_tokens": 100, f"{made}_tokens_details": {"reasoning_tokens": 80}}

    response = {"output": [], "usage": usage("input", "output"), **about}
    assert cost_of(OpenAIModel, "gpt-5.5", OPENAI, response) == expected
    whole = completion(usage("prompt", "completion"), **about)
    chunk = whole | {"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}
    assert cost_of(ChatModel, "gpt-5.5", OPENAI, events(chunk), stream=True) == expected


@pytest.mark.parametrize(("region", "rate"), [("us", 3.3), ("global", 3)])
def test_bedrock_has_prices_of_its_own_by_region(region, rate):
    body = message({"input_tokens": 1000, "output_tokens": 0})
    name = f"{region}.anthropic.{SONNET}-v1:0"
    assert cost_of(AnthropicModel, name, BEDROCK, body) == millionths(1000 * rate)


def test_a_reply_is_priced_by_the_model_that_gave_it():
    def cost(served):
        return cost_of(ChatModel, "gpt-5.5", OPENAI, completion(PLAIN, model=served))

    assert cost("gpt-4o-mini") == millionths(1000 * 0.15 + 100 * 0.6)
    assert cost("gpt-5.5-2031-01-01") == millionths(1000 * 5 + 100 * 30)
    assert cost("gpt-5.5-unheard-of") is None
    deployed = completion(PLAIN, model="gpt-4o-mini")
    assert cost_of(ChatModel, "ours", "https://x.openai.azure.com", deployed) == cost("gpt-4o-mini")

    down = ChatModel("gpt-5.5", client=client_at(OPENAI, error(503, "Down")))
    spare = ChatModel("gpt-4o-mini", client=client_at(OPENAI, completion(PLAIN)))
    agent = Agent([down, PromptedModel(spare)], limits=Limits(cost=1))
    assert agent.run("Hi").usage.cost == cost("gpt-4o-mini")


def test_only_openrouter_is_believed_about_cost():
    said = PLAIN | {"cost": 0.25}
    assert cost_of(ChatModel, "a/new", OPENROUTER, completion(said)) == Decimal("0.25")
    own_key = said | {"is_byok": True, "cost_details": {"upstream_inference_cost": 5}}
    assert cost_of(ChatModel, "a/new", OPENROUTER, completion(own_key)) == Decimal("5.25")
    for faulty in (said | {"cost": -1}, said | {"cost": "NaN"}, said | {"is_byok": True}):
        assert cost_of(ChatModel, "a/new", OPENROUTER, completion(faulty)) is None
    assert cost_of(ChatModel, "a/new", "https://llm.example/v1", completion(said)) is None


@pytest.mark.parametrize(
    "address",
    [
        "https://llm.example/v1",
        "https://api.openai.com.example/v1",
        "https://proxy.example/https://api.openai.com/v1",
        "http://api.openai.com/v1",
        "https://gateway.azure-api.net/openai",
    ],
)
def test_a_name_alone_gets_no_public_price(address):
    assert cost_of(ChatModel, "gpt-5.5", address, completion(PLAIN, model="gpt-5.5")) is None
    assert not resolve(f"chat:gpt-5.5@{address}").knows_cost()


def test_a_base_url_variable_takes_the_public_price_away(monkeypatch, provider):
    name = f"anthropic:{SONNET}"
    provider.script("Hi.", "Hi.")
    assert Agent(name).run("Hi").usage.cost is None
    with pytest.raises(UsageError, match=f"price of {name} is unknown"):
        Agent(name).run("Hi", limits=Limits(cost=1))
    run = Agent(name, prices={name: name}).run("Hi", limits=Limits(cost=1))
    assert run.usage.cost == millionths(50 * 3 + 10 * 3.75 + 40 * 0.3 + 10 * 15)
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    assert resolve(name).knows_cost() and resolve("local").knows_cost()
    assert not any(resolve(x).knows_cost() for x in ("anthropic:claude-opus-9", "ollama:qwen3"))


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"total_tokens": 5},
        PLAIN | {"completion_tokens": 10**40},
        PLAIN | {"prompt_tokens_details": {"cached_tokens": 1001}},
    ],
)
def test_counts_that_are_missing_or_impossible_have_no_cost(usage):
    assert cost_of(ChatModel, "gpt-5.5", OPENAI, completion(usage)) is None


def test_a_listed_model_with_a_rate_missing_is_not_free():
    assert cost_of(ChatModel, "gemma-3", GEMINI, completion(PLAIN)) is None


def test_the_embedded_model_is_free(monkeypatch):
    async def generate(*_):
        return Reply("Hi.")

    monkeypatch.setattr(model := resolve("local"), "_generate", generate)
    assert asyncio.run(model.reply(Request("", (UserMessage("Hi"),)))).usage.cost == 0


def test_the_list_is_not_loaded_for_a_local_server(provider):
    provider.script("Hi.")
    program = (
        f"import sys, handrail; assert handrail.Agent({provider.chat!r}).run('Hi').text;"
        "assert 'genai_prices' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.recordings
@pytest.mark.skipif(not FOLDER.exists(), reason="no recordings here")
@pytest.mark.parametrize(
    ("name", "kind", "address", "expected"),
    [
        (
            "anthropic-messages/adaptive_thinking_forced",
            AnthropicModel,
            ANTHROPIC,
            671 * 5 + 55 * 25,
        ),
        ("anthropic-messages/stream_multi_turn", AnthropicModel, ANTHROPIC, 633 * 1 + 75 * 5),
        ("openai-responses/choice_named", OpenAIModel, OPENAI, 68 * 0.25 + 95 * 2),
        ("openai-responses/stream", OpenAIModel, OPENAI, 58 * 5 + 23 * 30),
        ("openai-chat/stream", ChatModel, OPENAI, "16.95"),  # 53 * 0.15 + 15 * 0.6
        ("openai-chat/gemini_empty_call_id", ChatModel, GEMINI, 35 * 1.25 + (109 - 35) * 10),
        # 80 * 0.15 + 256 * 0.075 + 96 * 0.6
        ("openai-chat/groq_error_400_tool_use_failed#2", ChatModel, GROQ, "88.8"),
        ("openai-chat/openrouter_stream", ChatModel, OPENROUTER, "15.45"),
    ],
)
def test_recorded_replies(name, kind, address, expected):
    name, _, place = name.partition("#")
    exchange = json.loads((FOLDER / f"{name}.json").read_text())["exchanges"][int(place or 0)]
    answer, asked = Raw(exchange["response"], 200, exchange["content_type"]), exchange["request"]
    assert cost_of(kind, asked["model"], address, answer, asked.get("stream")) == millionths(
        expected
    )
