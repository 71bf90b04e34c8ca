"""The five questions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from handrail.checks.findings import CheckRule, Finding
from handrail.checks.lint import findings_of, vocabulary
from handrail.checks.lint import rules as lint
from handrail.checks.lint.definitions import Parameter
from handrail.checks.safety import digests, rules
from handrail.checks.safety.reach import Reached
from handrail.policy.rules import Kind

if TYPE_CHECKING:
    from handrail.journal import Journal

_BOUNDS = ("maximum", "exclusiveMaximum", "enum", "const")


@dataclass(frozen=True)
class Answer:
    """The answer to one of the five questions."""

    question: str
    """The question, such as "Is every tool narrow?"."""
    evidence: tuple[str, ...]
    """The facts about the agent that the answer rests on, as lines to show a reader."""
    findings: tuple[Finding, ...]
    """The problems that bear on the question."""
    digest: str = ""
    """A hash that changes when a tool, a rule or a setting that bears on the answer changes."""

    @property
    def is_yes(self) -> bool:
        """Whether the answer is yes, which means that no finding is an error or a warning."""
        return not any(finding.is_fault for finding in self.findings)


def answers(reached: Sequence[Reached], journal: "Journal") -> Iterator[Answer]:
    tools = [each for each in reached if not each.declared.delegates]
    linted = [finding for tool in tools for finding in findings_of(tool.definition)]

    def of(*wanted: CheckRule) -> list[Finding]:
        return [each for each in linted if any(each.code == rule.code for rule in wanted)]

    defined = digests.of_tools(reached)
    ruled = defined + digests.of_rules(reached)
    for answer, basis in (
        (_separated(tools, of(lint.FALSE_READ, lint.SEVERAL_JOBS)), defined),
        (_narrow(tools, of(lint.TOO_BROAD)), ruled),
        (_constrained(reached, of(lint.NO_ENUM)), ruled),
        (_approved(reached), ruled),
        (_recorded(journal), ""),
    ):
        yield replace(answer, digest=digests.digest([basis, answer.evidence, answer.findings]))


def _separated(tools: Sequence[Reached], mixed: list[Finding]) -> Answer:
    undeclared = [rules.EFFECT_UNDECLARED.at(t.place) for t in tools if t.declared.assumed]
    evidence = [
        f"{effect}: {_names(t.place for t in tools if t.declared.effect == effect)}"
        for effect in ("read", "write", "irreversible")
    ]
    if outbound := [t.place for t in tools if t.declared.effect == "read" and t.goes_out]:
        evidence.append(f"reads that can also send data out: {_names(outbound)}")
    return Answer("Are reads and writes separated?", tuple(evidence), (*undeclared, *mixed))


def _narrow(tools: Sequence[Reached], by_definition: list[Finding]) -> Answer:
    broad = [each for each in by_definition if any(each.place in t.powers for t in tools)]
    evidence = [f"open to any SQL, command, code, path or URL: {_names(f.place for f in broad)}"]
    if confined := [each.place for each in by_definition if each not in broad]:
        evidence.append(f"open by its definition, but confined by a rule: {_names(confined)}")
    doubtful = [t for t in tools if any(x.place.startswith(f"{t.place}.") for x in by_definition)]
    evidence += (f"{t.place}: {said}" for t in doubtful for said in t.described("deny"))
    return Answer("Is every tool narrow?", tuple(evidence), tuple(broad))


def _constrained(tools: Sequence[Reached], unlisted: list[Finding]) -> Answer:
    findings, free, by_code = [], [], []
    for tool in (each for each in tools if not each.declared.delegates):
        for each in tool.definition.parameters:
            if _is_untyped(each):
                findings.append(rules.ARGUMENT_UNTYPED.at(each.place))
            elif tool.declared.effect == "read" or each.has(*_BOUNDS):
                continue
            elif each.takes("number", "integer"):
                is_id = {"id", "ids", "number", "year"} & {*vocabulary.name_words(each.name)[-1:]}
                if is_id or tool.is_capped(each):
                    continue
                if tool.is_judged_by_code(each):
                    by_code.append(each.place)
                else:
                    findings.append(rules.ARGUMENT_UNBOUNDED.at(each.place))
            elif each.is_free_text and not each.has("maxLength", "format"):
                free.append(each.place)
    evidence = [
        "every call is validated against its schema before it runs",
        f"text that no schema limits, in tools with an effect: {_names(free)}",
    ]
    if by_code:
        evidence.append(f"bounded only if a function does it, so read that: {_names(by_code)}")
    evidence += _rules(tools, "deny", "budget")
    if checked := [t.place for t in tools if t.tool.check]:
        evidence.append(f"has a `check` of its own, which may refuse a call: {_names(checked)}")
    return Answer("Are arguments constrained?", tuple(evidence), (*findings, *unlisted))


def _is_untyped(parameter: Parameter) -> bool:
    if parameter.takes("object") and not parameter.has("properties", "patternProperties"):
        return all(form.get("additionalProperties", True) in (True, {}) for form in parameter.forms)
    return not parameter.has("type", "enum", "const")


def _approved(tools: Sequence[Reached]) -> Answer:
    findings, unasked, waiting = [], [], dict[str, list[str]]()
    for tool in tools:
        effect, verb = tool.declared.effect, tool.definition.verb
        if tool.always_waits:
            waiting.setdefault(tool.deciders, []).append(tool.place)
        elif effect == "irreversible":
            message = f"No person is asked under {' or '.join(tool.waivers)}."
            findings.append(rules.APPROVAL_WAIVED.at(tool.place, message))
        elif verb in vocabulary.IRREVERSIBLE and not tool.declared.delegates:
            message = f'It says "{verb}", but as a {effect} it can run without a person.'
            findings.append(rules.EFFECT_UNDERSTATED.at(tool.place, message))
        if effect != "read" and not (tool.always_waits or tool.declared.delegates):
            unasked.append(tool.place)
    evidence = (
        *(f"waits for {who}: {_names(places)}" for who, places in waiting.items()),
        f"has an effect, and can run without a person: {_names(unasked)}",
        *_rules(tools, "allow", "ask", "confirm", "approvers", "allow_targets", "directory"),
    )
    return Answer("Do irreversible actions need a person?", evidence, tuple(findings))


def _recorded(journal: "Journal") -> Answer:
    findings = [] if journal.is_signed else [rules.JOURNAL_UNSIGNED.at("journal")]
    where = journal.location
    if where == ":memory:":
        findings, where = [rules.JOURNAL_IN_MEMORY.at("journal")], "this process's memory"
    evidence = (
        f"every request, decision and result goes to {where}",
        "each run is signed with a key" if journal.is_signed else "runs are not signed",
    )
    return Answer("Is everything recorded?", evidence, tuple(findings))


def _rules(tools: Sequence[Reached], *kinds: Kind) -> list[str]:
    """Describe each rule of these kinds once, after the tools that it covers."""
    covered: dict[str, list[str]] = {}
    for tool in tools:
        for said in tool.described(*kinds):
            covered.setdefault(said, []).append(tool.place)
    return [
        f"{'every tool' if len(places) == len(tools) > 3 else _names(places)}: {said}"
        for said, places in covered.items()
    ]


def _names(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
