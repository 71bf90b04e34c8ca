"""The chat, in Chromium."""

import threading
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from handrail import Agent, Principal, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.policy import approvers, confirm
from handrail.support.threads import in_thread
from handrail.testing import call
from handrail.toolbox import SampleShop
from tests.support.browser import press, send
from tests.support.tools import Bank

pytestmark = pytest.mark.browser
REFUND = call("refund", client="Dupont", amount=30)


def test_a_chat_with_sources_and_an_approval_in_line(console, visit):
    bank = Bank()
    steps = [call("search_client", name="Dupont"), "She owes €12,400, since 2019.", REFUND, "Paid."]
    page = visit(console([*SampleShop().tools, bank.refund], *steps))
    send(page, "What does Dupont owe?")
    expect(page.locator(".unsourced")).to_have_text("2019unsourced")
    page.get_by_role("link", name="€12,400").click()
    expect(page.get_by_role("dialog").locator(".found")).to_contain_text("balance")
    page.keyboard.press("Escape")
    expect(page.locator(".caveat")).to_contain_text("Unsourced: 2019.")
    expect(page.locator(".changes")).to_have_text("Nothing was changed.")
    send(page, "Refund her.")
    page.get_by_text("Edit the arguments").click()
    page.get_by_label("amount").fill("12.10000000000000000001")
    press(page, "Approve with changes")
    expect(page.locator(".answer").last).to_have_text("Paid.")
    expect(page.locator(".changes").last).to_contain_text("Done: refund")
    assert bank.paid == [("Dupont", Decimal("12.10000000000000000001"))]
    page.reload()
    expect(page.locator(".question")).to_have_count(2)


def test_a_customer_confirms_what_they_saw_and_finance_approves(console, visit):
    @tool(effect="irreversible", preview=lambda amount: f"Refund €{amount} to your card?")
    def refund(amount: int) -> str:
        return f"Sent {amount}."

    rules = [confirm(refund), approvers(refund, by="finance")]
    served = console([refund], call("refund", amount=900), "Refunded.", rules=rules)
    tokens = served.agent.journal.tokens
    served.token = lambda name, *roles: tokens.create(Principal(name, roles, "acme"))
    ann, fay = visit(served, "/", "ann", "ask"), visit(served, "/", "fay", "approve", "finance")
    send(ann, "Refund me.")
    expect(ann.locator(".asked")).to_have_text("Refund €900 to your card?")
    expect(ann.get_by_text("Edit the arguments")).to_have_count(0)
    press(ann, "Confirm")
    expect(ann.locator(".decision")).to_contain_text("ann said yes. It still needs a yes from")
    expect(ann.get_by_role("button", name="Confirm")).to_have_count(0)

    expect(fay.locator(".decision")).to_contain_text("ann said yes.")
    fay.get_by_text("Edit the arguments").click()
    fay.get_by_label("amount").fill("600")
    press(fay, "Approve with changes")
    expect(fay.get_by_text("fay said yes. It still needs ann's confirmation.")).to_be_visible()
    expect(fay.get_by_text("Nothing is waiting")).to_be_visible()

    expect(ann.locator(".asked")).to_have_text("Refund €600 to your card?")
    press(ann, "Confirm")
    expect(ann.locator(".answer")).to_have_text("Refunded.")
    expect(ann.locator(".call")).to_contain_text("Approved by fay and ann")


def test_text_streams_and_a_run_can_be_tried_again_or_stopped(console, visit):
    class Stalling(Model):
        errors = (ModelError("The provider is down."),)

        async def reply(self, request, on_text=None):
            errors, self.errors = self.errors, ()
            for error in errors:
                raise error
            on_text("Once upon")
            await in_thread(lambda: threading.Event().wait(60))
            return Reply("Too late.")

    page = visit(console(Agent(Stalling())))
    send(page, "A story.")
    press(page, "Try again")
    expect(page.locator("#written")).to_have_text("Once upon")
    press(page, "Stop")
    expect(page.get_by_text("Stopped before an answer.")).to_be_visible()


def test_writing_on_while_a_call_waits(console, visit, bank):
    served = console([bank.refund], "Shall I refund 30?", REFUND, "It waits.", "Refunded.")
    page = visit(served, "/ask", "ann", "ask")
    for message, then in (
        ("It broke.", "Shall I refund"),
        ("Yes, go ahead.", "You can write meanwhile"),
        ("Any news?", "It waits."),
    ):
        send(page, message)
        expect(page.locator(".turn").last).to_contain_text(then)
        expect(page.locator("#live")).not_to_have_attribute("data-status", "running")
    expect(page.locator(".earlier")).to_contain_text("refund still waits")
    inbox = visit(served, "/inbox", "boss", "approve")
    expect(inbox.get_by_label("The conversation")).to_contain_text("It broke.")
    press(inbox, "Approve")
    expect(page.locator(".earlier")).to_contain_text("Refunded.")
    assert len(bank.paid) == 1
