import functools
import random
from dataclasses import dataclass, replace
from typing import Annotated, TypedDict

import pytest
from pydantic import BaseModel, Field
from typing_extensions import Doc

from handrail import Context, Tool, tool
from handrail.testing import call
from handrail.tools.docstrings import divided


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    amount (int): In\n        cents.",
        "Args:\n    amount: In\n    cents.",
        "Keyword Args:\n    - `amount`: In cents.",
        "Arguments:\namount -- In cents.",
        "## Parameters\n\n* **amount**: In cents.",
        "Parameters\n----------\namount : int, optional\n    In cents.",
        ":param int amount: In cents.",
        ":param amount: In\n    cents.\n:type amount: int",
        "@param amount: In cents.\n@type amount: int",
    ],
)
def test_an_entry_moves_to_its_parameter(section):
    found = divided(f"Refund.\n\n{section}\n\nNever twice.", ["amount"], [])
    assert found == ("Refund.\n\nNever twice.", {"amount": "In cents."})


def test_what_belongs_to_no_parameter_stays_in_place():
    text = """Refund.

    Args:
        amount (int, in cents): How much.
        amuont: Misspelt.
        context: Filled in for you.

    Raises:
        ValueError: Too late.
        amount: Not an entry.
    """
    assert divided(text, ["amount"], ["context"]) == (
        "Refund.\n\nArgs:\n    amuont: Misspelt.\n\n"
        "Raises:\n    ValueError: Too late.\n    amount: Not an entry.",
        {"amount": "(int, in cents) How much."},
    )


BLOCKS = [
    "{s}",
    "{h}:\n    {n}: {s}\n    {n} (int): {s}\n        {s}\n\n        {s}",
    "{h}:\n  - {n}: {s}\n  {s}",
    "{h}:\n{n}: {s}\n{s}",
    "{h}: {s}",
    "{h}\n-----\n{n} : int\n    {s}\n{n}, {n} : {s}\n    {s}\n{s}",
    ":param {n}: {s}\n    {s}\n:type {n}: {s}\n:returns: {s}\n:raises Error: {s}",
    "@param {n}: {s}\n{s}\n@return: {s}\n@note: {s}",
    ".. warning:: {s}\n\n>>> {s}",
]
HEADINGS = ["Args", "Parameters", "Keyword Args", "Returns", "Raises", "Examples", "Note", "Odd"]


@pytest.mark.parametrize("seed", range(5))
def test_no_sentence_is_lost(seed):
    chance = random.Random(seed)
    for _ in range(300):
        blocks = chance.choices(BLOCKS, k=chance.randint(1, 6))
        text = "".join(block + chance.choice(["\n", "\n\n"]) for block in blocks)
        sentences = [f"Fact {at} holds{chance.choice('.:!')}" for at in range(text.count("{s}"))]
        for sentence in sentences:
            text = text.replace("{s}", sentence, 1)
        while "{h}" in text or "{n}" in text:
            text = text.replace("{h}", chance.choice(HEADINGS), 1)
            text = text.replace("{n}", chance.choice(["a", "b", "args", "absent"]), 1)
        description, texts = divided(text, ["a", "b", "args"], [])
        shown = "\n".join([description, *texts.values()])
        assert [each for each in sentences if each not in shown] == [], text


def test_every_text_of_a_parameter_is_kept_once():
    class Line(TypedDict):
        sku: Annotated[str, "Upper case."]

    @dataclass
    class Box:
        width: Annotated[int, "In mm."]

    class Order(BaseModel):
        box: Annotated[Box, "Outer."] = Field(alias="Box")

    def refund(
        a: Annotated[int, Field(description="From Field."), "Annotated."],
        b: Annotated[int, Doc("From Doc.")] | None,
        c: Annotated[int, Field(description="The same.")],
        order: Order,
        line: Line,
    ):
        """Args:
        a: From the docstring.
        c: The same.
        """

    schema = tool(refund).spec.input_schema
    assert [schema["properties"][name]["description"] for name in "abc"] == [
        "From Field. Annotated. From the docstring.",
        "From Doc.",
        "The same.",
    ]
    nested = [("Line", "sku"), ("Box", "width"), ("Order", "Box")]
    found = [schema["$defs"][kind]["properties"][name]["description"] for kind, name in nested]
    assert found == ["Upper case.", "In mm.", "Outer."]


def test_the_docstring_of_a_wrapper_or_a_callable_object_counts():
    class Search:
        """Search the shop."""

        def __call__(self, words: str, key: str, context: Context):
            """Case is ignored.

            :param key: The production key.
            :param context: Ours.
            """

    fixed = functools.partial(Search(), key="k")
    assert tool(fixed, name="s").spec.description == "Search the shop.\n\nCase is ignored."
    fixed.__doc__ = "Search our shop."
    assert tool(fixed, name="s").spec.description == "Search our shop."


def test_a_call_that_waited_under_a_shorter_description_still_runs(scripted):
    def refund(amount: Annotated[int, "Whole."]):
        """Refund.

        Args:
            amount: How much.

        Note:
            It is in cents.
        """
        return amount

    today = tool(refund)
    amount = {"description": "How much.", "type": "integer"}
    schema = today.spec.input_schema | {"properties": {"amount": amount}}
    spec = replace(today.spec, description="Refund.", input_schema=schema)
    before = scripted([Tool(spec, refund, {}, today._signature)], call("refund", amount=5))
    (waiting,) = before.run("Go.").pending
    agent = scripted([today], "ok")
    assert agent.resume(agent.approve(waiting, by="ann")).calls[0].result == "5"

    refund.__doc__ = refund.__doc__.replace("cents", "euros")
    assert not tool(refund).has_fingerprint(today.fingerprint)
