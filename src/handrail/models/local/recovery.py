"""The calls that follow a failure, which often means only that the model chose the wrong lookup."""

import re
from collections.abc import Iterator

from handrail.core.values import ToolSpec
from handrail.models.local import known, relevance
from handrail.models.local.asking import AS_FIT, Asker
from handrail.models.local.exchanges import Done
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted
from handrail.text import notices

_NEARLY_AS_FIT = 0.2


def each_apart(turn: Turn) -> Iterator[Vetted]:
    """Split a failed lookup of "A and B" in two. If B has a capital, it may be one firm's name."""
    for spec, call in turn.with_specs(turn.failed):
        for name, value in call.arguments.items() if spec in turn.lookups else ():
            parts = (
                re.split(rf" {relevance.BESIDE} (?:an? )?", value) if isinstance(value, str) else []
            )
            if len(parts) == 2 and not parts[1][:1].isupper():
                yield from (Vetted(spec, call.arguments | {name: each}, []) for each in parts)


async def tools_to_try(asker: Asker) -> list[ToolSpec]:
    """Return the failed tools that are worth retrying, and tools that may supply their input."""
    turn, wanted = asker.turn, []
    for spec, call in turn.with_specs(turn.failed):
        attempts = sum(each.name == call.name for each in turn.done)
        is_mendable = notices.was_invalid(call.text)
        if attempts < 2 and (is_mendable or await _is_worth_another_try(asker, spec, call)):
            wanted.append(spec)
        needed = relevance.kinds(spec, relevance.required(spec))
        wanted += relevance.suppliers(needed, turn.untried_reads)
    return wanted


async def _is_worth_another_try(asker: Asker, spec: ToolSpec, call: Done) -> bool:
    """Whether a later result supplies the failed tool's input, and the question suits that tool."""
    turn, names = asker.turn, relevance.required(spec)
    suppliers = relevance.suppliers(names, turn.reads)
    rivals = relevance.rivals(turn.question, spec, turn.reads)
    givers = [
        giver
        for giver, result in turn.with_specs(turn.succeeded)
        if result.step >= call.step
        if giver in suppliers
        or any(known.values_for(name, [result]) for name in names)
        or (isinstance(result.value, str) and giver not in (spec, *rivals))  # prose has no keys
    ]
    if spec not in turn.reads or not givers:
        return False
    if spec in turn.pointed:
        return True
    return await asker.fit(spec) >= await asker.fit(givers[0]) - AS_FIT


async def second_guess(asker: Asker) -> list[Vetted]:
    """Try another tool when the first lookup failed or found nothing."""
    vain = _first_in_vain(asker.turn)
    return await _instead(asker, vain[0][0]) if len(vain) == len(asker.turn.done) else []


async def second_guess_for_a_part(asker: Asker) -> list[Vetted]:
    """Try another tool for one failed question in a message whose other questions were answered."""
    turn, vain = asker.turn, _first_in_vain(asker.turn)
    parts = relevance.questions_in(turn.question)
    if not 0 < len(vain) < len(turn.done) or len(parts) < 2:
        return []
    tried, call = vain[0]
    sought = [str(each).lower() for each in call.arguments.values()]
    own = [part for part in parts if any(each in part.lower() for each in sought)]
    found = await _instead(asker.about(own[0]), tried) if len(own) == 1 else []
    return asker.sound(found)


def _first_in_vain(turn: Turn) -> list[tuple[ToolSpec, Done]]:
    done = turn.with_specs(turn.done) if len({each.step for each in turn.done}) == 1 else []
    return [(spec, x) for spec, x in done if spec in turn.reads and (x.is_error or x.is_empty)]


async def _instead(asker: Asker, tried: ToolSpec) -> list[Vetted]:
    rivals = relevance.rivals(asker.turn.question, tried, asker.turn.reads)
    least = await asker.fit(tried) - _NEARLY_AS_FIT if rivals else 0
    return await asker.likeliest(await asker.fitting(rivals, least))
