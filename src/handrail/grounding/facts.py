"""The figures in one source, indexed so that a claim can be looked up."""

import bisect
import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from handrail.grounding import units
from handrail.grounding.calendar import Day
from handrail.grounding.mentions import Mention, currency, mentions
from handrail.grounding.notation import Notation
from handrail.grounding.numbers import Reading
from handrail.text import currencies, exact_json
from handrail.text.words import words

_CURRENCY = re.compile(
    rf"(?i)[€$£¥₹]|(?<![a-z])(?:{'|'.join(currencies.CODES)}|euros?|dollars?)(?![a-z])"
)
_JSON_NUMBER = re.compile(r"-?[\d.]+([eE][-+]?\d{1,3})?")
_FIELD_BEFORE = re.compile(r"\S,")
_POWER = re.compile(r"(?<![\w.,])(-?\d{1,9}(?:\.\d{1,20})?) ?[x×*] ?10\^([-+]?\d{1,3})(?![.,]?\d)")
_FEET_AND_INCHES = re.compile(
    r"(?<![\w.,])(\d) ?(?:['’]|f(?:ee|oo)?t\b,?) ?(1[01]|\d) ?(?:[\"”]|''|in(?:ch(?:es)?)?\b)"
)
_YEAR_FIRST = re.compile(r"\b([12]\d{3}),? ([A-Z][a-z]{2,8}(?: \d\d?\b)?)")
_HOURS_AND_MINUTES = re.compile(r"(?<![\w.,])(\d{1,4}) ?h ?([0-5]?\d) ?m(?:in)?\b")
# A number with a unit or a factor attached, as in 30fps and 4x2.5.
_GLUED = re.compile(
    r"(?:(?<![\w.,:-])(?=[\d.]{1,12}[a-z]{3,4}\b)|(?<=\dx))(\d{1,6}(?:\.\d{1,4})?)(?![\d,])"
)
_ALSO_WORDS = {"try", "mad", "php", "cop", "rub", "ron"}
_IMPLIED = {"half": "2 0.5", "moitie": "2 0.5", "twice": "2", "double": "2", "triple": "3"}
_IMPLIED |= {"quarter": "4 0.25", "quart": "4 0.25", "dozen": "12", "douzaine": "12"}
_IMPLIED |= {"halve": "2 0.5", "halved": "2 0.5", "doubled": "2", "doubling": "2", "tripled": "3"}


class Facts:
    def __init__(self, texts: Iterable[str], usual: Notation | None = None) -> None:
        self._usual = usual
        self.counts: set[int] = set()
        """The lengths of the lists in the source."""
        self.currencies: set[str] = set()
        self._numbers: dict[str | None, set[Decimal]] = defaultdict(set)
        """The source's numbers, grouped by unit."""
        self._ambiguous: dict[tuple[Reading, ...], set[str | None]] = defaultdict(set)
        """The units of ambiguous numbers such as 1,859, which may be quoted as they stand."""
        self._others: dict[str, set[Any]] = defaultdict(set)
        self._texts: set[str] = set()
        for text in texts:
            self._read_whole(text)

    def has(self, claim: Mention, *, is_argument: bool = False) -> bool:
        """Whether the source supports the claim. An argument may add a year or a minus sign."""
        if claim.kind in ("number", "amount"):
            quoted = self._ambiguous.get(claim.stated, ())
            return any(units.agree(claim.unit, unit) for unit in quoted) or any(
                _has_number(values, reading, claim.is_percent, is_argument)
                # 88 / 100 takes off 12%.
                or (is_argument and unit == units.PERCENT and _is_share(values, reading))
                for unit, values in self._sorted.items()
                if units.agree(claim.unit, unit)
                for reading in claim.readings
            )
        known = self._others[claim.kind]
        if claim.kind == "date":
            return any(
                day in known or (is_argument and ("undated", day.month, day.day) in known)
                for day in claim.readings
            )
        if claim.kind == "identifier":  # it may be grouped in another way, or stand in a URL
            return any(each in known or self._spells(each) for each in claim.readings)
        if claim.kind == "address":  # a street that was typed in lower case is not seen as one
            streets = (each for each in claim.readings if "@" not in each)
            if any(f" {each} " in self.words for each in streets):
                return True
        return any(each in known for each in claim.readings)

    @property
    def days(self) -> list[Day]:
        """The dates in the source. One that has a year is also listed without it."""
        found = (x for x in self._others["date"] if isinstance(x, Day) and x.day)
        return sorted(found, key=lambda x: (not x.year, x.year or 0, x.month, x.day))

    def numbers_in(self, unit: str) -> set[Decimal]:
        return self._numbers.get(unit, set())

    @functools.cached_property
    def _sorted(self) -> dict[str | None, list[Decimal]]:
        return {unit: sorted(values) for unit, values in self._numbers.items()}

    def _spells(self, identifier: str) -> bool:
        parts = words(identifier)
        return f" {' '.join(parts)} " in self.words or (
            len(identifier) >= 8 and f"{''.join(parts)}" in self._runs
        )

    @functools.cached_property
    def words(self) -> str:
        """The source's words, each with a space on either side."""
        return "|".join(f" {' '.join(words(text))} " for text in self._texts)

    @functools.cached_property
    def _runs(self) -> set[str]:
        """Grouped digits and capitals, joined so that a phone number or an IBAN matches."""
        runs = (run for text in self._texts for run in re.findall(r"[A-Z\d][A-Z\d ().-]+\d", text))
        abroad = (x for text in self._texts for x in re.findall(r"\+\d[\d ().-]{7,20}\d", text))
        national = {"0" + "".join(words(x))[code:] for x in abroad for code in (1, 2, 3)}
        return {"".join(words(run)) for run in runs} | national

    def _read_whole(self, text: str) -> None:
        pending: list[Any] = [text]
        self.counts.add(text.strip().count("\n") + 1)
        while pending:
            value = pending.pop()
            if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
                with contextlib.suppress(ValueError):
                    pending.append(exact_json.loads(value))
                    continue
            if isinstance(value, dict | list):
                pending += self._inside(value)
            elif isinstance(value, str):
                self._read(value)
            elif _JSON_NUMBER.fullmatch(repr(value)):  # not true, null, NaN or 1e99999
                self._numbers[None].add(Decimal(repr(value)))

    def _inside(self, value: dict[str, Any] | list[Any]) -> list[Any]:
        items = list(value.values() if isinstance(value, dict) else value)
        if isinstance(value, list) or all(isinstance(item, dict) for item in items):
            self.counts.add(len(value))  # a record's fields are not things that were found
        if isinstance(value, list):
            return items
        cents = (v for k, v in value.items() if type(v) is int and k.endswith(("cents", "Cents")))
        self._numbers[None].update(Decimal(each).scaleb(-2) for each in cents)
        return [*value, *items]

    def _read(self, text: str) -> None:
        if text in self._texts:  # as each record's keys are
            return
        self._texts.add(text)
        marks = (mark for mark in _CURRENCY.findall(text) if mark not in _ALSO_WORDS)
        self.currencies.update(map(currency, marks))
        self._numbers[None].update(*implied_numbers(text))
        self._numbers[None].update(Decimal(f"{x}e{power}") for x, power in _POWER.findall(text))
        for feet, inches in _FEET_AND_INCHES.findall(text):
            self._numbers[units.HEIGHT].add(Decimal(int(feet) * 12 + int(inches)))
        for year, rest in _YEAR_FIRST.findall(text):
            days = (x.readings for x in mentions(f"{rest} {year}") if x.kind == "date")
            self._others["date"].update(x for day in next(days, ()) for x in forms("date", day))
        for hours, minutes in _HOURS_AND_MINUTES.findall(text):
            self._numbers["hour"].add(Decimal(hours))
            self._numbers["minute"].add(Decimal(minutes))
        self._numbers[None].update(map(Decimal, _GLUED.findall(text)))
        for mention in mentions(text, self._usual):
            written = text[mention.start : mention.end]
            if mention.kind == "number" and (fields := _fields(mention, text)):
                self._numbers[None].update(fields)
                if _FIELD_BEFORE.search(text, mention.start - 2, mention.start):
                    continue
            if mention.stated:
                self._ambiguous[mention.stated].add(mention.unit)
            for unit, number in _numbers_in(mention, written):
                self._numbers[unit].add(number)
            for reading in mention.readings if mention.kind not in ("number", "amount") else ():
                self._others[mention.kind].update(forms(mention.kind, reading))
                if mention.kind == "address" and "@" in reading:
                    self._others["url"].add(reading.partition("@")[2])


def implied_numbers(text: str) -> list[list[Decimal]]:
    """Return the numbers that each word such as "half" may stand for."""
    return [list(map(Decimal, _IMPLIED[x].split())) for x in words(text) if x in _IMPLIED]


@functools.lru_cache(maxsize=256)  # a figure is sought in many sources
def intervals(reading: Reading, is_percent: bool, any_sign: bool) -> list[tuple[Decimal, Decimal]]:
    """Return the ranges of values that round to the reading. A minus may be dropped, not added."""
    value, step = reading
    may_be_negated = value > 0 or is_percent or any_sign
    wanted = [(value, step)] + [(value.copy_negate(), step)] * may_be_negated
    wanted += [(each / 100, step / 100) for each, _ in wanted if is_percent]
    halves = ((middle, width / 2 if middle else 0) for middle, width in wanted)
    # Arithmetic rounds a very long number, which must still match itself.
    return [(min(x, x - half), max(x, x + half)) for x, half in halves]


def _has_number(values: list[Decimal], reading: Reading, is_percent: bool, any_sign: bool) -> bool:
    return any(
        bisect.bisect_left(values, low) < bisect.bisect_right(values, high)
        for low, high in intervals(reading, is_percent, any_sign)
    )


def _is_share(values: list[Decimal], reading: Reading) -> bool:
    return reading.value <= 200 and _has_number(values, reading, True, False)


def _fields(mention: Mention, text: str) -> list[Decimal]:
    """Split a number that is really several fields, as 3,249.99 is in a line of CSV."""
    start, end = mention.start, mention.end
    if not re.fullmatch(r"-?\d+(\.\d+)?(,\d+(\.\d+)?)+", text[start:end]):
        return []
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    is_listed = re.search(r"\S,$|[(\[]$", before) or re.match(r",\S", after)
    return list(map(Decimal, text[start:end].split(","))) if is_listed else []


def _numbers_in(mention: Mention, written: str) -> Iterator[tuple[str | None, Decimal]]:
    """Yield the numbers that a mention vouches for, each after its unit."""
    if mention.kind in ("number", "amount"):
        values = mention.values if len(mention.stated) < 2 else []  # either would be a guess
        if mention.is_percent:
            values += [x for each in values for x in (each / 100, 1 - each / 100, 1 + each / 100)]
        if re.fullmatch(r"\d+( \d+)+", written):  # perhaps two columns of a table
            values += map(Decimal, written.split())
        unit = None if mention.unit == units.DAY else mention.unit
        yield from ((unit, value) for value in values)
    elif mention.kind == "date":
        yield from ((units.YEAR, Decimal(day.year)) for day in mention.readings if day.year)
        yield from ((units.DAY, Decimal(day.day)) for day in mention.readings if day.day)
    elif mention.kind == "time":  # "14 h" for 14:00
        yield from ((units.CLOCK, Decimal(time[0])) for time in mention.readings if not time[1])
    else:  # "order 2041" for ORD-2041
        parts = re.findall(r"(?<!\d)\d{3,30}(?!\d)|^\d{1,2}\b", written)
        yield from ((units.LABEL, Decimal(part)) for part in parts)


def forms(kind: str, reading: Any) -> Iterator[Any]:
    """Yield the reading and its less precise forms, such as a date without its year."""
    yield reading
    if isinstance(reading, Day):
        yield from (reading._replace(year=None), reading._replace(day=None))
        if reading.year is None:
            yield ("undated", reading.month, reading.day)
    elif kind == "time":
        hour, minute, *second = reading
        yield from ((hour, minute), (hour, minute, *(second or [0])))
    elif kind == "url":
        yield reading.partition("/")[0]
