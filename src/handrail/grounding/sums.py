"""Working out the figures that an answer derives from others.

Among enough numbers, some sum gives any figure. So the answer's words must name the operation,
and the operands must stand near the figure or be one whole column of a result.
"""

import decimal
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from handrail.core.values import Figure
from handrail.grounding import formulas, offsets, units
from handrail.grounding.formulas import plain, shown
from handrail.grounding.mentions import Mention, mentions
from handrail.grounding.vocabulary import label, terms
from handrail.grounding.wording import Wording

if TYPE_CHECKING:
    from handrail.grounding.evidence import Source
    from handrail.grounding.tables import Cell

Candidate = tuple[str, Decimal]
"""A formula and its value."""

_NIGHTS = re.compile(r"(?i)\W{1,3}(?:night|nuit)")
_NEAR, _NEAR_A_DIGIT, _LONGEST_SUM, _REACH = 6, 3, 30, 1500
_CONSTANTS = {1, 7, 12, 24, 52, 60, 100, 365, 1000}
_MAX_SEARCHES = 200
_WHOLE = terms("all overall including with tous toutes compris avec")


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
        self._worked_out: dict[str, Figure] = {}
        self._words = Wording(text, found)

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
        with decimal.localcontext(
            decimal.Context(traps=[])
        ):  # a division by zero then fits no figure
            written = formulas.written_for(at, self._found, self._text) if _is_number(claim) else []
            if verdict := self._by_formula(at, written):
                working, reason = verdict
            else:
                working = "" if figure.source else self._search(at) or self._repeated(at, figure)
                reason = "" if figure.source or working else self._total_above(at)
        blank = Figure(figure.text, figure.kind, figure.start, figure.end)
        if working and not figure.is_confirmed:
            figure = replace(blank, source="worked out", working=working)
            self._figures[claim.start] = self._worked_out[figure.text] = figure
        elif reason:
            self._figures[claim.start] = replace(blank, reason=reason)

    def _by_formula(self, at: int, written: list[formulas.Formula]) -> tuple[str, str] | None:
        """Return the working if a formula holds, or else the reason for a mark, if there is one."""
        claim = self._found[at]
        is_sourced, percent = bool(self._figures[claim.start].source), "%" * claim.is_percent
        formula = next((each for each in written if _fits(claim, each.value)), None)
        if not formula:
            if not written or not written[0].is_whole:
                return None
            operands, text, value, _ = written[0]
            # "80 + 20% = 96" is right as people write it, and "2 x 500 g = 1 kg" changes the unit.
            if any(x.is_percent for x in operands) and (working := self._search(at)):
                return working, ""
            is_converted = claim.unit not in [each.unit for each in operands]
            if is_sourced and (is_converted or _is_from_rounded(claim, written[0])):
                return None
            return "", f"{text} is {plain(value)}{percent}."
        operands, value = formula.operands, formula.value
        doubted = [each for each in operands if not self._is_known(each)]
        constants = {*_CONSTANTS, len(operands) - 1}
        for each in doubted:
            is_factor = re.search(rf"[*/] {shown(each)}\b|\({shown(each)} [-+]", formula.text)
            is_constant = is_factor and not each.unit and each.values[0] in constants
            if not is_constant or len(doubted) == len(operands):
                return "", "" if is_sourced else f"It rests on {shown(each)}, which has no source."
        if _mixes_currencies(operands) and not {*"*/"} & {*formula.text}:
            return "", "" if is_sourced else "It adds amounts in different currencies."
        if not self._has_unit_of(claim, operands):
            return "", ""
        for each in doubted:
            self._figures.pop(each.start, None)
        return f"{formula.text} = {plain(value)}{percent}", ""

    def _total_above(self, at: int) -> str:
        """Say what a list adds up to, if its last line gives another total."""
        claim, items = self._found[at], list[Mention]()
        below = claim
        for each in reversed(self._found[max(0, at - 4 * _LONGEST_SUM) : at]):
            if _is_number(each) and _is_alike(claim, each):
                if self._text.count("\n", each.end, below.start) != 1 or not self._is_known(each):
                    break
                items.insert(0, below := each)
        if len(items) < 2 or not _is_number(claim) or self._words.cues(claim) != {"total"}:
            return ""
        total = sum((each.values[0] for each in items), Decimal())
        return f"{' + '.join(map(shown, items))} is {plain(total)}."

    def _search(self, at: int) -> str:
        claim = self._found[at]
        before = self._known(self._found[max(0, at - 4 * _LONGEST_SUM) : at], claim)
        after = self._known(self._found[at + 1 : at + 1 + _LONGEST_SUM], claim)
        start, end = self._words.sentence(claim)
        near = before[-_NEAR:] + [each for each in after[:_NEAR] if each.start < end]
        if claim.kind == "date":
            return self._date(claim, near)
        if claim.kind == "time":
            spans = (
                offsets.durations("minute", near)
                if "h" in self._text[claim.start : claim.end]
                else ()
            )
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
        cues = self._words.cues(claim)
        is_rate = self._words.is_each(claim)
        # A single digit is easily hit by chance, so it gets fewer operands.
        reach = _NEAR_A_DIGIT if abs(claim.values[0]) < 10 * claim.readings[0].step else _NEAR
        beside = [each for each in after if each.start < end][:reach]
        near = before[-reach:] + beside
        near += [x for x in self._asked[:reach] if all(x.values != y.values for y in near)]
        if reach == _NEAR and cues and not any(_is_alike(claim, each) for each in near):
            recalled = [each for each in self._recalled if _is_alike(claim, each)]
            near += recalled if len(recalled) <= _NEAR else []
        if claim.is_percent:
            yield from _shares([each for each in near if not each.is_percent], cues)
        alike = [each for each in near if _is_alike(claim, each)]
        counts = [each for each in near if not each.currency and not each.is_percent]
        if ("total" in cues and not is_rate) or "average" in cues:
            is_average = self._words.is_average(claim)
            for run in itertools.filterfalse(_mixes_currencies, self._runs(claim, before, after)):
                text = " + ".join(map(shown, run))
                yield _summed(text, sum(x.values[0] for x in run), len(run), is_average)
            yield from self._columns(claim, start, end, is_average)
        if "difference" in cues or ("total" in cues and len(alike) == 2):
            for a, b in itertools.permutations(alike, 2):
                if "difference" in cues and a.unit == b.unit and a.values != b.values:
                    yield f"{shown(a)} - {shown(b)}", a.values[0] - b.values[0]
                is_alike = self._words.is_each(a) == self._words.is_each(b)
                if "total" in cues and is_alike and not _mixes_currencies((a, b)):
                    yield f"{shown(a)} + {shown(b)}", a.values[0] + b.values[0]
        for a, b in itertools.product(alike, counts):
            is_together = all(start <= x.start < end and self._words.holds(x) for x in (a, b))
            if a is b or b.values[0] == 1:
                continue
            if is_rate or "average" in cues:
                if b.values[0] % 1 == 0 and (claim.currency or is_together):
                    yield f"{shown(a)} / {shown(b)}", a.values[0] / b.values[0]
            elif "total" in cues or (
                is_together and b.start < claim.start and self._words.is_rate(a)
            ):
                yield f"{shown(a)} * {shown(b)}", a.values[0] * b.values[0]
        for a in filter(self._words.is_rate, alike) if "total" in cues and not is_rate else ():
            if not any(x is not a for x in counts):  # "2 for each guest", of a list of guests
                yield from ((f"{shown(a)} * {n}", a.values[0] * n) for n in self._lengths)
        for a, rate in itertools.product(alike, near) if not claim.is_percent else ():
            if rate.is_percent and (cues or rate in self._asked or start <= rate.start < end):
                yield from _percentages(a, rate)

    def _runs(
        self, claim: Mention, before: list[Mention], after: list[Mention]
    ) -> Iterator[list[Mention]]:
        """Yield the unbroken series that end at the figure, or begin at it."""
        for near, order in ((before[::-1], -1), (after, 1)):
            side = (each for each in near if not each.is_spelled)
            alike = [x for x in side if _is_alike(claim, x) and not self._words.is_each(x)][
                :_LONGEST_SUM
            ]
            series = [alike, [x for x in alike if "total" in self._words.cues(x)]]
            series.append([x for x in alike if self._words.column(x) == self._words.column(claim)])
            series.append([x for x in alike if self._words.label(x) == self._words.label(alike[0])])
            for each in series:
                yield from (each[:size][::order] for size in range(2, len(each) + 1))

    def _columns(
        self, claim: Mention, start: int, end: int, is_average: bool
    ) -> Iterator[Candidate]:
        """Yield whole columns: those that the sentence names, or else the first few."""
        said, lead = label(self._text[start:end]), label(self._text[start : claim.start])
        for source in (each for each in self._results if not each.invented):
            columns = [x for x in source.table.columns.values() if x[1:] and not x[0].field.is_name]
            for cells in [x for x in columns if said & x[0].field.terms] or columns[:_NEAR]:
                lists = defaultdict(list)
                for cell in cells:
                    unit = cell.unit or (claim.currency and cell.record.currency)
                    if cell.number is not None and units.agree(claim.unit, unit):
                        is_from_cents = cell.text.isdecimal() and cell.number != Decimal(cell.text)
                        money = cell.field.may_be_money and cell.record.currency
                        lists[cell.record.parent, is_from_cents, unit, money].append(cell)
                for rows in list(lists.values())[:_NEAR]:
                    for which, part in _parts(rows, said, lead):
                        if len(values := [x.number or 0 for x in part]) > 1:
                            text = f"sum of {cells[0].field.name or 'the list'}{which}"
                            is_unsigned = max(values) < 0 < claim.values[0]  # money spent
                            total = -sum(values) if is_unsigned else sum(values)
                            yield _summed(text, total, len(values), is_average)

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
        start, end = self._words.sentence(claim)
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
        if _is_number(claim) and not (
            self._words.cues(claim) - {"each", "share"} or self._was_passed(claim)
        ):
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
            for x in mentions(text[:_REACH], last.usual if last else None)
        )
        return [x for x in found if _is_number(x) and not (x.is_spelled and x.values[0] < 2)]


def _mixes_currencies(operands: Sequence[Mention]) -> bool:
    return len({each.currency for each in operands} - {None}) > 1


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


def _is_from_rounded(claim: Mention, formula: formulas.Formula) -> bool:
    """Whether operands that are shown rounded account for the gap, as in 1.08 * 1000 = 1082."""
    rounded = [x.readings[0] for x in formula.operands if x.readings[0].step < 1 and not x.currency]
    slack = sum(step / 2 / abs(value) for value, step in rounded if value)
    return abs(claim.values[0] - formula.value) <= abs(formula.value) * slack


def _parts(
    cells: list["Cell"], said: frozenset[str], lead: frozenset[str]
) -> Iterator[tuple[str, list["Cell"]]]:
    """Yield a column, its debits, and the rows that the sentence names, as "overdue" does."""
    is_part = 1 < sum(x.record.is_named_in(lead) for x in cells) < len(cells)
    if not is_part or lead & _WHOLE:
        yield "", cells
    yield " below zero", [x for x in cells if (x.number or 0) < 0]
    yield " in the rows named", [x for x in cells if x.record.is_named_in(said)]


def _summed(text: str, total: Decimal | int, count: int, is_average: bool) -> Candidate:
    return (f"({text}) / {count}", Decimal(total) / count) if is_average else (text, Decimal(total))


def _shares(near: list[Mention], cues: set[str]) -> Iterator[Candidate]:
    for a, b in itertools.permutations(near[-_NEAR_A_DIGIT:], 2):
        x, y = a.values[0], b.values[0]
        if a.unit == b.unit and "share" in cues:
            yield f"{shown(a)} / {shown(b)}", 100 * x / y
        if a.unit == b.unit and "difference" in cues:
            yield f"({shown(a)} - {shown(b)}) / {shown(b)}", 100 * (x - y) / y
            yield f"({shown(b)} - {shown(a)}) / {shown(b)}", 100 * (y - x) / y


def _percentages(base: Mention, rate: Mention) -> Iterator[Candidate]:
    part = base.values[0] * rate.values[0] / 100
    yield f"{shown(base)} * {shown(rate)}", part
    yield f"{shown(base)} * (1 + {shown(rate)})", base.values[0] + part
    yield f"{shown(base)} * (1 - {shown(rate)})", base.values[0] - part
