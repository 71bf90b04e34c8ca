"""Tables and documents in formats other than CSV, xlsx and Markdown.

LibreOffice 7.4 saved the samples, and msoffcrypto-tool encrypted locked.xlsx. The password is "pw".
"""

import contextlib
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from handrail.core.errors import DataError
from handrail.toolbox import Store, documents_tool, products_tool
from handrail.toolbox.data import cells, documents, html_tables, markup, ods, sheets, xls
from handrail.toolbox.data.amounts import NumericCell

SAMPLES = Path(__file__).parent / "samples"


def edited(sample, old, new):
    with zipfile.ZipFile(SAMPLES / sample) as source, zipfile.ZipFile(sample, "w") as copy:
        parts = {name: source.read(name) for name in source.namelist()}
        assert any(old in part for part in parts.values())
        for name, part in parts.items():
            copy.writestr(name, part.replace(old, new))
    return Path(sample)


def rows_of(path):
    with contextlib.ExitStack() as stack:
        book = {".xls": xls, ".ods": ods}[path.suffix].Workbook(path, 10**7, stack)
        return dict(book.rows("Stock"))


def passages_of(path):
    return list(documents.passages(Path(path), None, [], []))


@pytest.mark.parametrize("sample", ["stock.xls", "stock.ods"])
def test_cells_keep_their_digits_currencies_and_dates(sample):
    rows = rows_of(SAMPLES / sample)
    assert rows[4][:7] == [
        *(NumericCell("00042", None), "Café  crème", NumericCell("1234.5", "EUR")),
        *(NumericCell("5", None), "2024-02-01", "2024-02-01T09:30:00", "09:30:00"),
    ]
    assert (rows[5][2], rows[5][-1]) == (NumericCell("0.3", "GBP"), "#DIV/0!")
    assert rows[6][:3] == [NumericCell("1234567890123", None), "Lamp", NumericCell("1.234", "CHF")]
    assert rows[7] == rows[6]


@pytest.mark.parametrize("name", ["in.xls", "IN.ODS"])
@pytest.mark.parametrize("sample", ["stock.xls", "stock.ods"])
def test_the_visible_sheet_is_imported_whatever_the_file_is_called(sample, name):
    shutil.copy(SAMPLES / sample, name)
    assert Store("data").import_table("products", name).count == 4
    (found,) = products_tool(Store("data"))({"query": "tea towels"})["results"]
    assert (found["id"], found["price"], found["currency"]) == ("00007", 0.3, "GBP")
    assert Store("data").import_table("products", name, sheet="old").count == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Name\tPrice\r\nThé & co\t4,50 €\r\n",
        "<table><tr><th>Name<th>Price<tr><td>Thé &amp;<br>co<td><del>9</del>4,50&nbsp;€</table>",
        "\n<!DOCTYPE html><style>td {}</style><table><tr><td colspan=2>List</td></tr></table>"
        "<table><tr><td>Name</td><td>Price</td></tr><!-- <tr><td>Old</td></tr> -->"
        "<tr><td><b>Th</b>é &amp; co<script>x()</script></td><td>4,50 €</td></tr></table>",
    ],
)
def test_text_under_the_name_xls(text, encoding):
    Path("in.xls").write_text(text, encoding)
    assert Store("data").import_table("products", "in.xls").count == 1
    (found,) = products_tool(Store("data"), columns=["name", "price"])({"query": "co"})["results"]
    assert found == {"name": "Thé & co", "price": 4.5, "currency": "EUR"}


def test_merged_html_cells_move_no_value_to_another_column():
    Path("a").write_text(
        "<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d<td>e<td>f</table>"
    )
    rows = dict(html_tables.Page(Path("a"), "utf-8").rows("a"))
    assert rows == {1: ["a", "b", "", "c"], 2: ["", "d", "e", "f"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<table><tr><td>Name<td>Price<tr><td>Lamp<td>12", "row 2: the file ends"),
        ('<?xml version="1.0"?><Workbook><Row><Cell>Name</Cell></Row></Workbook>', "no HTML table"),
    ],
)
def test_markup_that_is_no_whole_table(text, message):
    Path("in.xls").write_text(text)
    with pytest.raises(DataError, match=message):
        Store("data").import_table("products", "in.xls")


def test_a_formula_with_no_result_is_not_an_empty_cell():
    saved = b'office:value-type="float" office:value="5" '
    saved += b'calcext:value-type="float"><text:p>5</text:p>'
    assert rows_of(edited("stock.ods", saved, b">"))[4][3] == cells.NO_RESULT


def test_limits_hold_once_a_file_is_unpacked(monkeypatch):
    row = b"<table:table-row "
    repeated = row + b'table:number-rows-repeated="9999"><table:table-cell '
    repeated += b'table:number-columns-repeated="999"><text:p>x</text:p></table:table-cell>'
    with pytest.raises(DataError, match="unpacked, is larger"):
        rows_of(edited("stock.ods", row, repeated + b"</table:table-row>" + row))
    monkeypatch.setattr(sheets, "MAX_BYTES", 20_000)
    with pytest.raises(DataError, match="unpacked, is larger"):
        Store("data").import_table("products", SAMPLES / "stock.ods")
    monkeypatch.setattr(markup, "_MAX_TAGS", 100)
    with pytest.raises(DataError, match="more than 100 tags"):
        passages_of(SAMPLES / "terms.docx")
    monkeypatch.setattr(documents, "MAX_BYTES", 30_000)
    with pytest.raises(DataError, match="unpacked, is larger"):
        passages_of(SAMPLES / "terms.docx")


@pytest.mark.parametrize("sample", ["locked.xls", "locked.xlsx", "locked.ods"])
def test_a_password_is_named_as_the_cause(sample):
    with pytest.raises(DataError, match="needs a password"):
        Store("data").import_table("products", SAMPLES / sample)


def test_a_word_file_with_a_password():
    with pytest.raises(DataError, match="needs a password"):  # Office encrypts both kinds alike
        passages_of(shutil.copy(SAMPLES / "locked.xlsx", "locked.docx"))


@pytest.mark.parametrize("sample", ["stock.xls", "stock.ods", "terms.docx"])
def test_a_file_that_is_cut_short_is_read_in_full_or_refused(sample):
    data, read = (SAMPLES / sample).read_bytes(), passages_of if "docx" in sample else rows_of
    for size in random.Random(0).sample(range(8, len(data)), 15):
        Path(sample).write_bytes(data[:size])
        try:
            assert read(Path(sample)) == read(SAMPLES / sample)
        except DataError as error:
            assert "cannot be read" in str(error) and "Save it again" in str(error)


def test_a_word_file_gives_what_its_reader_sees():
    """The sample also has a comment, and deleted, hidden and struck-out words."""
    Store("data").import_documents(SAMPLES / "terms.docx")
    assert documents_tool(Store("data"))("refund")["results"] == [
        {"source": "terms.docx, Terms > Refunds", "text": "Money is returned within 14 days."}
    ]
    place, table = passages_of(SAMPLES / "terms.docx")[1]
    assert place == "Terms > Delivery" and table.endswith("| Europe | 9 kg | 12 € |")


def test_a_page_gives_what_its_reader_sees():
    Path("a.html").write_text(
        """<title>x</title><style>p {}</style><nav>Home</nav><script>no()</script>
        <table><tr><td>Menu<td><h1>Terms</h1><h2><a href="#f">Fees</a></h2><!-- no -->
        <p>It is <del>9</del><b>20</b><sup>1</sup> &euro;.<p hidden>no<p style="display: none">no
        <table><tr><td>Zone<td>Fee<tr><td rowspan=2>A|B<td>1<br>2<tr><td>3</table></table>"""
    )
    table = "| Zone | Fee |\n| --- | --- |\n| A\\|B | 1 2 |\n| A\\|B | 3 |"
    assert passages_of("a.html") == [("", "Menu"), ("Terms > Fees", f"It is 20^1^ €.\n\n{table}")]


@pytest.mark.parametrize(
    ("text", "declared", "encoding"),
    [("Возврат", "windows-1251", "cp1251"), ("Été", "iso-8859-1", "utf-8"), ("Été", "x", "cp1252")],
)
def test_a_page_is_read_in_its_encoding(text, declared, encoding):
    Path("a.htm").write_text(f'<meta charset="{declared}"><p>{text}', encoding)
    assert passages_of("a.htm") == [("", text)]
