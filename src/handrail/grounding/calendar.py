"""Dates and times as English, French and German write them."""

import re
from typing import NamedTuple

from handrail.text.words import folded

_NAMES = (
    "january jan janvier janv januar, february feb février févr fév fevrier februar, "
    "march mar mars märz, april apr avril avr, may mai, june jun juin juni, "
    "july jul juillet juil juli, august aug août aout, september sept sep septembre, "
    "october oct octobre oktober, november nov novembre, "
    "december dec décembre déc decembre dezember"
)
_MONTHS = {name: at for at, names in enumerate(_NAMES.split(","), 1) for name in names.split()}
_BY_FOLDED = {folded(name): month for name, month in _MONTHS.items()}
_ANY_MONTH = rf"(?i:{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\b"
_MONTH = rf"(?!may\b|march\b|mar\b){_ANY_MONTH}"  # these are also verbs
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er)?(?![\d%]|:\d|[.,]\d{1,3}\b)"
_YEAR = r"[12]\d{3}(?!\d|[.,]\d|\s?(?:[€$£%]|(?i:eur|dollar|usd|gbp)))"
_UP_TO = r"\s?(?:[-–]|au|et|to|and)\s?"
_ORDINAL_OR_FIRST = re.compile(rf"(?:st|nd|rd|th|er)\b|{_UP_TO}{_DAY}\s{_MONTH}|\. bis \d")
_BEFORE_LAST = re.compile(rf"{_MONTH}\.?\s{_DAY}{_UP_TO}$")

DATE = (
    r"(?<![\w.])(?:[12]\d{3}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.][12]\d{3}(?!\d)"
    r"|(?:\d\d?/\d\d?/\d\d|0\d/\d\d|\d\d/0\d)(?![\d/])"
    rf"|{_DAY}[\s-](?:of\s)?{_MONTH}(?:\.?,?[\s-]{_YEAR})?"
    # Without its preposition, "9. April" may be a list item or the end of a sentence.
    rf"|(?:(?<=\b[Aa]m )|(?<=\b(?:[Vv]om|bis|zum|de[mnr]) )){_DAY}\.\s{_MONTH}(?:\s{_YEAR})?"
    rf"|{_DAY}(?:\sof\s{_ANY_MONTH}(?:,?\s{_YEAR})?|\s{_ANY_MONTH}\s{_YEAR})"
    rf"|{_ANY_MONTH}\s{_DAY}(?:,?\s{_YEAR}|(?<=[a-z]{{2}}))"
    rf"|{_MONTH}\.?\s(?:{_YEAR}|(?:the\s)?{_DAY}(?:,?\s{_YEAR})?))"
)
_HALF = r"\s?(?i:[ap]\.m\.|[ap]m\b)"
TIME = (
    r"(?:(?<=\dT)|(?<![\w:.]))(?:[01]?\d|2[0-4])"
    rf"(?::[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?!\d)(?:{_HALF}|Z)?|\s?h\s?[0-5]\d\b|(?:\.[0-5]\d)?{_HALF})"
)


class Day(NamedTuple):
    year: int | None
    month: int
    day: int | None


def days(text: str) -> list[Day]:
    """Return every way to read a date. For example, 03/06/2026 has two readings."""
    numbers = re.findall(r"\d+", text)
    if named := [word for word in re.findall("[a-z]+", folded(text)) if word in _BY_FOLDED]:
        year = next((int(each) for each in numbers if len(each) == 4), None)
        day = next((int(each) for each in numbers if len(each) < 4), None)
        return [Day(year, _BY_FOLDED[named[0]], day)]
    if len(numbers) == 2:
        first, second = map(int, numbers)
        return [Day(None, second, first), Day(None, first, second)]
    if len(numbers) != 3:
        return []
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return [Day(first, second, third)]
    year = third if third > 99 else 2000 + third
    return [Day(year, second, first), Day(year, first, second)]


def months_in(folded_text: str) -> set[int]:
    """Return the months that are named in full. "May" counts only after "in", "of" or "for"."""
    named = re.findall(
        r"\b(?!sept\b)\w{4,}|\bmai\b|(?:(?<=\bin )|(?<=\bof )|(?<=\bfor ))may\b", folded_text
    )
    return {_BY_FOLDED[each] for each in named if each in _BY_FOLDED}


def is_bare_day(text: str, start: int, end: int) -> bool:
    """Whether the number is a day of a month, as in "the 5th", "du 5 au 8 mars" or "March 5-8"."""
    if end - start > 2:
        return False
    return bool(_ORDINAL_OR_FIRST.match(text, end) or _BEFORE_LAST.search(text, start - 25, start))


def times(text: str) -> list[tuple[int, ...]]:
    """Read a time as its hour, its minute and, if it is given, its second."""
    hour, *rest = map(int, re.findall(r"\d+", text)[:3])
    if half := re.search("[ap]", text.lower()):
        hour = hour % 12 + (12 if half[0] == "p" else 0)
    return [(hour, *(rest or [0]))]
