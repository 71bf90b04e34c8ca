"""The table tool against plain Python, on an import, a SQLite file and PostgreSQL."""

import csv
import datetime
import itertools
import math
import operator
import random
from collections import defaultdict
from decimal import Decimal

import pytest
import sqlalchemy as sa

from handrail import Principal, ToolError
from handrail.text.words import folded
from handrail.toolbox import Store, table_tool
from tests.support.servers import new_schema

TYPES = {"ref": "TEXT", "city": "TEXT", "price": "NUMERIC(14,3)", "quantity": "INTEGER"}
TYPES |= {"day": "DATE", "paid": "BOOLEAN", "currency": "TEXT", "owner": "TEXT", "secret": "TEXT"}
SHOWN = ["city", "price", "quantity", "day", "paid", "ref"]
CITIES = ["Besançon", "BESANCON", "besanc\u0327on", "Gießen", "giessen", "Œuilly", "Łódź", "Lyon"]
CITIES += ["МОСКВА", "Москва", "ΒΌΛΟΣ", "Βόλος", "İzmir", "東京", "a%b_c", "L'Isle", "x\\y", None]
COMPARE = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARE |= {">": operator.gt, ">=": operator.ge}
SUMS = ["price", "quantity", "price * quantity"]
ALICE = Principal("alice")


def some_rows(rng, count, owners):
    def maybe(value):
        return value if rng.random() > 0.15 else None

    return [
        {
            "ref": f"r{rng.choice('éeÉx')}{rng.randrange(10**9):09}",
            "city": rng.choice(CITIES),
            "price": maybe(Decimal(rng.randint(-9, 9 ** rng.choice([1, 4, 11]))) / 100),
            "quantity": maybe(rng.randint(-1, 9 ** rng.choice([1, 1, 9]))),
            "day": maybe(datetime.date(2025, 11, 1) + datetime.timedelta(rng.randrange(120))),
            "paid": maybe(rng.random() < 0.5),
            "currency": rng.choice(["EUR", "EUR", "USD", "GBP"]),
            "owner": rng.choice(owners),
            "secret": f"hidden{rng.random()}",
        }
        for _ in range(count)
    ]


def some_question(rng, rows):
    def condition():
        column = rng.choice(SHOWN)
        value = rng.choice([row[column] for row in rows if row[column] is not None])
        op = rng.choice(["=", "!=", "contains"] if isinstance(value, str) else [*COMPARE])
        if rng.random() < 0.1:
            return {"column": column, "operator": rng.choice(["is_empty", "is_not_empty"])}
        if isinstance(value, str):
            value = rng.choice([value.upper(), folded(value), "nowhere"])
            value = value[: rng.randint(1, 4)] if op == "contains" else value
        elif column == "day":
            value = str(value)[: rng.choice([4, 7, 10])]
        elif column != "paid":
            value = str(value + rng.choice([0, 0, Decimal("0.0001"), Decimal("-0.5")]))
        return {"column": column, "operator": op, "value": value}

    where = {each["column"]: each for each in (condition() for _ in range(rng.randrange(3)))}
    order = {"order": rng.choice(["highest_first", "lowest_first"])}
    by = rng.choice(["city", "paid", "quantity", "day", "month of day", "year of day"])
    shapes = [
        {},
        {"sort_by": rng.choice([*SHOWN, "price * quantity"])} | order,
        {"sum": rng.choice(SUMS)},
        {"group_by": by} | order,
        {"group_by": by, "sum": rng.choice(SUMS)} | order,
    ]
    return {"where": [*where.values()], "limit": rng.choice([1, 3, 50])} | rng.choice(shapes)


@pytest.fixture(params=["import", "sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def tool_over(request, tmp_path):
    """Stores rows as a new table of orders, and returns Alice's view of it."""
    numbers = itertools.count()

    def store(rows):
        path = tmp_path / str(next(numbers))
        if request.param == "import":
            with path.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([TYPES, *(row.values() for row in rows)])
            Store(path).import_table("orders", path.with_suffix(".csv"), decimal=".")
            return Store(path)
        is_file = request.param == "sqlite"
        url = f"sqlite:///{path}.db" if is_file else new_schema(request.getfixturevalue("cluster"))
        plain = (Decimal, datetime.date)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            columns = ", ".join(f"{name} {each}" for name, each in TYPES.items())
            connection.exec_driver_sql(f"CREATE TABLE orders ({columns})")
            connection.execute(
                sa.text(f"INSERT INTO orders VALUES (:{', :'.join(TYPES)})"),
                [{k: str(v) if isinstance(v, plain) else v for k, v in x.items()} for x in rows],
            )
            connection.exec_driver_sql("CREATE INDEX by_secret ON orders (owner, secret)")
        return url

    return lambda rows: table_tool(store(rows), "orders", columns=SHOWN, own_rows={"owner": "id"})


def key(row, name):
    """The value as it is compared, for a stored row or for one from a result."""
    if " of " in name:
        value = row[name] if name in row else row["day"]
        if value and name in row and name.startswith("month"):
            value = datetime.datetime.strptime(value, "%B %Y")  # noqa: DTZ007
        return value and str(value)[: 7 if name.startswith("month") else 4]
    if name not in row:
        factors = [key(row, each) for each in name.split(" * ")]
        return None if None in factors else math.prod(factors)
    value = row[name]
    if value is None or name == "paid":
        return value
    return folded(str(value)) if name in ("city", "ref", "day") else Decimal(str(value))


def passes(row, column, op, value=None):
    own, wanted = key(row, column), key({column: value}, column)
    if op.startswith("is_"):
        return (own is None) == (op == "is_empty")
    if own is None:
        return column == "city" and op == "!="
    if op == "contains":
        return wanted in own
    return COMPARE[op](own[: len(wanted)] if column == "day" else own, wanted)


def by_currency(rows, name):
    parts = defaultdict(list)
    for row in rows:
        parts[row["currency"] if "price" in name else None].append(row)
    return sorted(parts.items())


def known(rows, name):
    return [value for row in rows if (value := key(row, name)) is not None]


def ranked(values, question):
    present = sorted((x for x in values if x is not None), reverse="high" in question["order"])
    return (present + [None] * (len(values) - len(present)))[: question["limit"]]


def check_rows(result, rows, question):
    stored = {row["ref"]: row for row in rows}
    for row in result["rows"]:
        source = stored.pop(row["ref"])
        assert [key(row, name) for name in SHOWN] == [key(source, name) for name in SHOWN]
        assert row.get("currency") == (None if row["price"] is None else source["currency"])
    assert result["shown"] == len(result["rows"])
    if name := question.get("sort_by"):
        parts = (
            known(x, name) + [None] * (len(x) - len(known(x, name)))
            for _, x in by_currency(rows, name)
        )
        wanted = [value for part in parts for value in ranked(part, question)]
        assert [key(row, name) for row in result["rows"]] == wanted
    else:
        assert result["shown"] == min(len(rows), question["limit"])


def check_totals(result, rows, question):
    name = question["sum"]
    parts = {code: values for code, x in by_currency(rows, name) if (values := known(x, name))}
    assert [each.get("currency") for each in result["totals"]] == [*parts]
    for total, values in zip(result["totals"], parts.values(), strict=True):
        assert Decimal(str(total[f"sum of {name}"])) == sum(values)
        assert abs(Decimal(str(total["average"])) - Decimal(sum(values)) / len(values)) <= 0.005001
    blanks = len(rows) - len(known(rows, name))
    assert (f"sum: {blanks} row" in result.get("note", "")) == bool(blanks)


def check_groups(result, rows, question):
    by, name = question["group_by"], question.get("sum", "")
    figure, count = f"sum of {name}" if name else "count", 0
    for currency, part in by_currency(rows, name):
        groups = defaultdict(list)
        for row in part:
            groups[key(row, by)].append(row)
        sums = {
            k: sum(known(x, name)) if known(x, name) else None for k, x in groups.items() if name
        }
        sizes = sums if name else {k: len(x) for k, x in groups.items()}
        shown = [row for row in result["rows"] if row.get("currency") == currency]
        for row in shown:
            assert row["count"] == len(groups[key(row, by)])
            assert (row[figure] and Decimal(str(row[figure]))) == sizes[key(row, by)]
        order = [key(row, by) if " of " in by else sizes[key(row, by)] for row in shown]
        assert order == ranked([*groups] if " of " in by else [*sizes.values()], question)
        count += len(groups)
    assert (result["groups"], result["shown"]) == (count, len(result["rows"]))


@pytest.mark.parametrize(("seed", "size", "questions"), [(1, 40, 25), (2, 600, 10)])
def test_each_answer_is_what_plain_python_gives(seed, size, questions, tool_over):
    rng = random.Random(seed)
    own = some_rows(rng, size, ["alice"])
    tool = tool_over(own + some_rows(rng, 10, ["bob", "Alice", None]))
    for _ in range(questions):
        question = some_question(rng, own)
        result = tool(question, ALICE)
        rows = [
            row for row in own if all(passes(row, *each.values()) for each in question["where"])
        ]
        assert result["matched"] == len(rows), question
        check = (
            check_groups
            if "group_by" in question
            else check_totals
            if "sum" in question
            else check_rows
        )
        check(result, rows, question)


def test_nothing_depends_on_a_hidden_column_or_on_the_rows_of_others(tool_over):
    """Two tables agree only in what Alice may see, so no answer that both give can tell more."""
    rng = random.Random(3)
    own = [row | {"ref": "same"} for row in some_rows(rng, 12, ["alice"])]

    def table(others):
        rows = [row | {"secret": f"hidden{rng.random()}"} for row in own] + others
        return tool_over(rng.sample(rows, len(rows)))

    strangers = some_rows(rng, 30, ["bob", "ALICE", "alicé", None])
    first, second = table([]), table([x | {"currency": "JPY", "city": "Oslo"} for x in strangers])
    assert first.spec == second.spec
    assert "secret" not in str(first.spec) and "owner" not in str(first.spec)
    for _ in range(12):
        question = some_question(rng, own + strangers)
        assert first(question, ALICE) == second(question, ALICE), question
    with pytest.raises(ToolError):
        first({"sort_by": "secret"}, ALICE)
