"""Leading a small model through a task. The model proposes and phrases; code decides each step."""

from dataclasses import replace

from handrail.core.errors import ModelError
from handrail.core.messages import Reply, ToolCall
from handrail.core.values import ToolSpec
from handrail.models.local import answers, grammar, prompts, relevance
from handrail.models.local.after_draft import missing_calls
from handrail.models.local.asking import Asker, Generate, Prompt
from handrail.models.local.first_calls import first_calls
from handrail.models.local.further_calls import further_calls
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted
from handrail.text import exact_json, local_notices, notices
from handrail.text.words import is_french

_MAX_ROUNDS = 5


class Responder:
    """Produces one reply: calls, an answer, or a question back to the user."""

    def __init__(self, turn: Turn, generate: Generate, language: str | None) -> None:
        self._turn = turn
        self._asker = Asker(self._turn, generate)
        language = language or ("fr" if is_french(turn.wording) else "en")
        self._phrases = local_notices.PHRASES[language]

    async def reply(self) -> Reply:
        return replace(await self._reply(), usage=self._asker.usage)

    async def _reply(self) -> Reply:
        turn, choice = self._turn, self._turn.request.tool_choice
        if forced := [spec for spec in turn.listed if spec.name == choice]:
            return await self._forced(forced)
        rounds = len({each.step for each in turn.done})
        may_call = choice != "none" and rounds < _MAX_ROUNDS and not answers.namesakes(turn)
        proposed: list[Vetted] = []
        if may_call and not turn.returned:
            proposed = await (further_calls if turn.done else first_calls)(self._asker)
        if sound := self._asker.sound(proposed):
            return _calling(sound)
        typed = [spec for spec in turn.listed if spec.name == notices.FINAL_ANSWER]
        if choice == "any" and (typed or turn.tools):
            if unmet := [x for x in proposed if typed and x.lacking and x.spec in turn.effects]:
                raise ModelError(  # a typed answer would be free to say that it was done
                    f"{unmet[0].spec.name} needs a value that was not given: "
                    f"{', '.join(unmet[0].lacking)}. Ask again with it."
                )
            return await self._forced(typed or turn.tools)
        return await self._answer(proposed, may_call and not turn.was_just_returned)

    async def _forced(self, offered: list[ToolSpec]) -> Reply:
        if offered[0].name == notices.FINAL_ANSWER:
            ((spec, given, _),) = await self._asker.write(offered, "one")
            return Reply(calls=(ToolCall(spec.name, exact_json.dumps(given)),))
        return _calling(await self._asker.propose(offered, "one"))

    async def _answer(self, incomplete: list[Vetted], may_call: bool) -> Reply:
        turn = self._turn
        if turn.unseen and not turn.done:  # the model would describe what it has not seen
            return Reply(self._phrases.unseen.format(names=", ".join(turn.unseen)))
        if text := answers.without_a_model(turn, incomplete, self._phrases):
            return Reply(text)
        chat = prompts.to_answer(turn, self._phrases)
        rules = grammar.for_text(turn.foreign_signs)
        is_draft = bool(
            turn.done or turn.recalled or (turn.tools and relevance.numbers_in(turn.question))
        )
        raw, _ = await self._asker.generate(Prompt("answer", chat, rules, is_shown=not is_draft))
        if may_call and (calls := await missing_calls(self._asker, raw.text)):
            return _calling(calls)
        return replace(raw, text=answers.completed(raw.text.strip(), turn, self._phrases))


def _calling(calls: list[Vetted]) -> Reply:
    return Reply(calls=tuple(each.call for each in calls))
