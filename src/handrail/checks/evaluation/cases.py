"""Cases, and the YAML and JSON Lines files that hold them."""

import itertools
import os
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from handrail.core.errors import UsageError
from handrail.core.run import Run
from handrail.text import exact_json, notices
from handrail.tools.data_files import is_lines, read_data
from handrail.tools.mistakes import describe

Several = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)


class Expected(Part):
    name: str
    arguments: dict[str, Any] = {}
    """The arguments to check. Any others are ignored."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class Stub(Expected):
    result: Any = None
    error: str | None = None

    @pydantic.model_validator(mode="after")
    def _gives_one_thing(self) -> Self:
        if len({"result", "error"} & self.model_fields_set) != 1:
            raise ValueError("give either a result or an error")
        return self


class Answer(Part):
    contains: Annotated[list[Annotated[list[str], Several]], Several] = []
    """Each entry is a text or figure, or a list of which one is enough."""
    excludes: Annotated[list[str], Several] = []
    matches: re.Pattern[str] | None = None
    language: Literal["en", "fr"] | None = None
    may_be_unsourced: bool = False

    @pydantic.field_validator("contains", "excludes", mode="before")
    @classmethod
    def _is_not_cut_at_a_comma(cls, given: Any) -> Any:
        for one, two in itertools.pairwise(given if isinstance(given, list) else ()):
            is_bare = not (isinstance(one, str) and isinstance(two, str))
            if is_bare and re.fullmatch(r"\D?\d{1,3} \d{3}(\.\d+)?", f"{one} {two}"):
                raise ValueError(f'put quotes around "{one},{two}", or around each of the two')
        return given


class Case(Part):
    """One prompt to evaluate, with what should happen. It needs `calls`, an `answer` or both."""

    prompt: Annotated[str, Field(pattern=r"\S")]
    """What the user types."""
    name: str = ""
    """The name of the case in the results. The default is the prompt."""
    attached: Annotated[list[str], Several] = []
    """Texts that come with the prompt. They count as untrusted."""
    tags: Annotated[list[str], Several] = []
    """Labels by which to choose cases and to group their results."""
    calls: Annotated[list[Expected], Several] | None = None
    """The expected calls, in any order. Each has a tool's `name` and the `arguments` to check.

    If this is left out, calls are not checked. An empty list means that no call may be made. A text
    argument that is given as `{contains: WORDS}` need only hold those words.
    """
    may_call: Annotated[list[str], Several] = []
    """The names of tools that may also be called without failing the case."""
    stubs: list[Stub] = []
    """Made-up results. Each has a tool's `name`, a `result` or `error`, and any `arguments`.

    A tool that has stubs never runs. A call that fits none of its stubs gets an error.
    """
    answer: Answer = Answer()
    """What the final answer must be like.

    Its keys are `contains`, `excludes`, `matches`, `language` and `may_be_unsourced`.
    """

    @pydantic.model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.calls is None and not self.answer.model_fields_set:
            raise ValueError("give calls or an answer, or the case checks nothing")
        self.name = self.name or self.prompt
        return self


def read_cases(path: str | os.PathLike[str]) -> list[Case]:
    """Read the cases in a file. Raises `UsageError` if one is invalid, or if two share a name.

    Args:
        path: A file with a YAML or JSON list, or a `.jsonl` file with one case on each line.
    """
    data, cases = read_data(path), []
    if not isinstance(data, list) or not data:
        raise UsageError(f"{path} must hold a list of cases, each with a prompt.")
    for number, given in enumerate(data, start=1):
        try:
            cases.append(Case.model_validate(given))
        except pydantic.ValidationError as error:
            problems = "; ".join(describe(problem, Case) for problem in error.errors()[:5])
            raise UsageError(f"{path}, case {number}: {problems}") from None
    name, count = Counter(case.name for case in cases).most_common(1)[0]
    if count > 1:
        raise UsageError(f'{path} has {count} cases named "{name}". Give each its own name.')
    return cases


def save_run(run: Run, path: Path) -> None:
    """Add a case that expects what `run` did, with its results as stubs."""
    if run.status != "done" or run.start.continues or run.start.parent:
        raise UsageError("Only a finished run that began its conversation can become a case.")
    if path.suffix.lower() == ".json":
        raise UsageError("Cases are added to YAML and JSON Lines files only.")
    before = path.read_text("utf-8-sig") if path.exists() else ""
    if before.strip() and run.id in (case.name for case in read_cases(path)):
        raise UsageError(f"{path} already has run {run.id}.")
    text = exact_json.dumps(_as_case(run)) + "\n" if is_lines(path) else _as_yaml(run, before)
    with open(
        path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        file.write("\n" * (before[-1:] not in ("", "\n")) + text)


def _as_case(run: Run) -> dict[str, Any]:
    calls = [call for call in run.calls if call.fingerprint and call.name not in notices.OWN_TOOLS]
    asked = [
        {"name": call.name, "arguments": exact_json.plain_object(call.requested_json) or {}}
        for call in calls
    ]
    stubs = [
        {"name": call.name, "arguments": call.arguments}
        | {"result" if call.status == "succeeded" else "error": call.whole or call.result}
        for call in calls
    ]
    figures = dict.fromkeys(figure.text for figure in run.sources if figure.source == "result")
    attached = notices.ATTACHED.findall(run.start.untrusted)
    return (
        {"name": run.id, "prompt": run.start.prompt}
        | ({"attached": attached} if attached else {})
        | {"calls": asked, "stubs": stubs, "answer": {"contains": list(figures)}}
    )


def _as_yaml(run: Run, before: str) -> str:
    """Write the case at the file's indentation. Values are JSON, which keeps every digit."""
    first = re.search(r"(?m)^( *)([-\[])(?!--)", before)
    if first and first[2] == "[":
        raise UsageError('A case can be added only to a list whose items begin with "- ".')
    indent = first[1] if first else ""
    lines = []
    for key, value in _as_case(run).items():
        if key in ("calls", "stubs") and value:
            lines += [f"{key}:", *(f"  - {_yaml_safe(item)}" for item in value)]
        else:
            lines.append(f"{key}: {_yaml_safe(value)}")
    return f"{indent}- " + f"\n{indent}  ".join(lines) + "\n"


def _yaml_safe(value: Any) -> str:
    unsafe = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", exact_json.dumps(value))
