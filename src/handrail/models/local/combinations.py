"""Two lists in one question, as in "Oslo and Bergen, in May and in June", ask for every pair."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from handrail.models.local.grammar import MAX_CALLS
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted
from handrail.text import exact_json

_PAIRED = re.compile(r"(?i)\brespective|\bin (that|this) order\b|\bdans (cet |l')ordre\b")
# With room for a unit before the comma, and a preposition after it.
_JOIN = r"""["']?(?: \w+)?(?:,| and| et|, and)(?: \w+)? ["']?"""


def completed(calls: Sequence[Vetted], turn: Turn) -> list[Vetted]:
    """Add the pairs that the model left out. Only reads are added: an effect is never inferred."""
    added: list[Vetted] = []
    for spec in () if _PAIRED.search(turn.question) else turn.reads:
        own = [each for each in calls if each.spec == spec]
        if len({frozenset(each.arguments) for each in own}) != 1:
            continue
        lists = {key: _distinct([x.arguments[key] for x in own]) for key in own[0].arguments}
        varied = [values for values in lists.values() if len(values) > 1]
        if len(varied) == 2 and all(_stand_together(each, turn.question) for each in varied):
            every = (dict(zip(lists, x, strict=True)) for x in itertools.product(*lists.values()))
            made = [each.arguments for each in own]
            added += (replace(own[0], arguments=each) for each in every if each not in made)
    return [*calls, *added] if len(calls) + len(added) <= MAX_CALLS else list(calls)


def _distinct(values: list[Any]) -> list[Any]:
    return [value for at, value in enumerate(values) if value not in values[:at]]


def _stand_together(values: list[Any], question: str) -> bool:
    written = (value if isinstance(value, str) else exact_json.dumps(value) for value in values)
    listed = _JOIN.join(map(re.escape, written))
    return bool(re.search(rf"(?i)(?<!\w){listed}(?!\w)", question))
