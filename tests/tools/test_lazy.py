"""Work that a tool leaves inside its result is part of the call."""

import asyncio
import itertools
import json
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from handrail import Tool, ToolError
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


SHAPES = {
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
