"""The later messages of a chat, with the model's own words scripted."""

import pytest

from handrail import Agent, tool
from handrail.toolbox import calculator
from tests.support.led import Led, boat, calls, find_boat, get_inspection, made, reserve_berth

PETREL = ("How long is the boat Petrel?", calls(boat("Petrel")), "Petrel is 14 metres long.")
GULL = ("And Blue Gull?", calls(boat("Blue Gull")), "Blue Gull is 9 metres long.")
RESERVED = ("Reserve a berth for Petrel.", calls(("reserve_berth", {"boat": "Petrel"})))


@tool(effect="write")
def pay_invoice(invoice: str) -> str:
    """Pay an invoice."""
    return "Paid."


@tool(effect="write")
def send_notice(boat: str, text: str) -> str:
    """Send a notice to a boat's owner."""
    return "Sent."


def chat(*turns, **odds):
    """Each turn is a message and what the model then writes. Gives the last run and its prompts."""
    model, run = Led([], **odds), None
    tools = [find_boat, get_inspection, reserve_berth, send_notice, pay_invoice, calculator]
    agent = Agent(model, tools, journal=":memory:")
    for message, *texts in turns:
        model.texts, model.prompts = texts, []
        run = agent.run(message, continuing=run)
        assert (run.error, model.texts) == (None, [])
        if run.pending:
            agent.approve(run.pending[0], by="ada")
            run = agent.resume(run)
    return run, model.prompts


def notice(text):
    return calls(("send_notice", {"boat": "Petrel", "text": text}))


def test_an_earlier_answer_is_shown_as_its_calls_and_results():
    _, prompts = chat(PETREL, GULL)
    _, _, earlier, asked = (each["content"] for each in prompts[0].chat)
    assert earlier == calls(boat("Petrel")) and "length: 14" in asked


@pytest.mark.parametrize("message", ["And Blue Gull?", "Sorry, my mistake, I meant Blue Gull."])
def test_an_amended_question_is_restated_and_answered_without_the_old_figure(message):
    run, prompts = chat(PETREL, (message, *GULL[1:]), general=0.99)
    assert made(run) == [("find_boat", "Blue Gull", "")]
    assert "How long is the boat Blue Gull?" in prompts[1].chat[-1]["content"]
    assert "14" not in str(prompts[1].chat)


def test_a_new_question_for_the_same_tool_is_not_restated():
    asked = "Tell me the registration of Blue Gull."
    _, prompts = chat(PETREL, (asked, GULL[1], "It is RG-3110."))
    assert prompts[1].chat[-1]["content"].startswith(asked)


def test_a_chain_is_followed_again_for_the_new_name():
    def inspection(registration):
        return "get_inspection", {"registration": registration}

    first = ("When was the last inspection of the boat Petrel?", calls(boat("Petrel")))
    first += (calls(inspection("RG-2207")), "On 2030-04-02.")
    echoed = calls(boat("Blue Gull"), inspection("RG-2207"))
    run, _ = chat(first, ("And Blue Gull?", echoed, calls(inspection("RG-3110")), "2030-04-02."))
    assert made(run) == [("find_boat", "Blue Gull", ""), ("get_inspection", "RG-3110")]


def test_a_figure_that_was_found_for_another_is_looked_up_afresh():
    run, _ = chat(PETREL, ("And Blue Gull?", "Blue", "Blue Gull is 14 metres long.", *GULL[1:]))
    assert made(run) == [("find_boat", "Blue Gull", "")] and "14" not in run.text


def test_the_old_figure_does_not_pass_for_the_new_result():
    asked = "How long is the boat Blue Gull?"
    run, _ = chat(PETREL, (asked, GULL[1], *["Blue Gull (RG-3110) is 14 metres long."] * 2))
    assert "length: 9" in run.text and "14" not in run.text


def test_a_read_is_made_again_only_if_it_is_asked_about():
    assert made(chat(PETREL, ("How long was it again?", *PETREL[1:]))[0]) == made(chat(PETREL)[0])
    assert chat(PETREL, ("Great, thanks.", PETREL[1], "You are welcome."))[0].calls == ()


def test_a_comparison_keeps_both_results():
    answer = "Petrel, at 14 metres."
    run, _ = chat(PETREL, GULL, ("Which is longer?", GULL[1], answer, GULL[1]))
    assert (run.calls, run.text) == ((), answer)


def test_a_share_of_the_last_result_can_use_no_other_figure():
    asked = calls(("calculator", {"expression": "0.1 * 9"}))
    run, prompts = chat(PETREL, GULL, ("What is 10% of that?", asked, "It is 0.9."))
    assert 'operand ::= "0.1" | "9"\n' in prompts[0].grammar and run.sources[0].tool == "calculator"


def test_a_number_is_added_to_the_last_result_alone():
    asked = calls(("calculator", {"expression": "9 + 5"}))
    _, prompts = chat(PETREL, GULL, ("Add 5 to that.", asked, "It is 14."))
    assert 'operand ::= "5" | "9"\n' in prompts[0].grammar


def test_a_value_that_was_asked_for_completes_the_request():
    unfinished = ("Reserve a berth.", calls(("reserve_berth", {"boat": "X1"})), calls(boat("X1")))
    run, prompts = chat(unfinished, ("Petrel", RESERVED[1]), general=0.1)
    assert prompts[0].chat[-1]["content"] == "Reserve a berth. Petrel"
    assert made(run) == [("reserve_berth", "Petrel")]


@pytest.mark.parametrize(
    "message",
    ["Thanks for sending the notice to them!", "Was it sent?"],
)
def test_an_effect_is_not_repeated_in_other_words(message):
    sent = ("Send a notice to Petrel that the fee is due.", notice("The fee is due."))
    run, _ = chat(sent, (message, notice("Please note that the fee is now due to them."), "Yes."))
    assert run.calls == ()


@pytest.mark.parametrize("before", [PETREL, RESERVED])
@pytest.mark.parametrize("message", ["Reserve it.", "Do it again.", "Book Petrel once more."])
def test_an_effect_runs_whenever_it_is_ordered(before, message):
    run, _ = chat(before, (message, RESERVED[1]))
    assert made(run) == [("reserve_berth", "Petrel")]


@pytest.mark.parametrize(
    "message",
    ["No, never mind.", "Don't reserve a berth for Petrel.", "If Petrel leaves, is a berth free?"],
)
def test_an_effect_that_is_called_off_or_only_asked_about_is_not_proposed(message):
    assert chat(PETREL, (message, RESERVED[1], "Very well."))[0].calls == ()


def test_a_bare_name_is_answered_in_the_language_of_the_chat():
    french = ("Quelle est la longueur du boat Petrel ?", PETREL[1], "14 mètres.")
    assert chat(french, ("Tern", calls(boat("Tern"))))[0].text.startswith("Désolé")


def test_a_composed_text_cannot_hold_the_sign_of_another_currency():
    _, prompts = chat(("Send a notice to Petrel that 40 EUR is due.", notice("40 EUR is due.")))
    assert "\\x1F$£]" in prompts[0].grammar


def test_code_says_that_an_effect_which_was_left_out_is_not_done():
    run, _ = chat(RESERVED, ("One more like that.", RESERVED[1]))
    assert run.calls == () and run.text.startswith("I have done nothing more.")


@pytest.mark.parametrize("message", ["Not Blue Gull.", "Thanks! Blue Gull already has one."])
def test_a_name_is_no_order(message):
    asked = calls(("reserve_berth", {"boat": "Blue Gull"}))
    assert chat(RESERVED, (message, asked, "Very well."))[0].calls == ()


def test_half_of_a_later_order_is_not_carried_out():
    asked = calls(("reserve_berth", {"boat": "Blue Gull"}), ("pay_invoice", {"invoice": "F-991"}))
    run, _ = chat(RESERVED, ("Reserve a berth for Blue Gull and pay the invoice.", asked))
    assert run.calls == () and "invoice?" in run.text


@pytest.mark.parametrize(
    "message",
    [
        "Never mind. Book a berth for Petrel.",
        "If there is room reserve a berth for Petrel. What is its number?",
        "Don't reserve a berth for Blue Gull but for Petrel.",
    ],
)
def test_an_order_beside_a_refusal_or_a_question_stands(message):
    assert made(chat((message, RESERVED[1]))[0]) == [("reserve_berth", "Petrel")]


def test_an_order_is_not_carried_over_to_another_name():
    first = ("Find the boat Tern, then reserve a berth for it.", calls(boat("Tern")))
    run, _ = chat(first, ("And Petrel?", *PETREL[1:]))
    assert [each.name for each in run.calls] == ["find_boat"]


def test_a_share_of_a_new_name_s_figure_waits_for_its_lookup():
    def share(length):
        return calls(("calculator", {"expression": f"0.2 * {length}"}))

    asked = "What is 20% of the length of the boat Blue Gull?"
    run, _ = chat(PETREL, (asked, share(14), GULL[1], "It is 1.8.", "It is 1.8."))
    assert made(run) == [("find_boat", "Blue Gull", ""), ("calculator", "0.2 * 9")]


def test_a_sum_on_a_new_subject_is_not_held_to_the_last_result():
    asked = calls(("calculator", {"expression": "3 * 3600"}))
    _, prompts = chat(PETREL, ("How many seconds are in 3 hours?", asked, "10800."))
    assert '"14"' not in prompts[0].grammar


def test_a_read_that_failed_is_tried_again():
    tern = calls(boat("Tern"))
    run, _ = chat(("How long is the boat Tern?", tern), ("Try again.", tern))
    assert [each.status for each in run.calls] == ["failed"]


def test_values_are_restated_together():
    @tool(effect="read")
    def get_distance(origin: str, end: str) -> int:
        """Get the distance between two ports."""
        return len(origin) * 100

    model = Led([calls(("get_distance", {"origin": "Brest", "end": "Cork"})), "500."])
    agent = Agent(model, [get_distance], journal=":memory:")
    run = agent.run("What is the distance from Brest to Cork?")
    model.texts = [calls(("get_distance", {"origin": "Cork", "end": "Vigo"})), "400."]
    agent.run("And from Cork to Vigo?", continuing=run)
    assert "What is the distance from Cork to Vigo?" in model.prompts[-1].chat[-1]["content"]
