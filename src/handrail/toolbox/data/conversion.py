"""Giving types to a table's columns of text, and rewriting their values in the stored form."""

import functools
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from handrail.core.errors import DataError, UsageError
from handrail.text.strings import shorten
from handrail.toolbox.data import amounts, headers, notations, timestamps, titles, vocabulary
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.data.columns import Column, Type
from handrail.toolbox.data.profiles import SEPARATOR, Profile, Tally

TYPES: dict[str, Type] = {"text": "text", "number": "number", "date": "date", "yes/no": "boolean"}
_BATCH = 5000
_MARKS = {".": 'with "." as the decimal mark', ",": 'with "," as the decimal mark'}
_WAYS = _MARKS | timestamps.ORDERS


@dataclass(frozen=True)
class Choices:
    """What the user said about the file."""

    decimal: str | None = None
    dates: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = [("decimal", self.decimal, [*_MARKS]), ("dates", self.dates, [*timestamps.ORDERS])]
        given += (("type", each, [*TYPES]) for each in self.types.values())
        for name, value, known in given:
            if value is not None and value not in known:
                choices = " or ".join(f'"{each}"' for each in known)
                raise UsageError(f'For --{name}, give {choices}, not "{value}".')

    def types_of(self, headed: Mapping[str, str]) -> dict[str, Type]:
        """Return the chosen types by column, given each column's header."""
        found: dict[str, Type] = {}
        for title, chosen in self.types.items():
            typed = headers.column_name(title)
            names = [x for x in headed if title == x or typed == headers.column_name(headed[x])]
            if not names:
                others = shorten(" | ".join(headed.values()), 500)
                raise DataError(f'--type: "{title}" is not among the columns to type: {others}.')
            found |= dict.fromkeys(names, TYPES[chosen])
        return found


class Conversion:
    """Converts the columns named in `headed`. A row's rowid must be its number in the file."""

    def __init__(
        self, database: sqlite3.Connection, table: str, headed: Mapping[str, str], choices: Choices
    ) -> None:
        self._database, self._table, self._choices = database, f'"{table}"', choices
        chosen = choices.types_of(headed)
        self._profiles = {name: Profile(title, chosen.get(name)) for name, title in headed.items()}
        self._survey()
        self._types = {name: profile.type for name, profile in self._profiles.items()}
        self._changes: dict[str, str] = {}
        self._marks: list[str] = []
        self._currencies = [name for name, each in self._profiles.items() if each.holds_currencies]
        self.notes: list[str] = []

    def run_on_extras(self, marks: Iterable[str]) -> list[Column]:
        """Convert the extra columns of clients or products, whose amounts have shown `marks`."""
        self._marks += marks
        self._currencies.insert(0, "currency")
        for name, kind in self._types.items():
            try:
                if kind not in ("text", "boolean"):
                    self._convention(name)
            except ChoiceError as error:  # a column that may never be shown must not stop an import
                self._types[name] = "text"
                self.notes.append(f"Kept as text: {error}")
        return self.run()

    def run(self) -> list[Column]:
        self._database.execute("CREATE TABLE _odd_cells (row, name, text, PRIMARY KEY (name, row))")
        columns = [column for name in self._profiles for column in self._plan(name)]
        if changes := ", ".join(f'"{name}" = {sql}' for name, sql in self._changes.items()):
            self._database.execute(f"UPDATE {self._table} SET {changes}")
        query = "SELECT name, count(*), min(row), text FROM _odd_cells GROUP BY name"
        odd = {name: self._report(name, *rest) for name, *rest in self._database.execute(query)}
        return [replace(column, odd=odd.get(column.name, 0)) for column in columns]

    def _survey(self) -> None:
        joined = ", ".join(f'group_concat("{name}", ?1)' for name in self._profiles)
        query = f"SELECT {joined} FROM {self._table} WHERE rowid BETWEEN ?2 AND ?3"
        (last,) = self._database.execute(f"SELECT max(rowid) FROM {self._table}").fetchone()
        for first in range(1, last + 1, _BATCH) if joined else ():
            batch = self._database.execute(query, (SEPARATOR, first, first + _BATCH - 1)).fetchone()
            for profile, values in zip(self._profiles.values(), batch, strict=True):
                if values:
                    profile.add(values)

    def _plan(self, name: str) -> list[Column]:
        profile, column = self._profiles[name], Column(name, self._types[name])
        if column.type == "boolean":
            self._change(name, functools.lru_cache(100)(notations.boolean))
        elif column.type == "number":
            mark = self._noted_convention(name)
            if not profile.numbers.is_plain:
                self._change(name, lambda text: notations.plain(text, mark))
            return self._with_currency(column)
        elif column.type != "text":
            order, size = self._noted_convention(name), 10 if column.type == "date" else None

            def iso(text: str) -> str | None:
                found = notations.pick(profile.read_date(text), order)
                return found and (found + timestamps.MIDNIGHT * (len(found) == 10))[:size]

            if column.type == "datetime" or not profile.dates.is_plain:
                self._change(name, iso)
        elif profile.has_numeric_cells:
            self._change(name, notations.as_text)
        return [column]

    def _change(self, name: str, convert: Callable[[str], str | None]) -> None:
        def converted(text: str | None, row: int) -> str | None:
            value = text and convert(text)
            if text and value is None and not notations.is_nothing(text):
                odd = (row, name, notations.as_text(text))
                self._database.execute("INSERT INTO _odd_cells VALUES (?, ?, ?)", odd)
            return value

        self._changes[name] = self._call(converted, f'"{name}"', "rowid")

    def _call(self, function: Callable[..., str | bool | None], *arguments: str) -> str:
        """Return SQL that calls a Python function."""
        name = f"function_{id(function)}"
        self._database.create_function(name, len(arguments), function)
        return f"{name}({', '.join(arguments)})"

    def _report(self, name: str, count: int, row: int, text: str) -> int:
        title, kind = self._profiles[name].title, self._types[name]
        wanted = {"number": "a number", "boolean": "yes or no"}.get(kind, "a date")
        others = f", like {count - 1:,} more in that column" if count > 1 else ""
        self.notes.append(
            f'Left empty: row {row}, {title}: "{shorten(text, 60)}" is not {wanted}{others}. '
            f'To keep the column as it is written, use --type "{title}=text".'
        )
        return count

    # Decimal marks, and the order of day and month

    def _tally(self, name: str) -> Tally:
        profile = self._profiles[name]
        return profile.numbers if self._types[name] == "number" else profile.dates

    def _noted_convention(self, name: str) -> str | None:
        chosen = self._convention(name)
        if chosen and chosen not in (self._choices.decimal, self._choices.dates):
            self.notes.append(f'"{self._profiles[name].title}" was read {_WAYS[chosen]}.')
        return chosen

    def _convention(self, name: str) -> str | None:
        """Choose how to read the values that have two readings, or raise ChoiceError."""
        tally, setting = self._tally(name), "decimal" if self._types[name] == "number" else "dates"
        if tally.doubt is None:
            return None
        own, given = tally.likeliest(), getattr(self._choices, setting)
        if given and (given in own or tally.is_mixed):
            return str(given)
        typed = (
            self._tally(x) for x, kind in self._types.items() if kind not in ("text", "boolean")
        )
        shown = set(own).intersection([*self._marks, *(each.proven for each in typed)])
        usual = set(timestamps.usual_orders(tally.doubt)) & set(own)
        settled = next((each for each in (set(own), shown, usual) if len(each) == 1), None)
        if given or tally.is_mixed or not settled or (len(own) > 1 and len(shown) > 1):
            raise self._question(name, setting, given)
        return min(settled)

    def _question(self, name: str, setting: str, given: str | None) -> ChoiceError:
        tally = self._tally(name)
        is_doubtful = self._call(lambda x: len({*tally.read(x or "").values()}) > 1, f'"{name}"')
        query = f'SELECT rowid, "{name}" FROM {self._table} WHERE {is_doubtful} LIMIT 1'
        row, text = self._database.execute(query).fetchone() or (1, str(tally.doubt))
        possible = tally.read(text) if tally.is_mixed else tally.likeliest()
        readings = {each: value for each, value in tally.read(text).items() if each in possible}
        problem = f"is ambiguous: it may be {' or '.join(readings.values())}"
        if given:
            problem = f"cannot be read {_WAYS[given]}, as other rows show"
        flags = " or ".join(f'--{setting} "{each}"' for each in readings or possible)
        return ChoiceError(
            f'row {row}, {self._profiles[name].title}: "{text}" {problem}. Use {flags}.',
            setting,
            {each: f"{text} is {value}" for each, value in readings.items()},
        )

    # Currencies

    def _with_currency(self, column: Column) -> list[Column]:
        """Say what the numbers are counted in, adding a column for that where the rows differ."""
        profile = self._profiles[column.name]
        stated = "%" if "%" in profile.title else vocabulary.currency_in(profile.title)
        marked = {unit for unit in profile.units if unit}
        beside = None if "%" in (stated, *marked) else self._currency_column(column.name)
        if not marked:
            return [replace(column, unit=stated, currency=None if stated else beside)]
        # 0.2 among percentages could be a fifth, so it must not be added to them.
        is_uniform = len(marked) == 1 and (None not in profile.units or "%" not in marked)
        if is_uniform and not beside and stated in (None, only := amounts.surest(*marked, stated)):
            return [replace(column, unit=only)]

        def unit(text: str | None, named: str | None) -> str | None:
            own = text and notations.number(text.translate(notations.SHAPE)).unit
            return amounts.surest(own, named and named.upper(), stated)

        added = Column(f"{column.name}__currency")
        self._database.execute(f"ALTER TABLE {self._table} ADD {added.stored} TEXT")
        self._changes[added.name] = self._call(
            unit, column.stored, f'"{beside}"' if beside else "NULL"
        )
        return [replace(column, currency=added.name), added]

    def _currency_column(self, name: str) -> str | None:
        """Return the column that says which currency a column of numbers is in."""
        title, is_marked = self._profiles[name].title, any(self._profiles[name].units)
        columns = [*dict.fromkeys([*self._profiles, *self._currencies])]
        best = titles.currency_column(name, self._currencies, columns)
        if not best or (titles.is_count(title) and not is_marked):
            return None
        is_money = is_marked or titles.says(title, "money", "price")
        query = f'SELECT DISTINCT "{best}" FROM {self._table} WHERE "{best}" NOT NULL LIMIT 2'
        # Numbers that may be money are kept apart where the currencies differ.
        return best if len(self._database.execute(query).fetchall()) > (not is_money) else None
