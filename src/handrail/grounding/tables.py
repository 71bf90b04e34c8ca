"""A result as cells: each value with its record and its field.

JSON, CSV and Markdown tables are read. Whatever else a result holds is prose, which has no places.
"""

import bisect
import contextlib
import csv
import datetime
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from handrail.grounding import units, vocabulary
from handrail.grounding.calendar import Day
from handrail.grounding.facts import Facts, forms, intervals
from handrail.grounding.mentions import Mention, currency, mentions
from handrail.grounding.notation import Notation
from handrail.grounding.vocabulary import label
from handrail.text import currencies, exact_json
from handrail.text.words import name_words

_LONGEST_NAME, _DEEPEST = 80, 20
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?(?:[eE][-+]?\d\d?)?")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_SUMS = vocabulary.terms("total subtotal sum amount average")
_TIME_KEYS = vocabulary.terms("year annee date time period day jour datetime")


class Moment(NamedTuple):
    """A date or a time of day. The parts that are not given are None."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    clock: tuple[int, ...] | None = None

    @property
    def order(self) -> tuple[int, ...]:
        return (self.year or 0, self.month or 0, self.day or 0, *(self.clock or ()))


@dataclass(eq=False)
class Record:
    parent: "Record | None" = None
    names: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """Its other short values, such as a status, by which a sentence may also refer to it."""
    own_moments: list[Moment] = field(default_factory=list)
    when: str = ""
    own_currencies: list[str] = field(default_factory=list)
    cells: list["Cell"] = field(default_factory=list, repr=False)
    data: tuple[tuple[str, ...], dict[str, Any]] | None = field(default=None, repr=False)
    """The object that it was read from, after the path that the names of its fields begin with."""

    @functools.cached_property
    def terms(self) -> frozenset[str]:
        return (self.parent.terms if self.parent else frozenset()).union(*map(label, self.names))

    @functools.cached_property
    def moments(self) -> list[Moment]:
        return self.own_moments or (self.parent.moments if self.parent else [])

    @property
    def currency(self) -> str | None:
        inherited = self.parent.currency if self.parent else None
        return self.own_currencies[-1] if self.own_currencies else inherited

    def is_named_in(self, said: frozenset[str]) -> bool:
        """Whether the terms spell out one of its names or short values."""
        return any(each and each <= said for each in map(label, self.names + self.texts))

    @property
    def worded_names(self) -> list[str]:
        return [each for each in self.names if not each[-1:].isdigit()]

    @functools.cached_property
    def name(self) -> str:
        worded = self.worded_names or self.names
        return worded[0] if worded else self.parent.name if self.parent else ""

    @functools.cached_property
    def title(self) -> str:
        return ", ".join(filter(None, [self.name, self.when]))


class Field(NamedTuple):
    name: str
    terms: frozenset[str]
    dimension: str | None
    unit: str | None
    is_name: bool

    @property
    def may_be_money(self) -> bool:
        """Whether it may be in its record's currency, as "total" may and "total_eur" is not."""
        is_sum = not self.dimension and not self.terms.isdisjoint(_SUMS)
        is_converted = any(each.upper() in currencies.CODES for each in self.terms)
        return (is_sum or self.dimension == vocabulary.MONEY) and not is_converted


class Cell(NamedTuple):
    record: Record
    field: Field
    text: str
    number: Decimal | None = None
    unit: str | None = None
    kind: str = "number"

    def is_stated_by(self, claim: Mention) -> bool:
        if claim.kind not in ("number", "amount") or self.number is None:
            return False
        ranges = (x for each in claim.readings for x in intervals(each, claim.is_percent, False))
        return any(low <= self.number <= high for low, high in ranges)


@functools.lru_cache(maxsize=4096)
def _field(path: tuple[str, ...]) -> Field:
    name, last = ".".join(path), path[-1] if path else ""
    ending = name_words(last)[-1:]
    unit = (
        units.unit_at(ending[0].upper() if len(ending[0]) == 1 else ending[0], 0)
        if ending
        else None
    )
    dimension = vocabulary.dimension_of_key(last)
    unit = unit if dimension and dimension == vocabulary.dimension_of_unit(unit) else None
    is_name = any(vocabulary.term(x) in vocabulary.NAMING for x in ending)
    return Field(name, label(name), dimension, unit, is_name)


class Table:
    def __init__(
        self, texts: Iterable[str], arguments: dict[str, Any], usual: Notation | None
    ) -> None:
        self._usual = usual
        self.columns: dict[str, list[Cell]] = defaultdict(list)
        self.lists: list[tuple[str, list[Any]]] = []
        """Each list of records, after its key."""
        self._prose: set[str] = set()
        self._units: dict[str, str | None] = {}
        """By key, where the result has a legend such as {"units": {"depth": "cm"}}."""
        self._others: dict[tuple[str, Any], list[Cell]] = defaultdict(list)
        asked = Record()
        for key, value in arguments.items():
            if isinstance(value, str) or _field((key,)).is_name or label(key) & _TIME_KEYS:
                self._describe(asked, key, str(value), is_name=True)
        for text in texts:
            self._add(text, (), asked, 0)

    def holding(self, claim: Mention) -> list[Cell]:
        """The cells that the claim may have been copied from."""
        if claim.kind not in ("number", "amount"):
            return [x for each in claim.readings for x in self._others.get((claim.kind, each), ())]
        values, cells = self._by_number
        return [
            cell
            for reading in claim.readings
            for low, high in intervals(reading, claim.is_percent, any_sign=False)
            for cell in cells[bisect.bisect_left(values, low) : bisect.bisect_right(values, high)]
        ]

    @functools.cached_property
    def name_terms(self) -> frozenset[str]:
        return frozenset[str]().union(*{each.terms for each in self.records})

    @functools.cached_property
    def moments(self) -> set[Moment]:
        return {x for each in self.records for x in each.moments}

    @functools.cached_property
    def records(self) -> set[Record]:
        return {cell.record for column in self.columns.values() for cell in column}

    def has_in_prose(self, claim: Mention) -> bool:
        return self._prose_facts.has(claim)

    @functools.cached_property
    def _prose_facts(self) -> Facts:
        return Facts([*self._prose, *(x.replace(".", " ") for x in self.columns)], self._usual)

    @functools.cached_property
    def _by_number(self) -> tuple[list[Decimal], list[Cell]]:
        cells = (x for column in self.columns.values() for x in column if x.number is not None)
        ordered = sorted(cells, key=lambda cell: cell.number or 0)
        return [cell.number or Decimal(0) for cell in ordered], ordered

    def _add(self, value: Any, path: tuple[str, ...], record: Record, depth: int) -> None:
        if value is None or isinstance(value, bool):
            return
        if not isinstance(value, dict | list):
            self._add_text(
                str(value) if isinstance(value, str) else repr(value), path, record, depth
            )
        elif depth > _DEEPEST:
            self._prose.add(exact_json.dumps(value) if exact_json.is_plain(value) else "")
        elif isinstance(value, list):
            self.lists.append((path[-1] if path else "", value))
            for item in value:
                if isinstance(item, dict):
                    self._add_fields(item, (), Record(record), depth)
                else:
                    self._add(item, path, record, depth + 1)
        elif _is_map(value):
            for key, item in value.items():
                self._describe(each := Record(record), "date", key, is_name=True)
                if isinstance(item, dict):
                    self._add_fields(item, (), each, depth)
                else:
                    self._add(item, path, each, depth + 1)
        elif path and not any(_field((key,)).is_name for key in value):
            self._add_fields(value, path, record, depth)
        else:
            self._add_fields(value, path, inner := Record(record), depth)
            if path:  # an order is also known by the name of its client
                record.names += inner.names

    def _add_fields(
        self, fields: dict[str, Any], path: tuple[str, ...], record: Record, depth: int
    ) -> None:
        record.data = record.data or (path, fields)
        rows, rest = _rows(fields)
        for key, value in rest.items():
            if key.lower().endswith("units") and isinstance(value, dict):
                self._units |= {name: units.unit_at(str(x), 0) for name, x in value.items()}
        for key, value in rest.items():
            is_name = _field((key,)).is_name
            if isinstance(value, str) or (type(value) is int and (is_name or 1800 <= value < 2100)):
                self._describe(record, key, str(value), is_name)
            self._add(value, (*path, key), record, depth + 1)
        is_series = record.when and [*rest.values()][:1] != record.texts[:1]
        if record.texts and not (path or is_series or record.worded_names):
            # A table's first column of words names its rows. Rows may share it, but not their id.
            record.names += [" ".join([*record.names[:1], record.texts[0]]), record.texts[0]]
        if rows:
            self._add(rows, path, record, depth + 1)

    def _describe(self, record: Record, key: str, text: str, is_name: bool) -> None:
        """Note what a value says of its record: its name, its time or its currency."""
        if not text or len(text) > _LONGEST_NAME or text[0] in "[{" or "\n" in text:
            return
        if _PLAIN.fullmatch(text):
            if _YEAR.fullmatch(text) and label(key) & _TIME_KEYS:
                record.own_moments.append(Moment(int(text)))
                record.when = record.when or text
            elif is_name:
                record.names.append(text if len(text) > 2 else f"{key.partition('_')[0]} {text}")
        elif text in currencies.CODES:
            record.own_currencies.append(currency(text))
        elif moment := _moment(text):
            record.own_moments.append(moment)
            if label(key) <= _TIME_KEYS or not record.names:  # a due date is not part of a name
                record.when = record.when or text
        else:
            (record.names if is_name else record.texts).append(text)

    def _unit_of(self, path: tuple[str, ...], place: Field) -> str | None:
        if not self._units or path[-1] in self._units:
            return self._units.get(path[-1])
        unit = next(filter(None, map(self._units.get, path)), None)
        return unit if place.dimension == vocabulary.dimension_of_unit(unit) else None

    def _keep(self, cell: Cell) -> None:
        self.columns[cell.field.name].append(cell)
        cell.record.cells.append(cell)

    def _add_text(self, text: str, path: tuple[str, ...], record: Record, depth: int) -> None:
        place = _field(path)
        if path and _PLAIN.fullmatch(text):
            is_cents = text.isdigit() and place.name.endswith(("cents", "Cents"))
            number = Decimal(text).scaleb(-2) if is_cents else Decimal(text)
            unit = place.unit or self._unit_of(path, place)
            self._keep(Cell(record, place, str(number) if is_cents else text, number, unit))
            return
        if depth < _DEEPEST and text.lstrip()[:1] in ("{", "[", '"'):
            with contextlib.suppress(ValueError):
                return self._add(exact_json.loads(text), path, record, depth + 1)
        if depth < _DEEPEST and "\n" in text:
            for block in _blocks(text):
                if isinstance(block, str):
                    self._prose.add(block)
                else:
                    self._add(block, path, record, depth + 1)
            return
        found = _figures(text, self._usual) if path and len(text) <= _LONGEST_NAME else ()
        if not found:
            self._prose.add(text)
        for each in found:
            is_number = each.kind in ("number", "amount")
            value, kind = (each.values[0], "number") if is_number else (None, each.kind)
            self._keep(cell := Cell(record, place, text, value, each.unit, kind))
            for form in (
                () if is_number else {x for y in each.readings for x in forms(each.kind, y)}
            ):
                self._others[each.kind, form].append(cell)


@functools.lru_cache(maxsize=4096)
def _figures(text: str, usual: Notation | None) -> tuple[Mention, ...]:
    """The figure that a value consists of, or its date and time. Empty if it says more."""
    found = tuple(mentions(text, usual)) if re.search(r"[\d@]", text) else ()
    if len(found) == 2 and (found[0].kind, found[1].kind) == ("date", "time"):
        return found
    is_whole = len(found) == 1 and found[0].start == 0 and len(text[found[0].end :].split()) < 2
    is_code = is_whole and found[0].kind == "number" and text[-2:-1].isdigit() and not found[0].unit
    return (
        found
        if is_whole and len(found[0].stated) < 2 and not (is_code and text[-1].isalpha())
        else ()
    )


def _moment(text: str) -> Moment | None:
    if not any(map(str.isdigit, text)):
        return None
    if month := re.fullmatch(r"(\d{4})-(0[1-9]|1[012])", text):
        return Moment(int(month[1]), int(month[2]))
    found = {each.kind: each.readings for each in _figures(text, None)}
    days, clock = found.get("date", ()), found["time"][0][:2] if "time" in found else None
    if len(set(days)) != 1:  # 03/06/2026 may be either of two days
        return Moment(clock=clock) if clock else None
    return Moment(days[0].year, days[0].month, days[0].day, _weekday(days[0]), clock)


def _weekday(day: Day) -> int | None:
    try:
        return datetime.date(day.year or 0, day.month, day.day or 0).weekday()
    except ValueError:
        return None


def _is_map(value: dict[str, Any]) -> bool:
    """Whether the keys name records, such as clients or days, and not the fields of one."""
    first = next(iter(value.values()), None)
    if len(value) > 1 and isinstance(first, dict):
        return all(isinstance(x, dict) and x.keys() == first.keys() for x in value.values())
    return len(value) > 1 and all(_YEAR.match(key) for key in value)


def _rows(fields: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Take out the records that are given as a header and rows, or as parallel lists."""
    lists = {key: x for key, x in fields.items() if isinstance(x, list) and x}
    if len(lists) < 2:
        return [], fields
    rest = {key: x for key, x in fields.items() if key not in lists}
    for header, rows in itertools.permutations(lists.values()) if len(lists) == 2 else ():
        is_table = all(isinstance(row, list) and len(row) == len(header) for row in rows)
        if is_table and all(isinstance(name, str) for name in header):
            return [dict(zip(header, row, strict=True)) for row in rows], rest
    is_flat = not any(isinstance(each[0], dict | list) for each in lists.values())
    if is_flat and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, x, strict=True)) for x in zip(*lists.values(), strict=True)], rest
    return [], fields


def _blocks(text: str) -> Iterator[str | list[dict[str, str]]]:
    """Split a text into tables, whose lines have equal numbers of values, and prose."""
    lines = [line for line in text.splitlines() if not _RULE.fullmatch(line)]
    mark = max("|\t;,", key=lambda each: sum(each in line for line in lines))
    split = ((line, _values(line, mark)) for line in lines)
    for width, group in itertools.groupby(split, key=lambda each: len(each[1])):
        written, (header, *rows) = zip(*group, strict=True)
        is_header = len(set(header)) == width and all(len(x.split()) < 5 for x in header)
        if width > 1 and rows and is_header and not any(map(_PLAIN.fullmatch, header)):
            yield written[0]
            yield [dict(zip(header, row, strict=True)) for row in rows]
        else:
            yield "\n".join(written)


def _values(line: str, mark: str) -> list[str]:
    if mark == "|":
        return [each.strip(" *`") for each in line.strip().strip("|").split("|")]
    try:
        values = next(csv.reader([line], delimiter=mark)) if '"' in line else line.split(mark)
    except csv.Error:
        return [line]
    return [each.strip() for each in values]
