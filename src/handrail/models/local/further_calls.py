"""The calls that follow results. Left to itself, a small model stops after the first."""

import re
from collections.abc import Iterator

from handrail.core import currencies, exact_json, notices
from handrail.core.values import ToolSpec
from handrail.core.words import words
from handrail.models.local import orders, relevance
from handrail.models.local.asking import EVEN, Asker
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted

_MONEY = {"currency", "currencies", "devise", "devises"}
_BESIDE = r"(?:and|or|plus|versus|vs|et|ou)"
_NEXT_QUESTION = re.compile(
    r"(?i)(?:[?.]|,? (?:and|et))\s+(?:also,? )?(?=(?:wh(?:at|o|ich|en|ere)|how|combien|quel\w*)\b)"
)
_REFERRING = {"it", "its", "that", "this", "they", "them", "their", "he", "she", "his", "her"}
_NOT_NAMES = stems("usual normal average expected before yesterday planned others")
_AS_FIT = 0.05
_NEARLY_AS_FIT = 0.2


async def further_calls(asker: Asker) -> list[Vetted]:
    turn = asker.turn
    if parted := asker.sound([*_each_apart(turn), *_compared_with(turn)]):
        return parted
    wanted = [*_for_failures(turn), *_for_the_rest(turn), *_for_the_other_name(turn)]
    for spec in [spec for at, spec in enumerate(wanted) if spec not in wanted[:at]][:2]:
        if sound := await asker.sound_calls(spec):
            return sound
    for step in (_second_guess, _ordered_effect, _for_another_question, _next_link):
        if calls := await step(asker):
            return calls
    return []


async def _ordered_effect(asker: Asker) -> list[Vetted]:
    """One that had to wait for a lookup. The model may decline, or lack a value."""
    turn = asker.turn
    obeyed = (orders.verbs(spec) for spec, _ in turn.with_specs(turn.done))
    waiting = orders.given_in(turn.question).difference(*obeyed)
    named = [spec for spec in turn.effects if waiting & orders.verbs(spec)]
    if not named or turn.unresolved or all(each.is_empty for each in turn.succeeded):
        return []
    proposed = await asker.propose(named, "any")
    return [each for each in proposed if each.lacking] or proposed


def _compared_with(turn: Turn) -> Iterator[Vetted]:
    """For "Is Ada older than Bob?", the model looks up Ada alone."""
    for spec, call in turn.with_specs(turn.succeeded):
        for key, value in call.arguments.items() if spec in turn.lookups else ():
            name = re.escape(str(value))
            found = re.search(rf"(?i)\b{name}(?: \w+)? than ([^\W\d]+)\s*[?.]", turn.question)
            is_alike = found and isinstance(value, str) and value.islower() == found[1].islower()
            if found and is_alike and stems(found[1]) - _served(turn) - _NOT_NAMES:
                yield Vetted(spec, call.arguments | {key: found[1]}, [])


def _each_apart(turn: Turn) -> Iterator[Vetted]:
    """Two things that were looked up as one, in vain. With capitals, they may be one firm."""
    for spec, call in turn.with_specs(turn.failed):
        for name, value in call.arguments.items() if spec in turn.lookups else ():
            parts = re.split(rf" {_BESIDE} (?:an? )?", value) if isinstance(value, str) else []
            if len(parts) == 2 and not parts[1][:1].isupper():
                yield from (Vetted(spec, call.arguments | {name: each}, []) for each in parts)


def _for_failures(turn: Turn) -> Iterator[ToolSpec]:
    """A failed call again, if it can be mended, and the tools that may give what it lacked."""
    for spec, call in turn.with_specs(turn.failed):
        attempts = sum(each.name == call.name for each in turn.done)
        suppliers = relevance.suppliers(relevance.required(spec), turn.reads)
        rivals = relevance.rivals(turn.question, spec, turn.reads)
        unrelated = {call.name, *(each.name for each in rivals if each not in suppliers)}
        has_news = any(x.step >= call.step and x.name not in unrelated for x in turn.succeeded)
        if attempts < 2 and (notices.was_invalid(call.text) or (has_news and spec in turn.reads)):
            yield spec
        yield from (each for each in suppliers if each in turn.untried)


def _for_the_rest(turn: Turn) -> Iterator[ToolSpec]:
    """Those that the question's remaining words point to."""
    tried = [(spec, call.arguments) for spec, call in turn.with_specs(turn.done)]
    untried = [spec for spec in turn.untried if spec in turn.lookups]
    yield from relevance.unserved(turn.question, tried, untried)
    given = currencies.named_in(" ".join(each.text for each in turn.succeeded))
    if given and currencies.named_in(turn.question) - given:
        for spec in untried:
            if _MONEY & set(words(f"{spec.name} {relevance.summary(spec)}")):
                yield spec


def _for_the_other_name(turn: Turn) -> Iterator[ToolSpec]:
    """Asked for "Ada and Bob", the model may look up Ada alone."""
    unused = turn.asked - _served(turn)
    for spec, call in turn.with_specs(turn.succeeded):
        for value in (x for x in call.arguments.values() if isinstance(x, str) and x):
            name = re.escape(value)
            pair = rf"(?i)\b{name}s? {_BESIDE} (?:an? )?(\w+)|\b(\w+) {_BESIDE} (?:an? )?{name}\b"
            beside = " ".join(map("".join, re.findall(pair, turn.question)))
            if spec in turn.lookups and stems(beside) & unused:
                yield spec


async def _for_another_question(asker: Asker) -> list[Vetted]:
    """One that stands alone in the message, and of which no call has taken a word."""
    turn, parts = asker.turn, _NEXT_QUESTION.split(asker.turn.question)
    untried = [spec for spec in turn.untried if spec in turn.lookups]
    given = set(words(exact_json.dumps([each.arguments for each in turn.done])))
    for part in parts[1:]:
        own = set(words(part))
        if stems(part) and not (own & (_REFERRING | given) or stems(part) & _served(turn)):
            found = await asker.about(part).likeliest(untried)
            return [x for x in found if own & set(words(exact_json.dumps([*x.arguments.values()])))]
    return []


async def _next_link(asker: Asker) -> list[Vetted]:
    """A lookup that no word pointed to may only have been the way to another."""
    turn = asker.turn
    used = [spec for spec, _ in turn.with_specs(turn.succeeded)]
    if not used or turn.unresolved or any(x != used[0] or x in turn.pointed for x in used):
        return []
    untried = [spec for spec in turn.untried if spec in turn.lookups]
    linked = [spec for spec in untried if relevance.suppliers(relevance.required(spec), used)]
    least = max(EVEN, await asker.fit(used[0]) - _AS_FIT) if linked else 0
    return await asker.likeliest(await asker.fitting(linked, least))


def _served(turn: Turn) -> set[str]:
    used = (relevance.vocabulary(spec) for spec, _ in turn.with_specs(turn.done))
    return stems(exact_json.dumps([[x.arguments, x.text] for x in turn.done])).union(*used)


async def _second_guess(asker: Asker) -> list[Vetted]:
    """A first lookup that failed or found nothing may have been the wrong one."""
    turn = asker.turn
    tried = [spec for spec in turn.reads if {spec.name} == {each.name for each in turn.done}]
    if not tried or not all(each.is_error or each.is_empty for each in turn.done):
        return []
    rivals = relevance.rivals(turn.question, tried[0], turn.reads)
    least = await asker.fit(tried[0]) - _NEARLY_AS_FIT if rivals else 0
    return await asker.likeliest(await asker.fitting(rivals, least))
