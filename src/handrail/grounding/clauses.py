"""What an answer says about each of its figures: the words of its clause, sentence and headings."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from handrail.grounding import calendar, units
from handrail.grounding.mentions import Mention
from handrail.grounding.tables import Moment
from handrail.grounding.vocabulary import OPEN_ENDED, term, terms
from handrail.text.words import folded

Span = tuple[int, int]

_REACH = 600
"""How far from a figure, in characters, words still count. It keeps the work linear."""
_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,:]\d+)*")
_SENTENCE_END = re.compile(
    r"(?<!\s[A-Z])(?<!^[A-Z])(?<!\b[MDS][rst])(?<!Mrs)(?<!\bvs)[.!?]\**\s+(?=[^\sa-z\d])"
)
_BREAK = re.compile(
    r"[,;—]|\((?![^()\d]{1,60}\))|\s[-–+]\s"  # words in brackets stay with the figure before them
    r"|\b(?:and|but|while|whereas|with|to|then|than|or|versus|vs"
    r"|et|mais|tandis|avec|contre|puis|ou)\b"
)
_ASIDE = re.compile(r", (?:with|and|but|while|avec|et|mais)\b")
_JOINED = re.compile(r"[^,;.\d]{0,22}?(?:\b(to|à|and|et)|[-–])\s?(?:about |around )?")
_ITEM = re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)])\s")
_HEADING = re.compile(r"\s*(?:(#+)\s.*|\*\*[^*]*\*\*:?\s*|.*:\**\s*)")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_WEEKDAYS = """monday lundi tuesday mardi wednesday mercredi thursday jeudi friday vendredi
    saturday samedi sunday dimanche"""
_WEEKDAY = {term(name): at // 2 for at, name in enumerate(_WEEKDAYS.split())}
_WORD_BEFORE = re.compile(r"\b([^\W\d]{5,9}),? (?:the )?\(?$")
_TIMES = {*_WEEKDAY} | terms(
    "today tomorrow tonight morning afternoon evening night first third fourth fifth last"
)
_PRONOUNS = terms("he she it his her its il elle son sa ses")
_SECOND = re.compile(r"(?i)\bthe second\b")  # and not the unit
_NEW_TOPIC = re.compile(
    r"(?i)\b(?:overall|week|days|period|later|then|next|following|ensuite|semaine|jours)\b"
)


@dataclass
class Context:
    """The surroundings of one figure."""

    spans: list[Span]
    """Its clause first, then its sentence, then each heading above it, from the nearest."""
    before: list[str]
    """The terms that lead up to it. In a table, they are those of its column's header."""
    after: list[str]
    own: Span = (0, 0)
    """Its clause, or its cell of a table."""
    timing: list[Span] = field(default_factory=list)
    """Where its time may be given. The date of a later clause is not its own."""
    is_timed: bool = False
    """Whether its sentence speaks of some time, even one that the data does not have."""
    previous: Mention | None = None
    """The quantity before it in its sentence."""
    end_of_pair: int | None = None
    """0 for the 5 and 1 for the 8, in "from 5 to 8"."""


@dataclass
class _Line:
    start: int
    depth: float


class Answer:
    def __init__(self, text: str, figures: Sequence[Mention]) -> None:
        self.text, self._figures = text, figures
        self._figure_starts = [each.start for each in figures]
        found = list(_WORD.finditer(text))
        self._starts = [each.start() for each in found]
        self._terms = [term(each[0]) for each in found]
        self._moments: dict[Span, list[Moment]] = {}

    @functools.cached_property
    def contexts(self) -> dict[int, Context]:
        """By the position at which the figure starts."""
        return dict(self._read_lines())

    def terms(self, start: int, end: int) -> list[str]:
        first, last = (bisect.bisect_left(self._starts, at) for at in (start, end))
        return self._terms[first:last]

    def starts_of(self, wanted: frozenset[str]) -> list[int]:
        return [at for at, word in zip(self._starts, self._terms, strict=True) if word in wanted]

    def names(self, span: Span, besides: Mention) -> set[str]:
        """The terms that may name a record. A figure does not name its own."""
        found: set[str] = set()
        for part in (span[0], min(span[1], besides.start)), (max(span[0], besides.end), span[1]):
            said = self.terms(*part)
            found.update(said, (a + b for a, b in itertools.pairwise(said) if b.isdigit()))
        return found

    def figures(self, span: Span) -> Sequence[Mention]:
        first, last = (bisect.bisect_left(self._figure_starts, at) for at in span)
        return self._figures[first:last]

    def moments(self, span: Span) -> list[Moment]:
        if span not in self._moments:
            self._moments[span] = self._moments_in(span)
        return self._moments[span]

    def _moments_in(self, span: Span) -> list[Moment]:
        found = [x for each in self.figures(span) for x in self._moments_of(each)]
        months = calendar.months_in(folded(self.text[span[0] : span[1]]))
        found += [Moment(month=x) for x in months - {each.month for each in found}]
        if not any(each.day for each in found):
            found += [Moment(weekday=_WEEKDAY[x]) for x in self.terms(*span) if x in _WEEKDAY]
        return found

    def weekdays(self) -> Iterator[tuple[Span, int, list[Moment]]]:
        """Yield each weekday that stands just before a date, and the readings of that date."""
        for figure in self._figures:
            if figure.kind == "date" or figure.unit == units.DAY:
                found = _WORD_BEFORE.search(self.text, max(0, figure.start - 20), figure.start)
                if found and (weekday := _WEEKDAY.get(term(found[1]))) is not None:
                    yield found.span(1), weekday, self._moments_of(figure)

    def time_of(self, figure: Mention) -> Span:
        """Return where the time that a figure is given for stands, or else the figure's clause."""
        context = self.contexts[figure.start]
        given = (x for span in context.timing for x in self.figures(span) if self._moments_of(x))
        return next(((x.start, x.end) for x in given), context.own)

    def is_time(self, figure: Mention) -> bool:
        """Whether a number is a year or a day, which says when and not how much."""
        return figure.kind == "number" and bool(self._moments_of(figure))

    def _moments_of(self, figure: Mention) -> list[Moment]:
        if figure.kind == "date":
            return [Moment(each.year, each.month, each.day) for each in figure.readings]
        if figure.kind == "time":
            return [Moment(clock=each[:2]) for each in figure.readings]
        if figure.unit == units.DAY:
            return [Moment(day=int(figure.values[0]))]
        is_year = not figure.unit and _YEAR.fullmatch(self.text, figure.start, figure.end)
        return [Moment(int(figure.values[0]))] if is_year else []

    def _read_lines(self) -> Iterator[tuple[int, Context]]:
        above: list[_Line] = []
        header: list[Span] = []
        for line in re.finditer(r"[^\n]+", self.text):
            item, heading = _ITEM.match(line[0]), _HEADING.fullmatch(line[0][:_REACH])
            # A heading governs what follows it, and a list item the items indented below it.
            depth = len(item[1]) if item else len(heading[1] or "#" * 9) - 20 if heading else -1
            is_row = line[0].lstrip().startswith("|")
            while above and above[-1].depth >= (0 if is_row else depth if item or heading else -11):
                above.pop()
            outer = [(max(x.start, line.start() - _REACH), line.start()) for x in above[:-4:-1]]
            if is_row:
                cells = [x.span() for x in re.compile(r"[^|]+").finditer(self.text, *line.span())]
                header = header or cells
                if not cells:
                    continue
                yield from self._read_row(cells, header, outer)
                continue
            header = []
            yield from self._read_paragraph(line.span(), outer)
            if item or heading:
                above.append(_Line(line.start(), depth))

    def _read_row(
        self, cells: list[Span], header: list[Span], outer: list[Span]
    ) -> Iterator[tuple[int, Context]]:
        row = cells[0][0], min(cells[-1][1], cells[0][0] + _REACH)
        for cell, column in zip(cells, header, strict=False):
            lead = self.terms(*column) + (self.terms(*cells[0]) if cell != cells[0] else [])
            spans = [row, column, *outer]
            for figure in self.figures(cell):
                before = lead[-20:] + self.terms(max(cell[0], figure.start - 80), figure.start)
                yield figure.start, Context(spans, before, [], cell, spans)

    def _read_paragraph(self, line: Span, outer: list[Span]) -> Iterator[tuple[int, Context]]:
        ends = [each.end() for each in _SENTENCE_END.finditer(self.text, *line)]
        opening, last = None, None
        for sentence in itertools.pairwise([line[0], *ends, line[1]]):
            said, figures = self.terms(*sentence), self.figures(sentence)
            dated = [each for each in figures if self._moments_of(each)]
            if self.moments(sentence) or _NEW_TOPIC.search(self.text, *sentence):
                opening = None
            is_timed = bool(
                self.moments(sentence) or _SECOND.search(self.text, *sentence)
            ) or not _TIMES.isdisjoint(said)
            referred: list[Span] = [last] if last and said and said[0] in _PRONOUNS else []
            quantities = [x for x in figures if x.kind in ("number", "amount")]
            quantities = [x for x in quantities if not self._moments_of(x)]
            for figure, context in self._clauses(sentence, figures, quantities):
                near = (_near(each, figure) for each in (sentence, *referred))
                start, end = _near(sentence, figure)
                lead_in = start, quantities[0].start if quantities else end
                if not is_timed or len(self.moments((start, figure.start))) == len(
                    self.moments(lead_in)
                ):
                    context.timing = [lead_in, *filter(None, [opening]), *outer]
                context.is_timed = bool(opening) or is_timed
                context.own = context.spans[0]
                context.timing.insert(
                    0, self._own_time(figure, context.own) if is_timed else context.own
                )
                context.spans += [*near, *outer]
                yield figure.start, context
            if len(dated) == 1 and len(self.terms(sentence[0], dated[0].start)) < 3:
                opening = dated[0].start, dated[0].end
            last = (last[0], sentence[1]) if last and referred else sentence

    def _own_time(self, figure: Mention, clause: Span) -> Span:
        """Leave out "..., with rain on Monday", and the start of "since May, ... 12 in June"."""
        aside = _ASIDE.search(self.text, figure.end, clause[1])
        after = figure.end, aside.start() if aside else clause[1]
        is_open = not OPEN_ENDED.isdisjoint(self.terms(clause[0], figure.start))
        return after if is_open and self.moments(after) else (clause[0], after[1])

    def _clauses(
        self, sentence: Span, figures: Sequence[Mention], quantities: list[Mention]
    ) -> Iterator[tuple[Mention, Context]]:
        """Words between the first and last break that part two quantities count for both."""
        contexts: list[Context] = []
        clause = [*sentence]
        clauses = [clause]
        for last, figure in zip([None, *quantities], quantities, strict=False):
            start = max(last.end if last else sentence[0], figure.start - _REACH)
            following = re.split(r"[,;:.()]", self.text[figure.end : figure.end + 30])[0]
            after = self.terms(figure.end, min(sentence[1], figure.end + len(following)))
            context = Context([], self.terms(start, figure.start), after, previous=last)
            joined = last and _JOINED.fullmatch(self.text, start, figure.start)
            if joined and len(context.before) < 5 and _opens_pair(contexts[-1], joined[1]):
                contexts[-1].end_of_pair, context.end_of_pair = 0, 1
                context.before = contexts[-1].before
            elif last and (breaks := self._breaks(start, figure.start)):
                # In "lamp (0), chair (7)", the chair goes with the figure that it introduces.
                partings = [at for at in breaks if self.text[at] not in "( "] or breaks
                clause[1], clause = partings[-1], [breaks[0], sentence[1]]
                context.before = self.terms(breaks[0], figure.start)
            contexts.append(context)
            clauses.append(clause)
        for figure, context, (start, end) in zip(quantities, contexts, clauses[1:], strict=True):
            context.spans.append(_near((start, end), figure))
            yield figure, context
        counted = {each.start for each in quantities}
        for figure in (each for each in figures if each.start not in counted):
            start, end = _near(sentence, figure)
            yield figure, Context([(start, end)], self.terms(start, figure.start), [])

    def _breaks(self, start: int, end: int) -> list[int]:
        inside = self.figures((start, end))  # such as the comma in "May 3, 2021"
        found = (each.start() for each in _BREAK.finditer(self.text, start, end))
        return [at for at in found if not any(x.start <= at < x.end for x in inside)]


def _opens_pair(first: Context, joint: str | None) -> bool:
    return joint not in ("and", "et") or not terms("between entre").isdisjoint(first.before[-2:])


def _near(span: Span, figure: Mention) -> Span:
    return max(span[0], figure.start - _REACH), min(span[1], figure.end + _REACH)
