"""The calls that a draft of the answer shows to be missing."""

from handrail.core.values import ToolSpec
from handrail.models.local import answers, follow_ups, relevance, sums
from handrail.models.local.asking import Asker
from handrail.models.local.known import leaves
from handrail.models.local.quantities import quantities
from handrail.models.local.relevance import numbers_in, stems
from handrail.models.local.vetting import Vetted


async def missing_calls(asker: Asker, draft: str) -> list[Vetted]:
    turn = asker.turn
    for spec in turn.untried if not turn.unresolved and sums.is_asked_for(turn) else ():
        name = spec in turn.reads and relevance.formula_parameter(spec)
        if name and (calls := await _sum(asker, draft, spec, name)):
            return calls
    if calls := await _afresh(asker, draft):
        return calls
    if not answers.strange_names(draft, turn):
        return []
    untried = turn.untried_lookups
    keys = stems(" ".join(key for each in turn.succeeded for key, _ in leaves(each.value)))
    fed = [spec for spec in untried if all(stems(x) & keys for x in relevance.required(spec))]
    return await asker.likeliest(fed or await asker.fitting(untried))


async def _afresh(asker: Asker, draft: str) -> list[Vetted]:
    """Look up again what the draft took from earlier results, or Bob would get Ada's age."""
    turn = asker.turn
    used = [spec for spec, _ in turn.with_specs(turn.recalled)]
    if turn.done or not used:
        return []
    if all(each.source in ("user", "instructions") for each in turn.evidence.trace(draft)):
        return []
    near = [spec for spec in turn.lookups if spec in used or spec in turn.pointed]
    proposed = asker.sound(await asker.propose(near, "some"))
    return [each for each in proposed if not follow_ups.was_made(each, turn)]


async def _sum(asker: Asker, draft: str, calculator: ToolSpec, name: str) -> list[Vetted]:
    """Call the calculator with the sum that the draft did in its head, or ask the model for one."""
    turn = asker.turn
    if formula := sums.formula_behind(draft, turn):
        return [Vetted(calculator, {name: formula}, [])]
    figures = turn.evidence.trace(draft)
    has_guessed = any(each.kind in ("number", "amount") and not each.source for each in figures)
    has_numbers = len(quantities(turn)) > 1 or (not turn.done and numbers_in(turn.question))
    if not (has_numbers and (has_guessed or (turn.succeeded and sums.is_still_due(turn)))):
        return []
    return await asker.sound_calls(calculator)
