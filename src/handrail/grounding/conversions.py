"""Converting a figure to the unit that a parameter asks for: "two weeks" is 14 days."""

import re
from collections.abc import Iterator
from decimal import Decimal

from handrail.grounding import calendar, units
from handrail.grounding.facts import Facts
from handrail.text.words import folded, name_words

_SCALES = (
    {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800},
    {"day": 1, "month": 30},
    {"day": 1, "year": 365},
    {"month": 1, "year": 12, "decade": 120},
    {"mm": 1, "cm": 10, "metre": 1000, "km": 1_000_000},
    {"mg": 1, "gram": 1000, "kg": 1_000_000},
)
_ONE = re.compile(r"\b(?:an?|one|the|this|next|last|past|coming|une?|la|le|l|cette|ce) (?=(\w+))")
_A_YEAR = {"daily": 365, "weekly": 52, "monthly": 12, "quarterly": 4, "semiannually": 2}
_A_YEAR |= {"semi annually": 2, "annually": 1, "yearly": 1}
_A_YEAR |= {"mensuellement": 12, "trimestriellement": 4, "annuellement": 1}
_HOW_OFTEN = {"times", "frequency", "periods", "fois", "frequence"}
_MEASURED_IN = re.compile(
    r"(?i)(?:\b(?:in|en|number of|nombre de|how many) |^(?:the )?|\()(?=(\w+))"
)


def values_for(name: str, description: str, facts: Facts) -> Iterator[Decimal | int]:
    """Yield the source's quantities in the parameter's unit. "Per month" names no such unit."""
    own = " ".join(name_words(name)).partition(" per ")[0].split()
    described = description.partition(" per ")[0]
    named = {*own, *map(folded, _MEASURED_IN.findall(described))}
    wanted = {units.unit_at(word, 0) for word in named}
    for unit, number in _quantities(facts):
        for scale in (each for each in _SCALES if unit in each):
            yield from (number * scale[unit] / scale[x] for x in scale if x in wanted)
    if "hour" in wanted:
        yield from facts.numbers_in(units.CLOCK)
    if "inch" in wanted:
        yield from facts.numbers_in(units.HEIGHT)
    if "month" in named:
        yield from calendar.months_in(facts.words)
    if _HOW_OFTEN.intersection(named):
        yield from (count for word, count in _A_YEAR.items() if f" {word} " in facts.words)


def _quantities(facts: Facts) -> Iterator[tuple[str, Decimal]]:
    known = {unit for scale in _SCALES for unit in scale}
    yield from ((unit, number) for unit in known for number in facts.numbers_in(unit))
    for word in {*_ONE.findall(facts.words), *re.findall(r" (week|semaine) ", facts.words)}:
        unit = units.unit_at(word, 0)
        if unit and unit != "second" and not word.endswith("s"):  # "the second" is seldom a time
            yield unit, Decimal(1)
