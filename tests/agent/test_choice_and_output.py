import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, field_validator

from handrail import Agent, Tool
from handrail.core.errors import UsageError
from handrail.testing import call
from tests.support.processes import python
from tests.support.provider import error
from tests.support.tools import Bank, statuses, weather

LYON = call("weather", city="Lyon")
REFUND = call("refund", client="A", amount=1)


class Contact(BaseModel):
    name: str
    email: str | None = None

    @field_validator("email")
    @classmethod
    def has_at(cls, value):
        assert value is None or "@" in value, "an address has an @"
        return value


@dataclass
class Price:
    amount: Decimal


class Tree(BaseModel):
    branches: list["Tree"]


def test_the_gate_enforces_a_named_choice(scripted):
    agent = scripted([weather, Bank().refund], REFUND, [LYON, REFUND], REFUND)
    run = agent.run("Go.", tool_choice="weather")
    assert statuses(run) == ["refused", "succeeded", "refused", "waiting"]
    assert [request.tool_choice for request in agent.model.requests] == [
        "weather",
        "weather",
        "auto",
    ]


def test_none_holds_for_the_whole_run(scripted):
    run = scripted([weather], LYON, LYON, "ok").run("Go.", tool_choice="none")
    assert (run.text, statuses(run)) == ("ok", ["refused"] * 2)


def test_a_server_that_refuses_forcing_is_asked_in_words(provider):
    provider.script(error(400, "This model does not support this tool_choice"), LYON, "Done.")
    assert Agent(provider.chat, [weather]).run("Go.", tool_choice="any").text == "Done."
    assert ["tool_choice" in request for request in provider.requests] == [True, False, False]
    (message,) = provider.requests[1]["messages"]
    assert message["content"].startswith("Go.\n\nYou must call one of your tools")


def test_a_server_that_ignores_forcing_is_asked_again_within_bounds(provider):
    provider.script("No.", LYON, "Done.", *["No."] * 4)
    agent = Agent(provider.chat, [weather])
    assert agent.run("Go.", tool_choice="weather").text == "Done."
    assert "must call the tool weather" in provider.requests[1]["messages"][-1]["content"]
    run = agent.run("Go.", tool_choice="weather")
    assert (run.status, run.text) == ("failed", "") and "tool_choice='weather'" in run.error


def test_a_prompted_model_is_asked_in_words(provider):
    provider.script('{"tool_call": {"name": "final_answer", "arguments": {"name": "Ann"}}}')
    assert Agent(f"prompted:{provider.chat}").run("Go.", output=Contact).output == Contact(
        name="Ann"
    )
    assert "must call the tool final_answer" in provider.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize("choice", ["required", "wether"])
def test_a_choice_that_names_nothing_raises(choice, scripted):
    with pytest.raises(UsageError, match="tool_choice"):
        scripted([weather]).run("Go.", tool_choice=choice)


@pytest.mark.parametrize(
    ("kind", "raw", "expected"),
    [
        (Contact, '{"name": "Ann"}', Contact(name="Ann")),
        (list[Contact], '{"answer": [{"name": "Ann"}]}', [Contact(name="Ann")]),
        (list[Contact], '{"answer": []}', []),
        (Contact | None, '{"answer": null}', None),
        (Price, '{"amount": 0.10000000000000000001}', Price(Decimal("0.10000000000000000001"))),
        (Tree, '{"branches": [{"branches": []}]}', Tree(branches=[Tree(branches=[])])),
        (dict[str, int], '{"answer": {"a": 1}}', {"a": 1}),
        (Literal["yes", "no"], '{"answer": "no"}', "no"),
        (bool, '{"answer": false}', False),
    ],
)
def test_output_types(kind, raw, expected, scripted):
    agent = scripted([], call("final_answer", raw))
    run = agent.run("Go.", output=kind)
    assert (run.status, run.output) == ("done", expected)
    assert json.loads(run.text) == json.loads(raw).get("answer", json.loads(raw))
    assert agent.model.requests[0].tool_choice == "final_answer"


def test_output_is_validated_and_asked_for_again(scripted):
    answer = call("final_answer", name="Ann", email="ann@example.com")
    steps = ["Ann.", call("final_answer", name="Ann", email="ann"), [LYON, answer], answer]
    agent = scripted([weather], *steps)
    run = agent.run("Go.", output=Contact)
    assert run.output.email == "ann@example.com"
    assert statuses(run) == ["refused", "succeeded", "refused", "succeeded"]
    assert "an address has an @" in run.calls[0].result
    assert {request.tool_choice for request in agent.model.requests} == {"any"}


def test_output_that_stays_invalid_fails_clearly(scripted):
    run = scripted([], *[call("final_answer", name=1)] * 4).run("Go.", output=Contact)
    assert (run.status, run.output) == ("failed", None) and "valid output" in run.error


def test_output_survives_a_wait(scripted):
    agent = scripted([Bank().refund], REFUND, call("final_answer", name="Ann"))
    run = agent.approve(agent.run("Go.", output=Contact).pending[0].id, by="alice")
    with pytest.raises(UsageError, match="another shape"):
        agent.resume(run.id, output=Price)
    assert agent.resume(run.id).output == Contact(name="Ann")
    elsewhere = "import sys, handrail; print(handrail.Agent('local').resume(sys.argv[1]).output)"
    assert python(elsewhere, run.id).stdout == "{'name': 'Ann'}\n"


def test_each_run_keeps_its_own_validators(scripted):
    def allowing(name):
        return Annotated[str, AfterValidator(lambda value: [name][[name].index(value)])]

    agent = scripted([], call("final_answer", answer="a"))
    first = agent.start("Go.", output=allowing("a"))
    agent.start("Go.", output=allowing("b"))
    assert agent.resume(first).output == "a"


def test_words_name_the_tool_as_the_model_knows_it(provider):
    provider.script(lambda request: call(request["tools"][0]["name"]), "ok")
    tools = [Tool.from_schema("crm.get", "", {}, str, effect="read")]
    assert (
        Agent("anthropic:claude-sonnet-5-6", tools).run("Go.", tool_choice="crm.get").text == "ok"
    )
    request = provider.requests[0]
    assert request["tools"][0]["name"] in request["messages"][0]["content"][1]["text"]
