"""The slips of a small model that the user's words and the tool's definition put right."""

import re
from decimal import Decimal
from typing import Any

from handrail.core import currencies, exact_json
from handrail.core.grounding.mentions import mentions
from handrail.core.references import resolved
from handrail.core.values import ToolSpec
from handrail.core.words import name_words, words
from handrail.models.local import relevance
from handrail.models.local.relevance import stems
from handrail.models.local.turn import Turn

_LONG = 10_000
_BELOW = "(?:under|below|(?:less|fewer) than|moins de)"
_IN_PERCENT = re.compile(r"(?i)percent|pour ?cent|%")
_AS_A_SHARE = re.compile(r"(?i)decimal\b(?! place)|fraction|\b0 (?:and|to|et|à) 1\b|\b0[.,]\d")
_DENIAL = re.compile(r"(?i)\b(?:no|not|non|never|without|exclud\w+|except|ni|pas|sans|sauf)\b|n't")
_QUOTED = re.compile(r"""(?<!\w)['"“‘«] ?([^'"“”‘’«»]{1,80}?) ?['"”’»](?!\w)""")
_SWITCHING = stems("is include with show return enable flag only")


class Mender:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._text = turn, turn.said.lower()
        self._numbers = relevance.numbers_in(turn.question)
        self._rates = {y.value for x in mentions(turn.question) if x.is_percent for y in x.readings}

    def mended(self, spec: ToolSpec, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: self._value(spec, name, value) for name, value in given.items()}
        if spec not in self._turn.reads:  # what an effect does is never changed on a hunch
            return given
        return {name: self._of_a_read(spec, name, given) for name in given} | {
            name: True for name in relevance.parameters(spec) if self._is_missed(spec, name, given)
        }

    def _value(self, spec: ToolSpec, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return self._as_written(spec, name, value)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return self._to_scale(spec, name, value) if is_number else value

    def _of_a_read(self, spec: ToolSpec, name: str, given: dict[str, Any]) -> Any:
        value = given[name]
        if isinstance(value, list):
            return self._choices(spec, name, value)
        if isinstance(value, str) and _takes_a_currency_code(spec, name):
            return currencies.code_for(value) or value
        if isinstance(value, str):
            return _without_other_values(value, [x for key, x in given.items() if key != name])
        if type(value) is int and self._turn.evidence.unsourced_in(
            {name: value}, spec.input_schema
        ):
            return self._as_said(value)
        return value

    def _as_written(self, spec: ToolSpec, name: str, value: str) -> str:
        """The model joins two words as "blood_test", and corrects what the user quoted."""
        if value.lower() in self._text:
            return value
        definition = exact_json.dumps(relevance.parameters(spec).get(name))
        is_defined = exact_json.dumps(value)[1:-1] in definition
        own, _, kind = value.rpartition("-")  # "atlas-server", for the atlas server
        is_labelled = kind in words(f"{spec.name} {name}") and f"{own} {kind}" in self._text
        plain = own if own and is_labelled else value.replace("_", " ")
        if is_defined or plain.lower() in self._text:
            return value if is_defined else plain
        quoted = (x for x in _QUOTED.findall(self._turn.question) if _is_alike(x, value))
        return next(quoted, value)

    def _to_scale(self, spec: ToolSpec, name: str, value: float) -> Any:
        """Whether 5% is 5 or 0.05 is for the definition to say, and the model does not heed it."""
        described = f"{name} {relevance.parameters(spec).get(name, {}).get('description', '')}"
        written, rates = Decimal(repr(value)), self._rates
        if _AS_A_SHARE.search(described):
            is_off = written in rates and written > 1 and not _IN_PERCENT.search(name)
            wanted = written / 100 if is_off else written
        else:
            is_off = written * 100 in rates and written not in self._numbers
            wanted = written * 100 if is_off and _IN_PERCENT.search(described) else written
        return value if wanted == written else exact_json.loads(f"{wanted.normalize():f}")

    def _as_said(self, value: int) -> int:
        """The model writes 29 for "under 30", and a zero too many."""
        if re.search(rf"{_BELOW} \W?{value + 1}\b", self._text):
            return value + 1
        near = [x for x in self._numbers if x >= _LONG and value in (x * 10, x / 10)]
        return int(near[0]) if len(near) == 1 else value

    def _choices(self, spec: ToolSpec, name: str, picked: list[Any]) -> list[Any]:
        """From a closed list, the model may pick the neighbour of the one that was named."""
        part = relevance.parameters(spec).get(name, {})
        offered = resolved(part.get("items"), spec.input_schema).get("enum", ())
        named = [x for x in offered if isinstance(x, str) and set() < stems(x) <= self._turn.asked]
        strays = [x for x in picked if x in offered and stems(str(x)).isdisjoint(self._turn.asked)]
        left = [each for each in named if each not in picked]
        if len(strays) != 1 or len(left) != 1 or _DENIAL.search(self._turn.question):
            return picked
        return [left[0] if each == strays[0] else each for each in picked]

    def _is_missed(self, spec: ToolSpec, name: str, given: dict[str, Any]) -> bool:
        """A switch that the user named, such as `direct_flight`, and the model left out."""
        if name in given or relevance.parameters(spec)[name].get("type") != "boolean":
            return False
        telling = [word for word in name_words(name) if stems(word) - _SWITCHING]
        if stems(" ".join(telling)) <= relevance.about(spec):
            return False
        own = {str(value).lower() for value in given.values()}
        return any(
            f" {' '.join(telling)} " in f" {' '.join(words(sentence))} "
            and all(value in sentence for value in own)
            and not _DENIAL.search(sentence)
            for sentence in re.split(r"(?<=[.?!;])\s", self._turn.question.lower())
        )


def _takes_a_currency_code(spec: ToolSpec, name: str) -> bool:
    """As nearly all do, unless they list their choices or speak of names."""
    part = relevance.parameters(spec).get(name, {})
    described = words(part.get("description", ""))
    has_own_way = "enum" in part or {"name", "symbol", "euro", "dollar"}.intersection(described)
    return "currency" in name_words(name) and not has_own_way


def _is_alike(quoted: str, value: str) -> bool:
    """But for an s here or there."""
    first, second = (" ".join(x.removesuffix("s") for x in words(each)) for each in (quoted, value))
    return first.split() == second.split()


def _without_other_values(text: str, others: list[Any]) -> str:
    """The model gives "the Trade Act of 1974" as a name, and 1974 as the year too."""
    found = re.fullmatch(r"(.*[^\W\d]) (?:of|in|de|en) (\d{4})", text)
    return found[1] if found and int(found[2]) in others else text
