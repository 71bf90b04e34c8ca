"""Reading the numbers in a calculator's expression. An ambiguous number is an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from handrail.core.errors import ToolError

DIGITS = r"(?:\d|[.,]\d)(?:\d|[.,]\d| \d{3}(?!\d))*(?:e[-+]?\d+)?"
_POINT_STYLE = re.compile(r"(\d*|[1-9]\d{0,2}(([, ])\d{3})(\3\d{3})*)(\.\d+)?(e[-+]?\d+)?")
_COMMA_STYLE = re.compile(r"(\d*|[1-9]\d{0,2}(([. ])\d{3})(\3\d{3})*)(,\d+)?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3}|,\d{3}(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Numeral:
    digits: str
    before: str
    """The currency in front of it, if there is one."""
    after: str
    """The currency or the per cent sign behind it, if there is one."""

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that its writer uses, if the digits leave no doubt."""
        is_point, is_comma = (bool(x.fullmatch(self.digits)) for x in (_POINT_STYLE, _COMMA_STYLE))
        if is_point == is_comma or _AMBIGUOUS.fullmatch(self.digits):
            return None
        return "." if is_point else ","

    @property
    def ends_in_currency(self) -> bool:
        return self.after not in ("", "%")


def plain(number: Numeral, others: Sequence[Numeral], is_french: bool) -> str:
    """Return the number with a decimal point and no grouping."""
    digits = number.digits
    if _AMBIGUOUS.fullmatch(digits) and (is_french or not _has_decimal_point(number, others)):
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


def _has_decimal_point(number: Numeral, others: Sequence[Numeral]) -> bool:
    """Whether the expression shows that 1,859 or 1.859 is written as English writes it."""
    # A decimal comma elsewhere settles nothing: a model copies 12,400 from a result beside 0,12.
    if any(each.decimal_mark == "," for each in others):
        return False
    if number.before in ("$", "£"):
        return True
    if number.after == "%":
        return "." in number.digits
    if number.ends_in_currency:  # copied as someone wrote it, unlike the model's own factors
        return any(each.ends_in_currency and each.decimal_mark for each in others)
    is_plain_decimal = "." in number.digits and not number.before
    return is_plain_decimal or any(each.decimal_mark for each in others)
