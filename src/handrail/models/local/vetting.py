"""Holding a small model's calls to what the conversation says, before the gate sees them."""

import re
from dataclasses import dataclass, field
from typing import Any

from handrail.core.messages import ToolCall
from handrail.core.values import Schema, ToolSpec
from handrail.grounding.evidence import is_default
from handrail.grounding.mentions import mentions
from handrail.models.local import orders, relevance, sums
from handrail.models.local.mending import Mender
from handrail.models.local.odds import CallOdds
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn
from handrail.text import currencies, exact_json
from handrail.text.references import resolved
from handrail.text.words import words

_CODE_LENGTH = 5
_IDENTIFYING = {"name", "id", "reference", "number", "nom"}
_NAME = re.compile(r"(?:[A-Z][^\W\d_]*+,? ?)+|[a-z]{2}")
_WHICH = re.compile(r"(?:the )?(?:first|second|last|other|same|that|this) one")
_OTHER_DAYS = frozenset(
    """tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday weekend
    demain hier lundi mardi mercredi jeudi vendredi samedi dimanche""".split()  # noqa: SIM905
)
_PROSE = stems("subject body message text content note comment summary description")


@dataclass(frozen=True)
class Vetted:
    spec: ToolSpec
    arguments: dict[str, Any]
    """The arguments, without the optional values that the model made up."""
    lacking: list[str]
    """The required parameters whose values the model made up."""
    odds: CallOdds = field(default_factory=CallOdds)
    is_unordered: bool = False
    """Whether this is an effect that the message does not clearly ask for."""

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.spec.name, exact_json.dumps(self.arguments))


class Vetter:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._mender, text = turn, Mender(turn), turn.said
        self._text = text.lower()
        self._stems, self._words = stems(text), set(words(text))
        names = " ".join(re.findall(r"\b[A-ZÀ-Ý]\w*", text))
        self._named = set(words(f"{turn.question} {names}"))
        """The words that a code such as EUR may be short for."""
        self._currencies = currencies.named_in(text)

    def vet(self, spec: ToolSpec, given: dict[str, Any], odds: CallOdds) -> Vetted:
        required = set(relevance.required(spec))
        given = self._mender.mended(spec, given)
        invented = {name for name, value in given.items() if self._is_invented(name, value, spec)}
        if spec in self._turn.reads:  # what an effect does is never changed on a hunch
            implied = {name for name in odds.certain & required if _is_a_name(given[name])}
            invented -= implied if required - invented else set()
            trusted = required | {x for x in odds.certain if _is_telling(given[x], x, spec)}
            invented |= {x for x in given.keys() - required if self._is_a_twin(x, given)}
            invented |= {x for x in given.keys() - trusted if self._is_a_whim(x, given, spec)}
            given |= {x: self._pruned(x, given, spec) for x in given.keys() - odds.certain}
            if self._is_about_another_day(given):  # without the date, it would answer for today
                required |= {name for name in invented if _is_a_date(given[name])}
        else:
            invented |= {name for name in required if self._is_too_vague(name, given, spec)}
            invented |= {x for x in given.keys() - required if self._is_padded(x, given[x], spec)}
        kept = {name: v for name, v in given.items() if name in required or name not in invented}
        return Vetted(spec, kept, [name for name in kept if name in invented], odds)

    def _is_invented(self, name: str, value: Any, spec: ToolSpec) -> bool:
        part, is_required = (
            relevance.parameters(spec).get(name, {}),
            name in relevance.required(spec),
        )
        is_formula = name == relevance.formula_parameter(spec)
        if is_formula and (not re.search(r"\d", value) or sums.is_aimless(value, self._turn)):
            return True
        if not (is_required or isinstance(value, str)) and is_default(value, part):
            return bool(self._turn.evidence.unsourced_in({name: value}))
        is_placeholder = is_required and self._is_placeholder(value, name, spec)
        is_said = self._is_said(value, part, spec) and not is_placeholder
        is_offered = isinstance(value, str) and _is_choice(value, part.get("description", ""))
        if is_offered and (is_required or is_said or set(words(value)) & self._words):
            return False
        is_composed = is_required and is_prose(name)
        return not (is_said or is_composed) or self._is_unsourced(name, value, spec)

    def _is_unsourced(self, name: str, value: Any, spec: ToolSpec) -> bool:
        return bool(self._turn.evidence.unsourced_in({name: value}, spec.input_schema))

    def _is_a_twin(self, name: str, given: dict[str, Any]) -> bool:
        """Whether a date was copied into another parameter, such as the start for "until 1 May"."""
        value = given[name]
        twins = [other for other in given if other != name and given[other] == value]
        return _is_a_date(value) and name not in self._words and not self._words.isdisjoint(twins)

    def _is_about_another_day(self, given: dict[str, Any]) -> bool:
        plain = re.sub(r"(?<=\w )[A-Z]\w+ [A-Z]\w+", "", self._turn.question)  # Black Friday
        named = _OTHER_DAYS.intersection(words(plain))
        return bool(named.difference(words(exact_json.dumps(given))))

    def _is_too_vague(self, name: str, given: dict[str, Any], spec: ToolSpec) -> bool:
        """Whether a name is too vague to act on, like "my dog", or is used for two things."""
        value, part = given[name], relevance.parameters(spec).get(name, {})
        wanted = words(f"{name} {part.get('description', '')}")
        if not isinstance(value, str) or _IDENTIFYING.isdisjoint(wanted) or "enum" in part:
            return False
        written = re.escape(value.lower())
        uses = sum(given[other] == value for other in relevance.required(spec))
        is_mine = (
            value.isalpha()
            and value.islower()
            and re.search(
                rf"\b(?:my|that|this|mon|ma|ce|cet|cette) {written}\b(?! (?:is|was|has)\b)",
                self._text,
            )
        )
        return bool(is_mine) or (uses > 1 and len(re.findall(written, self._text)) < uses)

    def _is_padded(self, name: str, value: Any, spec: ToolSpec) -> bool:
        """Whether the value is padded with its parameter's name, as in "Example Company"."""
        is_free = isinstance(value, str) and "enum" not in relevance.parameters(spec).get(name, {})
        return is_free and not is_prose(name) and bool(stems(value) & stems(name) - self._stems)

    def _is_a_whim(self, name: str, given: dict[str, Any], spec: ToolSpec) -> bool:
        """Whether an optional value is one that the schema allows but that nobody asked for."""
        value, part = given[name], relevance.parameters(spec).get(name, {})
        if str(value).lower() in ("true", "false"):
            telling = stems(part.get("description", "")) - relevance.about(spec)
            return (telling | stems(name) - stems(spec.name)).isdisjoint(self._stems)
        if any(given[other] == value for other in relevance.required(spec)):
            return isinstance(value, str)
        text = exact_json.dumps(value)
        is_named = self._words.issuperset(words(text)) or str(value) in self._currencies
        is_named |= any(x.startswith(tuple(stems(text))) for x in self._stems)  # Pop for popular
        is_unsaid = bool(stems(text)) and stems(text).isdisjoint(self._stems)
        return is_unsaid and not (is_named or _is_a_date(value))

    def _pruned(self, name: str, given: dict[str, Any], spec: ToolSpec) -> Any:
        """Remove the items that the model added to a list, unless the question explains them."""
        value, part = given[name], relevance.parameters(spec).get(name, {})
        if not isinstance(value, list):
            return value
        left = self._turn.asked - relevance.vocabulary(spec) - stems(exact_json.dumps(given))
        left |= set(re.findall(r"\b[A-Z]{2,}\b", self._turn.question))  # "la" is no word, but LA is
        if left or not self._is_said(value, part, spec):
            return value
        item = resolved(part.get("items"), spec.input_schema)
        return [each for each in value if each is None or self._is_said(each, item, spec)]

    def _is_placeholder(self, value: Any, name: str, spec: ToolSpec) -> bool:
        """Whether the value is a placeholder, such as "my booking" or "your_booking_reference"."""
        if not isinstance(value, str) or any(map(str.isdigit, value)):
            return False
        written = re.escape(value.lower())
        is_quoted = re.search(written if "_" in value else rf"['\"]{written}['\"]", self._text)
        described = relevance.parameters(spec).get(name, {}).get("description", "")
        kind = " ".join([spec.name, name, *re.findall(r"(\w+)'s\b", described)])
        is_a_phrase = value[1:].islower() and (
            orders.has_a_question(value) or _WHICH.fullmatch(value)
        )
        is_no_name = is_a_phrase and _IDENTIFYING.intersection(words(f"{name} {described}"))
        return not is_quoted and bool(is_no_name or set() < stems(value) <= stems(kind))

    def _is_said(self, value: Any, part: Schema, spec: ToolSpec) -> bool:
        """Whether a text shares a word with the conversation. Figures are traced elsewhere."""
        if isinstance(value, list):
            item = resolved(part.get("items"), spec.input_schema)
            return not value or any(self._is_said(each, item, spec) for each in value)
        if not isinstance(value, str) or "enum" in part or "const" in part:
            return value is not None
        if value in self._currencies:
            return True
        own = words(value)
        if any(word.isdigit() for word in own) and (not stems(value) or _is_a_date(value)):
            return True
        if own and len(value) <= (_CODE_LENGTH if value.isupper() else 2):  # EUR for euros
            return any(word.startswith(own[0][0]) for word in self._named)
        return bool(own) and (bool(stems(value) & self._stems) or set(own) <= self._words)


def is_prose(parameter: str) -> bool:
    """Whether the model is meant to compose the parameter's value, such as a message's body."""
    return bool(stems(parameter) & _PROSE)


def _is_choice(value: str, description: str) -> bool:
    """Whether the description lists the value as one of a closed set, and not as an example."""
    is_example = re.search(r"(?i)e\.g\.|such as|example|like|format is", description)
    return not is_example and bool(re.search(rf"['\"]{re.escape(value)}['\"]", description))


def _is_telling(value: Any, name: str, spec: ToolSpec) -> bool:
    """Whether the model's certainty means anything. It is always sure of an enum, or of False."""
    part = relevance.parameters(spec).get(name, {})
    return "enum" not in part and not (value is False and "default" in part)


def _is_a_date(value: Any) -> bool:
    return isinstance(value, str) and any(x.kind == "date" and not x.start for x in mentions(value))


def _is_a_name(value: Any) -> bool:
    """Whether the value is a name that other values may imply, such as a city's country."""
    return isinstance(value, str) and bool(_NAME.fullmatch(value))
