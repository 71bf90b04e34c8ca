"""Whether 1,859 and 1.859 are fractions or thousands, going by the text around them."""

import re
from typing import Literal, NamedTuple

from handrail.grounding.numbers import SPACES, Reading
from handrail.text.words import ENGLISH_FILLERS, FRENCH_FILLERS, is_french, words

Notation = Literal["point", "comma", "unknown"]
"""The decimal mark that a text uses."""

AMBIGUOUS = r"[1-9]\d{0,2}[.,]\d{3}"
_SHOWN: dict[Notation, re.Pattern[str]] = {
    "point": re.compile(r"\d,\d{3}(?:,\d{3}|\.\d)"),
    "comma": re.compile(rf"\d,\d\d?[{SPACES}]?[€%]|\d[.{SPACES}]\d{{3}},\d"),
}
_SIGN_BEHIND = re.compile(rf"\d[{SPACES}]?[€$£](?!\d)")
# Names such as "Le Havre", codes such as "EST" and units such as "m" only look like French.
_NO_LANGUAGE = re.compile(r"\b(?:(?i:(?:d[eu]|des|l[ae]|les) ){1,2}[A-Z]\w*|[A-Z]+\b|\w\b(?!['’]))")
_ALSO_FOREIGN = {"am", "an", "as", "but", "do", "in", "on", "or", "so", "was", "will"}
_ENGLISH = ENGLISH_FILLERS - FRENCH_FILLERS - _ALSO_FOREIGN | {"has", "have"}
# Common words of German, Spanish, Italian, Portuguese and Dutch, which use a decimal comma.
_COMMA_WORDS = frozenset(
    """der das und ist sind ein eine von fur mit nicht wie viel betragt betragen kostet hat el los
    las es una por para con del que cuanto cuesta debe tiene di che gli della sono quanto costa
    uma em nao het een van zijn voor hoeveel""".split()  # noqa: SIM905
)
_SAMPLE = 2000


class Ambiguous(NamedTuple):
    """A number such as 1,859 or 1.859."""

    fraction: Reading
    thousands: Reading
    digits: str
    before: str
    """The currency in front of it, if there is one."""
    after: str
    """The currency behind it, if there is one."""

    def stated(self, notation: Notation) -> list[Reading]:
        """Return what the writer meant, or both readings if the text does not show which."""
        has_comma, has_sign_behind = "," in self.digits, self.after in ("€", "$", "£")
        if notation == "point" or self.before in ("$", "£"):
            return [self.thousands if has_comma else self.fraction]
        if has_comma and notation == "comma":
            return [self.fraction]
        if has_comma:
            return self._either(has_sign_behind, self._is_round_amount)
        # Programs write a decimal point in any language, but people also group amounts with it.
        may_group = bool(self.before or self.after) or self.digits.endswith("0")
        if not may_group or (notation == "unknown" and not has_sign_behind):
            return [self.fraction]
        return self._either(False, self._is_round_amount)

    def claimed(self, notation: Notation) -> list[Reading]:
        """Return what an answer may mean by the number. In French, models mix both notations."""
        if notation == "point" or self.before in ("$", "£"):
            return self.stated(notation)
        is_french_decimal = notation == "comma" and "," in self.digits
        return self._either(is_french_decimal and not self._is_round_amount, self._is_round_amount)

    @property
    def _is_round_amount(self) -> bool:
        """An amount such as €12.400 is thousands: few would write 12.40 with three decimals."""
        return bool(self.before or self.after) and self.digits.endswith("0")

    def _either(self, is_fraction: bool, is_thousands: bool) -> list[Reading]:
        if is_fraction == is_thousands:
            return [self.fraction, self.thousands]
        return [self.fraction if is_fraction else self.thousands]


def notation_of(text: str, usual: Notation | None = None) -> Notation | None:
    """Infer the notation from the text's language and numbers, or fall back on `usual`."""
    shown = {notation for notation, pattern in _SHOWN.items() if pattern.search(text)}
    prose = _NO_LANGUAGE.sub("", text[:_SAMPLE])
    said = set(words(prose))
    if is_french(prose) or len(said & _COMMA_WORDS) > max(1, len(said & _ENGLISH)):
        shown.add("comma")
    elif said & _ENGLISH:
        shown.add("point")
    if shown:
        return shown.pop() if len(shown) == 1 else "unknown"
    return usual or ("comma" if _SIGN_BEHIND.search(text) else None)
