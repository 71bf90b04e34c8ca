"""Working out the figures that an answer derives from others.

Among enough numbers, some sum gives any figure. So the answer's words must name the operation,
and the operands must stand near the figure or be one whole column of a result.
"""

import bisect
import decimal
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from handrail.core.values import Figure
from handrail.grounding import formulas, offsets, units
from handrail.grounding.formulas import plain, shown
from handrail.grounding.mentions import Mention, mentions
from handrail.text.words import folded, name_words

if TYPE_CHECKING:
    from handrail.grounding.evidence import Source

Candidate = tuple[str, Decimal]
"""A formula and its value."""

_CUES = {
    "total": r"(?:sub)?tota\w+|(?:al)?together|combined|sums?|in all|overall|both|worth|adds? up"
    r"|(?:comes?|amounts?) to|that (?:is|makes)|somme|en tout|ensemble|cumul\w*|soit|cela fait"
    r"|valeur|insgesamt|gesamt\w*",
    "difference": r"differen\w+|gap|more|less|fewer|\w+er than|(?:high|low|cheap|long|short)er|left"
    r"|leav\w+|remain\w*|sav(?:e|es|ing|ings)|extra|additional|(?:in|de)creas\w+|up|down|by|short"
    r"|net|refund\w*|ecart|de (?:plus|moins)|(?:plus|moins) \w+ que|rest\w+|econom\w+s|hausse"
    r"|baisse|augment\w+|rembours\w+",
    "average": r"averag\w+|mean|moyen\w*",
    "each": r"each|per|apiece|every|unit|chacune?|chaque|par|unitaire|piece",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _CUES.items()))
_RATE_AFTER = re.compile(rf"(?i)[*_]*(?: [^\W\d]+){{0,3}}?(?: (?:{_CUES['each']})\b|/[^\W\d])")
_RATE_BEFORE = re.compile(rf"(?i)(?:\b(?:at|à) |@ ?|\b(?:{_CUES['each']})\b[^\d.,\n]{{0,25}})\W*$")
_NIGHTS = re.compile(r"(?i)\W{1,3}(?:night|nuit)")
_SENTENCE_END = re.compile(r"\n|[.!?;](?=\s)")
_NEAR, _NEAR_A_DIGIT, _LONGEST_SUM, _REACH = 6, 3, 30, 1500
_CONSTANTS = {1, 7, 12, 24, 52, 60, 100, 365, 1000}
_MAX_SEARCHES = 200


@dataclass(frozen=True)
class EarlierAnswer:
    text: str
    figures: Callable[[], list[Figure]]
    """Few later answers need them, so their tracing is put off."""

    @functools.cached_property
    def sourced(self) -> list[Figure]:
        return [each for each in self.figures() if each.source]


class Sums:
    """The sums in one answer. `found` holds its mentions, and `figures` those that it claims."""

    def __init__(
        self,
        text: str,
        found: Sequence[Mention],
        figures: Sequence[Figure],
        sources: Sequence["Source"],
        earlier: Sequence[EarlierAnswer],
    ) -> None:
        self._text, self._found, self._sources, self._earlier = text, found, sources, earlier
        self._figures = {each.start: each for each in figures}
        self._own = set(map(id, found))
        self._worked_out: dict[str, Figure] = {}
        self._cues = functools.cache(self._cues_around)

    def checked(self) -> list[Figure]:
        """Return the figures, with right sums sourced and wrong ones marked."""
        has_formula = bool(re.search(r"[=≈+×÷]|\s[x*/]\s|\d[x*]", self._text))
        # A second pass serves a total that stands above the sums that it is made of.
        for _ in range(2):
            before, searches = dict(self._figures), 0
            for at, claim in enumerate(self._found):
                figure = self._figures.get(claim.start)
                if figure and not figure.working and (has_formula or not figure.source):
                    searches += not figure.source
                    if searches <= _MAX_SEARCHES:
                        self._check(at, figure)
            if self._figures == before:
                break
        return list(self._figures.values())

    def _check(self, at: int, figure: Figure) -> None:
        claim, reason = self._found[at], ""
        with decimal.localcontext(traps=[]):  # a division by zero then fits no figure
            formula = (
                formulas.written_for(at, self._found, self._text) if _is_number(claim) else None
            )
            if formula and formula.value.is_finite():
                working, reason = self._by_formula(at, formula)
            else:
                working = "" if figure.source else self._search(at) or self._repeated(at, figure)
                reason = "" if figure.source or working else self._total_above(at)
        blank = Figure(figure.text, figure.kind, figure.start, figure.end)
        if working and not figure.is_confirmed:
            figure = replace(blank, source="worked out", working=working)
            self._figures[claim.start] = self._worked_out[figure.text] = figure
        elif reason:
            self._figures[claim.start] = replace(blank, reason=reason)

    def _by_formula(self, at: int, formula: formulas.Formula) -> tuple[str, str]:
        """Return the working if the formula holds, or else the reason for a mark."""
        claim, operands, value = self._found[at], formula.operands, formula.value
        is_sourced = bool(self._figures[claim.start].source)
        if claim.is_percent and not any(x.values[0] == 100 and not x.unit for x in operands):
            value *= 100
        if not _fits(claim, value):
            # "80 + 20% = 96" is right as people write it, and "2 x 500 g = 1 kg" changes the unit.
            if any(x.is_percent for x in operands) and (working := self._search(at)):
                return working, ""
            if is_sourced and claim.unit not in [each.unit for each in operands]:
                return "", ""
            return "", f"{formula.text} is {plain(value)}{'%' * claim.is_percent}."
        doubted = [each for each in operands if not self._is_known(each)]
        constants = {*_CONSTANTS, len(operands) - 1}
        for each in doubted:
            is_factor = re.search(rf"[*/] {shown(each)}\b|\({shown(each)} [-+]", formula.text)
            is_constant = is_factor and not each.unit and each.values[0] in constants
            if not is_constant or len(doubted) == len(operands):
                return "", "" if is_sourced else f"It rests on {shown(each)}, which has no source."
        if not self._has_unit_of(claim, operands):
            return "", ""
        for each in doubted:
            self._figures.pop(each.start, None)
        return f"{formula.text} = {plain(value)}{'%' * claim.is_percent}", ""

    def _total_above(self, at: int) -> str:
        """Say what a list adds up to, if its last line gives another total."""
        claim, items = self._found[at], list[Mention]()
        below = claim
        for each in reversed(self._found[max(0, at - 4 * _LONGEST_SUM) : at]):
            if _is_number(each) and _is_alike(claim, each):
                if self._text.count("\n", each.end, below.start) != 1 or not self._is_known(each):
                    break
                items.insert(0, below := each)
        if len(items) < 2 or not _is_number(claim) or self._cues(claim) != {"total"}:
            return ""
        total = sum((each.values[0] for each in items), Decimal())
        return f"{' + '.join(map(shown, items))} is {plain(total)}."

    def _search(self, at: int) -> str:
        claim = self._found[at]
        before = self._known(self._found[max(0, at - 4 * _LONGEST_SUM) : at], claim)
        after = self._known(self._found[at + 1 : at + 1 + _LONGEST_SUM], claim)
        start, end = self._sentence(claim)
        near = before[-_NEAR:] + [each for each in after[:_NEAR] if each.start < end]
        if claim.kind == "date":
            return self._date(claim, near)
        if claim.kind == "time":
            spans = offsets.durations("minute", near) if "h" in self._written(claim) else ()
            hours, minutes = claim.readings[0][:2]
            length = next((text for text, value in spans if value == hours * 60 + minutes), "")
            return (
                f"{length} = {hours} h {minutes}" if length else offsets.time_working(claim, near)
            )
        if not _is_number(claim):
            return ""
        numbers = [x for x in before if _is_number(x)], [x for x in after if _is_number(x)]
        for text, value in itertools.chain(
            self._durations(at, near), self._candidates(claim, *numbers, start, end)
        ):
            if _fits(claim, value):
                return f"{text} = {plain(value)}{'%' * claim.is_percent}"
        return ""

    def _candidates(
        self, claim: Mention, before: list[Mention], after: list[Mention], start: int, end: int
    ) -> Iterator[Candidate]:
        cues = self._cues(claim)
        is_rate = self._is_each(claim)
        # A single digit is easily hit by chance, so it gets fewer operands.
        reach = _NEAR_A_DIGIT if abs(claim.values[0]) < 10 * claim.readings[0].step else _NEAR
        beside = [each for each in after if each.start < end][:reach]
        near = before[-reach:] + beside
        near += [x for x in self._asked[:reach] if all(x.values != y.values for y in near)]
        if reach == _NEAR and cues and not any(_is_alike(claim, each) for each in near):
            recalled = [each for each in self._recalled if _is_alike(claim, each)]
            near += recalled if len(recalled) <= _NEAR else []
        if claim.is_percent:
            yield from _shares([each for each in near if not each.is_percent])
        alike = [each for each in near if _is_alike(claim, each)]
        counts = [each for each in near if not each.currency and not each.is_percent]
        if ("total" in cues and not is_rate) or "average" in cues:
            for run in self._runs(claim, before, after):
                text = " + ".join(map(shown, run))
                yield _summed(text, sum(x.values[0] for x in run), len(run), "average" in cues)
            yield from self._columns(claim, self._text[start:end], "average" in cues)
        if "difference" in cues or ("total" in cues and len(alike) == 2):
            for a, b in itertools.permutations(alike, 2):
                if "difference" in cues:
                    yield f"{shown(a)} - {shown(b)}", a.values[0] - b.values[0]
                if "total" in cues and self._is_each(a) == self._is_each(b):
                    yield f"{shown(a)} + {shown(b)}", a.values[0] + b.values[0]
        for a, b in itertools.product(alike, counts):
            is_together = all(start <= x.start < end and self._is_here(x) for x in (a, b))
            if a is b or b.values[0] == 1:
                continue
            if is_rate or "average" in cues:
                yield f"{shown(a)} / {shown(b)}", a.values[0] / b.values[0]
            elif "total" in cues or (is_together and b.start < claim.start and self._is_rate(a)):
                yield f"{shown(a)} * {shown(b)}", a.values[0] * b.values[0]
        for a in filter(self._is_rate, alike) if "total" in cues and not is_rate else ():
            if not any(x is not a for x in counts):  # "2 for each guest", of a list of guests
                yield from ((f"{shown(a)} * {n}", a.values[0] * n) for n in self._lengths)
        for a, rate in itertools.product(alike, near) if not claim.is_percent else ():
            if rate.is_percent and (cues or rate in self._asked or start <= rate.start < end):
                yield from _percentages(a, rate)

    def _runs(
        self, claim: Mention, before: list[Mention], after: list[Mention]
    ) -> Iterator[list[Mention]]:
        """Yield the unbroken series that end at the figure, or begin at it."""
        for side, order in ((before[::-1], -1), (after, 1)):
            alike = [x for x in side if _is_alike(claim, x) and not self._is_each(x)][:_LONGEST_SUM]
            series = [alike, [x for x in alike if self._is_total(x)]]
            series.append([x for x in alike if self._cell(x) == self._cell(claim)])
            series.append([x for x in alike if self._label(x) == self._label(alike[0])])
            for each in series:
                yield from (each[:size][::order] for size in range(2, len(each) + 1))

    def _columns(self, claim: Mention, sentence: str, is_average: bool) -> Iterator[Candidate]:
        said = {word[:5] for word in name_words(sentence)}
        for source in self._results:
            named = [x for x in source.columns if said & {w[:5] for w in name_words(x.name)}]
            for name, rows, total in named or source.columns[:_NEAR]:
                if (
                    not claim.currency
                    or claim.currency in source.facts.currencies
                    or not any(each.facts.currencies for each in self._results)
                ):
                    yield _summed(f"sum of {name or 'the list'}", total, rows, is_average)

    def _durations(self, at: int, near: list[Mention]) -> Iterator[Candidate]:
        claim = self._found[at]
        pair = [x for x in self._found[max(0, at - 1) : at + 2] if x.unit in ("hour", "minute")]
        if [x.unit for x in pair] == ["hour", "minute"] and pair[1].start - pair[0].end < 14:
            hours, minutes = (each.values[0] for each in pair)
            for text, value in offsets.durations("minute", near):
                if value == hours * 60 + minutes:
                    part = "whole hours" if claim.unit == "hour" else "further minutes"
                    yield f"{part} in {text}", claim.values[0]
            return
        yield from offsets.durations(
            "day" if _NIGHTS.match(self._text, claim.end) else claim.unit, near
        )

    def _date(self, claim: Mention, near: list[Mention]) -> str:
        start, end = self._sentence(claim)
        steps = list(offsets.offsets_in(self._text[start:end], near))
        # A date that the model looked up may be any date of a result, moved as the user asked.
        is_looked_up = self._was_passed(claim)
        asked = [each for each in self._sources if each.kind == "user"]
        steps += (
            x for each in asked[-_LONGEST_SUM if is_looked_up else -1 :] for x in each.offsets
        )
        starts = [day for each in near if each.kind == "date" for day in each.readings]
        for source in self._sources:
            days = source.facts.days  # a lone date, such as today's, is there in two forms
            if is_looked_up or source.kind in ("user", "instructions") or len(days) <= 2:
                starts += days
        years = {each.year for each in starts}
        for day in claim.readings:  # the user named the day, and the model added the year
            is_named = any(each.vouches_for(claim, True) for each in asked)
            if is_named and day.year and (is_looked_up or day.year in years):
                return f"{day.month:02}-{day.day:02} in {day.year}"
        return offsets.date_working(claim, starts, list(dict.fromkeys(steps)))

    def _repeated(self, at: int, figure: Figure) -> str:
        """Return an earlier working, if the figure is again given as a sum or was acted on."""
        claim = self._found[at]
        if _is_number(claim) and not (self._cues(claim) - {"each"} or self._was_passed(claim)):
            return ""
        said = (x for each in self._earlier if figure.text in each.text for x in each.sourced)
        same = (
            x for x in itertools.chain(self._worked_out.values(), said) if x.text == figure.text
        )
        return next((each.working for each in same if each.working), "")

    def _was_passed(self, claim: Mention) -> bool:
        """Whether the model gave the figure to a call that then succeeded."""
        passed = (x for source in self._sources for text in source.invented for x in mentions(text))
        if claim.kind == "date":
            days = (day for each in passed if each.kind == "date" for day in each.readings)
            return any({day, day._replace(year=None)} & {*claim.readings} for day in days)
        return any(_is_number(each) and each.values == claim.values for each in passed)

    def _known(self, found: Sequence[Mention], claim: Mention) -> list[Mention]:
        return [x for x in found if abs(x.start - claim.start) < _REACH and self._is_known(x)]

    def _is_known(self, mention: Mention) -> bool:
        if figure := self._figures.get(mention.start):
            return bool(figure.source)
        # What is no claim, as in "two guests", serves if it is a count or has a source.
        return _is_number(mention) and (
            mention.values[0] in self._lengths
            or any(each.vouches_for(mention, False) for each in self._sources)
        )

    def _has_unit_of(self, claim: Mention, operands: Sequence[Mention]) -> bool:
        named = {each.currency for each in operands} - {None}
        return not claim.currency or not named or claim.currency in named

    def _is_total(self, mention: Mention) -> bool:
        return "total" in self._cues(mention)

    def _is_here(self, mention: Mention) -> bool:
        """Whether it stands in this answer, and not in the question or the answer before."""
        return id(mention) in self._own

    def _is_each(self, mention: Mention) -> bool:
        return self._is_here(mention) and bool(_RATE_AFTER.match(self._text, mention.end))

    def _is_rate(self, mention: Mention) -> bool:
        before = self._text[max(0, mention.start - 40) : mention.start]
        return self._is_each(mention) or bool(
            self._is_here(mention) and _RATE_BEFORE.search(before)
        )

    def _cues_around(self, mention: Mention) -> set[str]:
        start, end = self._sentence(mention)
        words = folded(self._text[max(start, mention.start - 150) : min(end, mention.end + 60)])
        return {str(found.lastgroup) for found in _CUE.finditer(words)}

    def _sentence(self, mention: Mention) -> tuple[int, int]:
        at = bisect.bisect(self._ends, mention.start)
        return self._ends[at - 1], self._ends[bisect.bisect_left(self._ends, mention.end, at)]

    def _label(self, mention: Mention) -> list[str]:
        """The last word before a figure, which is the same down a list of prices."""
        return re.findall(r"[^\W\d]+", self._text[max(0, mention.start - 20) : mention.start])[-1:]

    def _cell(self, mention: Mention) -> int:
        return self._text.count("|", self._sentence(mention)[0], mention.start)

    def _written(self, mention: Mention) -> str:
        return self._text[mention.start : mention.end]

    @functools.cached_property
    def _ends(self) -> list[int]:
        return [0, *(x.end() for x in _SENTENCE_END.finditer(self._text)), len(self._text) + 1]

    @functools.cached_property
    def _results(self) -> list["Source"]:
        return [each for each in self._sources if each.kind == "result"][-_NEAR_A_DIGIT:]

    @functools.cached_property
    def _lengths(self) -> list[int]:
        return sorted({n for each in self._results for n in each.facts.counts if n > 1})

    @functools.cached_property
    def _recalled(self) -> list[Mention]:
        """The sourced numbers of the answer before this one."""
        texts = {x.text: None for answer in self._earlier[-1:] for x in answer.sourced}
        return [x for text in texts for x in mentions(text) if _is_number(x) and not x.stated[1:]]

    @functools.cached_property
    def _asked(self) -> list[Mention]:
        """The numbers in the user's latest message."""
        last = next((x for x in reversed(self._sources) if x.kind == "user"), None)
        found = (
            x
            for text in (last.texts if last else ())
            for x in mentions(text[:_REACH], last and last.usual)
        )
        return [x for x in found if _is_number(x) and not (x.is_spelled and x.values[0] < 2)]


def _is_number(mention: Mention) -> bool:
    return mention.kind in ("number", "amount") and bool(mention.readings)


def _is_alike(claim: Mention, other: Mention) -> bool:
    """Whether the two can be added. An amount is no sum of bare numbers, which may be counts."""
    if claim.currency or other.currency or claim.is_percent or other.is_percent:
        return claim.unit == other.unit
    return units.agree(claim.unit, other.unit)


def _fits(claim: Mention, value: Decimal) -> bool:
    """Whether the value rounds to the figure. One digit is too few to show a rounding."""
    return value.is_finite() and any(
        said == value
        or ((abs(said) >= 10 * step or claim.is_percent) and abs(said - value) <= step / 2)
        for said, step in claim.readings
    )


def _summed(text: str, total: Decimal | int, count: int, is_average: bool) -> Candidate:
    return (f"({text}) / {count}", Decimal(total) / count) if is_average else (text, Decimal(total))


def _shares(near: list[Mention]) -> Iterator[Candidate]:
    for a, b in itertools.permutations(near[-_NEAR_A_DIGIT:], 2):
        if _is_alike(a, b):
            x, y = a.values[0], b.values[0]
            yield f"{shown(a)} / {shown(b)}", 100 * x / y
            yield f"({shown(a)} - {shown(b)}) / {shown(b)}", 100 * (x - y) / y
            yield f"({shown(b)} - {shown(a)}) / {shown(b)}", 100 * (y - x) / y


def _percentages(base: Mention, rate: Mention) -> Iterator[Candidate]:
    part = base.values[0] * rate.values[0] / 100
    yield f"{shown(base)} * {shown(rate)}", part
    yield f"{shown(base)} * (1 + {shown(rate)})", base.values[0] + part
    yield f"{shown(base)} * (1 - {shown(rate)})", base.values[0] - part
