import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from handrail import Agent, Principal, tool
from handrail.core.errors import ModelError
from handrail.integrations.opentelemetry import instrument
from handrail.testing import call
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
