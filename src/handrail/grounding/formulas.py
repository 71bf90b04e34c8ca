"""The arithmetic that an answer writes out, such as "2 nights x $50 = $100"."""

import ast
import decimal
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from handrail.grounding.mentions import Mention

_OPERATIONS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_SIGNS = {"x": "*", "×": "*", "times": "*", "fois": "*", "÷": "/", "−": "-", "–": "-"}
_SIGNS |= {"plus": "+", "minus": "-", "moins": "-"}
_REMARK = re.compile(r"\([^()]*\)|\*\*|/(?=[^\W\d])")  # "(return)", bold, and the "/" of "€/kg"
_SIGN = re.compile(r"[+*/×÷()]|(?<![^\W\d])[-−–]|\b(?:x|times|fois|plus|minus|moins)\b")
_EQUALS = re.compile(r"[=≈][\s*_`]*$|\b(?:is|equals|makes|gives|font|soit) [*_`]*$")
_OPENS = re.compile(r"[^\d\n=(.;]{0,20}([(=])")
_BREAK = re.compile(r"[\n=≈:;|]|[.,!?]\s")
_BEYOND = re.compile(r"[√^²³]|[^\W\dx]\(")  # roots, powers and functions
_MAX_OPERANDS = 30


class Formula(NamedTuple):
    operands: list[Mention]
    text: str
    value: Decimal
    is_whole: bool
    """Nothing was left out in reading it, so an outcome that differs is wrong."""


def written_for(at: int, found: Sequence[Mention], text: str) -> list[Formula]:
    """Return the formulas that the text may equate with its figure number `at`, longest first.

    In "Item 12 - 3 x 5 = 15" the dash is no minus, so the shorter readings are also given.
    """
    claim = found[at]

    def gap(after: int) -> str:
        start = found[after].end if after >= 0 else 0
        between = text[start : found[after + 1].start if after + 1 < len(found) else len(text)]
        return " * " if between in (" of ", " de ") and found[after].is_percent else between

    if at + 1 < len(found) and not _BREAK.search(gap(at)) and _signs(gap(at)).strip("()"):
        return []  # it is an operand
    read: list[Formula | None] = []
    if at > 1 and (equals := _EQUALS.search(gap(at - 1)[-40:])) and "\n" not in gap(at - 1):
        for first in range(at - 2, max(-1, at - _MAX_OPERANDS), -1):
            if not _joins(gap(first)):
                break
            *earlier, lead = _BREAK.split(gap(first - 1))
            is_whole = (
                bool(earlier or not first) and equals[0][0] == "=" and not _BEYOND.search(lead)
            )
            gaps = [*map(gap, range(first, at - 1)), equals.string[: equals.start()]]
            read.insert(0, _formula(claim, lead, found[first:at], gaps, is_whole))
    elif at + 2 < len(found) and (opens := _OPENS.match(text, claim.end, found[at + 1].start)):
        last = at + 1
        while last + 1 < len(found) and last - at < _MAX_OPERANDS and _joins(gap(last)):
            last += 1
        gaps = [*map(gap, range(at + 1, last)), _BREAK.split(gap(last))[0]]
        rest = _BREAK.search(gap(last))
        if not (rest and rest[0] in "=≈"):  # else the formula has an outcome of its own
            lead = text[opens.start(1) : found[at + 1].start]
            # In brackets, "10 - 20" is more often a range, and "3/4" a score.
            is_sum = opens[1] == "=" or bool({"+", "*"} & set(_signs("".join(gaps))))
            is_whole = is_sum and bool(rest or last + 1 == len(found) or ")" in gaps[-1])
            is_whole &= not re.search(r"[^\W\d]|[√^]", lead)
            read.append(_formula(claim, lead, found[at + 1 : last + 1], gaps, is_whole))
    return [each for each in read if each]


def shown(mention: Mention) -> str:
    return plain(mention.values[0]) + "%" * mention.is_percent


def plain(value: Decimal) -> str:
    """Write a value with at most four decimals, unless it is smaller than that."""
    return f"{value:.4f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value.normalize():.4g}"


def _signs(gap: str) -> str:
    return "".join(_SIGNS.get(sign, sign) for sign in _SIGN.findall(_REMARK.sub(" ", gap)))


def _joins(gap: str) -> bool:
    return len(gap) < 60 and not _BREAK.search(gap) and len(_signs(gap).strip("()")) == 1


def _formula(
    claim: Mention, lead: str, operands: Sequence[Mention], gaps: list[str], is_whole: bool
) -> Formula | None:
    if len(operands) < 2 or any(each.kind not in ("number", "amount") for each in operands):
        return None
    signs = [_signs(gap) for gap in gaps]
    is_whole &= not signs[-1].strip("()") and not any(map(_BEYOND.search, gaps))
    opening, signs[-1] = "(" * _signs(lead).count("("), ")" * signs[-1].count(")")
    unclosed = (opening + "".join(signs)).count("(") - "".join(signs).count(")")
    opening, signs[-1] = opening[max(0, unclosed) :], signs[-1][max(0, -unclosed) :]
    code = opening + "".join(f"{at}{sign}" for at, sign in enumerate(signs))
    try:
        tree = ast.parse(code, mode="eval").body
        value = _value(tree, operands)
    except (SyntaxError, ValueError, decimal.DecimalException):
        return None
    if claim.is_percent and not any(x.values[0] == 100 and not x.unit for x in operands):
        value *= 100
    text = re.sub(r"\d+", lambda x: shown(operands[int(x[0])]), ast.unparse(tree))
    return Formula(list(operands), text, value, is_whole) if value.is_finite() else None


def _value(node: ast.expr, operands: Sequence[Mention]) -> Decimal:
    match node:
        case ast.Constant(value=int(at)):
            return operands[at].values[0] / (100 if operands[at].is_percent else 1)
        case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(left, operands), _value(right, operands))
    raise ValueError("not arithmetic")
