"""Leading a small model to one reply. The model does the judging, and code does the checking.

For each message, the model first writes its language, its meaning in English and its kind. Each
step is then a thought and one action. If code finds fault with the action, the model tries again
from a thought that names the fault.
"""

import itertools
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from rapidfuzz import fuzz

from handrail.core.errors import ModelError
from handrail.core.messages import Opaque, Reply, ToolCall
from handrail.core.values import ToolSpec, Usage
from handrail.formats.prompted import defused
from handrail.models.local import answers, grammar, prompts
from handrail.models.local.prompts import Prompt
from handrail.models.local.reading import read
from handrail.models.local.turn import PROVIDER, Turn
from handrail.models.local.vetting import Vetted, Vetter
from handrail.text import exact_json, local_notices, notices

_MAX_STEPS = 6
_TRIES = 3
_MAX_MISSES = 3
_ECHO = 85
_SIGNS = {"$": "$", "€": "EUR", "£": "GBP"}


Generate = Callable[[Prompt], Awaitable[Reply]]


class _CutOff(Exception):
    pass


class Responder:
    """Produces one reply: calls, an answer, or a question back to the user."""

    def __init__(self, turn: Turn, generate: Generate, language: str | None) -> None:
        self._turn, self._generate, self._usage = turn, generate, Usage()
        self._chat, self._chosen = prompts.with_tools(turn), language
        self._lasting = prompts.opening(turn)

    async def reply(self) -> Reply:
        try:
            await self._read()
            reply = await self._act()
        except _CutOff:
            reply = Reply(stop="truncated")
        return replace(reply, usage=self._usage)

    async def _write(self, begun: str, rules: str) -> str:
        reply = await self._generate(Prompt(self._chat, begun, rules, self._lasting))
        self._usage += reply.usage
        if reply.stop != "complete":
            raise _CutOff
        return begun + reply.text

    async def _read(self) -> None:
        self._reading = reading = await read(self._turn, self._write)
        known = {x.language: x for x in local_notices.PHRASES.values()}
        chosen = local_notices.PHRASES.get(self._chosen or "")
        self._language = chosen.language if chosen else reading.language
        self._phrases = known.get(self._language, known["English"])
        self._vetter = Vetter(self._turn, reading.meaning)

    async def _act(self) -> Reply:
        turn, phrases = self._turn, self._phrases
        if turn.unseen and not turn.done and not turn.request.is_forced:
            return Reply(phrases.unseen.format(", ".join(turn.unseen)))
        if turn.sent_back:  # the model would write the same again
            return self._said("", answers.report(turn, phrases) or turn.sent_back)
        if self._reading.ordered == ["none"] and not turn.request.is_forced:
            return self._said("", phrases.cannot)
        return await self._step()

    async def _step(self) -> Reply:
        """Have the model write a thought and an action, until one passes the checks."""
        turn, phrases = self._turn, self._phrases
        tools, endings, invented = self._offered(), self._endings(), list[Vetted]()
        thought = self._first_thought(tools)
        is_first_miss = len(turn.done) == len(turn.misses) == 1 and turn.done[0].is_error
        may_end = not (is_first_miss or thought == local_notices.MISTAKEN)
        for attempt in range(_TRIES):
            allowed, thinks = endings if may_end or not tools else [], not thought.endswith("\n")
            rules = grammar.for_step(tools, allowed, self._barred(), thinks)
            begun = f"{self._reading.lines}Think: {defused(thought)}".rstrip(" ")
            (reasoning, asked, text), may_end = grammar.split(await self._write(begun, rules)), True
            if notices.FINAL_ANSWER in dict(asked) and any(turn.acts(x.name) for x in invented):
                break  # a typed answer would be free to say that it was done
            if asked:
                calls = self._vetted(asked)
                new = [x for x in calls if not self._vetter.is_repeat(x)]
                if sound := self._sound(new):
                    return Reply(calls=sound, opaque=_kept(reasoning))
                faulty = [x for x in new if x.invented]
                if faulty and turn.has_just_missed:
                    break  # it has no other tool that fits, and nothing to ask the user
                invented = invented or faulty
                if any(x.lacks_words for x in faulty):
                    break  # only the user can say what to write, and may not want it sent at all
                thought = _objection(faulty, [] if turn.done else self._other_lookups(tools))
                if any(local_notices.lacks(x.invented[0]) in turn.reasoning for x in faulty):
                    break  # a lookup did not give it, and the model would take any value that fits
                left = [x for x in tools if all(x.name != y.name for y in calls)]
                tools = left if left or endings else tools
                may_end = bool(faulty or attempt or turn.misses != turn.current.steps)
            elif text in grammar.BY_CODE:
                return self._said(reasoning, self._by_code(invented))
            elif not (unsourced := [x.text for x in turn.evidence.trace(text) if not x.source]):
                if attempt or not (thought := self._doubt(reasoning, text)):
                    return Reply(text, opaque=_kept(reasoning))
            elif attempt == 0 and tools:
                thought, may_end = f"{local_notices.unsourced(unsourced[0])}\n", not turn.done
            elif attempt < _TRIES - 1 and turn.done:
                thought = local_notices.misread(unsourced[0])
            else:
                return self._said(reasoning, answers.report(turn, phrases) or text)
        return self._said("", self._by_code(invented))

    def _first_thought(self, tools: list[ToolSpec]) -> str:
        """Begin the model's thought with what code can see, so that it reads before it judges."""
        turn = self._turn
        if turn.has_just_erred:
            return local_notices.MISTAKEN
        if not turn.done or (answers.failures(turn) and not turn.misses):
            return ""
        if turn.has_just_missed:
            is_foreign = self._reading.language != "English" and len(turn.misses) == 1
            if is_foreign and (word := self._vetter.untranslated(turn.done[-1])):
                return local_notices.not_english(word)
            return local_notices.found_nothing(self._other_lookups(tools))
        unused = self._vetter.unused_figures() if self._reading.kind == "question" else []
        return local_notices.unused(unused) if unused else local_notices.FINDING

    def _other_lookups(self, tools: list[ToolSpec]) -> list[str]:
        tried = {x.name for x in self._turn.done}
        return [x.name for x in tools if x.name not in tried and not self._turn.acts(x.name)]

    def _doubt(self, reasoning: str, answer: str) -> str:
        """Return a second thought for an answer that echoes the user, or comes from no tool."""
        turn = self._turn
        if self._reading.kind == "chat":
            alike = (fuzz.ratio(answer, x) for x in (turn.current.said, self._reading.meaning))
            return local_notices.ECHOED * (max(alike) > _ECHO)
        is_bare = not (turn.done or turn.evidence.trace(answer) or "\nAsk in " in reasoning)
        near = turn.nearest(self._reading.meaning) if is_bare else None
        return local_notices.nearest(near.name, prompts.summary(near)) if near else ""

    def _offered(self) -> list[ToolSpec]:
        """Return the tools that may be called now. An effect must have been ordered."""
        turn, choice = self._turn, self._turn.request.tool_choice
        if forced := [spec for spec in turn.tools if spec.name == choice]:
            return forced
        is_spent = len(turn.current.steps) >= _MAX_STEPS or len(turn.misses) >= _MAX_MISSES
        missed = Counter(name for step in turn.misses for name in {x.name for x in step.done})
        tried = {x.name for x in turn.done}
        offered = [
            spec
            for spec in turn.tools
            if missed[spec.name] < _MAX_MISSES - 1
            if not (is_spent or choice == "none") or spec.name == notices.FINAL_ANSWER
            if spec.name in self._reading.ordered or not turn.acts(spec.name)
            # With nothing found, the model would work out a figure from whatever is at hand.
            if not (turn.is_fruitless and _calculates(spec.name) and spec.name not in tried)
        ]
        return offered or turn.tools * turn.request.is_forced

    def _endings(self) -> list[str]:
        """Return the ways to end the turn. Code words a failure, a change and an empty search."""
        turn, ask = self._turn, grammar.ask(self._language)
        if turn.request.is_forced:
            return []
        if any(turn.acts(x.name) for x in turn.done):
            return [grammar.DONE, grammar.CANNOT]
        if turn.is_fruitless or answers.failures(turn):
            return [grammar.CANNOT, grammar.answer(self._language, by_code=True)]
        if self._reading.kind == "change" and all(
            x.name not in turn.request.effects for x in turn.done
        ):
            return [grammar.CANNOT, ask]
        return [grammar.answer(self._language), *[ask] * (not turn.done)]

    def _barred(self) -> str:
        """Return the signs of currencies that nobody named. Given euros, the model writes $."""
        named = self._turn.evidence.currencies
        return "".join(x for x, name in _SIGNS.items() if self._turn.done and name not in named)

    def _vetted(self, asked: list[tuple[str, dict[str, Any]]]) -> list[Vetted]:
        specs, vetted = {spec.name: spec for spec in self._turn.tools}, list[Vetted]()
        for name, given in asked:
            is_answer = name == notices.FINAL_ANSWER  # grounding checks it, as it does a text
            call = Vetted(name, given, []) if is_answer else self._vetter.vetted(specs[name], given)
            vetted += [call] * (call not in vetted)
        return vetted

    def _sound(self, calls: list[Vetted]) -> tuple[ToolCall, ...]:
        """Return the calls to make. If one lacks a value, only the lookups before it are made."""
        turn = self._turn
        if any(x.invented and x.name != turn.request.tool_choice for x in calls):
            before = itertools.takewhile(lambda x: not x.invented, calls)
            calls = [x for x in before if not turn.acts(x.name)]
        return tuple(x.call for x in calls)

    def _by_code(self, invented: list[Vetted]) -> str:
        turn, phrases = self._turn, self._phrases
        names = [name.replace("_", " ") for x in invented for name in x.invented]
        if turn.request.is_forced:
            raise ModelError(f"The model lacks a value: {', '.join(names)}. Ask again with it.")
        missing = [phrases.missing.format(", ".join(dict.fromkeys(names)))] * bool(names)
        if answers.failures(turn) or any(turn.acts(x.name) for x in turn.done):
            return "\n".join([answers.report(turn, phrases, self._reading.ordered), *missing])
        if any(x.lacks_words for x in invented):  # what was found may be all that was wanted
            return "\n".join([answers.report(turn, phrases), phrases.unsent]).lstrip()
        found = "" if self._reading.kind == "change" else answers.report(turn, phrases)
        return found or "".join(missing) or phrases.cannot

    def _said(self, reasoning: str, text: str) -> Reply:
        """Return an answer of code's, which later prompts show as the model's own."""
        thought = reasoning.rpartition("\n")[0] or self._reading.lines.rstrip()
        return Reply(text, opaque=_kept(f"{thought}\nAnswer in {self._language}: ".lstrip()))


def _objection(invented: list[Vetted], lookups: list[str]) -> str:
    for call in invented:
        value = call.arguments[name := call.invented[0]]
        thought = local_notices.invented(name, exact_json.dumps(value)[:80])
        # An address or a reference is often on record, while a number is the user's to choose.
        others = [x for x in lookups if x != call.name and not _calculates(x)]
        is_on_record = others and isinstance(value, str)
        return thought + (local_notices.may_give(others) if is_on_record else "\n")
    return local_notices.REPEATED


def _calculates(tool: str) -> bool:
    return "calculat" in tool.lower()


def _kept(reasoning: str) -> Opaque:
    return Opaque(PROVIDER, json.dumps(reasoning))
