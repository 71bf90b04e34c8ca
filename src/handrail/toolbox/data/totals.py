"""Telling a row of totals from a client or a product whose name has the word "total" in it."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from handrail.toolbox.data import amounts, vocabulary

Verdict = Literal["total", "subtotal", "namesake", None]
"""A `subtotal` adds up, but could be a name. A `namesake` says total, but does not add up."""

_ROUNDING = 0.005  # for each row, since a spreadsheet shows rounded figures and sums exact ones
_HINT = re.compile(r"(?i)tota|s[uo]m|gesamt")
_LETTER = re.compile(r"[^\W\d_]{2}")


class Totals:
    def __init__(self, columns: Mapping[str, int], figures: Mapping[str, int]) -> None:
        """`columns` gives each role's index in a row, and `figures` those of the amounts."""
        self._figures, self._currency = figures, columns.get("currency")
        self._identities = [columns[role] for role in ("email", "id") if role in columns]
        self.sums = {role: [0.0, 0.0] for role in figures}
        """Each amount's running sums, with "." and with "," as the decimal mark of 1,234."""
        self._at_subtotal = {role: [0.0, 0.0] for role in figures}
        self._held = dict.fromkeys(figures, 0.0)

    def judge(self, name: str, cells: Sequence[Any], count: int) -> Verdict:
        """Say what a row is, given the `count` of the rows above it."""
        if name and not (_HINT.search(name) or _HINT.search(str(cells[0]))):
            return None
        texts = [str(x) for at, x in enumerate(cells) if at != self._currency and x]
        texts = [text for text in texts if _LETTER.search(text) and not _readings(text)]
        label, says = texts[0] if texts else "", vocabulary.pattern("totals", "sure_totals")
        if any(str(cells[at]) not in ("", "-", label) for at in self._identities):
            return None
        if label and not says.search(said := vocabulary.plain(label)):
            return None
        own = {role: _readings(str(cells[at])) for role, at in self._figures.items()}
        fits = [self._adds_up(role, each, count) for role, each in own.items() if any(each)]
        verdict: Verdict = None
        if not label:
            verdict = "total" if count > 1 and any(fits) else None
        elif said in vocabulary.phrases("sure_totals") or label.endswith(":"):
            verdict = "total"
        elif said in vocabulary.phrases("totals"):
            is_blank = bool(own) and not fits and len(texts) == 1
            verdict = "total" if any(fits) or is_blank else "namesake"
        elif len(texts) == 1 and fits and all(fits):
            verdict = "subtotal"
        elif not name:
            verdict = "total"
        elif any(fits):
            verdict = "namesake"
        if verdict == "subtotal" or (verdict == "namesake" and not count):
            self._held = {role: self._held[role] + sum(own[role][:1]) for role in own}
        if verdict in ("total", "subtotal"):
            self._at_subtotal = {role: [*sums] for role, sums in self.sums.items()}
        return verdict

    def is_sum_of_all(self, cells: Sequence[Any], count: int) -> bool:
        """Whether a row that came first is the total of the `count` rows below it."""
        own = ((role, _readings(str(cells[at]))) for role, at in self._figures.items())
        return count > 1 and any(_is_near(each, self.sums[role], count) for role, each in own)

    def _adds_up(self, role: str, readings: list[float], count: int) -> bool:
        sums = self.sums[role]
        since = (now - then for now, then in zip(sums, self._at_subtotal[role], strict=True))
        return _is_near(readings, [*sums, *since, *(x + self._held[role] for x in sums)], count)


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
