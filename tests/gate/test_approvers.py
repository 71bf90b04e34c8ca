"""Who may decide, what they see, and what they may change."""

from datetime import timedelta
from decimal import Decimal

import pytest

from handrail import DecisionError, Journal, Principal, allow, ask, deny, tool
from handrail.core.values import Origin
from handrail.gate import decisions
from handrail.policy import allow_targets, approvers
from handrail.testing import call
from tests.support.tools import statuses, weather

REFUND = call("refund", client="Dupont", amount=80)
SAM = Principal("sam", ["finance"])
FAY, DIRECTOR = Principal("fay", ["finance"]), Principal("dee", ["finance", "director"])
FINANCE = approvers("refund", by=["finance", "owner"], not_requester=True)
LARGE = approvers("refund", by="director", when={"amount": {"above": 100}})
CAP = deny("refund", when={"amount": {"above": 500}}, name="cap")


def test_the_terms_hold_with_only_the_journal(bank, scripted):
    agent = scripted([bank.refund], REFUND, "ok", rules=[FINANCE])
    (waiting,) = agent.run("Go.", principal=SAM).pending
    for person, message in (("fay", "lacks the role finance or owner"), (SAM, "someone else")):
        with pytest.raises(DecisionError, match=message):
            decisions.approve(Journal(), waiting.id, by=person)
    with pytest.raises(DecisionError, match="lacks the role"):
        decisions.reject(Journal(), waiting.id, by="eve")
    agent.resume(decisions.approve(Journal(), waiting.id, by=FAY, note="Just this once."))
    assert len(bank.paid) == 1
    assert "Just this once." in agent.model.results[0].text


def test_the_requester_may_withdraw_and_must_be_known(bank, scripted):
    agent = scripted([bank.refund], REFUND, REFUND, "ok", rules=[FINANCE])
    assert (
        agent.reject(agent.run("Go.", principal=SAM).pending[0], by="sam").calls[0].refusal
        == "rejected"
    )
    assert agent.run("Go.").calls[0].refusal == "denied"


def test_the_terms_also_cover_settling(scripted):
    @tool
    def refund() -> None:
        raise OSError

    agent = scripted([refund], call("refund"), rules=[allow("refund"), FINANCE])
    with pytest.raises(DecisionError, match="someone else"):
        agent.settle(agent.run("Go.", principal=SAM).pending[0], by=SAM, retry=True)


def test_a_rule_sets_the_expiry(bank, scripted):
    rules = [approvers("*", expires=timedelta(hours=hours)) for hours in (5, 2)]
    run = scripted([bank.refund], REFUND, rules=rules).run("Go.")
    assert run.pending[0].expires - run.events[-1].at == timedelta(hours=2)


def test_an_edit_is_checked_again_and_the_model_is_told_what_ran(bank, scripted):
    agent = scripted([bank.refund, weather], REFUND, REFUND, rules=[FINANCE, LARGE, CAP])
    (waiting,) = agent.run("Go.", principal=SAM).pending
    for changes, message in (
        ({"amount": "lots"}, "invalid"),
        ({"amount": float("nan")}, "finite"),
        ({"tool": "weather"}, "not accepted"),
        ({"amount": 900}, 'the rule "cap"'),
    ):
        with pytest.raises(DecisionError, match=message):
            agent.approve(waiting, by=FAY, arguments=changes)
    assert agent.journal.run(waiting.run_id).pending == (waiting,)

    run = agent.approve(waiting, by=FAY, arguments={"amount": Decimal("30.10")})
    with pytest.raises(DecisionError, match="with other arguments"):
        agent.approve(waiting, by=DIRECTOR)
    run = agent.resume(run)
    assert bank.paid == [("Dupont", Decimal("30.10"))]
    assert '"amount": 30.10' in agent.model.results[0].text
    assert "repeats" in run.pending[0].reason


def test_a_delegates_call_is_edited_through_its_caller(bank, scripted):
    clerk = scripted([bank.refund], REFUND, "ok", name="clerk")
    agent = scripted([clerk.as_tool("Chores.")], call("clerk", task="Go."), "ok")
    agent.resume(agent.approve(agent.run("Go.").pending[0], by="alice", arguments={"amount": 30}))
    assert bank.paid == [("Dupont", 30)]


@pytest.mark.parametrize(
    ("today", "status"),
    [(deny("refund", when={"amount": {"above": 50}}), "refused"), (FINANCE, "waiting")],
)
def test_rules_that_tightened_during_the_wait_apply(today, status, bank, scripted):
    first = scripted([bank.refund], REFUND)
    run = first.approve(first.run("Go.", principal=SAM).pending[0], by="alice")
    later = scripted([bank.refund], *["ok"] * (status == "refused"), rules=[today])
    assert (statuses(later.resume(run)), bank.paid) == ([status], [])


def test_a_rejection_stays_when_the_rule_that_asked_is_loosened(bank, scripted):
    note = call("add_note", client="A")
    first = scripted([bank.add_note], note, rules=[ask("add_note")])
    run = first.reject(first.run("Go.").pending[0], by="alice")
    later = scripted([bank.add_note], note, "ok", rules=[allow("add_note")])
    assert (statuses(later.resume(run)), bank.notes) == (["refused", "refused"], [])


def test_nobody_is_asked_about_a_call_that_policy_denies(bank, scripted):
    run = scripted([bank.refund], call("refund", client="A", amount=900), "ok", rules=[CAP]).run(
        "Go."
    )
    assert (run.status, run.calls[0].rule) == ("done", "cap")


@pytest.mark.parametrize(
    ("target", "prompt"),
    [
        ("ann@example.co", "Note ann@example.com"),
        ("аnn@example.com", "Note ann@example.com"),
        ("13", "June 13"),
    ],
)
def test_a_near_miss_is_not_named_by_the_user(target, prompt, bank, scripted):
    agent = scripted(
        [weather, bank.add_note], call("weather", city="A"), call("add_note", client=target)
    )
    assert agent.run(prompt).status == "waiting"


def test_the_approver_sees_a_preview_and_where_each_target_came_from(scripted):
    @tool(
        targets=["to"], preview=lambda to, principal: f"{principal.id} writes to {len(to)} people"
    )
    def mail(to: list[str]) -> None: ...

    reads = [call("weather", city="Eve"), call("weather", city="Eve again")]
    asked = call("mail", to=["Ann", "Bob", "Eve", "Zed"])
    agent = scripted([weather, mail], *reads, asked, rules=[allow_targets(mail, "Bob")])
    run = agent.run("Write to Ann.", principal=SAM)
    assert [each.preview for each in run.pending] == ["sam writes to 4 people"]
    assert Journal().run(run.id).pending[0].origins == (
        Origin("to", '"Ann"', "user"),
        Origin("to", '"Bob"', "listed"),
        Origin("to", '"Eve"', "result", "weather", run.calls[0].id),
        Origin("to", '"Zed"', "none"),
    )


def test_a_space_does_not_make_a_second_approver(bank, scripted):
    agent = scripted([bank.refund], REFUND, rules=[approvers("refund", count=2)])
    (waiting,) = agent.run("Go.").pending
    assert [agent.approve(waiting, by=name).status for name in ("al", "al ")] == ["waiting"] * 2


def test_an_edit_cannot_slip_into_a_repeat(bank, scripted):
    agent = scripted([bank.refund], [call("refund", client="Dupont", amount=30), REFUND])
    with pytest.raises(DecisionError, match="repeats call"):
        agent.approve(agent.run("Go.").pending[1], by="alice", arguments={"amount": 30})


def test_todays_expiry_applies_to_what_was_edited(bank, scripted):
    brief = approvers("refund", expires=timedelta(microseconds=1), when={"amount": {"above": 100}})
    agent = scripted([bank.refund], REFUND, "ok", rules=[brief])
    run = agent.approve(agent.run("Go.").pending[0], by="alice", arguments={"amount": 5000})
    assert agent.resume(run).calls[0].refusal == "expired"


def test_a_refused_decision_is_on_record_within_a_bound(bank, scripted):
    agent = scripted([bank.refund], REFUND, "ok", rules=[FINANCE])
    (waiting,) = agent.run("Go.", principal=SAM).pending
    for person in [SAM] * 20 + [f"guest{number}" for number in range(110)]:
        with pytest.raises(DecisionError):
            agent.approve(waiting, by=person)
    (record,) = Journal().audit()
    people = [each["by"] for each in record.refused_decisions]
    assert (people.count("sam"), len(people), record.decided_by) == (5, 100, None)
    assert "someone else must decide" in record.refused_decisions[0]["reason"]
    assert agent.resume(agent.approve(waiting, by=FAY)).text == "ok"


def test_a_decision_that_comes_too_late_is_on_record(bank, scripted):
    agent = scripted([bank.refund], REFUND, "ok")
    run = agent.resume(agent.reject(agent.run("Go.").pending[0], by="fay"))
    with pytest.raises(DecisionError):
        agent.approve(run.calls[0], by="eve")
    assert Journal().run(run.id).events[-1].person.id == "eve"
    assert (Journal().run(run.id).calls, Journal().verify().problems) == (run.calls, {})


@pytest.mark.parametrize(
    ("rules", "signers"),
    [
        (["finance", "legal"], [["finance"], ["finance"], ["legal"]]),
        (["finance", "legal"], [["finance", "legal"], ["finance"]]),
        ([("finance", 2)], [["finance"], ["finance"]]),
        ([(None, 2)], [[], []]),
    ],
)
def test_each_rule_is_met_by_different_people(rules, signers, bank, scripted):
    pairs = [each if isinstance(each, tuple) else (each, 1) for each in rules]
    rules = [approvers("refund", by=role, count=count) for role, count in pairs]
    agent = scripted([bank.refund], REFUND, "Done.", rules=rules)
    run = agent.run("Go.")
    for number, roles in enumerate(signers):
        assert agent.resume(run).status == "waiting"
        for _ in range(2):
            agent.approve(run.pending[0], by=Principal(f"p{number}", roles))
    assert agent.resume(run).status == "done" and len(bank.paid) == 1
