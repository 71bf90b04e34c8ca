"""What the tests in Chromium share."""

import functools
import os
import subprocess
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)
MARKUP = (
    "</textarea></title>\"'><img class=planted src=/planted onerror=alert(1)>![a](/planted){{7*7}}"
)


def send(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@functools.cache
def _axe():
    folder = subprocess.check_output(["npm", "root", "--global"], text=True).strip()
    return Path(folder, "axe-core", "axe.min.js").read_text()


_GRAVE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter((x) => ["serious", "critical"].includes(x.impact))
    .flatMap((x) => x.nodes.map((node) => `${x.id}: ${node.html.slice(0, 200)}`))"""


def check_accessible(page, name="page"):
    """Fails on a serious finding of axe-core or a sideways scroll, in each theme and width.

    With SCREENSHOTS set to a folder, it also saves a picture of each there.
    """
    page.wait_for_load_state()
    page.evaluate(_axe())
    size = page.viewport_size
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, (name, width)
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{width}-{theme}.png", full_page=True)
            assert page.evaluate(_GRAVE) == [], (name, width, theme)
    page.set_viewport_size(size)
