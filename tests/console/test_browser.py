"""Every page, in Chromium."""

import re
import shutil
import threading
from decimal import Decimal
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from handrail import Agent, Principal, Tool, ToolError, tool
from handrail.console.learning import quiz, scenarios
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.policy import approvers, confirm
from handrail.support.threads import in_thread
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SampleShop
from tests.support import mailing
from tests.support.tools import Bank, wait_until

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
MARKUP = (
    "</textarea></title>\"'><img class=planted src=/planted onerror=alert(1)>![a](/planted){{7*7}}"
)
REFUND = call("refund", client="Dupont", amount=30)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Signs in. The test fails on a script error, a policy violation or a stray request."""
    contexts, faults = [], []

    def open_page(served, path="/", *who, **options):
        contexts.append(browser.new_context(base_url=served.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
        expected = re.compile(re.escape(served.url) + "/(?!planted)")
        page.on("request", lambda sent: expected.match(sent.url) or faults.append(sent.url))
        page.goto(f"/signin?token={served.token(*who)}")
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def send(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_signing_out_and_in_by_keyboard(console, visit):
    served = console()
    page = visit(served)
    with page.expect_navigation():  # until the sign-in page has its script
        press(page, "Sign out")
    for token in ("wrong", served.token("fay", "approve")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(re.compile("not valid|Nothing is waiting"))).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Inbox", "Simulator"])


def test_a_chat_with_sources_and_an_approval_in_line(console, visit):
    bank = Bank()
    steps = [call("search_client", name="Dupont"), "She owes €12,400, since 2019.", REFUND, "Paid."]
    page = visit(console([*SampleShop().tools, bank.refund], *steps))
    send(page, "What does Dupont owe?")
    expect(page.locator(".unsourced")).to_have_text("2019unsourced")
    page.get_by_role("link", name="€12,400").click()
    expect(page.locator(".sources[open] li")).to_contain_text("€12,400: balance")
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


def test_finding_a_run_and_stepping_through_it(console, visit):
    served = console(SampleShop().tools, call("calculator", expression="2 * 21"), "42.", "Hi.")
    served.agent.run("Twice 21?"), served.agent.run("Hello.")
    page = visit(served, "/runs")
    page.get_by_role("searchbox").fill("twice")
    page.get_by_text("Filters").click()
    page.locator("[name=tool]").select_option("calculator")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "2 * 21" in download.value.path().read_text()
    page.get_by_role("link", name="Twice 21?").click()
    expect(page.locator(".facts")).to_contain_text("intact")
    page.get_by_role("link", name="42").click()
    expect(page.locator(":target")).to_contain_text("42")
    page.get_by_role("link", name="Step by step").click()
    page.wait_for_load_state()
    for key, step in (("ArrowRight", 2), ("ArrowRight", 3), ("ArrowLeft", 2)):
        page.keyboard.press(key)
        expect(page.locator(".controls")).to_contain_text(f"Move {step} of 6")


def test_every_scenario_to_its_end(console, visit):
    page = visit(console(), "/simulator")
    for scenario in scenarios.ALL.values():
        page.get_by_role("link", name=scenario.title, exact=True).click()
        expect(page.locator(".scene")).to_contain_text(f"sample data {scenario.lesson}")
        page.wait_for_load_state()
        for step in range(2, page.locator("[data-step]").count() + 1):
            press(page, "Next →")
            expect(page.locator(".controls")).to_contain_text(f"Move {step} of")
        expect(page.locator(".history li").last).to_contain_text(scenario.script[-1])
    page.get_by_role("link", name="send_email: held").click()
    expect(page.locator("pre.json")).to_contain_text("first seen in search_client")
    page.locator(".history .pair").last.hover()
    expect(page.locator(".pair.lit")).to_have_text(['"call_2"', "call_2"])


def test_playing_another_format_and_the_configured_model(console, visit):
    page = visit(console([], "A real hello."), "/simulator?scenario=choice-auto")
    with page.expect_navigation():
        page.get_by_label("Wire format").select_option("responses")
    press(page, "Play")
    expect(page.locator("pre.json")).to_contain_text('"input"')
    expect(page.locator(".controls")).to_contain_text("Move 3 of 3")
    press(page, "Run on your model")
    expect(page.locator(".lanes")).to_contain_text("A real hello.")


def test_the_self_test(console, visit):
    page = visit(console(), "/simulator")
    for at, question in enumerate(quiz.questions()):
        form = page.locator("[data-form=quiz]").nth(at)
        form.get_by_role("radio").nth(question.answer if at else 0).check()
        form.get_by_role("button").click()
        expect(form.get_by_text(question.explanation)).to_be_visible()
    expect(page.locator("#score")).to_have_text("9 right, of 10 answered.")


def test_the_tools_page(console, visit):
    served = console([Bank().refund], REFUND)
    served.agent.run("Go.")
    page = visit(served, "/tools")
    expect(page.locator(".chart").first).to_contain_text("Calls 1")
    page.get_by_text("Are arguments constrained?").click()
    page.get_by_role("checkbox").check()
    page.reload()
    expect(page.locator("#ticked")).to_have_text("1 of 5 ticked.")
    for text, said in (
        ("{broken", "cannot be read"),
        (quiz.questions()[3].exhibit, "faults in the"),
    ):
        page.locator("#paste textarea").fill(text)
        press(page, "Check")
        expect(page.locator("#paste")).to_contain_text(said)


def test_markup_in_every_field_stays_text_and_fits_a_phone(console, visit):
    def fail(_):
        raise ToolError(MARKUP)

    schema = {"type": "object", "properties": {MARKUP: {"type": "string", "description": MARKUP}}}
    options = {"targets": [MARKUP], "preview": lambda: MARKUP}
    tools = [
        Tool.from_schema("look", MARKUP, schema, lambda _: f"{MARKUP} 17", effect="read"),
        Tool.from_schema("fail", MARKUP, schema, fail, effect="read"),
        Tool.from_schema("act", MARKUP, schema, lambda _: MARKUP, **options),
    ]
    given = {MARKUP: f"{MARKUP}\u202egnp.exe"}
    asked = Reply(MARKUP, tuple(call(name, **given) for name in ("look", "fail", "act", MARKUP)))
    model = ScriptedModel(asked, f"{MARKUP} 17", ModelError(MARKUP))
    model.name = MARKUP
    served = console(Agent(model, tools, instructions=MARKUP, name=MARKUP), app={"notice": MARKUP})
    page = visit(served, "/ask", MARKUP, viewport={"width": 375, "height": 700})

    def check(path=None, says=MARKUP):
        path and page.goto(path)
        expect(page.locator("main")).to_contain_text(says)
        assert page.locator(".planted").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url

    send(page, MARKUP)
    expect(page.locator(".decision dd")).to_contain_text("\\u202egnp.exe")
    chat, (run_id,) = page.url, served.agent.journal.run_ids()
    for path in (None, f"/runs/{run_id}", "/inbox"):
        check(path)
    page.get_by_label("A note").fill(MARKUP)
    press(page, "Approve")
    wait_until(lambda: served.agent.journal.run(run_id).is_over)
    assert served.agent.journal.run(run_id).calls[2].arguments == given
    page.goto(chat)
    send(page, MARKUP)
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    for path in (None, f"/runs/{run_id}", "/runs", f"/runs?tool={quote(MARKUP)}", "/tools"):
        check(path)
    page.locator("#paste textarea").fill(f"name: |\n  {MARKUP}")
    press(page, "Check")
    check(says="faults in the")
    check(f"/runs?q={quote(MARKUP)}&principal={quote(MARKUP)}")
    check(f"/runs/{quote(MARKUP.replace('/', ''))}", "There is no run")
    check("/simulator", "Self-test")
    page.goto(f"/runs/{run_id}/steps")
    for step in range(page.locator("[data-step]").count()):
        check(f"/runs/{run_id}/steps?step={step + 1}")


@pytest.mark.parametrize("width", [1280, 375])
def test_a_mailing_is_one_decision_and_the_injected_mail_stands_apart(width, console, visit):
    served = console([mailing.news, mailing.mail], *mailing.steps())
    run = served.agent.submit(mailing.PROMPT)
    page = visit(served, "/inbox", "fay", "approve", viewport={"width": width, "height": 800})
    expect(page.locator(".decision")).to_have_count(2)
    expect(page.locator(".decision").first).to_have_accessible_name("Alarm: mail")
    expect(page.locator(".alarm")).to_contain_text(f'chose "{mailing.EVE}" as to')
    expect(page.locator(".batch td")).to_have_text(mailing.TYPED)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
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
    served.agent.run("And one more.")
    expect(page.locator(".batch .context")).to_contain_text(["Refund them.", "And one more."])
    expect(page.locator(".totals b")).to_have_text("0.30000000000000000001")
    expect(page.get_by_label("A note")).to_have_value("Fine.")
    assert page.locator(".planted").count() == 0
    press(page, "Reject 2")
    expect(page.locator("[name=row]")).to_have_count(2)
    expect(page.locator("[name=row]:checked")).to_have_count(0)
    page.get_by_role("link", name="one by one").click()
    expect(page.get_by_text("Edit the arguments")).to_have_count(2)


def test_a_grant_is_given_with_an_approval_and_revoked(console, visit):
    steps = [call("pay", to="Ann", amount=each) for each in (1, 4)]
    page = visit(served := console([mailing.pay], *steps, "Paid."))
    send(page, "Pay Ann.")
    page.get_by_text("Also allow calls like this").click()
    page.get_by_label('Later calls to "Ann"').check()
    page.get_by_label("Up to a total of").fill("10")
    page.locator("[name=hours]").select_option("24")
    press(page, "Approve and grant")
    expect(page.locator(".answer")).to_have_text("Paid.")
    page.get_by_role("link", name="Grants").click()
    expect(page.locator(".grant")).to_contain_text(
        '"Ann" and up to a total amount of 10 (6 left), in any'
    )
    press(page, "Revoke")
    expect(page.get_by_text("No grants")).to_be_visible()
    assert served.agent.grants() == []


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
