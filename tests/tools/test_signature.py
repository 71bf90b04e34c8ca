import functools
from typing import Annotated, Optional

import click
import pytest

import handrail
from handrail import Context, tool
from handrail.tools.signature import context_parameters


def annotated(annotation, **names):
    """A function in a module that holds only `names`."""
    exec("def use(name, it): ...", names)
    names["use"].__annotations__ = {"name": str, "it": annotation}
    return names["use"]


@pytest.mark.parametrize(
    "annotation",
    [
        Context,
        Context[int] | None,
        Optional["Context"],
        Annotated[Context, "why"],
        "Context",
        "'Context'",
        "Context[Deps]",
        "None | handrail.Context[db.Deps]",
        "t.Optional[Context[Deps]]",
        "Annotated[Context, Unknown()]",
    ],
    ids=str,
)
@pytest.mark.parametrize("names", [{}, {"Context": Context, "handrail": handrail}], ids=len)
def test_context_is_found_whether_or_not_it_resolves(annotation, names):
    function = annotated(annotation, **names)
    assert context_parameters(function) == ["it"]
    assert list(tool(function).spec.input_schema["properties"]) == ["name"]


@pytest.mark.parametrize(
    "annotation", ["Context", "list[Ours]", "Missing", "other.Context", "not python!", "loop"]
)
def test_nothing_else_is_taken_for_context(annotation):
    function = annotated(annotation, Context=click.Context, Ours=Context, loop="loop")
    assert context_parameters(function) == []


def test_context_is_found_in_any_callable():
    class Judge:
        def __call__(self, amount: "Missing", context: "Context"): ...  # noqa: F821

    for each in (Judge(), Judge().__call__, functools.partial(Judge(), 1)):
        assert context_parameters(each) == ["context"]
    for each in (lambda context: True, bool, max, print, dict, "".startswith):
        assert context_parameters(each) == []
