"""Asking a small model to propose calls, and to judge tools and questions."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from handrail.core.errors import ModelError
from handrail.core.messages import Reply, UserMessage
from handrail.core.values import ToolSpec, Usage
from handrail.formats.wire import Json
from handrail.models.local import grammar, known, loops, odds, prompts, relevance, sums
from handrail.models.local.odds import CallOdds, Token
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted, Vetter, is_prose
from handrail.text import local_notices

Purpose = Literal["calls", "answer", "fit", "kind"]
SLOTS: tuple[Purpose, ...] = ("calls", "answer", "fit", "kind")
"""Each purpose has a cache slot, so that none evicts another. The first is saved to disk."""
EVEN = 0.5
AS_FIT = 0.05
"""Two opinions that differ by less than this count as equal."""
_MAX_TRIES = 3
_STEADY = 0.8


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    chat: list[Json]
    grammar: str
    lasting: str = ""
    """The start of the system message, if it is the same for every question."""
    is_shown: bool = False
    """Whether the reply is streamed to the user. A reply that code may discard is not."""


Generate = Callable[[Prompt], Awaitable[tuple[Reply, list[Token]]]]


class Asker:
    def __init__(self, turn: Turn, generate: Generate) -> None:
        self.turn, self._generate, self._vetter = turn, generate, Vetter(turn)
        self.usage = Usage()
        self._fits: dict[str, float] = {}

    def about(self, question: str) -> "Asker":
        """Return an Asker that treats one part of the message as the whole question."""
        request = replace(self.turn.request, messages=(UserMessage(question),))
        return Asker(Turn(request, self.turn.form), self.generate)

    async def generate(self, prompt: Prompt) -> tuple[Reply, list[Token]]:
        reply, tokens = await self._generate(prompt)
        self.usage += reply.usage
        return reply, tokens

    async def propose(
        self, offered: Sequence[ToolSpec], count: grammar.Count, chat: list[Json] | None = None
    ) -> list[Vetted]:
        written = await self.write(offered, count, chat) if offered else []
        return [self._vetter.vet(*each) for each in written]

    async def sound_calls(self, spec: ToolSpec) -> list[Vetted]:
        """Have the model write calls of one tool that code has picked, and keep the sound ones."""
        is_lookup = spec in self.turn.lookups
        return self.sound(await self.propose([spec], "some" if is_lookup else "one"))

    def sound(self, proposed: Sequence[Vetted]) -> list[Vetted]:
        """Keep the calls that have no invented value, were asked for, and are not repeats."""
        made, sound = [(each.name, each.arguments) for each in self.turn.done], []
        for each in proposed:
            is_whole = not (each.lacking or each.is_unordered)
            if is_whole and (each.spec.name, each.arguments) not in made:
                made.append((each.spec.name, each.arguments))
                sound.append(each)
        return sound

    async def write(
        self, offered: Sequence[ToolSpec], count: grammar.Count, chat: list[Json] | None = None
    ) -> list[tuple[ToolSpec, Json, CallOdds]]:
        turn, listed = self.turn, self.turn.listed
        narrowed = [known.narrowed(spec, turn) for spec in offered]
        composes = any(is_prose(x) for spec in offered for x in relevance.required(spec))
        barred = "".join(x for x in turn.foreign_signs if x not in turn.said) if composes else ""
        rules = grammar.for_calls(narrowed, count, turn.form, sums.operands(turn), barred)
        lasting = prompts.tools_prefix(turn) if len(listed) == len(turn.request.tools) else ""
        prompt = Prompt("calls", chat or prompts.to_choose(turn, turn.question), rules, lasting)
        raw, tokens = await self.generate(prompt)
        if raw.stop != "complete" and count != "one" and loops.was_looping(raw.text):
            return []
        if raw.stop != "complete":
            raise ModelError("The model's call was cut off. Raise its max_tokens, then resume.")
        specs, calls = {spec.name: spec for spec in offered}, grammar.calls_in(raw.text, turn.form)
        sureness = odds.of_calls(tokens, calls, [spec.name for spec in listed])
        return [(specs[name], given, x) for (name, given), x in zip(calls, sureness, strict=True)]

    async def fit(self, spec: ToolSpec) -> float:
        """Return the odds that the tool is right. The model judges one tool better than a list."""
        if spec.name not in self._fits:
            subject = local_notices.about_fit(self._gist, relevance.summary(spec) or spec.name)
            self._fits[spec.name] = await self._opinion("fit", local_notices.FIT, subject)
        return self._fits[spec.name]

    async def fitting(self, tools: Sequence[ToolSpec], least: float = EVEN) -> list[ToolSpec]:
        return [spec for spec in tools if await self.fit(spec) >= least]

    async def likeliest(self, tools: Sequence[ToolSpec]) -> list[Vetted]:
        """Return sound calls of the likeliest tool. With a wrong tool, the values are less sure."""
        fits = {spec.name: await self.fit(spec) if len(tools) > 1 else 1 for spec in tools}
        tries = []
        for spec in sorted(tools, key=lambda spec: -fits[spec.name])[:_MAX_TRIES]:
            if calls := await self.sound_calls(spec):
                if calls[0].odds.values >= _STEADY:
                    return calls
                tries.append(calls)
        return max(tries, key=lambda x: fits[x[0].spec.name] * x[0].odds.values, default=[])

    async def generality(self) -> float:
        """Return the odds that the question needs nothing looked up."""
        return await self._opinion("kind", local_notices.KIND, self._gist)

    @property
    def _gist(self) -> str:
        return prompts.gist(self.turn.question)

    async def _opinion(self, purpose: Purpose, quiz: local_notices.Quiz, subject: str) -> float:
        prompt = Prompt(purpose, prompts.to_judge(quiz, subject), grammar.for_one_of(quiz.words))
        reply, tokens = await self.generate(prompt)
        found = odds.of_word(tokens, *quiz.words)
        return float(reply.text == quiz.words[0]) if found is None else found
