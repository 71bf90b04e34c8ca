"""Whether each figure stands in the results at the place that the answer gives it.

A figure is confirmed if a cell holds it and the answer names that cell's place. It is misplaced if
the answer contradicts every cell that holds it. Otherwise its place cannot be told.
"""

import datetime
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handrail.core.values import Figure
from handrail.grounding.clauses import Answer, Span
from handrail.grounding.mentions import Mention
from handrail.grounding.scopes import Data
from handrail.grounding.statements import DOUBT, Statement
from handrail.grounding.tables import Cell, Table
from handrail.grounding.trends import false_trends
from handrail.text import mark_notices

_MOST_HOLDERS = 200


class Verdict(NamedTuple):
    table: Table | None = None
    """A result that holds the figure, unless it is misplaced."""
    cell: Cell | None = None
    """Where it is confirmed."""
    reason: str = ""
    """Why it is misplaced."""


class Places:
    def __init__(self, tables: Sequence[Table], text: str, figures: Sequence[Mention]) -> None:
        self._data, self._answer = Data(tables), Answer(text, figures)
        self._statements: dict[int, Statement] = {}
        self._marked: set[tuple[Span, Span]] = set()

    def judge(self, claim: Mention) -> Verdict:
        holders = list(itertools.islice(self._data.holding(claim), _MOST_HOLDERS))
        if not holders or self._answer.is_time(claim) or not (said := self._statement(claim)):
            return Verdict(holders[0][0] if holders else None)
        against: list[tuple[str, Cell]] = []
        held, is_doubted = holders[0][0], len(holders) == _MOST_HOLDERS
        for table, cell in holders:
            reason = said.contradiction(cell, table)
            if not reason and said.names_place_of(cell):
                return Verdict(table, cell)
            if reason and reason != DOUBT:
                against.append((reason, cell))
            else:
                held, is_doubted = table, True
        if is_doubted or any(each.has_in_prose(claim) for each in self._data.tables):
            return Verdict(held)
        reason, cell = max(against, key=lambda each: len(each[1].field.terms & said.lead))
        if said.is_reading(cell):
            # A sentence that gives several readings for the wrong time has made one mistake.
            mistake = self._answer.time_of(claim), self._answer.contexts[claim.start].spans[1]
            if mistake in self._marked or said.is_rough(cell):
                return Verdict(held)
            self._marked.add(mistake)
        return Verdict(reason=reason)

    def miscount(self, claim: Mention) -> str:
        is_count = claim.kind == "number" and not claim.unit and claim.readings[0].step == 1
        has_lists = is_count and any(each.lists for each in self._data.tables)
        return said.miscount() if has_lists and (said := self._statement(claim)) else ""

    def row_counts(self, claim: Mention) -> Iterator[int]:
        """Yield how many rows each table has, and how many fit words such as "2 overdue"."""
        if not (context := self._answer.contexts.get(claim.start)):
            return
        lead = self._answer.terms(context.spans[1][0], claim.start)
        for table in self._data.tables:
            yield from (len(rows) for _, rows in table.lists)
            for said in map(frozenset, (context.after[:3], context.after, lead)):
                if (count := sum(each.is_named_in(said) for each in table.records)) > 1:
                    yield count

    def laundering(self, claim: Mention, operands: Sequence[Mention]) -> str:
        """Return a reason if the outcome of a calculation is given as one of the values in it."""
        held = [[cell for _, cell in self._data.holding(each)] for each in operands]
        said = self._statement(claim) if len(held) > 1 and all(held) else None
        return said.laundering(held) if said else ""

    def why_unsourced(self, claim: Mention) -> str:
        said = self._statement(claim) if claim.kind in ("number", "amount") else None
        return mark_notices.no_source(said.expected() if said else "")

    def wrong_words(self) -> Iterator[Figure]:
        """Yield each false trend, and each weekday that does not go with the date beside it."""
        yield from false_trends(self._data, self._answer)
        for (start, end), weekday, readings in self._answer.weekdays():
            days = {x[:4] for each in readings for x in self._data.moments_at(each)}
            for year, month, day, known in days if len(days) == 1 else ():
                if year and month and day and known not in (weekday, None):
                    reason = mark_notices.other_weekday(datetime.date(year, month, day))
                    yield Figure(self._answer.text[start:end], "date", start, end, reason=reason)

    def _statement(self, claim: Mention) -> Statement | None:
        at = claim.start
        if at not in self._statements and self._data.fields and at in self._answer.contexts:
            self._statements[at] = Statement(self._data, self._answer, claim)
        return self._statements.get(at)
