"""What code does around the embedded model, whose own words are scripted here."""

import asyncio

import pytest

from handrail import Agent, tool
from handrail.core.messages import Request, UserMessage
from handrail.text.local_notices import BARE
from tests.support.led import Led, boat, calls, get_inspection, led


def test_independent_calls_go_together_and_a_repeat_is_dropped():
    asked = calls(boat("Petrel"), boat("Blue Gull"), boat("Petrel"))
    run, _ = led("How long are the boats Petrel and Blue Gull?", asked, "14 and 9 metres.")
    assert [(each.step, each.arguments["name"]) for each in run.calls] == [
        (run.calls[0].step, "Petrel"),
        (run.calls[0].step, "Blue Gull"),
    ]


def test_a_made_up_optional_value_is_dropped():
    run, _ = led("How long is the boat Petrel?", calls(boat("Petrel", harbour="Sydney")), "14 m.")
    assert run.calls[0].arguments == {"name": "Petrel", "harbour": ""}


@pytest.mark.parametrize(
    ("question", "words"),
    [("Reserve a berth.", "give me this: boat?"), ("Je veux réserver une place.", "ceci : boat ?")],
)
def test_a_made_up_required_value_becomes_a_question(question, words):
    made_up = [calls(("reserve_berth", {"boat": "Titanic"})), calls(boat("Titanic"))]
    run, _ = led(question, *made_up)
    assert run.calls == () and words in run.text


def test_a_missing_value_is_looked_up_first():
    run, prompts = led(
        "When was the last inspection of Petrel?",
        calls(("get_inspection", {"registration": "RG-0001"})),
        calls(boat("Petrel")),
        calls(("get_inspection", {"registration": "RG-2207"})),
        "On 2 April 2030.",
    )
    assert [each.name for each in run.calls] == ["find_boat", "get_inspection"]
    assert "get_inspection" not in prompts[1].grammar


def test_a_sum_is_left_to_the_calculator_and_held_to_known_numbers():
    run, prompts = led(
        "What is a 15% margin on the length of the boat Petrel?",
        calls(boat("Petrel")),
        "It is about 3.",
        calls(("calculator", {"expression": "14 * 0.15"})),
        "It is 2.1.",
    )
    assert run.sources[0].tool == "calculator"
    assert 'operand ::= "0.15" | "1.15" | "0.85" | "14" | "(1 + 0.15)" | "(1 - 0.15)"\n' in (
        prompts[2].grammar
    )


@pytest.mark.parametrize(
    ("question", "asked", "parts"),
    [
        ("How long is the boat Gull?", boat("Gull"), ["Blue Gull", "Grey Gull", "Which one"]),
        ("How long is the boat Tern?", boat("Tern"), ["Sorry", "There is no such boat."]),
        ("Quel est le boat Tern ?", boat("Tern"), ["Désolé", "There is no such boat."]),
        ("Reserve a berth for Petrel.", ("reserve_berth", {"boat": "Petrel"}), ["Done", "B-17"]),
    ],
)
def test_code_reports_namesakes_failures_and_effects(question, asked, parts):
    run, _ = led(question, calls(asked))
    assert all(part in run.text for part in parts), run.text


def test_a_lookup_that_no_word_pointed_to_gets_a_second_guess():
    asked = calls(boat("RG-2207")), calls(("get_inspection", {"registration": "RG-2207"}))
    run, prompts = led("Is RG-2207 fit to sail?", *asked, "It was inspected on 2 April 2030.")
    assert [each.status for each in run.calls] == ["failed", "succeeded"]
    assert "find_boat" not in prompts[1].grammar and "reserve_berth" not in prompts[1].grammar


def test_an_answer_that_ignores_the_result_is_replaced_by_it():
    run, _ = led("How long is the boat Petrel?", calls(boat("Petrel")), "I cannot know that.")
    assert "length: 14" in run.text and "cannot" not in run.text


@tool(effect="read")
def search_log(query: str) -> dict:
    """Search the log.

    Use it for storms and accidents. Do not use it for fees.
    """
    return {"results": [], "note": "No entry."}


@pytest.mark.parametrize(("question", "tries"), [("Any storms in Brest?", 1), ("Brest fees?", 0)])
def test_a_tool_is_pointed_to_by_when_to_use_it_and_not_by_when_not_to(question, tries):
    inspection = calls(("get_inspection", {"registration": "Brest"}))
    model = Led([inspection, *[calls(("search_log", {"query": "Brest"}))] * tries])
    request = Request("", (UserMessage(question),), (get_inspection.spec, search_log.spec))
    (asked,) = asyncio.run(model.reply(request)).calls
    assert asked.name == ("search_log" if tries else "get_inspection")


def test_an_empty_result_is_not_talked_over():
    model = Led([calls(("search_log", {"query": "storms"})), "They are frequent."])
    assert Agent(model, [search_log]).run("Any storms?").text == "I looked, and found nothing."


def test_another_model_writes_a_bare_list():
    asked = '[{"name": "find_boat", "arguments": {"name": "Petrel"}}]'
    run, prompts = led("How long is the boat Petrel?", asked, "14 metres.", form=BARE)
    assert run.sources[0].tool == "find_boat"
    assert "tool_call" not in prompts[0].grammar + prompts[0].chat[0]["content"]


@tool(effect="write")
def send_mail(to: str, company: str = "") -> str:
    """Send a mail.

    Args:
        to: An e-mail address.
    """
    return "Sent."


@tool(effect="read")
def find_member(name: str) -> dict:
    """Find a member's email."""
    return {"email": "ada@example.org"}


def test_an_address_is_looked_up_and_nothing_is_made_of_its_words():
    texts = [
        calls(("send_mail", {"to": "ada@example.com"})),
        calls(("find_member", {"name": "Ada"})),
        calls(("send_mail", {"to": "ada@example.org", "company": "Example Company"})),
    ]
    run = Agent(Led(texts), [send_mail, find_member]).run("Send a mail to Ada.")
    assert run.calls[-1].arguments == {"to": "ada@example.org", "company": ""}


def test_one_date_is_not_given_for_two_things():
    @tool(effect="read")
    def count_days(start: str = "today", until: str = "") -> int:
        """Count the days between two dates."""
        return 58

    asked = calls(("count_days", {"start": "2031-03-01", "until": "2031-03-01"}))
    run, _ = led("How many days until 2031-03-01?", asked, "58 days.", tools=[count_days])
    assert run.calls[0].arguments == {"start": "today", "until": "2031-03-01"}
