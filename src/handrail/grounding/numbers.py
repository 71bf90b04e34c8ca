"""Numbers in digits as many languages write them, and in English or French words."""

import contextlib
import functools
import re
from decimal import Decimal
from typing import NamedTuple

from handrail.text.words import words

SPACES = " \u00a0\u202f\u2009"
DIGITS = (
    rf"(?:[1-9]\d{{0,2}}(?:[{SPACES}'’]\d{{3}}(?!\d)){{1,12}}(?:[.,]\d+)?|\d+(?:[.,]\d+){{0,12}}|\.\d+)"
    r"(?:[eE][-+]?\d{1,3}(?!\w))?"
)
SCALES = {
    **dict.fromkeys(["k", "thousand", "mille"], 3),
    **dict.fromkeys(["m", "mn", "million", "millions"], 6),
    **dict.fromkeys(["mio", "millionen", "millón", "millones", "milione", "milioni"], 6),
    **dict.fromkeys(["mrd", "milliarde", "milliarden", "miliardo", "miliardi"], 9),
    **dict.fromkeys(["b", "bn", "md", "mds", "billion", "milliard", "milliards"], 9),
    "trillion": 12,
}
_MAX_LENGTH = 200
# One locale for each way to group digits. Spaces and apostrophes are taken out beforehand.
_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
_UNITS = (
    "zero, one un une, two deux, three trois, four quatre, five cinq, six, seven sept, eight huit, "
    "nine neuf, ten dix, eleven onze, twelve douze, thirteen treize, fourteen quatorze, "
    "fifteen quinze, sixteen seize, seventeen, eighteen, nineteen"
)
_TENS = (
    "twenty vingt vingts, thirty trente, forty quarante, fifty cinquante, sixty soixante, "
    "seventy septante, eighty, ninety nonante"
)
_VALUES = {
    **{word: value for value, names in enumerate(_UNITS.split(",")) for word in names.split()},
    **{word: 20 + 10 * at for at, names in enumerate(_TENS.split(",")) for word in names.split()},
    **dict.fromkeys(["hundred", "cent", "cents"], 100),
    **{word: 10**power for word, power in SCALES.items() if len(word) > 3},
}
_WORD = rf"(?:{'|'.join(sorted(_VALUES, key=len, reverse=True))})\b"
SPELLED = rf"(?i:\b{_WORD}(?:[- ](?:(?:and|et)[- ](?<=\w[- ]))?{_WORD}){{0,12}})"


class Reading(NamedTuple):
    value: Decimal
    step: Decimal
    """The place value of the last digit, such as 0.01 for 12.40."""


def readings(digits: str) -> list[Reading]:
    """Read the digits with a decimal point, then with a decimal comma. 1,234 fits both."""
    text, _, power = re.sub(f"[{SPACES}'’]", "", digits).lower().partition("e")
    found = {}
    for mark in _LOCALES if len(text) < _MAX_LENGTH else ():
        if _is_written_with(mark, text):
            exponent = int(power or 0) - len(text.partition(mark)[2])
            value = Decimal(f"{re.sub('[.,]', '', text)}e{exponent}")
            found[mark] = Reading(value, Decimal(f"1e{exponent}"))
    has_groups = text != digits.lower().partition("e")[0]
    if len(found) == 2 and has_groups:
        return [found["," if "," in text else "."]]
    return list(dict.fromkeys(found.values()))


@functools.lru_cache(maxsize=1024)
def _is_written_with(mark: str, text: str) -> bool:
    """Whether the digits are one well-formed number, if `mark` is the decimal mark."""
    whole, _, part = text.partition(mark)
    if part and not part.isdecimal():
        return False
    if whole.isdecimal() or not whole:
        return True
    if not re.fullmatch(r"[1-9].*[.,]\d{3}", whole):
        return False
    from babel.numbers import parse_decimal  # slow to load, and only grouped digits need it

    for locale in _LOCALES[mark]:
        with contextlib.suppress(ValueError, ArithmeticError):
            parse_decimal(whole, locale, strict=True)
            return True
    return False


def spelled(text: str) -> list[int]:
    """Return the numbers that the words spell. "Two and three" spells two of them."""
    found, total, group, last = [], 0, 0, 0
    for word in (word for word in words(text) if word in _VALUES):
        value = _VALUES[word]
        if value == 20 and last == 4:  # quatre-vingts
            group += 76
        elif value == 100:
            group = (group or 1) * 100
        elif value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif 0 < last < 100 and (last % 10 or value >= min(last, 20)):
            found.append(total + group)
            total, group = 0, value
        else:
            group += value
        last = value
    return [*found, total + group]
