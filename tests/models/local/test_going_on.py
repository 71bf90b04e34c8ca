"""The calls that follow results and drafts."""

import pytest

from handrail import ToolError, tool
from handrail.toolbox import calculator
from tests.support.led import boat, calls, find_boat, get_inspection, led, made


@tool(effect="read")
def get_mooring(quay: str) -> dict:
    """Get what a quay charges."""
    return {"fee": 40, "currency": "EUR", "depth": 12, "berths": 3, "gate": "G7"}


@tool(effect="read")
def convert(amount: float, to: str) -> str:
    """Change money into another currency."""
    return "6520"


NORTH = calls(("get_mooring", {"quay": "North"}))
TOOLS = [get_mooring, calculator]


@pytest.mark.parametrize(
    ("question", "figure", "formula"),
    [
        ("What is half the fee of quay North?", "20", "0.5 * 40"),
        ("What is the fee of quay North for 6 nights?", "240", "6 * 40"),
        ("What is the fee of quay North, shared by 7?", "5.71", "40 / 7"),
    ],
)
def test_a_sum_done_in_the_head_is_put_to_the_calculator(question, figure, formula):
    run, _ = led(question, NORTH, f"It is {figure}.", f"It is {figure}.", tools=TOOLS)
    assert made(run)[1] == ("calculator", formula) and run.text == f"It is {figure}."


def test_an_invention_is_not_sourced_by_a_sum_that_nobody_asked_for():
    run, _ = led("How wide is quay North?", NORTH, *["It is 15."] * 2, tools=TOOLS)
    assert len(run.calls) == 1 and "15" not in run.text


@pytest.mark.parametrize("formula", ["40 / 40", "0.5 * 2"])
def test_an_aimless_formula_is_not_run(formula):
    written = calls(("calculator", {"expression": formula}))
    texts = [NORTH, "It is 33.", written, "The fee is 40."]
    run, _ = led("What is half the fee of quay North?", *texts, tools=TOOLS)
    assert len(run.calls) == 1


def test_a_number_may_be_used_as_often_as_it_was_given():
    written = calls(("calculator", {"expression": "1200 + 1200"}))
    run, _ = led("What is 1,200 + 1,200?", written, "2400.", tools=TOOLS)
    assert run.text == "2400."


@pytest.mark.parametrize(
    ("question", "formula", "result"),
    [
        ("What is 4 times $1,250?", "4 * $1,250", "5000"),
        ("What is 4 times $1,250?", "4 * 1,250", "5000"),
        ("What is 4 times $1,250?", "4 * 1250", "5000"),
        ("What is 4 times 1250?", "4 * 1,250", "5000"),
        ("What is 1,200 + 1,200?", "1,200 + 1,200", "2400"),
        ("What is 5% of 5,000?", "5% of 5,000", "250"),
        ("What is 12.5% of €84,392?", "12.5% of €84,392", "10549"),
        *(
            ("Combien font 4 fois 1,375 € ?", formula, "5.5")
            for formula in ("4 * 1,375", "4 * 1,375 €", "4 * 1.375 €", "4 * 1375", "4 * 1.375")
        ),
        ("Combien font 1,5 fois 1,250 € ?", "1,5 * 1,250", "1.875"),
        ("Combien font 1,5 fois 1,250 € ?", "1.5 * 1,250", "1.875"),
        ("Combien font 40,5 fois 1,859 € ?", "1,859 * 40.5", "75.2895"),
        ("Combien font 40 fois 1,859 € plus 2,50 € ?", "1,859 € * 40 + 2.50 €", "76.86"),
        ("What is 1,200 times 1.5?", "1,200 * 1.5", "1800"),
        ("What is 1,000,000 divided by 2,500?", "1,000,000 / 2,500", "400"),
        ("What is €1.859 times 40.5?", "€1.859 * 40.5", "75.2895"),
        *(
            ("What is 12.7% of €84,392?", formula, "10717.784")
            for formula in ("0.127 * 84,392", "12.7% * €84,392", "12.7% of 84,392")
        ),
    ],
)
def test_a_formula_gets_each_number_as_the_user_meant_it(question, formula, result):
    run, _ = led(question, calls(("calculator", {"expression": formula})), result, tools=TOOLS)
    assert [each.result for each in run.calls] == [result] and not run.unsourced


@pytest.mark.parametrize(
    ("question", "operand"),
    [
        ("What is the fee of quay North times $1,375?", "1375"),
        ("Le fee du quay North fois 1,375 ?", "1.375"),
    ],
)
def test_the_grammar_offers_a_number_as_the_user_meant_it(question, operand):
    written = calls(("calculator", {"expression": f"40 * {operand}"}))
    total = calculator(f"40 * {operand}")
    _, prompts = led(question, NORTH, "40.", written, total, tools=TOOLS)
    assert f'operand ::= "{operand}" |' in prompts[2].grammar


@pytest.mark.parametrize(
    ("ending", "has_the_share"), [("What do I pay?", False), ("What do I save on the cost?", True)]
)
def test_a_price_with_a_discount_is_what_is_left(ending, has_the_share):
    written = calls(("calculator", {"expression": "40 * 0.8"}))
    texts = [NORTH, "The fee is 40.", written, "32."]
    _, prompts = led(f"The fee of quay North is 20% off. {ending}", *texts, tools=TOOLS)
    assert ('"0.2"' in prompts[2].grammar) == has_the_share


def test_a_currency_that_no_result_is_in_leads_to_a_conversion():
    change = calls(("convert", {"amount": 40, "to": "JPY"}))
    texts = [NORTH, change, "It is 6520."]
    run, _ = led("The fee of quay North in yen?", *texts, tools=[get_mooring, convert])
    assert made(run)[1] == ("convert", 40, "JPY")


def test_the_other_side_of_a_comparison_is_looked_up():
    run, _ = led("Is quay North deeper than South?", NORTH, "Both are 12.", tools=TOOLS)
    assert made(run) == [("get_mooring", "North"), ("get_mooring", "South")]


def test_the_other_name_of_a_pair_is_offered():
    both = calls(("get_mooring", {"quay": "North"}), ("get_mooring", {"quay": "South"}))
    run, _ = led("The fee at North and South?", NORTH, both, "Both are 40.", tools=TOOLS)
    assert made(run) == [("get_mooring", "North"), ("get_mooring", "South")]


@pytest.mark.parametrize(
    ("name", "parts"), [("yawl and ketch", ["yawl", "ketch"]), ("Petrel and Sons", [])]
)
def test_two_things_taken_for_one_are_looked_up_apart_but_a_name_is_not(name, parts):
    run, _ = led(f"The boat {name}?", calls(boat(name)), tools=[find_boat])
    assert [each.arguments["name"] for each in run.calls[1:]] == parts


def test_a_second_question_gets_its_own_call():
    texts = [calls(boat("Petrel")), NORTH, "14 m, and 40."]
    question = "How long is the boat Petrel, and how deep is North?"
    run, _ = led(question, *texts, tools=[find_boat, get_mooring])
    assert [each.name for each in run.calls] == ["find_boat", "get_mooring"]


def test_a_name_from_nowhere_leads_to_the_lookup_that_a_result_feeds():
    inspection = calls(("get_inspection", {"registration": "RG-2207"}))
    texts = [calls(boat("Petrel")), "It was checked in Brest.", inspection, "On 2 April 2030."]
    run, _ = led("Was the boat Petrel ever surveyed?", *texts, tools=[find_boat, get_inspection])
    assert (len(run.calls), run.text) == (2, "On 2 April 2030.")


@pytest.mark.parametrize(
    ("answer", "is_kept"),
    [
        ("Take gate G7, for 40 euros.", True),
        ("Take gate G7, in Hamburg.", False),
        ("The gate is open, for 40 euros.", False),
    ],
)
def test_results_replace_an_answer_that_adds_a_name_or_skips_what_was_asked(answer, is_kept):
    run, _ = led("Which gate has quay North?", NORTH, answer, tools=TOOLS)
    assert (run.text == answer) == is_kept and "G7" in run.text and "Hamburg" not in run.text


def test_a_request_for_all_is_not_asked_which():
    run, _ = led("List all the boats Gull.", calls(boat("Gull")), "Blue Gull and Grey Gull.")
    assert run.text == "Blue Gull and Grey Gull."


def test_a_share_of_something_unknown_waits_for_the_lookup():
    written = calls(("calculator", {"expression": "10% * 100"}))
    run, _ = led("What is 10% of what quay North charges?", written, NORTH, "4.", "4.", tools=TOOLS)
    assert made(run) == [("get_mooring", "North"), ("calculator", "0.1 * 40")]


def test_the_next_lookup_takes_what_the_result_gave_and_not_what_the_last_one_took():
    @tool(effect="read")
    def get_opening(gate: str) -> str:
        """When it opens."""
        return "dawn"

    texts = [NORTH, calls(("get_opening", {"gate": "North"})), "At dawn."]
    run, _ = led("When does quay North open?", *texts, tools=[get_mooring, get_opening])
    assert made(run)[1] == ("get_opening", "G7")


def test_a_wrong_turning_is_not_tried_again_once_the_answer_is_found():
    @tool(effect="read")
    def get_opening(gate: str) -> str:
        """When it opens."""
        raise ToolError("No such gate.")

    texts = [calls(("get_opening", {"gate": "North"})), NORTH, "It is 12."]
    tools, fits = [get_mooring, get_opening], {"charges": 0.6, "opens": 0.3}
    run, _ = led("How deep is North?", *texts, tools=tools, fits=fits)
    assert (len(run.calls), run.text) == (2, "It is 12.")


def test_one_of_two_questions_gets_a_second_guess():
    both = calls(boat("Petrel"), boat("North"))
    question = "How long is the boat Petrel? And how deep is North?"
    run, _ = led(question, both, NORTH, "14 and 12.", tools=[find_boat, get_mooring])
    assert (made(run)[2], run.text) == (("get_mooring", "North"), "14 and 12.")


def test_a_label_that_the_model_glued_to_a_name_is_taken_off():
    asked = calls(("get_mooring", {"quay": "north-quay"}))
    run, _ = led("How deep is the north quay?", asked, "It is 12.", tools=TOOLS)
    assert made(run) == [("get_mooring", "north")]
