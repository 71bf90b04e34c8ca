"""Giving each role its column, judging by the header and by the values below it."""

import re
from collections.abc import Sequence
from typing import Any

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.toolbox.data import vocabulary
from handrail.toolbox.data.amounts import NOTHING
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.data.headers import CHOSEN, Header

AMOUNTS = ("balance", "price", "stock")

_ASKED = ("name", "first_name", "last_name", "email", "currency", *AMOUNTS)
_SEVERAL = ("option", "inherited")
_CODE = re.compile(r"([A-Za-z]{1,3} )?(?=\S*\d)\S+|[\d +().-]+|(?=\S*@)\S+")
_FIGURE = re.compile(r"\D{0,8}\d[\d\s.,'’€eE+-]*\D{0,8}")
_ZERO = re.compile(r"[0.,]+")
_BITS = {"0", "1"}
# How well a column's values suit a role. A surer header wins only among those that suit it equally.
_GOOD, _DOUBTFUL, _EMPTY, _UNFIT = range(4)


class Roles:
    def __init__(self, header: Header, sample: Sequence[Sequence[Any]]) -> None:
        """`sample` holds the first rows. Raises ChoiceError where they leave a real doubt."""
        self.header, self._titles, self._sample = header, header.titles, sample
        self.columns: dict[str, int] = {}
        self.notes: list[str] = []
        for role, title in header.lacks.items():
            raise self.ask(role, f'there is no column "{title}", which was chosen as the {role}')
        for role in sorted(header.claims.keys() - _SEVERAL, key=lambda x: (x != "name", x)):
            self._assign(role)
        self._check_description()

    def email_by_values(self) -> int | None:
        """Return the one column that gives each row another e-mail address, whatever its header."""
        found = [
            at
            for at, title in enumerate(self._titles)
            if self._fit("email", at, 0) == _GOOD and self._is_distinct(at)
            if not vocabulary.pattern("others").search(vocabulary.plain(title))
            if at not in self.columns.values() and not self.holds_names(at)
        ]
        return found[0] if len(found) == 1 else None

    def could_be(self, role: str) -> list[int]:
        """Return the columns that could have a role, the best first."""
        return [at for fit, _, at in self._ranked(role) if fit != _UNFIT]

    def holds_names(self, at: int) -> bool:
        """Whether a column holds something other than codes, numbers or addresses."""
        values = self._values(at)
        return 2 * sum(bool(_CODE.fullmatch(each[:100])) for each in values) <= len(values)

    def ask(self, role: str, problem: str, among: Sequence[int] = ()) -> DataError:
        """Return the error that asks which column has a role: one of `among`, or any."""
        offered = among or [at for at, title in enumerate(self._titles) if title]
        options = {
            self._titles[at]: " | ".join(shorten(x, 30) for x in self._values(at)[:3])
            for at in offered
        }
        if len(options) < len(among):
            return DataError(f"row {self.header.row}: {problem}. Rename one.")
        flag = f'--column "{role}={self._titles[among[0]] if among else "HEADER"}"'
        listed = "" if among else f" The headers are: {shorten(' | '.join(options), 500)}."
        message = f"row {self.header.row}: {problem}.{listed} Choose with {flag}."
        return ChoiceError(message, role, options)

    def _assign(self, role: str) -> None:
        name = self.columns.get("name") if role == "id" else None
        if not (ranked := [each for each in self._ranked(role) if each[2] != name]):
            return
        fit, rank, best = ranked[0]
        # Names, prices and balances matter too much to go without: their rows will be refused.
        if fit == _UNFIT and role not in ("name", "price", "balance"):
            if role in ("stock", "email"):
                example, title = shorten(self._values(best)[0], 30), self._titles[best]
                self.notes.append(f'"{title}" is not taken as the {role}: it holds "{example}".')
            return
        rivals = [at for *score, at in ranked if score == [fit, rank]]
        differing = [at for at in rivals if self._cells(at) != self._cells(best)]
        if differing and role in _ASKED:
            first, second = self._titles[best], self._titles[differing[0]]
            raise self.ask(role, f'both "{first}" and "{second}" could be the {role}', rivals)
        self.columns[role] = best
        if role in (*AMOUNTS, "email") and self._sample and not self._values(best):
            rows = f"first {len(self._sample):,} rows" if len(self._sample) > 1 else "first row"
            self.notes.append(f'The {role}, "{self._titles[best]}", is empty in the {rows}.')

    def _check_description(self) -> None:
        """Ask before naming products by a description that follows an unknown column of names."""
        name = self.columns.get("name")
        if name is None or self.header.claims["name"][name] == CHOSEN:
            return
        known = {at for claims in self.header.claims.values() for at in claims}
        for at in range(name) if vocabulary.is_among("descriptions", self._titles[name]) else ():
            if at not in known and self.holds_names(at) and self._is_distinct(at):
                both = f'both "{self._titles[at]}" and "{self._titles[name]}"'
                raise self.ask("name", f"{both} could be the name", [at, name])

    def _is_distinct(self, at: int) -> bool:
        return len(set(values := self._values(at))) > 0.8 * len(values)

    def _ranked(self, role: str) -> list[tuple[int, int, int]]:
        claims = self.header.claims.get(role, {})
        fullest = max((len(self._figures(at)) for at in claims if role == "price"), default=0)
        return sorted(
            (_GOOD if rank == CHOSEN else self._fit(role, at, fullest), rank, at)
            for at, rank in claims.items()
        )

    def _fit(self, role: str, at: int, fullest: int) -> int:
        values, title = self._values(at), self._titles[at]
        if not values:
            return _EMPTY

        def mostly(matches: Sequence[object]) -> bool:
            return 2 * sum(map(bool, matches)) >= len(values)

        is_code = not self.holds_names(at)
        could_name, could_identify = (at in self.header.claims.get(x, ()) for x in ("name", "id"))
        if role == "email":
            return _GOOD if mostly(["@" in each for each in values]) else _UNFIT
        if role == "id" and could_name:
            return _GOOD if is_code and self._is_distinct(at) else _UNFIT
        if role == "id":  # variants share their product's id, and each has its own SKU
            return _GOOD if self._is_distinct(at) else _DOUBTFUL
        if role in ("name", "company"):
            answers = set(map(vocabulary.plain, values))
            if answers <= vocabulary.phrases("flags") or all(map(str.isdigit, values)):
                return _UNFIT
            # Under "Customer" or "Item", K-1 is a code. Under "Name", XR-500 may be a name.
            return _DOUBTFUL if is_code and could_identify else _GOOD
        if role not in AMOUNTS:
            return _GOOD
        are_figures = [_FIGURE.fullmatch(each[:60]) for each in values]
        # A stock may be counted for some products, and say "In stock" for the others.
        if not (any(are_figures) if role == "stock" else mostly(are_figures)):
            return _UNFIT
        if role == "price":  # a column for offers or for prices by weight is mostly empty
            return _GOOD if 2 * len(self._figures(at)) > fullest else _DOUBTFUL
        if role == "stock" and vocabulary.currency_in(title):
            return _UNFIT
        if role == "stock" and (figures := {x for x in values if x[-1].isdigit()}) <= _BITS:
            if title.endswith("?") or vocabulary.is_among("questions", title):
                return _UNFIT
            return _DOUBTFUL if "1" in figures else _GOOD
        return _GOOD

    def _cells(self, at: int) -> list[str]:
        return [str(cells[at]) for cells in self._sample]

    def _values(self, at: int) -> list[str]:
        return [each for each in self._cells(at) if each.lower() not in NOTHING]

    def _figures(self, at: int) -> list[str]:
        return [x for x in self._values(at) if _FIGURE.fullmatch(x[:60]) and not _ZERO.fullmatch(x)]
