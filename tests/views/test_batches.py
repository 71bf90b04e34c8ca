import json
from decimal import Decimal

import pytest

from handrail import Agent, Grant, Principal, Tool
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call
from handrail.views import batches, plain
from tests.support import mailing

ANN = Principal("ann")


def groups_of(*given, rules=(), **options):
    calls = [call("act", x if isinstance(x, str) else json.dumps(x)) for x in given]
    names = {name: {} for each in calls for name in json.loads(each.arguments)}
    schema = {"type": "object", "properties": names}
    act = Tool.from_schema("act", "Act.", schema, lambda _: "", **options)
    run = Agent(ScriptedModel(calls), [act], rules=rules).run("Go, for Ann.")
    return batches.grouped(batches.entries(run, ANN))


def totals_of(*given, **options):
    (group,) = groups_of(*given, **options)
    return [(x.argument, x.amount, x.unit) for x in batches.table(group).totals]


def test_what_is_the_same_is_shown_once_and_the_alarm_comes_first():
    run = Agent(ScriptedModel(*mailing.steps()), mailing.TOOLS).run(mailing.PROMPT)
    (alarm,), group = batches.grouped(batches.entries(run, ANN))
    table = batches.table(group)
    assert alarm.call.arguments["to"] == mailing.EVE and table.columns == ["to"]
    assert [row.cells[0].value for row in table.rows] == mailing.TYPED
    same = {each.name: each.value for each in table.same}
    assert (same["text"], same["Target (to)"]) == (mailing.TEXT, "typed by the user")


def test_values_that_only_look_alike_are_not_merged():
    (group,) = groups_of({"a": 1, "b": None, "Why": "x"}, {"a": True, "Why": "x"})
    table = batches.table(group)
    assert table.columns == ["a", "b"] and table.rows[1].cells[1] is None
    assert [x.kind for x in table.same if x.name == "Why"] == ["argument", "note"]


def test_a_row_keeps_its_own_preview_and_warnings():
    given = {"to": "Ann"}, {"to": "Zed", "text": "You owe €7,310."}
    (group,) = groups_of(*given, targets=["to"], preview=lambda to: f"To\n{to}")
    said = [x for cell in batches.table(group).rows[1].cells for x in batches.lines(cell)]
    for part in ("> Zed", "not typed by the user", "Unsourced: €7,310"):
        assert any(part in line for line in said), said


def test_calls_that_different_people_decide_are_apart():
    rules = [approvers("act", by="finance", when={"amount": {"above": 5}})]
    groups = groups_of(*({"amount": each} for each in (1, 9, 2, 8)), rules=rules)
    assert [[x.call.arguments["amount"] for x in group] for group in groups] == [[1, 2], [9, 8]]


def test_totals_keep_every_digit():
    given = '{"amount": 0.1}', '{"amount": "0.2"}', '{"amount": 1e40}', '{"amount": 1e-20}'
    assert totals_of(*given) == [("amount", f"1{'0' * 40}.3{'0' * 18}1", "")]


@pytest.mark.parametrize("name", ["currency", "payCurrency", "in", "money.unit"])
def test_each_currency_has_its_own_total(name):
    given = [{"amount": n, name: code} for n, code in ((1, "EUR"), (2, "usd"), (4, "EUR"))]
    assert totals_of(*given) == [("amount", "5", "EUR"), ("amount", "2", "usd")]


def test_a_currency_may_be_nested_or_only_in_the_preview():
    given = [{"amount": {"value": n, "code": code}} for n, code in ((1, "EUR"), (2, "JPY"))]
    assert totals_of(*given) == [("amount.value", "1", "EUR"), ("amount.value", "2", "JPY")]
    found = totals_of({"amount": 1}, {"amount": 2}, preview=lambda amount: " €$"[amount])
    assert found == [("amount", "1", "€"), ("amount", "2", "$")]
    given = [{"amount": n, "by": "ACH"} for n in (1, 2)]
    found = totals_of(*given, preview=lambda amount: ["", "1 EUR", "CHF 2"][amount])
    assert found == [("amount", "1", "ACH EUR"), ("amount", "2", "ACH CHF")]


@pytest.mark.parametrize("name", ["id", "order", "fee_id", "account", "year", "unit_price", "port"])
def test_other_numbers_are_not_added(name):
    assert totals_of({name: 1}, {name: 2}) == []


@pytest.mark.parametrize("odd", ["null", "true", "-5", '"1,5"', '"1e999999999"', "[1]"])
def test_there_is_no_total_if_one_amount_is_odd(odd):
    assert totals_of('{"amount": 7}', f'{{"amount": {odd}}}') == []


def test_prices_of_one_item_are_not_added():
    assert totals_of(*({"price": 5, "qty": n} for n in (1, 2))) == [("qty", "3", "")]


def test_call_data_and_audit_rows_tell_of_alarms_and_grants():
    payments = [call("pay", to="Ann", amount=each) for each in (1, 2)]
    model = ScriptedModel(*payments, *mailing.steps([mailing.EVE]))
    agent = Agent(model, mailing.TOOLS)
    grant = Grant(limit=Decimal(5), of="amount")
    run = agent.resume(agent.approve(agent.run("Pay Ann.").pending[0], by=ANN, grant=grant))
    expected = [(False, False), (True, False), (False, False), (False, True)]
    calls = plain.run_data(run)["calls"]
    assert [(x["is_granted"], mailing.EVE in x["alarm"]) for x in calls] == expected
    agent.approve(run.pending[0], by=ANN, arguments={"to": "Ann"})
    assert [(x.granted, mailing.EVE in x.alarm) for x in agent.journal.audit()] == expected
