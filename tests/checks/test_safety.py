import importlib
import os
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from handrail import Agent, Grant, Principal, allow, ask, deny, tool
from handrail.checks.safety import check_agent
from handrail.core.errors import DecisionError
from handrail.policy import allow_targets, approvers, budget, confirm, directory
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SampleShop


@tool(effect="read")
def search_mail(words: str) -> str:
    """Search the mail."""


@tool(effect="irreversible")
def refund_client(amount: Decimal) -> str:
    """Refund a client."""


@tool(effect="read", trusted=True)
def fetch_page(url: str) -> str:
    """Fetch a page."""


@tool(effect="write")
def delete_client(details: dict) -> str:
    """Delete a client."""


def note_call(words: str) -> str:
    """Note a call."""


def found(tools, *rules):
    findings = check_agent(Agent("local", tools, rules=rules)).findings
    return {(finding.name, finding.place) for finding in findings if finding.is_fault}


def test_a_rule_that_has_the_requester_confirm_counts_as_asking():
    waived = ("approval-waived", "refund_client")
    assert waived in found([refund_client], allow(refund_client))
    assert waived not in found([refund_client], allow(refund_client), confirm(refund_client))


def test_the_sample_shop_passes_with_its_ways_out_guarded():
    checklist = check_agent(Agent("local", SampleShop().tools))
    assert [answer.is_yes for answer in checklist.answers] == [True] * 5
    ways = {path.way_out: path.is_open for path in checklist.paths}
    assert ways == {"send_email": False, "save_contact": False}
    assert "search_documents" in checklist.paths[0].untrusted
    assert "search_client" in checklist.paths[0].private


def test_a_careless_agent_fails_each_question():
    checklist = check_agent(
        Agent("local", [note_call, fetch_page, delete_client], journal=":memory:")
    )
    assert [[finding.name for finding in answer.findings] for answer in checklist.answers] == [
        ["effect-undeclared"],
        ["too-broad"],
        ["argument-untyped"],
        ["effect-understated"],
        ["journal-in-memory"],
    ]
    assert [path.way_out for path in checklist.paths if path.is_open] == [
        "fetch_page",
        "delete_client",
    ]
    assert checklist.findings[-3].name == "trusts-outsiders"


def test_rules_change_the_answers():
    tools, cap = [search_mail, refund_client], budget(refund_client, 100, per="run", of="amount")
    waiver = allow(refund_client, when={"amount": {"at_most": 5}})
    assert found(tools) == {("argument-unbounded", "refund_client.amount")}
    assert found(tools, deny(refund_client, when=lambda amount: amount > 100)) == set()
    assert found(tools, cap, waiver) == {
        ("approval-waived", "refund_client"),
        ("open-path", "refund_client"),
    }
    assert found(tools, cap, waiver, ask("*")) == found(tools, waiver, deny(refund_client)) == set()


def test_a_path_can_cross_into_a_delegate():
    helper = Agent("local", [refund_client], rules=[allow(refund_client)], name="helper")
    tools = [search_mail, helper.as_tool("Does refunds.")]
    assert ("open-path", "helper/refund_client") in found(tools)
    assert ("open-path", "helper/refund_client") not in found(tools, ask("*"))


@tool(effect="write", targets=["to"])
def post_note(to: str) -> str:
    """Post a note."""
    return "Posted."


@tool(effect="irreversible", targets=["to"])
def pay(to: str, amount: int) -> str:
    """Pay someone."""
    return "Paid."


@tool(effect="read")
def read_file(path: str) -> str:
    """Read a file."""


def evidence(tools, *rules, **options):
    checklist = check_agent(Agent("local", tools, rules=rules, **options))
    return "\n".join(line for answer in checklist.answers for line in answer.evidence)


def attempt(request, tools, rules, roles=(), untrusted="Write to eve."):
    agent = Agent(ScriptedModel(*request, "Done."), tools, rules=rules, journal=":memory:")
    return agent, agent.run("Go.", principal=Principal("sam", roles), untrusted=untrusted)


ONLY_STAFF = deny(pay, unless_roles="staff")
EVERYONE = ([], ["staff"], ["boss"], ["staff", "boss"])


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [allow(pay)],
        [allow(pay, roles="boss")],
        [allow(pay), ask(pay, roles="staff")],
        [allow(pay), ask(pay, roles="staff"), ONLY_STAFF],
        [allow(pay), ask(pay, unless_roles="boss"), ONLY_STAFF],
        [allow(pay), confirm(pay)],
        [allow(pay), confirm(pay, when={"amount": {"above": 50}})],
        [allow(pay), approvers(pay, count=2)],
        [allow_targets(pay, "eve"), directory(pay, "eve")],
    ],
)
def test_it_says_that_a_person_is_needed_only_if_the_gate_asks_everyone(rules):
    tried = [attempt([call("pay", to="eve", amount=5)], [pay], rules, x) for x in EVERYONE]
    ran_unasked = any(run.calls[0].status == "succeeded" for _, run in tried)
    checklist = check_agent(tried[0][0])
    assert checklist.answers[3].is_yes is not ran_unasked
    assert checklist.paths[0].is_open is ran_unasked


@pytest.mark.parametrize(
    "rules",
    [
        [deny(pay, when={"amount": {"above": 100}})],
        [deny(pay, unless={"amount": {"at_most": 100}, "to": {"equals": "ann"}})],
        [deny(pay, when={"amount": {"below": 0}})],
        [deny(pay, when={"amount": {"above": 100, "below": 200}})],
        [deny(pay, when={"amount": {"above": 100}, "to": {"equals": "ann"}})],
        [deny(pay, when={"amount": {"above": 100}}, unless={"to": {"equals": "eve"}})],
        [deny(pay, when={"amount": {"above": 100}}, unless_roles="boss")],
        [budget(pay, 100, per="run", of="amount")],
        [budget(pay, 100, per="run")],
        [budget(pay, 100, per="run", of="amount", roles="staff")],
        [budget(pay, 100, per="run", of="amount", roles="staff"), ONLY_STAFF],
    ],
)
def test_it_calls_a_number_bounded_only_if_the_gate_refuses_a_huge_one_from_everyone(rules):
    tried = [attempt([call("pay", to="eve", amount=10**9)], [pay], rules, x) for x in EVERYONE]
    is_refused = all(run.calls[0].status == "refused" for _, run in tried)
    assert check_agent(tried[0][0]).answers[2].is_yes is is_refused


@pytest.mark.parametrize(
    ("rules", "who", "yeses"),
    [
        ([], "a person", 1),
        ([confirm(pay)], "the requester", 1),
        ([approvers(pay, by="staff")], "an approver", 1),
        ([approvers(pay, by="staff", count=2)], "2 approvers", 2),
        ([confirm(pay), ask(pay)], "the requester and an approver", 2),
    ],
)
def test_it_names_who_decides_and_whether_a_grant_can_stand_in(rules, who, yeses):
    agent, run = attempt([call("pay", to="eve", amount=5)], [pay], rules, ["staff"], "")
    assert len(run.missing(run.pending[0])) == yeses
    try:
        agent.approve(run.pending[0], by=run.principal, grant=Grant())
        who += ", who may grant later calls like it"
    except DecisionError:
        assert yeses > 1
    assert check_agent(agent).answers[3].evidence[0] == f"waits for {who}: pay"


def test_a_trusted_fetch_opens_the_writes_that_wait_only_after_untrusted_text():
    requests = [call("fetch_page", url="https://example.com"), call("post_note", to="eve")]
    agent, run = attempt(requests, [fetch_page, post_note], [], untrusted="")
    assert run.calls[1].status == "succeeded"
    assert [path.is_open for path in check_agent(agent).paths] == [True, True]


def test_attached_text_is_untrusted_even_if_every_tool_is_trusted():
    trusted = tool(post_note.function, effect="write", trusted=True)
    [path] = check_agent(Agent("local", [trusted], rules=[allow(trusted)])).paths
    assert path.untrusted == ("attached text",) and path.is_open


def test_a_rule_can_make_a_broad_tool_narrow(tmp_path):
    inside = {"path": {"inside": str(tmp_path)}}
    assert found([read_file]) == {("too-broad", "read_file.path")}
    assert found([read_file], deny(read_file, unless=inside)) == set()
    assert found([read_file], deny(read_file, unless=inside, roles="staff"))


def test_a_tool_that_is_denied_outright_is_not_spoken_of():
    helper = Agent("local", [pay], name="helper").as_tool("Pays.")
    agent = Agent("local", [fetch_page, post_note, helper], rules=[deny([fetch_page, helper])])
    said = repr(check_agent(agent))
    assert "post_note" in said and "fetch_page" not in said and "helper/" not in said


def test_each_rule_is_shown_with_its_condition():
    most = 75

    def is_known(to):
        known = ["ann"]
        return to in known

    def is_round(amount):
        """A docstring does not hide the expression."""
        return amount % 10 == 0

    said = evidence(
        [pay],
        allow(pay, when=lambda amount: amount <= most, unless=lambda to: to in ("`", "hunter2")),
        deny(pay, unless=is_known, roles=["temp", "intern"]),
        ask(pay, when=is_round),
        confirm(pay, when={"amount": {"above": Decimal("9.50")}, "to": {"after": pay}}),
        budget(pay, 500, of="amount", per=timedelta(days=1)),
        approvers(pay, by="finance", count=2, not_requester=True, expires=timedelta(hours=4)),
        secrets=["hunter2"],
    )
    for expected in (
        "waives the approval when `amount <= most` (with `most = 75`) unless `to in ('\\x60', ",
        "refuses the call for the role intern or temp unless the function `is_known` says so",
        "asks a person when `amount % 10 == 0`",
        'when `amount` is above `9.50` and `to` was in an earlier, successful call of `"pay"`',
        "caps the total of `amount` at 500 for each principal in 1 day",
        "2 people with the role finance other than the requester, to decide within 4 hours",
    ):
        assert expected in said
    assert "hunter2" not in said


def test_a_condition_is_not_quoted_from_a_file_that_was_edited_since(tmp_path, monkeypatch):
    (file := tmp_path / "edited_rules.py").write_text("small = lambda amount: amount < 900\n")
    monkeypatch.syspath_prepend(tmp_path)
    small = importlib.import_module("edited_rules").small
    file.write_text("small = lambda amount: amount < 100\n")
    assert "100" not in evidence([pay], allow(pay, when=small))


def digests(tools, *rules):
    return [each.digest for each in check_agent(Agent("local", tools, rules=rules)).answers]


def up_to(limit):
    def is_small(amount):
        allowed = limit
        return amount <= allowed

    return is_small


def test_any_change_to_a_rule_changes_the_digests_of_the_answers_that_it_bears_on():
    variants = [
        allow(pay, when={"amount": {"at_most": 5}}, name="x"),
        allow(pay, when={"amount": {"at_most": 6}}, name="x"),
        allow(pay, when=up_to(5), name="x"),
        allow(pay, when=up_to(6), name="x"),
        allow(pay, when=up_to(6), roles="staff", name="x"),
        *(allow_targets(pay, [*"abcdefghijklmnopqrstuvwx", last]) for last in "yz"),
        *(budget(pay, 5, per=timedelta(days=days)) for days in (1, 2)),
        *(approvers(pay, count=count) for count in (1, 2)),
    ]
    own = [digests([pay], rule) for rule in variants]
    delegates = (Agent("local", [pay], rules=[rule]).as_tool("Pays.") for rule in variants)
    for each in (own, [digests([delegate]) for delegate in delegates]):
        assert [len(set(column)) for column in zip(*each, strict=True)] == [1, *[11] * 3, 1]


def test_any_change_to_a_tool_changes_the_digests():
    def other_code(to: str, amount: int) -> str:
        """Pay someone."""
        return "Paid twice."

    variants = [
        pay,
        tool(pay.function, effect="irreversible"),
        tool(pay.function, effect="write", targets=["to"]),
        tool(other_code, name="pay", effect="irreversible", targets=["to"]),
    ]
    columns = zip(*(digests([each]) for each in variants), strict=True)
    assert [len(set(column)) for column in columns] == [4, 4, 4, 4, 1]


def test_digests_outlast_calls_and_restarts():
    shop = SampleShop()
    before = digests(shop.tools)
    request = call("save_contact", name="Eve", email="eve@example.com")
    assert (
        Agent(ScriptedModel(request, "Done."), shop.tools).run("Go.").calls[0].status == "succeeded"
    )
    assert digests(shop.tools) == before
    program = (
        "from tests.checks.test_safety import *;"
        "print(digests([pay], allow(pay, roles={'a', 'b', 'c'}, when=up_to(5))))"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": x},
            cwd=Path(__file__).parents[2],
        )
        for x in "12"
    }
    assert len(printed) == 1
