from __future__ import annotations

import enum
import functools
import os
import sqlite3
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from handrail import Agent, Context, Principal, Tool, tool
from handrail.core.errors import UsageError
from handrail.testing import call
from tests.support.processes import python
from tests.support.tools import Bank


class Unit(enum.Enum):
    CELSIUS = "celsius"
    FAHRENHEIT = "fahrenheit"


class Node(BaseModel):
    title: str
    children: list[Node] = []


def test_the_schema_comes_from_the_signature_and_the_docstring():
    @tool(effect="read")
    def find(query: str, limit: Annotated[int, Field(ge=1)] = 5, *, context: Context) -> str:
        """Find products.

        Not for clients.

        Args:
            query: Words from
                the name.
            limit: How many.

        Returns:
            A list.
        """

    assert find.spec.description == "Find products.\n\nNot for clients.\nReturns: A list."
    assert find.spec.input_schema == {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words from the name."},
            "limit": {"type": "integer", "minimum": 1, "default": 5, "description": "How many."},
        },
        "required": ["query"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "section", [":param city: Where.", "Parameters\n----------\ncity : str\n    Where."]
)
def test_other_docstring_styles(section):
    def look(city: str): ...

    look.__doc__ = f"Look.\n\n{section}"
    assert tool(look).spec.input_schema["properties"]["city"]["description"] == "Where."


@pytest.mark.filterwarnings("error")
def test_awkward_parameter_names_survive(scripted):
    @tool(effect="read")
    def echo(
        args: str,
        /,
        config: str,
        ctx: str,
        schema: str,
        model_name: str,
        from_: str,
        _id: str,
        self: str,
        p0: str,
        title: str,
    ):
        return [args, config, ctx, schema, model_name, from_, _id, self, p0, title]

    names = list(echo.spec.input_schema["properties"])
    assert len(names) == 10
    run = scripted([echo], call("echo", **{name: name for name in names}), "ok").run("Go.")
    assert run.calls[0].result == str(names).replace("'", '"').replace(" ", "")


def test_rich_types_arrive_as_python_values(scripted):
    @dataclass
    class Local:
        size: int

    seen = []

    @tool(effect="read")
    async def take(tree: Node, labels: dict[str, str], unit: Unit, day: date | None, local: Local):
        seen.extend([tree, labels, unit, day, local])

    good = {
        "tree": {"title": "a", "children": [{"title": "b"}]},
        "labels": {"k": "v"},
        "unit": "celsius",
        "day": "2026-06-13",
        "local": {"size": 1},
    }
    bad = good | {"tree": {"title": "a", "children": [{"title": 1}]}, "labels": {"k": 1}}
    run = scripted([take], [call("take", **good), call("take", **bad)], "ok").run("Go.")
    tree = Node(title="a", children=[Node(title="b")])
    assert seen == [tree, {"k": "v"}, Unit.CELSIUS, date(2026, 6, 13), Local(1)]
    assert "tree.children.0.title" in run.calls[1].result
    assert "labels.k" in run.calls[1].result


def test_methods_partials_and_callable_objects(scripted):
    class Shop:
        def price(self, item: str) -> str:
            return f"{item}: 3"

        async def __call__(self, item: str) -> str:
            return f"{item}: 4"

    def look(item: str, key: str) -> str:
        return f"{item}: {key}"

    bank, other = Bank(), Bank()
    tools = [
        bank.add_note,
        tool(Shop().price, effect="read"),
        tool(Shop(), name="shop", effect="read"),
        tool(functools.partial(look, key="fixed"), effect="read"),
    ]
    calls = [
        call("add_note", client="A"),
        *(call(n, item="tea") for n in ("price", "shop", "look")),
    ]
    run = scripted(tools, calls, "ok").run("Go.")
    assert [each.result for each in run.calls] == ["noted", "tea: 3", "tea: 4", "tea: fixed"]
    assert (bank.notes, other.notes) == ([("A", "")], [])
    assert "key" not in str(tools[3].spec)
    assert other.add_note("B") == "noted"


def test_context_is_injected_by_type_and_cannot_be_forged(scripted):
    seen = []

    @tool(effect="read", timeout=5)
    def who(anything: Context[dict], context: str = ""):
        seen.append(anything)

    agent = scripted([who], [call("who", context="text"), call("who", anything={})], "ok")
    run = agent.run("Go.", principal=Principal("ann", ["support"]), deps={"db": 1})
    (context,) = seen
    assert (context.principal, context.deps) == (Principal("ann", ("support",)), {"db": 1})
    assert context.idempotency_key == run.calls[0].id
    assert (context.deadline - run.start.at).total_seconds() >= 5
    assert (context.deadline - datetime.now(UTC)).total_seconds() <= 5
    assert run.calls[1].status == "refused"


def test_the_fingerprint_covers_the_definition_and_not_the_code():
    def make(description="d", handler=str, schema=(), **options):
        return Tool.from_schema("t", description, dict(schema), handler, **options).fingerprint

    assert make() == make(handler=repr, timeout=1)
    changed = [
        make("e"),
        make(schema={"required": ["a"]}),
        make(effect="write"),
        make(trusted=True),
    ]
    assert len({make(), *changed}) == 5


def test_the_fingerprint_is_the_same_in_every_process():
    source = """
        from pydantic import BaseModel
        from handrail import tool

        class Options(BaseModel):
            tags: set[str] = {"a", "b", "c"}

        @tool(targets={"to", "cc", "bcc"})
        def send(to: str, cc: str, bcc: str, options: Options = Options()): ...

        print(send.fingerprint)
    """
    assert (
        len({python(source, env=os.environ | {"PYTHONHASHSEED": seed}).stdout for seed in "123"})
        == 1
    )


def test_a_wrapped_tool_keeps_its_declarations(scripted):
    @tool(effect="read", name="lookup")
    def look(item: str, key: str = "") -> str:
        """Look."""
        return item + key

    logged = functools.wraps(look)(lambda **arguments: look(**arguments).upper())
    bank = Bank()
    for wrapped, expected in ((logged, "TEA"), (functools.partial(look, key="!"), "tea!")):
        agent = scripted(
            [wrapped, functools.partial(bank.add_note, text="x")], call("lookup", item="tea"), "ok"
        )
        assert agent.run("Go.").calls[0].result == expected
        assert agent.tools["lookup"].spec.description == "Look."
        assert agent.tools["add_note"].declaration == bank.add_note.declaration


def untyped(x): ...
def variadic(**options: str): ...
def opaque(database: sqlite3.Connection): ...
def undefined(x: Missing): ...  # noqa: F821
def fine(x: int): ...
def yields(x: int):
    yield x


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: tool(untyped), "has no type"),
        (lambda: tool(variadic), "takes any arguments"),
        (lambda: tool(opaque), "JSON cannot express"),
        (lambda: tool(undefined), "Missing"),
        (lambda: tool(yields), "yields"),
        (lambda: tool("read"), "not a function"),
        (lambda: tool(fine, effect="reads"), "must be"),
        (lambda: tool(fine, efect="read"), "no option efect"),
        (lambda: tool(fine, targets=["y"]), "no parameter y"),
        (lambda: tool(fine, trusted="no"), "True or False"),
        (lambda: tool(fine, timeout=None), "finite"),
        (lambda: tool(fine, name="two words"), "cannot name a tool"),
        (lambda: Tool.from_schema("t", "", {"type": "string"}, str), "object"),
        (
            lambda: Tool.from_schema("t", "", {"properties": {"a": {"type": "text"}}}, str),
            "invalid",
        ),
        (lambda: Tool.from_schema("t", "", {"$ref": "file:///schema.json"}, str), "invalid"),
        (lambda: Agent("local", [fine, tool(fine)]), "Two tools"),
        (lambda: Tool.from_schema("t", "", {"city": {"type": "string"}}, str), "properties"),
        (lambda: Tool.from_schema("t", "", {"type": "object", "default": {1}}, str), "invalid"),
        (lambda: tool(fine, timeout=1e12), "a week"),
        (lambda: Principal("ann", roles=[1]), "roles="),
        (lambda: Agent("local", tool(fine)), "as a list"),
        (lambda: Agent("local", name=None), "must be text"),
        (lambda: Agent("local", limits={"steps": 1}), "Limits"),
        (lambda: Agent("local", [Bank.refund]), "from an instance"),
    ],
)
def test_a_mistake_in_a_definition_is_named_at_once(define, message):
    with pytest.raises(UsageError, match=message):
        define()
