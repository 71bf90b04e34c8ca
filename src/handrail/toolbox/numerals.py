"""Reading the numbers in a calculator's expression. An ambiguous number is an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from handrail.core.errors import ToolError

DIGITS = r"(?:\d|[.,]\d)(?:\d|[.,]\d| \d{3}(?!\d))*(?:e[-+]?\d+)?"
_POINT_STYLE = re.compile(r"(\d*|[1-9]\d{0,2}(([, ])\d{3})(\3\d{3})*)(\.\d+)?(e[-+]?\d+)?")
_COMMA_STYLE = re.compile(r"(\d*|[1-9]\d{0,2}(([. ])\d{3})(\3\d{3})*)(,\d+)?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3}|,\d{3}(?:e[-+]?\d+)?)")
_ENGLISH_SHARE = re.compile(r"\.\d+ *% *of *$")


@dataclass(frozen=True)
class Numeral:
    digits: str
    before: str
    """The currency in front of it, if there is one."""
    after: str
    """The currency or the per cent sign behind it, if there is one."""
    preceding: str
    """The part of the expression that comes before the number and its currency."""

    @property
    def has_decimal_comma(self) -> bool:
        """Whether the digits can be read only with a decimal comma."""
        is_point, is_comma = (bool(x.fullmatch(self.digits)) for x in (_POINT_STYLE, _COMMA_STYLE))
        return is_comma and not is_point


def is_number(digits: str) -> bool:
    """Whether the digits can be read as one number, in either notation."""
    return bool(_POINT_STYLE.fullmatch(digits) or _COMMA_STYLE.fullmatch(digits))


def plain(number: Numeral, others: Sequence[Numeral], is_french: bool) -> str:
    """Return the number with a decimal point and no grouping."""
    digits = number.digits
    # Models mix the notations, and copy 1,859 from a question beside a 40.5 of their own.
    # Another number can therefore raise a doubt, but can never settle one.
    is_doubted = is_french or any(each.has_decimal_comma for each in others)
    if _AMBIGUOUS.fullmatch(digits) and (is_doubted or not _is_english(number)):
        # With a fourth decimal, the fraction cannot be taken for a group of thousands.
        whole, fraction = re.sub("[.,]", "", digits), re.sub(r"[.,](\d{3})", r".\g<1>0", digits)
        raise ToolError(
            f"{digits} is ambiguous: its mark may group thousands or begin the decimals. "
            f"Write {whole} or {fraction}, whichever is meant."
        )
    if _POINT_STYLE.fullmatch(digits):
        return re.sub("[, ]", "", digits)
    if _COMMA_STYLE.fullmatch(digits):
        return re.sub("[. ]", "", digits).replace(",", ".")
    raise ToolError(f"{digits} is not a number. Use a decimal point, and no grouping.")


def _is_english(number: Numeral) -> bool:
    """Whether the signs around 1,859 or 1.859 show that it is written as English writes it."""
    if number.before in ("$", "£"):
        return True
    if "," in number.digits:  # as in 12.7% of €84,392
        return bool(number.before and _ENGLISH_SHARE.search(number.preceding))
    return not number.before and number.after in ("", "%")  # the calculator's own notation
