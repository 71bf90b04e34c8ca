"""An answer's figures are read as its Markdown is shown."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.grounding.markdown import figures_in, list_numbers


def read(text):
    return [(text[x.start : x.end], x.unit, *x.values) for x in figures_in(text, "point")]


@pytest.mark.parametrize(
    ("text", "written", "unit", "value"),
    [
        ("It is **12,400**.", "12,400", None, "12400"),
        ("It is **12**,400.", "12**,400", None, "12400"),
        ("It is $**50**.", "$**50", "$", "50"),
        (r"It is \$50.", r"\$50", "$", "50"),
        ("It is __12.5__.", "12.5", None, "12.5"),
        (r"It is 12\.5.", r"12\.5", None, "12.5"),
        ("It is *30* days.", "30", "day", "30"),
        ("It is ` 30 `, `30` days.", "30", "day", "30"),
        ("It is 12&nbsp;400&nbsp;€.", "12&nbsp;400&nbsp;€", "EUR", "12400"),
        ("# A\r\n\r\n| b | **20** % |\r\n", "20** %", "%", "20"),
        ("It is 2*3*4.", "4", None, "4"),
        ("It is 2**10, or 2**8.", "8", None, "8"),
        ("```\nx = **30** days\n```", "30", None, "30"),
    ],
)
def test_markup_does_not_split_a_figure(text, written, unit, value):
    assert read(text)[-1] == (written, unit, Decimal(value))


def test_addresses_dates_and_links():
    text = r"Ask ann\_lee@example.com by **3 June** 2026, or see [this](https://example.com/a_b_)."
    assert [each.readings[0] for each in figures_in(text)] == [
        "ann_lee@example.com",
        (2026, 6, 3),
        "example.com/a_b_",
    ]


@given(st.text("17*_`\\&;#amp $.\n\r\0\t", max_size=40))
def test_offsets_point_into_the_text_as_written(text):
    text += " and 555"
    last = figures_in(text)[-1]
    assert text[last.start : last.end] == "555"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("### 1. Ann\n\n### 2. Bob", "12"),
        ("4. Ann\n5. Bob", "45"),
        ("- **Guest 1:** Ann\n- **Guest 2:** Bob", "12"),
        ("It rained.[^1]", "1"),
        ("Room 7: free\n9. That is all", ""),
        ("| 7 | Ann |\n| 8 | Bob |", ""),
    ],
)
def test_the_numbering_of_items(text, numbers):
    assert "".join(text[at] for at in list_numbers(text)) == numbers
