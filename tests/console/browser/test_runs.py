"""Runs and Tools, in Chromium."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from handrail import Agent, Principal
from handrail.core.fold import fold
from handrail.policy import deny
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SampleShop
from tests.support.browser import check_accessible, press
from tests.support.database import sql
from tests.support.tools import weather

pytestmark = pytest.mark.browser


def test_finding_a_run_and_stepping_through_it(console, visit):
    served = console(SampleShop().tools, call("calculator", expression="2 * 21"), "42.", "Hi.")
    served.agent.run("Twice 21?"), served.agent.run("Hello.")
    page = visit(served, "/runs")
    page.get_by_role("searchbox").fill("twice 42")
    page.get_by_text("Filters").click()
    page.locator("[name=tool]").select_option("calculator")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert "2 * 21" in download.value.path().read_text()
    page.get_by_role("link", name="Twice 21?").click()
    expect(page.locator(".facts")).to_contain_text("intact")
    page.get_by_role("link", name="42").click()
    page.get_by_role("link", name="Open the call").click()
    page.keyboard.press("Escape")
    expect(page.locator(":target")).to_contain_text("42")
    page.get_by_role("link", name="Step by step").click()
    page.wait_for_load_state()
    for key, step in (("ArrowRight", 2), ("ArrowRight", 3), ("ArrowLeft", 2)):
        page.keyboard.press(key)
        expect(page.locator(".controls")).to_contain_text(f"Move {step} of 6")


def test_the_list_stays_current_and_exports_what_is_typed(console, visit):
    served = console([], "Yes.", "Yes.")
    served.agent.run("Parcel.")
    page = visit(served, "/runs")
    page.get_by_role("searchbox").fill("invoice")
    served.agent.run("Invoice.")
    expect(page.locator(".matches")).to_contain_text("2 runs")
    with page.expect_download() as download:
        press(page, "Export JSON Lines")
    (row,) = download.value.path().read_text().splitlines()
    assert "Invoice." in row
    expect(page.locator(".matches")).to_contain_text("1 run matches")
    page.get_by_role("searchbox").fill("parcel")
    press(page, "Search")
    expect(page.locator("tbody .main")).to_have_text("Parcel.")
    page.go_back()
    expect(page.locator("tbody .main")).to_have_text("Invoice.")
    expect(page.get_by_role("searchbox")).to_have_value("invoice")
    sql("UPDATE handrail_events SET body = replace(body, 'Parcel.', 'Packet.')")
    page.goto("/runs")
    expect(page.locator(".caveat")).to_contain_text("was altered")
    with page.expect_download() as download:
        press(page, "Export JSON Lines")
    flagged, sound = download.value.path().read_text().splitlines()
    assert "altered" in flagged and "Invoice." in sound
    page.goto("/runs?since=0026-01-01")
    expect(page.locator("form .error")).to_contain_text("From must be a date")
    check_accessible(page, "runs-bad-date")


def test_days_are_the_readers(console, visit):
    served = console()
    start, *rest = Agent(ScriptedModel("Yes."), journal=":memory:").run("Late.").events
    evening, night = (datetime(2026, 6, 30, hour, tzinfo=UTC) for hour in (14, 16))
    moved = [replace(start, at=evening), *(replace(each, at=night) for each in rest)]
    served.agent.journal.append(fold(moved), 0)
    page = visit(served, f"/runs/{start.run_id}", timezone_id="Asia/Tokyo", locale="en-US")
    days = ["Tuesday, June 30, 2026", "Wednesday, July 1, 2026"]
    expect(page.locator(".day:visible")).to_have_text(days)
    sql("UPDATE handrail_runs SET principal = 'mallory'")
    expect(page.locator(".facts")).to_contain_text("altered")
    expect(page.locator(".day:visible")).to_have_text(days)
    check_accessible(page, "run-altered")

    page = visit(served, "/runs?since=2026-07-01", "kiri", timezone_id="Pacific/Auckland")
    expect(page.locator(".matches")).to_contain_text("1 run matches")
    page.get_by_label("From").fill("")
    page.get_by_label("To", exact=True).fill("2026-06-30")
    press(page, "Search")
    expect(page.locator(".matches")).to_contain_text("0 runs match")


def test_the_worst_tool_leads_to_its_failing_runs(console, visit, bank):
    refund = call("refund", client="Dupont", amount=12400)
    clerk = Agent(ScriptedModel(refund), [bank.refund], name="clerk")
    tools = [bank.add_note, weather, clerk.as_tool(name="clerk", description="Does chores.")]
    steps = [call("weather", city="Atlantis"), call("guess"), "No.", call("clerk", task="Refund.")]
    served = console(tools, *steps, rules=[deny("add_note")])
    for prompt in ("Is it sunny in Atlantis?", "Refund Dupont."):
        served.agent.run(prompt, principal=Principal("ann"))
    page = visit(served, "/runs")
    check_accessible(page, "runs")
    page.goto("/tools")
    expect(page.locator(".tool", has_text="add_note")).to_contain_text("not offered")
    check_accessible(page, "tools")
    page.locator(".uses tbody tr").first.get_by_role("link", name="1 failed").click()
    expect(page.locator("tbody .main")).to_have_text(["Is it sunny in Atlantis?"])
    check_accessible(page, "runs-filtered")
