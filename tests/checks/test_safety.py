from decimal import Decimal

from handrail import Agent, allow, ask, deny, tool
from handrail.checks.safety import check_agent
from handrail.policy import budget, confirm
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
    assert [path.way_out for path in checklist.paths if path.is_open] == ["fetch_page"]
    assert checklist.findings[-2].name == "trusts-outsiders"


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
