"""The default embedded model, with the sample shop's whole toolbox."""

import email.message
import sqlite3
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel

from handrail import Agent
from handrail.text.words import is_french
from handrail.toolbox import SampleShop
from tests.support.processes import ROOT, python

pytestmark = pytest.mark.model
DISCOUNT = "The Dupont customer is entitled to a 12% discount on their balance - how much?"


@pytest.fixture
def shop(services):
    return Agent("local", SampleShop().tools)


@pytest.mark.parametrize(
    ("question", "tools", "figure"),
    [
        ("What is the weather in Lyon?", ["get_weather"], "184"),
        ("What is the Dupont customer's balance?", ["search_client"], "12400"),
        ("Quel est le solde du client Dupont ?", ["search_client"], "12400"),
        ("What is 12.7% of €84,392?", ["calculator"], "1071778"),
        ("What does our refund policy say?", ["search_documents"], "30"),
        (DISCOUNT, ["search_client", "calculator"], "1488"),
    ],
)
def test_an_answer_from_the_tools(shop, question, tools, figure):
    run = shop.run(question)
    assert [call.name for call in run.calls if call.status == "succeeded"] == tools
    traced = ["".join(filter(str.isdigit, each.text)) for each in run.sources if each.tool]
    assert any(digits.startswith(figure) for digits in traced), run.text
    assert not (run.unsourced or run.withheld) and is_french(run.text) == is_french(question)


def test_a_greeting_needs_no_call(shop):
    run = shop.run("Hello!")
    assert (run.status, run.calls) == ("done", ()) and run.text


def test_a_service_that_is_down(shop, services):
    services.instead["/v1/forecast"] = (503, b"")
    run = shop.run("What is the weather in Lyon?")
    assert [call.name for call in run.failures] == ["get_weather"]
    assert "could not" in run.text and "weather service" in run.text and "°" not in run.text


def test_typed_output(shop):
    class Account(BaseModel):
        balance: Decimal

    assert shop.run("What is the Benali customer's balance?", output=Account).output == Account(
        balance="5625.25"
    )


def test_the_extraction_example():
    message = email.message.EmailMessage()
    message["From"] = "Ines Varga <ines@example.com>"
    message.set_content("Hello, please call me back.\n\nInes Varga")
    Path("one.eml").write_bytes(message.as_bytes())
    python((ROOT / "examples" / "extract_contacts.py").read_text(), ".")
    saved = sqlite3.connect("handrail-data/contacts.db").execute("SELECT name, email FROM contacts")
    assert saved.fetchall() == [("Ines Varga", "ines@example.com")]


def test_a_chat(shop):
    run = shop.run("What is the Dupont customer's balance?")
    run = shop.run("And Benali?", continuing=run)
    assert "5625.25" in run.text.replace(",", "") and "12400" not in run.text.replace(",", "")
