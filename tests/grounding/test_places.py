"""Whether a figure stands in the results where the answer puts it."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, tool
from handrail.grounding.evidence import Evidence
from handrail.testing import ScriptedModel, call

CLIENTS = [
    {"name": "Marie Dupont", "id": 7731, "balance": 12400, "currency": "EUR", "due": "2026-06-03"},
    {"name": "Paul Martin", "id": 7732, "balance": 310, "currency": "EUR", "due": "2026-07-09"},
    {"name": "Jean Dupont", "id": 7733, "balance": -45, "currency": "EUR", "due": "2026-08-01"},
]
PRODUCTS = [
    {"name": "Battery pack", "price": 59, "stock": 8, "weight_kg": 1.2},
    {"name": "Desk lamp", "price": 35, "stock": 14, "weight_kg": 2.5},
]
ORDERS = [
    {"order_id": 2041, "status": "shipped", "total": 50, "quantity": 3, "delivery_fee": 6},
    {"order_id": 2042, "status": "shipped", "total": 84, "quantity": 5, "delivery_fee": 7},
    {"order_id": 2043, "status": "pending", "total": 95, "quantity": 1, "delivery_fee": 9},
    {"order_id": 2044, "status": "lost", "total": 20, "quantity": 1, "delivery_fee": 9},
]
WEATHER = {
    "date": ["2026-03-02", "2026-03-03", "2026-03-04"],
    "temperature": [12.5, 17, -4],
    "humidity": [80, 65, 71],
}
RESULTS = [
    {"clients": CLIENTS},
    PRODUCTS,
    {"orders": ORDERS},
    {"city": "Lyon", "daily": WEATHER},
    {"truck": "T7", "load": 1200, "distance": 340},
    {"units": {"flow": "m/s"}, "flow": 3.4},
    {"symbol": "ACME", "change": -2.3},
    "year,sales\n2019,410\n2020,385\n2021,520",
]


def evidence_of(*results):
    evidence = Evidence()
    texts = (each if isinstance(each, str) else json.dumps(each) for each in results)
    evidence.add([evidence.result(str(at), "find", {}, [text]) for at, text in enumerate(texts)])
    return evidence


def marks(answer, evidence=evidence_of(*RESULTS)):
    return [each.text for each in evidence.trace(answer) if not each.source]


@pytest.mark.parametrize(
    "answer",
    [
        "Marie Dupont owes 12,400 EUR and Martin owes 310 EUR.",
        "Marie Dupont and Martin owe 12,400 EUR and 310 EUR respectively.",
        "The balances are 12,400 EUR for Marie and 310 EUR for Paul.",
        "Marie Dupont owes 12,400 EUR, and the other client owes 310 EUR.",
        "Apart from the Duponts, the only debt is 310 EUR.",
        "Marie Dupont owes more than Martin, who owes 310 EUR.",
        "Marie Dupont (id 7731) owes 12.4k, due on 3 June.",
        "Jean Dupont has a credit of 45 EUR.",
        "Marie Dupont doit 12 400 €, et M. Martin 310 €.",
        "Marie Dupont has the highest balance, at 12,400 EUR.",
        "The second highest balance is 310 EUR.",
        "A battery costs 59, and we have 8 at that price.",
        "We have 14 lamps in stock at 35 each, weighing 2.5 kg.",
        "Prices range from 35 to 59.",
        "Order 2041 comes to 50, with a shipping cost of 6.",
        "Order 2041 has shipped, while the pending one is 95.",
        "You have 4 orders. There are 2 orders that have shipped.",
        "On Monday it will be 12.5°C, and on Tuesday 17°C.",
        "It will be 12.5°C on 2 March, rising to 17°C on Tuesday, 3 March.",
        "Mercredi, il fera -4 °C à Lyon, avec une humidité de 71 %.",
        "Wednesday will be 4°C below zero.",
        "Temperatures range from -4°C to 17°C.",
        "The truck carried 1200 kg over 340 km.",
        "ACME fell 2.3%.",
        "Sales fell from 410 in 2019 to 385 in 2020, then rose to a peak of 520 in 2021.",
        "Sales fell from 2019 to 2020, and peaked in 2021.",
        "Sales were over 385 in 2019.",
        "Since 2019, sales have reached 520.",
        "| Product | Price | Stock |\n|---|---|---|\n| Battery | 59 | 8 |\n| Lamp | 35 | 14 |",
        "| | Battery | Lamp |\n|---|---|---|\n| Price | 59 | 35 |\n| Stock | 8 | 14 |",
        "1. **Battery**\n   - Price: 59\n2. **Lamp**\n   - Price: 35\n   - Stock: 14",
        "Cheaper than the battery:\n- Name: Desk lamp\n- Price: 35",
    ],
)
def test_a_right_answer_is_not_marked(answer):
    assert marks(answer) == []


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("Marie owes 310 EUR and Martin owes 12,400 EUR.", ["310 EUR", "12,400 EUR"]),
        ("Jean Dupont owes 12,400 EUR.", ["12,400 EUR"]),
        ("Martin doit 12 400 €.", ["12 400 €"]),
        ("I found Paul Martin. He owes 12,400 EUR.", ["12,400 EUR"]),
        ("Martin owes 7732 EUR.", ["7732 EUR"]),
        ("Martin owes 7732.", ["7732"]),
        ("Martin owes -310 EUR.", ["-310 EUR"]),
        ("Jean Dupont's balance is 45 EUR.", ["45 EUR"]),
        ("Martin's payment is due on 3 June.", ["3 June"]),
        ("Martin has the highest balance, at 310 EUR.", ["310 EUR"]),
        ("The price of the lamp is 14.", ["14"]),
        ("The lamp weighs 1.2 kg.", ["1.2"]),
        ("Order 2041 comes to 84.", ["84"]),
        ("You have 3 orders.", ["3"]),
        ("You have three orders.", ["three"]),
        ("On Monday it will be 17°C, and on Tuesday 12.5°C.", ["17", "12.5"]),
        ("On 3 March it will be mild. The humidity will be 80%.", ["80%"]),
        ("Wednesday will be 4°C.", ["4"]),
        ("It will be 17°C on Friday, 3 March.", ["Friday"]),
        ("Temperatures range from -4°C to 12.5°C.", ["12.5"]),
        ("The truck drove 1200 km.", ["1200"]),
        ("The river flows at 3.4 mph.", ["3.4"]),
        ("ACME rose 2.3%.", ["2.3%"]),
        ("Sales were 520 in 2020.", ["520"]),
        ("Sales rose from 410 in 2019 to 385 in 2020.", ["385"]),
        ("Sales fell from 2020 to 2021.", ["fell"]),
        ("Sales peaked in 2020.", ["peaked"]),
        ("Sales were over 520 in 2020.", ["520"]),
        ("Sales rose to 385 in 2020.", ["385"]),
        ("| Product | Price | Stock |\n|---|---|---|\n| Battery | 8 | 59 |", ["8", "59"]),
        ("| | Battery | Lamp |\n|---|---|---|\n| Price | 35 | 59 |", ["35", "59"]),
        ("## Battery\n\n- Price: 35\n\n## Lamp\n\n- Stock: 14", ["35"]),
    ],
)
def test_a_figure_in_the_wrong_place_is_marked(answer, marked):
    assert marks(answer) == marked


@pytest.mark.parametrize(
    "result",
    [
        [{"name": "Ada", "score": 71}, {"name": "Bob", "score": 48}],
        {"Ada": {"score": 71}, "Bob": {"score": 48}},
        {"columns": ["player", "score"], "rows": [["Ada", 71], ["Bob", 48]]},
        {"player": ["Ada", "Bob"], "score": [71, 48]},
        {"text": json.dumps([{"name": "Ada", "score": "71"}, {"name": "Bob", "score": "48"}])},
        'player,score\n"Ada",71\nBob,48',
        "player;score\nAda;71\nBob;48",
        "Scores:\n\n| Player | score |\n|---|--:|\n| **Ada** | 71 |\n| Bob | 48 |",
    ],
)
def test_each_shape_of_table_gives_a_place_and_a_reason(result):
    right, wrong = evidence_of(result).trace("Ada scored 71. Bob scored 71.")
    assert (right.record, right.field, right.is_confirmed) == ("Ada", "score", True)
    assert (
        wrong.reason == 'This figure is the "score" of "Ada". In the data, "score" of "Bob" is 48.'
    )


def test_an_invented_figure_is_given_the_value_that_the_data_holds():
    (figure,) = evidence_of(CLIENTS).trace("Martin owes 999 EUR.")
    assert figure.reason.endswith('"balance" of "Paul Martin" is 310.')


@pytest.mark.parametrize(
    ("result", "answer"),
    [("Martin owes 310 EUR.", "Dupont owes 310 EUR."), (CLIENTS, "Durand owes 310 EUR.")],
)
def test_a_figure_whose_place_cannot_be_told_is_sourced_but_not_confirmed(result, answer):
    (figure,) = evidence_of(result).trace(answer)
    assert (figure.source, figure.record, figure.field) == ("result", "", "")


def test_readings_given_for_one_wrong_day_get_one_mark_and_none_is_confirmed():
    days = [{"date": f"2026-03-{n:02}", "depth": 40 + n, "flow": 70 + n} for n in range(1, 20)]
    _, depth, flow = evidence_of(days).trace("On 2 March the depth was 45 and the flow was 75.")
    assert (flow.source, depth.source, depth.is_confirmed) == (None, "result", False)


def test_strict_grounding_withholds_every_reading_that_shares_a_mark():
    @tool(effect="read")
    def levels() -> list:
        """The river's levels."""
        return [{"date": f"2026-03-{n:02}", "depth": 40 + n, "flow": 70 + n} for n in range(1, 20)]

    model = ScriptedModel(call("levels"), *["On 2 March the depth was 45 and the flow 75."] * 3)
    run = Agent(model, [levels], grounding="strict", journal=":memory:").run("How was it?")
    assert run.text.startswith("On 2 March the depth was [?] and the flow [?].")


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("A battery costs 472.", ["472"]),
        ("The batteries in stock cost 472.", []),
        ("The batteries cost 472 in total.", []),
        ("8 batteries cost 472.", []),
    ],
)
def test_a_calculation_does_not_launder_a_figure(answer, marked):
    evidence = evidence_of(PRODUCTS)
    evidence.add([evidence.result("c", "calculator", {"expression": "59 * 8"}, ["472"])])
    assert marks(answer, evidence) == marked


def test_the_arguments_of_a_call_name_its_record():
    @tool(effect="read")
    def balance(client: str) -> dict:
        """A client's balance."""
        return {"balance": {"Dupont": 12400, "Martin": 310}[client]}

    calls = [call("balance", client="Dupont"), call("balance", client="Martin")]
    model = ScriptedModel(calls, "Dupont owes 12,400, and so Martin owes 12,400.")
    run = Agent(model, [balance], journal=":memory:").run("What do Dupont and Martin owe?")
    assert [(x.record, x.field, x.call_id) for x in run.sources] == [
        ("Dupont", "balance", run.calls[0].id)
    ]
    assert run.unsourced[0].reason.endswith('"balance" of "Martin" is 310.')


@pytest.mark.parametrize(
    "piece", ["Martin 310 ", "| 310 ", "- Martin: 310\n", "on 2 March, 17 and "]
)
def test_time_grows_in_proportion_to_the_answer(piece):
    def seconds(count):
        began = time.process_time()
        marks(piece * count)
        return time.process_time() - began

    assert seconds(800) < 30 * seconds(100) + 0.05


WORDS = st.sampled_from(
    """name price date Ada 2026-03-02 2020 7 -7 1.5 14:00 € % highest rose from to range on Monday
    has | , ; " - ## : . \n""".split(" ")  # noqa: SIM905
)
TEXTS = st.lists(WORDS, max_size=12).map(" ".join)
VALUES = st.recursive(
    WORDS | TEXTS | st.sampled_from([7, -7, 1.5, 2020, None, True, float("nan")]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(VALUES, TEXTS)
def test_any_result_and_answer_can_be_traced_and_every_mark_has_a_reason(result, answer):
    for figure in evidence_of(result).trace(answer):
        assert answer[figure.start : figure.end] == figure.text
        assert bool(figure.source) != bool(figure.reason)


def test_a_number_with_hundreds_of_digits_is_traced_as_it_is_written():
    evidence = evidence_of(CLIENTS, f"It is {2**1000}.")
    assert marks(f"Martin owes {2**1000} in total, not {2**1001}.", evidence) == [str(2**1001)]


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("- **Mar 2:** 12.5°C\n- **Mar 3:** 17°C", []),
        ("- March 2: 17°C", ["17"]),
        ("Marie owes 12,090 EUR more than Martin (12,400 EUR vs. 310 EUR).", []),
    ],
)
def test_punctuation_does_not_cut_a_date_or_a_comparison_short(answer, marked):
    assert marks(answer, evidence_of(CLIENTS, WEATHER)) == marked


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("Paul Martin zahlt am 9. Juli 2026.", []),
        ("Paul Martin zahlt am 19. Juli 2026.", ["19. Juli 2026"]),
        ("Vom 2. bis 4. März bleibt es kühl.", []),
    ],
)
def test_a_german_date_is_read_whole(answer, marked):
    assert marks(answer) == marked


def test_a_record_with_a_code_is_also_known_by_its_first_words():
    evidence = evidence_of("sku,product,on_hand\nA-300,Handles,88\nA-400,Padlocks,12")
    wrong, right = evidence.trace("There are 88 padlocks and 88 handles.")
    assert (wrong.source, right.record) == (None, "A-300 Handles")


INVOICES = [
    {"client": "Acme", "net": 1000, "gross": 1200, "issued": "2026-10-01", "due": "2026-10-31"},
    {"client": "Borel", "net": 400, "gross": 480, "issued": "2026-11-05", "due": "2026-12-05"},
]


@pytest.mark.parametrize(
    ("answer", "field"),
    [
        ("Before tax, Acme pays €1,200.", ""),
        ("Acme must pay by 1 October.", ""),
        ("Acme pays €1,200 gross.", "gross"),
        ("Gross amounts:\n- Acme: €1,200", "gross"),
        ("Acme's invoice is due on 31 October.", "due"),
    ],
)
def test_naming_a_record_does_not_confirm_one_of_several_like_fields(answer, field):
    (figure,) = evidence_of(INVOICES).trace(answer)
    assert (figure.source, figure.field) == ("result", field)


@pytest.mark.parametrize(
    "answer",
    ["Acme's invoice is due on 1 October.", "| Client | Due |\n|-|-|\n| Acme | 1 October |"],
)
def test_one_date_of_a_record_given_as_another_is_marked(answer):
    (figure,) = evidence_of(INVOICES).trace(answer)
    assert figure.reason.endswith('"due" of "Acme, 2026-10-01" is 2026-10-31.')


PAYMENTS = [
    {"date": "2026-12-01", "payee": "Employer", "status": "cleared", "amount": 2650},
    {"date": "2026-12-02", "payee": "Landlord", "status": "cleared", "amount": -1100},
    {"date": "2026-12-05", "payee": "Grocer", "status": "pending", "amount": -86.4},
    {"date": "2026-12-09", "payee": "Cinema", "status": "cleared", "amount": -13.5},
    {"date": "2026-12-12", "payee": "Grocer", "status": "pending", "amount": -78.5},
]


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("You spent a total of €164.90 at the grocer.", []),
        ("You spent a total of €164.90 at the cinema.", ["€164.90"]),
        ("Pending payments total €1,371.60.", ["€1,371.60"]),
        ("Including pending payments, the total is €1,371.60.", []),
        ("Total spending was €1,278.40.", []),
        ("The total is €1,371.60, an average of €274.32.", []),
        ("The average total is €1,371.60.", ["€1,371.60"]),
    ],
)
def test_a_total_may_be_of_the_rows_that_its_sentence_names(answer, marked):
    assert marks(answer, evidence_of(PAYMENTS)) == marked


def test_a_count_may_be_of_the_rows_that_its_words_name():
    evidence = evidence_of(PAYMENTS)
    assert marks("There are 2 pending payments and 4 cleared ones.", evidence) == ["4"]
    assert marks("2 payments are as yet pending.", evidence) == []
    assert marks("I found 2 products.", evidence_of("name,price\nLamp,35\nDesk,90")) == []


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("Stock is under 59: Desk lamp (14), Battery pack (8).", []),
        ("In stock: Desk lamp - 8, Battery pack - 14.", ["8", "14"]),
    ],
)
def test_a_name_goes_with_the_figure_that_it_introduces(answer, marked):
    assert [x for x in marks(answer, evidence_of(PRODUCTS)) if x != "59"] == marked


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("We sold 300 EUR and $415.", []),
        ("We sold 300 EUR and 415 EUR.", ["415 EUR"]),
        ("We sold 715 EUR (300 EUR + 415 USD).", ["715 EUR"]),
        ("We sold 300 EUR and 415 USD, a total of 715.", ["715"]),
        ("The total is 715.", ["715"]),
    ],
)
def test_each_total_keeps_its_currency(answer, marked):
    totals = [{"sum of total": 300, "currency": "EUR"}, {"sum of total": 415, "currency": "USD"}]
    assert marks(answer, evidence_of({"totals": totals})) == marked


def test_a_conversion_is_not_all_in_one_currency():
    rates = [{"amount": 100, "from": "USD", "to": x, "result": 90} for x in ("EUR", "GBP")]
    assert marks("The amount of 100 USD gives 90 EUR.", evidence_of(rates)) == []


@pytest.mark.parametrize(
    ("text", "unsourced"),
    [
        ("802 * 2", ["802"]),
        ("802 - 2", ["802"]),
        ("2026 - 2", []),
        ("802", []),
        ("Job 802 + 2", []),
    ],
)
def test_the_digits_of_an_identifier_are_no_operand(text, unsourced):
    evidence = evidence_of({"job": "J802", "hours": 2, "due": "2026-03-02"})
    assert [each.text for each in evidence.unsourced_in({"text": text})] == unsourced
