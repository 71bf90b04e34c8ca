import pytest
from playwright.sync_api import expect

from handrail.testing import call
from tests.support.browser import check_accessible, send
from tests.support.markdown import ATTRIBUTES, HOSTILE, TAGS, giving

pytestmark = pytest.mark.browser
ELEMENTS = "all => all.map((x) => [x.localName, x.getAttributeNames()])"
LINKS = "all => all.map((x) => [x.href, x.innerText])"
WIDE = "| " + " | ".join(["a_long_heading"] * 9) + " |"
ANSWER = f"""# Balances

Dupont has a balance of **€12,400**, since 2019. See [the terms](https://a.example/terms).

| Client | Balance |
|---|--:|
| Dupont | €12,400 |
| Martin | €870 |

1. 1️⃣ Call her about `ORD-2041`
2. Wait ~~a week~~
   - then *write*

> A quotation

```text
{WIDE} 4711
```

{WIDE}
{"|---" * 9}|
{WIDE}
"""


def check_inert(region):
    for tag, attributes in region.locator("*").evaluate_all(ELEMENTS):
        assert tag in TAGS and set(attributes) <= ATTRIBUTES
    links = region.locator("a:not(.figure)").evaluate_all(LINKS)
    assert all(target in (shown, f"{shown}/") for target, shown in links)
    return links


def test_text_from_a_model_or_a_tool_is_inert_without_the_security_policy(console, visit):
    """`visit` fails the test if anything is loaded."""
    record = {"name": "Dupont", "balance": 12400, **{each: each for each in HOSTILE}}
    answer = "\n\n".join(["Dupont has a balance of 12,400.", *HOSTILE])
    page = visit(console([giving(record)], call("look"), answer), bypass_csp=True)
    alerts = []
    page.on("dialog", lambda each: alerts.append(each.dismiss()))
    send(page, "Go.")
    expect(page.locator(".sources")).to_be_visible()
    page.reload()  # a script would run only in a page that is loaded whole
    expect(page.locator(".answer")).to_contain_text("<script>alert(1)</script>")
    assert check_inert(page.locator(".answer"))
    page.locator(".answer a.confirmed").click()
    shown = page.get_by_role("dialog").locator(".value")
    expect(shown).to_contain_text("<script>alert(1)</script>")
    assert check_inert(shown) == []
    page.goto(page.locator(".answer a.confirmed").get_attribute("href"))
    assert check_inert(page.locator(".value")) == []
    assert alerts == []


def test_an_answer_keeps_its_marks_and_a_source_opens_in_place_on_a_phone(console, visit):
    clients = [
        {"name": "Martin", "city": "Lyon", "balance": 310},
        {"name": "Dupont", "city": "Paris", "balance": 12400, "orders": ["ORD-2041", "ORD-2042"]},
    ]
    served = console([giving(clients)], call("look"), ANSWER)
    page = visit(served, viewport={"width": 375, "height": 800}, has_touch=True)
    send(page, "Who owes what?")
    marks = page.locator(".answer .unsourced")
    expect(marks).to_contain_text(["2019", "https://a.example/terms", "€870", "4711"])
    expect(marks).to_have_count(4)
    expect(page.locator(".answer code small")).to_have_count(0)
    check_accessible(page, "markdown")

    figure, source = page.locator(".answer td a.figure"), page.get_by_role("dialog")
    figure.tap()
    expect(source.locator(".found")).to_have_text("balance12400")
    expect(source).to_contain_text("Paris")
    expect(source).to_be_in_viewport(ratio=1)
    check_accessible(page, "source")
    page.set_viewport_size({"width": 800, "height": 375})  # the phone is turned
    expect(source).to_be_in_viewport(ratio=0.99)
    source.get_by_role("button", name="Close").tap()
    expect(figure).to_be_focused()
    page.keyboard.press("Enter")
    expect(source).to_be_visible()
    page.keyboard.press("Escape")
    expect(source).to_have_count(0)
    page.goto(figure.get_attribute("href"))
    check_accessible(page, "source-page")
