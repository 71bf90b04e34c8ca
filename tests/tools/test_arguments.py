"""What a model writes as arguments, through the real gate."""

import itertools
import json
import math
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, SecretStr

from handrail import Agent, Tool, tool
from handrail.core.messages import ToolCall
from handrail.testing import ScriptedModel, call
from handrail.text import exact_json
from handrail.tools.arguments import InvalidArguments

REFUSED = object()


class Address(BaseModel):
    city: str
    floor: int = 0


def attempt(annotation, raw):
    """The value that the tool receives, and the call as recorded."""
    received = []

    def probe(x):
        received.append(x)

    probe.__annotations__ = {"x": annotation}
    model = ScriptedModel(call("probe", raw), "ok")
    run = Agent(model, [tool(probe, effect="read")], journal=":memory:").run("Go.")
    assert model.results[0].is_error == (not received)
    return (received[0] if received else REFUSED), run.calls[0]


@pytest.mark.parametrize("annotation", [float, Decimal, int, float | None, list[float]])
@pytest.mark.parametrize(
    "value",
    [
        "NaN",
        '"nan"',
        '"NaN"',
        "Infinity",
        "-Infinity",
        '"inf"',
        "1e999",
        '"1e999"',
        "1e-999999999",
        "9" * 400,
    ],
)
def test_a_number_that_is_not_finite_is_refused(annotation, value):
    written = f"[{value}]" if annotation == list[float] else value
    received, recorded = attempt(annotation, f'{{"x": {written}}}')
    assert (received, recorded.status) == (REFUSED, "refused")
    assert "- x" in recorded.result


@pytest.mark.parametrize(
    ("annotation", "value", "expected"),
    [
        (int, '"12"', 12),
        (int, "12.0", 12),
        (int | None, '"12"', 12),
        (int | Literal["all"], '"12"', 12),
        (int | Literal["all"], '"all"', "all"),
        (int | str, '"12"', "12"),
        (bool, '"true"', True),
        (float, '"1.5"', 1.5),
        (list[int], '"[1, 2]"', [1, 2]),
        (list[int], '["1", 2]', [1, 2]),
        (tuple[int, str], '["1", "2"]', (1, "2")),
        (dict[str, int], '"{\\"a\\": \\"1\\"}"', {"a": 1}),
        (Address, '"{\\"city\\": \\"Lyon\\"}"', Address(city="Lyon")),
        (str, '"[1]"', "[1]"),
        (str | None, '"null"', "null"),
        (Annotated[str, Field(pattern=r"^\w+$")], '"Hélène"', "Hélène"),
        (HttpUrl, '"https://example.com/Crème"', HttpUrl("https://example.com/Crème")),
        (date, '"2026-06-13"', date(2026, 6, 13)),
        (Decimal, "0.1", Decimal("0.1")),
        (Decimal, '"12.50"', Decimal("12.50")),
        (Decimal, "12345678901234567890", Decimal("12345678901234567890")),
        (Decimal, "1234567890.1234567891", Decimal("1234567890.1234567891")),
        (list[Decimal], "[0.10000000000000000001]", [Decimal("0.10000000000000000001")]),
    ],
)
def test_what_loses_nothing_is_accepted(annotation, value, expected):
    received, _ = attempt(annotation, f'{{"x": {value}}}')
    assert repr(received) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (int, "true"),
        (int, '"true"'),
        (int, "12.5"),
        (int, "1.00000000000000000001"),
        (int, '"1_000"'),
        (float, "true"),
        (Decimal, "false"),
        (Decimal, '"1,200"'),
        (bool, "1"),
        (bool, '"yes"'),
        (str, "12"),
        (str, "null"),
        (str, '"\\ud800"'),
        (Annotated[str, Field(pattern=r"^\w+$")], '"a b"'),
        (HttpUrl, '"nowhere"'),
        (date, '"0"'),
        (date, '"2026-02-30"'),
        (Literal["a", "b"], '"c"'),
        (Literal[1], "true"),
        (list[int], "[true]"),
        (Address, '{"city": "Lyon", "dry_run": true}'),
        (Address | None, '{"city": "Lyon", "city": "Nice"}'),
        (Annotated[Decimal, Field(le=100)], "100.00000000000000000001"),
        (Annotated[Decimal, Field(decimal_places=2)], "1.005"),
        (list, "[" * 100 + "]" * 100),
        (list, "[" * 100_000 + "]" * 100_000),
        (str, '"' + "a" * 1_000_001 + '"'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_would_change_meaning_is_refused(annotation, value):
    received, recorded = attempt(annotation, f'{{"x": {value}}}')
    assert (received, recorded.refusal) == (REFUSED, "invalid")
    assert len(recorded.result) < 2000


def test_every_bad_field_is_named_at_once():
    def even(number):
        if number % 2:
            raise ValueError("must be even")
        return number

    @tool
    def pay(
        count: int, to: str, amount: float, day: date, pairs: Annotated[int, AfterValidator(even)]
    ): ...

    with pytest.raises(InvalidArguments) as raised:
        pay.validate(
            '{"count": true, "to": "a", "to": "b", "amount": NaN, "dry_run": 1, "pairs": 3}'
        )
    named = {path[0] for path in raised.value.problems}
    assert named == {"count", "to", "amount", "dry_run", "day", "pairs"}
    assert "must be even" in str(raised.value)


@pytest.mark.parametrize("raw", ["", "  ", "null", "{}", '"{}"', '""'])
def test_no_arguments_are_an_empty_object(raw, scripted):
    now = Tool.from_schema("now", "", {"type": "object"}, json.dumps, effect="read")
    assert scripted([now], ToolCall("now", raw), "ok").run("Go.").calls[0].result == "{}"


@pytest.mark.parametrize(
    "raw", ["{x: 1}", '{"x": 12', "{'x': 1}", '{"x": 1,}', '{"x": 1}{"x": 2}', "[1]", "1"]
)
def test_broken_json_is_never_completed(raw):
    received, recorded = attempt(int, raw)
    assert received is REFUSED
    assert "JSON" in recorded.result
    assert recorded.arguments_json == raw


def test_a_model_that_stays_wrong_is_stopped_and_can_be_resumed(scripted):
    agent = scripted([], *[call("nothing", "{")] * 4, "Sorry.")
    run = agent.run("Go.")
    assert (run.status, len(run.calls)) == ("failed", 4)
    assert "4 replies in a row" in run.error
    assert agent.resume(run.id).text == "Sorry."


def test_an_unknown_tool_gets_the_nearest_names(scripted):
    names = ["search_client", *(f"other_{n}" for n in range(20))]
    tools = [Tool.from_schema(name, "", {}, str) for name in names]
    run = scripted(tools, call("searchClients"), "ok").run("Go.")
    assert "The nearest names are: search_client," in run.calls[0].result


def approved(scripted, function, **arguments):
    """What the approver is shown, and what the tool then returns."""
    agent = scripted([function], call(function.name, **arguments), "ok")
    (waiting,) = agent.run("Go.").pending
    return waiting.arguments, agent.resume(agent.approve(waiting, by="alice")).calls[0].result


def test_defaults_at_every_depth_are_shown_and_are_what_runs(scripted):
    class Line(BaseModel):
        sku: str
        amount: Decimal = Decimal("1.50")
        memo: str = None
        serial: int = Field(default_factory=itertools.count().__next__)

    @tool
    def pay(
        lines: list[Line], times: int = 1, cc: list[str] = Field(default_factory=lambda: ["all"])
    ):
        return [lines[0].amount, lines[0].serial, times, cc]

    shown, result = approved(scripted, pay, lines=[{"sku": "A"}])
    assert shown == {
        "lines": [{"sku": "A", "amount": "1.50", "memo": None, "serial": 0}],
        "times": 1,
        "cc": ["all"],
    }
    assert json.loads(result) == ["1.50", 0, 1, ["all"]]


def test_a_default_that_json_would_change_reaches_the_tool_as_it_is(scripted):
    @tool
    def pay(
        rate: Decimal = 0.2,
        cap: float = math.inf,
        memo: str = None,
        key: SecretStr = SecretStr("k"),
    ):
        return repr((rate, cap, memo, key.get_secret_value()))

    shown, result = approved(scripted, pay, rate=0.2, memo=None)
    assert (shown["rate"], result) == (0.2, "(Decimal('0.2'), inf, None, 'k')")
    json.dumps(pay.spec.input_schema, allow_nan=False)


def test_a_target_is_never_left_to_a_default_that_the_policy_cannot_see():
    schema = {"properties": {"to": {"type": "string", "default": "everyone"}}}
    with pytest.raises(InvalidArguments, match="to: is required"):
        Tool.from_schema("post", "", schema, str, targets=["to"]).validate("{}")


def test_a_validator_that_crashes_refuses_the_call_and_leaks_nothing():
    received, recorded = attempt(
        Annotated[str, AfterValidator(lambda _: {}["hunter2"])], '{"x": "a"}'
    )
    assert received is REFUSED
    assert "hunter2" not in recorded.result


def test_a_ready_made_schema_is_closed_unless_it_says_otherwise():
    base = {"properties": {"a": {"type": "integer"}}}
    closed = Tool.from_schema("t", "", {"allOf": [base, {"properties": {"b": {}}}]}, str)
    assert closed.validate('{"a": "1", "b": 2}') == '{"a": 1, "b": 2}'
    with pytest.raises(InvalidArguments, match="c: is not accepted here"):
        closed.validate('{"c": 1}')
    opened = Tool.from_schema("t", "", base | {"additionalProperties": True}, str)
    assert opened.validate('{"c": 1}') == '{"c": 1}'


@pytest.mark.parametrize(
    "schema",
    [
        {
            "properties": {"x": {"$ref": "#/$defs/A%5B%5D"}},
            "$defs": {"A[]": {"properties": {"x-a": {}}}},
        },
        {
            "properties": {"x": {"$ref": "#/$defs/A/anyOf/0"}},
            "$defs": {"A": {"anyOf": [{"properties": {"x-a": {}}}]}},
        },
        {"properties": {"x": {"properties": {}, "patternProperties": {"^x-": {}}}}},
    ],
)
def test_undeclared_keys_are_found_behind_references_and_patterns(schema):
    checked = Tool.from_schema("t", "", schema, str)
    assert checked.validate('{"x": {"x-a": 1}}')
    with pytest.raises(InvalidArguments, match="dry_run"):
        checked.validate('{"x": {"dry_run": true}}')


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**30), 10**30)
    | st.floats(-1e300, 1e300).filter(lambda number: number == 0 or abs(number) > 1e-300)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)
OBJECTS = st.dictionaries(st.text(), VALUES, max_size=4)
ANYTHING = Tool.from_schema("anything", "", {}, str)


@tool
def order(
    amount: Decimal, count: int = 1, to: Address | None = None, tags: list[str] | None = None
): ...


@given(OBJECTS)
def test_valid_json_arrives_unchanged(value):
    assert json.dumps(json.loads(ANYTHING.validate(json.dumps(value)))) == json.dumps(value)


@given(OBJECTS, st.data())
def test_no_cut_text_is_accepted(value, data):
    text = json.dumps(value)
    with pytest.raises(InvalidArguments):
        ANYTHING.validate(text[: data.draw(st.integers(1, len(text) - 1))])


@given(st.decimals(-(10**25), 10**25, places=12), st.booleans())
def test_decimals_keep_every_digit(amount, quoted):
    written = json.dumps(f"{amount:f}") if quoted else f"{amount:f}"
    assert (
        exact_json.dumps(exact_json.loads(order.validate(f'{{"amount": {written}}}'))["amount"])
        == f"{amount:f}"
    )


@given(
    st.text(st.characters())
    | st.text('{}[]":, 01e-.\\uaN')
    | st.fixed_dictionaries(
        {"amount": st.integers() | VALUES},
        optional=dict.fromkeys(["count", "to", "tags", "x"], VALUES),
    ).map(json.dumps)
)
def test_any_text_is_refused_in_words_or_accepted_for_good(text):
    try:
        accepted = order.validate(text)
    except InvalidArguments as error:
        assert str(error).encode().startswith(b"Not run")
    else:
        assert json.loads(order.validate(accepted)) == json.loads(accepted)
