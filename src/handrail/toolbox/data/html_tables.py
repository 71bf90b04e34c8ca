"""Reading the rows of an HTML file, which many programs export under the name .xls."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from lxml import etree

from handrail.core.errors import DataError
from handrail.toolbox.data import cells

_UNSEEN = {"script", "style", "template", "noscript", "title", "svg", "del", "s", "strike"}
_UNSEEN |= {"comment"}  # LibreOffice's own, as mso-element:comment is Word's and Excel's
_NOT_DISPLAYED = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|mso-element:comment")


def is_unseen(tag: str, attributes: Mapping[str, str]) -> bool:
    """Whether an element is code, a comment, hidden or struck out."""
    is_hidden = attributes.get("hidden", "until-found") != "until-found"
    return tag in _UNSEEN or is_hidden or bool(_NOT_DISPLAYED.search(attributes.get("style", "")))


def span(attributes: Mapping[str, str], name: str) -> int:
    digits = re.match(r"\s*(\d{1,6})", attributes.get(name, ""))
    return max(1, min(int(digits[1]), 1000)) if digits else 1


class Page:
    """All of a page's tables, as one sheet."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self.sheets = {path.stem: cells.Tab(True, None)}

    def rows(self, title: str) -> cells.Rows:
        parser, number = etree.HTMLParser(target=(found := _Rows())), 0
        with self._path.open(encoding=self._encoding) as file:
            while text := file.read(2**16):
                parser.feed(text)
                for row in found.take():
                    yield (number := number + 1), row
        is_cut = found.is_in_row
        with contextlib.suppress(etree.XMLSyntaxError):
            parser.close()
        if is_cut:
            raise DataError(f"row {number + 1}: the file ends in the middle of this row.")
        if not number:
            raise DataError("as HTML or XML, has no HTML table. Save it as .xlsx or CSV.")


class _Rows:
    """Gathers rows from the parser's events, so that no tree is kept."""

    def __init__(self) -> None:
        self.is_in_row = False
        self._done: list[list[cells.Cell]] = []
        self._row: list[cells.Cell] = []
        self._text: list[str] = []
        self._unseen = 0
        self._width = 1
        self._taken: dict[int, int] = {}  # for each column, the rows that a merged cell has left

    def take(self) -> list[list[cells.Cell]]:
        done, self._done = self._done, []
        return done

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        # A hidden row or column is still data, as it is in a workbook.
        is_grid = tag in ("table", "thead", "tbody", "tfoot", "tr", "td", "th")
        if self._unseen or (not is_grid and is_unseen(tag, attributes)):
            self._unseen += 1
        elif tag == "tr":
            self.is_in_row, self._row = True, []
        elif tag in ("td", "th"):
            while len(self._row) in self._taken:
                self._row.append("")
            self._text, self._width = [], span(attributes, "colspan")
            if (height := span(attributes, "rowspan")) > 1:
                self._taken |= {len(self._row) + at: height for at in range(self._width)}
        elif tag in ("br", "p", "div", "li"):
            self._text.append(" ")

    def data(self, text: str) -> None:
        if self.is_in_row and not self._unseen:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= 1
        elif tag in ("td", "th"):
            self._row += [" ".join("".join(self._text).split()), *[""] * (self._width - 1)]
            if len(self._row) > cells.MAX_COLUMNS:
                raise DataError("as HTML, has a row with too many columns.")
        elif tag == "tr" and self.is_in_row:
            self._done.append(self._row)
            self._taken = {at: left - 1 for at, left in self._taken.items() if left > 1}
            self.is_in_row, self._row = False, []

    def close(self) -> None: ...
