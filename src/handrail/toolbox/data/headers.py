"""Finding a sheet's header row, and the roles that each of its columns could have."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from handrail.core.errors import DataError
from handrail.text.words import words
from handrail.toolbox.data import vocabulary

SEARCHED_ROWS = 50
MAX_COLUMNS = 500
CHOSEN = -1
"""The rank of a column that the user named."""

_NAMES = ("name", "first_name", "last_name")
_MAIN = (*_NAMES, "email", "balance", "price", "stock", "id", "currency")


@dataclass
class Header:
    row: int
    titles: list[str]
    claims: dict[str, dict[int, int]] = field(default_factory=dict)
    """For each role, the columns that could have it, each with its rank."""
    lacks: dict[str, str] = field(default_factory=dict)
    """The roles for which the user named a header that is not in this row, with that header."""
    width: int = 0
    """The number of cells in the row, counting the empty ones."""
    chosen: Collection[str] = ()
    """The roles that the user gave a column, or said to have none."""
    earlier: int | None = None
    """The row number of another table's header above this header."""

    @property
    def known(self) -> int:
        """How many roles have a column of their own. "In stock" may be a value, so it has none."""
        best = {min(ranks, key=ranks.__getitem__) for ranks in map(self.claims.get, _MAIN) if ranks}
        return sum(not vocabulary.is_among("questions", self.titles[at]) for at in best)

    @property
    def is_complete(self) -> bool:
        """Whether it has a column of names, and every column that the user named."""
        return not self.lacks and not self.claims.keys().isdisjoint(_NAMES)

    @property
    def merit(self) -> tuple[int, ...]:
        """A score for choosing a header. A title such as "Clients" scores below the real one."""
        ranks = (rank for role in _NAMES for rank in self.claims.get(role, {}).values())
        return -len(self.lacks), self.known, -min(ranks, default=99), sum(map(bool, self.titles))

    def check(self) -> None:
        if self.earlier:
            raise DataError(f"rows {self.earlier} and {self.row}: each begins a table. Keep one.")
        if len(self.titles) > MAX_COLUMNS:
            raise DataError(f"row {self.row}: it has over {MAX_COLUMNS} columns.")


def roles_of(kind: str) -> list[str]:
    return vocabulary.roles(kind)


def find(
    rows: Iterable[tuple[int, Sequence[object]]], kind: str, chosen: Mapping[str, str]
) -> Header | None:
    """Return the row that best serves as the header. `chosen` maps roles to the user's titles."""
    headers = [_read(number, cells, kind, chosen) for number, cells in rows]
    named = [each for each in headers if not each.claims.keys().isdisjoint(_NAMES)]
    # With no column of names, the user is asked for one.
    usable = [each for each in headers if each.known > 1 or each in named]
    if best := max(usable, key=lambda header: header.merit, default=None):
        filled = {each.row for each in headers if each.titles and each.row < best.row}
        tables = (x.row for x in named if x.is_complete and x.known > 1 and x.row + 1 in filled)
        best.earlier = next(tables, None)
    return best


def column_name(title: str) -> str:
    return "_".join(words(title))


def _read(number: int, cells: Sequence[object], kind: str, chosen: Mapping[str, str]) -> Header:
    titles = ["" if cell is None else " ".join(str(cell).split()) for cell in cells]
    while titles and not titles[-1]:
        titles.pop()
    present = {_loosely(title) for title in titles} | {""}
    lacks = {role: title for role, title in chosen.items() if _loosely(title) not in present}
    chosen = {role: _loosely(title) for role, title in chosen.items() if role not in lacks}
    claims: dict[str, dict[int, int]] = {}
    for column, title in enumerate(titles[: MAX_COLUMNS + 1]):
        own = {role: CHOSEN for role, named in chosen.items() if named == _loosely(title) != ""}
        for role, rank in (vocabulary.claims(kind, title) | own).items():
            # A column that was named for one role has no other, but an address can be a name too.
            if role in own or (role not in chosen and (not own or role == "email")):
                claims.setdefault(role, {})[column] = rank
    return Header(number, titles, claims, lacks, len(cells), chosen)


def _loosely(title: str) -> str:
    return " ".join(title.casefold().split())
