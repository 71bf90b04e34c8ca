"""Pages stay current, whatever happens to the network, the server or the call."""

import contextlib
import functools
import threading

import pytest
from playwright.sync_api import expect

from handrail import Agent, tool
from handrail.console import create_app
from handrail.testing import ScriptedModel, call
from tests.support.browser import check_accessible, press, send
from tests.support.console import serving
from tests.support.tools import wait_until

pytestmark = pytest.mark.browser
REFUND = call("refund", client="Dupont", amount=30)


@pytest.fixture
def slow_payment():
    """Gives a maker of a tool that ends only once `may_end` is set."""
    may_end = threading.Event()

    def make(**options):
        @tool(**options)
        def pay() -> str:
            may_end.wait(60)
            return "receipt 7"

        return pay

    make.may_end = may_end
    yield make
    may_end.set()


def test_many_tabs_with_waiting_runs_block_nothing(console, visit, bank):
    served = console([bank.refund], *[REFUND] * 8, "Paid.")
    tabs = [first := visit(served, "/ask")]
    tabs += [first.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto("/ask")
        send(tab, "Refund.")
        expect(tab.locator(".decision")).to_be_visible()
    press(tabs[-1], "Approve")
    expect(tabs[-1].locator(".answer")).to_have_text("Paid.")


def test_a_page_recovers_after_the_network_drops_and_the_server_restarts(console, visit, bank):
    agent = Agent(ScriptedModel(REFUND, "Paid."), [bank.refund])
    served = console(agent)
    with contextlib.ExitStack() as first:
        served.url = first.enter_context(serving(create_app(agent)))
        page = visit(served, "/ask")
        send(page, "Refund.")
        page.get_by_label("A note").fill("Fine by me.")
        page.route("**/ask?*", lambda route: route.abort())
        expect(page.locator("#offline")).to_contain_text("may be out of date")
        check_accessible(page, "offline")
        page.unroute("**/ask?*")
        expect(page.locator("#offline")).to_be_empty()
    expect(page.locator("#offline")).to_contain_text("may be out of date")
    with serving(create_app(agent), int(served.url.rpartition(":")[2])):
        expect(page.locator("#offline")).to_be_empty()
        press(page, "Approve")
        expect(page.locator(".answer")).to_have_text("Paid.")
        expect(page.locator(".acts")).to_contain_text("Fine by me.")


def test_the_page_follows_an_effect_that_was_stopped_to_its_end(console, visit, slow_payment):
    page = visit(console([slow_payment(effect="write")], call("pay")))
    send(page, "Pay.")
    expect(page.locator(".call .badge")).to_have_text("running")
    press(page, "Stop")
    expect(page.locator(".stopped")).to_contain_text("left to finish")
    slow_payment.may_end.set()
    expect(page.locator(".call .badge")).to_have_text("succeeded")
    expect(page.locator(".changes")).to_have_text("Done: pay.")


def test_both_people_hear_of_a_late_success(console, visit, slow_payment):
    served = console([slow_payment(effect="write", timeout=0.2)], call("pay"), "Not paid.", "Bye.")
    ann, fay = visit(served, "/ask", "ann", "ask"), visit(served, "/inbox", "fay", "approve")
    send(ann, "Pay.")
    expect(ann.locator(".decision")).to_contain_text("An approver must find out")
    expect(ann.locator(".turn").get_by_role("button")).to_have_count(0)
    expect(fay.locator(".decision")).to_be_visible()
    check_accessible(fay, "inbox-unknown")
    press(fay, "It did not")
    expect(ann.locator(".acts")).to_contain_text("fay said that it did not happen")
    expect(ann.locator(".answer")).to_have_text("Not paid.")
    send(ann, "Pity.")
    expect(ann.locator(".answer").last).to_have_text("Bye.")
    slow_payment.may_end.set()
    expect(ann.locator(".late")).to_contain_text("pay succeeded after all")
    expect(ann.locator(".turn .caveat")).to_contain_text("then succeeded after all")
    expect(ann.locator(".changes").first).to_have_text("Done: pay.")
    expect(fay.get_by_role("region", name="Succeeded after all")).to_contain_text("receipt 7")
    check_accessible(ann, "ask-late")
    check_accessible(fay, "inbox-late")


def test_a_call_of_a_cancelled_run_cannot_be_run_again(console, visit, slow_payment):
    served = console([slow_payment(effect="write", timeout=0.2)], call("pay"))
    page = visit(served, "/inbox")
    run = served.agent.run("Pay.")
    expect(page.get_by_role("button", name="Run it again")).to_be_visible()
    served.agent.cancel(run)
    expect(page.locator(".decision button")).to_have_text(["It took effect", "It did not"])


def test_an_open_page_closes_when_its_reader_is_revoked(console, visit, bank):
    served = console([bank.refund], REFUND)
    served.agent.run("Refund.")
    page = visit(served, "/inbox", "fay", "approve")
    expect(page.locator(".decision")).to_be_visible()
    served.agent.journal.tokens.revoke("fay")
    expect(page.locator("h1")).to_have_text("Sign in")
    check_accessible(page, "signin")


def test_a_second_device_follows_the_chat_and_cannot_fork_it(console, visit):
    served = console([], "A", "B", "C", "D")
    served.token = functools.cache(served.token)
    phone = visit(served, "/ask", "ann", "ask", viewport={"width": 375, "height": 700})
    laptop = visit(served, "/ask", "ann", "ask")
    for message, answer in (("One.", "A"), ("Two.", "B")):
        send(laptop, message)
        expect(laptop.locator(".answer").last).to_have_text(answer)
    press(phone, "Conversations")
    expect(phone.get_by_role("link", name="One.")).to_be_visible()
    check_accessible(phone, "ask-conversations")
    phone.get_by_role("link", name="One.").click()
    expect(phone.locator(".answer")).to_have_text(["A", "B"])
    phone.route("**/ask?*", lambda route: route.abort())
    send(laptop, "Three.")
    wait_until(lambda: len(served.agent.journal.run_ids(status="done")) == 3)
    send(phone, "Four.")
    expect(phone.locator(".composer .error")).to_contain_text("gone on elsewhere")
    phone.unroute("**/ask?*")
    expect(phone.locator(".answer")).to_have_text(["A", "B", "C"])
    press(phone, "Send")
    expect(laptop.locator(".question")).to_have_text(["One.", "Two.", "Three.", "Four."])
    expect(laptop.locator(".fork")).to_have_count(0)
