"""The simulator and the step view, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from handrail import Agent
from handrail.console.learning import quiz, scenarios
from handrail.core.errors import ModelError
from handrail.testing import call
from tests.support.browser import check_accessible, press
from tests.support.steps import Held
from tests.support.tools import weather

pytestmark = pytest.mark.browser
CLIPPED = (
    "[...document.querySelectorAll('pre')].filter((x) => x.scrollWidth > x.clientWidth).length"
)


def test_every_scenario_to_its_end(console, visit):
    page = visit(console(), "/simulator")
    for scenario in scenarios.ALL.values():
        page.get_by_role("link", name=scenario.title, exact=True).click()
        expect(page.locator(".scene")).to_contain_text(f"sample data {scenario.lesson}")
        for step in range(2, page.locator("[data-step]").count() + 1):
            press(page, "Next →")
            move(page, step)
        expect(page.locator(".history li").last).to_contain_text(scenario.script[-1])
    page.get_by_role("link", name="send_email: held").click()
    expect(page.locator("pre.json")).to_contain_text("first seen in search_client")
    page.locator(".history .pair").last.hover()
    expect(page.locator(".pair.lit")).to_have_text(['"call_2"', "call_2"])


def move(page, number):
    expect(page.locator(".controls")).to_contain_text(f"Move {number} of")


def test_a_format_keeps_the_move_and_shows_tool_choice_and_pairs(console, visit):
    page = visit(console(), "/simulator?scenario=choice-any")
    expect(page.locator(".tool-choice")).to_have_text(re.compile('"tool_choice": {"type": ?"any"}'))
    expect(page.locator(".tool-choice")).to_be_in_viewport()
    page.get_by_role("link", name="Result").click()
    move(page, 5)
    page.get_by_label("Wire format").select_option("responses")
    expect(page.locator("pre.json")).to_contain_text('"input"')
    move(page, 5)
    expect(page.locator(".pairs .pair")).to_have_text(["call_1", "call_1"])
    check_accessible(page, "simulator")
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate(CLIPPED) == 0


def test_a_double_click_then_stop_a_failure_and_an_invented_figure(console, visit):
    model = Held(ModelError("Down.", cause="busy"), "It is 31 °C in Lyon.")
    page = visit(console(Agent(model)), "/simulator")
    page.get_by_role("button", name="Run on your model").click()
    expect(page.locator(".scene")).to_contain_text("Still working.")
    page.locator("#simulate").dispatch_event("click", {"detail": 2})
    check_accessible(page, "simulator-working")
    expect(page.locator("#simulate")).to_have_text("Stop")
    press(page, "Stop")
    expect(page.locator(".scene")).to_contain_text("You stopped")
    expect(page.locator(".lanes")).to_contain_text("No reply")
    model.turns.release(2)
    page.get_by_role("button", name="Run again").dblclick()
    expect(page.locator(".scene")).to_contain_text("The simulation failed. The model is busy.")
    page.get_by_role("link", name="No reply").click()
    move(page, 3)
    check_accessible(page, "simulator-failed")
    press(page, "Run again")
    page.get_by_role("link", name="Answer, partly unsourced").click()
    expect(page.locator(".detail .caveat")).to_contain_text("Unsourced: 31")
    check_accessible(page, "simulator-unsourced")
    assert model.asked == 3


def test_scrolling_focus_and_play_survive_a_refresh(console, visit):
    model = Held(*[call("get_weather", city="Lyon")] * 2, "Sunny.")
    page = visit(console(Agent(model)), "/simulator")
    model.turns.release()
    press(page, "Run on your model")
    page.get_by_role("link", name="Waiting for the model").wait_for()
    page.get_by_role("link", name="Request").click()
    move(page, 2)
    listing = page.locator("pre.json")
    listing.evaluate("(each) => { each.focus(); each.scrollTop = 40; scrollTo(0, 120) }")
    model.turns.release()
    expect(page.locator("[data-step]")).to_have_count(8)
    expect(listing).to_be_focused()
    assert listing.evaluate("(each) => [each.scrollTop, scrollY]") == [40, 120]
    page.get_by_role("link", name="Waiting for the model").click()
    move(page, 8)
    press(page, "Play")
    model.turns.release()
    move(page, 9)
    expect(page.locator("#explanation")).to_contain_text("ends the loop")


def test_a_long_run_keeps_its_json_in_view_and_presses_offline_do_not_add_up(console, visit):
    served = console([weather], *[call("weather", city="Lyon")] * 12, "Sunny.")
    page = visit(served, f"/runs/{served.agent.run('Go.').id}/steps?step=32")
    expect(page.locator("[data-step][aria-current]")).to_be_in_viewport()
    expect(page.locator("pre.json")).to_be_in_viewport()
    check_accessible(page, "steps")
    expect(page.locator("[data-step][aria-current]")).to_be_in_viewport()
    page.context.set_offline(True)
    for _ in range(3):
        press(page, "Next →")
    expect(page.locator("#offline")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    move(page, 33)


def test_the_self_test(console, visit):
    page = visit(console(), "/simulator")
    for at, question in enumerate(quiz.questions()):
        form = page.locator("[data-form=quiz]").nth(at)
        form.get_by_role("radio").nth(question.answer if at else 0).check()
        form.get_by_role("button").click()
        expect(form.get_by_text(question.explanation)).to_be_visible()
    expect(page.locator("#score")).to_have_text("9 right, of 10 answered.")
    page.keyboard.press("ArrowRight")
    assert "step=" not in page.url
    page.get_by_role("link", name="Calls in parallel").click()
    expect(page.locator(".lanes")).to_contain_text("Lisbon")
    page.go_back()
    expect(page.locator(".lanes")).not_to_contain_text("Lisbon")
    expect(page.locator("#score")).to_have_text("9 right, of 10 answered.")
    expect(page.locator(".explained:visible")).to_have_count(10)
