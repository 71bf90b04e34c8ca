"""One set of searches over imported data, a live SQLite file and a live PostgreSQL."""

import csv
import string
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import ToolError
from handrail.testing import call
from handrail.toolbox import Store, clients_tool, products_tool, search_tool
from tests.support.servers import free_port

ALIKE = [
    "Milk 1.5 L",
    "Milk 1 L",
    "Milk 5 L",
    "Screw M4x10",
    "Screw M10x4",
    "Cable 3 m",
    "Thé vert",
]
ALIKE += ["Savon vert", "Bague argent"]
PLURALS = {
    "tea towels": "Tea towel",
    "AA battery": "AA batteries",
    "bread knives": "Bread knife",
    "the gift boxes": "Gift box",
    "bocaux ronds": "Bocal rond",
    "Stühle": "Stuhl",
    "Handtücher": "Handtuch",
    "Hemden": "Hemd",
    "lápices rojos": "Lápiz rojo",
    "sartenes": "Sartén",
    "sedie bianche": "Sedia bianca",
    "glasses": "Glasses",
    "glass": "Glass",
}
OTHERS = {"print": "Printer", "capes": "Cap", "paste": "Pasta", "bolsa": "Bolso", "linen": "Line"}
ALIKE += [*PLURALS.values(), *OTHERS.values(), "Paper towels"]
TABLES = {
    "clients": [
        ("name", "email", "balance", "notes"),
        ("Marie Dupont", "marie@example.com", "12400.10", "private"),
        ("Paul Martin", "paul@example.com", "3150.50", "private"),
        ("Sophie Martin", None, None, "private"),
        ("Hélène Lefèvre-O’Neil", "helene@example.com", "0", "private"),
        ("Søren Großmann", "soren@example.com", "-5", "private"),
        ("田中太郎", "taro@example.com", "7", "private"),
        *((f"Agence {number}", None, "1", "private") for number in range(1100)),
        ("Agence", None, "2", "private"),
    ],
    "products": [
        ("id", "name", "price", "stock"),
        ("AB-12", "Chaise pliée", "19.90", "4"),
        *((str(at), name, "1", "1") for at, name in enumerate(ALIKE)),
        *((f"L-{number}", f"Desk lamp {number}", "38", "0") for number in range(30)),
    ],
}


def fill(url):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        for table, (names, *rows) in TABLES.items():
            types = (
                f"{n} {'NUMERIC' if n in ('balance', 'price', 'stock') else 'TEXT'}" for n in names
            )
            connection.exec_driver_sql(f"CREATE TABLE {table} ({', '.join(types)})")
            insert = sa.text(f"INSERT INTO {table} VALUES (:{', :'.join(names)})")
            connection.execute(insert, [dict(zip(names, row, strict=True)) for row in rows])
        if url.startswith("postgresql"):
            # This user cannot read the notes, so a query that touched them would fail.
            connection.exec_driver_sql("""
                CREATE ROLE narrow LOGIN;
                GRANT SELECT (name, email, balance) ON clients TO narrow;
                GRANT SELECT ON products TO narrow;
                CREATE SEQUENCE counter;
                CREATE VIEW counting AS SELECT name, nextval('counter') AS turn FROM clients;
            """)
    return url.replace("//test@", "//narrow@")


def imported(folder, tables):
    store = Store(folder / "data")
    for kind, rows in tables.items():
        with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        store.import_table(kind, folder / "rows.csv")
    return store


@pytest.fixture(scope="module")
def live(cluster):
    return fill(cluster)


@pytest.fixture(
    scope="module",
    params=["imported", "sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)],
)
def database(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    if request.param == "imported":
        return imported(folder, TABLES)
    if request.param == "sqlite":
        return fill(f"sqlite:///{folder}/shop.db")
    return request.getfixturevalue("live")


@pytest.mark.parametrize(
    ("name", "balances"),
    [
        ("Dupont", [12400.1]),
        ("DUPONT, marie", [12400.1]),
        ("Martin", [3150.5, None]),
        ("helene lefevre o'neil", [0]),
        ("He\u0301le\u0300ne", [0]),
        ("soren grossmann", [-5]),
        ("田中太郎", [7]),
        ("agence 1042", [1]),
    ],
)
def test_a_client_is_found(name, balances, database):
    found = clients_tool(database)({"name": name})
    assert [row["balance"] for row in found["results"]] == balances
    assert all(list(row) == ["name", "email", "balance"] for row in found["results"])
    assert ("Several" in found.get("note", "")) == (len(balances) > 1)


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("Dupond", "Did you mean Marie Dupont?"),
        ("Mraie Dupnot", "Did you mean Marie Dupont?"),
        ("Dupont Dupont", "Did you mean Marie Dupont?"),
        ("Mrs Dupont", "Did you mean Marie Dupont?"),
        ("Lefebvre", "Did you mean Hélène Lefèvre-O’Neil?"),
        ("Mart", "Did you mean Paul Martin or Sophie Martin?"),
        ("田中", "Did you mean 田中太郎?"),
        ("Nobody", '"Nobody".'),
        ("private", '"private".'),
        ("' OR x=x --", '--".'),
        ('NEAR(x "', '"".'),
        ("%", "words to search for."),
    ],
)
def test_a_near_miss_gives_names_and_no_data(name, ending, database):
    with pytest.raises(ToolError) as raised:
        clients_tool(database)({"name": name})
    assert str(raised.value).endswith(ending)


def test_among_many_namesakes_the_whole_name_comes_first(database):
    found = clients_tool(database)({"name": "agence"})
    assert (len(found["results"]), found["results"][0]["name"]) == (10, "Agence")
    assert "the rest are not shown" in found["note"]


def test_products(database, scripted):
    search = products_tool(database)
    chair = {"id": "AB-12", "name": "Chaise pliée", "price": 19.9, "stock": 4}
    assert search({"query": "la chaise pliee"}) == search({"query": "ab12"}) == {"results": [chair]}
    assert search({"query": "chaize"}) == {
        "results": [chair],
        "note": 'Nothing matches "chaize" exactly.',
    }
    assert search({"query": "sofa"}) == {"results": [], "note": 'Nothing matches "sofa".'}
    lamps = [search({"query": "lamp"} | limit) for limit in ({}, {"limit": 20})]
    assert [len(each["results"]) for each in lamps] == [5, 20]
    assert lamps[0]["note"].startswith("30 match")
    calls = [call("search_database", query="lamp", limit=limit) for limit in (0, 21)]
    assert {each.refusal for each in scripted([search], calls, "ok").run("Go.").calls} == {
        "invalid"
    }


@pytest.mark.parametrize("name", ["Milk 1 L", "Milk 1.5 L", "Milk 5 L", "Screw M10x4", "Thé vert"])
def test_a_product_is_told_from_its_like(name, database):
    found = products_tool(database)({"query": name.lower()})
    assert [row["name"] for row in found["results"]] == [name] and "note" not in found


@pytest.mark.parametrize("query", ["cable 5 m", "milk 2 L", "bague en or"])
def test_a_product_that_is_only_alike_is_said_to_be(query, database):
    assert "exactly" in products_tool(database)({"query": query})["note"]


@pytest.mark.parametrize(("query", "name"), PLURALS.items())
def test_a_plural_is_its_singular(query, name, database):
    found = products_tool(database)({"query": query})
    assert [row["name"] for row in found["results"]] == [name] and "note" not in found


def test_both_forms_are_found_and_the_typed_one_comes_first(database):
    found = products_tool(database)({"query": "towels"})
    assert [row["name"] for row in found["results"]] == ["Paper towels", "Tea towel"]


@pytest.mark.parametrize("query", OTHERS)
def test_a_shared_stem_is_not_the_same_product(query, database):
    assert "Nothing matches" in products_tool(database)({"query": query})["note"]


@pytest.mark.parametrize("name", ["Martins", "Martine"])
def test_a_name_has_no_plural(name, database):
    with pytest.raises(ToolError, match="Did you mean Paul Martin"):
        clients_tool(database)({"name": name})
    find = search_tool(database, "clients", name="find", description="", columns=["name"])
    assert "exactly" in find({"query": name})["note"]


def test_half_of_a_name_gives_no_data(database):
    with pytest.raises(ToolError, match="Did you mean Hélène Lefèvre-O’Neil"):
        clients_tool(database)({"name": "Hélène Lefèvre"})
    for name in ("Hélène", "helene lefevre o'neil"):
        assert clients_tool(database)({"name": name})["results"][0]["balance"] == 0


def test_columns_can_be_renamed_and_a_wrong_one_is_an_error(database):
    options = {"name": "find", "description": "", "search": ["who"]}
    find = search_tool(database, "clients", columns={"who": "name", "owes": "balance"}, **options)
    assert find({"query": "paul"}) == {"results": [{"who": "Paul Martin", "owes": 3150.5}]}
    with pytest.raises(ToolError, match=r"no column solde|cannot be read"):
        clients_tool(database, columns=["name", "solde"])({"name": "Paul"})


@pytest.mark.postgres
def test_a_search_cannot_write(live, caplog):
    search = clients_tool(live.replace("narrow", "test"), "counting", columns=["name", "turn"])
    with pytest.raises(ToolError):
        search({"name": "Dupont"})
    assert "read-only transaction" in caplog.text


def test_a_missing_database_is_an_honest_error(caplog):
    for database in ("gone.db", f"postgresql://a:hunter2@127.0.0.1:{free_port()}/b"):
        with pytest.raises(ToolError, match="cannot be read"):
            clients_tool(database)({"name": "Dupont"})
    assert not Path("gone.db").exists() and "hunter2" not in caplog.text
    with pytest.raises(ToolError, match="handrail import clients"):
        clients_tool(Store("empty"))({"name": "Dupont"})


@settings(max_examples=60)
@given(st.text(string.ascii_lowercase, min_size=4, max_size=12), st.data())
def test_the_index_finds_any_one_slip(tmp_path_factory, name, data):
    at = data.draw(st.integers(0, len(name) - 2))
    start, (one, two), end = name[:at], name[at : at + 2], name[at + 2 :]
    slips = ["ж" + two, one + "ж", two, one, one + "ж" + two, two + one + "ж" * (one == two)]
    store = imported(tmp_path_factory.mktemp("slip"), {"clients": [["name"], [name]]})
    for slip in slips:
        with pytest.raises(ToolError, match=f"Did you mean {name}"):
            clients_tool(store)({"name": start + slip + end})
