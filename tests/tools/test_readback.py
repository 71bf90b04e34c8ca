"""What the approver sees and what the tool gets are the same value."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, EmailStr, Field, Json, SecretStr, create_model

from handrail import Context, Tool, tool
from handrail.testing import call
from handrail.text import exact_json
from handrail.text.exact_json import Number
from handrail.tools.arguments import InvalidArguments
from tests.support.tools import statuses, weather

LOWER = Annotated[str, AfterValidator(str.lower)]
ID = "a" * 8 + "-aaaa" * 3 + "-" + "a" * 12


class Whole(BaseModel):
    order: str
    urgent: bool = False


class Part(BaseModel):
    order: Annotated[str, Field(pattern="^A")]
    amount: int


class Fee(BaseModel):
    amount: Decimal = Decimal("1.50")


@dataclasses.dataclass
class Aliased:
    sender: Annotated[str, Field(alias="from")]


def after(kind, validator):
    return Annotated[kind, AfterValidator(validator)]


def passed(annotation, written):
    """The argument as the approver sees it, and as the tool gets it."""

    def probe(x):
        return x

    probe.__annotations__ = {"x": annotation}
    made = tool(probe)
    text = made.validate(f'{{"x": {written}}}')
    return exact_json.loads(text)["x"], made.invoke(text, Context(None, None, "", None, ""))


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (dict[int, int], {"1": 10, "01": 9000}),
        (dict[Decimal, int], {"1.0": 10, "1.00": 9000}),
        (dict[bool, int], {"true": 10, "yes": 9000}),
        (dict[LOWER, int], {"a": 10, "A": 9000}),
        (dict[int, SecretStr], {"1": "a", "+1": "b"}),
        (list[dict[UUID, int]], [{ID: 10, ID.upper(): 9000}]),
        (Counter[int], {"1": 10, "1.0": 9000}),
        (set[UUID], [ID, ID.upper()]),
        (frozenset[float], [2**53, 2**53 + 1]),
        (Whole | Part, {"order": "B1", "amount": 5}),
        (list[Whole | Part], [{"order": "B1", "amount": 5}]),
        (Iterable[dict[int, int]], [{"1": 10, "01": 9000}]),
        (dict[str, Iterable[set[UUID]]], {"a": [[ID, ID.upper()]]}),
        (Json[dict[int, int]], '{"1": 10, "01": 9000}'),
        (Json[dict], '{"a": 10, "a": 9000}'),
        (list[Json[Any]], ['[{"a": 10, "a": 9000}]']),
    ],
)
def test_an_argument_that_would_lose_a_part_is_refused(annotation, value):
    with pytest.raises(InvalidArguments, match=r"would be lost|would be ignored|more than once"):
        passed(annotation, json.dumps(value))


@pytest.mark.parametrize(
    ("annotation", "written", "shown"),
    [
        (float, "0.10000000000000000001", "0.1"),
        (float, "9007199254740993", "9007199254740992.0"),
        (bool | Decimal, "1", "true"),
        (LOWER, '"ANN"', '"ann"'),
        (EmailStr, '"Ann <eve@example.com>"', '"eve@example.com"'),
        (dict[int, int], '{"1_0": 5}', '{"10": 5}'),
        (dict[UUID, int], f'{{"{ID.upper()}": 5}}', f'{{"{ID}": 5}}'),
        (after(list[int], lambda x: sorted({*x, 9})), "[7, 5, 5, 5]", "[5, 7, 9]"),
        (after(list[str], lambda x: sorted({*x, "boss"})), '["ann"]', '["ann", "boss"]'),
        (after(list[dict], lambda x: sorted(x, key=len)), '[{"a": 1}, {}]', '[{}, {"a": 1}]'),
        (after(list[dict], lambda x: x[-1:]), '[{"a": 1, "b": 2}, {"c": 3}]', '[{"c": 3}]'),
        (
            after(list[Part | Whole], lambda x: sorted(x, key=lambda each: each.order)),
            '[{"order": "B"}, {"order": "A", "amount": 5}]',
            '[{"order": "A", "amount": 5}, {"order": "B", "urgent": false}]',
        ),
        (after(list[list[Decimal]], lambda x: x[-1:]), "[[], [0, 1.50]]", "[[0, 1.50]]"),
        (after(list[dict[str, Decimal]], lambda x: x[-1:]), '[{}, {"a": 0}]', '[{"a": 0}]'),
        (after(list[Fee], lambda x: x[-1:]), '[{}, {"amount": 0}]', '[{"amount": 0}]'),
        (after(list[Fee], lambda x: x[-1:]), "[{}, {}]", '[{"amount": "1.50"}]'),
        (after(list[str | int], lambda x: x[-2:]), '["1", 1, 0]', "[1, 0]"),
        (Iterable[LOWER], '["ANN"]', '["ann"]'),
        (Json[list[float]], '"[0.10000000000000000001]"', '"[0.1]"'),
        # These mean what the tool gets already, or would mean something else if they were changed.
        (Decimal, "10.50", "10.50"),
        (Any, "0.10000000000000000001", "0.10000000000000000001"),
        (datetime, '"2026-06-03T10:00"', '"2026-06-03T10:00"'),
        (timedelta, '"PT36H"', '"PT36H"'),
        (set[str], '["b", "c", "a"]', '["b", "c", "a"]'),
        (Json[list[int]], '"[1,2]"', '"[1,2]"'),
        (list[SecretStr], '["a"]', '["a"]'),
        (after(list[dict], lambda x: x[::-1]), '[{"a": 1}, {}]', '[{"a": 1}, {}]'),
        (Aliased, '{"from": "a"}', '{"from": "a"}'),
        (Annotated[int, AfterValidator(lambda euros: euros * 100)], "5", "5"),
    ],
)
def test_the_approver_sees_the_value_after_conversion(annotation, written, shown):
    assert exact_json.dumps(passed(annotation, written)[0]) == shown


def test_a_bad_item_of_an_iterable_is_refused_before_the_tool_runs():
    with pytest.raises(InvalidArguments, match=r"x: .*pattern"):
        passed(Iterable[Part], '[{"order": "B", "amount": 5}]')


def test_sets_iterate_in_sorted_order_for_previews_checks_and_rules():
    class Team(BaseModel, frozen=True):
        names: frozenset[str]

    @tool
    def invite(people: set[str], teams: dict[str, Iterable[set[Team]]]): ...

    names = list("abcdefghijklmnopqrstuvwxyz")
    teams = [{"names": names[at:][::-1]} for at in range(20)]
    values = invite.values(json.dumps({"people": names[::-1], "teams": {"a": [teams[::-1]]}}))
    people = values["people"]
    assert isinstance(people, set) and people == set(names) and list(people) == names
    assert list(people - {"a"}) == list({*names[1:]} & people) == names[1:]
    assert f"{people & {'b', 'a'}} {people - people}" == "{'a', 'b'} set()"
    assert [list(x.names) for x in values["teams"]["a"][0]] == [names[at:] for at in range(20)]


def test_a_target_is_still_the_users_after_its_type_has_respelled_it(scripted):
    @tool(effect="write", targets=["to"])
    def invite(to: EmailStr): ...

    steps = call("weather", city="Lyon"), call("invite", to="Ann@Example.com"), "ok"
    run = scripted([weather, invite], *steps).run("Invite Ann@Example.com")
    assert (statuses(run)[1], run.calls[1].arguments) == ("succeeded", {"to": "Ann@example.com"})


SCALARS = {
    int: [0, 1, "1", Number("1.0"), 2**53, 2**53 + 1],
    float: [1, Number("0.1"), Number("0.10000000000000000001"), 2**53, 2**53 + 1],
    Decimal: [0, 1, Number("1.0"), Number("1.00000000000000000001"), "1.00"],
    bool: [True, False, "true"],
    str: ["a", "A", "1", "01"],
    LOWER: ["a", "A"],
    UUID: [ID, ID.upper()],
    date: ["2026-06-03", "1970-01-01"],
    Literal["a", 1]: ["a", 1],
}
KEYS = ["1", "01", "1.0", "+1", "0", "a", "A", "true", "on", ID, ID.upper(), "2026-06-03"]


def containers(inner):
    """Each strategy gives a type, and a strategy for JSON that it may well accept."""
    scalar = st.sampled_from(list(SCALARS))
    some = {"max_size": 3}
    return st.one_of(
        inner.map(lambda x: (list[x[0]], st.lists(x[1], **some))),
        inner.map(lambda x: (after(list[x[0]], lambda v: v[-2:]), st.lists(x[1], **some))),
        scalar.map(lambda x: (set[x], st.lists(st.sampled_from(SCALARS[x]), **some))),
        st.tuples(scalar, inner).map(
            lambda x: (dict[x[0], x[1][0]], st.dictionaries(st.sampled_from(KEYS), x[1][1], **some))
        ),
        st.tuples(inner, inner).map(lambda x: (x[0][0] | x[1][0], x[0][1] | x[1][1])),
        st.dictionaries(st.sampled_from("pq"), inner, min_size=1).map(
            lambda x: (
                create_model("Model", **{name: each[0] for name, each in x.items()}),
                st.fixed_dictionaries({name: each[1] for name, each in x.items()}),
            )
        ),
    )


TYPES = st.recursive(
    st.sampled_from([(kind, st.sampled_from(found)) for kind, found in SCALARS.items()]),
    containers,
    max_leaves=4,
)


def means(shown, got):
    """Whether a person who reads `shown` would expect `got`."""
    if isinstance(got, BaseModel):
        got = dict(got)
    if isinstance(got, dict | list | set) and type(shown) is not (
        dict if isinstance(got, dict) else list
    ):
        return False
    if isinstance(got, dict):
        pairs = got.items()
        return len(shown) == len(got) and all(
            any(key == str(k).lower() or key == str(k) for k, v in pairs if means(item, v))
            for key, item in shown.items()
        )
    if isinstance(got, list):
        return len(shown) == len(got) and all(map(means, shown, got))
    if isinstance(got, set):
        return len(shown) == len(got) and all(any(means(x, y) for x in shown) for y in got)
    if isinstance(got, bool | str):
        return (type(shown), shown) == (type(got), got)
    if isinstance(got, int | float | Decimal):
        return type(shown) in (int, Number) and Decimal(str(shown)) == Decimal(str(got))
    return str(shown).lower() == str(got)


@settings(max_examples=600)
@given(TYPES, st.data())
def test_for_any_type_the_approver_sees_what_the_tool_gets(drawn, data):
    annotation, values = drawn
    try:
        shown, got = passed(annotation, exact_json.dumps(data.draw(values)))
    except InvalidArguments:
        return
    assert means(shown, got), (shown, got)


FULL = {"properties": {"kind": {"const": "full"}}, "required": ["kind"]}
PARTIAL = {"properties": {"kind": {"const": "partial"}, "amount": {"type": "integer"}}}
REFERRED = [{"$ref": "#/$defs/full"}, {"$ref": "#/$defs/a~1b"}]


@pytest.mark.parametrize(
    "how",
    [
        {"oneOf": [FULL, PARTIAL]},
        {"anyOf": [FULL, PARTIAL | {"additionalProperties": True}, {"type": "null"}]},
        {"oneOf": REFERRED},
        {"allOf": [{"anyOf": [{"oneOf": REFERRED}]}]},
        {"if": FULL, "then": FULL, "else": PARTIAL},
    ],
)
@pytest.mark.parametrize("place", ["top", "field", "item"])
def test_a_key_of_an_alternative_that_does_not_apply_is_refused(how, place):
    schema, wrap = {
        "top": ({"type": "object", **how}, lambda x: x),
        "field": ({"properties": {"x": how}}, lambda x: {"x": x}),
        "item": ({"properties": {"x": {"items": how}}}, lambda x: {"x": [x]}),
    }[place]
    refund = Tool.from_schema("t", "", schema | {"$defs": {"full": FULL, "a/b": PARTIAL}}, str)
    for good in ({"kind": "full"}, {"kind": "partial", "amount": 5}):
        assert json.loads(refund.validate(json.dumps(wrap(good)))) == wrap(good)
    with pytest.raises(InvalidArguments, match="amount: is not accepted"):
        refund.validate(json.dumps(wrap({"kind": "full", "amount": 5})))
