"""Turning Word and HTML documents into Markdown, with only the text that a reader sees."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import bs4
import markdownify
from lxml import etree

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.toolbox.data import containers, files
from handrail.toolbox.data.html_tables import is_unseen, span

_MAX_TAGS = 1_000_000  # a document is held as a tree, which is many times its size
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_UNSEEN_RUNS = (
    "//w:r[w:rPr/*[self::w:vanish or self::w:dstrike][not(@w:val='0' or @w:val='false')]]"
)


def from_word(path: Path, max_bytes: int) -> str:
    mammoth = files.reader("mammoth")
    if containers.is_encrypted(path):
        raise DataError(f"{path} needs a password. Save a copy without one.")
    try:
        html = mammoth.convert_to_html(
            _visible(path, max_bytes), convert_image=lambda _: [], include_embedded_style_map=False
        ).value
    except DataError:
        raise
    except Exception as error:  # a damaged file can make the reader raise anything
        cause = shorten(str(error), 100)
        raise DataError(f"{path} cannot be read ({cause}). Save it again as .docx.") from None
    return from_html(path, html)


def _visible(path: Path, max_bytes: int) -> io.BytesIO:
    """Copy a Word file without its pictures, and without hidden text, which mammoth would keep."""
    copy, tags = io.BytesIO(), 0
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as kept:
        if containers.unpacked_size(archive) > max_bytes:
            raise DataError(f"{path}, unpacked, is larger than {max_bytes:,} bytes.")
        for name in {*archive.namelist()}:
            if name.endswith((".xml", ".rels")) and (part := archive.read(name)):
                _check_length(path, tags := tags + part.count(b"<"))
                root = etree.fromstring(part, etree.XMLParser(resolve_entities=False))
                for run in root.xpath(_UNSEEN_RUNS, namespaces=_WORD):
                    run.clear()
                kept.writestr(name, etree.tostring(root))
    return copy


def from_html(path: Path, html: str) -> str:
    _check_length(path, html.count("<"))
    with warnings.catch_warnings(action="ignore"):  # it warns of XHTML, and of very short pages
        page = bs4.BeautifulSoup(html, "lxml")
    for element in page.find_all(True):
        if not element.decomposed and (
            element.name == "nav" or is_unseen(element.name, element.attrs)  # type: ignore[arg-type]
        ):
            element.decompose()
    for table in page.find_all("table"):
        _tidy(path, table)
    converter = markdownify.MarkdownConverter(
        heading_style="atx",
        strip=["a", "img", "b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        sup_symbol="^",  # or else a price of 20 with the footnote 1 would be 201
        table_infer_header=True,
    )
    try:
        return str(converter.convert_soup(page))
    except RecursionError:
        raise DataError(f"{path} is nested too deeply. Save it as PDF or text.") from None


def _tidy(path: Path, table: Any) -> None:
    """Repeat merged cells, so that each row stands alone. Undo a table that lays out the page."""
    rows = [
        row
        for part in (table, *table.find_all(["thead", "tbody", "tfoot"], recursive=False))
        for row in part.find_all("tr", recursive=False)
    ]
    grid = [row.find_all(["td", "th"], recursive=False) for row in rows]
    has_section = any(each.find_next_sibling() for each in table.find_all(_HEADINGS))
    if has_section or table.find("table") or all(len(cells) == 1 for cells in grid):
        for element in (table, *rows, *(cell for cells in grid for cell in cells)):
            element.name = "div"
        return
    above: dict[int, tuple[str, int]] = {}
    size = 0
    for row, cells in zip(rows, grid, strict=True):
        placed = {at: (text, left - 1) for at, (text, left) in above.items() if left > 1}
        at = 0
        for cell in cells:
            for part in cell.find_all(["br", "p", "div", "li", "sup", *_HEADINGS]):
                part.insert_before("^" if part.name == "sup" else " ")
                part.insert_after("^" if part.name == "sup" else " ")
            text = re.sub(r"\s+", " ", cell.get_text()).replace("|", "\\|")
            for _ in range(span(cell, "colspan")):
                while at in placed:
                    at += 1
                placed[at] = (text, span(cell, "rowspan"))
        _check_length(path, size := size + sum(1 + len(x) // 100 for x, _ in placed.values()))
        row.clear()
        for at in range(max(placed, default=-1) + 1):
            row.append(cell := bs4.Tag(name="td"))
            cell.string = placed.get(at, ("", 0))[0]
        above = placed


def _check_length(path: Path, tags: int) -> None:
    if tags > _MAX_TAGS:
        raise DataError(f"{path} has more than {_MAX_TAGS:,} tags. Split it, or save it as PDF.")
