"""The simulator and the step view, in Chromium."""

import pytest
from playwright.sync_api import expect

from handrail.console.learning import quiz, scenarios
from tests.support.browser import press

pytestmark = pytest.mark.browser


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
