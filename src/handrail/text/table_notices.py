"""What the table tool says to a model. A small model reads slowly, so every sentence is short."""

from collections.abc import Sequence

# The definition

PARAMETERS = {
    "where": "Conditions that rows must all meet.",
    "column": "What to test.",
    "operator": "How to test it.",
    "value": "What to compare with. A date is YYYY-MM-DD, YYYY-MM or YYYY.",
    "sort_by": "What to rank by.",
    "order": "Which end of the ranking comes first.",
    "sum": "What to total and average, over all matching rows.",
    "group_by": "Gives a count, and the sum, for each value of this.",
    "limit": "The most rows to show.",
}


def description(subject: str, columns: Sequence[str], is_confined: bool) -> str:
    whose = "the user's own" if is_confined else "all our"
    return (
        f"List, filter, rank, count or total {whose} {subject}, by {', '.join(columns)}.\n\n"
        "Use it for questions about many rows: which, how many, the most, the total. Do not use "
        "it to look one up by name. With no arguments it lists them. Returns how many matched, "
        "with rows or totals; null means not recorded."
    )


# Errors

NOBODY = "This table shows each person only their own rows, and it is not known whose to show."
ORDER_NEEDS_SORT = "Give sort_by with order."
GROUP_ORDER = "Groups are sorted by what is summed or grouped by. For their count, omit sort_by."
TWO_CURRENCIES = "These amounts have separate currencies. Group by another column."
TOO_MANY_CURRENCIES = "The currency column holds too many different values to be currencies."
_WANTED = {
    "number": "a plain number, with no unit or thousands mark",
    "date": "a date: YYYY-MM-DD, YYYY-MM or YYYY",
    "boolean": "true or false",
}


def no_column(exposed: Sequence[str]) -> str:
    if exposed:
        return f"The table has no column {exposed[0]}."
    return "The table lacks a column that this tool needs. The log names it."


def needs_value(column: str, op: str) -> str:
    return f"The condition {column} {op} needs a value."


def wrong_value(column: str, kind: str) -> str:
    return f"Compare {column} with {_WANTED[kind]}."


def wrong_operator(column: str, is_text: bool) -> str:
    if is_text:
        return f"{column} is text. Compare it with =, != or contains."
    return f"{column} is not text. Compare it with =, < or >."


def not_offered(parameter: str, names: Sequence[str]) -> str:
    return f"In this table, {parameter} can be: {', '.join(names) or 'nothing'}."


# Notes on a result

RANKED_APART = "Each currency is ranked apart; they cannot be compared."
SUMMED_APART = "Each currency is totalled apart; do not add them."
NOT_CONVERTED = "Each amount was compared in its own currency."


def tied(name: str) -> str:
    return f"More have the same {name} as the last one shown."


def sorted_last(count: int, name: str) -> str:
    return f"{_lacking(count, name)} came last."


def not_summed(count: int, name: str) -> str:
    return f"Left out of the sum: {_lacking(count, name)}."


def not_compared(count: int, names: Sequence[str]) -> str:
    return f"Left out: {_lacking(count, *names)}."


def no_such_text(column: str, op: str, values: Sequence[str]) -> str:
    missing = f"No row has that {column}."
    if values:
        return f"{missing} The values are: {', '.join(values)}."
    return f"{missing} Try {'contains, with ' * (op == '=')}a shorter part of it."


def held_by(value: str, column: str) -> str:
    return f'"{value}" is in the column {column}, so filter by {column}.'


def taken_as(given: str, value: str) -> str:
    return f'"{given}" was taken as "{value}".'


def _lacking(count: int, *names: str) -> str:
    either = " or ".join(names).replace(" * ", " or ")
    return f"{count} row{'s' * (count != 1)} with no {either} recorded"
