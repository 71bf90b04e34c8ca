"""Clients and products as shop, accounting and address book programs export them."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.errors import DataError
from handrail.toolbox import Store
from handrail.toolbox.data import vocabulary
from handrail.toolbox.data.choices import ChoiceError

SHOWN = {"clients": "name, email, balance", "products": "name, price, stock"}


def imported(kind, text, wanted=None, **options):
    """Return the stored rows, each as text with bars between its values, and the notes."""
    Path("in.csv").write_text(text, encoding="utf-8")
    notes = Store("data").import_table(kind, "in.csv", **options).notes
    with Store("data").reading(kind) as database:
        rows = database.execute(f"SELECT {wanted or SHOWN[kind]} FROM {kind}").fetchall()
    return ["|".join(value or "" for value in row) for row in rows], " ".join(notes)


@pytest.mark.parametrize(
    "text",
    [
        "productName,quantityPerUnit,unitPrice,unitsInStock,unitsOnOrder\nJam,6 jars,4,30,9",
        "Name,In stock?,Stock,Low stock amount,Sale price,Regular price\nJam,1,30,2,,4",
        "Name,In stock,Qty,Price\nJam,yes,30,4",
        "Name,Stock,Quantity,Price\nJam,1,30,4",
        "Name,In stock,Price\nJam,30,4",
        "Name *;Price tax excluded;Wholesale price;Quantity;Unit price\nJam;4;2;30;0",
        "Name,Price,Selling price,Stock,Stock (€)\nJam,,4,30,120",
        "Item,Description,Cost,Price,Quantity On Hand\nJ-1,Jam,2,4,30",
        "Item Name,Variation Name,Price,Current Quantity High Street\nJam,Regular,4,30",
        "Artikel;Bezeichnung;EK netto;VK inkl. MwSt.;Mindestbestand;Lagerbestand\n7;Jam;2;4;5;30",
        "Código;Descripción;Precio de compra;Precio de venta;Existencias\nA1;Jam;2;4;30",
        "Codice;Descrizione;Prezzo di acquisto;Prezzo di vendita;Q.tà\nA1;Jam;2;4;30",
        "Name,Price [Leeds],In stock [Leeds],Low stock [Leeds]\nJam,4,30,2",
        "sku,store,name,price,qty\nj,,Jam,4,30\nj,fr,Confiture,,",
        "Name,Variation 1 Name,Price,Quantity\nJam,Size,4,30",
        "Name,Price,Prix,Stock\nJam,4,4,30",
    ],
)
def test_a_product_has_its_own_price_and_stock(text):
    assert imported("products", text)[0] == ["Jam|4|30"]


@pytest.mark.parametrize("cells", ["In stock?\nJam,1", "Stock\nJam,yes", "Stock (€)\nJam,120"])
def test_what_is_no_count_is_not_the_stock(cells):
    rows, notes = imported("products", f"Name,{cells}")
    assert rows == ["Jam||"] and "is not taken as the stock" in notes


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Nombre;Primer apellido;Segundo apellido\nEva;Paz;Rey", "Eva Paz Rey||"),
        ("Cognome;Nome;Saldo\nRiva;Eva;5", "Eva Riva||5"),
        ("Kunde;Vorname;Name;Offener Betrag\nD 17;Eva;Roth;5", "Eva Roth||5"),
        ("Customer,First Name,Last Name,Main Email\nInn,Eva,Roth,e@x.org", "Inn|e@x.org|"),
        ("Customer,Company,Balance\n17,Inn,5", "Inn||5"),
        ("*ContactName,FirstName,LastName\nInn,Eva,Roth", "Inn||"),
        ("companyName,contactName,contactTitle\nInn,Eva Roth,Owner", "Inn||"),
        ("Name,Given Name,Family Name\n,Eva,Roth", "Eva Roth||"),
        ("First Name,Last Name,Organization 1 - Name\n,,Inn", "Inn||"),
        ("Name,Login,Owner email\nEva,e@x.org,o@x.org", "Eva|e@x.org|"),
        ("Name,Sales rep\nEva,o@x.org", "Eva||"),
        ("Email Address,First Name,Last Name\ne@x.org,,", "e@x.org|e@x.org|"),
        ("Name,Mail,E-mail 1 - Type,E-mail 1 - Value\nEva,yes,Work,e@x.org", "Eva|e@x.org|"),
    ],
)
def test_a_client_is_a_person_a_company_or_an_address(text, row):
    assert imported("clients", text)[0] == [row]


def test_variants_follow_their_product():
    rows, notes = imported(
        "products",
        "Handle,Title,Vendor,Option1 Value,Option2 Value,Variant Price,Image Src\n"
        "cap,Cap,Loom,S,Red,8,\ncap,,,,,,b.png\nmug,Mug,Kiln,Default Title,,5,\n"
        "CAP,,,L,Red,9,\nlost,,,L,,1,\n",
        "name, price, vendor",
    )
    assert rows == ["Cap - S, Red|8|Loom", "Mug|5|Kiln", "Cap - L, Red|9|Loom"]
    assert "stock of its own: row 3." in notes and "row 6: the name is empty" in notes


def test_variants_that_name_their_parent():
    text = (
        "ID,SKU,Name,Regular price,Parent,Attribute 1 value(s)\n"
        '1,cap,Cap,,,"S, M, L"\n2,mug,Mug,5,,Blue\n3,,Cap - S,7,cap,S\n4,,,8,id:1,M\n5,,Cap,9,cap,L'
    )
    names = ["Cap", "Mug", "Cap - S", "Cap - M", "Cap - L"]
    assert imported("products", text, "name")[0] == names


def test_a_size_joins_the_name_only_where_variants_have_none():
    assert imported("products", "Name,Size,Price\nCap,S,8\n,L,9")[0] == ["Cap - S|8|", "Cap - L|9|"]
    assert imported("products", "Name,Size,Price\nCap,S,8")[0] == ["Cap|8|"]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("A,1,/B,2,/Total,3,", "A B"),
        ("A,1,/B,2,/Gesamtsumme,99,", "A B"),
        ("A,1,/B,2,/,3,", "A B"),
        ("Totale,3,/A,1,/B,2,", "A B"),
        ("A,1,/B,2,/Total north,3,/C,4,/Total south,4,/TOTAL,7,", "A B C"),
        ('A,"1,000",/B,2.50,/Total,"1,002.50",', "A B"),
        ("A,1,/B,2,/Total,3,t@x.org", "A B Total"),
        ("A,1,/B,2,/Total,50,", "A B Total"),
        ("A,1,/B,2,/Total Care,3,/C,4,/Total,10,", "A B Total Care C"),
        ("A,1,/B,2,/Sumner,3,", "A B Sumner"),
        ("A,1,/B,2,/C,4,/Total EUR,5,/Total USD,2,", "A B C"),
        ("A,1,/B,2,/Total,3,/Average,1.5,", "A B"),
        ("A,1,/B,2,/Average,7,/Total Tax,9,", "A B Average Total Tax"),
    ],
)
def test_a_total_is_known_by_its_row(rows, kept):
    names, notes = imported("clients", "name,balance,email\n" + rows.replace("/", "\n"), "name")
    assert " ".join(names) == kept
    assert notes.count('the total "') == rows.count("/") + 1 - len(names)


def test_a_product_is_no_total_because_one_figure_adds_up():
    text = "name,price,stock\nA,2,10\nB,3,10\nPaste Total,4,20"
    assert imported("products", text)[0][-1] == "Paste Total|4|20"


@pytest.mark.parametrize(
    ("odd", "stored", "note"),
    [
        ("B,on request,3", ["B||3"], 'Left empty: row 3, price: "on request" is not a number'),
        (",7,3", [], "Left out: row 3: the name is empty"),
        ("B,7,50,3", [], 'Left out: row 3: "3" is beyond the last header'),
        ("#REF!,7,3", [], 'row 3: "#REF!" is not a name'),
        ('"Big" B,7,3', ["Big B|7|3"], "stray quotes in row 3"),
    ],
)
def test_one_odd_row_is_reported(odd, stored, note):
    rows, notes = imported("products", f"name,price,stock\nA,1,2\n{odd}\nC,4,5")
    assert rows == ["A|1|2", *stored, "C|4|5"] and note in notes


def test_many_losses_refuse_a_file_and_many_prices_on_request_do_not():
    good = "name,price\n" + "A,1\n" * 20
    assert "and 3 more" in imported("products", good + "B,ask us\n" * 8)[1]
    with pytest.raises(DataError, match="8 of the 28 rows are odd"):
        imported("products", good + "B,1,50\n" * 8)


def test_a_decimal_mark_that_the_file_belies_is_refused():
    with pytest.raises(ChoiceError, match=r'row 4.*Use --decimal "\."'):
        imported("clients", "name;balance\nA;1,234\nB;5\nC;2.50", decimal=",")


def test_a_doubt_offers_its_columns():
    text = "Nom;Prix HT;Prix TTC\nJam;10;12"
    with pytest.raises(ChoiceError, match='--column "price=Prix HT"') as caught:
        imported("products", text)
    assert caught.value.options == {"Prix HT": "10", "Prix TTC": "12"}
    assert imported("products", text, columns={"price": ""})[0] == ["Jam||"]


def test_a_description_does_not_pass_over_an_unknown_column_of_names():
    with pytest.raises(ChoiceError, match='both "Dish" and "Description"'):
        imported("products", "Dish,Description,Price\nSoup,Hot and thick,4")


def test_a_stock_that_is_counted_for_few_products():
    rows, notes = imported("products", "name,stock\nA,InStock\nB,InStock\nC,4")
    assert rows == ["A||", "B||", "C||4"] and '"InStock" is not a number' in notes


def test_a_chosen_column_that_is_missing_is_named():
    with pytest.raises(ChoiceError, match='no column "Firm", which was chosen as the name'):
        imported("clients", "Name,Saldo\nEva,1", columns={"name": "Firm"})


def test_addresses_can_be_chosen_as_names():
    rows, _ = imported("clients", "Email,Status\ne@x.org,new", columns={"name": "Email"})
    assert rows == ["e@x.org|e@x.org|"]


@pytest.mark.parametrize("title", ["Cost price", "Stock value", "Min stock", "Price (k€)", "Net"])
def test_another_word_changes_a_headers_meaning(title):
    assert vocabulary.claims("products", title) == {}


CELLS = ["", "", "Jam", "Total", "Total jam", "1", "2", "3", "1.5", "x:", "e@x.org", "yes", "$2"]


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(["clients", "products"]),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5), max_size=5),
)
def test_every_row_is_stored_or_reported(kind, rows):
    titles = {"clients": "name,balance,email,company", "products": "name,price,stock,handle"}
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    Path("in.csv").write_text(f"{titles[kind]}\n" + "Good,7\n" * 50 + text.getvalue())
    done = Store("data").import_table(kind, "in.csv")
    reported = sum(note.count("row ") for note in done.notes if note.startswith("Left out"))
    assert done.count + reported == 50 + sum(map(any, rows))


@pytest.mark.parametrize(("stated", "meant"), [("EUR", "EUR"), ("$", "CAD")])
def test_a_currency_in_the_header_outweighs_the_clients_own(stated, meant):
    rows, notes = imported("clients", f"Name,Balance ({stated}),Currency\nA,5,CAD", "currency")
    assert (rows, "as the header says" in notes) == ([meant], meant != "CAD")
