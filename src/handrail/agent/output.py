"""Typed output: the model answers by calling one more tool, which the gate validates like any."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pydantic

from handrail.core import exact_json, notices
from handrail.core.errors import UsageError
from handrail.core.run import Run
from handrail.core.values import ToolSpec
from handrail.formats.adapt import resolved
from handrail.tools.context import Context
from handrail.tools.python_types import converted, schema_of
from handrail.tools.tool import Tool

# A type cannot be stored, and is never imported by name. A run resumed in the process that
# knows its type finds it here.
_known: dict[str, "Output"] = {}
_WRAPPED = {"x-wrapped": True}


class Output:
    """One type that an answer can have."""

    def __init__(self, kind: Any) -> None:
        self.type_name = repr(kind)
        try:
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
        _known[self.type_name] = self

    def defaults(self) -> dict[str, Any]:
        return {}

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        value = converted(self._adapter, arguments)
        return {"answer": value.answer if self._is_wrapped else value}

    def call(self, function: Callable[..., Any], values: dict[str, Any], context: Context) -> Any:
        return function(values)

    def typed(self, run: Run) -> Run:
        if run.status != "done":
            return run
        return replace(run, output=self.convert(run.calls[-1].arguments)["answer"])


def for_run(run: Run, kind: Any = None) -> Output | None:
    """The type of the run's answer, if it has one and this process knows it."""
    output = _known.get(run.start.output_type) if kind is None else Output(kind)
    if output and output.spec == run.start.output:
        return output
    if kind is not None:
        raise UsageError(
            f"Run {run.id} has the output {run.start.output_type or None}, not {kind}."
        )
    return None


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
