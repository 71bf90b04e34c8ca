"""Finding a sheet's header row, and what each of its columns holds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from handrail.core.errors import DataError
from handrail.text.words import words
from handrail.toolbox.data.amounts import currency_of

SEARCHED_ROWS = 50
MAX_COLUMNS = 500
# Words to ignore in a header. "Balance (k€)" must not match, since its figures are scaled.
_IGNORED = frozenset("de du d l la le en in of the s ht ttc required".split())  # noqa: SIM905
_CURRENCY = re.compile(r"(?<![^\W\d_])([A-Z]{0,2}\$|[€£¥₹]|[A-Za-z]{3,5})(?![^\W\d_])")

# Each role's headers. Those after a semicolon count only if none before it is there.
_COMMON = {"currency": "currency, devise, monnaie"}
_CLIENT = "client, customer"
_PRODUCT = "product, produit, article, item"
_HEADERS = {
    "clients": _COMMON
    | {
        "name": "name, full name, client name, customer name, nom complet, nom client, "
        "nom prenom, nom et prenom, prenom nom, prenom et nom; "
        f"nom, last name, surname, family name, nom famille, nombre, nome, naam; {_CLIENT}; "
        "company, company name, raison sociale, societe, entreprise, organisation, organization, "
        "account name, kunde, cliente; contact, contact name; clients, customers, names, noms",
        "first_name": "first name, given name, forename, prenom, vorname",
        "email": "email, mail, courriel, email address, adresse email, adresse mail, mel, "
        "client email, customer email, email client; contact email, adresse electronique",
        "balance": "balance, solde, saldo, account balance, current balance, solde client, "
        "client balance, customer balance, solde compte; balance due, outstanding, encours, "
        "outstanding balance, open balance, amount due, reste a payer",
        "id": "id, client id, customer id, id client, code client, numero client, n client, "
        "no client, customer number, client number; reference, ref, code",
    },
    "products": _COMMON
    | {
        "name": "name, product name, item name, nom, nom produit, nom article; "
        f"designation, libelle, title, titre, intitule; {_PRODUCT}; products, produits, articles",
        "price": "price, prix, unit price, prix unitaire, product price, preis, precio; "
        "sale price, sales price, selling price, retail price, prix vente, tarif, pu",
        "stock": "stock, stock quantity, quantity stock, quantite stock, qte stock, stock level, "
        "units stock, stock disponible; quantity, quantite, qty, qte, inventory, on hand",
        "id": "id, product id, item id, id produit; "
        "sku, reference, ref, code, product code, code produit, code article",
    },
}
_SURNAMES = ("lastname", "surname", "familyname", "nomfamille", "nachname")
_COMPANIES = ("company", "companyname", "raisonsociale", "societe", "entreprise", "organisation")
_RANKS = {
    kind: {
        name.replace(" ", ""): (role, rank)
        for role, tiers in roles.items()
        for rank, tier in enumerate(tiers.split(";"))
        for name in tier.split(",")
    }
    for kind, roles in _HEADERS.items()
}


@dataclass
class Header:
    row: int
    titles: list[str]
    candidates: dict[str, list[int]] = field(default_factory=dict)
    """For each role, the columns with the best claim to it."""
    name_rank: int = 0
    width: int = 0
    """The number of cells in the row, counting the empty ones."""
    earlier: int | None = None
    """The row number of another table's header above this header."""

    @property
    def merit(self) -> tuple[int, int, int]:
        """A score for choosing a header. A title such as "Clients" scores below the real one."""
        return len(self.candidates), -self.name_rank, sum(map(bool, self.titles))

    @property
    def has_surnames(self) -> bool:
        return _meaning(self.titles[self.candidates["name"][0]]) in ("name", "nom", *_SURNAMES)

    @property
    def company(self) -> int | None:
        return next((at for at, x in enumerate(self.titles) if _meaning(x) in _COMPANIES), None)

    def roles(self) -> dict[str, int]:
        if self.earlier:
            raise DataError(f"rows {self.earlier} and {self.row}: each begins a table. Keep one.")
        for role, columns in self.candidates.items():
            if len(columns) > 1:
                first, second = (self.titles[column] for column in columns[:2])
                remedy = (
                    f'Choose with --column "{role}={first}"' if first != second else "Rename one"
                )
                raise DataError(
                    f'row {self.row}: both "{first}" and "{second}" could be the {role}. {remedy}.'
                )
        return {role: columns[0] for role, columns in self.candidates.items()}


def roles_of(kind: str) -> list[str]:
    return list(_HEADERS[kind])


def find(
    rows: Iterable[tuple[int, Sequence[object]]], kind: str, chosen: Mapping[str, str]
) -> Header | None:
    """Return the row that best serves as the header. `chosen` maps roles to the user's titles."""
    headers = [_read(number, cells, kind, chosen) for number, cells in rows]
    usable = [each for each in headers if each.candidates.keys() >= {"name", *chosen}]
    if best := max(usable, key=lambda header: header.merit, default=None):
        filled = {each.row for each in headers if each.titles and each.row < best.row}
        tables = (x.row for x in usable if len(x.candidates) > 1 and x.row + 1 in filled)
        best.earlier = next(tables, None)
    return best


def currency_in(title: str) -> str | None:
    return next(filter(None, map(currency_of, _CURRENCY.findall(title))), None)


def tax_in(title: str) -> str | None:
    said = " ".join(words(title))
    is_excluded = re.search(r"\bht\b|\bhors tax|\b(ex|excl\w*) (vat|tax)", said)
    is_included = re.search(r"\bttc\b|\b(inc|incl\w*) (vat|tax)", said)
    return "excluded" if is_excluded else "included" if is_included else None


def column_name(title: str) -> str:
    return "_".join(words(title))


def _read(number: int, cells: Sequence[object], kind: str, chosen: Mapping[str, str]) -> Header:
    titles = ["" if cell is None else " ".join(str(cell).split()) for cell in cells]
    while titles and not titles[-1]:
        titles.pop()
    claims: dict[str, dict[int, list[int]]] = {}
    for column, title in enumerate(titles[: MAX_COLUMNS + 1]):
        role = next((role for role, own in chosen.items() if _is_same(own, title)), None)
        claim = (role, -1) if role else _RANKS[kind].get(_meaning(title[:100]))
        if claim and (role or claim[0] not in chosen):
            claims.setdefault(claim[0], {}).setdefault(claim[1], []).append(column)
    best = {role: ranked[min(ranked)] for role, ranked in claims.items()}
    surnames = [at for at, title in enumerate(titles) if _meaning(title[:100]) in _SURNAMES]
    is_first_name = [_meaning(titles[at]) for at in best.get("name", ())] == ["name"]
    if kind == "clients" and surnames and is_first_name and "name" not in chosen:
        best = {"first_name": best["name"]} | best | {"name": surnames}  # as in "Name, Surname"
    return Header(number, titles, best, min(claims.get("name", [0])), len(cells))


def _is_same(chosen: str, title: str) -> bool:
    return chosen.casefold().split() == title.casefold().split()


def _meaning(title: str) -> str:
    bare = _CURRENCY.sub(lambda found: " " if currency_of(found[0]) else found[0], title)
    return "".join(word for word in words(bare) if word not in _IGNORED)
