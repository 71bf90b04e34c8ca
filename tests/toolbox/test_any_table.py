"""Tables with no known roles, and the types of their columns."""

import csv
import decimal
import math
import shutil
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.errors import DataError, UsageError
from handrail.toolbox import Store, clients_tool, products_tool, table_tool
from handrail.toolbox.data import columns, notations, timestamps
from handrail.toolbox.data.choices import ChoiceError

ORDERS = "Order no,Date,Client,Total\n1001,2026-06-03,Ann,12.50\n1002,2026-06-14,Bob,30\n"
STORED = [("1001", "2026-06-03", "Ann", "12.50"), ("1002", "2026-06-14", "Bob", "30")]
quick = settings(max_examples=60, derandomize=True, deadline=None)


def load(text, name="orders", **options):
    Path("in.csv").write_text(text, encoding="utf-8")
    return Store("data").import_table(name, "in.csv", encoding="utf-8", **options)


def select(sql):
    with Store("data").reading("orders") as database:
        return database.execute(sql).fetchall()


def rows():
    return [row[1:] for row in select("SELECT * FROM orders")]


def load_column(values, title="Value", **options):
    """Import the values beside a column of labels, and return their column and what it holds."""
    with Path("column.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Label", title), *(("x", each) for each in values)])
    load(Path("column.csv").read_text("utf-8"), **options)
    return [*Store("data").columns("orders").values()][1], [row[1] for row in rows()]


@pytest.mark.parametrize(
    "text",
    [
        ORDERS,
        ORDERS.replace(",", ";").replace("12.50", "12,50"),
        "sep=;\n" + ORDERS.replace(",", ";"),
        "Orders, June 2026\n" + ORDERS.replace(",", "\t"),
        "Acme Ltd\nFrom:,2026-06-01,To:,2026-06-30\n\n" + ORDERS,
        "Order,When,Who,\n" + ORDERS,
        ORDERS.replace("1002", "Order no,Date,Client,Total\n\n1002"),
        ORDERS + "Total,,,42.50\nSource: till\n",
        ORDERS + ",,Grand total,42.50\n",
        ORDERS + ",,,42.50\n",
        ORDERS.replace("1001", "-,-,-,(EUR)\n1001"),
        ORDERS.replace("1001", ",,,$\n1001"),
        ORDERS.replace("2026-06-03", "46176").replace("2026-06-14", "46187"),
    ],
)
def test_the_records_are_found(text):
    load(text)
    assert rows() == STORED
    assert [x.type for x in Store("data").columns("orders").values()] == [
        *("text", "date", "text", "number")
    ]


def test_a_total_is_reported_and_a_namesake_is_kept():
    done = load(ORDERS + "1003,2026-06-15,Total,42.50\nTotal,,,85\n")
    assert done.count == 3
    assert done.notes == ['Left out: row 5, the total "Total".']


@pytest.mark.parametrize(
    ("text", "titles", "count"),
    [
        ("Name,Town\nAnn,Paris\nBob,Lyon\n", ["Name", "Town"], 2),
        ("Name;Address\nAnn;1 rue Haute, Paris, France\n", ["Name", "Address"], 1),
        ("Product,2025,2026\nTea,1,2\n", ["Product", "2025", "2026"], 1),
        ("Amount\n12,50\n3,20\n", ["Amount"], 2),
        ("x,y\n1,1\n2,2\n3,3\n", ["x", "y"], 3),
    ],
)
def test_the_header_of_other_shapes(text, titles, count):
    done = load(text)
    assert ([*done.columns.values()], done.count) == (titles, count)


def test_a_heading_among_the_rows_is_reported():
    assert "heading: row 3." in load(ORDERS.replace("1002", "North\n1002")).notes[0]


def test_a_file_with_no_header_is_refused():
    with pytest.raises(DataError, match="none is a header"):
        load(ORDERS.partition("\n")[2])


def test_any_header_gives_a_safe_name():
    done = load('"a""; DROP",select,Select,,rowid\n1,2,3,4,5\n')
    assert [*done.columns] == ["a_drop", "select", "select__3", "column__4", "rowid__5"]


@pytest.mark.parametrize(
    ("values", "kind", "stored"),
    [
        (["1 234,50", "-3", "1.234"], "number", ["1234.50", "-3", "1234"]),
        (["1,234", "(2.50)", "n/a"], "number", ["1234", "-2.50", None]),
        (["1'234.5", "1,23,456", "1.5E+3"], "number", ["1234.5", "123456", "1500"]),
        (["１２", "٣"], "number", ["12", "3"]),
        (["Yes", "no", "TRUE", "Oui"], "boolean", ["yes", "no", "yes", "yes"]),
        (["03/06/2026", "14/06/2026"], "date", ["2026-06-03", "2026-06-14"]),
        (["6/3/26", "6/14/26"], "date", ["2026-06-03", "2026-06-14"]),
        (["03.06.2026", "0000-00-00"], "date", ["2026-06-03", None]),
        (["1996-07-04 00:00:00.000"], "date", ["1996-07-04"]),
        (
            ["2026-06-03", "2026-06-03 9:05"],
            "datetime",
            ["2026-06-03T00:00:00", "2026-06-03T09:05:00"],
        ),
        (["75001", "01000"], "text", None),
        (["+33612345678", "+4915112345678"], "text", None),
        (["4006381333931", "5012345678900"], "text", None),
        (["1.2.10", "1.3.11"], "text", None),
        (["NO", "SI", "NO"], "text", None),
        (["yes", "no", "yes", "partly", "later"], "text", None),
        (["1", "2", "S", "M"], "text", None),
        (["5"] * 6000 + ["05"], "text", None),
    ],
)
def test_a_column_is_typed_by_all_its_values(values, kind, stored):
    column, found = load_column(values)
    assert (column.type, found) == (kind, stored or values)


@pytest.mark.parametrize(
    ("title", "kind"),
    [
        *(
            (x, "text")
            for x in ("CustomerID", "Invoice #", "Code postal", "Kundennummer", "Phone 2")
        ),
        *((x, "number") for x in ("No. of guests", "Phone sales", "N items", "Sales to date")),
        ("Order date", "date"),
    ],
)
def test_the_header_says_what_bare_digits_are(title, kind):
    assert load_column(["20260603", "20260614"], title)[0].type == kind


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2026-06-03T14:30:00.250Z", "2026-06-03T14:30:00.25+00:00"),
        ("2026-06-03 23:30:00 -0500", "2026-06-03T23:30:00-05:00"),
        ("2026/6/3 14:30:10+02", "2026-06-03T14:30:10+02:00"),
        ("Wed, 03 Jun 2026 14:30:00 GMT", "2026-06-03T14:30:00+00:00"),
        ("Wed Jun  3 14:30:00 2026", "2026-06-03T14:30:00"),
        ("June 3rd, 2026 at 12:05 a.m. PDT", "2026-06-03T00:05:00-07:00"),
        ("6/14/2026 2:30 PM", "2026-06-14T14:30:00"),
        ("mar. 2 juin 2026 à 14h30", "2026-06-02T14:30:00"),
        ("3-Sep-26", "2026-09-03"),
        ("3 Sept 2026", "2026-09-03"),
        ("1er août 2026", "2026-08-01"),
        ("3. März 2026", "2026-03-03"),
        ("3 de diciembre de 2026", "2026-12-03"),
        *((x, None) for x in ("2026-02-30", "2026-06-03 25:00", "June 2026", "12 May Street 2026")),
    ],
)
def test_dates_as_they_are_written(text, iso):
    assert set(timestamps.read(text).values()) == ({iso} if iso else set())


@quick
@given(
    st.datetimes(*map(datetime.fromisoformat, ["1970-01-01", "2060-01-01"])),
    st.sampled_from(
        [("dmy", "%d/%m/%Y"), ("mdy", "%m-%d-%y"), ("ymd", "%y/%m/%d"), ("dmy", "%b %d, %Y")]
    ),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_any_moment_is_read_back(moment, day, time):
    read = timestamps.read(moment.strftime(day[1] + time))
    assert read[day[0]] == moment.isoformat(timespec="seconds")


@quick
@given(st.text("0123456789.,-()€% e'", max_size=9), st.sampled_from(".,"))
def test_the_quick_way_to_a_number_agrees_with_the_parser(text, mark):
    assert notations.plain(text, mark) == notations.pick(notations.number(text).readings, mark)


@pytest.mark.parametrize(
    ("values", "setting", "answer", "stored"),
    [
        (["01/02/2026", "03/04/2026"], "dates", "mdy", "2026-01-02"),
        (["01/02/2026", "13/04/2026", "04/13/2026"], "dates", "dmy", "2026-02-01"),
        (["26-06-03"], "dates", "ymd", "2026-06-03"),
        (["1,234", "5"], "decimal", ",", "1.234"),
    ],
)
def test_a_real_ambiguity_asks(values, setting, answer, stored):
    flag = f'row 2, Value: "{values[0]}" is ambiguous.*--{setting} "{answer}"'
    with pytest.raises(ChoiceError, match=flag) as caught:
        load_column(values)
    assert caught.value.setting == setting
    assert caught.value.options[answer] == f"{values[0]} is {stored}"
    assert load_column(values, **{setting: answer})[1][0] == stored


def test_another_column_settles_the_order():
    done = load("Ordered,Shipped\n01/02/2026,01/14/2026\n")
    assert rows() == [("2026-01-02", "2026-01-14")]
    assert done.notes == ['"Ordered" was read month first.']


def test_a_kept_order_that_the_file_belies_is_refused():
    with pytest.raises(ChoiceError, match=r'cannot be read day first.*--dates "mdy"'):
        load_column(["01/02/2026", "01/14/2026"], dates="dmy")


def test_an_odd_cell_is_reported_and_kept():
    done = load(ORDERS + "1003,soon,Eve,free\n1004,2026-06-15,Joe,1,extra\n")
    assert rows() == [*STORED, ("1003", None, "Eve", None)]
    assert select("SELECT * FROM _odd_cells") == [(4, "date", "soon"), (4, "total", "free")]
    assert Store("data").columns("orders")["total"].odd == 1
    assert 'row 5: "extra" is beyond' in done.notes[0]
    assert 'row 4, Date: "soon" is not a date' in done.notes[1]


def test_a_type_can_be_chosen():
    assert load_column(["38", "40", "XL"], "Size", types={"size": "text"})[1] == ["38", "40", "XL"]
    assert load_column(["01", "02"], types={"Value": "number"})[0].type == "number"
    with pytest.raises(ChoiceError, match="row 102"):
        load_column([*(f"note {x}" for x in range(100)), "01/02/2026"], types={"Value": "date"})
    with pytest.raises(DataError, match='"Sise" is not among'):
        load_column(["38"], "Size", types={"Sise": "text"})
    with pytest.raises(UsageError, match='not "integer"'):
        load_column(["38"], types={"Value": "integer"})


def test_each_amount_has_its_currency():
    load(
        "Qty,Total,Fee (€),VAT,Tip,Currency,Converted amount,Converted currency\n"
        "1,10,1,20%,$1,CAD,7,GBP\n2,20,2,5.5 %,2 €,EUR,8,GBP\n"
    )
    found = Store("data").columns("orders").values()
    assert {x.name: x.unit or x.currency for x in found if x.type == "number"} == {
        **{"qty": None, "total": "currency", "fee": "EUR", "vat": "%", "tip": "tip__currency"},
        "converted_amount": "converted_currency",
    }
    assert select("SELECT tip, tip__currency FROM orders") == [("1", "CAD"), ("2", "EUR")]


def test_the_cells_of_a_workbook():
    book, at = openpyxl.Workbook(), datetime.fromisoformat("2026-06-03T09:05")
    book.active.append(["Day", "At", "Weight", "Paid", "Rate", "Fee", "Code"])
    book.active.append([date(2026, 6, 3), at, 1.234, True, 0.055, 2, 1.5])
    book.active.append([None] * 6 + ["A"])
    book.active["E2"].number_format, book.active["F2"].number_format = "0.0%", '0.00 "€"'
    book.save("in.xlsx")
    Store("data").import_table("orders", "in.xlsx")
    assert rows()[0] == ("2026-06-03", "2026-06-03T09:05:00", "1.234", "yes", "5.5", "2", "1.5")
    assert [x.unit for x in Store("data").columns("orders").values() if x.unit] == ["%", "EUR"]


def test_the_extra_columns_of_clients_have_types():
    done = load(
        "name,balance,limit,since,zip\n"
        'Ann,1.50,"$1,200",01/02/2026,01000\nBob,2,$5,,75001\nEve,3,unlimited,,\n',
        "clients",
    )
    found = Store("data").columns("clients")
    assert [found[x].type for x in ("limit", "since", "zip")] == ["number", "text", "text"]
    assert any("Kept as text" in note and "--dates" in note for note in done.notes)
    find = clients_tool(Store("data"), columns=["name", "limit"])
    assert [find({"name": x})["results"][0]["limit"] for x in ("ann", "eve")] == [
        *("1200 $", "unlimited")
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("client", "Write clients"),
        ("prodcuts", "Write products"),
        ("order", "Write orders"),
        ("documents", "not a table"),
        *(
            (x, "cannot name a table")
            for x in ("../x", "Orders", "", 'a"b', "sqlite_x", "_columns")
        ),
    ],
)
def test_a_name_that_is_unsafe_or_a_slip(name, message):
    load(ORDERS)
    with pytest.raises(UsageError, match=message):
        load(ORDERS, name)


@pytest.mark.parametrize("name", ["journal", "contacts", "search", "group"])
def test_a_table_replaces_only_itself(name):
    load(ORDERS, name)
    assert load(ORDERS, name).replaced == 2
    assert [each.name for each in Path("data").glob("*.db")] == [f"table-{name}.db"]


@pytest.mark.parametrize(("whole", "scale"), [(2, 2), (7, 2), (13, 2), (4, 17), (12, 0)])
def test_sums_and_comparisons_are_exact(whole, scale):
    top = 10 ** (whole + scale) - 1
    values = [Decimal(x).scaleb(-scale) for x in (*[top] * 20, top - 1, -top // 3, 1, 10, 0)]
    load("a,b\n" + "".join(f"{x:f},{x:f}\n" for x in values))
    a, b = Store("data").columns("orders").values()
    for factors in ([a], [a, b]):
        plan = columns.exact_sum(*factors)
        (row,) = select(f"SELECT {', '.join(plan.aggregates)} FROM orders")
        with decimal.localcontext(columns.EXACT):
            assert plan.total(row) == sum(math.prod([x] * len(factors)) for x in values)
    assert [Decimal(x) for (x,) in select(f"SELECT a FROM orders ORDER BY {a.key}")] == sorted(
        values
    )
    with Store("data").reading("orders") as database:
        for limit in (values[0], values[-3] / 2, Decimal("-1e40")):
            query = f"SELECT count(*) FROM orders WHERE {a.key} >= ?"
            (count,) = database.execute(query, (a.bound(limit),)).fetchone()
            assert count == sum(x >= limit for x in values)


def test_data_imported_before_columns_had_types():
    """Version 0.1.0 wrote these files. Never write them again."""
    store = Store(shutil.copytree(Path(__file__).parent / "samples/untyped", "old"))
    assert clients_tool(store)({"name": "zoe"})["results"][0]["balance"] == 1215.5
    (zoe,) = clients_tool(store, columns=["name", "since"])({"name": "zoe"})["results"]
    assert zoe["since"] == "03/06/2024"
    assert products_tool(store)({"query": "tea towels"})["results"][0]["id"] == "007"
    query = table_tool(store, "clients", columns=["name", "balance"])
    assert "1185.25" in str(query({"sum": "balance"}))
    owing = query({"where": [{"column": "balance", "operator": "<", "value": 0}]})
    assert [row["name"] for row in owing["rows"]] == ["Paul Martin"]
    assert store.has_client("ann@example.com")


def totals(name):
    tool = table_tool(Store("data"), "orders", columns=[*Store("data").columns("orders")])
    return {x.get("currency"): x[f"sum of {name}"] for x in tool({"sum": name})["totals"]}


SALES = "Date,Client,Amount\n2026-01-02,Ann,10\n2026-01-03,Bob,20\n"


@pytest.mark.parametrize(
    ("text", "total", "left_out"),
    [
        (SALES + ",Total,30\n,Average,15\n,VAT 20%,6\n,Total incl. VAT,36\n", 30, 4),
        (SALES + "Jan 2026,Total,30\n2026-02-03,Cy,7\nFeb 2026,Total,7\n", 37, 2),
        (SALES + ",Nord Ergebnis,30\n2026-02-03,Cy,7\n,Süd Ergebnis,7\n", 37, 2),
        (SALES + ",Total EUR,10\n,Total USD,20\n", 30, 2),
        (SALES + ",Solde au 31/01/2026,530\n2026-01-31,Closing balance,530\n", 30, 2),
        ("Order no,Client,Amount\n7,Ann,10\n8,Bob,20\n2,Total,30\n", 30, 1),
        (SALES + "2026-01-04,TOTAL,30\n2026-01-05,Cy,1\n", 61, 0),
        (SALES + ",Tax,5\n,New Balance,1\n", 36, 0),
        (
            SALES.replace("Amount", "Amount,Note").replace("0\n", "0,\n")
            + "2026-01-04,Cy,1,200.00,\n",
            30,
            1,
        ),
    ],
)
def test_only_records_are_summed(text, total, left_out):
    notes = " ".join(note for note in load(text).notes if note.startswith("Left out"))
    assert (totals("amount"), notes.count("row ")) == ({None: total}, left_out)


def test_a_second_table_is_refused_but_a_gap_is_not():
    with pytest.raises(DataError, match="row 5: it begins a second table"):
        load(SALES + "\nMethod,Count,Amount\nCard,2,30\n")
    assert load("Name,Amount\n\nAnn,5\n\nBob,pending\n\nCy,6\n").count == 3


def test_the_headings_of_a_report_become_a_column():
    load(",Item,Amount\nAnn,,\n,Tea,1\n,Jam,2\nTotal for Ann,,3\nBob,,\n,Tea,4\nTotal for Bob,,4\n")
    assert rows() == [("Ann", "Tea", "1"), ("Ann", "Jam", "2"), ("Bob", "Tea", "4")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Name,Currency,Amount\n#1,EUR,1\n#1,,2\n#2,USD,4\n#2,,8\n#3,,16",
            {"EUR": 3, "USD": 12, None: 16},
        ),
        ("Name,Currency,Amount\nAnn,USD,1\nAnn,,2", {"USD": 1, None: 2}),
        ("Amount,Original amount,Original currency\n1,2,USD\n4,8,GBP", {None: 5}),
        ("Amount,Fremdbetrag,Fremdwährung\n1,2,USD\n4,8,GBP", {None: 5}),
        ("Amount,Order total,Order currency\n1,2,USD\n4,8,GBP", {"USD": 1, "GBP": 4}),
        ("Saldo,Währung,Amount,Währung\n1,EUR,2,USD\n4,EUR,8,GBP", {"USD": 2, "GBP": 8}),
    ],
)
def test_an_amount_is_summed_in_its_own_currency(text, expected):
    load(text)
    assert totals("amount") == expected


def test_cents_show_that_a_column_is_no_code():
    load("Client,Paid on account,Account\nAnn,3.50,4010\nBob,4.25,4020\n")
    assert totals("paid_on_account") == {None: 7.75}
    assert Store("data").columns("orders")["account"].type == "text"
