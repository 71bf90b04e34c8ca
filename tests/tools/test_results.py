import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import MappingProxyType

import pytest
from pydantic import BaseModel, SecretStr

from handrail import Agent, File, Journal, Limits, Tool, events
from handrail.testing import call


class Login(BaseModel):
    user: str
    password: SecretStr


@dataclass
class Point:
    x: int


class Secretive:
    def __repr__(self):
        return "hunter2"


def returning(value, effect="read"):
    return Tool.from_schema("get", "", {}, lambda _: value, effect=effect)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"ok": True, "none": None, "é": (1, 2)}, {"ok": True, "none": None, "é": [1, 2]}),
        (Login(user="ann", password="hunter2"), {"user": "ann", "password": "**********"}),
        ([Point(1)], [{"x": 1}]),
        (date(2026, 6, 13), "2026-06-13"),
        (Decimal("0.10"), "0.10"),
        (b"\xff\x00a", "_wBh"),
        ({"ratio": float("nan")}, {"ratio": "NaN"}),
        ({"a\ud800": ["b\udfff", Point(1)]}, {"a\ufffd": ["b\ufffd", {"x": 1}]}),
        (None, None),
        ({"a": 1}.keys(), ["a"]),
        (MappingProxyType({"a": 1}), {"a": 1}),
        ([File("é".encode("latin-1"), "text/csv", "a.csv")], ["[file: a.csv]"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_result_is_json(value, expected, scripted):
    run = scripted([returning(value)], call("get"), "ok").run("Go.")
    assert json.loads(run.calls[0].result) == expected


@pytest.mark.parametrize(("effect", "status"), [("read", "failed"), ("write", "succeeded")])
def test_a_result_that_json_cannot_hold_is_never_a_repr(effect, status, scripted):
    run = scripted([returning(Secretive(), effect)], call("get"), "ok").run("Go.")
    assert run.calls[0].status == status
    assert "hunter2" not in run.calls[0].result


def test_a_huge_result_is_cut_for_the_model_and_kept_whole(scripted):
    whole = "é" * 2_500_000 + "end"
    agent = scripted([returning(whole)], call("get"), "ok")
    run = agent.run("Go.")
    shown = agent.model.results[0].text
    assert len(shown.encode()) <= Limits().result_bytes
    assert "5,000,003 bytes" in shown
    stored = [e for e in Journal().run(run.id).events if isinstance(e, events.CallSucceeded)]
    assert stored[0].whole == whole


def test_surrogates_and_nul_are_stored_and_sent_safely(provider):
    provider.script(call("get"), "fine \ud800")
    run = Agent(provider.chat, [returning("a\ud800b\x00c")]).run("Go \udc80.")
    assert provider.requests[1]["messages"][-1]["content"] == "a\ufffdb\ufffdc"
    assert Journal().run(run.id) == run
    assert run.text == "fine \ufffd"
