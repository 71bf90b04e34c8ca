"""A copy of a transcript in which every call is followed by exactly one result."""

import itertools
from collections.abc import Iterator
from typing import Any

from handrail.checks.documents import conversations
from handrail.checks.transcript.content import is_surely_error
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Transcript
from handrail.core.errors import UsageError
from handrail.formats.transcript import CALL_ID, RESULT_ID, Part
from handrail.formats.wire import Json
from handrail.text import exact_json, notices


def repaired(data: Any) -> Any:
    """Return a copy of a conversation in which each call is followed by one result.

    Results are moved, but are never made up or given to another call. A result with no call is left
    out, and a call with no result gets an error that says so. `is_error` is not set on text that
    may be ordinary content, such as "Unable to log in?".

    Raises `UsageError` if a result could answer any of several calls, or if it holds a file in
    another format's shape.

    Args:
        data: One request or one list of messages, as plain data. It is not changed.
    """
    first, *others = conversations(data)
    if others or first.response:
        what = "several conversations" if others else "a provider's response"
        raise UsageError(f"Only one request or list of messages can be repaired, not {what}.")
    transcript = Transcript(first)
    if not transcript.calls and not transcript.results:
        return data
    messages = _Repair(transcript).messages()
    return first.request | {first.key: messages} if first.request else messages


class _Repair:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._format = transcript, transcript.format
        self._pairing = pairing = Pairing(transcript)
        if pairing.doubtful:
            raise UsageError(
                f"The result in message {pairing.doubtful[0].at} may answer any of several calls. "
                "Give them ids of their own first."
            )
        for result in (x for x in pairing.call_of if x.has_file and x.format != self._format):
            raise UsageError(f"Message {result.at} has a file in another format. Move it yourself.")
        taken = {part.id for part in (*transcript.calls, *transcript.results)}
        # Nine letters or digits suit every provider.
        fresh = (new for n in itertools.count(1) if (new := f"fix{n:06}") not in taken)
        self._ids = {c: next(fresh) if c in pairing.renamed else c.id for c in transcript.calls}

    def messages(self) -> list[Json]:
        pairing, notice = self._pairing, {"role": "user", "content": notices.COMPACTED}
        done: list[Json] = [notice] if pairing.lacks_opening else []
        owed: list[Part] = []
        end = 0  # where owed results go, so that reasoning stays with what follows it
        for at, group in itertools.groupby(self._transcript.parts, lambda part: part.at):
            parts = list(group)
            kept = [p for p in parts if p not in pairing.call_of and p not in pairing.spare]
            calls = [part for part in kept if part.kind == "call"]
            message = self._message(self._transcript.messages[at], parts, kept, calls)
            # In Responses each call is an item, and a reply's calls stay together.
            is_same_reply = self._format == "responses" and (calls or (kept and not kept[0].role))
            if owed and not is_same_reply:
                results, owed = self._results(owed), []
                if self._format == "messages" and message and message.get("role") == "user":
                    blocks = [part.raw for part in kept if part.kind != "text" or part.text]
                    message |= {"content": [*results[0]["content"], *blocks]}
                else:
                    done[end:end] = results
            done += [message] if message else []
            owed += calls
            end = len(done) if calls else end
        done[end:end] = self._results(owed)
        return done or [notice]

    def _message(
        self, message: Json, parts: list[Part], kept: list[Part], calls: list[Part]
    ) -> Json | None:
        if not kept:
            return None
        if calls and self._format == "responses":
            return self._call(calls[0])
        copy = dict(message)
        if len(kept) < len(parts) or (calls and self._format == "messages"):
            inside = (p for p in kept if p.kind != "call" or p.format == "messages")
            copy["content"] = [self._call(p) if p.kind == "call" else p.raw for p in inside]
            copy["role"] = "user" if copy["role"] in ("tool", "function") else copy["role"]
            copy.pop("tool_call_id", None)
        if calls and self._format == "chat":
            copy["tool_calls"] = [self._call(call) for call in calls]
        return copy | ({"role": "assistant"} if calls else {})

    def _call(self, call: Part) -> Json:
        copy = {key: value for key, value in call.raw.items() if key != "role"}
        copy[CALL_ID[self._format]] = self._ids[call]
        if not call.is_function:
            return copy
        arguments = exact_json.plain_object(call.arguments)  # servers refuse unreadable ones
        if self._format == "messages":
            return copy | {"input": arguments or {}}
        text = {"arguments": "{}" if arguments is None else call.arguments}
        return copy | ({"function": call.function | text} if self._format == "chat" else text)

    def _results(self, calls: list[Part]) -> list[Json]:
        results = list(self._each_result(calls))
        is_wrapped = results and self._format == "messages"
        return [{"role": "user", "content": results}] if is_wrapped else results

    def _each_result(self, calls: list[Part]) -> Iterator[Json]:
        for call in calls:
            result = self._pairing.result_of.get(call)
            is_error = not result or result.is_error
            text = result.text if result else notices.NO_RESULT
            own = result.raw if result and result.format == self._format else {}
            copy = {key: value for key, value in own.items() if key != "role"}
            if own and result and result.is_raw_data:
                key = "output" if self._format == "responses" else "content"
                copy[key] = exact_json.dumps(result.content)
            if self._format == "messages":
                copy = copy or {"type": "tool_result", "content": text}
                if (is_error and not own) or (result and is_surely_error(result)):
                    copy["is_error"] = True
            else:
                text = notices.ERROR_LABEL * is_error + text
                if self._format == "chat":
                    copy = {"role": "tool"} | (copy or {"content": text})
                else:
                    copy = copy or {"type": f"{call.raw['type']}_output", "output": text}
            yield copy | {RESULT_ID[self._format]: self._ids[call]}
