"""An SDK client of the user's own."""

import asyncio
import json
import os
import sys
from pathlib import Path

import anthropic
import openai
import pytest

from handrail import Agent, events
from handrail.core.errors import UsageError
from handrail.models import AnthropicModel, ChatModel, OpenAIModel
from handrail.testing import call
from tests.support.provider import Raw, error
from tests.support.tools import weather


def azure(origin):
    return openai.AsyncAzureOpenAI(azure_endpoint=origin, api_key="own", api_version="preview")


def vertex(origin):
    return anthropic.AsyncAnthropicVertex(
        base_url=origin, region="eu", project_id="p", access_token="own"
    )


def bedrock(origin):
    return anthropic.AsyncAnthropicBedrock(base_url=origin, aws_region="eu-west-3", api_key="own")


@pytest.mark.parametrize(
    ("kind", "client", "path"),
    [
        (ChatModel, azure, "/openai/deployments/mine/chat/completions?api-version=preview"),
        (OpenAIModel, azure, "/openai/responses?api-version=preview"),
        (
            AnthropicModel,
            vertex,
            "/projects/p/locations/eu/publishers/anthropic/models/mine:rawPredict",
        ),
        (AnthropicModel, bedrock, "/model/mine/invoke"),
    ],
)
def test_a_clouds_client_decides_the_address_and_the_key(kind, client, path, provider):
    provider.script(call("weather", city="Lyon"), "Done.")
    model = kind("mine", client=client(provider.origin), settings={"max_tokens": 77})
    assert Agent(model, [weather]).run("Go.").text == "Done."
    assert provider.paths == [path] * 2
    assert {"own", "Bearer own"} & set(provider.headers[0].values())
    assert provider.requests[0]["max_tokens"] == 77


@pytest.mark.parametrize(
    ("kind", "client"),
    [(ChatModel, azure), (OpenAIModel, azure), (AnthropicModel, vertex), (AnthropicModel, bedrock)],
)
def test_a_clouds_client_streams(kind, client, provider):
    provider.script(call("weather", city="Lyon"), "It is sunny in Lyon.")
    *updates, run = Agent(kind("mine", client=client(provider.origin)), [weather]).stream("Go.")
    pieces = [each.text for each in updates if isinstance(each, events.TextDelta)]
    assert len(pieces) > 1 and "".join(pieces) == run.text == "It is sunny in Lyon."


def test_an_anthropic_profile_signs_in_through_the_sdk_on_any_loop(provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    for folder, content in {
        "configs": {"authentication": {"type": "user_oauth"}},
        "credentials": {"type": "oauth_token", "access_token": "from-the-profile"},
    }.items():
        file = Path(os.environ["ANTHROPIC_CONFIG_DIR"], folder, "default.json")
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(content))
        file.chmod(0o600)
    provider.script("One.", "Two.", Raw("", 307, headers={"location": "/elsewhere"}))
    agent = Agent("anthropic:test")
    assert asyncio.run(agent.arun("Go.")).text == "One."
    assert list(agent.stream("Go."))[-1].text == "Two."
    assert "Redirects are not followed" in agent.run("Go.").error
    assert [each["authorization"] for each in provider.headers] == ["Bearer from-the-profile"] * 3


def test_without_the_sdk_a_missing_key_names_the_extra_for_profiles(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    said = Agent("anthropic:test").run("Go.").error
    assert "Set ANTHROPIC_API_KEY" in said and "pip install 'handrail[anthropic]'" in said


def test_a_blocking_client_is_refused_with_the_name_of_the_right_one():
    with pytest.raises(UsageError, match="AsyncOpenAI"):
        OpenAIModel("mine", client=openai.OpenAI(api_key="own"))


def test_a_key_that_the_client_cannot_send_is_not_recorded(provider):
    client = openai.AsyncOpenAI(api_key="hunter2-key\n", max_retries=0)
    run = Agent(OpenAIModel("mine", client=client)).run("Go.")
    assert run.status == "failed" and "hunter2" not in run.error


def test_one_clouds_reasoning_is_not_sent_to_another(provider):
    provider.script(call("weather", city="Lyon"), error(503, "Down"), "Done.")
    Agent([OpenAIModel("mine", client=azure(provider.origin)), "openai:mine"], [weather]).run("Go.")
    assert ["encrypted_content" in str(each) for each in provider.requests] == [False, True, False]


@pytest.mark.parametrize("name", ["tools", "mcp_servers", "system"])
def test_settings_cannot_go_round_the_gate(name):
    with pytest.raises(UsageError, match=f"{name} cannot be a setting"):
        AnthropicModel("mine", settings={name: []})
