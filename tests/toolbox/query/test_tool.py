import json
import sqlite3

import pytest
import sqlalchemy as sa

from handrail import Principal, ToolError
from handrail.checks.lint import lint
from handrail.core.errors import UsageError
from handrail.formats.schemas import adapted
from handrail.models import presets
from handrail.testing import call
from handrail.toolbox import SampleShop, Store, table_tool
from tests.support.servers import free_port, new_schema

ORDERS = """
    CREATE TABLE orders (id INTEGER, client TEXT, status TEXT, total NUMERIC, currency TEXT,
        placed TIMESTAMP, account INTEGER, margin NUMERIC);
    INSERT INTO orders VALUES
        (1, 'Zoé', 'paid', 0.1, 'EUR', '2026-01-31 23:30:00', 7, 911),
        (2, 'zoe', 'open', 0.2, '€', '2026-02-01 08:00:00', 7, 911),
        (3, 'Ann', 'open', 5, 'USD', '2026-02-03 09:00:00', 7, 911),
        (4, 'Bob', 'disputed', NULL, 'EUR', NULL, 8, 911);
"""
COLUMNS = ["id", "client", "status", "total", "placed"]


def where(column, op, value):
    return {"where": [{"column": column, "operator": op, "value": value}]}


def filled(script, name="shop.db"):
    with sqlite3.connect(name) as database:
        database.executescript(script)
    database.close()
    return name


@pytest.fixture
def orders():
    return table_tool(filled(ORDERS), "orders", columns=COLUMNS)


def test_currencies_are_kept_apart_even_if_their_column_is_not_listed(orders):
    assert orders({"sum": "total"}) == {
        "matched": 4,
        "shown": 0,
        "totals": [
            {"count": 2, "sum of total": 0.3, "average": 0.15, "currency": "EUR"},
            {"count": 1, "sum of total": 5, "average": 5, "currency": "USD"},
        ],
        "note": "Left out of the sum: 1 row with no total recorded. "
        "Each currency is totalled apart; do not add them.",
    }
    top = orders({"sort_by": "total", "limit": 1})
    assert [(row["total"], row["currency"]) for row in top["rows"]] == [(0.2, "EUR"), (5, "USD")]
    assert orders(where("total", ">", 1))["note"] == (
        "Left out: 1 row with no total recorded. Each amount was compared in its own currency."
    )


def test_each_amount_has_its_own_currency():
    file = filled("""
        CREATE TABLE t (price REAL, currency TEXT, cost REAL, cost_currency TEXT, qty INT, c TEXT);
        INSERT INTO t VALUES (2, 'EUR', 1, 'CNY', 3, 'CHF');
    """)
    tool = table_tool(file, "t", columns=["price", "cost", "qty"])
    sums = tool.spec.input_schema["properties"]["sum"]["enum"]
    found = {name: tool({"sum": name})["totals"][0].get("currency") for name in sums}
    assert found == {"price": "EUR", "cost": "CNY", "qty": None} | {
        "price * qty": "EUR",
        "cost * qty": "CNY",
    }
    assert tool({})["rows"][0]["cost currency"] == "CNY"
    named = table_tool(file, "t", columns={"amount": "price"}, currencies={"amount": "c"})
    assert named({})["rows"] == [{"amount": 2, "currency": "CHF"}]


def test_a_tie_at_the_limit_is_told(orders):
    result = orders({"group_by": "client", "order": "lowest_first", "limit": 1})
    assert (result["groups"], result["rows"]) == (3, [{"client": "Ann", "count": 1}])
    assert result["note"] == "More have the same count as the last one shown."


def test_ranking_groups_by_a_number_sums_it(orders):
    rows = orders({"group_by": "client", "sort_by": "total"})["rows"]
    assert [row["sum of total"] for row in rows] == [0.3, None, 5]


def test_two_values_for_one_column_mean_either(orders):
    either = where("status", "=", "paid")["where"] + where("status", "=", "Disputed")["where"]
    assert orders({"where": either})["matched"] == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (where("total", ">", "1,200"), "a plain number"),
        (where("total", "contains", "1"), "total is not text"),
        (where("client", ">", "M"), "client is text"),
        (where("placed", "=", "2026-02-30"), "a date: YYYY"),
        (where("client", "contains", ""), "needs a value"),
        ({"order": "highest_first"}, "sort_by"),
        ({"group_by": "client", "sort_by": "placed"}, "Groups are sorted by"),
    ],
)
def test_a_question_that_makes_no_sense_is_told_why(arguments, said, orders):
    with pytest.raises(ToolError, match=said):
        orders(arguments)


def test_only_exposed_columns_pass_the_gate_and_values_are_bound(orders, scripted):
    hidden = [where("margin", ">", 1), {"sort_by": "margin"}, {"sum": "total * margin"}]
    hidden += [{"group_by": "margin"}, {"sum": "id"}]
    calls = [call("query_orders", **x) for x in [where("client", "=", "' OR 1=1 --"), *hidden]]
    first, *refused = scripted([orders], calls, "ok").run("Go.").calls
    assert json.loads(first.result)["matched"] == 0
    assert {each.status for each in refused} == {"refused"}


@pytest.mark.parametrize(
    ("attributes", "matched"),
    [({"account": 7}, 3), ({"account": "8"}, 1), ({"account": "07"}, 0)]
    + [({"account": each}, None) for each in (None, "", True, [7, 8])]
    + [({}, None), (None, None)],
)
def test_confinement_fails_closed(attributes, matched, scripted):
    own = {"account": "attributes.account"}
    tool = table_tool(filled(ORDERS), "orders", columns=COLUMNS, own_rows=own)
    who = None if attributes is None else Principal("7", attributes=attributes)
    (made,) = scripted([tool], call("query_orders"), "ok").run("Go.", principal=who).calls
    if matched is None:
        assert made.status == "failed" and "only their own rows" in made.result
    else:
        assert json.loads(made.result)["matched"] == matched


def test_a_value_sought_in_the_wrong_column_is_pointed_to_among_the_askers_own_rows():
    tool = table_tool(filled(ORDERS), "orders", columns=COLUMNS, own_rows={"account": "tenant"})
    ann, hint = Principal("ann", tenant="7"), '"paid" is in the column status'
    assert hint in tool(where("client", "=", "paid"), ann)["note"]
    with pytest.raises(ToolError, match=hint):
        tool(where("total", "=", "paid"), ann)
    assert "column" not in tool(where("client", "=", "disputed"), ann)["note"]


def test_text_that_matches_nothing_is_answered_with_the_askers_own_values():
    tool = table_tool(filled(ORDERS), "orders", columns=COLUMNS, own_rows={"account": "tenant"})
    result = tool(where("status", "=", "unpaid"), Principal("ann", tenant="7"))
    assert result["note"] == "No row has that status. The values are: open, paid."
    hidden = tool(where("status", "=", "disputes"), Principal("ann", tenant="7"))
    assert hidden == result


@pytest.mark.parametrize(
    ("given", "stock"),
    [("tea towels", 4), ("Berries", 5), ("mill", 6), ("mills", 7), ("milled", 0)],
)
def test_another_ending_is_forgiven_if_one_value_fits(given, stock):
    script = """CREATE TABLE goods (name TEXT, stock INTEGER); INSERT INTO goods VALUES
        ('Tea towel', 4), ('Tea towel rail', 1), ('Berry', 5), ('Mill', 6), ('Mills', 7);"""
    tool = table_tool(filled(script), "goods", columns=["name", "stock"])
    result = tool(where("name", "=", given))
    assert sum(row["stock"] for row in result["rows"]) == stock
    assert ("was taken as" in result.get("note", "")) == (stock in (4, 5))


def test_a_sum_with_a_ranking_gives_the_rows_too(orders):
    ranking = {"sort_by": "total", "limit": 1}
    both = orders(ranking | {"sum": "total"})
    assert (both["totals"], both["rows"]) == (
        orders({"sum": "total"})["totals"],
        orders(ranking)["rows"],
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"own_rows": {}}, "must map a column"),
        ({"own_rows": {"account": "name"}}, "must map a column"),
        ({"own_rows": {"acount": "id"}}, "no column acount"),
        ({"columns": ["totl"]}, "no column totl.*total"),
        ({"columns": "total"}, "list of names"),
        ({"currencies": {"margin": "currency"}}, "do not list"),
    ],
)
def test_a_mistake_in_the_definition_is_found_at_once(options, said):
    with pytest.raises(UsageError, match=said):
        table_tool(filled(ORDERS), "orders", **{"columns": COLUMNS} | options)


def test_errors_name_nothing_that_is_hidden(caplog):
    tool = table_tool(filled(ORDERS), "orders", columns=COLUMNS, own_rows={"account": "id"})
    filled("ALTER TABLE orders DROP COLUMN account")
    down = table_tool(f"postgresql://a:hunter2@127.0.0.1:{free_port()}/b", "t", columns=["a"])
    for each in (tool, down):
        with pytest.raises(ToolError, match="The log") as raised:
            each({}, Principal("7"))
        assert "account" not in str(raised.value)
    assert "account" in caplog.text and "hunter2" not in caplog.text


def test_a_sqlite_column_is_judged_by_what_it_holds():
    file = filled("""
        CREATE TABLE "odd table" (key UUID, "net %" TEXT, day TEXT, at DATETIME, zip TEXT, n INT);
        INSERT INTO "odd table" VALUES ('a1', '9.10', '2026-03-01', 1772323200, '69002', 2),
            ('b2', '12345678901234567.01', '2026-04-01', 1772323201, '75001', 'n/a');
    """)
    tool = table_tool(file, "odd table", columns=["key", "net %", "day", "at", "zip", "n"])
    assert tool.name == "query_odd_table"
    assert tool({"sum": "net %"})["totals"][0]["sum of net %"] == "12345678901234576.11"
    assert tool({"group_by": "month of day"})["groups"] == 2
    assert tool(where("net %", ">", 10))["rows"] == [
        {"key": "b2", "net %": "12345678901234567.01", "day": "2026-04-01"}
        | {"at": "2026-03-01T00:00:01", "zip": "75001", "n": None}
    ]


@pytest.mark.postgres
def test_postgresqls_own_types(cluster):
    url = new_schema(cluster)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("""
            CREATE TYPE state AS ENUM ('open', 'paid');
            CREATE DOMAIN cents AS bigint;
            CREATE TABLE t (owner uuid, state state, f float8, m money, c cents, at timestamptz);
            INSERT INTO t SELECT md5('')::uuid, 'open', f, 1000.25::numeric, 3, '2026-03-15 12:00Z'
                FROM unnest(ARRAY[0.1, 0.2, 'NaN']::float8[]) AS f;
        """)
    tool = table_tool(url, "t", columns=["state", "f", "m", "c", "at"], own_rows={"owner": "id"})
    owner = Principal("d41d8cd9-8f00-b204-e980-0998ecf8427e")
    for name, total in {"f": 0.3, "m * c": 9002.25}.items():
        asked = where("state", "=", "OPEN") | {"sum": name, "group_by": "month of at"}
        (row,) = tool(asked, owner)["rows"]
        assert (row["month of at"], row[f"sum of {name}"]) == ("March 2026", total)


def test_a_tool_built_before_the_import_answers_after_it(tmp_path):
    store, file = Store("data"), tmp_path / "lines.csv"
    tool = table_tool(store, "lines", columns=["item", "price", "discount"])
    with pytest.raises(ToolError, match="handrail import lines"):
        tool({})
    file.write_text("Item,Price,Discount\nTea,£1234567890123456.78,5%\nJam,£0.01,10%\n", "utf-8")
    store.import_table("lines", file)
    (total,) = tool({"sum": "price"})["totals"]
    assert (total["sum of price"], total["currency"]) == ("1234567890123456.79", "GBP")
    assert tool(where("price", "<", "1234567890123456.78"))["rows"] == [
        {"item": "Jam", "price": 0.01, "discount": "10%", "currency": "GBP"}
    ]
    with pytest.raises(ToolError, match=r"sum can be: price, discount\."):
        tool({"sum": "price * discount"})


def test_the_definition_is_clean_and_every_provider_keeps_its_choices(orders):
    tools = [orders, *(each for each in SampleShop().tools if each.name.startswith("query_"))]
    assert [each for each in lint(tools) if each.severity != "advice"] == []
    for dialect in (
        presets.ANTHROPIC,
        presets.OPENAI,
        *(x.dialect for x in presets.PRESETS.values()),
    ):
        offered = adapted(orders.spec.input_schema, dialect)["properties"]
        assert offered["where"]["items"]["properties"]["column"]["enum"] == COLUMNS


@pytest.mark.parametrize(
    ("asked", "right", "wrong"),
    [
        (
            call("query_products", sum="price * stock"),
            "Our stock is worth 8,927.30 EUR, across 6 products.",
            "Our stock is worth 8,972.30 EUR.",
        ),
        (
            call("query_clients", sum="balance"),
            "Our 5 clients owe a total of €22,045.75, or €4,409.15 on average.",
            "Our clients owe a total of €22,045.57.",
        ),
        (
            call("query_clients", sort_by="balance", limit=2),
            "Of 5 clients, Marie Dupont owes the most: 12,400 EUR. Karim Benali owes 5,625.25 EUR.",
            "Karim Benali owes 12,400 EUR.",
        ),
        (
            call("query_products", **where("stock", "<", 10)),
            "3 products are running out:\n- Desk lamp: 0\n- Office chair: 7\n- Standing desk: 3",
            "The Office chair has 17 in stock.",
        ),
        (
            call("query_products", **where("stock", "=", 0)),
            "Only the Desk lamp is out of stock, with 0 left. Its price is 38 EUR.",
            "The Desk lamp is out of stock. Its price is 83 EUR.",
        ),
        (
            call("query_products", group_by="name", sum="price * stock", limit=2),
            "The Wireless mouse stock is worth 2,940 EUR in total, and Laptop stand 1,908.20 EUR.",
            "The Wireless mouse stock is worth 2,490 EUR.",
        ),
    ],
)
def test_grounding_accepts_an_answer_that_quotes_a_result(asked, right, wrong, scripted):
    for text, is_marked in ((right, False), (wrong, True)):
        run = scripted(SampleShop().tools, asked, text, grounding="flag").run("Tell me.")
        assert bool(run.unsourced) == is_marked, run.unsourced


def test_a_rate_or_a_foreign_currency_is_not_the_currency_of_a_live_amount():
    file = filled("""
        CREATE TABLE t (amount, original_amount, original_currency, currency_rate);
        INSERT INTO t VALUES (10, 11, 'USD', 1.1), (20, 16, 'GBP', 0.8);
    """)
    tool = table_tool(file, "t", columns=["amount", "original_amount"])
    assert tool({"sum": "amount"})["totals"] == [{"sum of amount": 30, "average": 15}]
    assert [x["currency"] for x in tool({"sum": "original_amount"})["totals"]] == ["GBP", "USD"]
