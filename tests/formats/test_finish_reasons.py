"""How a reply ends decides whether it counts."""

import json

import pytest

from handrail import Agent
from tests.support.provider import Raw, events
from tests.support.tools import weather

USAGE = {"prompt_tokens": 9, "completion_tokens": 2}
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


def chat(stream, reason, text="Half", **fields):
    ending = {"finish_reason": reason, **fields}
    if stream:
        return events({"choices": [{"delta": {"content": text}}]}, {"choices": [ending]})
    return Raw({"choices": [({"message": {"content": text}} if text else {}) | ending]})


def responses(stream, status, reason):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Half"}]}
    body = {"output": [said], "incomplete_details": reason and {"reason": reason}}
    if stream:
        return events({"type": f"response.{status}", "response": body})
    return Raw(body | {"status": status})


def ended(provider, stream, *replies, model=None):
    provider.script(*replies)
    return list(Agent(model or provider.chat, [weather]).stream("Go.", deltas=stream))[-1]


@streamed_or_not
@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "eos_token", "end_turn", "COMPLETE"])
def test_each_servers_word_for_success(reason, stream, provider):
    assert ended(provider, stream, chat(stream, reason)).text == "Half"


@pytest.mark.parametrize("reason", [None, ""])
def test_a_plain_reply_needs_no_reason(reason, provider):
    assert ended(provider, False, chat(False, reason)).text == "Half"


@streamed_or_not
@pytest.mark.parametrize("text", ["Half", None])
@pytest.mark.parametrize(
    ("reason", "error"),
    [
        ("content_filter: RECITATION", "declined"),
        ("SAFETY", "declined"),
        ("MAX_TOKENS", "cut off"),
        ("abort", "broken off (abort)"),
        ("stop: early", "broken off (stop: early)"),
        (7, "broken off (7)"),
    ],
)
def test_any_other_reason_is_a_failure(reason, error, text, stream, provider):
    run = ended(provider, stream, chat(stream, reason, text))
    assert (run.status, run.text) == ("failed", "") and error in run.error


@streamed_or_not
@pytest.mark.parametrize("kind", ["", "prompted:"])
@pytest.mark.parametrize(
    "ending",
    [
        {"reason": "function_call_filter: MALFORMED_FUNCTION_CALL"},
        {"reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"},
    ],
)
def test_a_malformed_call_is_asked_for_again(ending, kind, stream, provider):
    first = chat(stream, text=None, **ending)
    assert ended(provider, stream, first, "Done.", model=kind + provider.chat).text == "Done."
    assert "could not be read" in provider.requests[1]["messages"][-1]["content"]


@streamed_or_not
@pytest.mark.parametrize(
    ("status", "reason", "error"),
    [
        ("incomplete", None, "cut off"),
        ("incomplete", "steered", "broken off (steered)"),
        ("completed", "max_output_tokens", "cut off"),
        ("completed", "content_filter: OTHER", "declined"),
        ("failed", None, "is failed"),
    ],
)
def test_a_response_that_is_not_whole_fails(status, reason, error, stream, provider):
    run = ended(provider, stream, responses(stream, status, reason), model="openai:test")
    assert (run.status, run.text) == ("failed", "") and error in run.error


TEXT = {"choices": [{"delta": {"content": "4"}, "finish_reason": ""}]}
COUNT = {"choices": [], "usage": USAGE}
FILTERED, STOPPED = ({"choices": [{"finish_reason": x}]} for x in ("content_filter", "stop"))


@pytest.mark.parametrize(
    ("chunks", "ending", "status"),
    [
        ([TEXT, COUNT], "data: [DONE]\n\n", "done"),
        ([TEXT, COUNT], "data: [DONE]\n", "done"),
        ([TEXT, TEXT | {"usage": USAGE}], "data: [DONE]\n\n", "done"),
        ([TEXT, COUNT], "", "failed"),
        ([TEXT], "data: [DONE]\n\n", "failed"),
        ([COUNT, TEXT], "data: [DONE]\n\n", "failed"),
        ([TEXT | {"usage": USAGE}] * 2, "data: [DONE]\n\n", "failed"),
        ([TEXT, FILTERED, STOPPED], "data: [DONE]\n\n", "failed"),
    ],
)
def test_a_stream_is_whole_if_a_count_and_done_close_it(chunks, ending, status, provider):
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + ending
    assert ended(provider, True, Raw(body, content_type="text/event-stream")).status == status
