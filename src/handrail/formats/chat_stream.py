"""Putting a streamed Chat Completions reply together, however its server numbers the pieces."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from handrail.formats import finish_reasons
from handrail.formats.wire import DONE, Json, arguments_text
from handrail.text import exact_json

_TEXTS = ("reasoning_content", "reasoning", "refusal")
_ENDINGS = ("finish_reason", "native_finish_reason", "error")


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Any = None

    def is_complete(self) -> bool:
        text = "".join(self.pieces)
        return text.rstrip().endswith("}") and not exact_json.is_cut_short(text)


class Stream:
    def __init__(self) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._parts: list[Json] = []
        self._details: list[Json] = []
        self._calls: list[_Call] = []
        self._named_again = ""  # by an empty fragment, which may be opening a second call
        self._choice: Json = {}
        self._extra: Any = None
        self._usage: Json | None = None
        self._ends_with_usage = False
        self._served: Json = {}

    def add(self, event: Json) -> str:
        if event is DONE:
            # Some servers give no finish reason. A proxy may add [DONE] to a stream that was cut,
            # but the closing count of tokens comes only from a server that reached the end.
            if self._ends_with_usage:
                self._choice.setdefault("finish_reason", None)
            return ""
        self._served |= {key: event[key] for key in ("model", "service_tier") if event.get(key)}
        choice = (event.get("choices") or [{}])[0]
        for key in _ENDINGS:  # a later `stop` does not undo a fault
            if choice.get(key) and not finish_reasons.fault(self._choice.get(key)):
                self._choice[key] = choice[key]
        delta = choice.get("delta") or {}
        self._count(event.get("usage") or (event.get("x_groq") or {}).get("usage"), delta)
        self._extra = delta.get("extra_content") or self._extra
        for key in _TEXTS:
            self._texts[key].append(delta.get(key) or "")
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        content = delta.get("content") or ""
        parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
        self._parts += [part for part in parts if part.get("type") != "text"]
        text = "".join(part["text"] for part in parts if part.get("type") == "text")
        self._texts["content"].append(text)
        return text

    def body(self) -> Json | None:
        if not self._choice:
            return None
        message: Json = {key: "".join(pieces) for key, pieces in self._texts.items()}
        if self._parts:
            text = [{"type": "text", "text": message["content"]}] if message["content"] else []
            message["content"] = [*self._parts, *text]
        message |= {"reasoning_details": self._details, "extra_content": self._extra}
        message["tool_calls"] = [
            {
                "id": call.id,
                "function": {"name": call.name, "arguments": "".join(call.pieces) or "{}"},
                "extra_content": call.extra,
            }
            for call in self._calls
        ]
        choices = [{"message": message, **self._choice}]
        return {"choices": choices, "usage": self._usage, **self._served}

    def _count(self, usage: Json | None, delta: Json) -> None:
        if any(delta.get(key) for key in ("content", "tool_calls", *_TEXTS)):
            # A count that comes with every piece is a running total, and closes nothing.
            self._ends_with_usage = bool(usage) and not self._usage
        elif usage:
            self._ends_with_usage = True
        self._usage = usage or self._usage

    def _add_fragment(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        given_id, name = fragment.get("id") or "", function.get("name") or ""
        piece = "" if function.get("arguments") is None else arguments_text(function["arguments"])
        call = self._owner(fragment.get("index"), given_id, name, piece)
        if call is None:
            self._calls.append(call := _Call(fragment.get("index")))
            name = name or self._named_again
        self._named_again = name if call.name and not piece else ""
        call.id, call.name = call.id or given_id, call.name or name
        call.extra = fragment.get("extra_content") or call.extra
        call.pieces.append(piece)

    def _owner(self, index: int | None, given_id: str, name: str, piece: str) -> _Call | None:
        """The call that a fragment continues, or None if it begins one."""
        numbered = [call for call in self._calls if index is None or call.index == index]
        same = [call for call in numbered if not given_id or call.id in ("", given_id)]
        # With no name a fragment cannot begin a call, whatever id it bears.
        call = next(reversed(same or ([] if name else numbered)), None)
        if call is None or (name and call.name and name != call.name):
            return None
        # Some servers repeat the name on every piece, so the same name alone proves nothing.
        begins_again = (name or self._named_again) and piece.lstrip().startswith("{")
        return None if begins_again and call.is_complete() else call

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each signed reasoning block in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        key = next((key for key in ("text", "summary") if key in last), None)
        if key is None or any(detail.get(same) != last.get(same) for same in ("type", "index")):
            self._details.append(dict(detail))
            return
        whole = (last[key] or "") + (detail.get(key) or "")
        last.update({name: value for name, value in detail.items() if value}, **{key: whole})
