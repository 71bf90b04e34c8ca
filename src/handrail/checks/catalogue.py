"""Every rule: choosing among them, and the page that lists them.

python -m handrail.checks.catalogue > docs/findings.md
"""

from collections.abc import Iterable

from handrail.checks.findings import CheckRule
from handrail.checks.lint import rules as lint
from handrail.checks.safety import rules as safety
from handrail.checks.transcript import rules as transcript
from handrail.core.errors import UsageError
from handrail.tools.mistakes import suggestion

_SECTIONS = {
    title: [each for each in vars(module).values() if isinstance(each, CheckRule)]
    for title, module in (("Definitions", lint), ("Transcripts", transcript), ("Agents", safety))
}
RULES = tuple(rule for rules in _SECTIONS.values() for rule in rules)


def chosen(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> set[str]:
    """Return the codes to report. Each entry is a rule's name, its code or a prefix of codes."""
    return (_codes(select) or {rule.code for rule in RULES}) - _codes(ignore)


def page() -> str:
    lines = [
        "# Findings",
        "",
        "Look up here a code that [`handrail lint` or `handrail check`](checks.md) reported.",
        "An error or a warning makes the command exit with status 1, and advice does not.",
        "To silence a finding, give its code or its name to `--ignore`.",
    ]
    for title, rules in _SECTIONS.items():
        lines += ["", f"## {title}", "", "| Code | Name | Severity | Meaning | Fix |"]
        lines.append("|---|---|---|---|---|")
        lines += (f"| {r.code} | {r.name} | {r.severity} | {r.meaning} | {r.fix} |" for r in rules)
    return "\n".join(lines)


def _codes(entries: Iterable[str]) -> set[str]:
    codes: set[str] = set()
    for given in (word for entry in entries for word in entry.replace(",", " ").split()):
        found = {r.code for r in RULES if r.code.startswith(given.upper()) or r.name == given}
        if not found:
            raise UsageError(f"No rule is {given}.{suggestion(given, (r.name for r in RULES))}")
        codes |= found
    return codes


if __name__ == "__main__":
    print(page())
