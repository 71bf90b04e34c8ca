"""Putting a row's name together: a person or a company, or a product and its variant."""

from collections.abc import Sequence
from typing import Any

from handrail.text.words import folded, words
from handrail.toolbox.data import vocabulary
from handrail.toolbox.data.amounts import NOTHING
from handrail.toolbox.data.headers import CHOSEN
from handrail.toolbox.data.roles import Roles

_MAX_PRODUCTS = 20_000  # how many are remembered for variants that come further down


class ClientNames:
    """A client is named by the first of these that the row has: a name, a company, an address."""

    def __init__(self, roles: Roles) -> None:
        found, titles = roles.columns, roles.header.titles
        name, first, last = (found.get(x) for x in ("name", "first_name", "last_name"))
        is_chosen = name is not None and roles.header.claims["name"][name] == CHOSEN
        others = roles.could_be("name")
        if name is not None:
            is_part = vocabulary.is_among("part_of_name", titles[name])
            is_surname = "last_name" in vocabulary.claims("clients", titles[name])
            if first is not None and (is_surname or (is_part and last is None)):
                name, last = None, name
            elif is_part and first is None and last is not None and not is_chosen:
                name, first = None, name
            elif not is_chosen and (first, last) != (None, None) and not roles.holds_names(name):
                name = None
        person = [at for at in (first, last, found.get("second_surname")) if at is not None]
        firms = [*roles.could_be("company"), *filter(roles.holds_names, others)]
        is_firm = name in roles.header.claims.get("company", ()) and not is_chosen
        ways = [[] if name is None or (is_firm and person) else [name], person]
        ways += ([at] for at in dict.fromkeys(firms) if at not in person and [at] not in ways)
        self.ways = [way for way in ways if way]
        """Each set of columns that can make up a name, in the order in which they are tried."""
        self.ways += [[found["email"]]] if self.ways and "email" in found else []

    def of(self, cells: list[Any]) -> str:
        for way in self.ways:
            name = str(cells[way[0]])
            if len(way) > 1:
                name = _joined(name, " ".join([str(cells[at]) for at in way[1:]]).strip())
            if name:
                return name
        return ""


class ProductNames:
    """A variant with no name takes its product's, and its options follow: "Apron - Large"."""

    def __init__(self, roles: Roles, sample: Sequence[Sequence[Any]]) -> None:
        found, claims = roles.columns, roles.header.claims
        self._name, self._handle, self._parent = map(found.get, ("name", "handle", "parent"))
        options = claims.get("option", {})
        nameless = [x for x in sample if self._name is not None and not x[self._name]]
        self._options = [at for at, rank in options.items() if rank <= 0] or [
            at for at in options if any(cells[at] for cells in nameless)
        ]
        self._figures = [found[role] for role in ("price", "stock") if role in found]
        self._inherited = [*claims.get("inherited", ())]
        self._keys = [] if self._parent is None else [*claims.get("id", ())]
        self._keys += [] if self._handle is None else [self._handle]
        self._products: dict[str, tuple[str, list[Any]]] = {}
        self._last: tuple[str, list[Any]] | None = None
        self.ways = [] if self._name is None else [[self._name, *self._options]]

    def of(self, cells: list[Any]) -> str:
        """Return the name. A variant's empty cells for its brand and the like are filled in."""
        name = str(cells[self._name or 0])
        if not (self._keys or self._options):
            return name
        parent = "" if self._parent is None else str(cells[self._parent]).removeprefix("id:")
        is_variant = bool(parent) or self._parent is None
        options = [*{str(cells[at]): None for at in self._options if cells[at] and is_variant}]
        if name and not parent:
            if len(self._products) > _MAX_PRODUCTS:
                self._products.clear()
            self._last = name, [cells[at] for at in self._inherited]
            self._products |= {_key(cells[at]): self._last for at in self._keys if cells[at]}
        elif name or options or any(cells[at] for at in self._figures):
            key = parent or ("" if self._handle is None else str(cells[self._handle]))
            if product := self._products.get(_key(key)) if key else options and self._last:
                name = name or product[0]
                for at, value in zip(self._inherited, product[1], strict=True):
                    cells[at] = cells[at] or value
        # WooCommerce has already put the options in a variant's name.
        said, unsaid = set(words(name.partition(" - ")[2])), vocabulary.phrases("no_option")
        options = [x for x in options if x.lower() not in NOTHING and x.lower() not in unsaid]
        if name and options and not (said and said.issuperset(words(" ".join(options)))):
            return f"{name} - {', '.join(options)}"
        return name


def _key(cell: object) -> str:
    return folded(str(cell)).rstrip(".")


def _joined(given: str, family: str) -> str:
    """Join two parts of a name, unless one of them already holds the other."""
    if " " not in given and " " not in family:
        return f"{given} {family}".strip()
    first, last = set(words(given)), set(words(family))
    return family if first < last else given if last < first else f"{given} {family}"
