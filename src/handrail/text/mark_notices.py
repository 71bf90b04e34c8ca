"""Why a figure is marked, for people and for a model that must answer again.

Names and values come from results, so they are quoted and kept short.
"""

from datetime import date

from handrail.text import exact_json
from handrail.text.strings import shorten


def no_source(held: str) -> str:
    return f"No source holds this figure. {in_the_data(held)}".strip()


def _place(field: str, record: str) -> str:
    quoted = (exact_json.dumps(shorten(each, 60)) for each in (field, record) if each)
    return " of ".join(quoted)


def holds(field: str, record: str, low: str, high: str) -> str:
    low, high = shorten(low, 60), shorten(high, 60)
    return f"{_place(field, record)} is {low if low == high else f'from {low} to {high}'}."


def misplaced(field: str, record: str, held: str) -> str:
    return f"This figure is the {_place(field, record)}. {in_the_data(held)}".strip()


def in_the_data(held: str) -> str:
    return held and f"In the data, {held}"


def other_unit(held: str, unit: str) -> str:
    return f"The unit is {unit}: {held}"


def other_sign(held: str) -> str:
    return f"The sign is wrong: {held}"


def other_extreme(is_highest: bool, held: str) -> str:
    return f"This is not the {'highest' if is_highest else 'lowest'} value: {held}"


def other_direction(has_risen: bool, before: str, after: str) -> str:
    return f"The value {'rose' if has_risen else 'fell'}, from {before} to {shorten(after, 60)}."


def other_weekday(day: date) -> str:
    return f"{day} is a {day:%A}."


def other_count(count: int) -> str:
    return f"The result lists {count}."


def laundered(held: str) -> str:
    return f"This figure is the outcome of a calculation. {in_the_data(held)}"
