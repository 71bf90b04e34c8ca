"""Correcting a small model's slips in arguments, from the user's words and the tool's schema."""

import re
from decimal import Decimal
from typing import Any

from handrail.core.values import Schema, ToolSpec
from handrail.grounding.mentions import mentions
from handrail.grounding.notation import AMBIGUOUS
from handrail.models.local import relevance
from handrail.models.local.turn import Turn
from handrail.text import currencies, exact_json
from handrail.text.words import name_words, words

_LONG = 10_000
_BELOW = "(?:under|below|(?:less|fewer) than|moins de)"
_IN_PERCENT = re.compile(r"(?i)\b(?:in|as an?|en) (?:percent|pour ?cent|%)|_(?:percent|pct)")
_AS_A_SHARE = re.compile(r"(?i)\bas a (?:decimal|fraction)|\b0 ?(?:-|and|to|et|à) ?1(?![.,]?\d)")
_UNCLEAR = re.compile(r"(?i)\bnot\b|decimal number|\b([\d.]{1,6}) for \1 ?%")
_OPERAND = re.compile(rf"(?<![\d.,])(?:{AMBIGUOUS}|[1-9]\d{{3,5}})(?![.,]?\d)")
_BARE_FORMULA = re.compile(rf"(?:{AMBIGUOUS}|[\d\s.*/+()-])*+")
_QUOTED = re.compile(r"""(?<!\w)['"“‘]([^'"“”‘’]{1,80})['"”’](?!\w)""")


class Mender:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._question, self._text = turn, turn.question, turn.said.lower()

    def mended(self, spec: ToolSpec, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: self._unjoined(spec, name, value) for name, value in given.items()}
        if spec not in self._turn.reads:  # what an effect does is never changed on a hunch
            return given
        return {name: self._of_a_read(spec, name, given) for name in given}

    def _unjoined(self, spec: ToolSpec, name: str, value: Any) -> Any:
        """Undo the model's joining of words, as in "blood_test" or "atlas-server"."""
        if not isinstance(value, str) or value.lower() in self._text:
            return value
        definition = exact_json.dumps(relevance.parameters(spec).get(name))
        is_defined = exact_json.dumps(value)[1:-1] in definition
        own, _, kind = value.rpartition("-")
        is_labelled = kind in words(f"{spec.name} {name}") and f"{own} {kind}" in self._text
        plain = own if own and is_labelled else value.replace("_", " ")
        return plain if plain.lower() in self._text and not is_defined else value

    def _of_a_read(self, spec: ToolSpec, name: str, given: dict[str, Any]) -> Any:
        value, part = given[name], relevance.parameters(spec).get(name, {})
        if isinstance(value, bool) or '"enum":' in exact_json.dumps(part):
            return value
        if isinstance(value, str):
            if name == relevance.formula_parameter(spec):
                return _OPERAND.sub(self._as_meant, value)
            if _takes_a_currency_code(name, part):
                return currencies.code_for(value) or value
            return self._as_quoted(self._without_its_year(value, given))
        evidence = self._turn.evidence
        if type(value) is int and evidence.unsourced_in({name: value}, spec.input_schema):
            return self._as_said(value)
        return self._to_scale(value, name, part) if isinstance(value, int | float) else value

    def _as_meant(self, operand: re.Match[str]) -> str:
        """Rewrite an operand such as 1,859 or 1859 as the number that the conversation means."""
        digits = re.sub(r"\D", "", operand[0])
        thousands, rest = digits[:-3], digits[-3:]
        if "," not in operand[0] and not re.search(rf"\b{thousands}[.,]{rest}\b", self._text):
            return operand[0]
        # Beside a currency or a decimal comma, only a fourth decimal makes a fraction plain.
        fraction = f"{thousands}.{rest}" + ("" if _BARE_FORMULA.fullmatch(operand.string) else "0")
        known = [x for x in (digits, fraction) if not self._turn.evidence.unsourced_in({"": x})]
        if len(known) == 2 and "," in operand[0]:  # as in "5% of 5,000"
            is_french = self._turn.evidence.user_notation == "comma" and rest != "000"
            return fraction if is_french else digits
        return known[0] if len(known) == 1 else operand[0]

    def _without_its_year(self, value: str, given: dict[str, Any]) -> str:
        """Shorten "Trade Act of 1974" to "Trade Act" when 1974 is also another argument."""
        found = re.fullmatch(r"(.+ [^\W\d]+) (?:of|de) (\d{4})", value)
        is_used_twice = found and int(found[2]) in given.values() and self._text.count(found[2]) < 2
        return found[1] if found and is_used_twice else value

    def _as_quoted(self, value: str) -> str:
        """Restore the user's quoted spelling, where the model has added a possessive."""
        plain = value.replace("'s", "")
        is_quoted = value.lower() not in self._text and plain in _QUOTED.findall(self._question)
        return plain if is_quoted else value

    def _as_said(self, value: int) -> int:
        """Correct 29 for "under 30", and a long number with a zero too many or too few."""
        if re.search(rf"{_BELOW} \W?{value + 1}\b", self._text):
            return value + 1
        numbers = relevance.numbers_in(self._question)
        near = [x for x in numbers if x >= _LONG and value in (x * 10, x / 10)]
        return int(near[0]) if len(near) == 1 else value

    def _to_scale(self, value: float, name: str, part: Schema) -> Any:
        """Write 5% as 5 or as 0.05, whichever the definition asks for. The model ignores that."""
        described, written = f"{name} {part.get('description', '')}", Decimal(repr(value))
        in_percent, as_a_share = _IN_PERCENT.search(described), _AS_A_SHARE.search(described)
        numbers = [x for x in mentions(self._question) if x.kind in ("number", "amount")]
        rates = {each.value for x in numbers if x.is_percent for each in x.readings}
        others = {each.value for x in numbers if not x.is_percent for each in x.readings}
        if bool(in_percent) == bool(as_a_share) or written in others or _UNCLEAR.search(described):
            return value
        if as_a_share:
            wanted = written / 100 if written in rates else written
        else:
            has_example = re.search(r"\.\d", described) or "maximum" in part
            is_off = written * 100 in rates and written not in rates and not has_example
            wanted = written * 100 if is_off else written
        return value if wanted == written else exact_json.loads(f"{wanted.normalize():f}")


def _takes_a_currency_code(name: str, part: Schema) -> bool:
    """Whether the parameter takes a currency code, which is assumed unless it speaks of names."""
    described = {*name_words(name), *words(part.get("description", ""))}
    has_own_way = described & {"name", "symbol", "euro", "dollar"}
    return "currency" in name_words(name) and not has_own_way
