"""The rules for tool definitions."""

from handrail.checks.findings import CheckRule

NAME_REFUSED = CheckRule(
    "T101",
    "name-refused",
    "error",
    "The name is missing, or a provider would refuse it.",
    "Use 1 to 64 ASCII letters, digits and underscores.",
)
NAME_CASE = CheckRule(
    "T102",
    "name-case",
    "warning",
    "The name is not in snake_case.",
    "Write it in lower case, with underscores between the words.",
)
NAME_FORM = CheckRule(
    "T103",
    "name-form",
    "warning",
    "The name is neither a verb and its object, nor a conventional noun.",
    "Name the action, then what it acts on, as in `get_weather`.",
)
NAME_VAGUE = CheckRule(
    "T104",
    "name-vague",
    "warning",
    "The name could be that of any tool.",
    "Say what it acts on, as in `search_invoices`.",
)
NAME_REPEATED = CheckRule(
    "T105", "name-repeated", "error", "Two tools have one name.", "Rename or remove one."
)
SEVERAL_JOBS = CheckRule(
    "T106",
    "several-jobs",
    "warning",
    "One tool does several things, so a rule cannot permit just one of them.",
    "Make one tool for each action.",
)
NO_PURPOSE = CheckRule(
    "T201",
    "no-purpose",
    "warning",
    "The description does not say what the tool does.",
    'Begin with the action and its object: "Get the weather in a city."',
)
NO_WHEN = CheckRule(
    "T202",
    "no-when",
    "warning",
    "The description does not say when to use the tool.",
    'Add "Use it when ..." with the requests that call for it.',
)
NO_WHEN_NOT = CheckRule(
    "T203",
    "no-when-not",
    "warning",
    "The description does not say when not to use the tool.",
    'Add "Do not use it for ..." with the nearest requests that it cannot serve.',
)
NO_RESULT = CheckRule(
    "T204",
    "no-result",
    "warning",
    "The description does not describe the result: its fields, form or unit.",
    'Add "Returns ..." with its fields and units.',
)
NO_EDGE_CASES = CheckRule(
    "T205",
    "no-edge-cases",
    "warning",
    "The description does not say what happens in edge cases.",
    "Say what comes back when nothing matches, or the input is invalid.",
)
PARAMETER_CRYPTIC = CheckRule(
    "T301",
    "parameter-cryptic",
    "warning",
    "A parameter's name does not say what it holds.",
    "Use whole words, such as `query` or `client_name`.",
)
PARAMETER_UNDESCRIBED = CheckRule(
    "T302",
    "parameter-undescribed",
    "warning",
    "A parameter has no description.",
    "Add a `description` with its meaning, its form and an example.",
)
NO_ENUM = CheckRule(
    "T303",
    "no-enum",
    "warning",
    "A closed list of values is given only in words.",
    "Put the values in `enum`.",
)
NO_REQUIRED = CheckRule(
    "T304",
    "no-required",
    "warning",
    "The schema has no `required`, so the model may leave out every parameter.",
    'List the needed parameters in `required`, or write `"required": []`.',
)
SCHEMA_INVALID = CheckRule(
    "T305",
    "schema-invalid",
    "error",
    "The schema is not a valid JSON Schema of an object.",
    'Write `{"type": "object", "properties": {...}}` with JSON Schema\'s own types.',
)
SCHEMA_REFUSED = CheckRule(
    "T306",
    "schema-refused",
    "error",
    "A provider refuses this schema, always or in the strict mode that the tool asks for.",
    "Change the keyword. Check in your own code whatever the schema then leaves out.",
)
TOO_BROAD = CheckRule(
    "T401",
    "too-broad",
    "warning",
    "The tool takes any SQL, command, code, path or URL.",
    "Offer the few operations that are needed, or narrow it with `enum` or `pattern`.",
)
FALSE_READ = CheckRule(
    "T402",
    "false-read",
    "error",
    "The tool is declared as a read, but changes something.",
    "Declare its real effect, so that it does not run unchecked.",
)
HIDDEN_CHARACTERS = CheckRule(
    "T403",
    "hidden-characters",
    "error",
    "The definition holds characters that a model reads and a person does not see.",
    "Remove them. If the definition is someone else's, do not use the tool.",
)
HIDDEN_INSTRUCTIONS = CheckRule(
    "T404",
    "hidden-instructions",
    "error",
    "The definition tells the model to conceal, to disobey or to hand over secrets.",
    "Remove the passage. If the definition is someone else's, do not use the tool.",
)
CONFUSABLE = CheckRule(
    "T501",
    "confusable",
    "warning",
    "Two tools have names or descriptions that mean the same.",
    "Merge them, or say in each description when to use the other, by its name.",
)
TOKEN_COST = CheckRule(
    "T601",
    "token-cost",
    "advice",
    "The definition adds tokens to every request. Four bytes count as one token.",
    "Offer only the tools that the task needs.",
)
