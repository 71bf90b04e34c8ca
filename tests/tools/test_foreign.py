"""Results made of other libraries' values, and named tuples."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple

import attrs
import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from pydantic import BaseModel, Field, RootModel, SecretStr, computed_field, field_serializer
from sqlalchemy import orm

from handrail import Tool, tool
from handrail.testing import call


@pytest.fixture
def result(scripted):
    def of(make, effect="read"):
        one = Tool.from_schema("get", "", {}, lambda _: make(), effect=effect)
        done = scripted([one], call("get"), "ok").run("Go.").calls[0]
        return json.loads(done.result) if (done.status, effect) == ("succeeded", "read") else done

    return of


class Point(NamedTuple):
    x: int
    y: Any = 0


@dataclass
class Route:
    stops: list[Point]
    when: Any = None


class Shape(BaseModel):
    corner: Point = Field(serialization_alias="topLeft")
    turned: Point
    key: SecretStr = SecretStr("hunter2")
    inner: Point = Field(Point(7), exclude=True)

    @computed_field
    def moved(self) -> Point:
        return Point(self.corner.x + 1)

    @field_serializer("turned")
    def turn(self, point):
        return [point.y, point.x]


@attrs.define
class Account:
    name: str
    _cache: str = "private"
    pin: str = attrs.field(default="1234", repr=False)


class Tag(msgspec.Struct):
    at: Point


XY = {"x": 1, "y": 2}
SALES = pd.DataFrame({"city": ["Lyon", "Nice", "Lyon"], "qty": [1, 2, 3]})
CASES = {
    "named tuple": ({3: [Point(1, Point(1, 2))]}, {"3": [{"x": 1, "y": XY}]}),
    "in a dataclass": (Route([Point(1, 2)], pd.NaT), {"stops": [XY], "when": None}),
    "in an iterator": (Route(iter([Point(1, 2)])), {"stops": [XY], "when": None}),
    "in a mapping": (MappingProxyType({"a": {Point(1, 2)}}), {"a": [XY]}),
    "in a root model": (RootModel[list[Point]]([(1, 2)]), [XY]),
    "in a model": (
        Shape(corner=(1, 2), turned=(1, 2)),
        {"topLeft": XY, "turned": [2, 1], "key": "**********", "moved": {"x": 2, "y": 0}},
    ),
    "records": (
        [Account("ann"), Tag(Point(1, 2)), SimpleNamespace(a=1, _b=2)],
        [{"name": "ann"}, {"at": XY}, {"a": 1}],
    ),
    "numpy scalars": (
        {np.int64(1): [np.uint8(7), np.True_, np.float32(0.1), np.float32("nan"), np.str_("a")]},
        {"1": [7, True, 0.1, "NaN", "a"]},
    ),
    "numpy arrays": (
        [
            np.eye(2, dtype=int),
            np.array(3),
            np.array([[0.1]], "f4"),
            np.array([Point(1, 2), 0], "O"),
        ],
        [[[1, 0], [0, 1]], 3, [[0.1]], [XY, 0]],
    ),
    "numpy times": (
        [np.array(["2026-06-13T10:00", "NaT"], "M8[ns]"), np.timedelta64(5, "ns")],
        [["2026-06-13T10:00:00.000000000", None], "5 nanoseconds"],
    ),
    "numpy records": (np.array([(1, 2)], [("x", "i4"), ("y", "f4")]), [XY]),
    "numpy masks": (np.ma.array([1, 2], "f4", mask=[0, 1]), [1, None]),
    "pandas table": (SALES[:1], [{"city": "Lyon", "qty": 1}]),
    "pandas labels": (SALES[2:], [{"index": 2, "city": "Lyon", "qty": 3}]),
    "pandas empty": (SALES[:0], []),
    "pandas groups": (
        SALES.groupby("city").qty.sum(),
        [{"city": "Lyon", "qty": 4}, {"city": "Nice", "qty": 2}],
    ),
    "pandas levels": (
        SALES[:1].groupby("city").agg({"qty": ["min", "max"]}),
        [{"city": "Lyon", "qty.min": 1, "qty.max": 1}],
    ),
    "pandas row": (SALES.iloc[0], {"city": "Lyon", "qty": 1}),
    "pandas column": (SALES.qty, {"qty": [1, 2, 3]}),
    "pandas repeated labels": (
        pd.Series([1, 2], ["a", "a"]),
        [{"index": "a", "value": 1}, {"index": "a", "value": 2}],
    ),
    "pandas repeated columns": (
        pd.DataFrame([[1, 2, 3]], columns=["id", "id", "id_2"]),
        [{"id": 1, "id_3": 2, "id_2": 3}],
    ),
    "pandas types": (
        pd.DataFrame(
            {
                "big": pd.array([2**60 + 1, None], "Int64"),
                "rate": np.array([0.1, np.nan], "f4"),
                "at": pd.to_datetime(["2026-06-13T10:00Z", None]),
                "price": [Decimal("1.10"), None],
                "month": pd.PeriodIndex(["2026-06", None], freq="M"),
                "kind": pd.Categorical(["a", None]),
            }
        ),
        [
            {"big": 2**60 + 1, "rate": 0.1, "at": "2026-06-13T10:00:00Z", "price": "1.10"}
            | {"month": "2026-06", "kind": "a"},
            dict.fromkeys(["big", "rate", "at", "price", "month", "kind"]),
        ],
    ),
    "column types": (
        [SALES.dtypes, pl.DataFrame(XY).schema],
        [{"city": "str", "qty": "int64"}, {"x": "Int64", "y": "Int64"}],
    ),
    "lone surrogate": (Point(1, "\ud800"), {"x": 1, "y": "\ufffd"}),
    "pandas scalars": ([pd.NA, pd.NaT, SALES.columns], [None, None, ["city", "qty"]]),
    "polars table": (
        pl.DataFrame(
            {"on": [date(2026, 6, 13)], "price": [Decimal("1.10")], "at": [XY], "n": [[1]]}
        ),
        [{"on": "2026-06-13", "price": "1.10", "at": XY, "n": [1]}],
    ),
    "polars query": (pl.LazyFrame({"x": [1, None]}), [{"x": 1}, {"x": None}]),
    "polars series": (pl.Series("rate", [0.1, None], pl.Float32), {"rate": [0.1, None]}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_value_keeps_its_data_and_its_names(case, result):
    value, expected = CASES[case]
    assert result(lambda: value) == expected


def test_an_array_too_large_to_keep_fails_the_read(result):
    assert result(lambda: np.broadcast_to(np.array("x" * 10_000), 10**9)).status == "failed"


def test_the_result_schema_names_the_fields_too():
    def locate() -> Point: ...

    assert list(tool(locate).spec.output_schema["properties"]) == ["x", "y"]


JOIN = "select 1 as id, 2 as id, 3 as count"
ROWS = [{"id": 1, "id_2": 2, "count": 3}]


@pytest.mark.parametrize("factory", [None, sqlite3.Row])
def test_a_cursor_keeps_every_column(factory, result):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as link:
        link.row_factory = factory
        assert result(lambda: link.execute(JOIN)) == ROWS


class Base(orm.DeclarativeBase):
    pass


class User(Base):
    __tablename__ = "users"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    name = orm.mapped_column(sa.String, default="ann")
    password_hash = orm.mapped_column(sa.String, default="hunter2")
    secretary = orm.mapped_column(sa.String, default="bo")
    hashtag = orm.mapped_column(sa.String, default="#a")
    _note = orm.mapped_column(sa.String, default="private")
    scan = orm.mapped_column(sa.String, default="large", deferred=True)
    boss_id = orm.mapped_column(sa.ForeignKey("users.id"), default=1)
    boss = orm.relationship("User", remote_side=id, lazy="joined", join_depth=1)


ANN = {"id": 1, "name": "ann", "password_hash": "**********", "boss_id": 1}
ANN |= {"secretary": "bo", "hashtag": "#a"}


@pytest.fixture
def session():
    options = {"poolclass": sa.StaticPool, "connect_args": {"check_same_thread": False}}
    Base.metadata.create_all(engine := sa.create_engine("sqlite://", **options))
    with orm.Session(engine) as session:
        session.execute(sa.insert(User))
        yield session
    engine.dispose()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (lambda s: s.execute(sa.text(JOIN)), ROWS),
        (lambda s: s.execute(sa.text(JOIN)).all(), ROWS),
        (lambda s: s.execute(sa.text(JOIN)).mappings(), ROWS),
        (lambda s: s.scalars(sa.select(User.name)), ["ann"]),
        (lambda s: s.execute(sa.select(User)).one(), {"User": ANN}),
        (lambda s: s.query(User), [ANN]),
        (
            lambda s: s.query(User).options(orm.load_only(User.name), orm.lazyload(User.boss)),
            [{"id": 1, "name": "ann"}],
        ),
        (lambda s: [s.get(User, 1), s.commit()], [ANN, None]),
    ],
)
def test_sqlalchemy_gives_columns_and_nothing_private(query, expected, session, result):
    assert result(lambda: query(session)) == expected


def test_an_object_that_its_session_cannot_load_is_no_result(session, result):
    user = session.get(User, 1)
    session.commit()
    session.close()
    assert result(lambda: user).status == "failed"
    assert result(lambda: user, "write").status == "succeeded"
