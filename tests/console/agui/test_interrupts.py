"""Waits, and the decisions that come back."""

from decimal import Decimal

import pytest

from handrail import Agent
from handrail.core.errors import ModelError
from handrail.policy import approvers, confirm
from handrail.testing import ScriptedModel, call
from tests.support import mailing, tenants
from tests.support.agui import Thread
from tests.support.tools import Bank

REFUND = call("refund", client="Ann", amount="12345678901234567.89")
YES = {"approved": True}


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def waiting(console, bank):
    """Gives a console, and a thread in it whose refund waits."""

    def make(*roles, more=("Done.",), **options):
        served = console([bank.refund], REFUND, *more, **options)
        return served, Thread(served.client("ann", *roles)).say()

    return make


def edited(**changes):
    return YES | {"editedArgs": {"client": "Ann", "amount": "12345678901234567.89"} | changes}


def reasons(thread):
    return [each["reason"] for each in thread.interrupts]


@pytest.mark.parametrize("yes", [YES, '{"approved": true}', YES | {"reason": None}])
def test_an_approval_runs_the_call_once(yes, waiting, bank):
    _, thread = waiting()
    (asked,) = interrupts = thread.interrupts
    assert asked["toolCallId"] == thread.calls[0]["id"] and asked["reason"] == "tool_call"
    assert "12345678901234567.89" in asked["message"] and asked["expiresAt"]
    assert asked["responseSchema"]["required"] == ["approved"] and bank.paid == []
    for _ in range(2):
        thread.answer(yes, to=interrupts)
        assert thread.outcome == "success" and not thread.refusals
        assert thread.of("tool") == ["payment 1"] and thread.of("assistant") == ["Done."]
        assert [x["changes"] for x in thread.of("activity")] == ["Done: refund."]


@pytest.mark.parametrize(
    "answer", [{"payload": {"approved": False, "reason": "Too much."}}, {"status": "cancelled"}]
)
def test_a_rejection_reaches_the_model(answer, waiting, bank):
    served, thread = waiting()
    assert "was not run (rejected)" in thread.answer(**answer).of("tool")[0]
    assert ("Too much." in str(served.agent.model.results)) == ("payload" in answer)
    assert bank.paid == []


def test_an_edit_is_checked_and_may_be_sent_again(waiting, bank):
    _, thread = waiting()
    interrupts = thread.interrupts
    assert "amount" in thread.answer(edited(amount="lots")).refusals[0]
    assert thread.interrupts == interrupts
    for _ in range(2):
        thread.answer(edited(amount=5), to=interrupts)
        assert not thread.refusals and "5" in thread.calls[0]["function"]["arguments"]
        assert "123" not in thread.calls[0]["function"]["arguments"]
    assert bank.paid == [("Ann", Decimal(5))]


def test_an_argument_that_an_edit_removes_is_not_kept_in_silence(console, bank):
    note = call("add_note", client="Ann", text="A secret.")
    served = console([bank.add_note], note, "Done.", rules=[confirm("add_note")])
    thread = Thread(served.client()).say()
    for arguments in ({"client": "Ann"}, {}):
        assert "leaves out" in thread.answer(YES | {"editedArgs": arguments}).refusals[0]
    assert reasons(thread) == ["tool_call"] and bank.notes == []
    thread.answer(YES | {"editedArgs": {"client": "Ann", "text": ""}})
    assert (thread.refusals, bank.notes) == ([], [("Ann", "")])


@pytest.mark.parametrize("payload", [True, "yes", {}, {"approved": 1}, YES | {"edited": {}}])
def test_an_unclear_answer_decides_nothing(payload, waiting, bank):
    _, thread = waiting()
    entry = {"interruptId": thread.interrupts[0]["id"], "status": "resolved", "payload": payload}
    assert thread.post(resume=[entry]).status_code == 422
    thread.messages.append(
        {"id": "t", "role": "tool", "toolCallId": thread.calls[0]["id"], "content": "Approved."}
    )
    assert reasons(thread.answer()) == ["tool_call"] and thread.of("tool") == bank.paid == []


@pytest.mark.parametrize(
    ("roles", "rules"), [(["ask"], []), (["ask", "approve"], [approvers("refund", by="finance")])]
)
def test_a_wait_for_someone_else(roles, rules, waiting, bank):
    served, thread = waiting(*roles, rules=rules)
    (wait,) = thread.interrupts
    assert wait["reason"] == "handrail:waiting" and "responseSchema" not in wait
    posing = wait | {"id": wait["id"].replace("handrail:waiting", "tool_call")}
    assert thread.answer(YES).refusals and thread.answer(YES, to=[posing]).refusals
    assert len(list(served.agent.journal.audit())[-1].refused_decisions) == 2
    assert thread.answer(status="cancelled").interrupts == [wait] and bank.paid == []
    served.client("fay", "approve", "finance").post(f"/api/calls/{wait['toolCallId']}/approve")
    assert thread.answer().of("assistant") == ["Done."] and len(bank.paid) == 1


def test_an_interrupt_is_answered_only_in_its_own_thread(waiting, bank):
    served, thread = waiting()
    entry = {"interruptId": thread.interrupts[0]["id"], "status": "resolved", "payload": YES}
    for other in (Thread(served.client("bob")), Thread(thread.client, "other")):
        assert other.post(resume=[entry]).status_code == 404
        assert other.answer(status="cancelled", to=thread.interrupts).messages == []
    assert reasons(thread.answer()) == ["tool_call"]


def test_a_requester_confirms_but_does_not_edit(waiting, bank):
    _, thread = waiting("ask", rules=[confirm("refund")])
    assert "needs the role approve" in thread.answer(edited(amount=1)).refusals[0]
    assert thread.answer(edited()).outcome == "success"
    assert len(bank.paid) == 1


def test_several_signatures_and_an_edit_that_was_not_seen(waiting, bank):
    served, thread = waiting(rules=[approvers("refund", count=3)])
    path = f"/api/calls/{thread.calls[0]['id']}/approve"
    served.client("fay").post(path, json={"arguments": {"amount": 7}})
    assert "changed after you saw them" in thread.answer(YES).refusals[0]
    (wait,) = thread.answer(YES).interrupts
    assert wait["reason"] == "handrail:waiting" and wait["metadata"]["signedBy"] == ["fay", "ann"]
    assert thread.answer(YES).interrupts == [wait] and bank.paid == []
    served.client("gus").post(path)
    assert thread.answer().outcome == "success" and bank.paid == [("Ann", 7)]


@pytest.mark.parametrize(("first", "paid"), [("approve", 1), ("reject", 0)])
def test_a_decision_that_came_first_stands(first, paid, waiting, bank):
    served, thread = waiting()
    served.client("fay").post(f"/api/calls/{thread.calls[0]['id']}/{first}")
    (said,) = thread.answer({"approved": not paid}).refusals
    assert "fay" in said and "that stands" in said and said in thread.of("assistant")
    assert thread.outcome == "success" and len(bank.paid) == paid


def test_an_alarm_takes_typing_its_target(console):
    thread = Thread(console(mailing.TOOLS, *mailing.steps([mailing.EVE])).client()).say()
    assert thread.interrupts[0]["metadata"]["challenge"] == "eve@ev"
    assert "type eve@ev" in thread.answer(YES).refusals[0]
    assert thread.answer(YES | {"acknowledge": mailing.EVE}).outcome == "success"


def test_an_unknown_outcome_is_settled_for_the_attempt_that_was_seen(console):
    served = console([tenants.crash], call("crash", order="A"), "Done.")
    thread = Thread(served.client()).say()
    first = thread.interrupts
    assert reasons(thread) == ["handrail:unknown_outcome"]
    assert thread.answer(status="cancelled").interrupts == first
    assert thread.answer({"outcome": "retry"}).interrupts != first
    assert "started again" in thread.answer({"outcome": "retry"}, to=first).refusals[0]
    assert thread.answer({"outcome": "succeeded", "result": "Found."}).of("tool") == ["Found."]


def test_deferred_work_is_completed_by_its_system_only(console):
    served = console([tenants.export], call("export", order="A"), "Done.")
    thread = Thread(served.client()).say()
    assert reasons(thread) == ["handrail:deferred"]
    assert thread.answer({"outcome": "succeeded"}).refusals
    path = f"/api/calls/{thread.calls[0]['id']}/complete"
    served.client("jobs", "complete").post(path, json={"result": "Exported."})
    assert thread.answer().of("tool") == ["Exported."] and thread.outcome == "success"


def test_a_person_may_write_while_a_call_waits(waiting, bank):
    _, thread = waiting(more=("Meanwhile.", "Done."))
    interrupts = thread.interrupts
    assert thread.add("And?").answer().interrupts == interrupts
    assert thread.answer(YES).of("assistant") == ["Meanwhile.", "Done."] and len(bank.paid) == 1


def test_an_earlier_turn_that_fails_is_told_and_can_be_retried(waiting, bank):
    _, thread = waiting(more=("Meanwhile.", ModelError("Down.", cause="busy"), "Done."))
    assert thread.add("And?").answer().answer(YES).outcome == "busy"
    thread.send(forwardedProps={"handrail": "retry"})
    assert thread.of("assistant") == ["Meanwhile.", "Done."] and len(bank.paid) == 1


def test_an_earlier_wait_for_someone_else_does_not_interrupt_again(waiting):
    _, thread = waiting("ask", more=("Meanwhile.",))
    assert thread.add("And?").answer(status="cancelled").outcome == "success"
    assert [x["status"] for x in thread.of("activity")] == ["waiting", "done"]


def test_a_delegates_call_is_an_interrupt_too(console, bank):
    payer = Agent(ScriptedModel(REFUND, "Paid."), [bank.refund], name="payer")
    served = console([payer.as_tool("Pays.")], call("payer", task="Pay."), "Done.")
    thread = Thread(served.client()).say()
    assert thread.interrupts[0]["toolCallId"] == thread.calls[1]["id"]
    assert thread.answer(YES).of("assistant") == ["Done."] and len(bank.paid) == 1
