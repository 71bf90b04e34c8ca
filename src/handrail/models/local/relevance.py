"""Which tools a question's words point to. A small model cannot be left to judge that alone."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from handrail.core.values import Schema, ToolSpec
from handrail.grounding.mentions import mentions
from handrail.grounding.notation import Notation
from handrail.text import exact_json, notices
from handrail.text.references import resolved
from handrail.text.words import FILLERS, words

MAX_LISTED = 12
BESIDE = r"(?:and|or|plus|versus|vs|et|ou)"
_NEXT_QUESTION = re.compile(
    r"(?i)(?:[?.]|,? (?:and|et))\s+(?:(?:also|and),? )?"
    r"(?=(?:wh(?:at|o|ich|en|ere)|how|combien|quel\w*)\b)"
)
# Words that any request or any definition may hold.
_COMMON = frozenset(
    """about all also check each find get give has have here look many more much name named need
    needs now number one out s say says see show tell than their them then they today up use user
    value when where why""".split()  # noqa: SIM905
)


def stems(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("%", " percent ")
    telling = (word for word in words(spaced) if word not in FILLERS and word not in _COMMON)
    return {re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word)[:5] for word in telling if word.isalpha()}


_ARITHMETIC = stems("arithmetic arithmétique math mathematical expression formula formule")


def summary(spec: ToolSpec) -> str:
    """Return the first paragraph. A small model reads "do not use it for X" as "use it for X"."""
    return " ".join(spec.description.strip().partition("\n\n")[0].split())


def about(spec: ToolSpec) -> set[str]:
    return stems(f"{spec.name} {summary(spec)}")


def uses(spec: ToolSpec) -> set[str]:
    """Return the stems of the tool's name, its summary and its sentences on when to use it."""
    said = re.findall(
        r"(?:^|[.\n]\s*)(?:Use|Utilise\w*|À utiliser)\b([^.]{0,300})", spec.description
    )
    return about(spec) | stems(" ".join(said))


def vocabulary(spec: ToolSpec) -> set[str]:
    """Return the stems of the tool's name and summary, and of all that describes its parameters."""
    texts = [
        f"{name} {part.get('description', '')} {part.get('enum', '')}"
        for name, part in parameters(spec).items()
    ]
    return about(spec) | stems(" ".join(texts))


def parameters(spec: ToolSpec) -> dict[str, Schema]:
    listed = resolved(spec.input_schema, spec.input_schema).get("properties", {})
    return {name: resolved(part, spec.input_schema) for name, part in listed.items()}


def required(spec: ToolSpec) -> list[str]:
    return list(resolved(spec.input_schema, spec.input_schema).get("required", ()))


def formula_parameter(spec: ToolSpec) -> str | None:
    """Return the name of the expression parameter, if the tool is a calculator."""
    names = required(spec)
    is_text = len(names) == 1 and parameters(spec).get(names[0], {}).get("type") == "string"
    calculates = stems(f"{spec.name} {spec.description}") & stems(
        "calculate compute arithmetic math"
    )
    return names[0] if is_text and calculates and vocabulary(spec) & _ARITHMETIC else None


def is_lookup(spec: ToolSpec) -> bool:
    """Whether a read tool looks something up: it needs an argument and is not a calculator."""
    return bool(required(spec)) and not formula_parameter(spec)


def shortlist(
    tools: Sequence[ToolSpec], question: str, kept: Sequence[str | None]
) -> list[ToolSpec]:
    """Pick the tools to list. They keep their order, so that the prompt changes little."""
    asked = stems(question)

    def merit(spec: ToolSpec) -> tuple[bool, int]:
        is_needed = spec.name in (*kept, *notices.OWN_TOOLS) or bool(formula_parameter(spec))
        return is_needed, len(asked & about(spec)) + len(asked & vocabulary(spec))

    best = sorted(tools, key=merit, reverse=True)[:MAX_LISTED]
    return [spec for spec in tools if spec in best]


def kinds(spec: ToolSpec, names: Iterable[str]) -> list[str]:
    """Return what each parameter takes: its name, or "email" for an address such as `to`."""
    parts = parameters(spec)
    is_mail = re.compile(r"(?i)e-?mail address|'format': 'email'").search
    return ["email" if is_mail(str(parts.get(name))) else name for name in names]


def suppliers(names: Iterable[str], tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """Return the tools whose description says that they supply one of the named values."""
    needed = stems(" ".join(names))
    return [
        spec for spec in tools if needed & stems(summary(spec)) - stems(" ".join(required(spec)))
    ]


def rivals(question: str, chosen: ToolSpec, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """Return the other lookups that match every word of the question that `chosen` matches."""
    shared = stems(question) & about(chosen)
    return [spec for spec in tools if is_lookup(spec) and spec != chosen and shared <= about(spec)]


def unserved(
    question: str, calls: Sequence[tuple[ToolSpec, Schema]], tools: Sequence[ToolSpec]
) -> list[ToolSpec]:
    """Return the tools that the question points to by words that `calls` have not used."""
    left = stems(question).difference(
        *(vocabulary(spec) | stems(exact_json.dumps(given)) for spec, given in calls)
    )
    used = [spec for spec, _ in calls]
    scores = [(len(left & about(spec)), spec) for spec in tools if spec not in used]
    return [spec for score, spec in sorted(scores, key=lambda pair: -pair[0]) if score]


def questions_in(message: str) -> list[str]:
    return _NEXT_QUESTION.split(message)


def numbers_in(
    text: str, usual: Notation | None = None, *, spelled: bool = True
) -> dict[Decimal, bool]:
    """Map each number in the text to whether it is a percentage."""
    found = (each for each in mentions(text, usual) if each.kind in ("number", "amount"))
    return {
        each.values[0]: each.is_percent
        for each in found
        if each.readings and (spelled or not each.is_spelled)
    }
