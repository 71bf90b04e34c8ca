"""Runs and Tools, in Chromium."""

import pytest
from playwright.sync_api import expect

from handrail.testing import call
from handrail.toolbox import SampleShop
from tests.support.browser import press

pytestmark = pytest.mark.browser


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
