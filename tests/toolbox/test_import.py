"""Spreadsheets as people save them."""

import contextlib
import sqlite3
import stat
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.core.errors import DataError
from handrail.toolbox import Store, clients_tool, products_tool
from handrail.toolbox.data import amounts, files

CLEAN = "name,email,balance\nHélène Lefèvre,h@example.com,12400.5\nPaul Martin,,-30\n"
WANTED = [("Hélène Lefèvre", "h@example.com", Decimal("12400.5")), ("Paul Martin", None, -30)]
FRENCH = (
    "NOM;E-Mail;Solde (€)\r\nHélène Lefèvre;h@example.com;12\u00a0400,50\r\nPaul Martin;;-30\r\n"
)


def stored():
    with contextlib.closing(sqlite3.connect("data/clients.db")) as database:
        rows = database.execute("SELECT name, email, balance FROM clients").fetchall()
    return [(name, email, balance and Decimal(balance)) for name, email, balance in rows]


def from_csv(text, saved_as="utf-8", kind="clients", **options):
    Path("in.csv").write_bytes(text.encode(saved_as))
    return Store("data").import_table(kind, "in.csv", **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def from_workbook(book, kind="clients", **options):
    book.save("in.xlsx")
    return Store("data").import_table(kind, "in.xlsx", **options)


def rewrite(old, new):
    with zipfile.ZipFile("in.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile("in.xlsx", "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", " | "), "utf-8"),
        (CLEAN.replace("\n", ",,\n\n,,,\n"), "utf-8"),
        (CLEAN.replace("12400.5", '"$12,400.50"').replace("-30", "(30.00)"), "utf-8"),
        (CLEAN.replace("Paul", "name,email,balance\nPaul"), "utf-8"),
        (CLEAN + "TOTAL,,12370.5\n\nExported on 2026-06-03\n", "utf-8"),
        (CLEAN + "Total clients,,12370.5\nExported on 2026-06-03\n", "utf-8"),
        (CLEAN + "\nAll amounts in euros\n", "utf-8"),
        (f"```\n{CLEAN}```\n", "utf-8"),
        (FRENCH.replace("-30", "-30,-"), "utf-8"),
        (FRENCH, "cp1252"),
        ("sep=;\n" + FRENCH, "utf-8"),
        ("Clients;;\nExport du 3 juin, par l'équipe\n;;\n" + FRENCH, "utf-8"),
        (FRENCH.replace("12\u00a0400,50", "12.400,50 €"), "utf-8"),
        (
            "Solde,Prénom,Nom,Courriel\n12400.5,Hélène,Lefèvre,h@example.com\n-30,Paul,Martin\n",
            "utf-8",
        ),
    ],
    ids=range(18),
)
def test_each_way_of_saving_gives_the_same_clients(text, encoding):
    assert from_csv(text, encoding).count == 2
    assert stored() == WANTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [1, 200])
def test_signs_are_not_taken_for_damage(encoding, rows, monkeypatch):
    monkeypatch.setattr(files, "_SAMPLE_BYTES", 1000)
    from_csv("Nom;Solde (€)\n" + "Café™;1,50 €\n" * rows, encoding)
    assert stored() == [("Café™", None, 1.5)] * rows


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Customer Name,First Name,Last Name\nAcme Ltd,John,Smith", "Acme Ltd"),
        ("Name,First Name\nJOHN SMITH,John", "JOHN SMITH"),
        ("Name,Surname\nJohn,Smith", "John Smith"),
        ("Name,Surname\nJohn Smith,Smith", "John Smith"),
        ("Name,First Name,Surname\nJohn Smith,John,Smith", "John Smith"),
        ("Nom,Prénom\nLi,Li", "Li Li"),
        ("Société;Nom;Prénom\nAcme;;", "Acme"),
    ],
)
def test_a_name_from_several_columns(text, name):
    from_csv(text)
    assert stored()[0][0] == name


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Balance (CAD)\nA,$5", "CAD"),
        ("Balance (€)\nA,$5", "$"),
        ("Balance,Devise\nA,$5,USD", "USD"),
    ],
)
def test_the_surest_currency_is_kept(text, currency):
    from_csv(f"Name,{text}")
    assert clients_tool(Store("data"))({"name": "A"})["results"][0]["currency"] == currency


def test_what_was_assumed_is_reported():
    notes = from_csv('name;balance;notes\nA;1,234;"x\nB;2;y"\nC;2,50;').notes
    assert "several lines" in notes[0] and 'with "," as the decimal mark' in notes[1]


def test_a_scaled_format_is_refused():
    book = workbook(One=[["Name", "Balance"], ["A", 5]])
    book["One"]["B2"].number_format = '#,##0 "k€"'
    with pytest.raises(DataError, match='"5 k€" is not a number'):
        from_workbook(book)


def test_only_a_name_is_needed_and_it_may_hold_a_comma():
    from_csv("Clients\n\nName\nDupont, Marie\nTotal\n")
    assert stored() == [("Dupont, Marie", None, None), ("Total", None, None)]


@pytest.mark.parametrize(
    ("others", "options", "balance"),
    [("2,50", {}, "1.234"), ("2.50", {}, "1234"), ("7", {"decimal": ","}, "1.234")],
)
def test_the_other_amounts_settle_an_ambiguous_one(others, options, balance):
    from_csv(f"name;balance\nA;1,234\nB;{others}\n", **options)
    assert stored()[0][2] == Decimal(balance)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;balance\nA;5\nB;1,234\n", r'row 3, balance: "1,234" is ambiguous.*1234 or 1\.234'),
        ("name;balance\nA;1.234\nB;2,5\nC;2.5\n", "row 2.*ambiguous"),
        ("name,balance\n\nA,12,50\n", 'row 3: "50" is beyond the last header'),
        ("name,balance\nA,lots\n", 'row 2, balance: "lots" is not a number'),
        ("name,balance\nA,5 k€\n", "is not a number"),
        ("name,balance\nA,100 CR\n", "is not a number"),
        ("name,balance\nA,1\n,2\n,3\n", "row 3: the name is empty. 2 of the 3 rows are odd"),
        ('name,balance\nA,1\n"B,2\nC,3\n', "row 3: a quote is not closed"),
        ("name,Balance,Solde\nA,1,2\n", 'both "Balance" and "Solde" could be the balance'),
        ("firm,balance\nA,1\n", 'no header has the name.*--column "name=HEADER"'),
        ("name,balance\nA,1\n\nname,email,balance\nB,,2\n", "rows 1 and 4: each begins a table"),
        ("name,balance,notes\nA,12,50,\n", 'row 2.*"12,50" is one amount'),
        ("client,label\n1001,Ann\n", '"client" holds only numbers'),
        ("name,balance,currency\nA,$10,EUR\n", "row 2: the balance is in"),
        ("name\n#VALUE!\n", "is not a name"),
        ("name,balance\n", "nothing below this header"),
        ("", "it is empty"),
        ("name\n" + "x" * 2_000_000, "row 2"),
    ],
    ids=range(18),
)
def test_a_doubt_names_its_row_and_changes_nothing(text, message):
    from_csv(CLEAN)
    with pytest.raises(DataError, match=rf"in\.csv.*{message}"):
        from_csv(text)
    assert stored() == WANTED
    assert sorted(path.name for path in Path("data").iterdir()) == [".gitignore", "clients.db"]


def test_an_import_replaces_the_last_and_is_private():
    search = clients_tool(Store("data"))
    from_csv(CLEAN)
    assert search({"name": "paul"})["results"][0]["balance"] == -30
    text = "Firm,Owed,Notes,Balance (k€)\nPaul SA,123456789012345678.91 EUR,private,1\n"
    done = from_csv(text, columns={"name": "firm", "balance": "Owed"})
    assert (done.count, done.replaced, done.columns["notes"]) == (1, 2, "Notes")
    assert search({"name": "paul"})["results"] == [
        {"name": "Paul SA", "email": None, "balance": "123456789012345678.91", "currency": "EUR"}
    ]
    assert stat.S_IMODE(Path("data/clients.db").stat().st_mode) == 0o600


def test_another_encoding_can_be_named():
    from_csv("name\nŁukasz\n", "cp1250", encoding="cp1250")
    assert stored()[0][0] == "Łukasz"


def test_a_workbook():
    rows = [["Our clients"], [], [None, "Name", "EMAIL", "Balance"]]
    rows += [[None, "Hélène Lefèvre", "h@example.com", 12400.500000000002], []]
    rows += [[None, "Paul Martin", None, "-30,00"]]
    book = workbook(Notes=[["Read me"]], Clients=rows, Suppliers=[["Name", "Balance"], ["A", 1]])
    assert from_workbook(book).notes == ['The sheet "Clients" was read.']
    assert stored() == WANTED
    book["Clients"].title = "2026"
    with pytest.raises(DataError, match="both could hold the clients"):
        from_workbook(book)
    assert from_workbook(book, sheet="suppliers").count == 1


def test_a_workbooks_formats_and_wrong_dimensions():
    book = workbook(One=[["Réf.", "Désignation", "Prix HT", "Qté"], [42, "Lampe", 1.234, 3]])
    book["One"]["A2"].number_format, book["One"]["C2"].number_format = "0000", "0.00 [$€-40C]"
    book.save("in.xlsx")
    rewrite(b'ref="A1:D2"', b'ref="A1"')
    Store("data").import_table("products", "in.xlsx")
    assert products_tool(Store("data"))({"query": "lampe"})["results"] == [
        {"id": "0042", "name": "Lampe", "price": 1.234, "currency": "EUR", "stock": 3}
        | {"tax": "excluded"}
    ]


def test_a_formula_gives_its_result_or_an_error():
    with pytest.raises(DataError, match=r"row 2, Balance.*saved without its result"):
        from_workbook(workbook(One=[["Name", "Balance"], ["A", "=2*21"]]))
    rewrite(b"<f>2*21</f>", b"<f>2*21</f><v>42</v>")
    Store("data").import_table("clients", "in.xlsx")
    assert stored() == [("A", None, 42)]


@pytest.mark.parametrize(
    ("name", "message"),
    [("in.xlsx", "Save it again"), ("in.xls", "Save it again"), ("no.csv", "There is no file")],
)
def test_a_file_of_another_kind(name, message):
    for each in ("in.xlsx", "in.xls"):
        Path(each).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(DataError, match=message):
        Store("data").import_table("clients", name)


@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", " ."]),
    st.sampled_from(["{}", "{} €", "EUR {}", "£{}"]),
)
def test_any_amount_in_any_style_is_read_exactly(value, marks, form):
    text = form.format(f"{value:,}".translate(str.maketrans(",.", marks)))
    assert [Decimal(each) for each in amounts.read(text).readings.values()] == [value]
