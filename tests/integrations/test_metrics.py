"""Metrics, through the real SDK and, for the commands, a real exporter."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.semconv._incubating.metrics import gen_ai_metrics

from handrail import Agent, Deferred, Journal, Principal, events, tool
from handrail.core.fold import fold
from handrail.core.messages import Reply
from handrail.core.values import Usage
from handrail.integrations.opentelemetry import instrument_metrics
from handrail.testing import ScriptedModel, call
from tests.support.console import client, start
from tests.support.database import on_both_databases, sql
from tests.support.processes import HANDRAIL, ROOT, handrail, python
from tests.support.provider import error
from tests.support.receivers import Collector
from tests.support.tools import Bank, weather

REFUND = call("refund", client="Secret", amount=1)
STATUS = "handrail.call.status"


class Measured:
    def __init__(self, *journals):
        self.reader = InMemoryMetricReader()
        provider = MeterProvider([self.reader], shutdown_on_exit=False)
        for journal in journals:
            instrument_metrics(journal, provider)

    def points(self):
        data = self.reader.get_metrics_data()
        found = data.resource_metrics[0].scope_metrics[0].metrics if data else ()
        return {each.name: each.data.data_points for each in found}

    def __call__(self, name, *keys, field="value"):
        """The totals that are not zero, by the values of these attributes."""
        totals = {}
        for point in self.points().get(name, ()):
            key = " ".join(point.attributes[each] for each in keys if each in point.attributes)
            totals[key] = totals.get(key, 0) + getattr(point, field)
        return {key: total for key, total in totals.items() if total}


def later(monkeypatch, **delta):
    class Later(datetime):
        now = staticmethod(lambda _: datetime.now(UTC) + timedelta(**delta))

    for module in ("gate.ledger", "integrations.opentelemetry.waits"):
        monkeypatch.setattr(f"handrail.{module}.datetime", Later)


def test_each_thing_is_counted_once_and_no_text_is_kept(provider):
    cities = [call("weather", city=each) for each in ("Secret", "Atlantis")]
    provider.script([*cities, call("Secret")], REFUND, error(400, "Secret"), "Secret.")
    agent = Agent("anthropic:claude", [Bank().refund, weather], name="shop")
    measured = Measured(agent.journal, agent.journal, agent.journal.of_tenant("Secret"))
    run = agent.resume(agent.run("Secret?", principal=Principal("Secret", tenant="Secret")))
    assert measured("handrail.waits.open", STATUS, "gen_ai.tool.name") == {"waiting refund": 1}
    agent.approve(run.pending[0], by=Principal("Secret2", ["approve"], "Secret"))
    assert [agent.resume(run.id).status for _ in range(3)] == ["failed", "done", "done"]

    assert measured("handrail.calls", "gen_ai.tool.name", STATUS, "handrail.call.refusal") == {
        "weather succeeded": 1,
        "weather failed": 1,
        "unknown refused invalid": 1,
        "refund succeeded": 1,
    }
    assert measured("handrail.tool.duration", STATUS, field="count") == {
        "succeeded": 2,
        "failed": 1,
    }
    assert measured("handrail.runs", "handrail.run.status") == {"failed": 1, "done": 1}
    assert measured("handrail.model.requests", "error.type") == {"": 3, "400": 1}
    assert measured("gen_ai.client.operation.duration", field="count") == {"": 3}
    run = agent.journal.run(run.id)
    assert measured("handrail.run.duration", field="sum") == {"": run.seconds}
    assert measured("gen_ai.client.token.usage", "gen_ai.token.type", field="sum") == {
        "input": run.usage.input_tokens,
        "output": run.usage.output_tokens,
    }
    points = measured.points()
    assert [each.value for each in points["handrail.waits.open"]] == [0] * 4
    assert "Secret" not in measured.reader.get_metrics_data().to_json()
    names = {*points, *(key for some in points.values() for x in some for key in x.attributes)}
    known = [*vars(gen_ai_attributes).values(), *vars(gen_ai_metrics).values()]
    assert [each for each in names if each.startswith("gen_ai") and each not in known] == []
    page = (ROOT / "docs/monitoring.md").read_text()
    assert [each for each in names if f"`{each}`" not in page] == []


def test_an_unknown_cost_is_not_a_cost_of_zero(scripted):
    priced = Reply("ok", usage=Usage(10, 5, cached_tokens=4, cost=Decimal("0.25")))
    agent = scripted([], Reply("ok", usage=Usage(10, 5)), priced)
    measured = Measured(agent.journal)
    agent.run("Go.")
    assert "handrail.model.cost" not in measured.points()
    agent.run("Go.")
    found = [measured(f"handrail.model.{x}")[""] for x in ("cost", "unpriced", "cached_tokens")]
    assert found == [0.25, 1, 4]


def test_a_writer_that_loses_a_race_counts_nothing():
    def overtaken(_):
        run, at = next(quicker.runs()), datetime.now(UTC)
        ending = events.ModelReplied(at, Reply("First."), 1), events.RunFinished(at, "First.")
        quicker.append(fold(ending, run), len(run.events))
        return Reply("Second.", usage=Usage(10, 5, cost=Decimal("0.5")))

    agent, quicker = Agent(ScriptedModel(overtaken)), Journal()
    measured = Measured(agent.journal, quicker)
    assert agent.run("Go.").text == "First."
    assert measured("handrail.runs") == {"": 1}
    assert measured("gen_ai.client.operation.duration", field="count") == {"": 1}
    assert measured("handrail.model.cost") == {"": 0.5}  # the unused reply was paid for too


@on_both_databases
def test_waits_are_read_from_the_journal_and_decisions_are_timed(monkeypatch):
    elsewhere = Agent(ScriptedModel(REFUND, REFUND, REFUND, "ok"), [Bank().refund])
    approved, rejected, forgotten = (elsewhere.run("Go.").pending[0] for _ in range(3))
    agent = elsewhere.using(journal=Journal())
    measured = Measured(agent.journal, Journal())
    assert Measured(Journal().of_tenant("acme"))("handrail.waits.open") == {}
    later(monkeypatch, minutes=30)
    assert measured("handrail.waits.open", STATUS) == {"waiting": 3}
    assert measured("handrail.waits.oldest") == {"": pytest.approx(1800, abs=300)}
    agent.approve(approved, by="alice")
    agent.reject(rejected, by="alice")
    later(monkeypatch, days=100)
    assert measured("handrail.waits.open") == measured("handrail.waits.oldest") == {}
    agent.resume(forgotten.run_id)
    assert measured("handrail.wait.duration", "handrail.wait.outcome", field="sum") == {
        "approved": pytest.approx(1800, abs=300),
        "rejected": pytest.approx(1800, abs=300),
        "expired": (forgotten.expires - forgotten.held_at).total_seconds(),
    }


def test_a_crash_shows_as_unknown_before_anyone_records_it():
    source = """
        import os
        from handrail import Agent, tool
        from handrail.testing import ScriptedModel, call

        @tool(effect="write")
        def pay() -> str:
            "Pay."
            os._exit(9)

        Agent(ScriptedModel(call("pay")), [pay], name="shop").run("Go.")
    """
    python(source, status=9)
    agent = Agent(ScriptedModel(), name="shop")
    measured = Measured(agent.journal)
    assert measured("handrail.waits.open", STATUS) == {"unknown": 1}
    run = agent.resume(agent.resume(next(agent.journal.runs())))
    agent.settle(run.pending[0], outcome="succeeded", by="alice")
    assert measured("handrail.calls.unknown") == measured("handrail.calls") == {"": 1}
    ended = measured("handrail.wait.duration", STATUS, "handrail.wait.outcome", field="count")
    assert ended == {"unknown succeeded": 1}
    assert measured("handrail.waits.open") == measured("handrail.tool.duration") == {}


def test_deferred_work_is_one_call_that_waits_and_may_expire(scripted, monkeypatch):
    @tool(effect="write")
    def ship() -> Deferred:
        """Ship it."""
        return Deferred("parcel")

    agent = scripted([ship], call("ship"))
    measured = Measured(agent.journal)
    (deferred,) = agent.run("Go.").deferred
    assert measured("handrail.waits.open", STATUS) == {"deferred": 1}
    with monkeypatch.context() as patch:
        later(patch, days=1000)
        assert measured("handrail.waits.open", STATUS) == {"unknown": 1}
    agent.complete(deferred.id, result="Sent.")
    assert measured("handrail.calls", STATUS) == {"succeeded": 1}
    assert measured("handrail.tool.duration", STATUS, field="count") == {"deferred": 1}


def test_names_without_end_make_a_bounded_number_of_series(monkeypatch):
    monkeypatch.setattr("handrail.integrations.opentelemetry.metrics._MOST_VALUES", 3)
    measured = Measured(journal := Journal(":memory:"))
    for name in "abcdea":
        Agent(ScriptedModel("ok"), journal=journal, name=name).run("Go.")
    assert measured("handrail.runs", "gen_ai.agent.name") == {"a": 2, "b": 1, "c": 1, "_OTHER": 2}


def test_a_journal_that_cannot_be_read_gives_no_reassuring_zero(scripted):
    measured = Measured(journal := Journal())
    scripted([Bank().refund], REFUND, journal=journal).run("Go.")
    sql("DROP TABLE handrail_calls")
    assert "handrail.waits.open" not in measured.points()


APP = """
from handrail import Agent
from handrail.testing import ScriptedModel
agent = Agent(ScriptedModel("Secret."), name="shop")
"""


def test_serve_exports_what_is_left_when_it_is_stopped():
    Path("app.py").write_text(APP)
    command = [*HANDRAIL, "serve", "--otel", "--agent", "app:agent", "--port", "0", "--json"]
    with Collector() as collector:
        env = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
            try:
                printed = json.loads(server.stdout.readline())
                with client(printed["url"], printed["token"]) as owner:
                    start(owner, "Secret?")
                    assert owner.get("/api/runs?q=Secret").json()["count"] == 1
            finally:
                server.terminate()
    sent = ExportMetricsServiceRequest.FromString(collector.bodies["/v1/metrics"])
    found = {each.name: each for each in sent.resource_metrics[0].scope_metrics[0].metrics}
    assert found["handrail.runs"].sum.data_points[0].as_int == 1
    assert len(found["handrail.waits.open"].gauge.data_points) == 3
    assert b"invoke_agent shop" in collector.bodies["/v1/traces"]
    assert not any(b"Secret" in each for each in collector.bodies.values())


@pytest.mark.parametrize("command", ["worker", "mcp serve"])
def test_a_protocol_that_would_be_ignored_is_refused(command):
    Path("app.py").write_text(APP)
    env = os.environ | {"HANDRAIL_OTEL": "1", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    done = handrail(*command.split(), "--agent", "app:agent", env=env, status=2)
    assert "supports only http/protobuf" in done.stderr
