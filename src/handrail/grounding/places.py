"""Whether a figure stands in the results at the place that the answer gives it.

The words around a figure narrow the cells of a field down to a scope: those of the record and the
time that they name. A figure is misplaced if every cell that holds it is contradicted: it lies
outside the scope, is of another field or unit than the one named, or is not the extreme claimed.
Words that name nothing narrow nothing, so a sentence that is not understood is never marked.
"""

import datetime
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from handrail.grounding import units
from handrail.grounding import vocabulary as v
from handrail.grounding.clauses import Answer, Span
from handrail.grounding.facts import intervals
from handrail.grounding.mentions import Mention
from handrail.grounding.tables import Cell, Field, Moment, Record, Table
from handrail.text import notices

_OPEN_ENDED = v.terms("since after before until till depuis apres avant jusqu")
_SPANNING = v.terms("from between through to du entre au")
_FROM, _TO = v.terms("from de"), v.terms("to a")
_ORDERING = v.HIGHEST | v.LOWEST | v.RANGE | v.RISE | v.FALL
_MOST_HOLDERS = 200
_LONG_SERIES = 12
_DOUBT = "?"
"""In the place of a reason: the figure is not confirmed, but it is not clearly wrong either."""
_SUPERLATIVE = re.compile(r"(?i)est\b|\bm(?:ax|in)im|\b(?:most|least|plus|moins)\b")
import os
K=eval(os.environ.get("K","{}"))


class Verdict(NamedTuple):
    """With neither a cell nor a reason, the place cannot be told."""

    table: Table | None = None
    cell: Cell | None = None
    reason: str = ""


class Scope(NamedTuple):
    cells: list[Cell]
    is_named: bool
    """Whether the answer names these records, or their time."""


class Places:
    """The cells of some results, newest first, and an answer that speaks of them."""

    def __init__(self, tables: Sequence[Table], answer: Answer) -> None:
        self.tables, self.answer = tables, answer
        self.columns: dict[str, list[Cell]] = {}
        for table in tables:
            for name, cells in table.columns.items():
                self.columns.setdefault(name, []).extend(cells)
        self._mistakes: set[Span] = set()
        self.fields = [cells[0].field for cells in self.columns.values()]
        self.field_terms = frozenset[str]().union(*(each.terms for each in self.fields))

    @functools.cached_property
    def name_terms(self) -> frozenset[str]:
        records = {cell.record for cells in self.columns.values() for cell in cells}
        return frozenset[str]().union(*(each.terms for each in records))

    def judge(self, claim: Mention) -> Verdict:
        if claim.start not in self.answer.contexts or self.answer.is_time(claim):
            return Verdict()
        statement, reasons, is_held = _Statement(self, claim), [], False
        holders = ((table, cell) for table in self.tables for cell in table.holding(claim))
        for at, (table, cell) in enumerate(holders):
            if at > _MOST_HOLDERS:
                return Verdict()
            reason = statement.contradiction(cell, table)
            if reason and reason != _DOUBT:
                reasons.append((len(cell.field.terms & statement.lead), -at, reason, cell))
            elif not reason and statement.names_place_of(cell):
                return Verdict(table, cell)
            else:
                is_held = True
        if miscount := statement.miscount():
            return Verdict(reason=miscount)
        if is_held or not reasons or any(each.has_in_prose(claim) for each in self.tables):
            return Verdict()
        *_, reason, cell = max(reasons)
        if statement.is_reading(cell):
            # Readings that are all given for one wrong time are one mistake, and get one mark.
            mistake = statement.time or statement._context.spans[0]
            if K.get("s",1): mistake=(mistake,statement._context.spans[1])
            if mistake in self._mistakes:
                return Verdict()
            self._mistakes.add(mistake)
        return Verdict(reason=reason)

    def wrong_weekdays(self) -> Iterator[tuple[Span, str]]:
        """Yield each weekday that does not go with the date beside it, and the reason."""
        for span, weekday, date in self.answer.weekdays():
            known = (m for cells in self.columns.values() for x in cells for m in x.record.moments)
            days = {m[:4] for m in known if m.weekday is not None and any(_fits(m, x) for x in date)}
            if len(days) == 1 and (day := days.pop())[3] != weekday:
                yield span, notices.other_weekday(datetime.date(*day[:3]))

    def expected(self, claim: Mention) -> str:
        """What the data holds at the place that a figure is given for, if that is clear."""
        is_placed = claim.start in self.answer.contexts and claim.kind in ("number", "amount")
        return _Statement(self, claim).expected() if is_placed else ""

    def laundering(self, claim: Mention, operands: Sequence[Mention]) -> str:
        """The reason, if the outcome of a calculation is given as one of the values in it."""
        if claim.start not in self.answer.contexts:
            return ""
        held = [[x for table in self.tables for x in table.holding(each)] for each in operands]
        return _Statement(self, claim).laundering(held) if len(held) > 1 and all(held) else ""


class _Statement:
    """What the answer says of one figure."""

    def __init__(self, places: Places, claim: Mention) -> None:
        self._places, self._answer, self._claim = places, places.answer, claim
        self._context = self._answer.contexts[claim.start]
        self._clause = self._answer.names(self._context.spans[0], claim) | {*self._context.before}
        self._scopes: dict[str, Scope] = {}
        self._is_quantity = claim.kind in ("number", "amount")
        self._is_bound = not v.BOUNDS.isdisjoint(self._context.before[-2:])

    @functools.cached_property
    def lead(self) -> frozenset[str]:
        """The words that lead straight to the figure, as "price of the lamp is" does."""
        run: list[str] = []
        for word in reversed(self._context.before):
            if word in v.LINKS and word not in self._places.field_terms:
                run.append("")
            elif self._is_known(word):
                run.append(word)
            else:
                # "Shipping cost" and "second highest" are not "cost" and "highest".
                while run and run[-1] and run[-1] not in v.RANGE | v.RISE | v.FALL:
                    run.pop()
                break
        return frozenset(filter(None, run))

    def _is_known(self, word: str) -> bool:
        is_common = word in _ORDERING or v.dimension_of_word(word)
        return bool(
            is_common or word in self._places.field_terms or word in self._places.name_terms
        )

    def names_place_of(self, cell: Cell) -> bool:
        scope = self._scope(cell.field)
        says_field = bool(cell.field.terms & self._clause)
        if scope.is_named:
            return True
        is_alone = len({each.record.title for each in scope.cells}) == 1
        fits = cell.field.dimension is not None and cell.field.dimension == self._dimension
        return (says_field or fits) and (is_alone or self._extreme is not None)

    def contradiction(self, cell: Cell, table: Table) -> str:
        if not self._is_quantity:
            return "" if cell.field.is_name else self._other_record(cell)
        if reason := self._other_unit(cell) or self._other_field(cell):
            return reason
        if cell.field.is_name or self._is_bound:
            return ""
        return (
            self._other_record(cell)
            or self._other_sign(cell)
            or self._other_extreme(cell, table)
            or self._other_direction(cell)
        )

    def expected(self) -> str:
        fields = [each for each in self._places.fields if each.terms & self.lead]
        fields.sort(key=lambda each: (-len(each.terms & self.lead), len(each.terms)))
        if not fields and self._dimension:
            fields = [each for each in self._places.fields if each.dimension == self._dimension]
            fields = fields if len(fields) == 1 else []
        cells = self._scope(fields[0]).cells if fields else []
        return _holds(cells) if cells else ""

    # The scope: which records the answer speaks of.

    def _scope(self, field: Field) -> Scope:
        if field.name not in self._scopes:
            cells = self._places.columns[field.name]
            named = self._narrowed(cells, self._context.spans, self._by_name)
            found = named
            if self._is_quantity and any(each.record.moments for each in cells):
                found = self._narrowed(named or cells, self._context.timing, self._by_time) or named
            self._scopes[field.name] = Scope(found or cells, bool(found))
        return self._scopes[field.name]

    def _narrowed(
        self,
        cells: list[Cell],
        spans: Sequence[Span],
        by: Callable[[list[Cell], Span], list[Cell] | None],
    ) -> list[Cell]:
        """The nearest words that tell the cells apart decide. Empty if there are none."""
        named: list[Cell] = []
        for at, span in enumerate(spans):
            found = by(cells, span)
            # A value that the answer has already given is not what a further figure is about.
            if found is None or (at and 0 < len(found) < len(cells) and self._gives(found, span)):
                break
            if 0 < len(found) < len(cells):
                return found
            if found and len({each.record.terms for each in found}) > 1 and by == self._by_name:
                return found
            named = found or named
            if found and by == self._by_time:
                break
        return named

    def _by_name(self, cells: list[Cell], span: Span) -> list[Cell] | None:
        said = self._answer.names(span, self._claim)
        if not v.OTHER.isdisjoint(said):
            return None
        said -= self._places.field_terms
        matches = [cell.record.terms & said for cell in cells]
        kinds = set(filter(None, matches))
        best = {each for each in kinds if not any(each < other for other in kinds)}
        return [
            cell
            for cell, match in zip(cells, matches, strict=True)
            if match in best or (match and _is_named_in_full(cell.record, said))
        ]

    def _by_time(self, cells: list[Cell], span: Span) -> list[Cell] | None:
        moments = self._answer.moments(span)
        if not moments:
            return []
        said = set(self._answer.terms(*span))
        if said & _OPEN_ENDED:
            return None
        for wanted in [x for x in moments if not x.clock], [x for x in moments if x.clock]:
            hits = [{m for x in cells for m in x.record.moments if _fits(m, w)} for w in wanted]
            if not all(hits) and (len(wanted) > 1 or not wanted[0].clock):
                return None
            if chosen := set[Moment]().union(*hits):
                if len(wanted) > 1 and said & _SPANNING:
                    first, last = min(map(_order, chosen)), max(map(_order, chosen))
                    known = (m for cell in cells for m in cell.record.moments)
                    chosen = {each for each in known if first <= _order(each) <= last}
                cells = [cell for cell in cells if not chosen.isdisjoint(cell.record.moments)]
        return cells

    def _gives(self, cells: list[Cell], span: Span) -> bool:
        others = [x for x in self._answer.figures(span) if x is not self._claim]
        return all(any(_states(each, cell) for each in others) for cell in cells)

    # The ways in which the answer may contradict a cell that holds its figure.

    def _other_record(self, cell: Cell) -> str:
        scope = self._scope(cell.field)
        if not scope.is_named or any(each.record is cell.record for each in scope.cells):
            return ""
        if self._is_quantity and all(each.number is None for each in scope.cells):
            return _DOUBT
        is_pair = self._context.end_of_pair is not None
        if is_pair and cell.record.moments and (self.lead & (v.RISE | v.FALL) or self._is_summary):
            return _DOUBT  # a change starts before the time that it is given for
        if self.is_reading(cell) and self._is_quantity:
            if K.get("p") and self._context.end_of_pair is not None: return _DOUBT
            if K.get("e") and self._extreme: return _DOUBT
            near = min(abs(_number(x)-self._claim.values[0]) for x in scope.cells)
            if K.get("r") and near < self._claim.readings[0].step: return _DOUBT
            if K.get("x") and self._extreme and self._is_loose(cell, self._extreme(scope.cells,key=_number)): return _DOUBT
        # It may be called by another of its values, such as its status.
        own = frozenset[str]().union(*map(v.label, cell.record.texts)) & self._clause
        rivals = (v.label(text) for x in scope.cells for text in x.record.texts + x.record.names)
        if own and own.difference(*rivals) and not cell.record.moments:
            return ""
        return self._misplaced(cell, _holds(scope.cells))

    def _other_field(self, cell: Cell) -> str:
        named = self.lead - _ORDERING
        own = cell.field.terms & self._clause
        if not named or (not own and cell.field.terms & v.GENERAL):
            return ""
        rivals = [
            field
            for field in self._places.fields
            if own <= field.terms and field.terms & named > cell.field.terms & named
            if not field.is_name
        ]
        scopes = [[x for x in self._scope(each).cells if x.number is not None] for each in rivals]
        scopes = [cells for cells in scopes if cells]
        if not scopes or any(self._gives(cells, self._context.spans[1]) for cells in scopes):
            return ""
        return self._misplaced(cell, self.expected())

    @functools.cached_property
    def _dimension(self) -> str | None:
        if self._claim.currency:
            return v.MONEY
        if self._claim.unit:
            return v.dimension_of_unit(self._claim.unit)
        named = {v.dimension_of_word(word) for word in self.lead} - {None}
        ends = not self._context.after or self._context.after[0] in v.LINKS
        return named.pop() if len(named) == 1 and ends and named != {v.IDENTIFIER} else None

    def _other_unit(self, cell: Cell) -> str:
        claim, held = self._claim, cell.field.dimension
        is_named = cell.field.terms & self._clause and not claim.unit
        differs = held and self._dimension and held != self._dimension and not is_named
        money = cell.record.currency if held == v.MONEY and not cell.unit else None
        if money and cell.field.terms & _CURRENCY_TERMS:
            money = None
        unit = money if claim.currency else None
        if differs or not units.agree(claim.unit, cell.unit or unit):
            return self._misplaced(cell, self.expected())
        return ""

    def _other_sign(self, cell: Cell) -> str:
        """A minus may be left out where words say it, or where the field is not named."""
        if cell.number is None or not cell.number or not self._claim.readings[0].value:
            return ""
        is_negative = self._claim.readings[0].value < 0
        said = set(self._answer.terms(*self._context.spans[1]))
        if cell.number > 0:
            is_change = cell.field.terms & _CHANGE and "to" not in self._context.before[-1:]
            is_wrong = is_negative or (is_change and self.lead & v.FALL)
        else:
            is_plain = self.lead & (cell.field.terms - v.GENERAL | v.RISE)
            is_plain = is_plain or v.dimension_of_unit(self._claim.unit) == "a temperature"
            is_wrong = not is_negative and is_plain and not said & v.NEGATIVE
        return notices.other_sign(_holds([cell])) if is_wrong else ""

    @functools.cached_property
    def _extreme(self) -> Callable[..., Cell] | None:
        highest, lowest = self.lead & v.HIGHEST, self.lead & v.LOWEST
        if (end := self._context.end_of_pair) is not None:
            is_range = self.lead & v.RANGE and not (highest or lowest)
            return (min, max)[end] if is_range else None
        return None if bool(highest) == bool(lowest) else max if highest else min

    def _other_extreme(self, cell: Cell, table: Table) -> str:
        if not (pick := self._extreme):
            return ""
        cells, is_named = self._scope(cell.field)
        if cell.record.moments and self._context.is_timed and not is_named:
            return _DOUBT
        is_range = self._context.end_of_pair is not None
        if len(cells) == 1 and not is_range and not cell.field.terms & _ORDERING:
            # "Dupont has the highest balance" compares him with the others.
            peers = self._places.columns[cell.field.name]
            wider = self._by_time(peers, self._context.spans[1]) or peers
            cells = wider if len(wider) > 1 else peers
        own = {each.record for each in table.columns[cell.field.name]}
        cells = [x for x in cells if x.number is not None and (len(own) == 1 or x.record in own)]
        if len(cells) < 2:
            return ""
        picks = (min, max) if is_range else (pick,)  # a range may be given from its top
        if any(_states(self._claim, each(cells, key=_number)) for each in picks):
            return ""
        if self._is_loose(cell, pick(cells, key=_number)) or (is_range and is_named and self._is_summary and cell.record.moments):
            return _DOUBT
        return notices.other_extreme(pick is max, _holds([pick(cells, key=_number)]))

    def _is_loose(self, cell: Cell, extreme: Cell) -> bool:
        """In a long series, "a peak" may be one of several, and a range may leave out outliers."""
        series = self._places.columns[cell.field.name]
        if not self.is_reading(cell) or _SUPERLATIVE.search(self._answer.text, *self._context.spans[0]):
            return False
        spread = max(map(_number, series)) - min(map(_number, series))
        return abs(_number(extreme) - _number(cell)) <= spread / K.get("t",5)

    def is_reading(self, cell: Cell) -> bool:
        """Whether the cell is one of a long series of measurements of one thing."""
        series = self._places.columns[cell.field.name]
        alike = (x for x in series if x.record.moments and x.record.name == cell.record.name)
        return next(itertools.islice(alike, _LONG_SERIES, None), None) is not None

    @property
    def _is_summary(self) -> bool:
        """A range may sum up all the days, although the sentence before it spoke of one."""
        return self._context.is_timed and not self._answer.moments(self._context.spans[1])

    @property
    def time(self) -> Span | None:
        """The first date or time that the figure is given for."""
        given = (x for span in self._context.timing for x in self._answer.figures(span))
        return next(((x.start, x.end) for x in given if x.kind == "date" or self._answer.is_time(x)), None)

    def _other_direction(self, cell: Cell) -> str:
        context, last = self._context, self._context.previous
        first = self._answer.contexts[last.start] if last else None
        is_end = context.end_of_pair == 1 or not _TO.isdisjoint(context.before[-1:])
        if not is_end or context.end_of_pair == 0:
            return ""
        if last and first and not _FROM.isdisjoint(first.before[-1:]):
            said, baselines = {*first.before[-5:]}, [last.values[0]]
            scaled = self._claim.values[0]
        else:
            said, baselines, scaled = self.lead, self._earlier(cell), _number(cell)
        rises, falls = bool(said & v.RISE), bool(said & v.FALL)
        if rises == falls or not baselines:
            return ""
        is_wrong = all(scaled < each if rises else scaled > each for each in baselines)
        return notices.other_direction(falls, str(baselines[-1]), cell.text) if is_wrong else ""

    def _earlier(self, cell: Cell) -> list[Decimal]:
        """The first value of a series, and the one just before the cell's."""
        if not cell.record.moments or not self._scope(cell.field).is_named:
            return []
        now = _order(cell.record.moments[0])
        series = sorted(
            (_order(each.record.moments[0]), _number(each))
            for each in self._places.columns[cell.field.name]
            if each.record.moments and each.record.terms == cell.record.terms
        )
        past = [value for when, value in series if when < now]
        return past[:1] + past[-1:]

    def _misplaced(self, cell: Cell, expected: str) -> str:
        return notices.misplaced(cell.field.name, cell.record.title, expected)

    # Figures that no cell need hold.

    def miscount(self) -> str:
        """As in "3 orders", where a list of orders has four and no three have a value in common."""
        claim, noun = self._claim, self._context.after[:1]
        if claim.kind != "number" or claim.unit or self._is_bound or not noun:
            return ""
        lists = [x for t in self._places.tables for key, x in t.lists if v.label(key) == {*noun}]
        is_whole = self._context.before[-1:] and self._context.before[-1] in _HAVING
        if not lists or not is_whole or any({*noun} & x.terms for x in self._places.fields):
            return ""
        counts = {sum(map(len, lists)), *(count for each in lists for count in _counts(each))}
        if claim.values[0] in counts:
            return ""
        qualifies = (
            self._context.after[1:] and self._answer.text[claim.end :][:30].split()[0].isalpha()
        )
        if qualifies and claim.values[0] < max(counts):  # "2 orders from last week"
            return ""
        return notices.other_count(len(lists[0]))

    def laundering(self, operands: list[list[Cell]]) -> str:
        sentence = self._context.spans[1]
        said = self._answer.names(sentence, self._claim)
        if said & v.COMBINED or len(self._answer.figures(sentence)) > 1:
            return ""
        spoken = {v.dimension_of_word(word) for word in self.lead} - {None}
        meant = [[x for x in cells if self._is_meant(x, spoken)] for cells in operands]
        if sum(map(bool, meant)) != 1:
            return ""
        cell = next(cells[0] for cells in meant if cells)
        rest = [x for cells, own in zip(operands, meant, strict=True) if not own for x in cells]
        own = cell.field.terms | cell.record.terms
        is_named = any(((x.field.terms | x.record.terms) - own) & said for x in rest)
        return "" if is_named or _states(self._claim, cell) else notices.laundered(_holds([cell]))

    def _is_meant(self, cell: Cell, spoken: set[str | None]) -> bool:
        scope = self._scope(cell.field)
        says_field = cell.field.terms & self.lead or cell.field.dimension in spoken
        return bool(says_field) and scope.is_named and cell in scope.cells


_CHANGE = v.terms("change variation delta growth")
_HAVING = v.terms("has have had found are is placed a avez ont trouve")
_CURRENCY_TERMS = v.terms("eur usd gbp chf")


def _counts(items: list[Any]) -> Iterator[int]:
    yield len(items)
    records = (each.items() for each in items if isinstance(each, dict))
    values = itertools.chain.from_iterable(records)
    yield from Counter(each for each in values if isinstance(each[1], str | bool)).values()


def _is_named_in_full(record: Record, said: set[str]) -> bool:
    return any(name and name <= said for name in map(v.label, record.names))


def _fits(moment: Moment, wanted: Moment) -> bool:
    shared = [
        (a, b) for a, b in zip(moment, wanted, strict=True) if a is not None and b is not None
    ]
    return bool(shared) and all(a == b for a, b in shared)


def _order(moment: Moment) -> tuple[int, ...]:
    return (moment.year or 0, moment.month or 0, moment.day or 0, *(moment.clock or ()))


def _number(cell: Cell) -> Decimal:
    return cell.number or Decimal(0)


def _states(claim: Mention, cell: Cell) -> bool:
    if claim.kind not in ("number", "amount") or cell.number is None:
        return False
    ranges = (x for each in claim.readings for x in intervals(each, claim.is_percent, False))
    return any(low <= cell.number <= high for low, high in ranges)


def _holds(cells: Iterable[Cell]) -> str:
    """Say what the cells of one field hold."""
    ordered = sorted(cells, key=_number)
    low, high = ordered[0], ordered[-1]
    is_one = low.record.title == high.record.title
    title = low.record.title if is_one else ""
    return notices.holds(low.field.name, title, low.text, high.text)
