"""Everything that may vouch for a figure, and the tracing of a text against it."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from handrail.core.values import Figure, FigureSource, Schema
from handrail.grounding import conversions, markdown, units
from handrail.grounding.facts import Facts
from handrail.grounding.mentions import Mention, mentions
from handrail.grounding.notation import Notation, notation_of
from handrail.grounding.offsets import Offset, offsets_in
from handrail.grounding.sums import EarlierAnswer, Sums
from handrail.text import exact_json
from handrail.text.words import name_words

if TYPE_CHECKING:  # imported when they are first needed, since they load the stemmer
    from handrail.grounding.places import Places
    from handrail.grounding.tables import Table

_RECENT_ANSWERS = 10
_RECENT_SOURCES = 60
"""Places are sought in these alone, so that a turn's cost does not grow with the conversation."""
_DATA = ("result", "attached")
_UNIT_CONSTANTS = {7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600}
_ARITHMETIC = re.compile(
    r"[\d)%€]\s*(?:[*×÷^+/x]|\s-|-\s|of\b|de\b)\W*\d|\w\(\s*-?\d|^[-\d\s.,()%]+$"
)
_CALCULATION = re.compile(r"(?=.{1,500}?(?:[*×÷^+]| [-/] ))[-\d\s.,()%*×÷^+/]{3,500}")
# What comes before the decimal places in round(x, 2), with up to two levels of brackets in x.
_PLACES = re.compile(r"(?i)round ?\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+$")
# Parameters that say where to look, or how much to show. Nothing is computed from them.
_NAVIGATING = frozenset(
    """limit max maximum min top k page offset cursor index results timeout lat latitude lon lng
    longitude id precision decimals digits""".split()  # noqa: SIM905
)
# Parameters that choose what a lookup returns, and the words by which a tool says it is no lookup.
_SELECTING = frozenset(
    "n count size year month week weeks day days hours quarter zip postcode postal code".split()  # noqa: SIM905
)
_COMPUTING = re.compile(
    r"calc|comput|convert|estimat|interest|\b(?:add|sum|shift|date|days?|time|deadline|quote|cost)\b"
)
_DEFAULT = re.compile(
    r"(?i)\b(?:defaults?(?: value)?(?: is| to)?|par défaut) ?[:=]? ?(-?\d++(?:\.\d++)?+)"
    r"(?![.,\s]\d|\w|\s?(?:%|per ?cent|pour ?cent|thousand|mill|billion))"
)

Nature = Literal["computes", "reads", "acts"]
"""Any invented figure spoils what a call computes, and an invented operand what it reads. What an
action gives back, such as a reference, is real whatever went in."""


@dataclass
class Source:
    kind: FigureSource
    texts: list[str]
    call_id: str = ""
    tool: str = ""
    invented: list[str] = field(default_factory=list)
    """Figures that it only has from a model."""
    has_invented_date: bool = False
    usual: Notation | None = None
    """The notation of those texts that do not show their own."""
    arguments: dict[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def table(self) -> "Table":
        from handrail.grounding.tables import Table

        return Table(self.texts, self.arguments, self.usual)

    @functools.cached_property
    def operands(self) -> list[Mention]:
        """The numbers that went in, if this is the result of a calculation."""
        texts = [text for _, text in _leaves("", self.arguments)]
        if not (_COMPUTING.search(" ".join(name_words(self.tool))) or any(map(_is_sum, texts))):
            return []
        return [x for text in texts for x in mentions(text, "point") if x.kind == "number"]

    @functools.cached_property
    def facts(self) -> Facts:
        return Facts(self.texts, self.usual)

    @functools.cached_property
    def offsets(self) -> list[Offset]:
        return [x for text in self.texts for x in offsets_in(text, mentions(text))]

    @functools.cached_property
    def _echoes(self) -> list[Facts]:
        """In both notations, since the figures are kept without the words around them."""
        return [Facts(self.invented, "point"), Facts(self.invented, "comma")]

    def vouches_for(self, claim: Mention, is_argument: bool) -> bool:
        if self.has_invented_date and claim.kind == "date":
            return False
        is_held = self.facts.has(claim, is_argument=is_argument)
        return is_held and not any(each.has(claim) for each in self._echoes)


class Evidence:
    """Add to it in the order in which things happened."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._answers: tuple[EarlierAnswer, ...] = ()
        self.user_notation: Notation | None = None
        """The user's, from the latest message that showed one."""

    def copy(self) -> "Evidence":
        other = Evidence()
        other._sources, other.user_notation = self._sources.copy(), self.user_notation
        other._answers = self._answers
        return other

    @property
    def data_notation(self) -> Notation:
        """For results and arguments. A French user's tools may write numbers in either way."""
        return "point" if self.user_notation in ("point", None) else "unknown"

    @property
    def currencies(self) -> set[str]:
        return {each for source in self._sources for each in source.facts.currencies}

    def add_words(self, kind: FigureSource, *texts: str) -> None:
        usual = self.user_notation if kind == "user" else self.data_notation
        if any(texts):
            self._sources.append(Source(kind, list(texts), usual=usual))

    def further_page(self, call_id: str, text: str) -> Source | None:
        """More of a result that was cut. It vouches for as much as its first page does."""
        first = next((x for x in reversed(self._sources) if x.call_id == call_id), None)
        return replace(first, texts=[text]) if first and call_id else None

    def follow_notation(self, prompt: str) -> None:
        """From here on, a bare 1,859 is read as the writer of `prompt` would read it."""
        self.user_notation = notation_of(prompt, self.user_notation)

    def result(
        self,
        call_id: str,
        tool: str,
        arguments: dict[str, Any],
        texts: list[str],
        schema: Schema | None = None,
        nature: Nature = "reads",
    ) -> Source | None:
        """A successful call as a source, or None if it was computed from an invention."""
        source = Source("result", texts, call_id, tool, usual=self.data_notation)
        source.arguments = arguments
        looks_up = not _COMPUTING.search(" ".join(name_words(tool)))
        for name, text, figure in self._unsourced(arguments, schema):
            is_number, named = figure.kind in ("number", "amount"), name.rpartition(".")[2]
            if is_number and _NAVIGATING.intersection(name_words(named)):
                continue
            if nature == "reads" and name == "where.value":  # rows are real, whatever chose them
                continue
            selects = looks_up and _SELECTING.intersection(name_words(named))
            is_operand = is_number and (not selects if text == figure.text else _is_sum(text))
            if nature == "computes" or (nature == "reads" and is_operand):
                return None
            source.invented.append(figure.text)
            source.has_invented_date |= figure.kind == "date" and not looks_up
        return source

    def add(self, sources: Iterable[Source | None]) -> None:
        self._sources += filter(None, sources)

    def add_answer(self, text: str, figures: Iterable[Figure] | None = None) -> None:
        """An answer is no source, but a later one may repeat the sums that were right in it."""
        if not text:
            return
        then, known = self.copy(), None if figures is None else list(figures)
        then._answers = ()
        answer = EarlierAnswer(text, lambda: then.trace(text) if known is None else known)
        self._answers = (*self._answers[-_RECENT_ANSWERS:], answer)

    def trace(self, text: str) -> list[Figure]:
        """Each figure that `text` claims, with its source if it has one."""
        numbering = set(markdown.list_numbers(text))
        found = markdown.figures_in(text, self.user_notation or "point")
        if not (claims := {each.start: each for each in found if each.start not in numbering}):
            return []
        from handrail.grounding.places import Places

        recent = {x.table: x for x in self._sources[: -_RECENT_SOURCES - 1 : -1] if x.kind in _DATA}
        places = Places(list(recent), text, list(claims.values()))
        # From the end, since of several readings that share a mistake the last gets the mark.
        placed = [self._placed(each, text, places, recent) for each in reversed(claims.values())]
        figures = [each for each in reversed(placed) if each]
        figures = Sums(text, list(claims.values()), figures, self._sources, self._answers).checked()
        figures = [
            x if x.source or x.reason else replace(x, reason=places.why_unsourced(claims[x.start]))
            for x in figures
        ]
        return sorted([*figures, *places.wrong_words()], key=lambda each: each.start)

    def _placed(
        self, claim: Mention, text: str, places: "Places", recent: dict["Table", Source]
    ) -> Figure | None:
        """The figure with its source and its place, or marked. None if it claims nothing."""
        blank = Figure(text[claim.start : claim.end], claim.kind, claim.start, claim.end)
        table, cell, reason = places.judge(claim) if _is_claim(claim) else (None, None, "")
        holder = recent[table] if table else None
        if holder and holder.invented and not holder.vouches_for(claim, is_argument=False):
            holder = None
        if holder and claim.currency and self._rules_out(claim.currency):
            holder = None
        if holder and cell:
            figure = replace(blank, record=cell.record.title, field=cell.field.name)
            figure = _from(holder, figure)
        else:
            figure = self._traced(claim, text, is_argument=False, holder=holder)
        made = (x.operands for x in recent.values() if x.call_id == figure.call_id != "")
        reason = reason or places.laundering(claim, next(made, []))
        told = (each for each in reversed(self._sources) if each.kind not in _DATA)
        if reason and any(each.vouches_for(claim, is_argument=False) for each in told):
            reason = ""
        if miscount := places.miscount(claim):
            return replace(blank, reason=miscount)
        is_doubted = reason or not figure.source
        if not _is_claim(claim) or (is_doubted and self._is_count(claim, text, places)):
            return None
        return replace(blank, reason=reason) if reason else figure

    def unsourced_in(self, arguments: dict[str, Any], schema: Schema | None = None) -> list[Figure]:
        return [replace(f, parameter=name) for name, _, f in self._unsourced(arguments, schema)]

    def _unsourced(
        self, arguments: dict[str, Any], schema: Schema | None
    ) -> Iterator[tuple[str, str, Figure]]:
        declared = (schema or {}).get("properties", {})
        for key, value in arguments.items():
            part = declared.get(key) if isinstance(declared.get(key), dict) else {}
            if is_default(value, part) or value in part.get("enum", ()):
                continue
            for name, text in _leaves(key, value):
                usual = "point" if _is_sum(text) else self.data_notation  # as calculators read it
                claims, numbering = list(mentions(text, usual)), set(markdown.list_numbers(text))
                made = (c for c in claims if _is_claim(c) and c.start not in numbering)
                if _CALCULATION.fullmatch(text):
                    made = (replace(claim, unit=claim.unit or units.OPERAND) for claim in made)
                traced = [(claim, self._traced(claim, text, is_argument=True)) for claim in made]
                is_sum = any(figure.source for _, figure in traced) and _is_sum(text)
                has_rate = is_sum and bool(re.search(r"[/÷]\s*100\b", text))
                for claim, figure in traced:
                    is_excused = is_sum and _is_constant(claim, text, len(claims), has_rate)
                    if not (figure.source or is_excused or self._is_converted(value, key, part)):
                        yield name, text, figure

    def _is_converted(self, value: Any, name: str, part: Schema) -> bool:
        """From the user's words alone. A long result would hold some figure that fits."""
        if isinstance(value, bool) or not isinstance(value, int | float):
            return False
        description = str(part.get("description", ""))
        asked = (source.facts for source in reversed(self._sources) if source.kind == "user")
        fitting = (x for facts in asked for x in conversions.values_for(name, description, facts))
        return value in map(float, fitting)

    def _traced(
        self, claim: Mention, text: str, is_argument: bool, holder: Source | None = None
    ) -> Figure:
        figure = Figure(text[claim.start : claim.end], claim.kind, claim.start, claim.end)
        if claim.currency and self._rules_out(claim.currency):
            return figure
        for source in reversed(self._sources):
            if source is holder or source.vouches_for(claim, is_argument):
                return _from(source, figure)
        return figure

    def _rules_out(self, currency: str) -> bool:
        is_named = any(currency in each.facts.currencies for each in reversed(self._sources))
        return not is_named and any(each.facts.currencies for each in self._sources)

    def _is_count(self, claim: Mention, text: str, places: "Places") -> bool:
        """As in "I found 2 clients"."""
        before_noun = re.compile(r"\**\s[^\W\d]").match(text, claim.end)
        if claim.kind != "number" or claim.is_measure or not before_noun or not claim.readings:
            return False
        results = [source for source in self._sources if source.kind == "result"]
        value = claim.readings[0].value
        is_length = any(value == len(results) or value in each.facts.counts for each in results)
        return is_length or value in places.row_counts(claim)


def _from(source: Source, figure: Figure) -> Figure:
    return replace(figure, source=source.kind, call_id=source.call_id, tool=source.tool)


def is_default(value: Any, part: Schema) -> bool:
    """Many definitions give it only in words."""
    stated = _DEFAULT.findall(str(part.get("description", "")))
    is_stated = type(value) is not bool and any(value == float(each) for each in stated)
    return is_stated or value == part.get("default", ...)


def _is_claim(claim: Mention) -> bool:
    """A small number in words is a figure only with its unit: "five years", not "two ways"."""
    if not claim.is_spelled:
        return True
    value = claim.readings[0].value
    return bool(value > 10 or (claim.is_measure and value > 1))


def _is_sum(text: str) -> bool:
    return bool(_ARITHMETIC.search(text))


def _is_constant(claim: Mention, text: str, operands: int, has_rate: bool) -> bool:
    """One that changes a unit, or the count of an average. In 24 / 100, 24 is a rate."""
    if claim.kind != "number" or claim.is_percent:
        return False
    values = {abs(value) for value, _ in claim.readings}
    before = text[max(0, claim.start - 8) : claim.start].rstrip(" (")[-1:]
    after = text[claim.end : claim.end + 8].lstrip(" )")[:1]
    if values & {0, 1} or (100 in values and after in ("+", "-")):  # the whole, in 1 - 0.12
        return True
    if before in (",", ";") and _PLACES.search(text, max(0, claim.start - 1000), claim.start):
        return True
    is_divisor = before in ("/", "÷")
    is_factor = before in ("*", "×", "x") or after in ("*", "×", "x", "/", "÷")
    is_unit = bool(values & {*_UNIT_CONSTANTS, operands - 1})
    return is_unit and (is_divisor or (is_factor and not has_rate))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{name}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    elif value is not None and not isinstance(value, bool):
        yield name, value if isinstance(value, str) else exact_json.dumps(value)
