"""The rules for an agent's configuration."""

from handrail.checks.findings import CheckRule

EFFECT_UNDECLARED = CheckRule(
    "S101",
    "effect-undeclared",
    "warning",
    "A tool does not say whether it reads or writes.",
    'Give it `effect="read"`, `"write"` or `"irreversible"`.',
)
ARGUMENT_UNTYPED = CheckRule(
    "S301",
    "argument-untyped",
    "warning",
    "A parameter takes any value, or an object with any keys and values.",
    "Give it a type, and an object its properties.",
)
ARGUMENT_UNBOUNDED = CheckRule(
    "S302",
    "argument-unbounded",
    "warning",
    "A tool with an effect takes a number of any size.",
    "Give it a maximum, a `deny` rule that refuses large values, or a `budget` on its total.",
)
APPROVAL_WAIVED = CheckRule(
    "S401",
    "approval-waived",
    "warning",
    "A rule lets an irreversible call run without a person.",
    "Remove the `allow` rule, or keep its condition as tight as you can.",
)
EFFECT_UNDERSTATED = CheckRule(
    "S402",
    "effect-understated",
    "warning",
    "A tool declared as a write seems to do what cannot be undone.",
    'Declare it with `effect="irreversible"`.',
)
JOURNAL_IN_MEMORY = CheckRule(
    "S501",
    "journal-in-memory",
    "error",
    "The record is lost when the process ends.",
    "Give `journal=` a path.",
)
JOURNAL_UNSIGNED = CheckRule(
    "S502",
    "journal-unsigned",
    "advice",
    "Whoever can write to the journal can rewrite a whole run unnoticed.",
    "Set `HANDRAIL_JOURNAL_KEY`.",
)
OPEN_PATH = CheckRule(
    "S601",
    "open-path",
    "warning",
    "Untrusted text can make the model send data out, and nobody is asked.",
    "Remove the `allow` rule, or declare the tool's real `effect` and `outbound=True`.",
)
TRUSTS_OUTSIDERS = CheckRule(
    "S602",
    "trusts-outsiders",
    "warning",
    "A tool is declared as trusted, although the model chooses where it reads from.",
    "Remove `trusted=True`.",
)
