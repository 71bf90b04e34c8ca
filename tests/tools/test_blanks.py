"""`null` and `""` for optional parameters."""

import json
from datetime import date
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, EmailStr, Field

from handrail import Tool, tool
from handrail.policy import allow, budget, deny
from handrail.testing import call
from handrail.tools.arguments import InvalidArguments


class Line(TypedDict):
    sku: str
    count: NotRequired[int]


class Card(BaseModel):
    kind: Literal["card"]
    months: int = 1
    note: str | None = "none given"


class Cash(BaseModel):
    kind: Literal["cash"]
    months: int | None = 2
    note: str = "paid"
    till: Annotated[str, Field(pattern="^T")] = "T1"


@tool(effect="read")
def order(
    who: str,
    limit: int = 5,
    text: str = "hello",
    most: int | None = 9,
    day: date | None = None,
    mail: EmailStr = "a@example.com",
    size: Literal["s", "m"] = "m",
    lines: list[Line] = [],  # noqa: B006
    pay: Card | Cash | None = None,
    counts: dict[str, int] = {},  # noqa: B006
): ...


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("limit", None, 5),
        ("limit", "", 5),
        ("limit", 0, 0),
        ("text", None, "hello"),
        ("text", "", ""),
        ("most", None, None),
        ("most", "", 9),
        ("day", "", None),
        ("mail", "", "a@example.com"),
        ("size", "", "m"),
        ("lines", [{"sku": "", "count": None}], [{"sku": ""}]),
        ("lines", '[{"sku": "A", "count": ""}]', [{"sku": "A"}]),
        (
            "pay",
            {"kind": "card", "months": None, "note": None},
            {"kind": "card", "months": 1, "note": None},
        ),
        (
            "pay",
            {"kind": "cash", "months": None, "note": None, "till": ""},
            {"kind": "cash", "months": None, "note": "paid", "till": "T1"},
        ),
    ],
)
def test_a_blank_is_left_out_only_where_it_is_no_value(name, given, expected):
    text = order.validate(json.dumps({"who": "ann", name: given}))
    assert json.loads(text)[name] == expected
    assert json.loads(order.validate(text)) == json.loads(text)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"who": null}', "who: null is not"),
        ('{"who": "a", "lines": [{"sku": null}]}', "sku: null is not"),
        ('{"who": "a", "lines": [null]}', "lines.0"),
        ('{"who": "a", "counts": {"x": null}}', "counts.x"),
        ('{"who": "a", "other": null}', "other"),
        ('{"who": "a", "limit": NaN}', "limit"),
        ('{"who": "a", "limit": 7, "limit": null}', "limit"),
        ('{"who": "a", "mail": "nobody"}', "mail"),
    ],
)
def test_all_else_is_still_refused(text, problem):
    with pytest.raises(InvalidArguments, match=problem):
        order.validate(text)


def ready_made(**options):
    item = {"type": "object", "properties": {"count": {"type": "integer"}}}
    properties = {
        "to": {"type": "string", "minLength": 1, "default": "everyone"},
        "amount": {"type": "number", "default": 900},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "owner": {"type": "string", "nullable": True},
        "id": {"type": "integer"},
    }
    schema = {"properties": properties, "allOf": [{"required": ["id"]}], "$defs": {"item": item}}
    return Tool.from_schema("send", "", schema, lambda given: given, effect="write", **options)


def test_a_ready_made_schema_gets_what_is_recorded(scripted):
    calls = [
        call("send", id=1, to="", amount=None, items=[{"count": None}, {"count": 2}]),
        call("send", id=None),
        call("send", id=2, owner=None),
    ]
    first, *others = scripted([ready_made()], calls, "ok").run("Go.").calls
    assert first.arguments == json.loads(first.result) == {"id": 1, "items": [{}, {"count": 2}]}
    assert [each.status for each in others] == ["refused", "refused"]


def test_the_approver_and_the_preview_see_the_default(scripted):
    @tool(preview=lambda amount: f"Pay {amount}")
    def pay(amount: int = 900):
        return amount

    agent = scripted([pay], call("pay", amount=None), "ok")
    (waiting,) = agent.run("Go.").pending
    assert (waiting.arguments, waiting.preview) == ({"amount": 900}, "Pay 900")
    assert agent.resume(agent.approve(waiting, by="ann")).calls[0].result == "900"


@pytest.mark.parametrize("blank", [None, ""])
def test_a_blank_dodges_no_rule_budget_or_target(blank, scripted):
    @tool(effect="write")
    def send(id: int, amount: int = 900): ...

    for one, rule in [
        (send, deny("send", when=lambda amount: amount > 100)),
        (send, budget("send", 100, of="amount", per="run")),
        (ready_made(), budget("send", 100, of="amount", per="run")),
        (ready_made(targets=["to"]), allow("send")),
    ]:
        asked = call("send", id=1, **{"to" if one.declaration.targets else "amount": blank})
        assert scripted([one], asked, "ok", rules=[rule]).run("Go.").calls[0].status == "refused"
