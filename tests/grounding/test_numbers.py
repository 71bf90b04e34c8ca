"""Numbers as other languages write them."""

import re
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import example, given
from hypothesis import strategies as st

from handrail.grounding.mentions import mentions
from tests.grounding.test_figures import traced

LOCALES = ["en", "en_IN", "fr", "de", "de_CH", "es", "it", "pt_BR", "nl", "pl", "sv", "ru"]


def written(value, locale):
    if locale == "de_CH":  # babel groups large Swiss numbers wrongly, as in 3127800'684
        return format_decimal(value, locale="en").replace(",", "'")
    return format_decimal(value, locale=locale)


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(LOCALES))
@example(Decimal(3125), "de")
@example(Decimal(3127800684), "de_CH")
def test_a_number_is_read_back_from_any_locale(value, locale):
    (found,) = mentions(text := written(value, locale))
    if re.fullmatch(r"-?\d{1,3}\.\d{3}", text):  # with no language or currency, it is a fraction
        value = Decimal(text)
    assert Decimal(value) in [each.value for each in found.readings]


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("Der Saldo beträgt 12.400 Euro.", "12400"),
        ("Das Gewicht ist 1,859 kg.", "1.859"),
        ("El saldo es 12.400 euros.", "12400"),
        ("Il saldo della ditta è di 5.625,25 €.", "5625.25"),
        ("Es sind 1,2 Millionen.", "1200000"),
        ("Son 1,2 millones.", "1200000"),
        ("It is CHF 1'234.50.", "1234.5"),
        ("It is ₹1,23,456.", "123456"),
    ],
)
def test_an_answer_in_another_language(answer, value):
    assert [is_sourced for _, is_sourced in traced(answer, value)] == [True]
    assert [is_sourced for _, is_sourced in traced(answer, str(Decimal(value) * 10))] == [False]
