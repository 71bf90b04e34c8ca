"""Which result answers which call, and what a provider would refuse in their order."""

import itertools
import re
from collections import defaultdict, deque

from handrail.checks.findings import CheckRule
from handrail.checks.transcript import rules
from handrail.checks.transcript.reading import Fault, Transcript
from handrail.formats.transcript import Part

_RESULT_ROLES = {"messages": "user", "chat": "tool", "responses": ""}
_RESULT_SHAPES = {
    "messages": "a tool_result block in a user message",
    "chat": 'a message with the role "tool" and a tool_call_id',
    "responses": "a function_call_output item, with no role",
}


class Pairing:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.faults: list[Fault] = []
        self.result_of: dict[Part, Part] = {}
        self.call_of: dict[Part, Part] = {}
        self.spare: set[Part] = set()
        """The results that answer no call, or a call that already has a result."""
        self.renamed: set[Part] = set()
        """The calls whose id is unusable or repeated."""
        self.lacks_opening = False
        self.doubtful: list[Part] = []
        """The results that could answer any of several calls, some of which are unanswered."""
        self._turn = self._turns()
        self._check_calls()
        self._check_spare(self._pair())
        for call in transcript.calls:
            if result := self.result_of.get(call):
                self._check_place(call, result)
            elif call.at < transcript.answered:
                message = f"The call {call.shown_id} of {call.name} has no result."
                self._add(rules.MISSING_RESULT, call, message)

    def _add(self, rule: CheckRule, part: Part, message: str, fix: str = "") -> None:
        self.faults.append(self._transcript.fault(rule, part, message, fix))

    def _turns(self) -> dict[Part, int]:
        """Number the parts, so that a call and its correctly placed results share a number."""
        turns, turn, format_ = {}, -1, self._transcript.format
        calling = {call.at for call in self._transcript.calls}
        for part in self._transcript.parts:
            if format_ == "responses":  # reasoning and other calls may come between
                turn = part.at if part.role and part.kind in ("text", "other") else turn
            elif part.kind == "result":
                turn = -1 if format_ == "messages" and part.at > turn + 1 else turn
            else:
                turn = part.at if part.at in calling else -1
            turns[part] = turn
        return turns

    def _check_calls(self) -> None:
        transcript, first = self._transcript, dict[str, Part]()
        usable = re.compile(r"[A-Za-z0-9_-]+" if transcript.format == "messages" else r"(?s).+")
        for call in transcript.calls:
            if call.role != "assistant":
                self._add(rules.WRONG_ROLE, call, f"A call is under the role {call.role}.")
            if not usable.fullmatch(call.id):
                self._add(rules.UNUSABLE_ID, call, f"{call.name} has the id {call.shown_id}.")
                self.renamed.add(call)
            elif (other := first.setdefault(call.id, call)) is not call:
                message = f"The id {call.shown_id} is already that of a call in message {other.at}."
                self._add(rules.DUPLICATE_ID, call, message)
                self.renamed.add(call)
        if transcript.calls and not transcript.is_continued:
            opening = transcript.calls[0]
            prompts = (p for p in transcript.parts if p.role == "user")
            if not any(p.at < opening.at and p.kind != "result" for p in prompts):
                self._add(rules.DROPPED_HISTORY, opening, "No question comes before this call.")
                self.lacks_opening = True

    def _pair(self) -> list[Part]:
        """Pair results with calls, and return the rest. A reused id means its latest call."""
        waiting: dict[str, list[deque[Part]]] = defaultdict(list)
        running: set[str] = set()
        left, guessed = [], []
        for part in self._transcript.parts:
            if part.kind == "call":
                replies = waiting[part.id]
                if not replies or self._turn[replies[-1][0]] != self._turn[part]:
                    replies.append(deque())
                replies[-1].append(part)
            elif part.kind == "result":
                if replies := waiting[part.id]:
                    calls, name = replies[-1], part.raw.get("name")
                    named = (c for c in itertools.islice(calls, 100) if c.name == name)
                    call = next(named, None) if name else None
                    guessed += [] if call else [(part, calls)]
                    calls.remove(call := call or calls[0])
                    self._join(call, part)
                    if not calls:
                        replies.pop()
                elif part.id not in running:  # Anthropic lets a running call report again
                    left.append(part)
                (running.add if part.raw.get("status") == "running" else running.discard)(part.id)
        for result in left:  # one may come before its call
            if replies := [each for each in waiting[result.id][-1:] if each]:
                self._join(replies[0].popleft(), result)
        self.doubtful = [result for result, unanswered in guessed if unanswered]
        return [result for result in left if result not in self.call_of]

    def _join(self, call: Part, result: Part) -> None:
        self.result_of[call], self.call_of[result] = result, call

    def _check_spare(self, results: list[Part]) -> None:
        transcript = self._transcript
        ids = {call.id for call in transcript.calls}
        turns = {self._turn[call] for call in transcript.calls}
        unanswered = {self._turn[c]: c for c in transcript.calls if c not in self.result_of}
        opening = transcript.calls[0].at if transcript.calls else len(transcript.messages)
        for result in results:
            if result.id in ids:
                self._add(rules.DUPLICATE_ID, result, f"{result.shown_id} has a result already.")
            elif transcript.is_continued and result.at < opening:
                continue
            else:
                call = unanswered.get(self._turn[result])
                fix = f"If it answers {call.name}, give it the id {call.shown_id}." if call else ""
                self._add(rules.STRAY_RESULT, result, f"No call has the id {result.shown_id}.", fix)
                if self._turn[result] not in turns:
                    message = "No reply with calls comes before this result."
                    self._add(rules.DROPPED_HISTORY, result, message)
            self.spare.add(result)

    def _check_place(self, call: Part, result: Part) -> None:
        format_ = self._transcript.format
        if (result.format, result.role) != (format_, _RESULT_ROLES[format_]):
            message = f"The result of {call.shown_id} has the wrong role or shape."
            self._add(rules.WRONG_ROLE, result, message, f"Send it as {_RESULT_SHAPES[format_]}.")
        elif result.is_raw_data:
            message = f"The result of {call.shown_id} is neither text nor a list of blocks."
            self._add(rules.WRONG_ROLE, result, message, "Send its JSON as a string.")
        elif result.at <= call.at or self._turn[result] != self._turn[call]:
            message = f"The result of {call.shown_id} is not straight after message {call.at}."
            self._add(rules.MISPLACED_RESULT, result, message)
