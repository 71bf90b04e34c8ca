import contextlib
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from handrail import Agent
from handrail.testing import ScriptedModel
from tests.support.console import Console


@pytest.fixture
def console():
    """Serves an agent, or makes one from tools and a script."""
    with contextlib.ExitStack() as stack:

        def make(tools=(), *steps, app=None, **options):
            is_agent = isinstance(tools, Agent)
            agent = tools if is_agent else Agent(ScriptedModel(*steps), tools, **options)
            return Console(agent, stack, **app or {})

        yield make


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
