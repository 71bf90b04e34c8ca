"""The factory for narrow search tools: one table, fixed columns, and no SQL from the model."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import Schema
from handrail.text.words import FILLERS, folded, name_words, words
from handrail.toolbox.finders import Finder, Found, ImportedTable
from handrail.toolbox.inflection import forms
from handrail.toolbox.store import Store
from handrail.tools.tool import Tool

MAX_RESULTS = 20
_MAX_WORDS = 12
_SUGGESTIONS = 3
_ARTICLE = re.compile(r"(?i)^\s*(?:the|an?|some|les?|la|une?|des|du)\s+")
# Words in the name of a table or a column which say that it holds people's names.
_PEOPLE = frozenset(
    """author buyer client cliente contact customer employee firstname guest kunde lastname member
    owner patient people person prenom staff student supplier surname user""".split()  # noqa: SIM905
)

Columns = Sequence[str] | Mapping[str, str]
Database = Store | str | os.PathLike[str]


def search_tool(
    database: Database,
    table: str,
    *,
    name: str,
    description: str,
    columns: Columns,
    search: Sequence[str] = ("name",),
    parameter: str = "query",
    parameter_description: str = "The words to look for.",
    identifies: bool = False,
) -> Tool[[dict[str, Any]], dict[str, Any]]:
    """Build a read-only tool that finds rows by words, whatever their case, accents and order.

    A plural matches its singular, but other words with the same stem do not match, so "print" does
    not find "Printer". A plural that looks like another English word is only a near match. For
    example, "capes" is not an exact match for "Cap", and "flores" finds "Flor" with a warning.

    People's names are taken as typed, with no plurals. That holds with `identifies=True`, and
    wherever the table or a searched column has a name such as `customers` or `last_name`.

    Args:
        database: A `Store`, the path of a SQLite file, or a SQLAlchemy URL.
        table: The name of the table.
        name: The tool's name.
        description: What the model is told about the tool.
        columns: The only columns that are read. A mapping goes from the name that the model sees to
            the name in the table.
        search: Which of `columns` to look in, by the names that the model sees.
        parameter: The name of the argument that takes the words.
        parameter_description: What the model is told about that argument.
        identifies: Set this for a table of people. A near match then gives only names to choose
            from, and the model is told to ask which namesake is meant. Half of a hyphenated name is
            a near match, so "Pierre Martin" does not get Jean-Pierre Martin's data, unless the two
            are listed together as namesakes. Without `identifies`, the tool returns the nearest
            rows and takes a `limit`.
    """
    shown = dict(columns) if isinstance(columns, Mapping) else {each: each for each in columns}
    if isinstance(columns, str) or not search or not set(search) <= shown.keys():
        raise UsageError(f"The columns of {name} must include what it searches: {list(search)}.")
    finder: Finder
    if isinstance(database, Store):
        finder = ImportedTable(database, table, shown, search)
    else:
        from handrail.toolbox.live_table import LiveTable  # slow to import

        finder = LiveTable(database, table, shown, search)
    labels = name_words(" ".join([table, *search, *(shown[key] for key in search)]))
    of_people = any({word, word[:-1]} & _PEOPLE or word in ("first", "last") for word in labels)
    properties: Schema = {
        parameter: {"type": "string", "maxLength": 200, "description": parameter_description}
    }
    if not identifies:
        properties["limit"] = {
            **{"type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": 5},
            "description": "The most results to return.",
        }

    def find(arguments: dict[str, Any]) -> dict[str, Any]:
        text = arguments[parameter]
        typed = list(dict.fromkeys(words(text)))
        if not 0 < len(typed) <= _MAX_WORDS:
            raise ToolError(f"Give from 1 to {_MAX_WORDS} words to search for.")
        if identifies:
            as_typed = {word: [word] for word in typed}
            found = finder.find(as_typed, 10, lambda values: _holds(values, text, words))
        else:
            found = _things(finder, text, search, arguments.get("limit", 5), not of_people)
        if identifies and (
            not found.is_exact
            or all(_is_cut([row[key] for key in search], typed) for row in found.rows)
        ):
            names = (" ".join(str(row[key] or "") for key in search) for row in found.rows)
            near = " or ".join(list(dict.fromkeys(names))[:_SUGGESTIONS])
            raise ToolError(f'Nobody is named "{text}".' + (near and f" Did you mean {near}?"))
        notes = (
            []
            if found.is_exact
            else [f'Nothing matches "{text}"' + " exactly" * bool(found.rows) + "."]
        )
        if found.is_exact and found.total > len(found.rows):
            notes.append(f"{'Over ' * found.has_more}{found.total} match; the rest are not shown.")
        if identifies and found.total > 1:
            notes.append("Several have this name. Unless the user said which, ask.")
        return {"results": found.rows} | ({"note": " ".join(notes)} if notes else {})

    schema = {"type": "object", "properties": properties, "required": [parameter]}
    return Tool.from_schema(name, description, schema, find, effect="read")


def _things(finder: Finder, text: str, search: Sequence[str], limit: int, inflects: bool) -> Found:
    def find(typed: Sequence[str], wanted: str, inflects: bool = inflects) -> Found:
        known = {word: forms(word) if inflects else {word} for word in typed}
        as_typed = {form: word for word in typed for form in known[word] if form not in known}

        def split(text: str) -> list[str]:
            return [as_typed.get(word, word) for word in _sizes(text)]

        def fits(values: Sequence[Any]) -> bool:
            """An id stands alone: the 5 of "cable 5 m" is not that of the product 5."""
            own = dict(zip(search, values, strict=True))
            key = own.pop("id", None)
            return _holds(own.values(), wanted, split) or _holds([key], wanted, words)

        found = finder.find(known, limit, fits)
        names = [
            {word for key in search if key != "id" for word in words(str(row[key] or ""))}
            for row in found.rows
        ]
        # Where a product is named "Glasses", those who ask for it do not mean the "Glass".
        if inflects and set(typed) in names and any(name & as_typed.keys() for name in names):
            return find(typed, wanted, False)
        return found

    found = find(typed := words(text), text)
    telling = [word for word in typed if word not in FILLERS or len(word) == 1]
    if found.is_exact or not telling or telling == typed:
        return found
    # "La chaise" is a chaise, but not every "bague" is a "bague en or".
    return find(telling, _ARTICLE.sub("", text))


def _holds(values: Iterable[Any], text: str, split: Callable[[str], list[str]]) -> bool:
    own = " ".join(str(value) for value in values if value is not None)
    return Counter(split(text)) <= Counter(split(own))


def _sizes(text: str) -> list[str]:
    """Split into words, keeping sizes such as 1.5 and 10x4 whole."""
    return re.findall(r"\d+(?:[.x]\d+)*|[^\W\d_]+", re.sub(r"(?<=\d),(?=\d)", ".", folded(text)))


def _is_cut(values: Iterable[Any], typed: Sequence[str]) -> bool:
    """Whether only half of a hyphenated name was typed: Pierre is not Jean-Pierre."""
    joined = (set(words(name)) for each in values for name in str(each).split() if "-" in name)
    return any(halves & set(typed) and halves - set(typed) for halves in joined)


def clients_tool(
    database: Database,
    table: str = "clients",
    *,
    columns: Columns = ("name", "email", "balance"),
    search: Sequence[str] = ("name",),
) -> Tool[[dict[str, Any]], dict[str, Any]]:
    """Build `search_client`, which finds clients by name.

    This is a `search_tool` with `identifies=True`, so a near match never reveals a client's data.

    Args:
        database: A `Store`, the path of a SQLite file, or a SQLAlchemy URL.
        table: The name of the table.
        columns: The only columns that are read. A mapping goes from the name that the model sees to
            the name in the table.
        search: Which of `columns` hold the client's name.
    """
    details = ", ".join(each.replace("_", " ") for each in columns if each not in search)
    return search_tool(
        database,
        table,
        name="search_client",
        description=f"Look up a customer by name{details and ', for their '}{details}.\n\n"
        "Use it for any fact about one client's account, which changes and must be read live. Do "
        "not use it for products or policies. Returns each client who has that name; null means "
        "not recorded. If several match, ask which. If none does, the error suggests near names.",
        columns=columns,
        search=search,
        parameter="name",
        parameter_description="The customer's name or part of it, with no title.",
        identifies=True,
    )


def products_tool(
    database: Database,
    table: str = "products",
    *,
    columns: Columns = ("id", "name", "price", "stock"),
    search: Sequence[str] | None = None,
) -> Tool[[dict[str, Any]], dict[str, Any]]:
    """Build `search_database`, a `search_tool` that finds products by name or id.

    Args:
        database: A `Store`, the path of a SQLite file, or a SQLAlchemy URL.
        table: The name of the table.
        columns: The only columns that are read. A mapping goes from the name that the model sees to
            the name in the table.
        search: Which of `columns` to look in. The default is `name` and `id`, if they are listed.
    """
    return search_tool(
        database,
        table,
        name="search_database",
        description="Search the products that we sell, for their price and stock.\n\n"
        "Use it to learn whether an item is in the catalogue, what it costs and how many are left. "
        f"Do not use it for clients or policies. Returns results, each with {', '.join(columns)}; "
        "null means not recorded. If nothing matches exactly, a note says so, and the results are "
        "the nearest products or empty.",
        columns=columns,
        search=search or [each for each in ("name", "id") if each in columns],
        parameter_description="Words of the product's name, or its id.",
    )
