"""Typed output: the model answers by calling one more tool, which the gate validates like any."""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import pydantic
from msgspec import structs
from typing_extensions import TypeForm

from handrail.core.errors import UsageError
from handrail.core.run import OutputT, Run
from handrail.core.values import ToolSpec
from handrail.text import exact_json, notices
from handrail.text.references import resolved
from handrail.tools.arguments import InvalidArguments
from handrail.tools.context import Context
from handrail.tools.python_types import admit_typed_dicts, converted, schema_of
from handrail.tools.tool import Tool

_WRAPPED = {"x-wrapped": True}
_REMEMBERED_RUNS = 1000


class _Union(Protocol[OutputT]):
    """The value of `A | B`, which mypy does not take for a TypeForm where None is allowed too."""

    @property
    def __args__(self) -> tuple[OutputT, ...]: ...


OutputType: TypeAlias = TypeForm[OutputT] | _Union[OutputT] | None
"""What `output=` takes: a class, or a type such as `list[Contact]`."""
NO_OUTPUT: Any = None
"""The default of `output=`. From a plain None, pyright would infer that the answer is None."""


class Output:
    """One type that an answer can have."""

    def __init__(self, kind: Any) -> None:
        try:
            admit_typed_dicts(kind, {})
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(kind)
            schema = schema_of(self._adapter)
            schema = resolved(schema, schema)
            # Arguments are an object with named fields, so any other type goes inside one.
            self._is_wrapped = "properties" not in schema
            if self._is_wrapped:
                self._adapter = pydantic.TypeAdapter(pydantic.create_model("Answer", answer=kind))
                schema = schema_of(self._adapter)
        except pydantic.PydanticUserError:
            raise UsageError(f"The output cannot be {kind!r}: JSON cannot express it.") from None
        marks = _WRAPPED if self._is_wrapped else {}
        self.spec = ToolSpec(notices.FINAL_ANSWER, notices.FINAL_ANSWER_DESCRIPTION, schema, marks)

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        value = converted(self._adapter, arguments)
        return {"answer": value.answer if self._is_wrapped else value}

    def call(self, function: Callable[..., Any], values: dict[str, Any], context: Context) -> Any:
        return function(values)

    def typed(self, run: Run) -> Run:
        if run.status != "done":
            return run
        try:
            return structs.replace(run, output=self.convert(run.calls[-1].arguments)["answer"])
        except InvalidArguments as error:
            fields = ", ".join(".".join(map(str, path)) for path in error.problems)
            raise UsageError(
                f"Run {run.id} was finished without its output type, whose validators refuse the "
                f"answer ({fields}). Pass output= to every resume."
            ) from None


@functools.lru_cache(_REMEMBERED_RUNS)
def remembered(run_id: str) -> list[Output]:
    """Holds a recent run's type for this process. A type is never stored, or imported by name."""
    return []


def for_run(run: Run, kind: Any = None) -> Output | None:
    """The type of the run's answer, if it has one and this process knows it."""
    if kind is None:
        return next(iter(remembered(run.id)), None) if run.start.output else None
    output = Output(kind)
    if output.spec != run.start.output:
        raise UsageError(f"Run {run.id} was begun with an output of another shape than {kind}.")
    return output


def answer_tool(spec: ToolSpec, output: Output | None) -> Tool[..., str]:
    """Without the type, answers are still held to its recorded schema."""
    return Tool(
        spec, lambda _: notices.ANSWER_RECEIVED, {"effect": "read", "trusted": True}, output
    )


def given_answer(run: Run) -> str | None:
    """The JSON of the answer, once the model has given a valid one."""
    spec, last = run.start.output, run.calls[-1] if run.calls else None
    if not (spec and last and last.name == spec.name and last.status == "succeeded"):
        return None
    arguments = last.arguments
    return exact_json.dumps(arguments["answer"] if spec.output_schema == _WRAPPED else arguments)
