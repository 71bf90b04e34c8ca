"""The rows of a CSV file or a workbook, one at a time, from its header on."""

import contextlib
import csv
import functools
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.text.words import words
from handrail.toolbox.data import containers, files
from handrail.toolbox.data.cells import Book
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.data.headers import SEARCHED_ROWS, Header

MAX_BYTES = 2_000_000_000  # for a workbook, once unpacked
_MAX_LINE = 1_000_000
_SEVERAL_LINES = "is the first with a value of several lines"
_HTML = re.compile(r"(?i)[\s\ufeff]*<(?:[!?]|(?:html|head|meta|style|body|div|table|h\d|p)\b)")
_SHEET_NAMES = {
    "clients": {"client", "clients", "customer", "customers"},
    "products": {"product", "products", "produit", "produits", "articles", "catalogue", "catalog"},
}

Row = tuple[int, Sequence[Any]]
FindHeader = Callable[[Iterator[Row]], Header | None]


@dataclass(frozen=True)
class Sheet:
    header: Header
    rows: Iterator[Row]
    """The rows below the header. A cell is text or a NumericCell."""
    share_read: Callable[[], float | None]
    notes: list[str]


@contextlib.contextmanager
def opened(
    path: Path, find: FindHeader, kind: str, sheet: str | None, encoding: str | None
) -> Iterator[Sheet]:
    files.check_size(path, MAX_BYTES)
    if path.suffix.lower() in (".xlsb", ".numbers", ".pdf"):
        raise DataError(f"{path} cannot be read in this format. Save it as .xlsx or CSV.")
    with contextlib.ExitStack() as stack:
        reader = _reader_of(path)
        encoding = encoding or ("" if reader else files.encoding_of(path))
        try:
            book: Book | None = None
            if reader:
                stack.enter_context(warnings.catch_warnings(action="ignore"))  # of styles
                book = files.reader(f"{__package__}.{reader}").Workbook(path, MAX_BYTES, stack)
            elif _is_html(path, encoding):
                book = files.reader(f"{__package__}.html_tables").Page(path, encoding)
            yield (
                _worksheet(book, find, kind, sheet)
                if book
                else _delimited(path, find, kind, encoding, stack)
            )
        except DataError as error:
            error.args = (f"{path}, {error}",)  # a ChoiceError must keep its options
            raise
        except UnicodeError:
            raise DataError(f"{path} is not all {encoding}. {files.ENCODING_ADVICE}") from None


def _reader_of(path: Path) -> str | None:
    """Name the module that reads a workbook. Text has none, even under the name .xls."""
    suffix = path.suffix.lower()
    if containers.is_compound(path):
        return "xls"
    with path.open("rb") as file:
        start = file.read(100)
    is_archive = start.startswith(b"PK\3\4") or zipfile.is_zipfile(path)
    if suffix == ".ods" or (is_archive and b"opendocument.spreadsheet" in start):
        return "ods"
    if suffix in (".xlsx", ".xlsm") or (is_archive and suffix == ".xls"):
        return "workbooks"
    if is_archive:
        raise DataError(f"{path} is an archive. If it is a workbook, name it .xlsx.")
    return None


def _is_html(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding) as file:
        return bool(_HTML.match(file.read(1000)))


def _no_header(rows: Iterator[Row], kind: str) -> DataError:
    filled = ([str(cell) for cell in cells if cell] for _, cells in rows)
    widest = max(itertools.islice(filled, SEARCHED_ROWS), key=len, default=[])
    if not widest:
        return DataError("row 1: it is empty.")
    if kind not in _SHEET_NAMES:
        return DataError(f"rows 1 to {SEARCHED_ROWS}: none is a header. Add a row of column names.")
    return DataError(
        f"rows 1 to {SEARCHED_ROWS}: no header has the name column (and any that --column names). "
        f'The fullest row is: {shorten(" | ".join(widest), 200)}. Use --column "name=HEADER".'
    )


# CSV


def _delimited(
    path: Path, find: FindHeader, kind: str, encoding: str, stack: contextlib.ExitStack
) -> Sheet:
    raw = stack.enter_context(path.open("rb"))
    text = io.TextIOWrapper(raw, encoding, newline="")
    notes = [f"The text was read as {encoding}."] if encoding == "cp1252" else []

    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        text.seek(0)
        for line in iter(lambda: text.readline(_MAX_LINE), ""):
            if len(line) == _MAX_LINE or "\0" in line:
                raise csv.Error("it is not text, or has a line of a million characters")
            yield line.lstrip("\ufeff")

    def rows(delimiter: str, strict: bool) -> Iterator[Row]:
        reader = functools.partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        parsed, strays = reader(lines(), strict=strict), []
        for number in itertools.count(1):
            start = parsed.line_num
            try:
                cells = next(parsed, None)
            except csv.Error as error:
                if not strict:
                    return
                if parsed.line_num != start + 1 or "expected after" not in str(error):
                    cause = error if "million" in str(error) else "a quote is not closed properly"
                    raise DataError(f"row {number}: {cause}.") from None
                cells = next(reader([line]))  # as in "Big" Joe, which harms no other row
                strays.append(number)
            if cells is None:
                break
            if strict and parsed.line_num > number and _SEVERAL_LINES not in str(notes):
                notes.append(f"Row {number} {_SEVERAL_LINES}. Check that its quotes are meant.")
            yield number, [cell.strip() for cell in cells]
        if strays:
            notes.append(f"Check the stray quotes in row {shorten(str(strays[:50])[1:-1], 60)}.")

    # In a list of names alone, "Dupont, Marie" is one name: so a comma is the last resort.
    headers = {mark: find(itertools.islice(rows(mark, False), SEARCHED_ROWS)) for mark in "\t;|,"}
    usable = [(mark, header) for mark, header in headers.items() if header]
    if not usable:
        raise _no_header(rows("\t", False), kind)
    delimiter, header = max(usable, key=lambda pair: pair[1].merit)
    if len(header.titles) == 1:
        first = next(itertools.islice(rows("\t", False), header.row - 1, None))[1][0]
        delimiter = first[-1] if first[-1] in ";|," else delimiter
    size = path.stat().st_size
    below = itertools.islice(rows(delimiter, True), header.row, None)
    return Sheet(header, below, lambda: raw.tell() / size, notes)


# Workbooks


def _worksheet(book: Book, find: FindHeader, kind: str, wanted: str | None) -> Sheet:
    every, rows = book.sheets, book.rows
    titles = [
        title
        for title, each in every.items()
        if (title.casefold() == wanted.casefold() if wanted else each.is_visible)
    ]
    if not titles:
        raise DataError(f'sheet "{wanted}": there is none. The sheets are: {", ".join(every)}.')
    headers = {title: find(itertools.islice(rows(title), SEARCHED_ROWS)) for title in titles}
    title = _choose({title: header for title, header in headers.items() if header}, kind)
    if title is None or (header := headers[title]) is None:
        raise _no_header(rows(titles[0]), kind)
    position = [0]

    def below() -> Iterator[Row]:
        for row in itertools.dropwhile(lambda row: row[0] <= header.row, rows(title)):
            position[0] = row[0]
            yield row

    notes = [f'The sheet "{title}" was read.'] if len(every) > 1 else []
    size = every[title].size
    return Sheet(header, below(), lambda: size and position[0] / size, notes)


def _choose(headers: dict[str, Header], kind: str) -> str | None:
    headers = {title: each for title, each in headers.items() if each.is_complete} or headers
    tables = [title for title, header in headers.items() if len(header.titles) > 1] or [*headers]
    named = [
        title for title in tables if set(words(title)) & _SHEET_NAMES.get(kind, {kind})
    ] or tables
    if len(named) > 1:
        raise ChoiceError(
            f'sheets "{named[0]}" and "{named[1]}": both could hold the {kind}. '
            "Choose with --sheet.",
            "sheet",
            {title: shorten(" | ".join(headers[title].titles), 60) for title in named},
        )
    return next(iter(named), None)
