"""Narrowing the cells of a field to those of the record and the time that an answer names.

Words that name nothing narrow nothing, so a sentence that is not understood contradicts no cell.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from handrail.grounding import vocabulary as v
from handrail.grounding.clauses import Answer, Span
from handrail.grounding.mentions import Mention
from handrail.grounding.tables import Cell, Field, Moment, Record, Table

_SPANNING = v.terms("from between through to du entre au")


class Scope(NamedTuple):
    cells: list[Cell]
    is_named: bool
    """Whether the answer names these records, or their time."""
    is_timed: bool


class Data:
    """The cells of several results, newest first. Fields of the same name make one column."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.columns: dict[str, list[Cell]] = defaultdict(list)
        for table in tables:
            for name, cells in table.columns.items():
                self.columns[name] += cells
        self.fields = [cells[0].field for cells in self.columns.values()]
        self.field_terms = frozenset[str]().union(*(each.terms for each in self.fields))
        self.name_terms = frozenset[str]().union(*(each.name_terms for each in tables))
        self._moments: dict[Moment, set[Moment]] = {}

    def holding(self, claim: Mention) -> Iterator[tuple[Table, Cell]]:
        return ((table, cell) for table in self.tables for cell in table.holding(claim))

    def moments_at(self, wanted: Moment) -> set[Moment]:
        """Return the times that share some part with `wanted`, and differ from it in none."""
        if wanted not in self._moments:
            given = [(at, part) for at, part in enumerate(wanted) if part is not None]
            found = [x for table in self.tables for x in table.moments]
            for at, part in given:
                found = [each for each in found if each[at] == part or each[at] is None]
            self._moments[wanted] = {x for x in found if any(x[at] is not None for at, _ in given)}
        return self._moments[wanted]


class Subject:
    """What the words around one figure say that it is about."""

    def __init__(self, data: Data, answer: Answer, claim: Mention) -> None:
        self._data, self._answer, self._claim = data, answer, claim
        self._context = answer.contexts[claim.start]
        self._scopes: dict[str, Scope] = {}
        self._words: dict[Span, set[str]] = {}

    def words(self, span: Span) -> set[str]:
        if span not in self._words:
            self._words[span] = self._answer.names(span, self._claim)
        return self._words[span]

    def scope(self, field: Field) -> Scope:
        if field.name not in self._scopes:
            cells = self._data.columns[field.name]
            found = self._narrowed(cells, self._context.spans, self._by_name)
            timed: list[Cell] = []
            if self._claim.kind in ("number", "amount") and any(x.record.moments for x in cells):
                timed = self._narrowed(found or cells, self._context.timing, self.by_time)
            self._scopes[field.name] = Scope(
                timed or found or cells, bool(timed or found), bool(timed)
            )
        return self._scopes[field.name]

    def is_given(self, cells: list[Cell], span: Span) -> bool:
        """Whether other figures give these values, so that this one is about something else."""
        others = [each for each in self._answer.figures(span) if each is not self._claim]
        return all(any(map(cell.is_stated_by, others)) for cell in cells)

    def _narrowed(
        self,
        cells: list[Cell],
        spans: Sequence[Span],
        by: Callable[[list[Cell], Span], list[Cell] | None],
    ) -> list[Cell]:
        """The nearest words that name any of the cells decide. Empty if there are none."""
        named: list[Cell] = []
        for at, span in enumerate(spans):
            found = by(cells, span)
            if found is None or (at and 0 < len(found) < len(cells) and self.is_given(found, span)):
                break
            if named and at > 1:
                break
            named = found or named
            # A name that all the records share, such as their city's, leaves the sentence to say.
            is_shared = not at and len(found) == len(cells) and by == self._by_name
            if found and not (
                is_shared and len({x.record.terms & self.words(span) for x in found}) == 1
            ):
                break
        return named

    def _by_name(self, cells: list[Cell], span: Span) -> list[Cell] | None:
        """Given "Jean Dupont", that record is a better match than Marie Dupont's."""
        if not self._data.name_terms:
            return []
        if not v.OTHER.isdisjoint(self.words(span)):
            return None
        if not (said := self.words(span) & self._data.name_terms - self._data.field_terms):
            return []
        matches = [cell.record.terms & said for cell in cells]
        kinds = set(filter(None, matches))
        best = {each for each in kinds if not any(each < other for other in kinds)}
        return [
            cell
            for cell, match in zip(cells, matches, strict=True)
            if match in best or (match and _is_named_in_full(cell.record, said))
        ]

    def by_time(self, cells: list[Cell], span: Span) -> list[Cell] | None:
        """Return None if the words give a time that cannot be found, or that has no end."""
        if not (moments := self._answer.moments(span)):
            return []
        if self.words(span) & v.OPEN_ENDED:
            return None
        for wanted in [x for x in moments if not x.clock], [x for x in moments if x.clock]:
            if not wanted:
                continue
            hits = list(map(self._data.moments_at, wanted))
            if not all(hits):
                return None
            chosen = set[Moment]().union(*hits)
            if len(wanted) > 1 and self.words(span) & _SPANNING:
                first, last = min(x.order for x in chosen), max(x.order for x in chosen)
                known = (x for table in self._data.tables for x in table.moments)
                chosen = {each for each in known if first <= each.order <= last}
            cells = [cell for cell in cells if not chosen.isdisjoint(cell.record.moments)]
        return cells or None


def _is_named_in_full(record: Record, said: set[str]) -> bool:
    return any(name and name <= said for name in map(v.label, record.names))
