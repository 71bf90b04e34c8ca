"""What an answer says of one figure, and the ways in which that may contradict a cell."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from handrail.grounding import units
from handrail.grounding import vocabulary as v
from handrail.grounding.clauses import Answer
from handrail.grounding.mentions import Mention
from handrail.grounding.scopes import Data, Subject
from handrail.grounding.tables import Cell, Table
from handrail.text import mark_notices

DOUBT = "?"
"""In the place of a reason: the figure is not confirmed, but it is not clearly wrong either."""

_LONG_SERIES = 12
_MOVING = v.RANGE | v.RISE | v.FALL
_ORDERING = v.HIGHEST | v.LOWEST | _MOVING
_FROM, _TO = v.terms("from de"), v.terms("to a")
_OVER, _UNDER = v.terms("over above more exceed surpass"), v.terms("under below less")
_CHANGE = v.terms("change variation delta growth")
_ANY_TIME = v.terms("date time day")
_HAVING = v.terms("has have had found are is placed a avez ont trouve")
_SUPERLATIVE = re.compile(r"(?i)est\b|\bm(?:ax|in)im|\b(?:most|least|plus|moins)\b")
_QUALIFIED = re.compile(r"\W+\w+ +\w")


class Statement:
    def __init__(self, data: Data, answer: Answer, claim: Mention) -> None:
        self._data, self._answer, self._claim = data, answer, claim
        self._context, self._subject = answer.contexts[claim.start], Subject(data, answer, claim)
        self._scope, self._sentence = self._subject.scope, self._context.spans[1]
        self._clause = self._subject.words(self._context.spans[0]) | {*self._context.before}
        self._is_bound = not v.BOUNDS.isdisjoint(self._context.before[-2:])
        self._is_pair = self._context.end_of_pair is not None
        self.lead = self._lead()
        """The words that lead straight to the figure, as "price of the lamp is" does."""

    def contradiction(self, cell: Cell, table: Table) -> str:
        """Return why the figure cannot be taken for the cell that holds it, if it cannot."""
        if cell.number is None:
            # A sentence holds many dates and addresses that are not its subject's own.
            reason = "" if cell.field.is_name else self._other_record(cell)
            if reason:
                return reason if self.lead & cell.field.terms else DOUBT
            return self._other_time(cell)
        if reason := self._other_unit(cell) or self._other_field(cell, table):
            return reason
        if cell.field.is_name:
            return ""
        if self._is_bound:
            return (reason := self._other_record(cell)) and (
                reason if self._is_out_of_reach(cell) else DOUBT
            )
        return (
            self._other_record(cell)
            or self._other_sign(cell)
            or self._other_extreme(cell, table)
            or self._other_direction(cell)
        )

    def names_place_of(self, cell: Cell) -> bool:
        scope = self._scope(cell.field)
        if scope.is_named:
            return any(x.record is cell.record for x in scope.cells) and self._tells_field(cell)
        fits = cell.field.dimension is not None and cell.field.dimension == self._dimension
        return bool(fits or cell.field.terms & self._clause) and (
            self._extreme is not None
            or all(x.record.title == cell.record.title for x in scope.cells)
        )

    def expected(self) -> str:
        """Say what the data holds at the place that the figure is given for, if that is clear."""
        fields = [each for each in self._data.fields if each.terms & (self.lead - _ORDERING)]
        fields.sort(key=lambda each: (each.is_name, -len(each.terms & self.lead), len(each.terms)))
        if (not fields or fields[0].is_name) and self._dimension:
            fields = [each for each in self._data.fields if each.dimension == self._dimension]
            fields = [x for x in fields if self._scope(x).is_named] or fields
            fields = fields if len(fields) == 1 else []
        return _holds(self._scope(fields[0]).cells) if fields and not fields[0].is_name else ""

    def is_reading(self, cell: Cell) -> bool:
        """Whether the cell is one of a long series of measurements of one thing."""
        series = self._data.columns[cell.field.name] if cell.record.moments else []
        alike = (x for x in series if x.record.moments and x.record.name == cell.record.name)
        return next(itertools.islice(alike, _LONG_SERIES, None), None) is not None

    def is_rough(self, cell: Cell) -> bool:
        """Whether the figure is a small round number, among readings that have decimals."""
        value, step = self._claim.readings[0]
        fields = (x for x in self._data.fields if x == cell.field or x.terms & self.lead)
        cells = (x for field in fields for x in self._data.columns[field.name])
        return step >= 1 and abs(value) < 100 and any("." in each.text for each in cells)

    def miscount(self) -> str:
        """As in "has 3 orders", if a list has four orders and no three have a value in common."""
        claim, noun = self._claim, {*self._context.after[:1]}
        if _HAVING.isdisjoint(self._context.before[-1:]):
            return ""
        lists = [x for each in self._data.tables for key, x in each.lists if v.label(key) == noun]
        is_field = any(noun & x.terms and not x.is_name for x in self._data.fields)
        if not (noun and lists) or is_field:
            return ""
        counts = {sum(map(len, lists)), *(count for each in lists for count in _counts(each))}
        is_part = _QUALIFIED.match(self._answer.text, claim.end) and claim.values[0] < max(counts)
        return (
            "" if is_part or claim.values[0] in counts else mark_notices.other_count(len(lists[0]))
        )

    def laundering(self, operands: list[list[Cell]]) -> str:
        """Whether the sentence names the place of one operand, and says nothing of the others."""
        said = self._subject.words(self._sentence)
        figures = self._answer.figures(self._sentence)
        if said & v.COMBINED or sum(x.kind in ("number", "amount") for x in figures) > 1:
            return ""
        meant = [list(filter(self._is_meant, cells)) for cells in operands]
        if sum(map(bool, meant)) != 1:
            return ""
        cell = next(cells[0] for cells in meant if cells)
        rest = [x for cells, own in zip(operands, meant, strict=True) if not own for x in cells]
        said -= cell.field.terms | cell.record.terms
        is_named = any((x.field.terms | x.record.terms) & said for x in rest)
        return (
            ""
            if is_named or cell.is_stated_by(self._claim)
            else mark_notices.laundered(_holds([cell]))
        )

    def _lead(self) -> frozenset[str]:
        run: list[str] = []
        for word in reversed(self._context.before):
            is_known = word in self._data.field_terms or word in self._data.name_terms
            if is_known or word in _ORDERING or v.dimension_of_word(word):
                run.append(word)
            elif word in v.LINKS:
                run.append("")
            else:
                # "Shipping cost" and "second highest" are not "cost" and "highest".
                while run and run[-1] and run[-1] not in _MOVING:
                    if run.pop() in self._data.name_terms:
                        break
                break
        return frozenset(filter(None, run))

    @functools.cached_property
    def _dimension(self) -> str | None:
        if self._claim.currency:
            return v.MONEY
        if self._claim.unit:
            if "per" in self._context.after[:3]:  # "5 km per litre" is no length
                return None
            return v.dimension_of_unit(self._claim.unit)
        named = {v.dimension_of_word(word) for word in self.lead} - {None}
        ends = not self._context.after or self._context.after[0] in v.LINKS
        return named.pop() if len(named) == 1 and ends and named != {v.IDENTIFIER} else None

    @functools.cached_property
    def _extreme(self) -> Callable[..., Cell] | None:
        highest, lowest = self.lead & v.HIGHEST, self.lead & v.LOWEST
        if self._is_pair:
            is_range = self.lead & v.RANGE and not (highest or lowest)
            return (max if self._context.end_of_pair else min) if is_range else None
        return None if bool(highest) == bool(lowest) else max if highest else min

    @property
    def _may_sum_up(self) -> bool:
        """A range may be for all the days, although the sentence before it spoke of one."""
        return self._is_pair and self._context.is_timed and not self._answer.moments(self._sentence)

    def _is_out_of_reach(self, cell: Cell) -> bool:
        """Whether "over 60" or "under 60" is true of none of the values that it is said of."""
        words, values = self._context.before[-2:], map(_number, self._scope(cell.field).cells)
        if not _OVER.isdisjoint(words):
            return max(values) < _number(cell)
        return not _UNDER.isdisjoint(words) and min(values) > _number(cell)

    def _tells_field(self, cell: Cell) -> bool:
        """Whether the unit or the nearest words tell the cell from the others of its record."""
        rivals = _beside(cell)
        if self._dimension:
            alike = {self._dimension, cell.field.dimension}
            rivals = [each for each in rivals if each.field.dimension in alike]
        elif self._claim.is_percent:
            rivals = [each for each in rivals if not each.field.dimension]
        for said in [self._clause, *map(self._subject.words, self._context.spans[1:])]:
            if not rivals or cell.field.terms & said:
                return True
            if any(each.field.terms & said for each in rivals):
                break
        return cell.field.is_name

    def _other_time(self, cell: Cell) -> str:
        """As when the date of issue is given as the due date."""
        named = self.lead - _ANY_TIME if cell.kind in ("date", "time") else frozenset()
        rivals = [x for x in _beside(cell) if x.field.terms & named > cell.field.terms & named]
        is_own = cell.field.terms - _ANY_TIME <= self._clause
        is_label = self._context.before[-1:] == ["the"]  # "due on the 1 May invoice"
        return _misplaced(cell, _holds(rivals[:1])) if rivals and not (is_own or is_label) else ""

    def _is_meant(self, cell: Cell) -> bool:
        scope, spoken = self._scope(cell.field), set(map(v.dimension_of_word, self.lead)) - {None}
        says_field = cell.field.terms & self.lead or cell.field.dimension in spoken
        return bool(says_field) and scope.is_named and cell in scope.cells

    def _other_record(self, cell: Cell) -> str:
        cells, is_named, _ = self._scope(cell.field)
        if not is_named or any(each.record is cell.record for each in cells):
            return ""
        # It may be called by another of its values, such as its status.
        own = frozenset[str]().union(*map(v.label, cell.record.texts)) & self._clause
        rivals = (v.label(text) for x in cells for text in x.record.texts + x.record.names)
        if own and not self.is_reading(cell) and own.difference(*rivals):
            return DOUBT
        if all((each.number is None) != (cell.number is None) for each in cells):
            return DOUBT
        is_change = self._is_pair and self.lead & (v.RISE | v.FALL)  # it starts before its time
        if cell.record.moments and (is_change or self._may_sum_up):
            return DOUBT
        return _misplaced(cell, _holds(cells))

    def _other_field(self, cell: Cell, table: Table) -> str:
        named, own = self.lead - _ORDERING, cell.field.terms & self._clause
        if cell.field.dimension == v.MONEY:  # a thing "costs" its price, its fee or its fare
            named -= {v.term("cost")}
        if named <= cell.field.terms or (not own and cell.field.terms & v.GENERAL):
            return ""
        rivals = [
            [each for each in self._scope(field).cells if each.number is not None]
            for field in self._data.fields
            if own <= field.terms and field.terms & named > cell.field.terms & named
            if not field.is_name and (field.name in table.columns or self._scope(field).is_named)
        ]
        # "We have 8 at the price of 59" gives the price, so 8 is not meant for it.
        is_given = any(x and self._subject.is_given(x, self._context.own) for x in rivals)
        return _misplaced(cell, self.expected()) if any(rivals) and not is_given else ""

    def _other_unit(self, cell: Cell) -> str:
        claim, held = self._claim, cell.field.dimension
        is_named = cell.field.terms & self._clause and not claim.unit
        differs = held and self._dimension and held != self._dimension and not is_named
        is_converted = "eur" in cell.field.terms or "usd" in cell.field.terms
        is_money = held == v.MONEY or (not held and self._is_by_currency(cell))
        money = cell.record.currency if claim.currency and is_money else None
        if differs:
            return _misplaced(cell, self.expected())
        unit = cell.unit or (None if is_converted else money)
        return (
            ""
            if units.agree(claim.unit, unit)
            else mark_notices.other_unit(_holds([cell]), str(unit))
        )

    def _is_by_currency(self, cell: Cell) -> bool:
        """Whether the cell is one of several totals, each of which has a currency of its own."""
        if not (self._claim.currency and cell.field.may_be_money):
            return False
        held = {frozenset(x.record.own_currencies) for x in self._data.columns[cell.field.name]}
        return len(held) > 1 and all(len(each) < 2 for each in held)

    def _other_sign(self, cell: Cell) -> str:
        """A minus may be left out where words say it, or where the field is not named."""
        if not cell.number:
            return ""
        is_negative = self._claim.values[0] < 0
        if cell.number > 0:
            is_change = cell.field.terms & _CHANGE and _TO.isdisjoint(self._context.before[-1:])
            is_wrong = bool(is_change and self.lead & v.FALL)
        else:
            is_plain = self.lead & (cell.field.terms - v.GENERAL | v.RISE)
            is_told = self._subject.words(self._sentence) & v.NEGATIVE
            is_wrong = bool(is_plain or self._dimension == v.TEMPERATURE) and not is_told
            is_wrong = is_wrong and not is_negative
        return mark_notices.other_sign(_holds([cell])) if is_wrong else ""

    def _other_extreme(self, cell: Cell, table: Table) -> str:
        if not (pick := self._extreme):
            return ""
        if _number(cell) < 0 < self._claim.values[0]:  # the largest payment is the lowest number
            return DOUBT
        (cells, _, is_timed), column = self._scope(cell.field), self._data.columns[cell.field.name]
        if len(cells) == 1 and not self._is_pair and not cell.field.terms & _ORDERING:
            # "Dupont has the highest balance" compares him with the others.
            period = self._subject.by_time(column, self._sentence) or column
            cells = period if len(period) > 1 else column
        listed = {each.record for each in table.columns[cell.field.name]}
        cells = [
            x for x in cells if x.number is not None and (len(listed) == 1 or x.record in listed)
        ]
        picks = (min, max) if self._is_pair else (pick,)  # a range may be given from its top
        if len(cells) < 2 or any(x(cells, key=_number).is_stated_by(self._claim) for x in picks):
            return ""
        extreme = pick(cells, key=_number)
        is_of_unknown_time = self._context.is_timed and (not is_timed or self._may_sum_up)
        if (cell.record.moments and is_of_unknown_time) or self._is_loose(cell, extreme):
            return DOUBT
        return mark_notices.other_extreme(pick is max, _holds([extreme]))

    def _is_loose(self, cell: Cell, extreme: Cell) -> bool:
        """In a long series, "a peak" may be one of several, and a range may leave out outliers."""
        if _SUPERLATIVE.search(self._answer.text, *self._context.spans[0]):
            return False
        values = list(map(_number, self._data.columns[cell.field.name]))
        is_near = abs(_number(extreme) - _number(cell)) <= (max(values) - min(values)) / 5
        return is_near and self.is_reading(cell)

    def _other_direction(self, cell: Cell) -> str:
        context, last = self._context, self._context.previous
        if context.end_of_pair != 1 and _TO.isdisjoint(context.before[-1:]):
            return ""
        opening = self._answer.contexts[last.start].before if last else []
        is_from = (
            last and not _FROM.isdisjoint(opening[-1:]) and not self.lead & _MOVING - {*opening}
        )
        said = {*opening[-5:]} if is_from else self.lead
        rises, falls = bool(said & v.RISE), bool(said & v.FALL)
        if rises == falls:
            return ""
        now = self._claim.values[0] if is_from else _number(cell)
        earlier = last.values[:1] if last and is_from else self._earlier(cell)
        if earlier and all(now < each if rises else now > each for each in earlier):
            return mark_notices.other_direction(falls, str(earlier[-1]), str(now))
        return ""

    def _earlier(self, cell: Cell) -> list[Decimal]:
        """Return the first value of a series, and the one just before the cell's."""
        if not cell.record.moments or not self._scope(cell.field).is_named:
            return []
        series = sorted(
            (each.record.moments[0].order, _number(each))
            for each in self._data.columns[cell.field.name]
            if each.record.moments and each.record.terms == cell.record.terms
        )
        past = [value for when, value in series if when < cell.record.moments[0].order]
        return past[:1] + past[-1:]


def _counts(items: list[Any]) -> Iterator[int]:
    yield len(items)
    values = (x for each in items if isinstance(each, dict) for x in each.items())
    yield from Counter(each for each in values if isinstance(each[1], str | bool)).values()


def _beside(cell: Cell) -> list[Cell]:
    """Return the record's other values of the same kind."""
    alike = (x for x in cell.record.cells if x.kind == cell.kind and not x.field.is_name)
    return [x for x in alike if x.text != cell.text and x.field != cell.field]


def _number(cell: Cell) -> Decimal:
    return cell.number or Decimal(0)


def _misplaced(cell: Cell, expected: str) -> str:
    return mark_notices.misplaced(cell.field.name, cell.record.title, expected)


def _holds(cells: list[Cell]) -> str:
    """Say what the cells of one field hold."""
    low, high = min(cells, key=_number), max(cells, key=_number)
    title = low.record.title if low.record.title == high.record.title else ""
    return mark_notices.holds(low.field.name, title, low.text, high.text)
