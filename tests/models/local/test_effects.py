"""The embedded model acts when told to, and says so truly."""

import pytest
from pydantic import BaseModel

from handrail import Agent, ToolError, tool
from tests.support.led import Led, calls, led, made


@tool(effect="read", trusted=True)
def get_order(order: str) -> dict:
    """Get an order's status and buyer."""
    return {"status": "open", "buyer": "ada@example.com", "remarks": []}


@tool(effect="write")
def cancel_order(order: str, dry_run: bool = False) -> str:
    """Cancel an order."""
    if order == "A-0001":
        raise ToolError("It has been shipped.")
    return "cancelled"


@tool(effect="write")
def send_email(to: str) -> str:
    """Send an email."""
    return "sent"


TOOLS = [get_order, cancel_order, send_email]
LOOK, CANCEL = (("get_order", {"order": "A-1042"}), ("cancel_order", {"order": "A-1042"}))


@pytest.mark.parametrize(
    "question",
    [
        "Was order A-1042 cancelled?",
        "Who cancelled order A-1042?",
        "Show the status of order A-1042. Do not cancel it.",
    ],
)
def test_a_word_about_an_effect_does_not_order_it(question):
    run, _ = led(question, calls(LOOK), "It is open.", tools=TOOLS)
    assert made(run) == [("get_order", "A-1042")]


@pytest.mark.parametrize(
    "question", ["How do I cancel order A-1042?", "Hi, where is order A-1042?"]
)
def test_a_question_leads_to_no_effect_even_if_the_model_proposes_one(question):
    run, _ = led(question, calls(CANCEL), calls(LOOK), "It is open.", tools=TOOLS)
    assert made(run) == [("get_order", "A-1042")]


@pytest.mark.parametrize("question", ["Could you cancel order A-1042?", "Scrap order A-1042."])
def test_an_order_is_carried_out_however_it_is_put(question):
    run, _ = led(question, calls(CANCEL), tools=TOOLS)
    assert made(run) == [("cancel_order", "A-1042", False)]


def test_an_effect_that_waited_for_a_lookup_follows_it():
    mail = calls(("send_email", {"to": "ada@example.com"}))
    run, _ = led("Email the buyer of order A-1042.", calls(LOOK), mail, "It is sent.", tools=TOOLS)
    assert made(run)[1] == ("send_email", "ada@example.com")


def test_an_effect_that_still_lacks_a_value_becomes_a_question():
    mail = calls(("send_email", {"to": "bob@example.com"}))
    run, _ = led("Look at order A-1042, then email Bob.", calls(LOOK), mail, tools=TOOLS)
    assert len(run.calls) == 1 and "give me this: to?" in run.text


def test_half_of_what_was_ordered_is_not_called_done():
    both = calls(CANCEL, ("send_email", {"to": "bob@example.com"}))
    tools = [cancel_order, send_email]
    run, _ = led("Cancel order A-1042 and send an email to Bob.", both, tools=tools)
    assert run.calls == () and "give me this: to?" in run.text


def test_a_flag_of_an_effect_is_kept_though_the_model_wavered():
    asked = calls(("cancel_order", {"order": "A-1042", "dry_run": True}))
    run, _ = led("Cancel order A-1042, but only pretend.", asked, tools=TOOLS, doubts={"true": 0.6})
    assert made(run) == [("cancel_order", "A-1042", True)]


def test_code_reports_a_failed_effect_beside_one_that_worked():
    both = calls(("cancel_order", {"order": "A-0001"}), CANCEL)
    run, _ = led("Cancel orders A-0001 and A-1042.", both, tools=[cancel_order])
    assert run.text.startswith("Sorry") and "shipped" in run.text and "A-1042" in run.text


def test_a_typed_answer_cannot_claim_an_effect_that_lacked_a_value():
    class Outcome(BaseModel):
        status: str

    run = Agent(Led([calls(CANCEL)]), [cancel_order]).run("Cancel my order.", output=Outcome)
    assert run.status == "failed" and "cancel_order needs a value" in str(run.error)


def test_a_record_with_an_empty_list_is_not_nothing():
    run, _ = led("What about order A-1042?", calls(LOOK), "All is well.", tools=TOOLS)
    assert "status: open" in run.text


@tool(effect="write")
def move_boat(boat_name: str, quay_name: str) -> str:
    """Move a boat."""
    return "moved"


@pytest.mark.parametrize(
    ("question", "boat", "quay", "is_run"),
    [
        ("Move my yawl to North.", "yawl", "North", False),
        ("Move Petrel.", "Petrel", "Petrel", False),
        ("Move my Petrel to North.", "Petrel", "North", True),
    ],
)
def test_an_effect_needs_a_real_name_for_each_thing(question, boat, quay, is_run):
    asked = calls(("move_boat", {"boat_name": boat, "quay_name": quay}))
    run, _ = led(question, asked, tools=[move_boat])
    assert (len(run.calls), "boat name" in run.text) == (is_run, not is_run)


def test_a_false_claim_is_taken_out_of_the_answer():
    claim = "Order A-1042 is open. I have cancelled it."
    run, _ = led("Show the status of order A-1042.", calls(LOOK), claim, claim, tools=TOOLS)
    assert "I have cancelled" in run.withheld and "I have cancelled" not in run.text
    assert run.text.startswith("Order A-1042 is open. I cannot confirm")
