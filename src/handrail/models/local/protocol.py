"""Leading a small model through a task: it proposes and it words, and code decides what is next."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from handrail.core import exact_json, local_notices, notices
from handrail.core.errors import ModelError
from handrail.core.messages import Reply, Request, ToolCall
from handrail.core.values import ToolSpec, Usage
from handrail.core.words import is_french
from handrail.formats.wire import Json
from handrail.models.local import answers, grammar, known, prompts, relevance
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted, Vetter

_MAX_ROUNDS = 5


@dataclass(frozen=True)
class Prompt:
    chat: list[Json]
    grammar: str
    is_answer: bool = False
    lasting: str = ""
    """The beginning of its system message, if every question will have the same."""


class Step:
    """One reply: calls, an answer, or a question back."""

    def __init__(
        self, request: Request, generate: Callable[[Prompt], Awaitable[Reply]], language: str | None
    ) -> None:
        self._request, self._generate, self._turn = request, generate, Turn(request)
        self._vetter, self._usage = Vetter(self._turn), Usage()
        language = language or ("fr" if is_french(self._turn.question) else "en")
        self._phrases = local_notices.PHRASES[language]
        self._listed = relevance.shortlist(request.tools, self._turn)
        unasked = {notices.FINAL_ANSWER, notices.READ_RESULT}
        unasked |= {notices.SEARCH_TOOLS} if self._turn.has_searched else set()
        self._tools = [spec for spec in self._listed if spec.name not in unasked]
        self._reads = [spec for spec in self._tools if spec.name not in request.effects]

    async def reply(self) -> Reply:
        return replace(await self._reply(), usage=self._usage)

    async def _reply(self) -> Reply:
        turn, choice = self._turn, self._request.tool_choice
        if forced := [spec for spec in self._listed if spec.name == choice]:
            return await self._forced(forced)
        proposed: list[Vetted] = []
        if choice != "none" and not turn.done and not turn.returned:
            proposed = await self._first_calls()
        elif choice != "none" and not answers.namesakes(turn):
            proposed = await self._further_calls()
        if sound := self._sound(proposed):
            return Reply(calls=tuple(each.call for each in sound))
        if choice == "any":
            typed = [spec for spec in self._listed if spec.name == notices.FINAL_ANSWER]
            return await self._forced(typed or self._tools)
        return await self._answer([] if turn.done else proposed)

    async def _first_calls(self) -> list[Vetted]:
        asked = relevance.stems(self._turn.question)
        proposed = await self._propose(self._tools, is_free=True)
        pointed = [spec for spec in self._tools if asked & relevance.about(spec)]
        meant = pointed or [spec for spec in self._tools if asked & relevance.uses(spec)]
        if proposed and not any(each.spec in meant for each in proposed):
            # The model has chosen a tool that no word points to, so those that fit get a turn.
            fitting = [spec for spec in meant if spec in self._reads and relevance.required(spec)]
            proposed = self._sound(await self._propose(fitting, is_free=True)) or proposed
        if sound := self._sound(proposed):
            return sound + await self._overlooked(sound)
        # What is missing may be one lookup away.
        sums = [each for each in proposed if relevance.formula_parameter(each.spec)]
        proposed = [each for each in proposed if each.spec in pointed]
        guessed = [each for each in sums + proposed if each.spec in self._reads]
        others = [spec for spec in self._reads if all(spec != each.spec for each in proposed)]
        lookups = relevance.suppliers((name for each in proposed for name in each.lacking), others)
        made: list[tuple[ToolSpec, Json]] = [(each.spec, {}) for each in proposed]
        lookups += relevance.unserved(self._turn.question, made, others) if proposed else []
        for each in guessed:
            lookups += relevance.rivals(self._turn.question, each.spec, others)
        if any(relevance.formula_parameter(each.spec) for each in proposed):
            lookups = lookups or others
        best = max((len(asked & relevance.about(spec)) for spec in lookups), default=0)
        lookups = [
            spec
            for spec in others
            if spec in lookups and len(asked & relevance.about(spec)) == best
        ]
        return self._sound(await self._propose(lookups)) or proposed

    async def _overlooked(self, calls: list[Vetted]) -> list[Vetted]:
        """A part of the question that names another tool, and brings its own values."""
        made = [(each.spec, each.arguments) for each in calls]
        taken = [value for _, given in made for value in given.values()]
        asked = relevance.stems(self._turn.question)
        for spec in relevance.unserved(self._turn.question, made, self._reads)[:1]:
            is_named = len(asked & relevance.about(spec)) > 1 and asked & relevance.stems(spec.name)
            if is_named and len(relevance.parameters(spec)) > 1:
                extra = self._sound(await self._propose([spec]))
                return [
                    each for each in extra if any(v not in taken for v in each.arguments.values())
                ]
        return []

    async def _further_calls(self) -> list[Vetted]:
        if len({each.step for each in self._turn.done}) >= _MAX_ROUNDS:
            return []
        for offered in (*([spec] for spec in self._next_tools()[:2]), self._second_guesses()):
            if sound := self._sound(await self._propose(offered)):
                return sound
        return []

    def _second_guesses(self) -> list[ToolSpec]:
        """A first lookup that failed or found nothing may have been the wrong one."""
        turn = self._turn
        tried = [spec for spec in self._reads if [spec.name] == [each.name for each in turn.done]]
        if not tried or not (turn.failed or turn.done[0].is_empty):
            return []
        return relevance.rivals(turn.question, tried[0], self._reads)

    def _next_tools(self) -> list[ToolSpec]:
        """The likeliest first. An effect is here only if the question names it, or to mend it."""
        turn, specs = self._turn, {spec.name: spec for spec in self._tools}
        tried = [(specs[each.name], each.arguments) for each in turn.done if each.name in specs]
        untried = [spec for spec in self._tools if all(spec != used for used, _ in tried)]
        asked, wanted = relevance.stems(turn.question), []
        for call in (each for each in turn.failed if each.name in specs):
            spec, attempts = specs[call.name], sum(each.name == call.name for each in turn.done)
            suppliers = relevance.suppliers(relevance.required(spec), self._reads)
            rivals = relevance.rivals(turn.question, spec, self._reads)
            unrelated = {call.name, *(each.name for each in rivals if each not in suppliers)}
            has_news = any(x.step >= call.step and x.name not in unrelated for x in turn.succeeded)
            if attempts < 2 and (
                notices.was_invalid(call.text) or (has_news and spec in self._reads)
            ):
                wanted.append(spec)
            wanted += (each for each in suppliers if each in untried)
        for spec in relevance.unserved(turn.question, tried, untried):
            is_named = asked & relevance.stems(spec.name.replace(".", "_").partition("_")[0])
            may_run = spec in self._reads or (is_named and turn.succeeded)
            if may_run and relevance.required(spec) and not relevance.formula_parameter(spec):
                wanted.append(spec)
        given = exact_json.dumps([each.arguments for each in turn.done])
        unused = relevance.numbers_in(turn.question, spelled=False).keys() - relevance.numbers_in(
            given
        )
        if not turn.unresolved and (turn.was_just_returned or (unused and turn.succeeded)):
            wanted += (
                spec
                for spec in untried
                if spec in self._reads and relevance.formula_parameter(spec)
            )
        return [spec for at, spec in enumerate(wanted) if spec not in wanted[:at]]

    def _sound(self, proposed: list[Vetted]) -> list[Vetted]:
        """Those with nothing made up, that have not been made before."""
        made, sound = [(each.name, each.arguments) for each in self._turn.done], []
        for each in proposed:
            if not each.lacking and (each.spec.name, each.arguments) not in made:
                made.append((each.spec.name, each.arguments))
                sound.append(each)
        return sound

    async def _forced(self, offered: list[ToolSpec]) -> Reply:
        ((spec, given),) = await self._written(offered, is_free=False)
        kept = (
            given if spec.name == notices.FINAL_ANSWER else self._vetter.vet(spec, given).arguments
        )
        return Reply(calls=(ToolCall(spec.name, exact_json.dumps(kept)),))

    async def _propose(self, offered: Sequence[ToolSpec], is_free: bool = False) -> list[Vetted]:
        written = await self._written(offered, is_free) if offered else []
        return [self._vetter.vet(spec, given) for spec, given in written]

    async def _written(
        self, offered: Sequence[ToolSpec], is_free: bool
    ) -> list[tuple[ToolSpec, Json]]:
        """One call or, if the model `is_free`, any number."""
        is_whole = len(self._listed) == len(self._request.tools)
        raw = await self._generate(
            Prompt(
                prompts.to_choose(self._turn, self._listed),
                grammar.for_calls(
                    [known.narrowed(spec, self._turn) for spec in offered],
                    is_free,
                    known.operands(self._turn),
                ),
                lasting=prompts.tools_prefix(self._listed) if is_whole else "",
            )
        )
        self._usage += raw.usage
        if raw.stop != "complete":
            raise ModelError("The model's call was cut off. Raise its max_tokens, then resume.")
        specs = {spec.name: spec for spec in offered}
        return [(specs[name], given) for name, given in grammar.calls_in(raw.text)]

    async def _answer(self, incomplete: list[Vetted]) -> Reply:
        turn = self._turn
        if text := answers.without_a_model(turn, incomplete, self._phrases):
            return Reply(text)
        chat = prompts.to_answer(turn, self._phrases)
        raw = await self._generate(Prompt(chat, grammar.for_text(turn.evidence.currencies), True))
        self._usage += raw.usage
        return replace(raw, text=answers.completed(raw.text.strip(), turn, self._phrases))
