"""Reading an xlsx file's cells in constant memory.

openpyxl reads the workbook and each cell. Its own loops keep every text and a part of every row,
which for a million rows is several times the memory that an import may use.
"""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.toolbox.data.amounts import NumericCell, currency_of

_MAX_ROWS = 1_048_576
_NO_RESULT = "(a formula that was saved without its result)"
_TAG = f"{{{SHEET_MAIN_NS}}}"


class Workbook:
    def __init__(self, path: Path, max_bytes: int, stack: contextlib.ExitStack) -> None:
        self._strings = stack.enter_context(contextlib.closing(_Strings()))
        with _explained():
            reader = _Reader(stack.enter_context(path.open("rb")), read_only=True, keep_links=False)
            if sum(part.file_size for part in reader.archive.infolist()) > max_bytes:
                raise DataError(f"unpacked, is larger than {max_bytes:,} bytes.")
            reader.shared_strings = self._strings
            reader.read()
        self._book = reader.wb
        self.sheets: dict[str, Any] = {each.title: each for each in reader.wb.worksheets}

    def rows(self, title: str) -> Iterator[tuple[int, list[str | NumericCell]]]:
        """Yield the sheet's rows with their numbers, ignoring the size that the file states."""
        sheet, book = self.sheets[title], self._book
        parser = WorkSheetParser(
            None, self._strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        with _explained(), sheet._get_source() as source:
            for element in _elements(source, "sheetData", "row"):
                number, cells = parser.parse_row(element)
                parser.row_dimensions.clear()
                if number > _MAX_ROWS:
                    raise DataError(f"row {number}: no workbook has so many rows.")
                row: list[str | NumericCell] = [""] * max((c["column"] for c in cells), default=0)
                for cell, node in zip(cells, element, strict=True):
                    is_empty = cell["value"] is None and cell["data_type"] == "n"
                    is_missing = is_empty and node.find(f"{_TAG}f") is not None
                    value = _NO_RESULT if is_missing else _value(ReadOnlyCell(sheet, **cell))
                    row[cell["column"] - 1] = value
                yield number, row


class _Strings:
    """The texts that cells refer to by number, in a temporary database."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE strings (text TEXT)")

    def read(self, source: IO[bytes]) -> None:
        texts = (
            "".join(
                part.text or "" for path in ("{*}t", "{*}r/{*}t") for part in item.findall(path)
            )
            for item in _elements(source, "sst", "si")
        )
        rows = ((text.replace("x005F_", ""),) for text in texts)
        self._database.executemany("INSERT INTO strings VALUES (?)", rows)

    def __getitem__(self, number: int) -> Any:
        found = self._database.execute("SELECT text FROM strings WHERE rowid = ?", (number + 1,))
        return found.fetchone()[0]

    def close(self) -> None:
        self._database.close()


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings.read(source)


def _elements(source: IO[bytes], parent_name: str, name: str) -> Iterator[ElementTree.Element]:
    """Stream the named XML elements, freeing each after it has been used."""
    parent, parent_tag, tag = None, _TAG + parent_name, _TAG + name
    for event, element in ElementTree.iterparse(source, ("start", "end")):
        if element.tag == parent_tag:
            if event == "end":
                return
            parent = element
        elif event == "end" and element.tag == tag and parent is not None:
            yield element
            parent.clear()


def _value(cell: Any) -> str | NumericCell:
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "").strip()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # A spreadsheet shows 15 digits. Those beyond are the noise of binary arithmetic.
    text = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
    style = cell.number_format
    if style == "General":
        return NumericCell(text, None)
    scale = re.search(r"[kKM] ?(?:[€£$]|EUR|USD)", style)
    if scale and not re.search(r"[0#],(?![0#,])|,,", style):  # which would scale only what is shown
        return f"{text} {scale[0]}"
    marks = re.findall(r"[A-Z]{0,2}\$|[€£¥₹]|[A-Z]{3}", style.replace("[$", "["))
    currency = next(filter(None, map(currency_of, marks)), None)
    return NumericCell(text.zfill(len(style)) if not style.strip("0") else text, currency)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # a damaged file can make the reader raise anything
        raise DataError(
            f"as a workbook, cannot be read ({shorten(str(error), 100)}). "
            "Save it again as .xlsx, with no password."
        ) from None
