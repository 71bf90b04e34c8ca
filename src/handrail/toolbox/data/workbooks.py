"""Reading an xlsx file's cells in constant memory.

openpyxl reads the workbook and each cell. Its own loops keep every text and a part of every row,
which for a million rows is several times the memory that an import may use.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from handrail.core.errors import DataError
from handrail.toolbox.data import containers
from handrail.toolbox.data.cells import MAX_ROWS, NO_RESULT, Cell, Rows, Tab, cell, explained

_TAG = f"{{{SHEET_MAIN_NS}}}"


class Workbook:
    def __init__(self, path: Path, max_bytes: int, stack: contextlib.ExitStack) -> None:
        self._strings = stack.enter_context(contextlib.closing(_Strings()))
        with explained():
            reader = _Reader(stack.enter_context(path.open("rb")), read_only=True, keep_links=False)
            if containers.unpacked_size(reader.archive) > max_bytes:
                raise DataError(f"unpacked, is larger than {max_bytes:,} bytes.")
            reader.shared_strings = self._strings
            reader.read()
        self._book = reader.wb
        self.sheets = {
            each.title: Tab(each.sheet_state == "visible", each.max_row)
            for each in reader.wb.worksheets
        }

    def rows(self, title: str) -> Rows:
        """Yield the sheet's rows with their numbers, ignoring the size that the file states."""
        sheet, book = self._book[title], self._book
        parser = WorkSheetParser(
            None, self._strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        with explained(), sheet._get_source() as source:
            for element in _elements(source, "sheetData", "row"):
                number, cells = parser.parse_row(element)
                parser.row_dimensions.clear()
                if number > MAX_ROWS:
                    raise DataError(f"row {number}: no workbook has so many rows.")
                row: list[Cell] = [""] * max((c["column"] for c in cells), default=0)
                for each, node in zip(cells, element, strict=True):
                    value = each["value"]
                    is_empty = value is None and each["data_type"] == "n"
                    if is_empty and node.find(f"{_TAG}f") is not None:
                        value = NO_RESULT
                    is_number = isinstance(value, int | float)
                    style = ReadOnlyCell(sheet, **each).number_format if is_number else ""
                    row[each["column"] - 1] = cell(value, style)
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
