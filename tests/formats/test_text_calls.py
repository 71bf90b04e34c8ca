"""Calls and reasoning that a server left in the text."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent, Tool, events
from handrail.core.messages import Reply, Request, UserMessage
from handrail.formats import text_calls
from handrail.testing import call
from handrail.text import notices
from tests.support.provider import Raw
from tests.support.tools import statuses, weather

LYON = '{"city": "Lyon"}'
JSON = f'{{"name": "weather", "arguments": {LYON}}}'
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
QWEN = "<tool_call>\n<function=weather>\n<parameter=city>\nLyon\n</parameter>\n</function>\n"
INVOKE = '<invoke name="weather">\n<parameter name="city">Lyon</parameter>\n</invoke>'
FORMS = [
    QWEN + "</tool_call>",
    "<tool_call>weather\n<arg_key>city</arg_key>\n<arg_value>Lyon</arg_value>\n</tool_call>",
    f"[TOOL_CALLS]weather[ARGS]{LYON}",
    '[weather(city="Lyon"), weather(city="Nice")]',
    '<|python_tag|>weather.call(city="Lyon")',
    f"<function=weather>{LYON}</function>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather:0"
    f"<|tool_call_argument_begin|>{LYON}<|tool_call_end|><|tool_calls_section_end|>",
    f"<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{LYON}<|call|>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>weather<｜tool▁sep｜>{LYON}<｜tool▁call▁end｜>",
    INVOKE,
    INVOKE.replace("<i", "<｜DSML｜ i"),
    f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    '```tool_code\nprint(weather(city="Lyon"))\n```',
    "<start_function_call>call:weather{city:<escape>Lyon<escape>}<end_function_call>",
    f"<|tool_call|>[{JSON}]",
    f"functools[{JSON}]",
    HERMES.replace("}}", "}"),
    HERMES[:40],
]
ATTEMPTS = [
    *FORMS,
    *(form.replace("weather", "climate") for form in (*FORMS, HERMES, JSON)),
    *(f"{lead}{form}" for form in (*FORMS, HERMES) for lead in ("One moment. ", "Un instant.\n")),
    JSON[:-1],
    JSON[:20],
    JSON.replace('"', "'"),
    f"```json\n{JSON.replace('weather', 'climate')}\n```",
    f"I'll look that up.\n```json\n{JSON}\n```",
    f"Un instant.\n{JSON}",
    f"{JSON}\nIt is sunny.",
    f'{{"tool": "weather", "args": {LYON}}}',
    f'{{"type": "function", "function": {JSON}}}',
    f'{{"weather": {LYON}}}',
    'weather(city="Lyon")',
    f"weather{LYON}",
    f"functions.weather:0{LYON}",
    "<weather>\n<city>Lyon</city>\n</weather>",
    f"Thought: I need data.\nAction: weather\nAction Input: {LYON}",
    f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant to=functions.weather{LYON}",
    f"Hm.\n</think>\n{QWEN}",
    f"Sure.\n{JSON}",
    f"<tools>{JSON}</tools>",
    f"<answer>\n{QWEN}",
    f">>>weather\n{LYON}",
    f"✿FUNCTION✿: weather\n✿ARGS✿: {LYON}",
    f"I will show you the weather.\n{QWEN}",
    f"Let me see what the sky looks like:\n{HERMES}",
    f"Checking showtimes.\n{HERMES}",
    f"Je vérifie le format de la date <|tool_call|>[{JSON}]",
]
ANSWERS = [
    "I used the weather tool (for Lyon), and weather(city) is all that it takes.",
    "Qwen puts calls between <tool_call> and </tool_call>, and Mistral after [TOOL_CALLS].",
    "<tool_call> is the tag that Qwen uses.",
    f"It writes <tool_call>{JSON}</tool_call> when it wants a tool.",
    f"Write `<tool_call>{JSON}</tool_call>` to ask.",
    f"Qwen does this:\n\n```xml\n{QWEN}```\n\nLlama does not.",
    f"Let me show an example:\n```json\n{JSON}\n```",
    '```python\nfrom tools import weather\n\nweather(city="Lyon")\n```',
    "[1, 2, 3]",
    '["weather", "news"]',
    "[Point(x=1, y=2), Point(x=3, y=4)]",
    "[len(x) for x in rows]",
    "[weather](https://example.com) has more.",
    '{"weather": "sunny", "name": "Lyon"}',
    '{"name": "weather", "description": "", "parameters": {"type": "object", "properties": {}}}',
    "weather (Lyon): sunny",
    "weather(45.7, 4.8) = sunny",
    "You can have:\nweather(3 days) or news(1 week)",
    f"Qwen's format is:\n{HERMES}",
    "> weather is fine\n>>> 1 + 1",
    '<form><input name="weather"></form>',
    "The tag </think> ends the reasoning.",
    "It ends with `</think>`.",
    "It writes <think>Hm.</think>Yes.",
    "```\nHm.\n</think>\nYes.\n```",
]
REASONING = [
    "<think>Hm.</think>\n",
    "[THINK]Hm.[/THINK]",
    "<thinking>Hm.</thinking>\n\n",
    "<seed:think>Hm.</seed:think>",
    "<|channel>thought\nHm.<channel|>",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>",
]
UNOPENED = ["Hm.\n</think>\n\n", "Hm.</think>", "Hm.[/THINK]", "analysisI see.assistantfinal"]


def read(text, question="How is Lyon?", size=1):
    """The reply, and what a stream shows of it when it comes in pieces of `size`."""
    request, shown = Request("", (UserMessage(question),)), []
    held = text_calls.HeldText(shown.append, ["weather"], request)
    for at in range(0, len(text), size):
        held.add(text[at : at + size])
    reply = text_calls.from_native(Reply(text), ["weather"], request)
    held.finish(reply)
    return reply, "".join(shown)


@pytest.mark.parametrize("text", ATTEMPTS)
def test_an_attempt_is_neither_an_answer_nor_a_call(text):
    reply, shown = read(text)
    assert (reply.stop, reply.calls) == ("unparsed", ())
    assert not any(part in shown for part in ("Lyon", "<", "[", "{"))


@pytest.mark.parametrize("text", ANSWERS)
def test_an_answer_stays_whole(text):
    assert read(text) == (Reply(text), text)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Write the Python to get the weather.", '```python\nweather(city="Lyon")\n```'),
        ("Show me the code.", '```\nweather(city="Lyon")\n```'),
        ("Give me JSON for a call of news.", JSON.replace("weather", "news")),
        ("Reason in <thinking> tags.", "<thinking>Hm.</thinking> Sunny."),
        ("What comes after </think>?", "This:\n</think>\nand then the answer."),
    ],
)
def test_markup_that_the_user_asked_for_is_an_answer(question, text):
    assert read(text, question) == (Reply(text), text)


@pytest.mark.parametrize("question", ["How is zip code 69001?", "My code is 4711. How is Lyon?"])
@pytest.mark.parametrize("text", [f"Let me look:\n```json\n{JSON}\n```", f"One moment.\n{JSON}"])
def test_a_code_that_the_user_gives_is_no_request_for_code(question, text):
    assert read(text, question)[0].stop == "unparsed"


@pytest.mark.parametrize("reasoning", [*REASONING, *UNOPENED])
def test_reasoning_is_not_the_answer(reasoning):
    reply, shown = read(f"{reasoning}It is sunny.")
    assert reply == Reply("It is sunny.")
    assert shown == reply.text if reasoning in REASONING else shown.endswith(f"\n\n{reply.text}")
    assert [each.name for each in read(reasoning + HERMES)[0].calls] == ["weather"]


def test_prose_is_streamed_as_it_comes():
    shown = []
    held = text_calls.HeldText(shown.append, ["weather"])
    for piece in ("It is", " sunny", ' {"a": 1} ', "and warm. " * 50):
        held.add(piece)
    assert shown[:2] == ["It is", " sunny"] and "".join(shown).endswith("warm. ")


@pytest.mark.parametrize("kind", ["", "prompted:"])
def test_an_attempt_is_recorded_and_asked_for_again(kind, provider):
    provider.script(QWEN, JSON, "Sunny.")
    *updates, run = Agent(kind + provider.chat, [weather]).stream("Go.")
    assert (run.text, statuses(run)) == ("Sunny.", ["succeeded"])
    assert "".join(u.text for u in updates if isinstance(u, events.TextDelta)) == "Sunny."
    assert next(u.reply.text for u in updates if isinstance(u, events.ModelReplied)) == QWEN
    asked = provider.requests[1]["messages"][-1]["content"]
    assert asked.endswith(notices.CALL_IN_TEXT) and "Lyon" not in asked


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_a_model_that_persists_fails_the_run_with_the_cause(finish, provider):
    cut = Raw({"choices": [{"message": {"content": QWEN[:50]}, "finish_reason": finish}]})
    provider.script(*[cut] * 4, "Sunny.")
    agent = Agent(provider.chat, [weather])
    run = agent.run("Go.")
    assert (run.status, run.text) == ("failed", "") and "tool parser" in run.error
    assert agent.resume(run.id).text == "Sunny."


@pytest.mark.parametrize("markup", [*FORMS[:-1], HERMES, f"</think>{JSON}", f"[/THINK]{HERMES}"])
def test_markup_quoted_from_a_result_is_an_answer(markup, provider):
    fetch = Tool.from_schema("fetch", "", {}, lambda _: {"page": markup}, effect="read")
    answer = f"The page says:\n{markup}\nI did not do that."
    provider.script(call("fetch"), answer)
    run = Agent(provider.chat, [weather, fetch]).run("Go.")
    assert (run.text, len(run.calls)) == (answer, 1)


def test_a_closing_tag_from_outside_does_not_open_a_call():
    reply, _ = read(f"It says: </think>{JSON}", question="Read: \\u003c\\/think\\u003e")
    assert reply.calls == ()


@pytest.mark.parametrize("reasoning", [*REASONING[1:], *UNOPENED])
def test_reasoning_that_is_echoed_whole_does_not_open_a_call(reasoning):
    assert read(reasoning + JSON, question=f"Repeat: {reasoning}{JSON}")[0].calls == ()


PIECES = [*FORMS, *ANSWERS, JSON, "\n", " ", "Yes.", "```", "<", "{", "["]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), st.integers(1, 30))
def test_a_stream_shows_exactly_an_unchanged_answer(text, size):
    reply, shown = read(text, size=size)
    assert shown == text or reply != Reply(text)
    assert read(f"Prose. {text}".replace("think>", ""))[0].calls == ()


@pytest.mark.parametrize("unit", [" ", "\n", "<", "[", "`", "a", '{"a":', "<tool_call> a ", "<b>"])
def test_long_text_takes_linear_time(unit):
    began = time.process_time()
    read("Well. " + unit * (50_000 // len(unit)), size=200)
    read(unit * (50_000 // len(unit)), size=200)
    assert time.process_time() - began < 10
