"""The checklist and the checker, in Chromium."""

import pytest
from playwright.sync_api import expect

from handrail.console.learning import quiz
from handrail.testing import call
from tests.support.browser import press
from tests.support.tools import Bank

pytestmark = pytest.mark.browser
REFUND = call("refund", client="Dupont", amount=30)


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
