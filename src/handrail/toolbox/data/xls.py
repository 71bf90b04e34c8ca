"""Reading the .xls files of Excel 97 to 2003, whose sheets have at most 65,536 rows."""

import contextlib
import io
from pathlib import Path
from typing import Any

import olefile
import xlrd

from handrail.core.errors import DataError
from handrail.toolbox.data import cells, containers


class Workbook:
    def __init__(self, path: Path, max_bytes: int, stack: contextlib.ExitStack) -> None:
        if containers.is_encrypted(path):  # an xlsx file with a password is packed as .xls is
            raise DataError(cells.NEEDS_PASSWORD)
        with cells.explained(), olefile.OleFileIO(str(path)) as container:
            # xlrd's own reader of the container can loop for ever on a damaged file.
            stream = container.openstream("Workbook" if container.exists("Workbook") else "Book")
            try:
                self._book = xlrd.open_workbook(
                    file_contents=stream.read(),
                    logfile=io.StringIO(),
                    formatting_info=True,
                    ragged_rows=True,
                )
            except xlrd.XLRDError as error:
                if "encrypted" in str(error):
                    raise DataError(cells.NEEDS_PASSWORD) from None
                raise
        self.sheets = {x.name: cells.Tab(not x.visibility, x.nrows) for x in self._book.sheets()}

    def rows(self, title: str) -> cells.Rows:
        with cells.explained():
            for number, row in enumerate(self._book.sheet_by_name(title).get_rows(), start=1):
                yield number, [self._cell(each) for each in row]

    def _cell(self, cell: Any) -> cells.Cell:
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = self._book.format_map.get(self._book.xf_list[cell.xf_index].format_key)
            return cells.cell(cell.value, (style and style.format_str) or "General")
        if cell.ctype == xlrd.XL_CELL_DATE:
            try:
                moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
            except OverflowError:
                return "#VALUE!"  # as in an xlsx file
            return cells.cell(moment.time() if 0 <= cell.value < 1 else moment)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return cells.cell(xlrd.error_text_from_code[cell.value])
        return cells.cell(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)
