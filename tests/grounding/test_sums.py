"""Figures that an answer derives from others are worked out again."""

import json
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, tool
from handrail.grounding.evidence import Evidence
from handrail.testing import ScriptedModel, call

SHOP = {
    "currency": "EUR",
    "items": [
        {"name": "battery", "price": 118, "stock": 4},
        {"name": "cable", "price": 12.5, "stock": 31},
        {"name": "lamp", "price": 64, "stock": 18},
    ],
    "vat": "20%",
    "ordered": "2026-01-30",
    "paid": "2026-02-14",
    "terms": "30 days",
    "opens": "09:15",
    "closes": "17:45",
    "break": "90 minutes",
}


def traced(answer, question="Tell me.", result=SHOP):
    evidence = Evidence()
    evidence.follow_notation(question)
    evidence.add_words("user", question)
    text = result if isinstance(result, str) else json.dumps(result)
    evidence.add([evidence.result("1", "shop", {}, [text])])
    return {figure.text: figure for figure in evidence.trace(answer)}


RIGHT_AND_WRONG = [
    ("Battery €118, lamp €64. The total is {}.", "€182", "€183", "118 + 64 = 182"),
    ("The total is {}:\n- Battery: €118\n- Lamp: €64", "€182", "€172", "118 + 64 = 182"),
    ("A battery is €118 and a lamp €64, so {} less.", "€54", "€56", "118 - 64 = 54"),
    ("4 batteries at €118 cost {}.", "€472", "€482", "118 * 4 = 472"),
    ("4 batteries x €118 = {}", "€472", "€482", "4 * 118 = 472"),
    ("It is {} (4 × €118).", "€472", "€482", "4 * 118 = 472"),
    ("€118 (battery) + €64 (lamp) = **{}**", "€182", "€181", "118 + 64 = 182"),
    ("(€118 + €64) / 2 = {}", "€91", "€92", "(118 + 64) / 2 = 91"),
    ("Battery €118, lamp €64: {} on average.", "€91", "€92", "(118 + 64) / 2 = 91"),
    ("A battery is €118, or {} with 20% VAT.", "€141.60", "€141.70", "118 * (1 + 20%) = 141.6"),
    ("€118 + 20% = {}", "€141.60", "€142.60", "118 * (1 + 20%) = 141.6"),
    ("A lamp (€64) is {} of a battery (€118).", "54%", "56%", "64 / 118 = 54.2373%"),
    ("The total stock is {}.", "53", "54", "sum of stock = 53"),
    ("The average price is {}.", "€64.83", "€64.93", "(sum of price) / 3 = 64.8333"),
    ("Ordered on 30 January, due 30 days later, on {}.", "1 March 2026", "2 March 2026", None),
    ("Ordered 2026-01-30 and paid 2026-02-14, after {} days.", "15", "14", None),
    ("It opens at 09:15 and closes at 17:45: {} hours.", "8.5", "7.5", "17:45 - 09:15 = 8.5"),
    ("It opens at 09:15 and closes at 17:45: {} hours 30 minutes.", "8", "7", None),
    ("It opens at 09:15, with a break 90 minutes later, at {}.", "10:45", "10:55", None),
    ("La batterie est à 118 €, le câble à 12,50 €, soit {}.", "130,50 €", "131,50 €", None),
    (
        "| Item | Price | Stock |\n|-|-|-|\n| Battery | 118 | 4 |\n| Lamp | 64 | 18 |\n"
        "| Total | | {} |",
        "22",
        "23",
        "4 + 18 = 22",
    ),
]


@pytest.mark.parametrize(("answer", "right", "wrong", "working"), RIGHT_AND_WRONG)
def test_a_right_sum_is_sourced_and_a_wrong_one_marked(answer, right, wrong, working):
    figures = traced(answer.format(right))
    assert [text for text, figure in figures.items() if not figure.source] == []
    assert figures[right].source == "worked out"
    assert figures[right].working == (working or figures[right].working) != ""
    assert traced(answer.format(wrong))[wrong].source is None


def test_a_wrong_working_gives_the_right_value_even_if_its_outcome_is_in_the_data():
    assert traced("4 x €118 = €482")["€482"].reason == "4 * 118 is 472."
    assert traced("€118 - €12.50 = €64")["€64"].reason == "118 - 12.5 is 105.5."


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("A battery costs €472.", "€472"),
        ("We have 4 in stock, listed as €118. A battery costs €472.", "€472"),
        ("We have 4 at €118, a total of €472 each.", "€472"),
        ("Battery €118, lamp €64. A charger is €182.", "€182"),
        ("Battery €118, charger €70. The total is €188.", "€188"),
        ("€118 + €70 = €188", "€188"),
        ("Battery €118, lamp €64. The total is $182.", "$182"),
        ("Battery €118, with 4 in stock. The total is €122.", "€122"),
        ("The total price is 53.", "53"),
        ("Battery €118, lamp €64. The total is 182 kg.", "182"),
    ],
)
def test_a_calculation_launders_nothing(answer, marked):
    assert traced(answer)[marked].source is None


def test_operands_may_come_from_the_question_and_columns_from_csv():
    assert traced("A lamp is €64, so €448 in total.", "And for 7 lamps?")["€448"].working
    table = "day,rain\nMon,1.5\nTue,4\nWed,7.25"
    assert traced("In total 12.75 mm of rain.", result=table)["12.75"].working


def test_a_division_by_zero_explains_nothing():
    figures = traced("7 / 0 = 55, a rise of 3% from 0.", result="7 and 0")
    assert not figures["55"].source
    assert not figures["3%"].source


@tool(effect="read")
def shop() -> dict[str, object]:
    """List the items."""
    return SHOP


@tool(effect="irreversible")
def refund(amount: float) -> str:
    """Refund an amount."""
    return "Done."


def test_a_later_answer_may_repeat_a_sum_and_an_approver_is_still_told_of_it():
    model = ScriptedModel(
        call("shop"),
        "The battery is €118 and the lamp €64, a total of €182.",
        "The total is still €182. A charger costs €182.",
        call("refund", amount=182),
    )
    agent = Agent(model, [shop, refund])
    second = agent.run("Again?", continuing=agent.run("What do they cost?"))
    assert [each.working for each in second.sources] == ["118 + 64 = 182"]
    assert [each.text for each in second.unsourced] == ["€182"]
    (waiting,) = agent.run("Refund it.", continuing=second).pending
    assert [each.text for each in waiting.unsourced] == ["182"]


def test_chance_seldom_sources_an_invented_total():
    """Every word that widens the search is there, and the invention is of a likely size."""
    dice, hits, tries = random.Random(0), 0, 300
    for _ in range(tries):
        rows = [{"price": dice.randint(20, 300), "stock": dice.randint(2, 9)} for _ in range(4)]
        lines = [f"- price €{row['price']}, stock {row['stock']}" for row in rows]
        made_up = f"€{dice.randint(20, 999)}"
        answer = "\n".join([*lines, f"The total difference is {made_up}."])
        hits += traced(answer, result=rows)[made_up].source == "worked out"
    print(f"sourced by chance: {hits} of {tries}")
    assert hits < 0.03 * tries


@pytest.mark.parametrize(
    "piece", ["total 7 + ", "(118 + ", "4 x 118 = 9 ", "**1**2 ", "5 May 3 days "]
)
def test_hostile_sums_take_linear_time(piece):
    def seconds(count):
        began = time.process_time()
        traced(piece * count)
        return time.process_time() - began

    assert seconds(300) < 12 * seconds(75) + 0.2


def test_a_list_with_a_wrong_total_is_told_the_right_one():
    figures = traced("- Battery: €118\n- Lamp: €64\n- Total: €192")
    assert figures["€192"].reason == "118 + 64 is 182."


def test_a_day_that_the_user_named_may_be_given_its_year():
    question = "Today is 2026-02-01. What about 20 May?"
    assert traced("On 20 May 2026.", question)["20 May 2026"].source
    assert not traced("On 20 May 2027.", question)["20 May 2027"].source


def test_a_date_that_the_model_looked_up_must_be_the_one_asked_for():
    evidence = Evidence()
    evidence.add_words("user", "Move my visit to the next day.")
    evidence.add([evidence.result("1", "visits", {}, ["2026-03-05, made on 2026-01-09"])])
    evidence.add([evidence.result("2", "slots", {"on": ["2026-03-06", "2026-03-08"]}, ["free"])])
    workings = [each.working for each in evidence.trace("On 6 March or 8 March.")]
    assert workings == ["2026-03-05 + 1 day = 2026-03-06", ""]


@pytest.mark.parametrize(
    "answer",
    [
        "It is 15 (10 - 20), as 10 + 20 = 30.",
        "Item 20 - 2 x 15 = 30",
        "10% of 200 + 10 = 30",
        "sqrt(16) + 2 = 6",
        "2^2 + 2 = 6",
        "1.08 x 1000 = 1082",
        "2 x 500 g = 1 kg",
    ],
)
def test_a_right_figure_is_not_marked_for_a_formula_that_was_misread(answer):
    figures = traced(answer, result="1 2 6 10 15 16 20 30 200; 500; 1000; 1082; 1.082; 10%")
    assert [text for text, figure in figures.items() if not figure.source] == []


PIECES = """118|€64|4|0|20%|1e999|0.000|1,859|09:15|24:00|3h30|30 days|99999 years|31/02/2026
|May 2026|2026-01-30|two| + | - | x | / | = |(|)|**|\n| total | average | less
| each |tomorrow | |, """


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=14).map("".join))
def test_any_arithmetic_is_traced_without_an_error(text):
    for figure in traced(f"{text} total 777", question=text).values():
        assert bool(figure.working) == (figure.source == "worked out")
