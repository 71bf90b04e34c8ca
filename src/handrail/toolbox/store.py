"""A folder of imported tables and documents: one SQLite file for each."""

import contextlib
import functools
import itertools
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rapidfuzz.distance import OSA

from handrail.core.errors import DataError, ToolError, UsageError
from handrail.core.events import Progress
from handrail.text.strings import clean, shorten
from handrail.text.words import words
from handrail.toolbox.data import columns as stored
from handrail.toolbox.data import documents, files, headers, index, plain_headers, sheets
from handrail.toolbox.data.columns import Column
from handrail.toolbox.data.conversion import Choices, Conversion
from handrail.toolbox.data.plain_rows import PlainRows
from handrail.toolbox.data.records import AMOUNTS, SHOWN, Records
from handrail.toolbox.data.rows import Record, Rows

Report = Callable[[Progress], None]
_KINDS = ("clients", "products", "documents")
_NAME = re.compile(r"(?!sqlite_)[a-z][a-z0-9_]{0,39}")
_BATCH, _BATCH_CELLS = 5000, 100_000
_NAMED = 5


@dataclass(frozen=True)
class Imported:
    """What an import did."""

    count: int
    """The number of rows or documents imported."""
    replaced: int
    """The number of rows or documents that the import replaced."""
    columns: dict[str, str]
    """The name of each stored column, with the header that it had in the file."""
    notes: list[str]
    """Sentences for the user that say what was left out and what was assumed."""


class Store:
    """A folder of imported tables and documents, which the toolbox's tools can read.

    Each table is one SQLite file in the folder, and the documents are another. An import replaces
    the previous import of the same name, and a failed import changes nothing.

    Args:
        folder: Where the files are kept. The first import makes the folder.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        """The folder, as an absolute path."""

    def file(self, kind: str) -> Path:
        # The prefix keeps a table named journal or contacts from replacing those files.
        return self.folder / (f"{kind}.db" if kind in _KINDS else f"table-{kind}.db")

    def columns(self, name: str, database: sqlite3.Connection | None = None) -> dict[str, Column]:
        """Return the columns of an imported table, by name. Every failure is a ToolError.

        To query the table, pass the `database` from `reading`, so that both are of one import.
        """
        with contextlib.nullcontext(database) if database else self.reading(name) as opened:
            found = stored.read(opened) or self._measured(name, self.file(name).stat().st_mtime_ns)
        return {column.name: column for column in found}

    @functools.lru_cache(maxsize=16)  # noqa: B019
    def _measured(self, name: str, _modified: int) -> list[Column]:
        """Describe a table that was imported before columns had types."""
        with self.reading(name) as database:
            _, *names = (row[1] for row in database.execute(f'PRAGMA table_info("{name}")'))
            return [stored.measured(database, name, _known(each)) for each in names]

    def has_client(self, email: str) -> bool:
        """Whether an imported client has this e-mail address."""
        query = "SELECT 1 FROM clients WHERE email = ? COLLATE NOCASE LIMIT 1"
        with contextlib.suppress(ToolError), self.reading("clients") as database:
            return bool(database.execute(query, (email,)).fetchall())
        return False  # none have been imported

    def import_table(
        self,
        kind: str,
        path: str | os.PathLike[str],
        *,
        columns: Mapping[str, str] | None = None,
        sheet: str | None = None,
        decimal: Literal[".", ","] | None = None,
        dates: Literal["dmy", "mdy", "ymd"] | None = None,
        types: Mapping[str, str] | None = None,
        encoding: str | None = None,
        report: Report = lambda _: None,
    ) -> Imported:
        """Import a spreadsheet as clients, as products, or as a table of any other name.

        Raises `DataError` if the file is damaged, or if it needs a choice that you did not give.
        The notes of the result count the irregular rows, and name the first five of each sort.

        **Clients and products.** The known headers are listed in
        `handrail/toolbox/data/headers.toml`. A currency in a header outweighs a column of
        currencies. A column of yes and no is not taken for a stock, and a mostly empty price gives
        way to a full one. Codes under `Customer` or `Item` are ids. A variant takes its product's
        brand and category, but never its price or stock. A row that only adds a picture is left
        out. A row named "Total" is kept if it has an id or an e-mail address, or if its figures are
        not the sum of the others. An ambiguous column with no role stays text until you give
        `dates` or `decimal`.

        **Other tables.** The header is the first row of labels that is about as wide as the table.
        In a table of dates, a row such as "Opening balance" or "VAT 20%" is left out if it has no
        date. If the first column holds only headings, each is copied to the rows below it. A
        heading in a column that also holds values is kept as a row, so delete it if it turns the
        column into text. If an order of several lines has its currency on the first line only, each
        line gets that currency. Its other empty cells stay empty.

        **Dates.** Month names may be in English, French, German, Spanish, Italian, Dutch or
        Portuguese. A date with dots is day first unless the file shows otherwise. Two-digit years
        run from 1969 to 2068. A date and time is sorted by when it happened, and is filtered by the
        day and time as written.

        **Types.** A time alone, a month alone, `100 CR` and `20 kr` are text. A column keeps its
        type if one cell does not fit. A column of numbers or dates also keeps its type if up to one
        cell in ten does not fit. The text of those cells is kept in the table `_odd_cells` of the
        SQLite file.

        **Workbooks.** A number keeps its stored digits and the currency of its format, and a date
        cell is a date. An `.xls` file that is really an HTML table or tab-separated text is read
        too. An HTML table gives only the text that it shows.

        Args:
            kind: `clients`, `products` or a name of your own, in up to 40 lower-case letters,
                digits and underscores. A name that looks like a slip is refused, such as `client`,
                or `order` where there are `orders`.
            path: The CSV file or workbook.
            columns: For clients or products, the header of each role that you want to choose
                yourself, as in `{"price": "Prix TTC"}`.
            sheet: The name of the workbook's sheet to read.
            decimal: The decimal mark in `1,234`, if the file does not show it.
            dates: The order of day, month and year in `01/02/2026`, if the file does not show it.
            types: Maps the header of a column with no role to `text`, `number`, `date` or `yes/no`.
            encoding: The encoding of a text file, such as `cp1250`. By default it is detected.
            report: Called with the progress of a long import.
        """
        self._check_name(kind)
        _check_encoding(encoding)
        choices, has_roles = Choices(decimal, dates, types or {}), kind in SHOWN
        roles = headers.roles_of(kind) if has_roles else []
        if unknown := (columns or {}).keys() - set(roles):
            remedy = f"Use {', '.join(roles)}" if roles else "Only clients and products have roles"
            raise UsageError(f"{kind} have no column {min(unknown)}. {remedy}.")
        find = functools.partial(headers.find, kind=kind, chosen=columns or {})
        with sheets.opened(
            Path(path), find if has_roles else plain_headers.find, kind, sheet, encoding
        ) as opened:
            rows = Records(opened, kind, decimal) if has_roles else PlainRows(opened)
            return self._load_table(kind, opened, rows, choices, report)

    def _check_name(self, name: str) -> None:
        if name in SHOWN:
            return
        if name == "documents":
            raise UsageError("Documents are not a table. Import them with import_documents.")
        if not _NAME.fullmatch(name):
            raise UsageError(
                f'"{shorten(name, 60)}" cannot name a table. Use up to 40 lower-case letters, '
                "digits and underscores, beginning with a letter, such as orders."
            )
        # A slip would leave the old data in use, beside a table that no tool reads.
        known = [*_KINDS, *(x.stem.removeprefix("table-") for x in self.folder.glob("table-*.db"))]
        slips = [x for x in _KINDS if OSA.distance(name, x) <= 1]
        slips += [x for x in known if name in (f"{x}s", x.removesuffix("s"))]
        if slips and name not in known:
            raise UsageError(
                f'"{name}" is too like {slips[0]} to name a new table. '
                f"Write {slips[0]}, or choose another name."
            )

    def _load_table(
        self, kind: str, sheet: sheets.Sheet, rows: Rows, choices: Choices, report: Report
    ) -> Imported:
        before, count, numbered = self._count(kind), 0, iter(rows)
        titles = {
            name: sheet.header.titles[at] for name, at in rows.sources.items() if at is not None
        }
        records = rows if isinstance(rows, Records) else None
        size = min(_BATCH, _BATCH_CELLS // len(rows.sources))
        with files.replacing(self.file(kind)) as database:
            # Amounts are text, which keeps every digit. Column names hold only word characters.
            names = ", ".join(f'"{name}" TEXT' for name in rows.sources)
            database.execute(f'CREATE TABLE "{kind}" (rowid INTEGER PRIMARY KEY, {names})')
            if records:
                index.create(database)
            insert = f'INSERT INTO "{kind}" VALUES (?{", ?" * len(rows.sources)})'
            while batch := list(itertools.islice(numbered, size)):
                database.executemany(insert, [(number, *row.values()) for number, row in batch])
                if records:
                    index.add(database, _searched(batch, has_ids=kind == "products"))
                count += len(batch)
                if len(batch) == size:
                    report(Progress(f"Reading {kind}", min(1, sheet.share_read() or 0), 1))
            if not count:
                raise DataError(f"row {sheet.header.row}: there is nothing below this header.")
            if count >= size:
                report(Progress("Indexing"))
            conversion = Conversion(database, kind, {x: titles[x] for x in rows.others}, choices)
            if records:
                records.settle_doubts(database, kind)
                index.finish(database)
            typed = conversion.run_on_extras(records.marks) if records else conversion.run()
            known = [_known(name) for name in rows.sources if name not in rows.others]
            stored.write(database, kind, known + typed)
        return Imported(count, before, titles, sheet.notes + rows.notes + conversion.notes)

    def import_documents(
        self,
        *paths: str | os.PathLike[str],
        encoding: str | None = None,
        report: Report = lambda _: None,
    ) -> Imported:
        """Import Markdown, text, PDF, `.docx` and HTML files, in place of all earlier documents.

        Word and HTML files keep their headings and tables, and a long table keeps its header in
        each passage. Deleted text, styles and Markdown comments are dropped. Pages with no text are
        left out and reported. Raises `DataError` if no file has any text.

        Args:
            *paths: The files, or folders of them.
            encoding: The encoding of the text files, such as `cp1250`. By default it is detected.
            report: Called with the progress before each file.
        """
        _check_encoding(encoding)
        listed = dict(documents.listed(map(Path, paths)))
        usable = [path for path in listed if path.suffix.lower() in documents.SUFFIXES]

        blank: list[str] = []
        notes: list[str] = []

        def read() -> Iterator[tuple[str, Iterable[documents.Passage]]]:
            for done, path in enumerate(usable):
                report(Progress("Reading documents", done, len(usable)))
                yield listed[path], documents.passages(path, encoding, blank, notes)

        before, count = self._count("documents"), self._load_documents(read())
        others = [
            name for path, name in listed.items() if path.suffix.lower() not in documents.SUFFIXES
        ]
        return Imported(
            count,
            before,
            {},
            _left(others, f"not {documents.KINDS}") + _left(blank, "no text") + notes[:_NAMED],
        )

    def _load_documents(self, named: Iterable[tuple[str, Iterable[documents.Passage]]]) -> int:
        with files.replacing(self.file("documents")) as database:
            database.executescript("""
                CREATE TABLE documents (source TEXT);
                CREATE TABLE passages (source TEXT, place TEXT, text TEXT);
                CREATE VIRTUAL TABLE search
                    USING fts5(title, text, content='', tokenize='porter unicode61');
            """)
            count = 0
            for name, passages in named:
                source, number = clean(name), None
                for place, text in passages:
                    row = (source, place, text)
                    number = database.execute(
                        "INSERT INTO passages VALUES (?, ?, ?)", row
                    ).lastrowid
                    title = f"{Path(source).with_suffix('')} {place}"
                    database.execute(
                        "INSERT INTO search (rowid, title, text) VALUES (?, ?, ?)",
                        (number, " ".join(words(title)), " ".join(documents.searched(text))),
                    )
                if number:
                    database.execute("INSERT INTO documents VALUES (?)", (source,))
                    count += 1
            if not count:
                raise DataError(f"There is no {documents.KINDS} file with text in it there.")
        return count

    @contextlib.contextmanager
    def reading(self, kind: str) -> Iterator[sqlite3.Connection]:
        """Open one complete import for a tool to read. Every failure is a ToolError."""
        if not self.file(kind).is_file():
            raise ToolError(f"No {kind} have been imported yet. Run: handrail import {kind} PATH")
        try:
            with contextlib.closing(files.read_only(self.file(kind))) as database:
                if database.execute("PRAGMA user_version").fetchone() != (files.FORMAT,):
                    raise sqlite3.DatabaseError("another program or a newer Handrail wrote them")
                database.create_collation("decimal", stored.compare)
                yield database
        except sqlite3.Error as error:
            raise ToolError(f"The imported {kind} cannot be read: {error}.") from None

    def _count(self, kind: str) -> int:
        with contextlib.suppress(ToolError), Store.reading(self, kind) as database:
            return int(database.execute(f'SELECT count(*) FROM "{kind}"').fetchone()[0])
        return 0


def _searched(
    batch: list[tuple[int, Record]], has_ids: bool
) -> Iterator[tuple[int, list[str], list[str]]]:
    for number, row in batch:
        yield number, words(row["name"] or ""), words(row["id"] or "") if has_ids else []


def _known(name: str) -> Column:
    """Describe a column of clients or products by its role."""
    if name not in AMOUNTS:
        return Column(name)
    return Column(name, "number", currency=None if name == "stock" else "currency")


def _check_encoding(name: str | None) -> None:
    try:
        b"a".decode(name or "ascii", "ignore")
    except LookupError:
        raise UsageError(f"There is no encoding named {name}. Try cp1252 or mac-roman.") from None


def _left(things: list[str], why: str = "") -> list[str]:
    more = f"; and {len(things) - _NAMED:,} more" if len(things) > _NAMED else ""
    return [f"Left out{why and f' ({why})'}: {'; '.join(things[:_NAMED])}{more}."] if things else []
