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
_MAX_OPERANDS = 30


class Formula(NamedTuple):
    operands: list[Mention]
    text: str
    value: Decimal


def written_for(at: int, found: Sequence[Mention], text: str) -> Formula | None:
    """Return the formula that the text equates with its figure number `at`, if there is one."""
    claim = found[at]

    def gap(after: int) -> str:
        start = found[after].end if after >= 0 else 0
        return text[start : found[after + 1].start if after + 1 < len(found) else len(text)]

    goes_on = at + 1 < len(found) and _signs(_BREAK.split(gap(at))[0]).strip("() ")
    if goes_on and not _BREAK.search(gap(at)):
        return None
    if at > 1 and (equals := _EQUALS.search(gap(at - 1)[-40:])) and "\n" not in gap(at - 1):
        first = at - 1
        while first and at - first < _MAX_OPERANDS and _joins(gap(first - 1)):
            first -= 1
        opening = "(" * _signs(_BREAK.split(gap(first - 1))[-1]).count("(")
        gaps = [*map(gap, range(first, at - 1)), equals.string[: equals.start()]]
        return _formula(opening, found[first:at], gaps)
    if at + 2 < len(found) and (opens := _OPENS.match(text, claim.end, found[at + 1].start)):
        last = at + 1
        while last + 1 < len(found) and last - at < _MAX_OPERANDS and _joins(gap(last)):
            last += 1
        rest = _BREAK.search(gap(last))
        if not (rest and rest[0] in "=≈"):  # else the formula has an outcome of its own
            opening = "(" * text.count("(", opens.start(1), found[at + 1].start)
            gaps = [*map(gap, range(at + 1, last)), _BREAK.split(gap(last))[0]]
            return _formula(opening, found[at + 1 : last + 1], gaps)
    return None


def shown(mention: Mention) -> str:
    return plain(mention.values[0]) + "%" * mention.is_percent


def plain(value: Decimal) -> str:
    """Write a value with at most four decimals, unless it is smaller than that."""
    return f"{value:.4f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value.normalize():.4g}"


def _signs(gap: str) -> str:
    return "".join(_SIGNS.get(sign, sign) for sign in _SIGN.findall(_REMARK.sub(" ", gap)))


def _joins(gap: str) -> bool:
    return len(gap) < 60 and not _BREAK.search(gap) and len(_signs(gap).strip("()")) == 1


def _formula(opening: str, operands: Sequence[Mention], gaps: list[str]) -> Formula | None:
    if len(operands) < 2 or any(each.kind not in ("number", "amount") for each in operands):
        return None
    signs = [re.sub(r"[-+*/]", r" \g<0> ", _signs(gap)) for gap in gaps]
    signs[-1] = ")" * signs[-1].count(")")
    missing = (opening + "".join(signs)).count("(") - "".join(signs).count(")")
    opening, signs[-1] = opening[max(0, missing) :], signs[-1][max(0, -missing) :]
    code = opening + "".join(f"{at}{sign}" for at, sign in enumerate(signs))
    try:
        tree = ast.parse(code, mode="eval").body
        value = _value(tree, operands)
    except (SyntaxError, ValueError, decimal.DecimalException):
        return None
    return Formula(
        list(operands),
        re.sub(r"\d+", lambda x: shown(operands[int(x[0])]), ast.unparse(tree)),
        value,
    )


def _value(node: ast.expr, operands: Sequence[Mention]) -> Decimal:
    match node:
        case ast.Constant(value=int(at)):
            return operands[at].values[0] / (100 if operands[at].is_percent else 1)
        case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(left, operands), _value(right, operands))
    raise ValueError("not arithmetic")
