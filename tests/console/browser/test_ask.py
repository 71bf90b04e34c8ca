"""The chat, in Chromium."""

import re
import threading
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from handrail import Agent, Principal, tool
from handrail.console import limits
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.models import ChatModel, Model
from handrail.policy import approvers, ask, confirm
from handrail.support.threads import in_thread
from handrail.testing import call
from handrail.toolbox import SampleShop
from tests.support.browser import check_accessible, press, send
from tests.support.provider import Raw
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
    expect(fay.locator(".aside")).to_contain_text("fay said yes. It still needs ann's confirmation")
    expect(fay.get_by_text("Nothing is waiting")).to_be_visible()

    expect(ann.locator(".asked")).to_have_text("Refund €600 to your card?")
    press(ann, "Confirm")
    expect(ann.locator(".answer")).to_have_text("Refunded.")
    expect(ann.locator(".call")).to_contain_text(
        re.compile("Approved by fay.*Confirmed by ann", re.S)
    )


def test_text_streams_and_a_run_can_be_tried_again_or_stopped(console, visit):
    is_selected = threading.Event()

    class Stalling(Model):
        errors = (ModelError("The provider is down."),)

        async def reply(self, request, on_text=None):
            errors, self.errors = self.errors, ()
            for error in errors:
                raise error
            on_text("Once upon")
            await in_thread(lambda: is_selected.wait(60))
            on_text(" a time")
            await in_thread(lambda: threading.Event().wait(60))
            return Reply("Too late.")

    page = visit(console(Agent(Stalling())))
    send(page, "A story.")
    press(page, "Retry")
    expect(page.locator(".written")).to_have_text("Once upon")
    page.locator(".written p").dblclick(position={"x": 5, "y": 5})
    is_selected.set()
    expect(page.locator(".written")).to_have_text("Once upon a time")
    assert page.evaluate("String(getSelection())") == "Once"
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
        expect(page.locator("#chat")).not_to_have_attribute("data-status", "running")
    expect(page.locator(".earlier")).to_contain_text("refund still waits")
    inbox = visit(served, "/inbox", "boss", "approve")
    expect(inbox.get_by_label("The conversation")).to_contain_text("It broke.")
    press(inbox, "Approve")
    expect(page.locator(".earlier")).to_contain_text("Refunded.")
    assert len(bank.paid) == 1


def test_a_long_chat_opens_at_its_end_and_back_returns_to_ones_place(console, visit):
    served, run = console([], *["Noted."] * 12), None
    for _ in range(12):
        run = served.agent.run("Hello.", principal=Principal("owner"), continuing=run)
    page = visit(served, f"/ask?run={run.id}")
    expect(page.locator(".answer").last).to_be_in_viewport()
    details = page.get_by_role("link", name="Details").nth(2)
    details.click()
    expect(page.locator(".facts")).to_be_visible()
    page.go_back()
    expect(details).to_be_in_viewport()


def test_a_hanging_or_cut_model_is_told_in_plain_words(console, visit, provider, monkeypatch):
    monkeypatch.setattr(limits, "SLOW_SECONDS", 0.5)
    over = threading.Event()
    half = b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'

    def hanging():
        yield half
        over.wait(60)

    streams = (Raw(each, 200, "text/event-stream") for each in (hanging(), iter([half])))
    provider.script(*streams, "Whole.")
    page = visit(console(Agent(ChatModel("test", provider.url))))
    check_accessible(page, "ask-empty")
    send(page, "A story.")
    expect(page.locator(".slow")).to_contain_text("The model is slow")
    expect(page.locator(".written")).to_have_text("Half")
    check_accessible(page, "ask-slow")
    send(page, "Hello?")
    expect(page.locator(".composer .error")).to_have_text("Wait for this answer, or stop it.")
    press(page, "Retry")
    expect(page.locator(".failed p")).to_have_text("The answer was cut off.")
    expect(page.locator(".composer .error")).to_be_empty()
    check_accessible(page, "ask-failed")
    press(page, "Retry")
    expect(page.locator(".answer")).to_have_text("Whole.")
    over.set()


def test_typing_and_stopping_while_a_message_is_on_its_way(console, visit, provider):
    over = threading.Event()
    provider.script(lambda _: over.wait(60) and "Late.")
    page, held = visit(console(Agent(ChatModel("test", provider.url)))), []
    page.route("**/api/runs", lambda route: held.append(route))
    with page.expect_request("**/api/runs"):
        send(page, "First.")
    page.keyboard.type("Second")
    press(page, "Stop")
    held[0].continue_()
    expect(page.locator(".stopped")).to_be_visible()
    over.set()
    expect(page.get_by_label("Your message")).to_have_value("Second")
    page.reload()
    expect(page.get_by_label("Your message")).to_have_value("Second")


def test_files_are_attached_and_a_refused_one_loses_nothing(console, visit):
    served = console([], "Read.")
    page = visit(served)
    for text, said in ((" ", "Write a message first"), ("a " * 50_001, "100,000 characters")):
        send(page, text)
        expect(page.locator(".composer .error")).to_contain_text(said)
    files = {"prices.csv": "Café;5".encode("cp1252"), "book.xlsx": b"PK\3\4\0\0"}
    with page.expect_file_chooser() as chooser:
        press(page, "Attach")
    chooser.value.set_files(
        [{"name": x, "mimeType": "application/vnd.ms-excel", "buffer": files[x]} for x in files]
    )
    send(page, "Read these.")
    expect(page.locator(".composer .error")).to_contain_text("cannot read book.xlsx")
    check_accessible(page, "ask-files")
    press(page, "Remove book.xlsx")
    press(page, "Send")
    expect(page.locator(".turn .files")).to_have_text("prices.csv")
    (run,) = served.agent.journal.runs()
    assert run.start.prompt == "Read these." and "Café;5" in run.start.untrusted


def test_the_asker_sees_who_decided_why_and_what_changed(console, visit, bank):
    note = call("add_note", client="Dupont", text="Dear Ann,\nSorry.\n")
    rules = [ask("add_note")]
    served = console([bank.refund, bank.add_note], [REFUND, note], "Partly done.", rules=rules)
    ann = visit(served, "/ask", "ann", "ask")
    send(ann, "Refund Dupont 30.")
    expect(ann.locator("dd", has_text="Dear")).to_have_text("Dear Ann,\nSorry.↵")
    check_accessible(ann, "ask-waiting")
    refund, note = served.agent.journal.run(*served.agent.journal.run_ids()).calls
    served.agent.approve(refund, by="fay", arguments={"amount": 20}, note="Only 20 was paid.")
    served.agent.reject(note, by="gus", note="Wrong file.")
    expect(ann.locator(".answer")).to_have_text("Partly done.")
    for said in ("Approved by fay", "Only 20 was paid.", "Rejected by gus", "Wrong file."):
        expect(ann.locator(".acts").get_by_text(said)).to_be_visible()
    expect(ann.locator(".edit")).to_have_text(re.compile(r'amount from "?30"? to "?20'))
    ann.locator(".call summary").first.click()
    check_accessible(ann, "ask-decided")
