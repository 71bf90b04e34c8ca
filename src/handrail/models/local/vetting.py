"""Holding a small model's calls to what the conversation says, before the gate sees them."""

import re
from dataclasses import dataclass, field
from typing import Any

from handrail.core import currencies, exact_json
from handrail.core.messages import ToolCall
from handrail.core.references import resolved
from handrail.core.values import Schema, ToolSpec
from handrail.core.words import words
from handrail.models.local import relevance, sums
from handrail.models.local.odds import CallOdds
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn

_CODE_LENGTH = 5
_LONG = 10_000
_BELOW = "(?:under|below|(?:less|fewer) than|moins de)"
_PROSE = stems("subject body message text content note comment summary description")
"""Parameters whose value the model is meant to compose."""


@dataclass(frozen=True)
class Vetted:
    spec: ToolSpec
    arguments: dict[str, Any]
    """Without the optional values that the model made up."""
    lacking: list[str]
    """The required parameters whose values it made up."""
    odds: CallOdds = field(default_factory=CallOdds)

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.spec.name, exact_json.dumps(self.arguments))


class Vetter:
    def __init__(self, turn: Turn) -> None:
        self._turn, request = turn, turn.request
        said = (each.text for each in request.messages if not getattr(each, "is_notice", False))
        text = " ".join([request.instructions, *said])
        self._text = text.lower()
        self._stems, self._words = stems(text), set(words(text))
        names = " ".join(re.findall(r"\b[A-ZÀ-Ý]\w*", text))
        self._named = set(words(f"{turn.question} {names}"))
        """What a code may be short for."""
        self._numbers = relevance.numbers_in(turn.question)
        self._currencies = currencies.named_in(text)

    def vet(self, spec: ToolSpec, given: dict[str, Any], odds: CallOdds) -> Vetted:
        required, parts = relevance.required(spec), relevance.parameters(spec)
        given = {
            name: v if _is_closed(parts.get(name, {}), v) else self._as_written(v)
            for name, v in given.items()
        }
        if spec in self._turn.reads:
            given = {x: self._as_said(v) if type(v) is int else v for x, v in given.items()}
        unsourced = self._turn.evidence.unsourced_in(given, spec.input_schema)
        invented = {figure.parameter.partition(".")[0] for figure in unsourced}
        for name, value in given.items():
            part = parts.get(name, {})
            is_prose = name in required and stems(name) & _PROSE
            is_offered = isinstance(value, str) and _is_choice(value, part.get("description", ""))
            is_said = self._is_said(value, part, spec) and not self._is_placeholder(
                value, name, spec
            )
            if is_offered and (name in required or is_said or set(words(value)) & self._words):
                invented.discard(name)
            elif not (is_said or is_prose):
                invented.add(name)
        if (formula := relevance.formula_parameter(spec)) and (
            not re.search(r"\d", given[formula]) or sums.is_aimless(given[formula], self._turn)
        ):
            invented.add(formula)
        if spec in self._turn.reads:  # what an effect does is never changed on a hunch
            implied = {name for name in odds.certain & set(required) if _is_a_name(given[name])}
            invented -= implied if set(required) - invented else set()
            # The model is always sure of one of a list, and a filter that nobody set hides results.
            unsure = (
                given.keys()
                - required
                - {x for x in odds.certain if "enum" not in parts.get(x, {})}
            )
            invented |= {name for name in unsure if self._is_a_whim(name, given, spec)}
        kept = {name: v for name, v in given.items() if name in required or name not in invented}
        return Vetted(spec, kept, [name for name in kept if name in invented], odds)

    def _is_a_whim(self, name: str, given: dict[str, Any], spec: ToolSpec) -> bool:
        """An optional value that the definition allows, and that nobody asked for."""
        value, part = given[name], relevance.parameters(spec).get(name, {})
        if isinstance(value, bool):
            telling = stems(f"{name} {part.get('description', '')}") - relevance.about(spec)
            return telling.isdisjoint(self._stems)
        if any(given[other] == value for other in relevance.required(spec)):
            return isinstance(value, str)
        text = exact_json.dumps(value)
        is_named = self._words.issuperset(words(text)) or str(value) in self._currencies
        return bool(stems(text)) and stems(text).isdisjoint(self._stems) and not is_named

    def _is_placeholder(self, value: Any, name: str, spec: ToolSpec) -> bool:
        """Such as "my booking" or "your_booking_reference" for a booking's reference."""
        if not isinstance(value, str) or name not in relevance.required(spec):
            return False
        is_identifier = any(map(str.isdigit, value)) or (
            "_" in value and value.lower() in self._text
        )
        return not is_identifier and set() < stems(value) <= stems(f"{spec.name} {name}")

    def _as_said(self, number: int) -> int:
        """The model turns "under 30" into 29, and miscounts the zeros of "8.5 million"."""
        if number not in self._numbers and re.search(rf"{_BELOW} \W?{number + 1}\b", self._text):
            return number + 1
        near = [x for x in self._numbers if x >= _LONG and number in (x * 10, x / 10)]
        return int(near[0]) if len(near) == 1 and number not in self._numbers else number

    def _as_written(self, value: Any) -> Any:
        """The model turns "blood test" into "blood_test", as if it were code."""
        if not isinstance(value, str) or value.lower() in self._text:
            return value
        return value.replace("_", " ") if value.replace("_", " ").lower() in self._text else value

    def _is_said(self, value: Any, part: Schema, spec: ToolSpec) -> bool:
        """Figures are traced elsewhere. Text must share a word with the conversation."""
        if isinstance(value, list):
            item = resolved(part.get("items"), spec.input_schema)
            return not value or any(self._is_said(each, item, spec) for each in value)
        if not isinstance(value, str) or "enum" in part or "const" in part:
            return value is not None
        if value in self._currencies:
            return True
        own = words(value)
        if any(word.isdigit() for word in own) and not stems(value):
            return True
        if own and len(value) <= (_CODE_LENGTH if value.isupper() else 2):  # EUR for euros
            return any(word.startswith(own[0][0]) for word in self._named)
        return bool(own) and (bool(stems(value) & self._stems) or set(own) <= self._words)


def _is_closed(part: Schema, value: Any) -> bool:
    """The definition spells the value so."""
    return isinstance(value, str) and exact_json.dumps(value)[1:-1] in exact_json.dumps(part)


def _is_choice(value: str, description: str) -> bool:
    """One of a closed list that the description gives in words. A mere example is not."""
    is_example = re.search(r"(?i)e\.g\.|such as|example|like|format is", description)
    return not is_example and bool(re.search(rf"['\"]{re.escape(value)}['\"]", description))


def _is_a_name(value: Any) -> bool:
    """Such as a city's country, which other values imply. A figure is never taken as implied."""
    return isinstance(value, str) and bool(
        re.fullmatch(r"(?:[A-Z][^\W\d_]*+,? ?)+|[a-z]{2}", value)
    )
