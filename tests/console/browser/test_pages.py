"""What holds on every page, in Chromium."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from handrail import Agent, Tool, ToolError
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.testing import ScriptedModel, call
from tests.support.browser import MARKUP, check_accessible, press, send
from tests.support.tools import wait_until

pytestmark = pytest.mark.browser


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
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    for path in (None, f"/runs/{run_id}", "/runs", f"/runs?tool={quote(MARKUP)}", "/tools"):
        check(path)
    page.locator("#paste textarea").fill(f"name: |\n  {MARKUP}")
    press(page, "Check")
    check(says="faults in the")
    check(f"/runs?q={quote(MARKUP)}&principal={quote(MARKUP)}")
    check(f"/runs/{quote(MARKUP.replace('/', ''))}", "There is no run")
    check_accessible(page, "problem")
    check("/simulator", "Self-test")
    page.goto(f"/runs/{run_id}/steps")
    for step in range(page.locator("[data-step]").count()):
        check(f"/runs/{run_id}/steps?step={step + 1}")
