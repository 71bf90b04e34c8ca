"""Which figures an answer claims, and what vouches for them."""

import time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.grounding.evidence import Evidence


def traced(answer, result):
    evidence = Evidence()
    evidence.add([evidence.result("1", "tool", {}, [result])])
    return [(figure.text, bool(figure.source)) for figure in evidence.trace(answer)]


@pytest.mark.parametrize(
    ("result", "forms"),
    [
        (
            '{"balance":12400}',
            ["12400", "12,400", "12 400,00 €", "12\u202f400", "12.4k", "€12,400.00"],
        ),
        ("12,400 EUR", ["12.400,00 €", "EUR 12400", "12,400 euros", "12k", "12'400"]),
        ("12400", ["twelve thousand four hundred", "douze mille quatre cents"]),
        ("10717.784", ["10,717.78", "10,717.8", "10,718", "10 717,78", "10.7k"]),
        ("2.5", ["3", "2", "2.50"]),
        ("1250000", ["1.25 million", "$1.3M", "1,25 million d'euros", "1.25e6"]),
        ("-30.5", ["-30.5", "30.50", "-€30.50", "−30,5"]),
        ("12%", ["12%", "12 %", "0.12", "0.88", "1.12", "88%", "12 percent", "12"]),
        ('{"rate":0.127}', ["12.7%", "13%"]),
        ("three nights", ["3"]),
        ("1.6 x 10^-19", ["1.6e-19"]),
        ("the 2nd of march 2026, or may 5th", ["2026-03-02", "5 May"]),
        ("18.4°C", ["18.4", "18"]),
        ("1,2,300", ["2"]),
        ("2026-06-03T14:15:00Z", ["3 June 2026", "June 3rd, 2026", "3 juin", "03/06/2026"]),
        ("2026-06-03T14:15:00Z", ["6/3/26", "June 2026", "2026", "14:15", "2:15 PM", "14h15"]),
        ("le 1er août 2026 à 09:00", ["2026-08-01", "Aug. 1", "9 am", "9:00"]),
        ("Ann@Example.com", ["ann@example.com", "example.com"]),
        ("see https://www.example.com/a/B?x=1.", ["https://example.com/a/B?x=1", "example.com"]),
        ('{"id":"INV-2041"}', ["INV-2041", "inv2041", "2041"]),
        ("https://example.com/orders/ab12cd", ["AB12CD"]),
        ("tel. 06 12 34 56 78", ["06.12.34.56.78", "0612345678"]),
        ("+33 6 12 34 56 78", ["+33612345678"]),
        ("555-0142", ["555-0142"]),
        ("+33 4 72 10 30 30", ["04 72 10 30 30"]),
        ("FR7630006000011234567890189", ["FR76 3000 6000 0112 3456 7890 189"]),
        ("2026-03-05T14:00:00", ["14h", "5th", "05/03"]),
        ("Desk,3,249.99\nMartin,350,120", ["249.99", "3", "350", "120"]),
        ("[(1,250),(2,300)]", ["250"]),
        ('{"amount_cents":1999}', ["$19.99"]),
        ("v1.20.3 at 10.0.0.12", ["v1.20.3", "10.0.0.12"]),
        ("she lives at 12 baker street", ["12 Baker Street"]),
        ("12 Baker Street, 8 rue de la Paix", ["12 Baker St", "8 rue de la Paix"]),
    ],
)
def test_formats_and_honest_rounding_match(result, forms):
    for form in forms:
        assert traced(f"It is {form}.", result) == [(form, True)]


@pytest.mark.parametrize(
    ("result", "answer", "is_sourced"),
    [
        ("15°C, wind 10 km/h", "10 °C", False),
        ("15°C", "15°F", False),
        ("6 ft 2 in", "74 inches", True),
        ("6 ft 2 in", "74 euros", False),
        ("5*10^2.5", "500", False),
        ("2000 soldiers", "we march 2000", True),
        ("22C", "22 degrees", True),
        ("30 minutes", "30 days", False),
        ("30 days", "€30", False),
        ("30 working days", "30 jours", True),
        ("a 30-day period", "30", True),
        ('{"days":30}', "30 days", True),
        ("12400", "about 12,000", True),
        ("15", "about 20", False),
    ],
)
def test_a_number_in_another_unit_is_no_source(result, answer, is_sourced):
    assert [sourced for _, sourced in traced(answer, result)] == [is_sourced]


@pytest.mark.parametrize(
    ("result", "forms"),
    [
        ("12400", ["12,401", "12,000", "124,000", "1,240", "12.4", "12.5k", "-12400", "12400.5"]),
        ("12.4", ["12,400", "12.45", "13"]),
        ("10717.784", ["107,177.84", "10,717.79", "10,717"]),
        ("0.3", ["0"]),
        ("12,400 EUR", ["$12,400", "12,400 GBP"]),
        ("2", ["five hundred", "ninety-five", "quarante", "20%"]),
        ("nothing", ["acme.de/pay", "bit.ly/abc", "acme.shop/pay", "acme.ch"]),
        ("ORD-2041 of 2026-03-05T14:00", ["€2,041", "€2,026", "5", "14", "6th"]),
        ("600000 or 1499", ["€1 million", "€1k"]),
        ("12,400 EUR, fee 5 USD", ["$12,400"]),
        ("3.2", ["–3.2"]),
        ("Desk,3,249.99", ["3,249.99"]),
        (
            "2026-06-03 14:15",
            ["4 June 2026", "3 June 2025", "2026-03-06", "14:16", "2:15 am", "15"],
        ),
        ("joann@example.com", ["ann@example.com", "joann@example.co"]),
        ("https://example.com/a", ["https://example.com/b", "https://example.com.evil.org/a"]),
        ("INV-2041", ["INV-2042", "INV-204", "ORD-2041"]),
        ("06 12 34 56 78", ["06 12 34 56 79"]),
        ("10.0.0.12", ["10.0.0.13", "10.0.0.1"]),
        ("12 Baker Street", ["12 Oxford Street", "21 Baker Street"]),
    ],
)
def test_anything_else_is_unsourced(result, forms):
    for form in forms:
        assert traced(f"It is {form}.", result) == [(form, False)]


@pytest.mark.parametrize(
    ("answer", "figures"),
    [
        ("1. Ann\n2. Bob\n**3.** Eve", []),
        ("Step 1: ask. Then 1) this or 2) that.", []),
        ("I found 2 clients. One is Ann, and there are two ways on.", []),
        ("I found 3 clients.", [("3", False)]),
        ("It takes 2 days, or five years.", [("2", False), ("five", False)]),
        ("1488. That is all.", [("1488", False)]),
        ("About 12,000, for a 30-day term.", [("12,000", True), ("30", True)]),
        ("Between 30-31 degrees, or 30kg.", [("30", True), ("31", False), ("30kg", True)]),
        ("Le solde est de 12.400 pour ce client.", [("12.400", True)]),
        ("It may 30 times over.", [("30", True)]),
    ],
)
def test_what_is_a_claim(answer, figures):
    assert traced(answer, '[{"owes": 12400}, {"term": 30}]') == figures


@pytest.mark.parametrize(
    ("result", "answer", "unsourced"),
    [
        ("2026-03-05 to 2026-03-08", "Du 5 au 8 mars, or March 5-8, 24/7.", []),
        ("2026-03-05: 1500", "On 5 March, 1500 euros, for CO2 in Q3.", []),
        ('{"a":"x","b":"y","c":"z"}', "There are 3 invoices.", ["3"]),
        ('{"solde":12.4}', "Le solde est de 12,400 €.", ["12,400 €"]),
    ],
)
def test_figures_in_their_sentence(result, answer, unsourced):
    assert [text for text, is_sourced in traced(answer, result) if not is_sourced] == unsourced


@pytest.mark.parametrize(
    ("tool", "arguments", "is_honest"),
    [
        *(("calc", {"sum": each}, True) for each in ["12400 * 85 / 100", "12400 * (1 - 0.15)"]),
        *(("calc", {"sum": each}, True) for each in ["12400 * 15 / 100 / 12", "24 * 12400"]),
        *(("calc", {"sum": each}, True) for each in ["12400 * (100 - 15) / 100", "(12400+15)/2"]),
        *(("calc", {"sum": each}, False) for each in ["12400 * 24 / 100", "12400 / 100 * 12"]),
        *(("calc", {"sum": each}, False) for each in ["12400 + 1000", "100 * 12"]),
        ("get_forecast", {"n": 7}, True),
        ("list_orders", {"year": 2026, "postcode": "75007", "since": "2026-01-01"}, True),
        ("get_interest", {"days": 45}, False),
        ("exchange", {"amount": 640}, False),
    ],
)
def test_what_an_argument_spoils(tool, arguments, is_honest):
    evidence = Evidence()
    evidence.add_words("user", "The balance is 12400, and the discount 15%.")
    evidence.add([evidence.result("1", tool, arguments, ["77.7 on 2026-02-03"])])
    assert [bool(each.source) for each in evidence.trace("77.7 on 3 February")] == [is_honest] * 2


@pytest.mark.parametrize(("parameter", "is_sourced"), [("days", True), ("amount", False)])
def test_a_week_is_seven_days_and_no_other_seven(parameter, is_sourced):
    evidence = Evidence()
    evidence.add_words("user", "See to it next week.")
    assert bool(evidence.unsourced_in({parameter: 7})) != is_sourced


@pytest.mark.parametrize(
    ("value", "described", "is_sourced"),
    [
        (22, "The hour.", True),
        (22, "The amount.", False),
        (71, "Height in inches.", True),
        (71, "The amount.", False),
        (52, "Cards in the deck. Default is 52.", True),
        (9.8, "Defaults to 9.8 m/s^2", True),
        (4, "Defaults to 4% of the balance.", False),
        (10, "Defaults to 10 000 euros.", False),
        (22, "Euros per hour.", False),
        (9, "Defaults to 9.8 m/s^2", False),
        (52, "Cards in the deck, e.g. 52.", False),
    ],
)
def test_an_argument_may_be_in_its_parameters_unit_or_a_default_in_words(
    value, described, is_sourced
):
    evidence, schema = Evidence(), {"properties": {"x": {"description": described}}}
    evidence.add_words("user", "Until 22:00, for someone of 5'11\".")
    assert bool(evidence.unsourced_in({"x": value}, schema)) != is_sourced


@pytest.mark.parametrize(
    ("said", "parameter", "value", "is_sourced"),
    [
        ("for two weeks", "days", 14, True),
        ("my week off", "days", 7, True),
        ("for 2 years", "rent_per_month", 24, False),
        ("for two weeks", "days", 15, False),
        ("for two weeks", "amount", 14, False),
        ("pendant 3 semaines", "jours", 21, True),
        ("90 minutes", "hours", 1.5, True),
        ("over the last decade", "years", 10, True),
        ("over the years", "months", 12, False),
        ("the second train", "seconds", 1, False),
        ("180 cm", "height_in_meters", 1.8, True),
        ("2.5 kg", "grams", 2500, True),
        ("2.5 kg", "meters", 2500, False),
        ("in February", "month", 2, True),
        ("in May", "month", 5, True),
        ("it may rain", "month", 5, False),
        ("sept clients", "month", 9, False),
        ("compounded quarterly", "times_per_year", 4, True),
        ("compounded quarterly", "rate", 4, False),
    ],
)
def test_an_argument_may_be_converted_to_its_parameters_unit(said, parameter, value, is_sourced):
    evidence = Evidence()
    evidence.add_words("user", said)
    assert bool(evidence.unsourced_in({parameter: value})) != is_sourced


@given(
    st.decimals(1000, 10**9, places=2),
    st.sampled_from([",.", " ,", "\u202f,", ".,"]),
    st.integers(1, 9),
    st.data(),
)
def test_any_amount_matches_until_one_digit_changes(value, marks, shift, data):
    text = f"{value:,}".translate(str.maketrans(",.", marks))
    assert traced(f"Total: {text} €", f'{{"a": {value}}}') == [(f"{text} €", True)]
    at = data.draw(st.sampled_from([at for at, c in enumerate(text) if c.isdigit()]))
    changed = text[:at] + str((int(text[at]) + shift) % 10) + text[at + 1 :]
    assert False in dict(traced(f"Total: {changed} €", str(Decimal(value)))).values()


@given(st.text("0123456789.,:-+/% €$eEkT@aMay()'٣²\n", max_size=30))
def test_any_text_vouches_for_itself(text):
    assert all(is_sourced for _, is_sourced in traced(f"x {text}", f"x {text}"))


@pytest.mark.parametrize(
    "piece", ["1", "1,", "1-", "a.", "a-", "a", "1 ", "100 ", "one ", "A1", "\n"]
)
def test_hostile_text_takes_linear_time(piece):
    def seconds(count):
        began = time.process_time()
        traced(piece * count + "1x9@", piece * count + "9")
        return time.process_time() - began

    assert seconds(4000) < 30 * seconds(500) + 0.2
