"""Schemas as each provider takes them, and arguments on their way there and back."""

import json
import re
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from handrail import Agent, Gate, Tool, tool
from handrail.formats.aliases import Aliases
from handrail.formats.drafts import objects_in
from handrail.formats.schemas import adapted
from handrail.models.presets import ANTHROPIC, OPENAI, PRESETS
from handrail.testing import call
from tests.support.provider import Raw
from tests.support.tools import statuses

OLLAMA, GEMINI = PRESETS["ollama"].dialect, PRESETS["gemini"].dialect
NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def holding(part, draft=7, **root):
    declared = {"$schema": f"http://json-schema.org/draft-0{draft}/schema#"} if draft else {}
    return {**declared, "type": "object", "properties": {"a": part}, **root}


def one(part, dialect):
    return adapted(holding(part, draft=0), dialect)["properties"]["a"]


PAIR = {"type": "array", "items": [NUMBER, TEXT], "additionalItems": False}
CASES = [  # a schema, a value that fits, and one that does not
    (holding(PAIR), [1, "x"], [1, "x", 2]),
    (holding({"items": [{"$ref": "#/properties/a/items/1"}, TEXT]}), ["x", "y"], [1, "y"]),
    (holding({"minimum": 0, "exclusiveMinimum": True}, 4), 1, 0),
    (holding({"maximum": 0, "exclusiveMaximum": False, "examples": "x"}, 4), 0, 1),
    (holding({"dependencies": {"b": ["c"], "d": {"required": ["e"]}}}), {"b": 1, "c": 1}, {"d": 1}),
    (holding({"$ref": "#/definitions/P"}, definitions={"P": PAIR}), [1], ["x"]),
    (holding({"$ref": "#p"}, definitions={"P": {"$id": "#p", **TEXT}}), "x", 1),
    (holding({"$id": "#/properties/a", "contains": PAIR}), [[1]], [["x"]]),
    (holding({"anyOf": [TEXT, {"$ref": "#"}]}), {"a": "x"}, {"a": 1}),
    (
        holding({"properties": {"é": TEXT, "b": {"$ref": "#/properties/a/properties/%C3%A9"}}}),
        {"é": "x"},
        {"b": 1},
    ),
    (
        holding({"properties": {"$top": NUMBER}, "required": ["$top"], "enum": [{"$top": 1}]}),
        {"$top": 1},
        {},
    ),
    (
        holding({"additionalProperties": {"properties": {"a b": TEXT}}}),
        {"a b": {"a b": ""}},
        {"x": {"a b": 1}},
    ),
    (holding({"type": ["array", "null"], "items": True, "uniqueItems": True}), None, [1, 1]),
    (
        holding({"allOf": [{"properties": {"b": TEXT}}, {"properties": {"c": False}}]}),
        {"b": ""},
        {"c": 1},
    ),
]


def fits(schema, value, dialect):
    text = json.dumps({"a": value})
    if aliases := Aliases.of(schema, dialect.parameter_names):
        text = aliases.rename(text, to_wire=True)
    return jsonschema_rs.Draft202012Validator(adapted(schema, dialect)).is_valid(json.loads(text))


@pytest.mark.parametrize("dialect", [ANTHROPIC, OPENAI, OLLAMA, GEMINI], ids=lambda x: x.provider)
@pytest.mark.parametrize(("schema", "good", "bad"), CASES)
def test_any_draft_becomes_2020_12_and_means_the_same(schema, good, bad, dialect):
    before, original = json.dumps(schema), jsonschema_rs.validator_for(schema)
    assert original.is_valid({"a": good}) and not original.is_valid({"a": bad})
    assert fits(schema, good, dialect) and (dialect.keywords or not fits(schema, bad, dialect))
    sent = adapted(schema, dialect)
    assert jsonschema_rs.meta.is_valid(sent) and json.dumps(schema) == before
    names = [name for part in objects_in(sent) for name in part.get("properties", ())]
    assert all(re.fullmatch(dialect.parameter_names or ".*", name) for name in names)
    pending = [sent] if dialect.keywords else []
    for part in pending:
        assert part.keys() <= dialect.keywords
        pending += [*part.get("properties", {}).values(), *part.get("anyOf", ())]
        pending += [part["items"]] if "items" in part else []


class Card(BaseModel):
    kind: Literal["card"]
    digits: int = Field(ge=1, description="How many.")


class Cash(BaseModel):
    kind: Literal["cash"]


def test_what_ollama_would_drop_is_said_another_way():
    @tool(effect="read")
    def pay(method: Annotated[Card | Cash, Field(discriminator="kind")], note: str | None = None):
        return "paid"

    sent = adapted(pay.spec.input_schema, OLLAMA)["properties"]
    assert sent["method"]["anyOf"][0]["properties"] == {
        "kind": {"type": "string", "enum": ["card"]},
        "digits": {"type": "integer", "description": 'How many. (JSON Schema: {"minimum": 1})'},
    }
    assert "description" not in sent["note"]


def test_gemini_gets_single_types_and_enums_of_strings():
    either = {"type": ["string", "null"], "enum": ["x"]}
    assert one(either, GEMINI) == {"anyOf": [TEXT | {"enum": ["x"]}, {"type": "null"}]}
    words = '(JSON Schema: {"enum": [1, 2]})'
    assert one({"enum": [1, 2]}, GEMINI) == {"type": "integer", "description": words}
    assert one({"required": ["b"]}, GEMINI)["properties"] == {"b": {}}


def test_a_pattern_that_only_javascript_reads_goes_in_the_description():
    assert one({"pattern": r"^\p{L}+$"}, OPENAI).keys() == {"description"}
    assert one({"pattern": r"^\w+$"}, OPENAI) == {"pattern": r"^\w+$"}


@given(st.lists(st.text(max_size=70), max_size=6, unique=True))
def test_aliases_are_valid_distinct_and_undone(names):
    first = Aliases.of({"required": ["é", *names]}, ANTHROPIC.parameter_names)
    flat = dict.fromkeys(["é", *names, *first.on_wire.values()], TEXT)  # with names that collide
    schema = {"properties": flat | {"in list": {"items": {"properties": flat}}}}
    aliases, value = Aliases.of(schema, ANTHROPIC.parameter_names), flat | {"in list": [flat]}
    sent = aliases.rename(json.dumps(value), to_wire=True)
    assert list(json.loads(sent)) == list(adapted(schema, ANTHROPIC)["properties"])
    assert len(json.loads(sent)) == len(value)
    assert all(re.fullmatch(ANTHROPIC.parameter_names, name) for name in json.loads(sent))
    assert json.loads(aliases.rename(sent, to_wire=False)) == value


def test_the_keys_of_a_free_form_object_are_data():
    schema = {"properties": {"$top": NUMBER, "labels": {"type": "object"}}}
    aliases = Aliases.of(schema, ANTHROPIC.parameter_names)
    text = json.dumps({"labels": {"$top": 1, aliases.on_wire["$top"]: 2}})
    assert aliases.rename(text, to_wire=True) == aliases.rename(text, to_wire=False) == text


def test_the_gate_gets_the_own_names_and_the_model_its_aliases(provider):
    got = []

    @tool(effect="read")
    def payer(coût: Decimal) -> str:
        got.append(str(coût))
        return "paid"

    def writing(arguments):
        def step(request):
            [alias] = request["tools"][0]["input_schema"]["required"]
            use = {"type": "tool_use", "id": "a", "name": "payer", "input": "?"}
            body = json.dumps({"content": [use], "stop_reason": "tool_use"})
            return Raw(body.replace('"?"', arguments.replace("ALIAS", alias)))

        return step

    exact = '{"ALIAS": 0.12345678901234567890}'
    bad = ['{"ALIAS": 1, "ALIAS": 2}', '{"ALIAS": 1, "coût": 2}']
    provider.script(*map(writing, [exact, *bad]), "Done.", "Again.")
    run = Agent("anthropic:test", [payer]).run("Go.")
    assert (statuses(run), got) == (["succeeded", "refused", "refused"], ["0.12345678901234567890"])
    Agent("anthropic:test", [payer]).run("On.", continuing=run.id)
    [alias] = provider.requests[-1]["tools"][0]["input_schema"]["properties"]
    assert exact.replace("ALIAS", alias).encode() in provider.raw_requests[-1]


@pytest.mark.parametrize("as_given", [dict, json.dumps])
def test_someone_elses_loop_gets_aliases_too(as_given):
    @tool(effect="read")
    def chercher(prénom: str, poids: float) -> str:
        return f"Bonjour {prénom}"

    gate = Gate([chercher])
    alias, _ = gate.definitions("anthropic")[0]["input_schema"]["properties"]
    assert re.fullmatch(ANTHROPIC.parameter_names, alias)
    given = as_given({alias: "Zoé", "poids": 0.1 + 0.2})
    use = {"type": "tool_use", "id": "a", "name": "chercher", "input": given}
    first, again = (gate.submit([use], key="k", run_id="r").calls[0] for _ in range(2))
    assert (first.result, first.id) == ("Bonjour Zoé", again.id)


def test_a_fallback_is_shown_the_names_that_it_was_offered(provider):
    mail = Tool.from_schema("mail", "", {"properties": {"$top": NUMBER}}, str, effect="read")

    def use(request):
        return call("mail", **dict.fromkeys(request["tools"][0]["input_schema"]["properties"], 3))

    provider.script(use, Raw("Overloaded", 529), "Done.")
    assert statuses(Agent(["anthropic:test", provider.chat], [mail]).run("Go.")) == ["succeeded"]
    replayed = provider.requests[-1]["messages"][1]["tool_calls"][0]["function"]["arguments"]
    assert replayed == '{"$top": 3}'
