"""The calls that follow results. Left to itself, a small model stops after the first."""

import re
from collections.abc import Iterator
from dataclasses import replace

from handrail.core.values import ToolSpec
from handrail.models.local import known, orders, recovery, relevance
from handrail.models.local.asking import AS_FIT, EVEN, Asker
from handrail.models.local.relevance import BESIDE, stems
from handrail.models.local.turn import Turn, names_another_currency
from handrail.models.local.vetting import Vetted
from handrail.text import exact_json
from handrail.text.words import words

_MONEY = {"currency", "currencies", "devise", "devises"}
_REFERRING = {"it", "its", "that", "this", "they", "them", "their", "he", "she", "his", "her"}
_NOT_NAMES = stems("usual normal average expected before yesterday planned others")


async def further_calls(asker: Asker) -> list[Vetted]:
    turn = asker.turn
    if parted := asker.sound([*recovery.each_apart(turn), *_compared_with(turn)]):
        return parted
    if guessed := await recovery.second_guess_for_a_part(asker):
        return guessed
    wanted = [*await recovery.tools_to_try(asker), *_for_the_rest(turn), *_for_the_other_name(turn)]
    for spec in [spec for at, spec in enumerate(wanted) if spec not in wanted[:at]][:2]:
        if sound := await asker.sound_calls(spec):
            return asker.sound([_with_what_was_found(each, turn) for each in sound])
    for step in (recovery.second_guess, _ordered_effect, _for_another_question, _next_link):
        if calls := await step(asker):
            return calls
    return []


def _with_what_was_found(call: Vetted, turn: Turn) -> Vetted:
    """Replace a value copied from an earlier call with the value that its result gave."""
    given = dict(call.arguments)
    for name, value in call.arguments.items():
        for done in (x for x in turn.succeeded if x.name != call.spec.name):
            found = known.values_for(name, [done])
            is_copied = value in done.arguments.values() and name not in done.arguments
            if is_copied and isinstance(value, str) and len(found) == 1 and call.spec in turn.reads:
                given[name] = found[0]
    return replace(call, arguments=given)


async def _ordered_effect(asker: Asker) -> list[Vetted]:
    """Propose an effect that had to wait for a lookup. The model may decline, or lack a value."""
    turn = asker.turn
    obeyed = (orders.verbs(spec) for spec, _ in turn.with_specs(turn.done))
    waiting = orders.given_in(turn.question).difference(*obeyed)
    named = [spec for spec in turn.effects if waiting & orders.verbs(spec)]
    if not named or turn.unresolved or all(each.is_empty for each in turn.succeeded):
        return []
    proposed = await asker.propose(named, "any")
    return [each for each in proposed if each.lacking] or proposed


def _compared_with(turn: Turn) -> Iterator[Vetted]:
    """Yield the lookup of Bob for "Is Ada older than Bob?", where the model looks up only Ada."""
    for spec, call in turn.with_specs(turn.succeeded):
        for key, value in call.arguments.items() if spec in turn.lookups else ():
            name = re.escape(str(value))
            found = re.search(rf"(?i)\b{name}(?: \w+)? than ([^\W\d]+)\s*[?.]", turn.question)
            is_alike = found and isinstance(value, str) and value.islower() == found[1].islower()
            if found and is_alike and stems(found[1]) - _served(turn) - _NOT_NAMES:
                yield Vetted(spec, call.arguments | {key: found[1]}, [])


def _for_the_rest(turn: Turn) -> Iterator[ToolSpec]:
    """Yield the tools that the question's remaining words point to."""
    tried = [(spec, call.arguments) for spec, call in turn.with_specs(turn.done)]
    untried = turn.untried_lookups
    yield from relevance.unserved(turn.question, tried, untried)
    if names_another_currency(turn.question, turn.succeeded):
        for spec in untried:
            if _MONEY & set(words(f"{spec.name} {relevance.summary(spec)}")):
                yield spec


def _for_the_other_name(turn: Turn) -> Iterator[ToolSpec]:
    """Yield a tool to use again when the model, asked for "Ada and Bob", looked up only Ada."""
    unused = turn.asked - _served(turn)
    for spec, call in turn.with_specs(turn.succeeded):
        for value in (x for x in call.arguments.values() if isinstance(x, str) and x):
            name = re.escape(value)
            pair = rf"(?i)\b{name}s? {BESIDE} (?:an? )?(\w+)|\b(\w+) {BESIDE} (?:an? )?{name}\b"
            beside = " ".join(map("".join, re.findall(pair, turn.question)))
            if spec in turn.lookups and stems(beside) & unused:
                yield spec


async def _for_another_question(asker: Asker) -> list[Vetted]:
    """Return calls for a separate question in the message that no call has addressed yet."""
    turn, parts = asker.turn, relevance.questions_in(asker.turn.question)
    untried = turn.untried_lookups
    given = set(words(exact_json.dumps([each.arguments for each in turn.done])))
    for part in parts[1:]:
        own = set(words(part))
        if stems(part) and not (own & (_REFERRING | given) or stems(part) & _served(turn)):
            found = await asker.about(part).likeliest(untried)
            return [x for x in found if own & set(words(exact_json.dumps([*x.arguments.values()])))]
    return []


async def _next_link(asker: Asker) -> list[Vetted]:
    """Return a lookup that the last result feeds, if no word pointed to the tool used so far."""
    turn = asker.turn
    used = [spec for spec, _ in turn.with_specs(turn.succeeded)]
    if not used or turn.unresolved or any(x != used[0] or x in turn.pointed for x in used):
        return []
    untried = turn.untried_lookups
    linked = [spec for spec in untried if relevance.suppliers(relevance.required(spec), used)]
    least = max(EVEN, await asker.fit(used[0]) - AS_FIT) if linked else 0
    return await asker.likeliest(await asker.fitting(linked, least))


def _served(turn: Turn) -> set[str]:
    used = (relevance.vocabulary(spec) for spec, _ in turn.with_specs(turn.done))
    return stems(exact_json.dumps([[x.arguments, x.text] for x in turn.done])).union(*used)
