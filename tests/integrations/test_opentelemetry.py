import json

import anthropic
import openai
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from handrail import Agent, Grant, Principal, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.integrations.opentelemetry import instrument
from handrail.models import AnthropicModel, OpenAIModel
from handrail.testing import ScriptedModel, call
from tests.support import mailing
from tests.support.tools import Bank, weather


def traced(agent, **options):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    instrument(agent.journal, provider, **options)
    return exporter.get_finished_spans, provider.get_tracer("application")


@pytest.mark.parametrize("content", [False, True])
def test_a_run_that_waits_is_two_stretches_of_spans(content, provider):
    calls = [
        call("refund", client="Secret", amount=1),
        call("weather", city="Secret"),
        call("Secret"),
    ]
    provider.script(calls, "Secret.")
    agent = Agent("anthropic:claude", [Bank().refund, weather], name="shop")
    spans, tracer = traced(agent, content=content)
    with tracer.start_as_current_span("request") as request:
        run = agent.run("Secret?")
    agent.resume(agent.approve(run.pending[0].id, by="alice").id)

    assert [span.name for span in spans()] == [
        *("chat claude", "execute_tool unknown", "execute_tool weather", "invoke_agent shop"),
        *("request", "execute_tool refund", "chat claude", "invoke_agent shop"),
    ]
    chat, refused, read, stretch = spans()[:4]
    assert stretch.parent.span_id == request.context.span_id
    assert {span.parent.span_id for span in (chat, refused, read)} == {stretch.context.span_id}
    assert (
        stretch.start_time <= chat.start_time < chat.end_time <= read.end_time <= stretch.end_time
    )
    assert chat.attributes["gen_ai.provider.name"] == "anthropic"
    assert chat.attributes["gen_ai.usage.input_tokens"] == 100
    assert (refused.attributes["error.type"], refused.status.is_ok) == ("invalid", False)
    used = {key for span in spans() for key in span.attributes if key.startswith("gen_ai")}
    assert used <= {value for value in vars(gen_ai_attributes).values() if isinstance(value, str)}
    assert any("Secret" in span.to_json() for span in spans()) == content


def test_a_span_says_that_its_call_was_an_alarm_or_was_granted():
    payments = [call("pay", to="Ann", amount=each) for each in (1, 2)]
    agent = Agent(ScriptedModel(*payments, *mailing.steps([mailing.EVE])), mailing.TOOLS)
    spans, _ = traced(agent)
    run = agent.resume(agent.approve(agent.run("Pay Ann.").pending[0], by="fay", grant=Grant()))
    agent.reject(run.pending[0], by="fay")
    found = [x.attributes for x in spans() if x.name.startswith("execute_tool")]
    flags = [[x for x in ("alarm", "granted") if f"handrail.call.{x}" in each] for each in found]
    assert flags == [[], ["granted"], [], ["alarm"]]
    assert not any(mailing.EVE in span.to_json() for span in spans())


def test_a_calls_id_is_the_same_in_its_span_and_in_the_messages(scripted):
    agent = scripted(
        [weather], [call("weather", city="Oslo"), call("weather", "{")], "Mild.", "Bye."
    )
    spans, _ = traced(agent, content=True)
    first = agent.run("Weather?")
    agent.run("Thanks.", continuing=first)
    asking, refused, read, answering, stretch, later, _ = (span.attributes for span in spans())
    (reply,) = json.loads(asking["gen_ai.output.messages"])
    assert [part["arguments"] for part in reply["parts"]] == [{"city": "Oslo"}, "{"]
    ids = [read["gen_ai.tool.call.id"], refused["gen_ai.tool.call.id"]]
    assert [part["id"] for part in reply["parts"]] == ids
    shown = json.loads(answering["gen_ai.input.messages"])
    assert [each["role"] for each in shown] == ["user", "assistant", "tool", "tool"]
    assert [each["parts"] for each in shown[2:]] == [
        [{"type": "tool_call_response", "id": wire_id, "response": made.result}]
        for wire_id, made in zip(ids, first.calls, strict=True)
    ]
    assert read["handrail.call.id"] == first.calls[0].id
    assert "gen_ai.tool.call.result" in read and "gen_ai.tool.call.result" not in refused
    assert json.loads(stretch["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Mild."
    assert len(json.loads(later["gen_ai.input.messages"])) == 6
    assert {each["gen_ai.conversation.id"] for each in (asking, read, later)} == {first.id}


KEY = {"api_key": "unused"}
AZURE = KEY | {"azure_endpoint": "https://shop.openai.azure.com", "api_version": "1"}
Provider = gen_ai_attributes.GenAiProviderNameValues


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            lambda: (
                AnthropicModel(
                    "m:0", client=anthropic.AsyncAnthropicBedrock(aws_region="us-east-1", **KEY)
                ).name
            ),
            Provider.AWS_BEDROCK,
        ),
        (
            lambda: (
                AnthropicModel(
                    "m:0",
                    client=anthropic.AsyncAnthropicVertex(
                        region="us-east5", project_id="p", access_token="unused"
                    ),
                ).name
            ),
            Provider.GCP_VERTEX_AI,
        ),
        (
            lambda: OpenAIModel("m:0", client=openai.AsyncAzureOpenAI(**AZURE)).name,
            Provider.AZURE_AI_OPENAI,
        ),
        (
            lambda: "openai:m:0@https://bedrock-mantle.us-east-1.api.aws/openai/v1",
            Provider.AWS_BEDROCK,
        ),
        (lambda: "chat:m:0@https://api.x.ai/v1", Provider.X_AI),
        (lambda: "chat:m:0@https://api.minimax.ai/v1", Provider.OPENAI),
        (lambda: "prompted:mistral:m:0 or openai:other", Provider.MISTRAL_AI),
        (lambda: "gemini:m:0", Provider.GCP_GEMINI),
    ],
)
def test_the_provider_has_its_conventional_name(name, expected):
    model = ScriptedModel("ok")  # it only borrows the name, so nothing is sent
    model.name = name()
    agent = Agent(model, [])
    spans, _ = traced(agent)
    agent.run("Go.")
    assert spans()[0].name == "chat m:0"
    assert {span.attributes["gen_ai.provider.name"] for span in spans()} == {expected.value}


@pytest.mark.parametrize(
    ("stop", "reason"),
    [
        ("complete", "stop"),
        ("truncated", "length"),
        ("declined", "content_filter"),
        ("malformed", "error"),
    ],
)
def test_finish_reasons(stop, reason):
    agent = Agent(ScriptedModel(Reply("Half", stop=stop), "ok"), [])
    spans, _ = traced(agent)
    agent.run("Go.")
    assert spans()[0].attributes["gen_ai.response.finish_reasons"] == (reason,)
    assert spans()[0].status.is_ok == (reason != "error")


def test_a_delegate_is_nested_in_its_caller(scripted):
    clerk = scripted([], "ok", name="clerk")
    agent = scripted([clerk.as_tool("Does chores.")], call("clerk", task="Go."), "ok")
    spans, _ = traced(agent)
    agent.run("Go.")
    inner, outer = (span for span in spans() if span.name.startswith("invoke_agent"))
    assert inner.parent.span_id == outer.context.span_id


def test_a_tenants_journal_traces_only_that_tenant(scripted):
    agent = scripted([], "ok", "ok")
    spans, _ = traced(agent.using(journal=agent.journal.of_tenant("acme")))
    for tenant in ("acme", "bolt"):
        agent.run("Go.", principal=Principal("ann", tenant=tenant))
    assert [span.attributes.get("handrail.tenant") for span in spans()] == [None, "acme"]


def test_a_reader_that_raises_does_not_stop_the_run(scripted, caplog):
    agent = scripted([], "ok")
    agent.journal.subscribe(lambda run, events: 1 / 0)
    assert agent.run("Go.").text == "ok"
    assert "A reader of events failed" in caplog.text


def test_a_tools_own_spans_are_inside_the_agents(scripted):
    @tool(effect="read")
    def query() -> None:
        tracer.start_span("SELECT").end()

    agent = scripted([query], call("query"), ModelError("Down."))
    spans, tracer = traced(agent)
    agent.run("Go.")
    by_name = {span.name: span for span in spans()}
    assert by_name["SELECT"].parent.span_id == by_name["invoke_agent agent"].context.span_id
    assert not by_name["invoke_agent agent"].status.is_ok
