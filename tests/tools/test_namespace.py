"""Signatures as people write them, with postponed annotations."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NotRequired, Required, TypedDict, TypeVar

import pytest

from handrail import Agent, tool
from handrail.core.errors import UsageError
from handrail.testing import call
from handrail.tools.arguments import InvalidArguments
from handrail.tools.signature import context_parameters

if TYPE_CHECKING:
    import datetime as dt
    from decimal import Decimal

    import not_installed
    from click import Context

    from handrail import Context as Ours

    Shop = Ours[not_installed.Database]

T = TypeVar("T")


class Line(TypedDict):
    """One line."""

    sku: str
    count: NotRequired[int]


class Order(Line, total=False):
    lines: Required[list[Line]]
    parent: Order | None


class Page(TypedDict, Generic[T]):
    items: list[T]


class Label(TypedDict):
    text: str


@dataclass
class Parcel:
    label: Label
    price: Decimal


def test_typed_dicts_work_at_any_depth():
    @tool
    def send(order: Order, page: Page[int], parcel: Parcel) -> Line: ...

    found = send.spec.input_schema["$defs"]
    assert (found["Line"]["required"], found["Order"]["required"]) == (["sku"], ["sku", "lines"])
    assert found["Line"]["description"] == "One line."
    assert send.spec.output_schema["required"] == ["sku"]
    text = """{"order": {"sku": "a", "lines": [], "parent": {"sku": "b", "lines": [{"sku": "c"}]}},
        "page": {"items": ["1"]}, "parcel": {"label": {"text": "x"}, "price": 1}}"""
    values = send.values(text)
    assert (values["page"], values["parcel"]) == ({"items": [1]}, Parcel({"text": "x"}, 1))
    with pytest.raises(InvalidArguments, match=r"page\.items\.0"):
        send.validate(text.replace('"1"', '"one"'))


def test_names_for_type_checkers_are_imported_when_needed(scripted):
    @tool(effect="read")
    def pay(day: dt.date, ours: Ours[not_installed.Database]) -> not_installed.Receipt:
        return [type(day).__name__, ours.deps]

    run = scripted([pay], call("pay", day="2026-06-13"), "ok").run("Go.", deps=7)
    assert run.calls[0].result == '["date",7]'


def test_another_librarys_context_is_not_ours():
    def judge(theirs: Context, ours: Ours | None, other: not_installed.Context): ...

    assert context_parameters(judge) == ["ours"]


def test_a_name_that_cannot_be_imported_is_an_error():
    def save(row: not_installed.Row): ...

    @dataclass
    class Holder:
        it: Missing  # noqa: F821

    def hold(holder: Holder): ...

    for function, name in ((save, "not_installed"), (hold, "Missing")):
        with pytest.raises(UsageError, match=name):
            tool(function)


def test_local_types_are_found_wherever_the_tool_is_made():
    class Inner(TypedDict):
        size: int

    @dataclass
    class Outer:
        inner: Inner

    def plain(outer: Outer): ...

    class Store:
        @dataclass
        class Item:
            name: str

        @tool
        def decorated(self, outer: Outer, item: Item): ...

        def bound(self, item: Item): ...

    tools = Agent("local", [plain, Store().decorated, Store().bound]).tools
    assert tools["plain"].values('{"outer": {"inner": {"size": 1}}}')["outer"] == Outer({"size": 1})
    assert tools["decorated"].spec.input_schema["$defs"].keys() == {"Inner", "Outer", "Item"}
    assert tools["bound"].spec.input_schema["$defs"].keys() == {"Item"}


def look(database: object, words: str, key: str = "", limit=5, **_unused):
    return [database, words, key, limit]


def logged(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


class Looker:
    @logged
    def __call__(self, words: str, limit: int = 5):
        return look("db", words, "k", limit)

    @classmethod
    @logged
    def shared(cls, words: str, limit: int = 5):
        return look("db", words, "k", limit)


@pytest.mark.parametrize(
    "function",
    [
        functools.update_wrapper(functools.partial(look, "db", key="k"), look),
        logged(functools.partial(look, "db", key="k")),
        functools.partial(logged(look), "db", key="k"),
        functools.cache(Looker().shared),
        Looker(),
        Looker.shared,
    ],
)
def test_wrappers_hide_what_they_have_fixed(function, scripted):
    one = tool(function, effect="read", name="look")
    assert list(one.spec.input_schema["properties"]) == ["words", "limit"]
    assert one.spec.description == ""
    run = scripted([one], call("look", words="tea", limit="2"), "ok").run("Go.")
    assert run.calls[0].result == '["db","tea","k",2]'


def test_a_callable_object_is_named_after_its_class():
    assert tool(Looker()).name == "Looker"
