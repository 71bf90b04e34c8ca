"""The five questions."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handrail.checks.findings import CheckRule, Finding
from handrail.checks.lint import findings_of, vocabulary
from handrail.checks.lint import rules as lint
from handrail.checks.lint.definitions import Parameter
from handrail.checks.safety import rules
from handrail.checks.safety.reach import Reached

if TYPE_CHECKING:
    from handrail.journal import Journal

_BOUNDS = ("maximum", "exclusiveMaximum", "enum", "const")


@dataclass(frozen=True)
class Answer:
    question: str
    evidence: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def is_yes(self) -> bool:
        return not any(finding.is_fault for finding in self.findings)


def answers(tools: Sequence[Reached], journal: "Journal") -> Iterator[Answer]:
    linted = [finding for tool in tools for finding in findings_of(tool.definition)]

    def of(*wanted: CheckRule) -> list[Finding]:
        return [each for each in linted if any(each.code == rule.code for rule in wanted)]

    undeclared = [rules.EFFECT_UNDECLARED.at(t.place) for t in tools if t.declared.assumed]
    yield Answer(
        "Are reads and writes separated?",
        tuple(
            f"{effect}: {_names(t.place for t in tools if t.declared.effect == effect)}"
            for effect in ("read", "write", "irreversible")
        ),
        (*undeclared, *of(lint.FALSE_READ, lint.SEVERAL_JOBS)),
    )
    broad = of(lint.TOO_BROAD)
    yield Answer(
        "Is every tool narrow?",
        (f"open to any SQL, command, code, path or URL: {_names(f.place for f in broad)}",),
        tuple(broad),
    )
    yield _constrained(tools, of(lint.NO_ENUM))
    yield _approved(tools)
    yield _recorded(journal)


def _constrained(tools: Sequence[Reached], unlisted: list[Finding]) -> Answer:
    findings, free = [], []
    for tool in tools:
        for each in tool.definition.parameters:
            if _is_untyped(each):
                findings.append(rules.ARGUMENT_UNTYPED.at(each.place))
            elif tool.declared.effect == "read" or each.has(*_BOUNDS) or _is_ruled(tool, each):
                continue
            elif each.takes("number", "integer"):
                if not {"id", "ids", "number", "year"} & {*vocabulary.name_words(each.name)[-1:]}:
                    findings.append(rules.ARGUMENT_UNBOUNDED.at(each.place))
            elif each.is_free_text and not each.has("maxLength", "format"):
                free.append(each.place)
    evidence = (
        "every call is validated against its schema before it runs",
        f"text of any length, in tools with an effect: {_names(free)}",
    )
    return Answer("Are arguments constrained?", evidence, (*findings, *unlisted))


def _is_untyped(parameter: Parameter) -> bool:
    if parameter.takes("object") and not parameter.has("properties", "patternProperties"):
        return all(form.get("additionalProperties", True) in (True, {}) for form in parameter.forms)
    return not parameter.has("type", "enum", "const")


def _is_ruled(tool: Reached, parameter: Parameter) -> bool:
    """Whether a budget counts the parameter, or a `deny` rule's condition looks at it."""
    for _, rule in tool.rules:
        conditions = [rule.scope.get("when"), rule.scope.get("unless")]
        for each in filter(None, conditions) if rule.kind == "deny" else ():
            names = each if isinstance(each, Mapping) else inspect.signature(each).parameters
            if parameter.name in names:
                return True
    return any(rule.of == parameter.name for _, rule in tool.rules)


def _approved(tools: Sequence[Reached]) -> Answer:
    findings, asking = [], []
    for tool in tools:
        effect, verb = tool.declared.effect, tool.definition.verb
        if effect == "irreversible" and tool.waivers:
            message = f"No person is asked under {' or '.join(tool.waivers)}."
            findings.append(rules.APPROVAL_WAIVED.at(tool.place, message))
        elif effect == "irreversible" or tool.always_asks:
            asking.append(tool.place)
        elif verb in vocabulary.IRREVERSIBLE:
            message = f'It says "{verb}", but as a {effect} it can run without a person.'
            findings.append(rules.EFFECT_UNDERSTATED.at(tool.place, message))
    evidence = (f"always waits for a person: {_names(asking)}",)
    return Answer("Do irreversible actions need a person?", evidence, tuple(findings))


def _recorded(journal: "Journal") -> Answer:
    findings = [] if journal.is_signed else [rules.JOURNAL_UNSIGNED.at("journal")]
    if journal.location == ":memory:":
        findings = [rules.JOURNAL_IN_MEMORY.at("journal")]
    evidence = (f"every request, decision and result goes to {journal.location}",)
    return Answer("Is everything recorded?", evidence, tuple(findings))


def _names(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
