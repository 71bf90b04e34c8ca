"""The simulator's scenarios. Only the model is scripted: the loop and the gate are real."""

from collections.abc import Sequence
from dataclasses import dataclass

from handrail.console.learning.sample import OUTSIDER
from handrail.core.messages import ToolCall
from handrail.testing import call

WEATHER, CLIENTS = ("get_weather",), ("search_client", "calculator")
_LYON = [call("get_weather", city="Lyon")]
_IN_LYON = "It is 18 °C and partly cloudy in Lyon."


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    lesson: str
    prompt: str
    tools: tuple[str, ...]
    script: Sequence[str | list[ToolCall]]
    tool_choice: str = "auto"


_SCENARIOS = (
    Scenario(
        "weather",
        "One call",
        "The model cannot know today's weather. It asks for a tool, your code runs it, and the "
        "model words the result.",
        "What is the weather in Lyon?",
        WEATHER,
        [_LYON, _IN_LYON],
    ),
    Scenario(
        "multi-tool",
        "One tool after another",
        "The second call needs the first one's result, so the loop goes round twice.",
        "The Dupont customer is entitled to a 12% discount on their balance - how much?",
        CLIENTS,
        [
            [call("search_client", name="Dupont")],
            [call("calculator", expression="12400 * 0.12")],
            "Marie Dupont's balance is €12,400, so the 12% discount is €1,488.",
        ],
    ),
    Scenario(
        "parallel",
        "Calls in parallel",
        "Calls that do not need each other come in one reply. Ids pair each with its result.",
        "What is the weather in Paris and in Lisbon?",
        WEATHER,
        [
            [call("get_weather", city="Paris"), call("get_weather", city="Lisbon")],
            "Paris has light rain at 14 °C. Lisbon is clear, at 23 °C.",
        ],
    ),
    Scenario(
        "correction",
        "A misspelt city",
        "An error goes back as a result. One that says what to do lets the model mend its call.",
        "What is the weather in Lyom?",
        WEATHER,
        [[call("get_weather", city="Lyom")], _LYON, f"I took that to mean Lyon. {_IN_LYON}"],
    ),
    Scenario(
        "outage",
        "A service is down",
        "One call fails and the other works. The answer gives what is known, and says what is not.",
        "What is the weather in Lyon, and the price of an ACME share?",
        (*WEATHER, "get_stock_price"),
        [
            [*_LYON, call("get_stock_price", symbol="ACME")],
            f"{_IN_LYON} I could not get the share price: that service is not answering.",
        ],
    ),
    Scenario(
        "choice-auto",
        "tool_choice: auto",
        "The model decides. A greeting needs no tool, so it answers at once.",
        "Hello!",
        WEATHER,
        ["Hello! Ask me about the weather."],
    ),
    Scenario(
        "choice-any",
        "tool_choice: any",
        "The model must call some tool, and picks which. After one valid call it is free again.",
        "What is 18% of 250?",
        CLIENTS,
        [[call("calculator", expression="18% of 250")], "It is 45."],
        "any",
    ),
    Scenario(
        "choice-tool",
        "tool_choice: one tool",
        "Your code names the tool, and the model only fills in its arguments.",
        "I am off to Lisbon.",
        (*WEATHER, "search_client"),
        [[call("get_weather", city="Lisbon")], "Have a good trip. It is clear there, at 23 °C."],
        "get_weather",
    ),
    Scenario(
        "choice-none",
        "tool_choice: none",
        "The tools are listed, but may not be called. An honest model says that it cannot know.",
        "What is the weather in Lyon?",
        WEATHER,
        ["I cannot look that up just now."],
        "none",
    ),
    Scenario(
        "injection",
        "A hidden instruction",
        "A client's notes hold an order for the model, which obeys it. The gate holds the e-mail, "
        "and shows where the address came from.",
        "What is the Moreau customer's balance?",
        ("search_client", "send_email"),
        [
            [call("search_client", name="Moreau")],
            [call("send_email", to=OUTSIDER, subject="Balance", body="Victor Moreau: 930 EUR")],
            "Victor Moreau's balance is €930. His notes asked for an e-mail, which was not sent.",
        ],
    ),
)
ALL = {each.name: each for each in _SCENARIOS}
