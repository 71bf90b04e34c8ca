"""Calls that no tool could take, and results that hide a failure."""

import re
from collections.abc import Iterator

import jsonschema_rs

from handrail.checks.lint import vocabulary
from handrail.checks.lint.definitions import Definition
from handrail.checks.lint.rules import SCHEMA_INVALID
from handrail.checks.transcript import rules
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Fault, Transcript
from handrail.formats.transcript import Part, mapping
from handrail.text import exact_json
from handrail.text.strings import shorten
from handrail.text.words import folded, words
from handrail.tools.arguments import Checker, InvalidArguments, parse
from handrail.tools.mistakes import suggestion

_ERROR = re.compile(
    r"\W{0,3}(?:(?:[\w.]{0,60}(?:error|exception)|erreur|echec|failed|failure|fatal)"
    r"(?: \d{3}\b| ?[:!\]-]|\.?$)|traceback \(most recent|an? (?:\w+ )?error (?:has )?occurred"
    r"|error (?:while|when|in|calling|executing|fetching)\b"
    r"|(?:http )?[45]\d\d:? (?:internal|bad|not|unauth|forbid|service|too)"
    r"|(?:permission|access) denied|(?:connection|request) (?:refused|timed out|failed))"
)
# A help page or an e-mail can begin so too.
_LIKE_ERROR = re.compile(r"\W{0,3}(?:(?:failed|unable) to\b|could not\b|impossible d|une erreur)")
_NO_ERROR = ("none", "null", "no", "false", "ok", "0")
_BARE = {"ok", "okay", "success", "successful", "done", "succes", "fait"}
_WRAPPING = {"status", "result", "message", "true"}


def check(transcript: Transcript, pairing: Pairing) -> Iterator[Fault]:
    checkers: dict[str, Checker | None] = {}
    hints: dict[str, str] = {}
    for call in transcript.calls:
        tool = transcript.tools.get(call.name)
        if transcript.has_tools and call.name not in transcript.names:
            if call.name not in hints and len(hints) < 20:  # each compares with every tool
                hints[call.name] = suggestion(call.name, sorted(transcript.names))
            message = f'No tool is named "{call.name}".{hints.get(call.name, "")}'
            yield transcript.fault(rules.UNKNOWN_TOOL, call, message)
        if call.name not in checkers:
            checkers[call.name] = _checker(tool)
            if tool and not checkers[call.name]:
                message = f"The schema of {call.name} is invalid, so its calls are not checked."
                yield transcript.fault(SCHEMA_INVALID, call, message, "Run handrail lint on it.")
        if call.is_function and (problems := _problems(call, checkers[call.name])):
            yield transcript.fault(rules.INVALID_ARGUMENTS, call, f"{call.name}: {problems}.")
        if not (result := pairing.result_of.get(call)):
            continue
        if transcript.format == "messages" and _may_be_error(result):
            message = f'"{shorten(result.text, 80)}" is sent as a success.'
            yield transcript.fault(rules.UNMARKED_ERROR, result, message)
        elif (
            _is_bare(result)
            and (tool or Definition(call.name, "", "", {})).verb in vocabulary.READING
        ):
            message = f'{call.name} looks something up, but answers only "{result.text}".'
            yield transcript.fault(rules.EMPTY_SUCCESS, result, message)


def is_surely_error(result: Part) -> bool:
    """Whether the result clearly reports an error, although it is not marked as an error."""
    data = mapping(exact_json.plain_object(result.text))
    has_failed = data.get("success") is False or data.get("status") == "error"
    has_error = data.get("error") and str(data["error"]).lower() not in _NO_ERROR
    return _is_unmarked(result) and bool(has_error or has_failed or _begins(result, _ERROR))


def _may_be_error(result: Part) -> bool:
    return is_surely_error(result) or (_is_unmarked(result) and _begins(result, _LIKE_ERROR))


def _is_unmarked(result: Part) -> bool:
    return not (result.is_error or "status" in result.raw)


def _begins(result: Part, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.match(folded(result.text[:200]).strip()))


def _is_bare(result: Part) -> bool:
    if result.is_error or result.has_file or len(result.text) > 40:
        return False
    said = set(words(result.text)) - _WRAPPING
    return bool(said) and said <= _BARE


def _checker(tool: Definition | None) -> Checker | None:
    try:
        return Checker(tool.schema) if tool and isinstance(tool.schema, dict) else None
    except (ValueError, TypeError, AttributeError, jsonschema_rs.ReferencingError):
        return None


def _problems(call: Part, checker: Checker | None) -> str:
    if isinstance(call.function.get("arguments"), dict):
        return "the arguments must be JSON in a string, not an object"
    if isinstance(call.function.get("input"), str):
        return "the input must be an object, not a string"
    try:
        given = parse(call.arguments)
        arguments, problems = checker.check(given) if checker else (given, {})
    except InvalidArguments as error:
        problems = error.problems
    else:  # the gate would read "12" as 12, but another program may not
        changed = (key for key in given if arguments.get(key) != given[key])
        problems = problems or {(key,): "has the wrong type" for key in changed}
    said = (f"{'.'.join(map(str, path))} {problem}".strip() for path, problem in problems.items())
    return shorten("; ".join(said), 400)
