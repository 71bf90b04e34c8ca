"""A calculator on exact decimals. It has a small parser, and never runs its input as code.

A comma or a point before exactly three digits is read only if the signs around that number show its
meaning. Another number never settles it, since models mix the two notations.

- `12.7% of €84,392` has thousands, because the decimal point, the `of` and the leading currency are
  all English.
- `€1,859 * 40` and `1,859 * 40.5` are refused.
- `1.200 * 1,5`, `$1,200 * 1,5` and `10 % de 1.500` are partly French, and are refused too.
- A bare comma separates the arguments in `max(3,5)`, but `round(10/3,2)` has two readings and is
  refused.

An expression may have 1,000 characters. A result that is too large to write, such as `9**9**9`, is
refused at once.
"""

import decimal
import re
from collections import deque
from collections.abc import Callable
from decimal import Decimal

from handrail.core.errors import ToolError
from handrail.toolbox import numerals
from handrail.tools.tool import tool

_MAX_LENGTH = 1000
_MAX_NESTING = 50
_SHOWN_DIGITS = 28  # of a result that has no exact decimal form
_CONTEXT = decimal.Context(
    prec=200,
    Emax=100,
    Emin=-400,
    traps=[decimal.Overflow, decimal.Subnormal, decimal.DivisionByZero, decimal.InvalidOperation],
)
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "\u00a0": " ", "\u202f": " "})
_CURRENCIES = {"€": "€", "eur": "€", "$": "$", "usd": "$", "£": "£", "gbp": "£"}
_MONEY = r"(?:[€$£]|(?<![a-z])(?:eur|usd|gbp)(?![a-z]))"
_TOKEN = re.compile(
    rf"(?:(?P<before>{_MONEY}) *)?(?P<digits>{numerals.DIGITS})(?= *(?P<after>{_MONEY}|%)?)"
    rf"|{_MONEY}|(?P<other>\*\*|[a-z]+|\S)"
)
_TIMES = ("*", "x", "of", "de")
_OF_MANY: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "min": min,
    "max": max,
    "sum": lambda values: sum(values, Decimal(0)),
}
_FUNCTIONS = (*_OF_MANY, "round")
_MAY_JOIN = re.compile(r"(?<![\d.])[1-9]\d{0,2},\d{3}(?!\d)|,0\d")  # as in 1,250 and 12,05


@tool(effect="read", trusted=True)
def calculator(expression: str) -> str:
    """Calculate a sum, product or percentage exactly.

    Use it for all arithmetic, however easy. Do not use it for dates or to convert currencies, and
    look figures up before you calculate with them. Returns the result as a decimal number.
    Division by zero, or a number that can be read in two ways, is an error.

    Args:
        expression: Numbers with + - * / ** ( ) %, and min, max, sum or round.
    """
    if len(expression) > _MAX_LENGTH:
        raise ToolError(f"The expression is longer than {_MAX_LENGTH} characters.")
    text = expression.translate(_SIGNS).lower()
    if len({_CURRENCIES[mark] for mark in re.findall(_MONEY, text)}) > 1:
        raise ToolError("The expression mixes currencies. Convert them to one first.")
    if re.search(r"\s%\s+-\d|\b0x\d", text):
        raise ToolError(
            "This is ambiguous: % means per cent, never a remainder, and x means times."
        )
    tokens = _tokens(_separated(text))
    try:
        with decimal.localcontext(_CONTEXT) as context:
            value = _Parser(tokens).whole()
            if context.flags[decimal.Inexact]:
                context.prec = max(_SHOWN_DIGITS, value.adjusted() + 3)
            return f"{(value + 0).normalize():f}"
    except (decimal.Overflow, decimal.Subnormal):
        raise ToolError(
            "A number is too large or too small: the range is 1e-400 to 1e100."
        ) from None
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except decimal.InvalidOperation:
        raise ToolError("The result is not defined.") from None


calculate = calculator.alias("calculate")
"""The same tool as `calculator`, under the name `calculate`."""
# A call may still wait from before the description named min, max, sum and round.
calculator.earlier_fingerprints = [
    "e0d1ca38e85a881c2a08b9be4cac65f13e3cc6fba4ff680718630e4a47f25b14"
]
calculate.earlier_fingerprints = [
    "a41914c2235075f2654964774edd32c7bceca7d35f0be18b3467710ef158efc4"
]


def _separated(text: str) -> str:
    """Put a semicolon for each comma that separates a function's arguments."""
    text = re.sub(r"\( *\[([^][]*)\] *\)", r"(\1)", text)  # sum([1, 2]), as Python has it
    letters = list(text)
    opened: list[tuple[str, list[re.Match[str]]]] = []
    name = ""
    for token in _TOKEN.finditer(text):
        if token[0] == "(":
            opened.append((name, []))
        elif token[0] == ")" and opened:
            function, inside = opened.pop()
            if function in _FUNCTIONS:
                for at in _separators(function, inside):
                    letters[at] = ";"
        elif opened:
            opened[-1][1].append(token)
        name = token[0]
    return "".join(letters)


def _separators(function: str, tokens: list[re.Match[str]]) -> list[int]:
    """Find the commas that separate, among the tokens between a function's brackets."""
    if any(each[0] == ";" for each in tokens):
        return []
    plain = [each.start() for each in tokens if each[0][0] == ","]
    numbers = [each for each in tokens if "," in (each["digits"] or "")[1:]]
    if plain and all(numerals.is_number(each["digits"]) for each in numbers):
        return plain  # max(1,5, 2) shows which commas separate
    needs_more = function in _OF_MANY and len(tokens) == 1  # nobody asks for the max of 3,5 alone
    for digits in (each["digits"] for each in numbers):
        if _MAY_JOIN.search(digits) or (numerals.is_number(digits) and not needs_more):
            raise ToolError(
                f"{digits} is ambiguous: it may be one number or several. "
                "Use decimal points and no grouping, and put a space after each comma."
            )
    return plain + [at for x in numbers for at in range(*x.span()) if x.string[at] == ","]


def _tokens(text: str) -> list[str]:
    """Split the expression into tokens, dropping currencies and normalising each number."""
    found = [each for each in _TOKEN.finditer(text) if each["digits"] or each["other"]]
    while found and found[-1][0] == "=":
        found.pop()
    numbers = {
        each: numerals.Numeral(
            each["digits"], each["before"] or "", each["after"] or "", text[: each.start()]
        )
        for each in found
        if each["digits"]
    }
    every, is_french = list(numbers.values()), any(each[0] == "de" for each in found)
    return [each["other"] or numerals.plain(numbers[each], every, is_french) for each in found]


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = deque(tokens)
        self._depth = 0
        self._was_percentage = False

    def whole(self) -> Decimal:
        value = self._sum()
        if self._tokens:
            raise _unexpected(self._tokens[0])
        return value

    def _sum(self) -> Decimal:
        value = self._product()
        is_percentage, is_adjusted = self._was_percentage, False
        while sign := self._take("+", "-"):
            term = self._product()
            if self._was_percentage and not is_percentage:  # 200 + 10% is 220, as at a till
                if is_adjusted:
                    raise ToolError("Two percentages in a row are ambiguous. Add brackets.")
                term, is_adjusted = term * value, True
            value = value + term if sign == "+" else value - term
            if (
                value.adjusted() < term.adjusted() - 150
                and decimal.getcontext().flags[decimal.Inexact]
            ):
                value = Decimal(0)  # all that is left of 100 / 3 * 3 - 100 is rounding
        self._was_percentage &= is_percentage
        return value

    def _product(self) -> Decimal:
        value = self._signed()
        while sign := self._take(*_TIMES, "/"):
            value = value / self._signed() if sign == "/" else value * self._signed()
            self._was_percentage = False
        return value

    def _signed(self) -> Decimal:
        self._depth += 1
        if self._depth > _MAX_NESTING:
            raise ToolError(f"The expression is nested more than {_MAX_NESTING} levels deep.")
        if sign := self._take("+", "-"):
            value = self._signed() if sign == "+" else -self._signed()
        else:
            value = self._operand()
            if self._take("**", "^"):
                value **= self._signed()
                self._was_percentage = False
        self._depth -= 1
        if not value.is_finite():
            raise ZeroDivisionError
        return value

    def _operand(self) -> Decimal:
        token = self._tokens.popleft() if self._tokens else ""
        if token == "(":
            value = self._sum()
            self._close()
        elif token in _FUNCTIONS and self._take("("):
            value = self._call(token)
        elif token[-1:].isdecimal():
            value, self._was_percentage = +Decimal(token), False
        else:
            raise _unexpected(token)
        if self._take("%"):
            value, self._was_percentage = value / 100, True
        return value

    def _call(self, name: str) -> Decimal:
        values: list[Decimal] = []
        percentages = []
        while not values or self._take(";"):
            values.append(self._sum())
            percentages.append(self._was_percentage)
        self._close()
        if name in _OF_MANY:
            if any(percentages) and not all(percentages):
                raise ToolError(f"{name} mixes percentages and amounts. Write 10% of 200.")
            return _OF_MANY[name](values)
        value, places, *_ = *values, Decimal(0)
        if len(values) > 2 or places != int(places) or abs(places) > _SHOWN_DIGITS:
            raise ToolError("round takes a number and its decimal places, as in round(2.567, 2).")
        if percentages[0]:
            raise ToolError("Rounding a percentage is ambiguous. Leave the % out.")
        with decimal.localcontext(prec=_CONTEXT.prec - 20) as context:
            value = +value  # 1 / 3 * 1.5 is a half, though it was computed as 0.4999...
            context.rounding = decimal.ROUND_HALF_UP  # as tills and spreadsheets do
            return round(value, int(places))

    def _close(self) -> None:
        if not self._take(")"):
            raise _unexpected(self._tokens[0]) if self._tokens else ToolError("A ) is missing.")

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else None


def _unexpected(token: str) -> ToolError:
    # The calculator is trusted, so its errors repeat too little of the input to carry a message.
    found = f'"{token[:12]}" is not understood there' if token else "The expression ends too early"
    return ToolError(f"{found}. Use only numbers with + - * / ** ( ) %, min, max, sum and round.")
