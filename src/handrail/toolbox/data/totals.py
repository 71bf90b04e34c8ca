"""Telling a row of totals from a client or a product whose name has the word "total" in it."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from handrail.toolbox.data import amounts, timestamps, vocabulary

Verdict = Literal["total", "subtotal", "namesake", None]
"""A `subtotal` adds up, but could be a name. A `namesake` says total, but does not add up."""

_ROUNDING = 0.005  # for each row, since a spreadsheet shows rounded figures and sums exact ones
_HINT = re.compile(r"tota|s[uo]m|gesamt|ergebnis|s[ao]ld[eo]|balance")
_LETTER = re.compile(r"[^\W\d_]{2}")


class Totals:
    def __init__(
        self,
        titles: Sequence[str],
        columns: Mapping[str, int],
        figures: Mapping[str, int],
        dates: Sequence[int] = (),
    ) -> None:
        """`columns` gives each role's index in a row, and `figures` those of the amounts."""
        self._figures, self._currency, self._dates = figures, columns.get("currency"), dates
        self._identities = [columns[role] for role in ("email", "id") if role in columns]
        self._titles = set(vocabulary.plain(" ".join(titles)).split())
        self._count_at_total = -1
        self.sums = {role: [0.0, 0.0] for role in figures}
        """Each amount's running sums, with "." and with "," as the decimal mark of 1,234."""
        self._at_subtotal = {role: [0.0, 0.0] for role in figures}
        self._held = dict.fromkeys(figures, 0.0)

    def judge(self, name: str, cells: Sequence[Any], count: int) -> Verdict:
        """Say what a row is, given the `count` of the rows above it."""
        is_hinted = not name or _HINT.search(f"{name} {cells[0]}".lower())
        is_undated = self._dates and not any(map(cells.__getitem__, self._dates))
        if not (is_hinted or is_undated or count == self._count_at_total):
            return None
        dates = [x for at in self._dates if (x := str(cells[at])).isdigit() or timestamps.read(x)]
        texts = [str(x) for at, x in enumerate(cells) if at != self._currency and x]
        texts = [x for x in texts if _LETTER.search(x) and not _readings(x) and x not in dates]
        ids = {str(cells[at]) for at in self._identities} - {"", "-", *texts[:1]}
        if ids - {str(count)}:  # a row of totals may count the ids above it
            return None
        own = {role: _readings(str(cells[at])) for role, at in self._figures.items()}
        fits = [self._adds_up(role, each, count) for role, each in own.items() if any(each)]
        lacks_date = bool(self._dates) and not dates
        if ids and not (texts and any(fits)):
            return None
        if not texts:
            is_total = (lacks_date or not name) and count > 1 and any(fits)
            verdict: Verdict = "total" if is_total else None
        elif len(texts) == 1 and self._is_summary(texts[0], bool(dates), bool(fits), count):
            verdict = "total"
        else:
            verdict = self._by_label(name, texts, fits, bool(dates))
        if verdict == "total":
            self._count_at_total = count
        if verdict == "subtotal" or (verdict == "namesake" and not count):
            self._held = {role: self._held[role] + sum(own[role][:1]) for role in own}
        if verdict in ("total", "subtotal"):
            self._at_subtotal = {role: [*sums] for role, sums in self.sums.items()}
        return verdict

    def is_sum_of_all(self, cells: Sequence[Any], count: int) -> bool:
        """Whether a row that came first is the total of the `count` rows below it."""
        own = ((role, _readings(str(cells[at]))) for role, at in self._figures.items())
        return count > 1 and any(_is_near(each, self.sums[role], count) for role, each in own)

    def _by_label(self, name: str, texts: list[str], fits: list[bool], is_dated: bool) -> Verdict:
        """`fits` says of each of the row's figures whether it is a sum of those above."""
        said, *others = map(vocabulary.plain, texts)
        totals, all_fit = vocabulary.phrases("totals"), bool(fits) and all(fits)
        if not says_total(said):
            if all_fit and not totals.isdisjoint(others):  # as in "January", "Total"
                return "subtotal"
            return "namesake" if self._dates and self._has_summary_words(said) else None
        label, _, last = said.rpartition(" ")
        is_of_currency = label in totals and amounts.currency_of(last)  # as in "Total USD"
        if said in vocabulary.phrases("sure_totals") or texts[0].endswith(":") or is_of_currency:
            return "total"
        if said in totals and any(fits):
            return "subtotal" if is_dated else "total"  # it may be a payment to Total
        if said in totals:
            return "total" if self._figures and not (fits or others) else "namesake"
        lacks_date = self._dates and not is_dated
        if all_fit and (lacks_date or not others):
            return "subtotal"
        if not name:
            return "total"
        return "namesake" if any(fits) or lacks_date or self._has_summary_words(said) else None

    def _is_summary(self, label: str, is_dated: bool, has_figures: bool, count: int) -> bool:
        """Whether the row is such as "Average" or "Total incl. VAT", and stands apart."""
        if is_dated or not self._has_summary_words(said := vocabulary.plain(label)):
            return False
        if count == self._count_at_total:
            return True
        if self._dates:  # "Tax" alone may be an expense that has no date yet
            return " " in said or says_total(said)
        return " " in said and says_total(said) and not has_figures

    def _has_summary_words(self, said: str) -> bool:
        """Whether the text names a summary, and otherwise has only such words as a header has."""
        rest, found = vocabulary.pattern("totals", "sure_totals", "summaries").subn("", said)
        rest = vocabulary.pattern("qualifiers", "ignored").sub("", rest)
        return bool(found) and all(x.isdigit() or x in self._titles for x in rest.split())

    def _adds_up(self, role: str, readings: list[float], count: int) -> bool:
        sums = self.sums[role]
        since = (now - then for now, then in zip(sums, self._at_subtotal[role], strict=True))
        return _is_near(readings, [*sums, *since, *(x + self._held[role] for x in sums)], count)


def says_total(said: str) -> bool:
    return bool(vocabulary.pattern("totals", "sure_totals").search(said))


def _is_near(readings: list[float], sums: list[float], count: int) -> bool:
    return any(
        reading and abs(reading - each) <= min(_ROUNDING * count, abs(each) / 1000) + _ROUNDING
        for reading in readings
        for each in sums
    )


def _readings(text: str) -> list[float]:
    with contextlib.suppress(ValueError):
        if amount := amounts.read(text):
            return [float(each) for each in amount.readings.values()]
    return []
