"""The calls with which a task begins."""

import re
from dataclasses import replace

from handrail.core.values import ToolSpec
from handrail.formats.wire import Json
from handrail.models.local import combinations, errands, follow_ups, orders, relevance
from handrail.models.local.asking import EVEN, Asker
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted

_SURE = 0.98
_GENERAL = 0.95
_DOUBTFUL = 0.9
_LIKELY = 0.8
_UNLIKELY = 0.2
_US = re.compile(r"(?i)\b(?:do (?:we|you)(?! know| call)|our|notre|nos)\b")


async def first_calls(asker: Asker) -> list[Vetted]:
    """Return sound calls if there are any, or else the calls that need a value from the user."""
    turn = asker.turn
    written = await errands.in_turn(asker) or await asker.propose(turn.tools, "any")
    effects = [each for each in written if each.spec in turn.effects]
    if not (written := follow_ups.asked_for(written, turn)):
        return await _undone(asker, effects)
    if all(follow_ups.leans_on_the_last(each, turn) for each in written):
        return asker.sound(written)
    generality = await asker.generality() if _is_suspect(written[0], turn) else None
    if generality is not None and await _needs_no_tool(asker, written[0], generality):
        return []
    proposed = await _intended(asker, written)
    meant = turn.pointed or [spec for spec in turn.tools if turn.asked & relevance.uses(spec)]
    if not any(each.spec in meant for each in proposed):
        needs_a_lookup = generality is not None and generality < EVEN
        proposed = await _better(asker, written, proposed, meant, needs_a_lookup) or proposed
    sound, incomplete = asker.sound(proposed), [x for x in proposed if x.lacking]
    if any(x.spec in turn.effects and x.spec in turn.pointed for x in incomplete):
        # Doing half of what was ordered, and saying "Done", would mislead.
        sound = [each for each in sound if each.spec in turn.reads]
    if sound:
        return combinations.completed(sound, turn) + await _overlooked(asker, sound)
    return await _one_lookup_away(asker, incomplete) or [
        each for each in incomplete if each.spec in turn.pointed
    ]


async def _undone(asker: Asker, effects: list[Vetted]) -> list[Vetted]:
    """Mark dropped effects that may have been wanted, or the model would claim they were done."""
    may_be_wanted = effects and follow_ups.may_be_an_order(asker.turn.message)
    is_talk = not may_be_wanted or await asker.generality() >= EVEN
    return [] if is_talk else [replace(each, is_unordered=True) for each in effects]


def _is_suspect(first: Vetted, turn: Turn) -> bool:
    """Whether the call may be needless. Shown tools, the model calls one for "What is a comet?"."""
    shared = len(turn.asked & relevance.about(first.spec))
    is_about_us = shared > 1 and _US.search(turn.question)
    return not is_about_us and bool(first.lacking or shared < (1 if _is_sure(first) else 3))


def _is_sure(call: Vetted) -> bool:
    return call.odds.calling * call.odds.offered >= _SURE


async def _needs_no_tool(asker: Asker, call: Vetted, generality: float) -> bool:
    if call.lacking or not _is_sure(call):
        return generality >= _LIKELY
    # A tool may well be for common knowledge, as an encyclopedia is.
    fit = await asker.fit(call.spec) if generality >= _LIKELY else 1
    return fit < (EVEN if generality >= _GENERAL else _UNLIKELY)


async def _intended(asker: Asker, written: list[Vetted]) -> list[Vetted]:
    """Drop calls that the grammar forced on the model when it wanted a tool that does not exist."""
    turn, first = asker.turn, written[0]
    is_doubted = all(x.spec == first.spec for x in written) and first.odds.offered < _DOUBTFUL
    if is_doubted and first.odds.offered * await asker.fit(first.spec) < EVEN:
        return []
    unasked = [spec for spec in turn.effects if orders.is_unasked(spec, turn.question)]
    return [x for x in written if x.odds.offered >= _UNLIKELY and x.spec not in unasked]


async def _better(
    asker: Asker,
    written: list[Vetted],
    kept: list[Vetted],
    meant: list[ToolSpec],
    needs_a_lookup: bool,
) -> list[Vetted]:
    """Look for better calls when no word of the question points to the tools that were chosen."""
    turn, chosen = asker.turn, [each.spec for each in written]
    if meant:
        fitting = [spec for spec in meant if spec in turn.reads and relevance.required(spec)]
        return asker.sound(await asker.propose([x for x in fitting if x not in chosen], "any"))
    if follow_ups.was_made(written[0], turn):  # any other tool would find a value in the chat
        return []
    if not asker.sound(kept):
        others = [spec for spec in turn.lookups if spec not in chosen]
        return await asker.likeliest(others) if needs_a_lookup else []
    is_a_guess = written[0].odds.chosen < _DOUBTFUL and chosen[0] in turn.lookups
    may_choose = len(turn.lookups) > 1 and all(x == chosen[0] for x in chosen)
    return await asker.likeliest(turn.lookups) if is_a_guess and may_choose else []


async def _one_lookup_away(asker: Asker, proposed: list[Vetted]) -> list[Vetted]:
    """Return lookups that may supply the values that the `proposed` calls lack."""
    turn = asker.turn
    formulas = [each for each in proposed if relevance.formula_parameter(each.spec)]
    meant = [each for each in proposed if each.spec in turn.pointed]
    others = [spec for spec in turn.reads if all(spec != each.spec for each in meant)]
    lacking = (kind for each in meant for kind in relevance.kinds(each.spec, each.lacking))
    lookups = relevance.suppliers(lacking, others)
    made: list[tuple[ToolSpec, Json]] = [(each.spec, {}) for each in meant]
    lookups += relevance.unserved(turn.question, made, others) if meant else []
    for each in (each for each in formulas + meant if each.spec in turn.reads):
        lookups += relevance.rivals(turn.question, each.spec, others)
    if any(each in meant for each in formulas):
        lookups = lookups or others
    shared = {spec.name: len(turn.asked & relevance.about(spec)) for spec in lookups}
    nearest = [spec for spec in others if shared.get(spec.name) == max(shared.values(), default=0)]
    return await asker.likeliest(nearest)


async def _overlooked(asker: Asker, calls: list[Vetted]) -> list[Vetted]:
    """Return calls for a part of the question that names another tool and has its own values."""
    turn, made = asker.turn, [(each.spec, each.arguments) for each in calls]
    taken = [value for _, given in made for value in given.values()]
    for spec in relevance.unserved(turn.question, made, turn.reads)[:1]:
        is_near = len(turn.asked & relevance.about(spec)) > 1
        is_named = is_near and turn.asked & relevance.stems(spec.name)
        if is_named and len(relevance.parameters(spec)) > 1:
            extra = asker.sound(await asker.propose([spec], "one"))
            return [x for x in extra if any(value not in taken for value in x.arguments.values())]
    return []
