"""Which of the model's first calls are made, going by its odds and its opinions."""

from typing import Literal

import pytest

from handrail import Agent, tool
from handrail.core.messages import Reply
from tests.support.led import Led, boat, calls, find_boat, get_inspection, led, made


@tool(effect="read")
def get_tide(
    port: str, country: str, unit: Literal["metres", "feet"] = "metres", chart: bool = False
) -> str:
    """The height of the tide."""
    return "high"


@tool(effect="read")
def get_rainfall(town: str, month: str) -> str:
    """The rainfall."""
    return "wet"


@tool(effect="write")
def order_fuel(town: str, month: str) -> str:
    """Order fuel."""
    return "ordered"


@tool(effect="read")
def find_berths(most: int) -> str:
    """Find berths up to a price."""
    return "none"


@pytest.mark.parametrize(("general", "answer", "count"), [(0.99, "A bird.", 0), (0.3, "14 m.", 1)])
def test_common_knowledge_is_not_looked_up(general, answer, count):
    run, _ = led("What is a Petrel?", calls(boat("Petrel")), answer, general=general)
    assert len(run.calls) == count


def test_a_tool_that_fits_is_used_even_for_common_knowledge():
    run, _ = led(
        "What is a Petrel?", calls(boat("Petrel")), "14 m.", general=0.99, fits={"boat": 0.8}
    )
    assert made(run) == [("find_boat", "Petrel", "")]


@pytest.mark.parametrize(("odds", "count"), [(0.4, 0), (0.95, 1)])
def test_a_call_that_the_grammar_forced_on_the_model_is_dropped(odds, count):
    asked = calls(("get_rainfall", {"town": "Oslo", "month": "May"}))
    question, doubts = "Is the snow in Oslo worse than the rainfall in May?", {"get_rainfall": odds}
    run, _ = led(question, asked, "It is wet.", tools=[get_rainfall], doubts=doubts)
    assert len(run.calls) == count


def test_a_guess_between_tools_is_settled_by_asking_about_each():
    guess = calls(("get_inspection", {"registration": "Petrel"}))
    model = Led([guess, calls(boat("Petrel")), "14 m."], fits={"boat": 0.7, "inspection": 0.1})
    generate = model.generate

    async def torn(prompt):
        reply, tokens = await generate(prompt)
        for token in (each for each in tokens if each.text == "get_inspection"):
            token.odds.update(get_inspection=0.6, find_boat=0.4)
        return reply, tokens

    model.generate = torn
    run = Agent(model, [find_boat, get_inspection]).run("How big is Petrel?")
    assert made(run) == [("find_boat", "Petrel", "")]


@pytest.mark.parametrize(
    ("country", "odds", "is_called"),
    [("Norway", 0.97, True), ("Norway", 0.6, False), ("Zone 47", 1, False)],
)
def test_a_name_is_taken_as_implied_only_if_the_model_is_certain(country, odds, is_called):
    asked = calls(("get_tide", {"port": "Bergen", "country": country}))
    texts = [asked, "It is high."] if is_called else [asked]
    run, _ = led("The tide in Bergen?", *texts, tools=[get_tide], doubts={country: odds})
    assert (len(run.calls), "country?" in run.text) == (is_called, not is_called)


@pytest.mark.parametrize(
    ("ending", "kept"), [("?", ("metres", False)), (", in feet, with a chart?", ("feet", True))]
)
def test_an_option_that_the_model_only_fancied_is_dropped(ending, kept):
    given = {"port": "Bergen", "country": "Norway", "unit": "feet", "chart": True}
    run, _ = led(
        f"The tide in Bergen, Norway{ending}",
        calls(("get_tide", given)),
        "It is high.",
        tools=[get_tide],
        doubts={"feet": 0.6, "true": 0.6},
    )
    assert made(run) == [("get_tide", "Bergen", "Norway", *kept)]


@pytest.mark.parametrize(
    ("said", "written", "meant"), [("under 30", 29, 30), ("up to 1.5 million", 15000000, 1500000)]
)
def test_a_number_is_given_as_the_user_said_it(said, written, meant):
    asked = calls(("find_berths", {"most": written}))
    run, _ = led(f"Any berths {said}?", asked, "There are none.", tools=[find_berths])
    assert made(run) == [("find_berths", meant)]


@pytest.mark.parametrize(
    ("question", "name", "count"),
    [
        ("The rainfall in Oslo and Bergen, in May and in June?", "get_rainfall", 4),
        ("The rainfall in Oslo and Bergen, in May and June respectively?", "get_rainfall", 2),
        ("The rainfall in Oslo in May, and in Bergen in June?", "get_rainfall", 2),
        ("Order fuel in Oslo and Bergen, in May and in June.", "order_fuel", 2),
    ],
)
def test_two_lists_ask_for_every_pair_of_reads(question, name, count):
    pairs = [{"town": "Oslo", "month": "May"}, {"town": "Bergen", "month": "June"}]
    texts = [calls(*((name, each) for each in pairs)), *["It is wet."] * (name == "get_rainfall")]
    run, _ = led(question, *texts, tools=[get_rainfall, order_fuel])
    assert len(set(made(run))) == len(run.calls) == count


@pytest.mark.parametrize(("text", "status"), [("1, " * 200, "done"), ("One long mail", "failed")])
def test_a_call_without_end_is_no_call_and_a_long_one_is_an_error(text, status):
    class CutOff(Led):
        async def generate(self, prompt):
            return Reply(text, stop="length") if prompt.purpose == "calls" else Reply("Hm."), []

    assert Agent(CutOff([]), [get_tide]).run("The tide?").status == status
