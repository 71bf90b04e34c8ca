"""The answers that code words, because the model could hide a failure or claim an action."""

import re
from collections.abc import Sequence

from handrail.models.local import prompts
from handrail.models.local.turn import Done, Turn
from handrail.text import notices
from handrail.text.local_notices import Phrases

_MAX_SHOWN = 800


def failures(turn: Turn) -> list[Done]:
    """Return the failed calls that no later call made up for."""

    def is_made_up_for(call: Done, later: list[Done]) -> bool:
        if turn.acts(call.name) and not notices.was_invalid(call.text):
            return any((x.name, x.arguments) == (call.name, call.arguments) for x in later)
        return any(not (x.is_error or x.is_empty) for x in later)

    steps = turn.current.steps
    return [
        call
        for at, step in enumerate(steps, start=1)
        for call in step.done
        if call.is_error and not is_made_up_for(call, [x for y in steps[at:] for x in y.done])
    ]


def report(turn: Turn, phrases: Phrases, ordered: Sequence[str] = ()) -> str:
    """Say what failed, what was done, and what the lookups found unless they only led to that."""
    succeeded = [x for x in turn.done if not x.is_error and x.name not in notices.OWN_TOOLS]
    acted = [x for x in succeeded if turn.acts(x.name)]
    last = turn.current.steps[-1].done if acted else turn.done
    found = [x for x in succeeded if x in last and x not in acted and not x.is_empty]
    # What another tool found may be beside the point, so it does not hide a "not found".
    missed = (x for step in turn.misses for x in step.done if x.is_error and not acted)
    unfound = [x for x in missed if all(x.name != y.name for y in found)]
    # An error's own figures have no source, so its sentences that hold one are left out.
    reasons = [_sourced(notices.reason_in(x.text), turn) for x in (*unfound, *failures(turn))]
    skipped = (x for x in ordered if turn.acts(x) and all(x != y.name for y in turn.done))
    reasons += (f"- {name.replace('_', ' ')}" for name in skipped if acted)
    sections = [
        [phrases.failed, *dict.fromkeys(reasons)],
        [phrases.done, *(_fact(x, turn) for x in acted)],
        [phrases.found, *(_fact(x, turn) for x in found)],
        [phrases.nothing, *(_fact(x, turn) for x in succeeded if not (found or acted))],
    ]
    return "\n".join(line for lines in sections if lines[1:] for line in lines if line)


def _fact(call: Done, turn: Turn) -> str:
    about = _sourced(prompts.label(call), turn) if call.arguments else ""
    name = call.name.replace("_", " ") + (about and f" ({about})")
    line = f"- {name}: {call.remarks if call.is_empty else prompts.flat(call.value)}".rstrip(": ")
    return line if len(line) < _MAX_SHOWN else f"{line[:_MAX_SHOWN].rpartition(' ')[0]} …"


def _sourced(reason: str, turn: Turn) -> str:
    parts = re.split(r"(?<=[.?!:])\s+|\s+(?=\()", reason[:_MAX_SHOWN])
    return " ".join(part for part in parts if all(x.source for x in turn.evidence.trace(part)))
