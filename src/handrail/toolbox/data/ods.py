"""Reading an OpenDocument spreadsheet's cells in constant memory.

The libraries for this format hold a whole sheet in memory, and the fastest also drops currencies.
A cell states its type, value and currency in attributes, so a streaming XML parser is enough.
"""

import contextlib
import pickle
import re
import sqlite3
import zipfile
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from lxml import etree

from handrail.core.errors import DataError
from handrail.toolbox.data import cells, containers

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style")
)
_SHEET, _ROW, _LOOK = f"{_TABLE}table", f"{_TABLE}table-row", f"{_STYLE}table-properties"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


class Workbook:
    def __init__(self, path: Path, max_bytes: int, stack: contextlib.ExitStack) -> None:
        self.sheets: dict[str, cells.Tab] = {}
        # All sheets are in one XML file, which is parsed once into a temporary database.
        self._database = stack.enter_context(contextlib.closing(sqlite3.connect("")))
        self._database.execute("CREATE TABLE rows (sheet, number, times, cells)")
        self._database.execute("CREATE INDEX by_sheet ON rows (sheet)")
        with cells.explained(), zipfile.ZipFile(path) as archive:
            if containers.unpacked_size(archive) > max_bytes:
                raise DataError(f"unpacked, is larger than {max_bytes:,} bytes.")
            if b"encryption-data" in archive.read("META-INF/manifest.xml"):
                raise DataError(cells.NEEDS_PASSWORD)
            with archive.open("content.xml") as source:
                self._read(source, max_bytes)

    def rows(self, title: str) -> cells.Rows:
        query = "SELECT number, times, cells FROM rows WHERE sheet = ? ORDER BY rowid"
        for first, times, row in self._database.execute(query, (title,)):
            for number in range(first, first + times):
                yield number, pickle.loads(row)

    def _read(self, source: IO[bytes], max_bytes: int) -> None:
        hidden, title, number, size = set(), "", 1, 0
        tags = (_SHEET, _ROW, _LOOK)
        parsed = etree.iterparse(source, ("start", "end"), tag=tags, resolve_entities=False)
        for event, element in parsed:
            if element.tag == _LOOK and element.get(f"{_TABLE}display") == "false":
                hidden.add(element.getparent().get(f"{_STYLE}name"))
            elif element.tag == _SHEET and event == "start":
                title, number = element.get(f"{_TABLE}name", ""), 1
                self.sheets[title] = cells.Tab(element.get(f"{_TABLE}style-name") not in hidden, 0)
            elif element.tag == _ROW and event == "end":
                times = max(1, int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                if row := _row(element):
                    # A few bytes can say that a cell or a row is repeated a million times.
                    size += times * sum(len(str(each)) + 1 for each in row)
                    if size > max_bytes:
                        raise DataError(f"unpacked, is larger than {max_bytes:,} bytes.")
                    if (last := number + times - 1) > cells.MAX_ROWS:
                        raise DataError(f"row {last}: no workbook has so many rows.")
                    stored = (title, number, times, pickle.dumps(row))
                    self._database.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", stored)
                    self.sheets[title] = cells.Tab(self.sheets[title].is_visible, last)
                number += times
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]


def _row(element: Any) -> list[cells.Cell]:
    row: list[cells.Cell] = []
    width = 0
    for node in element.iterchildren(f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
        times = max(1, int(node.get(f"{_TABLE}number-columns-repeated", 1)))
        if node.tag == f"{_TABLE}table-cell" and (value := _cell(node)):
            if width + times > cells.MAX_COLUMNS:
                raise ValueError("a row has too many columns")
            row += [""] * (width - len(row)) + [value] * times
        width += times
    return row


def _cell(node: Any) -> cells.Cell:
    lines = [_text(each) for each in node.iterchildren(f"{_TEXT}p")]  # a comment's lie deeper
    shown, kind = "\n".join(lines), node.get(f"{_OFFICE}value-type")
    if kind in ("float", "currency", "percentage") and not re.match("#[A-Z]|Err:", shown):
        digits = node.get(f"{_OFFICE}value")
        value = int(digits) if digits.isdecimal() else float(digits)
        # The text that is shown gives away the format: its currency, scale and leading zeros.
        style = f"{node.get(f'{_OFFICE}currency', '')} {re.sub('[0-9]', '0', shown)}".lstrip()
        is_scaled = len(f"{abs(value):.0f}") > style.count("0")
        return cells.cell(value, style + " ,," * is_scaled)
    if kind == "date":
        return cells.cell(datetime.fromisoformat(node.get(f"{_OFFICE}date-value")))
    if kind == "time" and (
        clock := re.fullmatch(r"PT(\d+)H(\d+)M(\d+)[\d.]*S", node.get(f"{_OFFICE}time-value"))
    ):
        return ":".join(part.zfill(2) for part in clock.groups())
    if kind == "boolean":
        return cells.cell(node.get(f"{_OFFICE}boolean-value") == "true")
    if not kind and not lines and node.get(f"{_TABLE}formula"):
        return cells.NO_RESULT
    return cells.cell(node.get(f"{_OFFICE}string-value") or shown)


def _text(node: Any) -> str:
    if node.tag in _SPACES:
        return _SPACES[node.tag] * min(int(node.get(f"{_TEXT}c", 1)), 100)
    return (node.text or "") + "".join(_text(each) + (each.tail or "") for each in node)
