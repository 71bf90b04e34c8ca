"""A model's Markdown and a tool's result, as the console renders them."""

import html
import json
import re
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup

from handrail.console import markdown, readable
from handrail.console.markup import templates
from handrail.core.values import Figure
from handrail.grounding.markdown import figures_in
from handrail.text import escape
from tests.support.markdown import ATTRIBUTES, HOSTILE, TAGS

PARTS = [
    *HOSTILE,
    *'*_`[]()<>|\\&;#!":-.,/@1aéא \n\r\t\0\x0c\u202e\u200d\xa0',
    *["**", "```", "~~", "](", "![", "\\|", "20", "€5", "3,400", "Paid", "six", "ty", " ", "\r\n"],
    *["https://", "https://a.example", "javascript:", "&#49;", "&amp;", "&lt;", "&#x202e;", "\n\n"],
    *["\n- ", "\n7. ", "\n> ", "\n# ", "\n    ", "\n```\n", "\n|a|b|\n|-|-:|\n|", "\n---\n"],
]
texts = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)


def parsed(markup):
    return BeautifulSoup(markup, "html.parser")


def unsourced(text):
    """Each figure, with its place as its reason, so that its mark can be found."""
    found = figures_in(text)
    return [
        Figure(text[x.start : x.end], x.kind, x.start, x.end, reason=str(x.start)) for x in found
    ]


def marked(text):
    return parsed(markdown.render(text, unsourced(text)))


def without_badges(page):
    for each in page.select("small"):
        each.decompose()
    return page


def check_inert(page):
    for element in page.find_all():
        assert element.name in TAGS
        assert set(element.attrs) <= ATTRIBUTES
    assert escape.prose(page.text) == page.text
    for link in page.select("[href]:not(.figure)"):
        assert link["href"] == link.text == escape.exact(link.text)
        address = urlsplit(link.text)
        assert address.scheme in ("http", "https")
        assert re.fullmatch(r"[A-Za-z0-9.-]+(:[0-9]+)?", address.netloc)


@settings(max_examples=500)
@given(texts)
def test_no_markdown_runs_loads_disguises_imitates_or_hides_anything(text):
    page = parsed(markdown.render(text))
    check_inert(page)
    classes = {x for each in page.select("[class]") for x in each["class"]}
    assert classes <= {"address", "plain", "number", "language", "scroll", "center", "right"}
    assert not page.select("mark, small, [title]")
    shown = iter(page.text)
    assert all(each in shown for each in re.findall(r"[^\W_]", re.sub(r"&#?\w+;", "", text)))


@settings(max_examples=500)
@given(texts, st.randoms(use_true_random=False))
def test_marks_survive_any_markdown(text, random):
    figures = [replace(x, source=random.choice([None, "result"])) for x in unsourced(text)]
    page = parsed(markdown.render(text, figures, "/sources"))
    assert not page.select("code small, a small, code a, a a")
    check_inert(without_badges(page))
    assert page.text.split() == parsed(markdown.render(text)).text.split()
    for figure in (each for each in figures if not each.source):
        seen = "".join(each.text for each in page.select(f'mark[title="{figure.reason}"]'))
        forms = (figure.text, html.unescape(figure.text))
        assert letters(seen) in [letters(escape.prose(each)) for each in forms]
    for link in page.select("a.figure"):
        assert figures[int(link["href"].removeprefix("/sources/")) - 1].source


def letters(text):
    return re.sub(r"[\W_]", "", text)


@pytest.mark.parametrize(
    ("text", "selector", "shown"),
    [
        ("- a\n- b **c**", "ul > li strong", "c"),
        ("| a | b |\n|---|--:|\n| `x\\|y` | z |", "td code", "x|y"),
        ("| a | b |\r\n|---|--:|\r\n| y | z |\r\n", "td.right", "z"),
        ("```py\n  if a < b:\n```", "pre code", "  if a < b:"),
        ("```py\nunfinished", ".language + pre", "unfinished"),
        ("- a\n\n  ```\n\tb\n  ```", "li pre", "  b"),
        ("~~old~~ new", "s", "old"),
        ("# Title", "h3", "Title"),
        ("###### Title", "h6", "Title"),
        ("one\ntwo", "p", "one\ntwo"),
        ("> a &amp; b \\*c\\*", "blockquote", "a & b *c*"),
        ("**So** 2*3*4", "p", "So 2*3*4"),
        ("<b>a</b>", "p", "<b>a</b>"),
        ("a\u202eb &#x202e; \0\r", "p", r"a\u202eb \u202e \x00\r"),
        ("1. a\n1. b\n9) c", "ol", "1. a1. b"),
        ("[the *docs*](https://a.example/x_(y))", "p", "the docs (https://a.example/x_(y))"),
        ("![a cat](https://a.example/c.png)", "a", "https://a.example/c.png"),
        ("See **https://a.example/__init__.py**.", "a", "https://a.example/__init__.py"),
        ("<http://10.0.0.1:80/café?a=1&copy=2>", "a", "http://10.0.0.1:80/café?a=1&copy=2"),
    ],
)
def test_markdown_is_rendered(text, selector, shown):
    page = parsed(markdown.render(text))
    assert page.select_one(selector).text == shown
    assert not page.select(".plain")


@pytest.mark.parametrize(
    "address",
    [
        "/inbox",
        "//a.example",
        "javascript:alert(1)",
        "data:text/html,a",
        "https://bank.example@a.example",
        "https://bank.example\\@a.example",
        "https://b\u0430nk.example",
        "https://a.example/\u202egpj.exe",
        "https://a.example/\u3164",
        "https://bank.example&#46;a.example",
        "https://bank.example%2ea.example",
        "https://0x7f.1",
        "https://010.0.0.1",
        "https://a.example/good/%2e./bad",
        "bank.example/?https://a.example",
    ],
)
def test_an_address_that_could_mislead_is_not_a_link(address):
    assert not parsed(markdown.render(f"[a]({address}) <{address}> {address}")).select("a")


@pytest.mark.parametrize(
    "text",
    [
        "[a]: https://a.example 'secret'",
        '[a](https://a.example "secret")',
        "| a |\n|---|\n| b | secret |",
        "| a |\n|---|\n| b | secret |\n| secret |",
        "```py secret\na\n```",
        "<!-- secret -->",
        "> " * 30 + "secret",
    ],
)
def test_no_text_is_hidden(text):
    page = parsed(markdown.render(f"*Before*\n\n{text}\n\n*After*"))
    assert page.text.count("secret") == text.count("secret")
    assert page.select_one("em").text == "Before"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("It is **12**,400.", ["12,400"]),
        ("It is 1&#50;.", ["12"]),
        ("It is 1\u200d2.", ["1\u200d2"]),
        ("It is 1~~2~~3.", ["1", "2", "3"]),
        ("It is 1[2](https://a.example)", ["1", "2", "https://a.example"]),
        ("a" * 2000 + " 1**2**3", ["1", "2", "3"]),
        ("1488. That is all", ["1488"]),
        ("1️⃣ First, 2️⃣ then 30", ["30"]),
    ],
)
def test_the_figures_that_are_seen_are_those_that_were_checked(text, seen):
    page = without_badges(marked(text))
    assert [each.text for each in page.select("mark")] == seen
    assert [page.text[x.start : x.end] for x in figures_in(page.text)] == seen


@pytest.mark.parametrize(
    ("text", "selector", "badges"),
    [
        ("| a |\n|---|\n| €30 |", "td mark", 1),
        ("- a\n  - €30", "li li mark", 1),
        ("## €30", "h4 mark", 1),
        ("**€30**", "mark strong", 1),
        ("[€30](/x)", "mark", 1),
        ("`€30`", "code mark", 1),
        ("```\n€30\n```", "pre mark", 0),
        ("| a |\n|---|\n| b | €30 |", ".plain mark", 1),
        ("€30 " + "a" * markdown.MOST_CHARACTERS, ".plain mark", 1),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_mark_stays_on_its_figure(text, selector, badges):
    page = marked(text)
    assert len(page.select("small")) == badges
    assert without_badges(page).select_one(selector).text == "€30"


def test_a_claim_across_emphasis_has_one_mark():
    page = parsed(markdown.render("It **has been** sent.", [Figure("", "claim", 5, 20)]))
    assert [each.text for each in page.select("mark")] == ["has been sentunsourced"]


def test_a_mark_that_an_older_run_has_on_an_emoji_does_not_split_it():
    assert markdown.render("1️⃣ Go", [Figure("1", "number", 0, 1)]) == "<p>1️⃣ Go</p>"


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "|a" * 200 + "\n" + "|-" * 200 + "\na" * 200], ids=len
)
def test_past_a_limit_text_is_plain(text):
    assert markdown.render(text) == f'<p class="plain">{text}</p>'


def test_deep_emphasis_gives_a_flat_page():
    assert markdown.render("**" * 2000 + "a" + "**" * 2000) == "<p><strong>a</strong></p>"


def value(text):
    return parsed(templates.get_template("answer.html").module.value(text))


def test_a_result_is_shown_as_fields_and_tables_with_every_digit():
    text = '{"a": 1.10, "a": "**b**", "rows": [{"n": 12.10000000000000000001}, {"n": null}]}'
    page = value(text)
    assert [each.text for each in page.select("dt")] == ["a", "a", "rows"]
    assert [each.text for each in page.select("dd")][:2] == ["1.10", "**b**"]
    assert [each.text for each in page.select("td")] == ["12.10000000000000000001", "null"]
    assert page.select_one("details pre").text == f"\n{text}"  # a browser drops that line break
    assert value("*Just* text").text.strip() == "*Just* text"


@pytest.mark.parametrize(
    "result",
    [[{"n": 1}] * 9999, ["a" * 999] * 99, "a" * 99_999, {f"{x}" * 99: x for x in range(999)}],
    ids=["rows", "items", "text", "fields"],
)
def test_a_large_result_is_cut_and_says_so(result):
    page = value(json.dumps(result))
    assert page.select_one("details").extract().pre.text.strip() == json.dumps(result)
    assert len(page.text) < 2 * readable.MOST_CHARACTERS
    assert " more" in page.text


@pytest.mark.parametrize("depth", [500, 100_000])
def test_a_deep_result_is_cut(depth):
    assert len(value("[" * depth + "]" * depth).select("ul")) < 10


@settings(max_examples=100)
@given(texts)
def test_no_result_is_markup(text):
    for result in (text, json.dumps({text: [{text: text}, {text: [text]}]})):
        shown = readable.readable(result).html
        assert isinstance(shown, Markup)
        check_inert(parsed(shown))
        assert not parsed(shown).select("a, mark")
