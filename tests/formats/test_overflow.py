"""Which errors a shorter history can cure."""

import pytest

from handrail import Agent, Tool
from handrail.formats import failures
from handrail.testing import call
from tests.support.provider import Raw

CONTEXT = "This model's maximum context length is 8192 tokens. However, you requested "
PER_MINUTE = "Request too large for m on tokens per min (TPM): Limit 3000, Requested 4000."


def kind(status, message):
    return failures.read({"error": {"message": message}}, status).kind


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, CONTEXT + "9000 tokens (8000 in the messages, 1000 in the completion)."),
        (400, "Input is too long for requested model."),
        (400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"),
        (400, "The total length of all messages is too long."),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (400, "This model's maximum prompt length is 8 but the request contains 9 tokens."),
        (400, "Please reduce the length of the messages or completion."),
        (400, "too many tokens: size limit exceeded by 9 tokens."),
        (400, "prompt token count of 9 exceeds the limit of 8"),
        (400, "Your request exceeded model token limit: 8"),
        (400, "Range of input length should be [1, 8]"),
        (400, "Input length (9 tokens) exceeds the maximum allowed length (8 tokens)."),
        (400, "Invalid 'messages[2].content': string too long. Expected a maximum length 8."),
        (422, "Input validation error: `inputs` must have less than 8 tokens. Given: 9"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 8. Given: 7 and 2 `max_new_tokens`"),
        (413, "<html>Too big</html>"),
        (429, PER_MINUTE),
        (500, "Context size has been exceeded."),
        (None, "Trying to keep the first 9 tokens, but it is loaded with context length of 8"),
    ],
)
def test_too_long(status, message):
    assert kind(status, message) == "overflow"


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (429, "Rate limit reached on tokens per min (TPM): Limit 9, Used 8, Requested 2."),
        (
            429,
            "This request would exceed 20,000 input tokens per minute. Reduce the prompt length.",
        ),
        (429, "Number of request tokens has exceeded your limit"),
        (None, "Too many tokens, please wait before trying again."),
        (402, "This request requires more credits. Prompt tokens limit exceeded: 9 > 8"),
        (400, "max_tokens: 9 > 8, which is the maximum allowed number of output tokens"),
        (400, "max_tokens is too large: 9. This model supports at most 8 completion tokens."),
        (400, "The maximum value for `max_tokens` is less than the `context_window`"),
        (400, CONTEXT + "8204 tokens (12 in the messages, 8192 in the completion)."),
        (
            400,
            "Invalid 'messages[1].tool_calls[0].id': string too long. Expected maximum length 40",
        ),
        (400, "The length of messages must be at least 1"),
        (400, "Input image size exceeds the limit"),
        (413, "The image is too large"),
        (504, "The request took too long: context deadline exceeded"),
    ],
)
def test_not_too_long(status, message):
    assert kind(status, message) != "overflow"


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (429, {"message": PER_MINUTE, "code": "rate_limit_exceeded"}),
        (400, {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}),
    ],
)
def test_the_history_is_shortened_and_not_sent_again(status, error, provider):
    look = Tool.from_schema("look", "", {}, lambda _: "word " * 1000, effect="read")
    provider.script(call("look"), Raw({"error": error}, status, headers={}), "Done.")
    assert Agent(provider.chat, [look]).run("Go.").text == "Done."
    assert len(provider.raw_requests[2]) < len(provider.raw_requests[1])
