"""Telling a transcript from tool definitions, in the shapes in which people keep them."""

from dataclasses import dataclass, field
from typing import Any

from handrail.core.errors import UsageError
from handrail.formats.transcript import listed, mapping

SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters")
_ITEMS = ("function_call", "function_call_output", "tool_use", "tool_result")


@dataclass
class Conversation:
    request: dict[str, Any] = field(default_factory=dict)
    """The request that holds it, if there is one."""
    messages: list[Any] = field(default_factory=list)
    response: dict[str, Any] = field(default_factory=dict)
    """The provider's response with which it ends, if it does."""
    answered: int = 0
    """How many messages come before that response, whose calls can have no results yet."""

    @property
    def key(self) -> str:
        return "input" if "input" in self.request else "messages"


def is_transcript(data: Any) -> bool:
    """Whether `data` holds messages, requests or responses, and not only definitions."""
    return any(
        _is_request(each) or _is_response(each) or _is_message(each)
        for each in map(mapping, data if isinstance(data, list) else [data])
        if each.keys().isdisjoint(SCHEMA_KEYS)
    )


def conversations(data: Any) -> list[Conversation]:
    """Read a request, a response or a message, or a list of them. A request begins a new one."""
    if not is_transcript(data) and not (isinstance(data, list) and data and not _defines(data)):
        hint = " It holds tool definitions, which `handrail lint` checks." * _defines(data)
        raise UsageError(f"It is neither a list of messages, nor a request that has one.{hint}")
    found: list[Conversation] = []
    for given in data if isinstance(data, list) else [_with_role(data)]:
        item = mapping(given)
        if _is_request(item) or not found:
            found.append(Conversation(item if _is_request(item) else {}))
        last = found[-1]
        # Anthropic's response is a message too. In a list of messages it is part of the history.
        is_history = "role" in item and last.messages and not last.request
        last.response = item if _is_response(item) and not is_history else {}
        last.messages += [] if last.response else _sent(given, last)
        last.answered = len(last.messages)
        last.messages += _replied(item) if last.response else []
    if not all(each.messages for each in found):
        raise UsageError("It is neither a list of messages, nor a request that has one.")
    return found


def _is_request(item: dict[str, Any]) -> bool:
    return not _is_message(item) and any(
        isinstance(item.get(key), list | str) for key in ("messages", "input")
    )


def _is_response(item: dict[str, Any]) -> bool:
    has_reply = any(isinstance(item.get(key), list) for key in ("choices", "output"))
    is_wrapped = "role" in mapping(item.get("message"))
    return "stop_reason" in item or ((has_reply or is_wrapped) and not _is_message(item))


def _is_message(item: dict[str, Any]) -> bool:
    is_call = "arguments" in mapping(item.get("function"))
    return bool(item.keys() & {"role", "call_id"}) or item.get("type") in _ITEMS or is_call


def _defines(data: Any) -> bool:
    keys = {"tools", "functions", "function", *SCHEMA_KEYS}
    return any(keys & mapping(each).keys() for each in listed(data) or [data])


def _with_role(item: dict[str, Any]) -> dict[str, Any]:
    """Put a call or a result that was copied out of its message back into one."""
    if "role" not in item and item.get("type") in ("tool_use", "tool_result"):
        return {"role": "assistant" if item["type"] == "tool_use" else "user", "content": [item]}
    return {"role": "assistant", "tool_calls": [item]} if "function" in item else item


def _sent(given: Any, conversation: Conversation) -> list[Any]:
    if given is not conversation.request:
        return [given]
    sent = given.get(conversation.key)
    is_prompt = conversation.key == "input" and isinstance(sent, str)
    return [{"role": "user", "content": sent}] if is_prompt else listed(sent)


def _replied(response: dict[str, Any]) -> list[Any]:
    if "choices" not in response:
        return (
            listed(response["output"])
            if "output" in response
            else [response.get("message", response)]
        )
    choices = listed(response["choices"])
    if len(choices) > 1:
        raise UsageError(f"The response has {len(choices)} choices. Keep the one to check.")
    if not choices or "message" not in mapping(choices[0]):
        raise UsageError(
            "The response holds no whole message. A stream's chunks cannot be checked."
        )
    return [choices[0]["message"]]
