"""Judging a column's type by all of its values, and by its header."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from handrail.text.words import name_words
from handrail.toolbox.data import amounts, notations, timestamps, titles
from handrail.toolbox.data.columns import Type

SEPARATOR = "\x1e"
_MAX_ODD_SHARE = 0.1
_TRIAL, _MAX_ODD_KINDS = 50, 1000


@dataclass
class Tally:
    """How well a column's values fit one type."""

    read: Callable[[str], dict[str, str]]
    fits: int = 0
    by_convention: Counter[str] = field(default_factory=Counter)
    """How many values can be read with each decimal mark, or in each order of day and month."""
    doubt: str | None = None
    """A value that depends on the convention."""
    is_plain: bool = True
    """Whether every value is already written as it is stored."""
    odd: Counter[str] = field(default_factory=Counter)
    is_chosen: bool = False
    """Whether the user chose this type, so that no value counts against it."""

    @property
    def is_hopeless(self) -> bool:
        """Whether so many different values do not fit that the rest need not be read."""
        return len(self.odd) > min(_MAX_ODD_KINDS, _TRIAL + self.fits)

    def add(self, texts: Counter[str]) -> dict[str, dict[str, str]]:
        """Count the values, and return the readings of those that fit."""
        fitting = {}
        for text, count in texts.items():
            if self.is_hopeless:
                break
            readings = self.read(text)
            meanings = set(readings.values())
            self.is_plain = self.is_plain and meanings == {text}
            if not readings:
                if not (self.is_chosen or notations.is_nothing(text)):
                    self.odd[text[:100]] += count
                continue
            fitting[text] = readings
            self.fits += count
            self.doubt = text if len(meanings) > 1 else self.doubt
            for convention in readings:
                self.by_convention[convention] += count
        return fitting

    def holds(self, share: float = _MAX_ODD_SHARE) -> bool:
        """Whether the values fit, but for one or for a small share of them."""
        odd = self.odd.total()
        return not self.is_hopeless and self.fits > odd and odd <= max(1, share * self.fits)

    def likeliest(self) -> list[str]:
        """Return the conventions that read the most values."""
        most = max(self.by_convention.values(), default=0)
        return [each for each, count in self.by_convention.items() if count == most]

    @property
    def proven(self) -> str | None:
        """The only convention that reads the most values, if there is one."""
        return best[0] if len(best := self.likeliest()) == 1 else None

    @property
    def is_mixed(self) -> bool:
        """Whether more than a few values contradict the likeliest convention."""
        counts = sorted(self.by_convention.values())
        return bool(counts) and 5 * (self.fits - counts[-1]) > self.fits - counts[0]


class Profile:
    def __init__(self, title: str, chosen: Type | None = None) -> None:
        self.title, self._chosen = title, chosen
        self.booleans = Tally(lambda text: {"": x} if (x := notations.boolean(text)) else {})
        self.numbers = Tally(lambda text: notations.number(text).readings)
        self.dates = Tally(self.read_date)
        self.numbers.is_chosen, self.dates.is_chosen = chosen == "number", chosen == "date"
        self.units: set[str | None] = set()
        """The currencies and percent signs in the cells, with None for a number without one."""
        self.has_numeric_cells = self._has_codes = self._has_times = self._has_cents = False
        is_to_date = "to" in name_words(title)  # as in "Sales to date"
        self._is_dated = titles.says(title, "date") and not is_to_date
        self._answers: set[str] = set()

    def read_date(self, text: str) -> dict[str, str]:
        if self._is_dated and (found := timestamps.from_number(notations.as_text(text))):
            return found
        return timestamps.read(text)

    def add(self, joined: str) -> None:
        """Take in more of the column's values, which have SEPARATOR between them."""
        self.has_numeric_cells |= notations.NUMERIC in joined
        if self.booleans.odd.total() <= 1:
            self._answers.update(self.booleans.add(Counter(joined.split(SEPARATOR))))
        if not self.numbers.is_hopeless:
            shapes = Counter(joined.translate(notations.SHAPE).split(SEPARATOR))
            for shape in self.numbers.add(shapes):
                self._has_codes |= notations.is_code(shape)
                self._has_cents |= shape[-3:-2] in (".", ",")
                if (unit := notations.number(shape).unit) or "1" in shape:  # zero needs no unit
                    self.units.add(unit)
        if not self.dates.is_hopeless:
            days = Counter(timestamps.with_one_time(joined).split(SEPARATOR))
            ends = (each[10:] for x in self.dates.add(days).values() for each in x.values())
            self._has_times |= any(end not in ("", timestamps.MIDNIGHT) for end in ends)

    @property
    def type(self) -> Type:
        dated: Type = "datetime" if self._has_times else "date"
        if self._chosen:
            return dated if self._chosen == "date" else self._chosen
        # NO and SI are also countries, and N is a direction.
        is_abbreviation = self._answers <= {"NO", "SI", "N"}
        if self.booleans.holds(share=0) and not is_abbreviation:
            return "boolean"
        if self.dates.holds():
            return dated
        is_code = (self._has_codes or self.names_a_code) and not any(self.units)
        return "number" if self.numbers.holds() and not is_code else "text"

    @property
    def is_figure(self) -> bool:
        return self.type == "number"

    @property
    def holds_currencies(self) -> bool:
        values = self.numbers.odd
        return self.type == "text" and (
            titles.says(self.title, "currency")
            or (bool(values) and all(map(amounts.currency_of, values)))
        )

    @property
    def names_a_code(self) -> bool:
        """Whether the header is a code's. Above 10.50, "Paid on account" is not."""
        is_money = self._has_cents and titles.says(self.title, "money", "price")
        return titles.is_code(self.title) and not is_money
