"""Ollama's own chat API. Unlike its Chat Completions, it lets a request set the context's size."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from handrail.core.errors import UsageError
from handrail.core.messages import Message, Reply, Stop, ToolCall, UserMessage
from handrail.core.values import ToolSpec, Usage
from handrail.formats import chat
from handrail.formats.wire import Dialect, Json, Reported, arguments_text, as_object, labelled
from handrail.text import notices
from handrail.text.exact_json import Number

NAME = "Ollama"
PATH = "/api/chat"

_STOPS: dict[str, Stop] = {"stop": "complete", "length": "truncated"}
_FIELDS = ("format", "keep_alive", "think", "logprobs", "top_logprobs")
_OPTION_NAMES = {"max_tokens": "num_predict", "max_completion_tokens": "num_predict"}


def fields(settings: Json) -> Json:
    """A request's fields for `settings`, which may have Ollama's names or Chat Completions'."""
    given = {name: value for name, value in settings.items() if value is not None}
    if given.pop("truncate", False) or given.pop("shift", False):
        raise UsageError("truncate and shift cannot be turned on: Ollama would cut the request.")
    made: Json = {}
    try:
        reasoning = given.pop("reasoning", {})
        if effort := given.pop("reasoning_effort", reasoning.get("effort")):
            made["think"] = effort != "none" and effort
        if (form := given.pop("response_format", {})).get("type", "text") != "text":
            made["format"] = form["json_schema"]["schema"] if "json_schema" in form else "json"
        made |= {name: given.pop(name) for name in _FIELDS if name in given}
        options = given.pop("options", {})
        options = {_OPTION_NAMES.get(name, name): value for name, value in given.items()} | options
    except (AttributeError, LookupError, TypeError):
        raise UsageError(
            "The settings options, reasoning and response_format must be objects, as in the API."
        ) from None
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    for name, least in (("num_ctx", 1), ("num_predict", -2)):
        if type(value := options.get(name, 1)) is not int or value < least:
            raise UsageError(f"The setting {name} must be a number of tokens, not {value!r}.")
    return made | {"options": options}


def tool(spec: ToolSpec) -> Json:
    # Ollama drops the description of the parameters as a whole.
    schema = dict(spec.input_schema)
    about = schema.pop("description", "")
    about = spec.description if about in spec.description else f"{spec.description}\n\n{about}"
    return chat.tool(ToolSpec(spec.name, about.strip(), schema))


def choice(choice: str, dialect: Dialect) -> Any:
    return None  # Ollama has no such field, so its dialect takes no choice


def items(message: Message, dialect: Dialect) -> list[Json]:
    if isinstance(message, Reply):
        said: Json = {"role": "assistant", "content": message.text}
        if thinking := (dialect.kept(message) or {}).get("reasoning"):
            said["thinking"] = thinking
        calls = [
            {"id": x.wire_id, "function": {"index": at, "name": x.name, "arguments": as_object(x)}}
            for at, x in enumerate(message.calls)
        ]
        return [said | ({"tool_calls": calls} if calls else {})]
    unseen = [notices.unseen_file(x.name) for x in message.attachments if not x.is_image]
    images = [x.base64 for x in message.attachments if x.is_image]
    if isinstance(message, UserMessage):
        asked: Json = {"role": "user", "content": "\n".join([message.text, *unseen])}
        return [asked | ({"images": images} if images else {})]
    result = {"role": "tool", "tool_name": message.name, "tool_call_id": message.wire_id}
    result["content"] = "\n".join([labelled(message), *unseen])
    if images:
        return [
            result,
            {"role": "user", "content": notices.files_of(message.name), "images": images},
        ]
    return [result]


def joined(items: Iterable[Json], dialect: Dialect) -> list[Json]:
    """Many templates pair results with calls by their order, so images wait for the last result."""
    messages: list[Json] = []
    images: list[Json] = []
    for item in items:
        if images and item["role"] != "tool" and "images" not in item:
            messages += images
            images.clear()
        (images if "images" in item else messages).append(item)
    return messages + images


def completed(body: Json, instructions: str, history: list[Json], dialect: Dialect) -> Json:
    system = [{"role": "system", "content": instructions}] if instructions else []
    whole = {"truncate": False, "shift": False, "messages": system + history}
    return {"stream": False} | body | whole


def decode(body: Json, dialect: Dialect) -> Reply:
    if body.get("error"):
        raise Reported(body)
    message, reason = body["message"], body.get("done_reason") or "stop"
    if not body.get("done"):  # as when it stops a model that repeats one token
        raise Reported("the reply was broken off")
    if reason not in _STOPS:
        raise Reported(f"the reply ended for an unknown reason ({reason})")
    usage = Usage(int(body.get("prompt_eval_count") or 0), int(body.get("eval_count") or 0))
    written = [(x["function"], x.get("id")) for x in message.get("tool_calls") or ()]
    if any(_has_rounded_number(function.get("arguments")) for function, _ in written):
        return Reply(notices.NUMBER_ROUNDED, (), "malformed", usage)
    calls = tuple(
        ToolCall(str(x.get("name") or ""), arguments_text(x.get("arguments")), str(given_id or ""))
        for x, given_id in written
    )
    kept = dialect.keep({"reasoning": message["thinking"]}) if message.get("thinking") else None
    return Reply(str(message.get("content") or ""), calls, _STOPS[reason], usage, kept)


def _has_rounded_number(value: Any) -> bool:
    """Ollama reads each number into a float, so a long id comes out as another id."""
    if isinstance(value, dict | list):
        return any(map(_has_rounded_number, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, int | Number) or not 2**53 <= abs(value) < 1e308:
        return False
    is_short = isinstance(value, Number) and float(f"{value:.15g}") == value  # such as 6.02e+23
    return not is_short and Decimal(repr(value)) == Decimal(repr(float(value)))


class Stream:
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {"content": [], "thinking": []}
        self._calls: list[Json] = []
        self._last: Json | None = None

    def add(self, event: Json) -> str:
        message = event.get("message") or {}
        for key, pieces in self._texts.items():
            pieces.append(message.get(key) or "")
        self._calls += message.get("tool_calls") or ()  # each arrives whole
        if event.get("done"):
            self._last = event
        return self._texts["content"][-1]

    def body(self) -> Json | None:
        message = {key: "".join(pieces) for key, pieces in self._texts.items()}
        return self._last and self._last | {"message": message | {"tool_calls": self._calls}}
