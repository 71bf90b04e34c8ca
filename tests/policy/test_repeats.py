"""A repeat is judged on the values, and not on how they were written."""

import dataclasses
import json
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, SecretStr, TypeAdapter

from handrail import Principal, Tool, tool
from handrail.policy import budget
from handrail.testing import call
from handrail.tools.results import RemoteError
from tests.support.tools import statuses

ID = str(UUID(int=2**127 - 1))
TEN, NOON_IN_PARIS = '"2026-06-03T10:00:00Z"', '"2026-06-03T12:00:00+02:00"'


class Booking(BaseModel):
    at: datetime
    fee: Decimal = Decimal("1.50")


class Ticket(Booking):
    reference: UUID = Field(default_factory=uuid4)


@dataclasses.dataclass
class Payment:
    amount: Decimal = Decimal(1)
    tags: list[str] = dataclasses.field(default_factory=lambda: ["new"])
    reference: UUID = dataclasses.field(default_factory=uuid4)


DECIMAL = TypeAdapter(Decimal).json_schema()


def written_as(kind):
    if isinstance(kind, dict):
        schema = {"properties": {"x": kind}}
        return Tool.from_schema("act", "", schema, len, effect="write", trusted=True)

    @tool(effect="write", trusted=True)
    def act(x: kind, reference: UUID = Field(default_factory=uuid4)): ...

    return act


@pytest.mark.parametrize(
    ("kind", "first", "second", "is_repeat"),
    [
        (Decimal, "10.5", '"1.050e1"', True),
        (datetime, TEN, NOON_IN_PARIS, True),
        (timedelta, '"PT24H"', '"P1D"', True),
        (UUID, f'"{ID}"', f'"{ID.upper()}"', True),
        (set[str], '["a", "b"]', '["b", "a"]', True),
        (dict[datetime, int], f"{{{TEN}: 1}}", f"{{{NOON_IN_PARIS}: 1}}", True),
        (Ticket, f'{{"at": {TEN}}}', f'{{"at": {NOON_IN_PARIS}}}', True),
        ({"format": "date-time"}, TEN, NOON_IN_PARIS, True),
        ({"format": "uuid"}, f'"{ID}"', f'"{ID.upper()}"', True),
        ({"uniqueItems": True}, "[1, 2.0]", "[2, 1]", True),
        ({"properties": {"times": {"default": 1}}}, "{}", '{"times": 1}', True),
        (Ticket, f'{{"at": {TEN}}}', f'{{"at": {TEN}, "fee": 1.5}}', True),
        (Payment, '{"amount": 10.5}', '{"amount": "10.50"}', True),
        (list[Payment], "[{}]", '[{"amount": 1.0, "tags": ["new"]}]', True),
        (Iterable[Decimal], "[1.0]", '["1.00"]', True),
        (time, '"23:30:00Z"', '"01:30:00+02:00"', True),
        (DECIMAL, '"10.5"', '"10.50"', True),
        (DECIMAL, "10.5", '"10.50"', True),
        ({"properties": {"fee": DECIMAL | {"default": "1.50"}}}, "{}", '{"fee": 1.5}', True),
        ({"format": "time"}, '"10:00:00Z"', '"12:00:00+02:00"', True),
        ({"format": "time"}, '"10:00"', '"10:00:00"', True),
        ({"format": "duration"}, '"PT60M"', '"PT1H"', True),
        ({"format": "uuid4"}, f'"{ID}"', f'"{ID.upper()}"', True),
        ({"format": "email"}, '"ann@example.com"', '"ann@Example.com"', True),
        ({"format": "ipv6"}, '"::1"', '"0::1"', True),
        ({"type": "string"}, '"10.5"', '"10.50"', False),
        (Payment, '{"amount": 2}', "{}", False),
        (Payment, '{"tags": []}', "{}", False),
        (Payment, f'{{"reference": "{ID}"}}', f'{{"reference": "{UUID(int=1)}"}}', False),
        (time, '"10:00:00Z"', '"10:00:00"', False),
        (Decimal, "1", "1.00000000000000000001", False),
        (str, '"10.5"', '"10.50"', False),
        (SecretStr, '"a"', '"b"', False),
        (list[int], "[1, 2]", "[2, 1]", False),
        (datetime, TEN, '"2026-06-03T10:00:00+02:00"', False),
        ({}, "1", "true", False),
    ],
)
def test_equal_values_are_a_repeat(kind, first, second, is_repeat, scripted):
    calls = [call("act", f'{{"x": {each}}}') for each in (first, second)]
    run = scripted([written_as(kind)], *calls, *["ok"][is_repeat:]).run("Go.")
    assert statuses(run) == ["succeeded", "waiting" if is_repeat else "succeeded"]


def test_a_default_that_is_written_out_is_the_same_value(scripted):
    @tool(effect="write", trusted=True)
    def book(booking: Booking): ...

    first, second = {"at": json.loads(TEN)}, {"at": json.loads(NOON_IN_PARIS), "fee": 1.5}
    run = scripted([book], call("book", booking=first), call("book", booking=second)).run("Go.")
    assert statuses(run) == ["succeeded", "waiting"]


def test_a_fresh_id_does_not_hide_a_repeat_that_writes_out_a_default(scripted):
    @tool(effect="write", trusted=True)
    def pay(currency: str = "EUR", reference: UUID = Field(default_factory=uuid4)): ...

    run = scripted([pay], call("pay"), call("pay", currency="EUR")).run("Go.")
    assert statuses(run) == ["succeeded", "waiting"]


def test_a_rejected_call_stays_rejected_in_another_spelling(scripted):
    @tool
    def book(at: datetime): ...

    calls = [call("book", f'{{"at": {each}}}') for each in (TEN, NOON_IN_PARIS)]
    agent = scripted([book], *calls, "No.")
    run = agent.resume(agent.reject(agent.run("Go.").pending[0], by="ann"))
    assert "already rejected" in run.calls[1].result


def test_another_systems_error_does_not_prove_that_nothing_happened(scripted):
    def post(_):
        raise RemoteError("Timeout reading the reply.")

    tools = [Tool.from_schema("post", "", {}, post, effect="write", trusted=True)]
    rules = [budget("post", 9, per=timedelta(days=1))]
    agent = scripted(tools, call("post"), "It failed.", call("post"), rules=rules)
    first = agent.run("Go.", principal=Principal("ann"))
    (waiting,) = agent.run("Again.", continuing=first).pending
    assert statuses(first) == ["failed"] and "may have taken effect" in waiting.reason
    assert agent.journal.spent(first.calls[0].charges[0].account, None) == 1
