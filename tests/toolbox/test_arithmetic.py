import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail import ToolError, tool
from handrail.toolbox import calculate, calculator


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("12.7% of €84,392", "10717.784"),
        ("156.50 * 1.20", "187.8"),
        ("156,50 × 1,20", "187.8"),
        ("0.1 + 0.2 =", "0.3"),
        ("12 400,50 EUR - 0,5", "12400"),
        ("1.234.567,89 + 1,234,567.89", "2469135.78"),
        ("0,125 * 8", "1"),
        ("12400 - 12%", "10912"),
        ("1.859 * 40", "74.36"),
        ("$1,250 * 4", "5000"),
        ("£1.859 * 40", "74.36"),
        ("$1,250 * 1.5", "1875"),
        ("1,000,000 / 2500", "400"),
        ("1.8590 * 40.5", "75.2895"),
        ("1.8590 € * 40 + 2.50 €", "76.86"),
        ("1234,567 + 1 000,125", "2234.692"),
        ("3.125% of 800", "25"),
        ("2 * 3 = €", "6"),
        ("12400 * (1 - 12%)", "10912"),
        ("100 * (10% + 5%)", "15"),
        ("2 + 3 * 4", "14"),
        ("-2 ** 2", "-4"),
        ("2 ^ 3 ^ 2", "512"),
        ("2 ** -1", "0.5"),
        ("1e3 / 8", "125"),
        ("1 / 3", "0.3333333333333333333333333333"),
        ("1 / 3 * 3", "1"),
        ("100 / 3 * 3 - 100", "0"),
        ("(100 - 20%) - 10%", "72"),
        ("-0 * 5", "0"),
        ("MAX(3, 5) - min(3,5)", "2"),
        ("sum(1,2,3) + sum([1.5,2.25]) + sum(4)", "13.75"),
        ("max(1,5; 1,25) + max(1,5, 1,25)", "3"),
        ("sum($1,250, $1,000,000.50)", "1001250.5"),
        ("min(-1,-2) * max((1,5),2)", "-4"),
        ("200 + max(5%,10%)", "220"),
        ("round(2.675, 2) + round(1234.565,2)", "1237.25"),
        ("round(2.5) - round(-0.5)", "4"),
        ("round(1 / 3 * 1.5)", "1"),
        ("round(1250, -2)", "1300"),
        ("round(sum(19,99; 5) * 1,2; 1)", "30"),
        ("99999999999999999999 * 99999999999999999999", str(99999999999999999999**2)),
    ],
)
def test_results_are_exact(expression, expected):
    assert calculator(expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("9**9**9", "too large"),
        ("1e999999999999999999999", "not defined|too large"),
        ("1 / 0", "by zero"),
        ("0 ** -1", "by zero"),
        ("(-8) ** 0.5", "not defined"),
        ("1,200 * 1,5", "ambiguous"),
        ("1,250% of 8", "ambiguous"),
        ("1,500 * 0,055", "ambiguous"),
        ("1.000.000 / 2.500", "ambiguous"),
        ("1000 * (1 + 5% + 2%)", "ambiguous"),
        ("17 % -5", "ambiguous"),
        ("0x10", "ambiguous"),
        ("sum(1,250)", "one number or several"),
        ("sum(1,250,2,500)", "one number or several"),
        ("sum(1,5 + 2,5)", "one number or several"),
        ("max(12,05)", "one number or several"),
        ("round(2,5)", "one number or several"),
        ("round(10/3,2)", "one number or several"),
        ("max(1,250, 3)", "Write 1250 or"),
        ("sum(200, 10%)", "mixes percentages"),
        ("round(12.5%)", "ambiguous"),
        ("round(1, 0.5)", "decimal places"),
        ("round(1, 2, 3)", "decimal places"),
        ("max()", "not understood"),
        ("max(" * 60 + "1" + ")" * 60, "nested"),
        ("1,2,3", "not a number"),
        ("10 % 3", "not understood"),
        ("2 3", "not understood"),
        ("€5 + $5", "currencies"),
        ("__import__('os')", "not understood"),
        ("(1 + 2", "missing"),
        ("", "ends too early"),
        ("(" * 200 + "1" + ")" * 200, "nested"),
        ("1+" * 600 + "1", "longer"),
    ],
    ids=lambda value: value[:20],
)
def test_what_has_no_one_answer_says_why(expression, message):
    with pytest.raises(ToolError, match=message):
        calculator(expression)


@pytest.mark.parametrize(
    "template",
    [
        *("2,375", "2,375 € * 8", "€2,375 * 8", "8 x 2,375 $", "-2,375 + 1", "2,375 * 1.125"),
        *("2,375 € * 1.2", "2,375 EUR * 8", "2,375 * 0,5", "12.5% de 2,375", "2,375% of 1.5"),
        *("2.375 € * 8", "€ 2.375 * 8", "2.375 eur * 1.19", "2.375 * 1,19", "10 % de 2.375"),
        *("2,375 * 40.5", "2,375 € * 40 + 2.50 €", "€2,375 * 40.5", "2.375 € * 12 + 2.50 €"),
        *("€2.375 * 1.2", "1,234.50 € + 2,375 €", "1,000,000 / 2,375", "5.5% of 2,375 €"),
        *("5.5% of 2,375", "5.5% of €80 + €2,375", "5.5% of €2,375 * 0,5"),
    ],
)
def test_a_number_with_two_readings_is_refused_with_two_spellings_that_work(template):
    with pytest.raises(ToolError, match=r"2[.,]375 is ambiguous.*Write 2375 or 2\.3750,"):
        calculator(template)
    whole, fraction = (calculator(re.sub("2[.,]375", x, template)) for x in ("2375", "2.3750"))
    assert whole != fraction


@given(
    st.sampled_from(["1,859", "1,859 €", "€1,859", "1,859 $", "1.859 €", "EUR 1.859", "1,859%"]),
    st.sampled_from("+-*/"),
    st.sampled_from(["40", "40.5", "0.125", "5.5%", "1,234.50", "1,000,000", "1 200.5", "1e3"]),
    st.booleans(),
)
def test_no_other_number_settles_a_doubt(number, sign, other, is_first):
    with pytest.raises(ToolError, match="859 is ambiguous"):
        calculator(f"{number} {sign} {other}" if is_first else f"{other} {sign} {number}")


def combined(parts):
    (left, a), sign, (right, b) = parts
    return f"({left} {sign} {right})", {"+": a + b, "-": a - b, "*": a * b}[sign]


@given(
    st.recursive(
        st.integers(-999, 999).map(lambda n: (str(Decimal(n) / 10), Decimal(n) / 10)),
        lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(combined),
        max_leaves=6,
    )
)
def test_it_agrees_with_decimal(case):
    assert Decimal(calculator(case[0])) == case[1]


@given(
    st.sampled_from([min, max, sum]),
    st.lists(st.decimals(-2000, 2000, places=2) | st.integers(0, 999), min_size=2, max_size=5),
    st.sampled_from([", ", "; ", ","]),
)
def test_a_function_gives_the_right_result_or_doubts_a_bare_comma(function, values, separator):
    try:
        result = calculator(f"{function.__name__}({separator.join(map(str, values))})")
        assert Decimal(result) == function(values)
    except ToolError as error:
        assert separator == "," and "ambiguous" in str(error)


@given(st.lists(st.sampled_from([*"0123456789.,;+-*/^()% e€x²٣", "max(", "round("])).map("".join))
def test_any_text_gives_a_number_or_a_reason(text):
    try:
        assert Decimal(calculator(text)).is_finite()
    except ToolError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize("each", [calculator, calculate])
def test_a_call_that_waits_from_before_the_functions_is_still_for_this_tool(each):
    def earlier(expression: str) -> str:
        """Calculate a sum, product or percentage exactly.

        Use it for all arithmetic, however easy. Do not use it for dates or to convert currencies, and
        look figures up before you calculate with them. Returns the result as a decimal number.
        Division by zero, or a number that can be read in two ways, is an error.

        Args:
            expression: Numbers with + - * / ** ( ) and %.
        """  # noqa: E501

    assert each.has_fingerprint(
        tool(effect="read", trusted=True)(earlier).alias(each.name).fingerprint
    )
