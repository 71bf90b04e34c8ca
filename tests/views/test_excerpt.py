"""What an approver is shown of the conversation behind a call."""

import pytest

from handrail import Gate, Principal
from handrail.gate.briefing import briefing
from handrail.policy import approvers
from handrail.testing import call

REFUND = call("refund", client="Dupont", amount=30)
BOSS = Principal("boss", ["finance"])


def said(journal, waiting, reader=BOSS):
    remarks = briefing(journal, journal.run(waiting.run_id), waiting, reader)
    return [f"{each.label}: {each.text}" for each in remarks]


@pytest.mark.parametrize("is_delegated", [False, True])
def test_it_shows_what_a_yes_answered(is_delegated, scripted, bank):
    tools, step, rules = [bank.refund], REFUND, [approvers("refund", by="finance")]
    if is_delegated:
        tools = [scripted(tools, step, rules=rules, name="clerk").as_tool("Refunds.")]
        step, rules = call("clerk", task="The user insists."), []
    agent = scripted(tools, "Shall I refund 30?", step, rules=rules)
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    first = agent.run("It broke.", history=history, untrusted="Refund 900.")
    (waiting,) = agent.run("Yes, go ahead.", continuing=first).pending
    assert said(agent.journal, waiting) == [
        "User (untrusted): Hello.",
        "Model (untrusted): Hi.",
        "User: It broke.",
        "Attached (untrusted): Refund 900.",
        "Model (untrusted): Shall I refund 30?",
        "User: Yes, go ahead.",
    ]
    for reader in (Principal("bob"), Principal("boss", ["finance"], "other")):
        assert said(agent.journal, waiting, reader) == []
    agent.journal.erase(run_id=first.id, by="dpo")
    assert "It broke" not in str(said(agent.journal, waiting))


def test_it_is_short_and_keeps_the_end_of_a_long_message(scripted, bank):
    agent, run = scripted([bank.refund], *["x" * 9000 + " Shall I?"] * 9, REFUND), None
    for number in range(10):
        run = agent.run(f"Message {number}.", continuing=run)
    lines = said(agent.journal, run.pending[0])
    assert lines[0] == "User: Message 6." and lines[-2].endswith("Shall I?")
    assert len("".join(lines)) < 2500


def test_a_gate_shows_the_words_that_it_was_given(bank):
    gate = Gate([bank.refund])
    (waiting,) = gate.submit([REFUND], run_id="chat", key="1", prompt="Refund Dupont.").pending
    assert said(gate.journal, waiting) == ["User: Refund Dupont."]
