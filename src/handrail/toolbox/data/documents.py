"""Cutting documents into passages, each labelled with its place."""

import codecs
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from handrail.core.errors import DataError
from handrail.text.strings import clean, shorten
from handrail.text.words import words
from handrail.toolbox.data import files

SUFFIXES = (".md", ".markdown", ".txt", ".pdf", ".docx", ".html", ".htm")
KINDS = "Markdown, text, PDF, .docx or HTML"
MAX_BYTES = 200_000_000
_MARKUP = f"{__package__}.markup"
_WESTERN = ("ascii", "1252", "8859-1", "latin1")
_PASSAGE = 700  # characters
_SENTENCE = re.compile(
    rf".{{1,{_PASSAGE}}}?(?:[.!?]\s+|。|\Z)|.{{1,{_PASSAGE}}}\s|.{{{_PASSAGE}}}", re.DOTALL
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_UNDERLINED = re.compile(r"(?m)^(\w.{0,200})\n={3,}$")
_COMMENT = re.compile(r"(?s)<!--(?:(?!<!--).)*?-->")

Passage = tuple[str, str]
"""A passage's place in its document, and its text."""


def listed(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Yield each file with the name that a model is shown, which is never a whole path."""
    for path in paths:
        if not path.is_dir():
            files.check_size(path, MAX_BYTES)
            if path.suffix.lower() not in SUFFIXES:
                raise DataError(f"{path} is not {KINDS}. Save it as one of those.")
            yield path, path.name
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path)
            if file.is_file() and not any(part.startswith((".", "~$")) for part in name.parts):
                yield file, name.as_posix()


def passages(
    path: Path, encoding: str | None, blank: list[str], notes: list[str]
) -> Iterator[Passage]:
    """Read a file's passages. Pages with no text go into `blank`, and assumptions into `notes`."""
    files.check_size(path, MAX_BYTES)
    if (suffix := path.suffix.lower()) == ".pdf":
        pages = _pages(path)
        blank += (f"{path.name}, {place}" for place, text in pages if not text.strip())
        return split(pages)
    if suffix == ".docx":
        text = files.reader(_MARKUP).from_word(path, MAX_BYTES)
    elif suffix in (".html", ".htm"):
        html = _text(path, encoding or _declared_encoding(path), notes)
        text = files.reader(_MARKUP).from_html(path, html)
    else:
        text = _text(path, encoding, notes)
    blank += [] if text.strip() else [path.name]
    return split([("", text)] if suffix == ".txt" else sections(text))


def _text(path: Path, encoding: str | None, notes: list[str]) -> str:
    try:
        text = path.read_text(encoding := encoding or files.encoding_of(path)).lstrip("\ufeff")
    except UnicodeError:
        raise DataError(f"{path} is not in one encoding. {files.ENCODING_ADVICE}") from None
    if "\0" in text:
        raise DataError(f"{path} is not text in a known encoding. {files.ENCODING_ADVICE}")
    notes += [f"{path.name} was read as cp1252."] if encoding == "cp1252" else []
    return text


def _declared_encoding(path: Path) -> str | None:
    """Return the encoding that a page names, unless it is one that pages often name wrongly."""
    from bs4.dammit import EncodingDetector  # slow to import

    name = EncodingDetector.find_declared_encoding(path.read_bytes(), is_html=True) or "ascii"
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        return None
    is_detected = codecs.lookup(name).name.startswith("utf") or name.endswith(_WESTERN)
    return None if is_detected else name


def searched(text: str) -> list[str]:
    """Return the words to index, also rejoining those that are hyphenated at a line's end."""
    cut = re.findall(r"(?<!\w)(\w{1,40})-\n(\w+)", text)
    return words(" ".join([text, *map("".join, cut)]))


def sections(markdown: str) -> Iterator[Passage]:
    headings: dict[int, str] = {}
    lines: list[str] = []
    is_code = False
    shown = _COMMENT.sub("", markdown)  # no reader of the page sees a comment
    for line in _UNDERLINED.sub(r"# \1", shown).splitlines():
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if is_code or not (heading := _HEADING.fullmatch(line)):
            lines.append(line)
            continue
        level = len(heading[1])
        is_childless = level <= max(headings, default=0)
        yield _section(headings, lines, is_childless)
        headings = {above: title for above, title in headings.items() if above < level}
        headings[level], lines = shorten(heading[2].rstrip("# \t"), 200), []
    yield _section(headings, lines, True)


def split(parts: Iterable[Passage]) -> Iterator[Passage]:
    """Cut texts into passages of whole paragraphs where they fit, or else of whole sentences."""
    for place, text in parts:
        passage = ""
        for piece in _pieces(unicodedata.normalize("NFC", clean(text))):
            if passage.strip() and len(passage) + len(piece) > _PASSAGE:
                yield clean(place), passage.strip()
                passage = ""
            passage += piece
        if passage.strip():
            yield clean(place), passage.strip()


def _section(headings: dict[int, str], lines: list[str], is_childless: bool) -> Passage:
    place, text = " > ".join(headings.values()), "\n".join(lines).strip()
    return place, text or (place if is_childless else "")


def _pieces(text: str) -> Iterator[str]:
    trimmed = "\n".join(line.rstrip() for line in text.splitlines())
    for paragraph in filter(None, trimmed.split("\n\n")):
        for part in _tables(paragraph):
            yield from [part] if len(part) <= _PASSAGE else _SENTENCE.findall(part)
            yield "\n\n"


def _tables(paragraph: str) -> Iterator[str]:
    """Split a long Markdown table into short tables that each repeat the header."""
    lines = paragraph.strip("\n").split("\n")
    if len(lines) < 3 or not re.fullmatch(r"[-:| ]+", lines[1]) or "|" not in lines[1]:
        yield paragraph
        return
    table = header = "\n".join(lines[:2])
    for row in lines[2:]:
        if table != header and len(table) + len(row) >= _PASSAGE:
            yield table
            table = header if len(header) < _PASSAGE / 2 else ""
        table += f"\n{row}"
    yield table


def _pages(path: Path) -> list[Passage]:
    pypdf = files.reader("pypdf")
    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of each flaw that it mends
    try:
        texts = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise DataError(f"{path} needs a password. Save a copy without one.") from None
    except Exception as error:  # a damaged file can make the reader raise anything
        raise DataError(f"{path} cannot be read as a PDF ({shorten(str(error), 100)}).") from None
    if not any(text.strip() for text in texts):
        raise DataError(f"{path} holds no text. If it is a scan, run OCR on it or leave it out.")
    return [(f"page {number}", text) for number, text in enumerate(texts, start=1)]
