"""The unit after a number, so that "10 km/h" does not vouch for "10 °C".

Only unambiguous units are listed, so "m" and "pounds" are not.
"""

import re

PERCENT = "%"
YEAR, DAY, CLOCK = "year of a date", "day of a month", "hour on the clock"
LABEL, OPERAND = "part of an identifier", "number in a calculation"
HEIGHT = "feet and inches, in inches"
_ONLY_AS = {DAY: DAY, CLOCK: "hour", HEIGHT: "inch"}
_SPELLINGS = {
    "°C": r"(?:°|degrees?|degrés?)?\s?(?:(?-i:C)|celsius)",
    "°F": r"(?:°|degrees?|degrés?)?\s?(?:(?-i:F)|fahrenheit)",
    "°": r"°|degrees?|degrés?",
    "km/h": r"km/h|kph|kmh|kilom[eè]t(?:er|re)s? (?:per hour|an hour|par heure)",
    "mph": r"mph|miles? (?:per|an) hour",
    "m/s": r"m/s|m[eè]t(?:er|re)s? (?:per|a|par) seconde?",
    "km": r"km|kilom[eè]t(?:er|re)s?",
    "metre": r"m[eè]t(?:er|re)s?",
    "cm": r"cm|centim[eè]t(?:er|re)s?",
    "mm": r"(?-i:mm)|millim[eè]t(?:er|re)s?",
    "mile": r"miles?",
    "inch": r"inch(?:es)?",
    "kg": r"kgs?|kilo(?:gram(?:me)?)?s?",
    "gram": r"gram(?:me)?s?",
    "mg": r"mg|milligram(?:me)?s?",
    "second": r"seconde?s?",
    "minute": r"min(?:ute)?s?",
    "hour": r"hours?|heures?|h",
    "day": r"(?:business |working |calendar )?days?|jours?",
    "week": r"weeks?|semaines?",
    "month": r"months?|mois",
    "year": r"years?|ans|ann[eé]es?",
    "decade": r"decades?|d[eé]cennies?",
}
_UNIT = re.compile(rf"(?i)[\s-]?(?:{'|'.join(f'({each})' for each in _SPELLINGS.values())})(?!\w)")


def unit_at(text: str, position: int) -> str | None:
    found = _UNIT.match(text, position)
    return list(_SPELLINGS)[found.lastindex - 1] if found and found.lastindex else None


def agree(claimed: str | None, given: str | None) -> bool:
    if claimed == OPERAND:  # the 802 of job J802 may name the job, but is not its price
        return given != LABEL and agree(None, given)
    if given in _ONLY_AS:
        return claimed == _ONLY_AS[given]
    if claimed is None or given is None or claimed == given:
        return True
    return "°" in (claimed, given) and claimed[0] == given[0]
