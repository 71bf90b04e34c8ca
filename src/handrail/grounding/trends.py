"""Checking what an answer says of a series with no value, as in "sales fell from 2020 to 2021"."""

import re
import statistics
from collections.abc import Iterator
from decimal import Decimal

from handrail.core.values import Figure
from handrail.grounding import vocabulary as v
from handrail.grounding.clauses import Answer
from handrail.grounding.scopes import Data
from handrail.grounding.tables import Cell
from handrail.text import mark_notices

_WHEN = (
    r"(?:(?:early|late|mid)[- ])?"
    r"((?:[A-Z]\w{2,8} )?(?:\d\d?\w{0,2},? )?\d{4}|[A-Z]\w{2,8}(?: \d\d?\w{0,2})?)\b"
)
_SOME_WORDS = r"(?: [a-z]{1,12}){0,3}?"
_CLAIM = re.compile(
    rf"\b(?P<word>[a-z]{{4,10}}){_SOME_WORDS} (?:from|between|entre|de) {_WHEN}"
    rf" (?:to|and|et|à) {_WHEN}"
    rf"|\b(?P<peak>peak(?:ed|ing|s)?|highest|lowest){_SOME_WORDS} (?:in|on) {_WHEN}"
)


def false_trends(data: Data, answer: Answer) -> Iterator[Figure]:
    """Yield each word for a rise, a fall or a peak that the series contradicts."""
    if not any(each.moments for each in data.tables):
        return
    for at in answer.starts_of(v.RISE | v.FALL | v.HIGHEST | v.LOWEST):
        found = _CLAIM.match(answer.text, at)
        if not found or (found["word"] and v.term(found["word"]) not in v.RISE | v.FALL):
            continue
        lead = re.split(r"[.;\n]\s", answer.text[max(0, at - 120) : at])[-1]
        said = {*answer.terms(at - len(lead), found.end())}
        series = [] if said & v.OTHER else _series(data, said - v.HIGHEST - v.LOWEST)
        name = "word" if found["word"] else "peak"
        periods = [_during(series, data, answer, found.span(n)) for n in (2, 3, 5) if found[n]]
        check = _direction if name == "word" else _peak
        if all(periods) and (reason := check(v.term(found[name]), series, periods)):
            yield Figure(found[name], "number", *found.span(name), reason=reason)


def _series(data: Data, said: set[str]) -> list[Cell]:
    """The only series in the data, or the only one that the sentence names, in order of time."""
    timed = [
        cells
        for cells in data.columns.values()
        if all(x.number is not None and x.record.moments for x in cells)
        if not cells[0].field.is_name and cells[0].text != cells[0].record.when
    ]
    named = [x for x in timed if x[0].field.terms & said or x[0].field.terms <= v.GENERAL]
    if len(named) != 1 or len({each.record.name for each in named[0]}) > 1:
        return []
    return sorted(named[0], key=lambda each: each.record.moments[0].order)


def _during(series: list[Cell], data: Data, answer: Answer, span: tuple[int, int]) -> list[int]:
    """The positions of a period's values. Empty if it comes twice, as March does in two years."""
    moments = {x for each in answer.moments(span) for x in data.moments_at(each)}
    found = [at for at, cell in enumerate(series) if cell.record.moments[0] in moments]
    return found if found and found[-1] - found[0] < len(found) else []


def _direction(word: str, series: list[Cell], periods: list[list[int]]) -> str:
    first, last = (statistics.mean(series[at].number or Decimal(0) for at in x) for x in periods)
    if (word in v.RISE and last < first) or (word in v.FALL and last > first):
        return mark_notices.other_direction(last > first, f"{first:.6g}", f"{last:.6g}")
    return ""


def _peak(word: str, series: list[Cell], periods: list[list[int]]) -> str:
    """A series may have several peaks, so the period is only compared with those on either side."""
    (period,), pick = periods, max if word in v.HIGHEST else min
    around = series[max(0, period[0] - len(period)) : period[-1] + len(period) + 1]
    best = pick(around, key=lambda each: each.number or 0)
    if any(series[at].number == best.number for at in period):
        return ""
    held = mark_notices.holds(best.field.name, best.record.title, best.text, best.text)
    return mark_notices.other_extreme(pick is max, held)
