"""Work that a tool leaves inside its result is part of the call."""

import asyncio
import itertools
import json
import threading
import time
from collections import UserList
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import pytest
from pydantic import BaseModel, computed_field, field_serializer

from handrail import File, Tool, ToolError
from handrail.testing import call
from handrail.tools import lazy


class Page(BaseModel):
    rows: Iterable[int]


@dataclass(frozen=True, slots=True)
class Report:
    rows: object


def rows(error):
    yield 1
    if error:
        raise error
    yield 2


async def later(error):
    return list(rows(error))


async def streamed(error):
    for row in rows(error):
        await asyncio.sleep(0)
        yield row


def promised(error):
    future = Future()
    future.set_exception(error) if error else future.set_result([1, 2])
    return future


class Open(BaseModel, extra="allow"): ...


class Pager:
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return self.make()


class AsyncPager:
    def __init__(self, make):
        self.make = make

    def __aiter__(self):
        return self.make()


def computed(make):
    class Computed(BaseModel):
        @computed_field
        def rows(self) -> Any:
            return make()

    return Computed()


def serialized(make):
    class Serialized(BaseModel):
        rows: int = 0

        @field_serializer("rows")
        def write(self, _):
            return make()

    return Serialized()


SHAPES = {
    "extra field": lambda error: Open(rows=rows(error)),
    "iterable": lambda error: {"rows": Pager(lambda: rows(error))},
    "async iterable": lambda error: Open(rows=AsyncPager(lambda: streamed(error))),
    "mapping": lambda error: MappingProxyType({"rows": rows(error)}),
    "computed field": lambda error: computed(lambda: list(rows(error))),
    "computed generator": lambda error: computed(lambda: rows(error)),
    "computed coroutine": lambda error: computed(lambda: later(error)),
    "serializer": lambda error: serialized(lambda: list(rows(error))),
    "dict": lambda error: {"rows": rows(error)},
    "model": lambda error: Page(rows=rows(error)),
    "dataclass": lambda error: Report(map(int, rows(error))),
    "async generator": lambda error: {"rows": streamed(error)},
    "coroutine": lambda error: {"rows": later(error)},
    "future": lambda error: {"rows": promised(error)},
}


@pytest.fixture(params=["sync", "async"])
def outcome(request, scripted):
    def run(make, effect, **options):
        async def make_later(_):
            return make()

        handler = make_later if request.param == "async" else lambda _: make()
        tool = Tool.from_schema("get", "", {}, handler, effect=effect, **options)
        agent = scripted([tool], call("get"))
        return agent.step(agent.step(agent.start("Go."))).calls[0]

    return run


@pytest.mark.parametrize("shape", SHAPES)
def test_it_gives_all_of_its_data_or_no_success(shape, outcome):
    whole = outcome(lambda: ["\ud800", SHAPES[shape](None)], "write")
    assert json.loads(whole.result) == ["\ufffd", {"rows": [1, 2]}]
    for error in (KeyError("due"), ToolError("Declined.")):
        found = [outcome(lambda e=error: SHAPES[shape](e), x).status for x in ("read", "write")]
        assert found == ["failed", "unknown"]


def test_a_generator_inside_a_view_is_read_once(outcome):
    assert outcome(lambda: {"a": rows(None)}.items(), "write").result == '[["a",[1,2]]]'
    assert outcome(lambda: {"a": rows(KeyError())}.items(), "write").status == "unknown"


@pytest.mark.parametrize("beside", ["\ud800", object(), {frozenset(): 1}, {"\ud800": 1}])
def test_nothing_runs_twice_when_json_refuses_a_part(beside, outcome):
    runs = []
    ended = outcome(lambda: [computed(lambda: runs.append(1)), beside], "write")
    assert (ended.status, runs) == ("succeeded", [1])


def test_a_users_error_is_not_taken_for_a_refusal_by_json(outcome):
    error = ValueError("Circular reference detected")
    assert outcome(lambda: computed(lambda: list(rows(error))), "write").status == "unknown"


class Balance(BaseModel):
    seen: list[int]


class Anything(BaseModel):
    rows: Iterable[Any]


@pytest.mark.parametrize("in_model", [False, True])
@pytest.mark.parametrize(
    ("holder", "shown"),
    [
        (lambda seen: seen, lambda seen: seen),
        (lambda seen: {"a": (seen,)}, lambda seen: {"a": [seen]}),
        (lambda seen: Balance.model_construct(seen=seen), lambda seen: {"seen": seen}),
        (Report, lambda seen: {"rows": seen}),
        (lambda seen: Pager(seen.__iter__), lambda seen: seen),
        (lambda seen: UserList([seen]), lambda seen: [seen]),
    ],
)
def test_each_item_is_fixed_as_it_is_yielded(holder, shown, in_model, outcome):
    def running():
        item = holder(seen := [])
        for number in (1, 2):
            seen.append(number)
            yield item
        seen.clear()

    ended = outcome(lambda: Anything(rows=running()) if in_model else {"rows": running()}, "read")
    assert json.loads(ended.result) == {"rows": [shown([1]), shown([1, 2])]}


def test_a_model_writes_only_the_declared_fields_of_its_iterables_items(outcome):
    class Private(Balance):
        password: str

    class Balances(BaseModel):
        rows: Iterable[Balance]

    ended = outcome(lambda: Balances(rows=[Private(seen=[1], password="hunter2")]), "read")
    assert json.loads(ended.result) == {"rows": [{"seen": [1]}]}


def test_a_file_is_attached_wherever_it_comes_from(outcome):
    file = File(b"%PDF-1.7", "application/pdf", "a.pdf")
    for make in (lambda: iter([file]), lambda: computed(lambda: [file])):
        assert "[file: a.pdf]" in outcome(make, "read").result


def test_ordinary_data_is_neither_copied_nor_written_twice():
    data = [{"a": (1, "b")}, Report([1.5]), Balance(seen=[1])]
    assert asyncio.run(lazy.Consumer(None, None).consumed(data)) is data


def test_an_effect_is_finished_even_if_its_result_cannot_be_shown(outcome):
    done = []
    ended = outcome(lambda: (done.append(n) or object() for n in range(3)), "write")
    assert (ended.status, done) == ("succeeded", [0, 1, 2])


def test_a_result_that_never_ends_is_stopped_by_its_size(outcome, monkeypatch):
    monkeypatch.setattr(lazy, "MAX_BYTES", 100_000)
    assert "100,000 bytes" in outcome(itertools.count, "read").result
    assert outcome(lambda: itertools.repeat({"a": "b" * 999}), "write").status == "unknown"


def test_a_slow_read_is_stopped_at_its_deadline(outcome):
    stopped = threading.Event()

    def slowly():
        try:
            while True:
                yield time.sleep(0.01)
        finally:
            stopped.set()

    assert "no result within" in outcome(slowly, "read", timeout=0.2).result
    assert stopped.wait(20)


def test_a_cycle_is_a_result_that_json_cannot_hold(outcome):
    cycle = []
    cycle += [cycle, cycle]
    assert outcome(lambda: cycle, "read").status == "failed"
