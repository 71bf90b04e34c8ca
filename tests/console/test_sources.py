"""The source of a figure opens as its record, its passage or its working."""

import pytest
from bs4 import BeautifulSoup

from handrail import Agent
from handrail.testing import ScriptedModel, call
from tests.support.console import reaches, start
from tests.support.markdown import giving

CLIENTS = [
    {"name": "Martin", "city": "Lyon", "balance": 1200.5},
    {"name": "Dupont", "city": "Paris", "balance": 1200.5},
]
ANSWER = "Dupont has a balance of **1,200.50**."


def opened(client, run, figure="1,200.50"):
    """Follows the figure's link, as a reader does."""
    page = BeautifulSoup(client.get(f"/runs/{run['id']}").text, "html.parser")
    link = next(each for each in page.select(".answer a.figure") if each.text == figure)
    return BeautifulSoup(client.get(link["href"]).text, "html.parser").select_one("#source")


def texts(page, selector):
    return [each.text for each in page.select(selector)]


@pytest.mark.parametrize(
    ("result", "field"),
    [
        (CLIENTS, "balance"),
        ({each["name"]: {"city": each["city"], "balance": 1200.5} for each in CLIENTS}, "balance"),
        ("name,city,balance\nMartin,Lyon,1200.5\nDupont,Paris,1200.5", "balance"),
        ({"name": "Dupont", "city": "Paris", "account": {"balance": 1200.5}}, "account.balance"),
    ],
)
def test_a_figure_opens_as_its_own_record_and_field(console, result, field):
    client = console([giving(result)], call("look"), ANSWER).client()
    source = opened(client, start(client))
    assert texts(source, ".found dt") == [field]
    assert texts(source, ".found mark") == ["1200.5"]
    assert "Paris" in texts(source, "dd") and "Lyon" not in source.text
    assert "from look" in source.text


@pytest.mark.parametrize("wrap", [str, lambda text: {"body": text}])
def test_a_figure_from_a_text_opens_as_its_passage(console, wrap):
    text = "Far away. " + "Words. " * 99 + 'She "owes" 1200.50 now.'
    client = console([giving(wrap(text))], call("look"), ANSWER).client()
    passage = opened(client, start(client)).select_one(".passage")
    assert passage.mark.text == "1200.50"
    assert passage.text.endswith('She "owes" 1200.50 now.') and "Far" not in passage.text


def test_a_figure_that_cannot_be_found_again_opens_as_the_whole_result(console):
    client = console([giving({"height": "6 ft 2 in"})], call("look"), "He is 74 inches.").client()
    assert texts(opened(client, start(client), "74"), "dd") == ["6 ft 2 in"]


def test_a_sum_opens_as_its_working_and_attached_text_as_its_passage(console):
    client = console([], "So 240 + 135 = 375.").client()
    run = start(client, "Add 240 to it.", untrusted=["The fee is 135 this year."])
    assert texts(opened(client, run, "375"), ".passage") == ["240 + 135 = 375"]
    assert texts(opened(client, run, "135"), ".passage") == ["The fee is 135 this year."]
    assert "From the question" in opened(client, run, "240").text
    assert client.get(f"/runs/{run['id']}/sources/4").status_code == 404


def test_text_that_an_earlier_turn_attached_opens_only_to_those_who_may_see_it(console, bank):
    served = console([bank.refund], "Read.", call("refund", client="A", amount=1), "It is 135.")
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve")
    run = start(ann, continuing=start(ann, untrusted=["The fee is 135 this year."])["id"])
    fay.post(f"/api/calls/{run['id']}-1/reject")
    run = reaches(ann, run["id"], "done")
    assert texts(opened(ann, run, "135"), ".passage") == ["The fee is 135 this year."]
    assert texts(opened(fay, run, "135"), ".passage") == []


def test_a_figure_from_a_delegate_leads_to_the_delegates_record(console):
    clerk = Agent(ScriptedModel(call("look"), ANSWER), [giving(CLIENTS)], name="clerk")
    client = console([clerk.as_tool("Looks.")], call("clerk", task="Look."), ANSWER).client()
    source = opened(client, start(client))
    assert texts(source, "a code") == ["clerk", "look"]
    assert texts(source, ".found dt") == ["balance"]


def test_an_earlier_turn_is_shown_only_to_those_who_may_see_it(console, bank):
    steps = [call("look"), "Found.", call("refund", client="Dupont", amount=30), ANSWER]
    served = console([giving(CLIENTS), bank.refund], *steps)
    ann, bob = served.client("ann", "ask"), served.client("bob", "approve")
    first = start(ann)
    second = start(ann, "Refund 30.", continuing=first["id"])
    bob.post(f"/api/calls/{second['calls'][0]['id']}/approve", json={})
    reaches(ann, second["id"], "done")
    assert "Paris" in opened(ann, second).text
    assert "Paris" not in opened(bob, second).text
    assert "may not see" in opened(bob, second).text
    path = f"/runs/{second['id']}/sources/1"
    assert served.client("eve", "ask").get(path).status_code == 404
    served.agent.journal.erase(by="ann", run_id=first["id"])
    assert "Paris" not in served.client("sam", "audit").get(path).text
