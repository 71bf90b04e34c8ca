"""Why a reply ended, in each server's words. A reason that is not listed is never a success."""

from handrail.core.messages import Stop
from handrail.formats.wire import Reported
from handrail.text.strings import shorten

# Compatible servers often pass on the word of the model behind them.
_SPELLINGS: dict[Stop, str] = {
    "complete": "stop stop_sequence end end_turn eos eos_token complete completed normal "
    "tool_calls tool_call tool_use function_call",
    "truncated": "length max_tokens max_output_tokens token_limit",
    "declined": "content_filter content_filtered refusal safety recitation blocklist spii "
    "prohibited_content image_safety guardrail_intervened sensitive error_toxic",
    "malformed": "function_call_filter malformed_function_call unexpected_tool_call "
    "malformed_tool_use malformed_model_output",
}
_STOPS = {word: stop for stop, words in _SPELLINGS.items() for word in words.split()}
_FULL = ("model_length", "model_context_window_exceeded")


def read(reason: object) -> Stop:
    """What `reason` means. Raises Reported if it is an error, or is not known."""
    if reason in _FULL:
        raise Reported("the reply filled the context window")
    if stop := fault(reason) or _STOPS.get(str(reason or "stop").lower()):
        return stop
    raise Reported(f"the reply was broken off ({shorten(str(reason), 100)})")


def fault(reason: object) -> Stop | None:
    """What went wrong, if `reason` is a known fault. Gemini adds a detail after a colon."""
    stop = _STOPS.get(str(reason).partition(":")[0].lower())
    return None if stop == "complete" else stop
