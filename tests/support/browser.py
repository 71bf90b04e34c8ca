"""What the tests in Chromium share."""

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
