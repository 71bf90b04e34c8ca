"""The checklist and the checker, in Chromium."""

import pytest
from playwright.sync_api import expect

from handrail import Agent, Principal, allow
from handrail.testing import ScriptedModel
from tests.support.browser import check_accessible, press
from tests.support.tools import Bank

pytestmark = pytest.mark.browser


def test_a_tick_is_one_persons_and_lapses_when_a_rule_is_loosened(console, visit):
    small = {"amount": {"at_most": 50}}
    served = console([Bank().refund], rules=[allow("refund", when=small)])
    page = visit(served, "/tools")
    for question in ("Are reads and writes separated?", "Do irreversible actions need a person?"):
        page.get_by_text(question).click()
        page.locator(".check", has_text=question).get_by_role("checkbox").check()
    expect(page.locator(".check[open]").last).to_contain_text("when amount is at most 50")

    own = page.context.cookies()

    def sign_in(person):
        page.context.clear_cookies()
        page.goto(f"/signin?token={served.agent.journal.tokens.create(person)}")
        page.goto("/tools")
        return page.locator("#ticked")

    expect(sign_in(Principal("other", ["audit"]))).to_have_text("0 of 5 ticked.")
    expect(sign_in(Principal("owner", ["audit"], tenant="acme"))).to_have_text("0 of 5 ticked.")
    page.context.add_cookies(own)
    page.reload()
    expect(page.locator("#ticked")).to_have_text("2 of 5 ticked.")
    small["amount"]["at_most"] = 5000
    page.reload()
    expect(page.locator("#ticked")).to_have_text("1 of 5 ticked.")
    expect(page.locator(".lapsed:visible")).to_have_count(1)
    page.locator(".lapsed:visible").click()
    check_accessible(page, "checklist")


def test_the_checker(console, visit):
    page = visit(console(Agent(ScriptedModel())), "/tools")
    for text, said in (
        ("{broken", "line 1 is not valid JSON"),
        ('```json\n{"role": "tool", "tool_call_id": "a"}\n```', "2 faults in the transcript"),
    ):
        page.locator("#paste textarea").fill(text)
        press(page, "Check")
        expect(page.locator("#paste")).to_contain_text(said)
    check_accessible(page, "checker")
