"""Recording the calls that someone else's loop brings: a reply at once, or a call at a time."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NotRequired, TypedDict

from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.messages import Reply, Request, ToolCall
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.formats import adapt, parsed
from handrail.formats.foreign import ForeignCall
from handrail.gate import decisions, execute
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.text import notices
from handrail.text.strings import clean, escaped, shorten

_MAX_NAMED = 20


class Conversation(TypedDict):
    """Whose calls these are."""

    run_id: str
    """Yours to choose, one per conversation. Trust state and repeats are kept under it."""
    principal: NotRequired[Principal | None]
    prompt: NotRequired[str]
    """What the user typed. It vouches for targets from here on."""
    untrusted: NotRequired[str]
    """Anything else that the model has read without the gate's seeing it."""
    deps: NotRequired[object]


@dataclass(frozen=True)
class Submitted:
    """One submission, as it is on record."""

    key: str
    step: int
    requests: list[e.CallRequested] = field(default_factory=list)

    def holds(self, calls: Sequence[ToolCall], given: Sequence[ForeignCall]) -> bool:
        """A loop may bring the same calls once as text, and parsed after it has restarted."""
        return len(calls) == len(self.requests) and all(
            request.name == clean(call.name)
            and (
                request.arguments == escaped(call.arguments)
                or parsed.are_same(each.arguments, request.arguments)
            )
            for request, call, each in zip(self.requests, calls, given, strict=True)
        )


@dataclass(frozen=True)
class Intake:
    """One conversation's run, open for calls."""

    ledger: Ledger
    assessor: Assessor
    whose: Conversation

    def take(self, draft: Draft, given: Sequence[ForeignCall], key: str) -> list[str]:
        """Record a whole reply unless its key is known, and return the ids of its calls."""
        decisions.notice_lapses(draft)
        known = next((each for each in submissions(draft.run) if each.key == key), None)
        if known is None:
            return self._add(draft, given, key)
        if not known.holds(self._named(given), given):
            raise UsageError(f"The key {key!r} was already used for other calls in this run.")
        decisions.retry_what_is_safe(draft, known.step)
        return [request.call_id for request in known.requests]

    def take_one(self, draft: Draft, given: ForeignCall, key: str, reply: str) -> str:
        """Record one call unless it is known, and return its id.

        Calls that name the same `reply` share a step, as if they had been submitted together.
        """
        decisions.notice_lapses(draft)
        named, key, step = self._named([given]), clean(key), 0
        reply = hashlib.sha256(ascii(reply).encode()).hexdigest()[:16]
        for known in submissions(draft.run):
            known_key, _, known_reply = known.key.rpartition(":")
            if known_key == key and known.holds(named, [given]):
                if (call := draft.run.call(known.requests[0].call_id)).status == "unknown":
                    decisions.retry_what_is_safe(draft, call.step)
                return call.id
            step = known.step if known_reply == reply else step
        return self._add(draft, [given], f"{key}:{reply}", step)[0]

    async def run(self, choose: Callable[[Run], Sequence[Call]]) -> None:
        """Run the calls that `choose` names, until it names none."""
        while choose(self.ledger.run):
            await execute.run_calls(
                lambda draft: choose(draft.run), self.ledger, self.assessor, self.whose.get("deps")
            )

    def _add(
        self, draft: Draft, given: Sequence[ForeignCall], key: str, joins: int = 0
    ) -> list[str]:
        if draft.run.is_over:
            raise UsageError(f"Run {draft.run.id} was cancelled. Use a new run_id.")
        calls, count = self._named(given), len(draft.run.calls)
        written = json.dumps([[call.name, call.arguments] for call in calls])
        digest = hashlib.sha256(written.encode()).hexdigest()
        prompt = clean(self.whose.get("prompt") or "")
        untrusted = clean(self.whose.get("untrusted") or "")
        new_words = "" if prompt in draft.run.words else prompt
        new_text = "" if untrusted in draft.run.untrusted else untrusted
        draft.add(e.CallsSubmitted(draft.now, key, digest, new_words, new_text, joins))
        for call, each in zip(calls, given, strict=True):
            self.assessor.request(draft, call, self._objection(replace(each, name=call.name)))
        return [call.id for call in draft.run.calls[count:]]

    def _named(self, given: Sequence[ForeignCall]) -> Sequence[ToolCall]:
        specs = tuple(tool.spec for tool in self.assessor.tools.values())
        calls = tuple(ToolCall(each.name, each.text, each.wire_id) for each in given)
        return adapt.incoming(Reply(calls=calls), Request("", (), specs)).calls

    def _objection(self, call: ForeignCall) -> str | None:
        if call.is_cut_off:
            return notices.INCOMPLETE_REPLY
        paths = list(parsed.rounded(call.arguments))[:_MAX_NAMED]
        if not paths or not self._needs_every_digit(call):
            return None
        return notices.invalid_arguments(
            [f"{clean(shorten(path, 100))}: {notices.MAY_BE_ROUNDED}" for path in paths]
        )

    def _needs_every_digit(self, call: ForeignCall) -> bool:
        """A parameter that is itself a float gets the same value whatever digits were lost."""
        if call.name not in self.assessor.toolset.usable_by(self.whose.get("principal")):
            return False  # it is refused for that
        tool = self.assessor.tools[call.name]
        try:
            texts = (call.text, parsed.with_other_digits(call.arguments))
            first, second = (tool.values(text) for text in texts)
            return any(first[name] != second[name] for name in call.arguments if name in first)
        except Exception:  # a tool's own validator may raise anything
            return True


def submissions(run: Run) -> list[Submitted]:
    """Every committed submission of a run, oldest first."""
    found: list[Submitted] = []
    for event in run.events:
        if isinstance(event, e.CallsSubmitted):
            found.append(Submitted(event.key, event.joins or len(found) + 1))
        elif isinstance(event, e.CallRequested):
            found[-1].requests.append(event)
    return found


def calls_by_key(run: Run) -> Iterator[tuple[str, Call]]:
    """The calls that came one at a time, each after the key that it came under."""
    for each in submissions(run):
        if len(each.requests) == 1:
            yield each.key.rpartition(":")[0], run.call(each.requests[0].call_id)
