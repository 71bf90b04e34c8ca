"""Leading a small model to one reply. The model does the judging, and code does the checking.

For each message, the model first writes its language, its meaning in English and its kind. Each
step is then a thought and one action. If code finds fault with the action, the model tries again
from a thought that names the fault.
"""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from handrail.core.errors import ModelError
from handrail.core.messages import Opaque, Reply, ToolCall
from handrail.core.values import ToolSpec, Usage
from handrail.models.local import answers, grammar, prompts
from handrail.models.local.turn import PROVIDER, Turn
from handrail.models.local.vetting import Vetted, Vetter
from handrail.text import exact_json, local_notices, notices

_MAX_STEPS = 6
_TRIES = 3
_READING = re.compile(r"Language: (.*)\nMeaning: (.*)\nKind: (.*)\n")
_SIGNS = {"$": "$", "€": "EUR", "£": "GBP"}


@dataclass(frozen=True)
class Prompt:
    chat: prompts.Chat
    begun: str
    """The start of the reply, which the model continues."""
    grammar: str
    lasting: prompts.Chat | None = None
    """The start of the chat, which may be kept on disk once the model has read it."""


Generate = Callable[[Prompt], Awaitable[Reply]]


class _CutOff(Exception):
    pass


class Responder:
    """Produces one reply: calls, an answer, or a question back to the user."""

    def __init__(self, turn: Turn, generate: Generate, language: str | None) -> None:
        self._turn, self._generate, self._usage = turn, generate, Usage()
        self._chat, self._chosen = prompts.with_tools(turn), language
        self._begun = ""

    async def reply(self) -> Reply:
        try:
            await self._read()
            reply = await self._act()
        except _CutOff:
            reply = Reply(stop="truncated")
        return replace(reply, usage=self._usage)

    async def _write(self, begun: str, rules: str) -> str:
        reply = await self._generate(Prompt(self._chat, begun, rules, prompts.opening(self._turn)))
        self._usage += reply.usage
        if reply.stop != "complete":
            raise _CutOff
        return begun + reply.text

    async def _read(self) -> None:
        """Have the model read the message, unless it did so at an earlier step."""
        steps = self._turn.current.steps
        reading = next(filter(None, (_READING.match(x.reasoning) for x in steps)), None)
        if not reading:
            self._begun = await self._write("Language:", grammar.READING)
            reading = _READING.match(self._begun)
        assert reading  # the grammar allows nothing else
        language, meaning, kind = reading.groups()
        known = {x.language: x for x in local_notices.PHRASES.values()}
        self._language = local_notices.PHRASES[self._chosen].language if self._chosen else language
        self._phrases = known.get(self._language, known["English"])
        self._is_change, self._vetter = kind == "change", Vetter(self._turn, meaning)

    async def _act(self) -> Reply:
        turn, phrases = self._turn, self._phrases
        if turn.unseen and not turn.done and not turn.request.is_forced:
            return Reply(phrases.unseen.format(", ".join(turn.unseen)))
        if turn.sent_back:  # the model would write the same again
            return self._said("", answers.report(turn, phrases) or turn.sent_back)
        tools, invented, thought = self._offered(), list[Vetted](), ""
        if turn.misses and turn.misses[-1] is turn.current.steps[-1]:
            tried = {x.name for x in turn.done}
            others = (x.name for x in tools if x.name not in tried and not turn.acts(x.name))
            thought = local_notices.found_nothing(others)
        for tries_left in reversed(range(_TRIES)):
            rules = grammar.for_step(tools, self._endings(), self._barred(), bool(thought))
            written = await self._write(f"{self._begun}Think: {thought}".rstrip(), rules)
            reasoning, action = grammar.split(written)
            if reasoning.endswith("\n") and (calls := self._vetted(action)):
                new = [x for x in calls if not self._vetter.is_repeat(x)]
                invented = [x for x in new if x.invented]
                if sound := self._sound(new):
                    return Reply(calls=sound, opaque=_kept(reasoning))
                thought = _objection(invented)
                if not (invented and tries_left > 1):
                    tools = [x for x in tools if all(x.name != y.name for y in calls)] or (
                        tools if turn.request.is_forced else []
                    )
            elif not action or action in grammar.BY_CODE:
                return self._said(reasoning, self._by_code(invented))
            elif unsourced := [x.text for x in turn.evidence.trace(action) if not x.source]:
                if not (tries_left and turn.done):
                    return self._said(reasoning, answers.report(turn, phrases) or action)
                thought = local_notices.unsourced(unsourced[0])
            else:
                return Reply(action, opaque=_kept(reasoning))
        return self._said("", self._by_code(invented))

    def _offered(self) -> list[ToolSpec]:
        turn, choice = self._turn, self._turn.request.tool_choice
        if forced := [spec for spec in turn.tools if spec.name == choice]:
            return forced
        may_call = choice != "none" and len(turn.current.steps) + len(turn.misses) < _MAX_STEPS
        missed = Counter(name for step in turn.misses for name in {x.name for x in step.done})
        offered = [
            spec
            for spec in turn.tools
            if spec.name == notices.FINAL_ANSWER
            or (may_call and missed[spec.name] < 2 and (self._is_change or not turn.acts(spec.name)))
        ]
        return offered or turn.tools * turn.request.is_forced

    def _endings(self) -> list[str]:
        """Return the ways to end the turn. After a failure or a change, code words the answer."""
        turn = self._turn
        if turn.request.is_forced:
            return []
        ask = grammar.ask(self._language)
        if any(turn.acts(x.name) for x in turn.done):
            return [grammar.DONE, grammar.CANNOT]
        may_act = any(x.name in turn.request.assumed for x in turn.done)
        if answers.failures(turn):
            return [grammar.CANNOT, grammar.answer(self._language, by_code=True)]
        if self._is_change and not may_act:
            return [grammar.CANNOT, ask]
        return [grammar.answer(self._language), ask]

    def _barred(self) -> str:
        """Return the signs of currencies that nobody named. Given euros, the model writes $."""
        named = self._turn.evidence.currencies
        return "".join(x for x, name in _SIGNS.items() if self._turn.done and name not in named)

    def _vetted(self, action: str) -> list[Vetted]:
        specs, vetted = {spec.name: spec for spec in self._turn.tools}, list[Vetted]()
        for name, given in grammar.calls_in(action):
            is_answer = name == notices.FINAL_ANSWER  # grounding checks it, as it does a text
            call = Vetted(name, given, []) if is_answer else self._vetter.vetted(specs[name], given)
            vetted += [call] * (call not in vetted)
        return vetted

    def _sound(self, calls: list[Vetted]) -> tuple[ToolCall, ...]:
        """Return the calls to make. No effect runs while another of the reply lacks a value."""
        turn = self._turn
        is_whole = not any(x.invented for x in calls)
        is_named = any(x.name == turn.request.tool_choice for x in calls)
        sound = [x for x in calls if is_whole or is_named or not (x.invented or turn.acts(x.name))]
        return tuple(x.call for x in sound)

    def _by_code(self, invented: list[Vetted]) -> str:
        turn, phrases = self._turn, self._phrases
        names = [name.replace("_", " ") for x in invented for name in x.invented]
        if turn.request.is_forced:  # a typed answer would be free to say that it was done
            raise ModelError(f"The model lacks a value: {', '.join(names)}. Ask again with it.")
        missing = [phrases.missing.format(", ".join(dict.fromkeys(names)))] * bool(names)
        if answers.failures(turn) or any(turn.acts(x.name) for x in turn.done):
            return "\n".join([answers.report(turn, phrases), *missing])
        found = "" if self._is_change else answers.report(turn, phrases)
        return "".join(missing) or found or phrases.cannot

    def _said(self, reasoning: str, text: str) -> Reply:
        """Return an answer of code's, which later prompts show as the model's own."""
        thought = (reasoning or self._begun).rpartition("\n")[0]
        return Reply(text, opaque=_kept(f"{thought}\nAnswer in {self._language}: ".lstrip()))


def _objection(invented: list[Vetted]) -> str:
    for call in invented:
        value = exact_json.dumps(call.arguments[call.invented[0]])[:80]
        return local_notices.invented(call.invented[0], value)
    return local_notices.REPEATED


def _kept(reasoning: str) -> Opaque:
    return Opaque(PROVIDER, json.dumps(reasoning))
