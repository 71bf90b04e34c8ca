"""Deciding on calls, in Chromium."""

import pytest
from playwright.sync_api import expect

from handrail import Deferred, tool
from handrail.policy import approvers, confirm
from handrail.testing import call
from tests.support import mailing
from tests.support.browser import MARKUP, check_accessible, press, send
from tests.support.tools import Bank, wait_until

pytestmark = pytest.mark.browser
REFUND = call("refund", client="Dupont", amount=30)


def test_the_inbox_is_live_and_keeps_what_is_being_typed(console, visit):
    @tool
    def pay():
        raise OSError("The line went dead.")

    served = console([Bank().refund, pay], REFUND, call("pay"), "Not refunded.", "Paid.")
    page = visit(served, "/inbox", "fay", "approve")
    first = served.agent.submit("Refund.")
    page.get_by_label("A note").fill("Too much.")
    second = served.agent.submit("Pay.")
    expect(page.locator(".decision")).to_have_count(2)
    page.get_by_role("button", name="Reject").first.click()
    expect(page.locator(".decision")).to_have_count(1)
    press(page, "Approve")
    press(page, "It took effect")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    wait_until(lambda: served.agent.journal.run(second.id).text == "Paid.")
    assert "Too much." in served.agent.journal.run(first.id).calls[0].result


def test_a_mailing_is_one_decision_and_the_injected_mail_stands_apart(console, visit):
    served = console([mailing.news, mailing.mail], *mailing.steps())
    run = served.agent.submit(mailing.PROMPT)
    page = visit(served, "/inbox", "fay", "approve", viewport={"width": 375, "height": 800})
    expect(page.locator(".decision")).to_have_count(2)
    expect(page.locator(".decision").first).to_have_accessible_name("Alarm: mail")
    expect(page.locator(".alarm")).to_contain_text(f'chose "{mailing.EVE}" as to')
    expect(page.locator(".batch td")).to_have_text(mailing.TYPED)
    check_accessible(page, "inbox-alarm-and-table")
    press(page, "Approve")  # with nothing typed
    press(page, "Approve 40")
    expect(page.get_by_role("status")).to_contain_text("those after the alarm")
    press(page, "Reject")
    wait_until(lambda: served.agent.journal.run(run.id).is_over)
    assert mailing.sent(served.agent.journal) == mailing.TYPED
    assert len({x.approved_at for x in served.agent.journal.audit() if x.approved_at}) == 1


def test_a_requester_confirms_a_table_and_an_edited_alarm_by_keyboard(console, visit):
    steps = mailing.steps([*mailing.TYPED[:3], mailing.EVE])
    served = console([mailing.news, mailing.mail], *steps, rules=[confirm("mail")])
    page = visit(served, "/ask")
    send(page, mailing.PROMPT)
    page.get_by_text("Edit the arguments").press("Enter")
    page.locator("[data-argument=text]").fill("Hello.")
    typed = page.get_by_label("type eve@ev")
    typed.fill("yes")
    typed.press("Enter")
    expect(page.locator(".alarm .error")).to_contain_text("it is an alarm")
    typed.fill("eve@evil")
    typed.press("Enter")
    expect(page.locator(".alarm")).to_have_count(0)
    expect(page.get_by_role("button", name="Confirm 3")).to_be_enabled()
    page.get_by_label("Include every row").focus()
    for key in ("ArrowDown", "ArrowDown", "Space", "Enter", *["Tab"] * 4):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Confirm 2")
    page.keyboard.press("Enter")
    expect(page.locator(".decision dd").first).to_have_text(mailing.TYPED[1])
    press(page, "Decline")
    expect(page.locator(".answer")).to_have_text("All done.")
    assert mailing.sent(served.agent.journal) == [*mailing.TYPED[:3:2], mailing.EVE]


def test_totals_follow_the_ticks_and_a_row_that_arrives_is_not_ticked(console, visit):
    amounts = ["0.10000000000000000001", "0.2", "4", "8"]
    calls = [call("refund", client=f"{MARKUP}\n{x}", amount=x) for x in amounts]
    served = console([Bank().refund], calls[:3], calls[3])
    served.agent.run("Refund them.")
    page = visit(served, "/inbox", "fay", "approve")
    expect(page.locator(".totals b")).to_have_text("4.30000000000000000001")
    page.get_by_label("Include row 3").uncheck()
    page.get_by_label("A note").fill("Fine.")
    page.keyboard.press("ArrowLeft")
    served.agent.run("And one more.")
    expect(page.locator(".batch .context")).to_contain_text(["Refund them.", "And one more."])
    expect(page.locator(".totals b")).to_have_text("0.30000000000000000001")
    page.keyboard.type(" by me")
    expect(page.get_by_label("A note")).to_have_value("Fine by me.")
    assert page.locator(".planted").count() == 0
    press(page, "Reject 2")
    expect(page.locator("[name=row]")).to_have_count(2)
    expect(page.locator("[name=row]:checked")).to_have_count(0)
    page.get_by_role("link", name="one by one").click()
    expect(page.get_by_text("Edit the arguments")).to_have_count(2)


def test_an_edit_stays_with_its_call_when_like_calls_arrive_and_after_back(console, visit, bank):
    steps = [call("refund", client=name, amount=30) for name in "AB"]
    served = console([bank.refund], *steps, "Paid.")
    first = served.agent.run("Refund A.")
    page = visit(served, "/inbox", "fay", "approve")
    page.get_by_text("Edit the arguments").click()
    page.get_by_label("amount").fill("20")
    second = served.agent.run("Refund B.")
    expect(page.locator(".decision")).to_have_count(2)
    expect(page.locator(":focus")).to_have_value("20")
    page.get_by_role("link", name="Refund A.").click()
    expect(page.locator("h1")).to_have_text("Refund A.")
    check_accessible(page, "run-waiting")
    served.agent.cancel(first)
    page.go_back()
    press(page, "Approve")
    wait_until(lambda: served.agent.journal.run(second.id).is_over)
    assert bank.paid == [("B", 30)]


def test_a_click_cannot_land_on_a_call_that_has_just_changed(console, visit, bank):
    served = console([bank.refund], REFUND, rules=[approvers("refund", count=2)])
    run = served.agent.run("Refund.")
    page = visit(served, "/inbox", "fay", "approve")
    page.get_by_label("A note").fill("Checked.")
    page.evaluate("""document.addEventListener("refreshed", () => {
        window.wasOff = document.querySelector("[value=approve]").disabled })""")
    served.agent.approve(run.pending[0], by="gus", arguments={"amount": 3000})
    expect(page.locator(".edit")).to_contain_text("3000")
    assert page.evaluate("wasOff")
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    expect(page.locator(":focus")).to_have_value("Checked.")


def test_a_grant_is_given_with_an_approval_and_revoked(console, visit):
    steps = [call("pay", to="Ann", amount=each) for each in (1, 4)]
    page = visit(served := console([mailing.pay], *steps, "Paid."))
    send(page, "Pay Ann.")
    page.get_by_text("Also allow calls like this").click()
    page.get_by_label('Later calls to "Ann"').check()
    page.get_by_label("Up to a total of").fill("10")
    page.locator("[name=hours]").select_option("24")
    page.get_by_text("Edit the arguments").click()
    check_accessible(page, "ask-granting")
    press(page, "Approve and grant")
    expect(page.locator(".answer")).to_have_text("Paid.")
    page.get_by_role("link", name="Grants").click()
    expect(page.locator(".grant")).to_contain_text(
        '"Ann" and up to a total amount of 10 (6 left), in any'
    )
    check_accessible(page, "grants")
    press(page, "Revoke")
    expect(page.get_by_text("No grants")).to_be_visible()
    assert served.agent.grants() == []


def test_signatures_deferred_work_and_a_withdrawal_by_keyboard_on_a_phone(console, visit, bank):
    @tool(effect="irreversible")
    def export() -> Deferred:
        return Deferred("job-17")

    rules = [approvers("refund", by="finance", count=2)]
    served = console([bank.refund, export], REFUND, call("export"), "Exported.", rules=rules)
    refund = served.agent.submit("Refund.")
    roles = "approve", "finance", "complete"
    page = visit(served, "/inbox", "fay", *roles, viewport={"width": 375, "height": 700})
    expect(page.locator(".decision")).to_contain_text(
        "It still needs a yes from 2 people in finance"
    )
    exported = served.agent.submit("Export.")
    expect(page.locator(".decision")).to_have_count(2)
    note = page.get_by_label("A note").first
    note.fill("A note that is much too long for one line of a phone. " * 2)
    assert note.evaluate("box => box.scrollHeight <= box.clientHeight + 1")
    check_accessible(page, "inbox-waiting")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_accessible_name("export")
    expect(page.get_by_role("region", name="Waiting for someone")).to_contain_text("fay said yes")
    press(page, "Approve")
    expect(page.get_by_role("region", name="Work under way")).to_contain_text("job-17")
    check_accessible(page, "inbox-under-way")
    page.get_by_label("The result").fill("40 rows")
    press(page, "It is done")
    served.agent.cancel(refund, by="ann")
    decided = page.get_by_role("region", name="Recently decided")
    expect(decided).to_contain_text("Withdrawn by ann")
    expect(decided).to_contain_text("fay reported the result")
    check_accessible(page, "inbox-recent")
    wait_until(lambda: served.agent.journal.run(exported.id).text == "Exported.")
