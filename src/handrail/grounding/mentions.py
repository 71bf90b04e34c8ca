"""Finding the numbers, amounts, dates, addresses, URLs and identifiers in a text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from handrail.core.values import FigureKind
from handrail.grounding import calendar, numbers, units
from handrail.grounding.notation import Ambiguous, Notation, notation_of
from handrail.grounding.numbers import SPACES, Reading
from handrail.text import currencies
from handrail.text.words import folded, words

_GAP = f"[{SPACES}]?"
_MONEY = rf"(?:[€$£¥₹]|\b(?:{'|'.join(sorted(currencies.CODES))})(?![A-Za-z]))"
_MONEY_AFTER = rf"(?:[€$£¥₹](?!\d)|(?:{'|'.join(sorted(currencies.CODES))}|(?i:euros?|dollars?))\b)"
_SCALE = (
    r"(?:(?:[kKM]|bn|Mds?|Mio|Mrd)(?![^\W\d])"
    rf"|(?i:{'|'.join(word for word in numbers.SCALES if len(word) > 3)})\b)"
)
_PERCENT = r"(?:%|(?i:per\s?cent|pour\s?cent|prozent|por\s?ci?ento|per\s?cento)\b)"
_GLUED_UNITS = (
    "st nd rd th er re e ème x h s ms min mins m cm mm km mi ft in g kg mg lb lbs oz l ml cl w kw "
    "kwh v hz mph kph kmh kb mb gb tb ko mo go c f d px hpa b"
)
_ENDINGS = "com|org|net|gov|edu|io|info|biz|app|dev|ai|co|ly|eu|fr|uk|de|be|ch|ca|nl|es|lu|ie|au"
_STREET = "Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Blvd|Way|Square|Place"
_VOIE = "[Rr]ue|[Aa]venue|[Bb]oulevard|[Aa]llée|[Ii]mpasse|[Cc]hemin|[Qq]uai"
_PATTERNS = {
    "url": r"\b(?:https?://|www\.)[^\s<>\"`\]]*[^\s<>\"`\].,;:!?)'*»]",
    "email": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "host": rf"(?<![\w.-])(?:[A-Za-z0-9-]{{1,63}}\.){{1,5}}(?:(?:{_ENDINGS})\b"
    r"|(?<=[a-z]{2}\.)[a-z]{2,12}(?=/\w))(?:/[^\s<>\"`\]]*[\w/])?",
    "idiom": r"\b(?:24/7|24h/24|7j/7|CO2|H2O|B2[BC]|Q[1-4]|2FA|[23]D|MP[34])(?![\w/-])",
    "iban": r"\b[A-Z]{2}\d\d(?: (?=[A-Z]{0,3}\d)[A-Z\d]{4}| [A-Z]{4}(?= \d)){3,7}(?: \d{1,3}\b)?",
    "date": calendar.DATE,
    "time": calendar.TIME,
    "street": rf"\b\d{{1,5}},? (?:(?:[A-Z][a-z]+ ){{1,3}}(?:{_STREET})\b"
    rf"|(?:{_VOIE}) (?:d[eu]s? |d'|l[ae]s? |l'){{0,2}}[A-ZÉ]\w+)",
    "phone": rf"(?<![\w.,])(?:\+\d{{1,3}}(?:[{SPACES}.-]?\(?\d{{1,4}}\)?){{2,6}}(?<=\d{{2}})"
    rf"(?<=[\d{SPACES}().-]{{9}})|0\d(?:[{SPACES}.-]\d\d){{4}}|\(\d{{3}}\) ?\d{{3}}-\d{{4}}"
    r"|\d+(?:-\d+){2,9}|\d{3}-\d{4}|0\d{2,}|\d+(?:\.\d+){1,9}\.(?:\d\d?|\d{4,}))(?![\w-]|[.,]\d)",
    "number": r"(?P<minus>(?<![\w.%)°€])[-−–])?"
    rf"(?:(?P<before>{_MONEY}){_GAP}(?P<inner>-)?|(?<![\w.]))"
    rf"(?P<digits>(?>{numbers.DIGITS}))(?:{_GAP}(?P<scale>{_SCALE}))?"
    rf"(?:{_GAP}(?:(?P<percent>{_PERCENT})|(?:d'|de )?(?P<after>{_MONEY_AFTER}))"
    rf"|(?P<unit>(?i:{_GLUED_UNITS.replace(' ', '|')}))\b|(?![^\W_]|-\d*[A-Za-z]+\d))",
    "code": r"(?<![^\W_])(?=(?:[A-Za-z]{1,40}[-_]?){0,3}?\d)(?![a-z]+-\d+(?![\w-]))"
    r"[A-Za-z0-9]++(?:[-_][A-Za-z0-9]++|\.\d++)*+",
    "spelled": numbers.SPELLED,
}
_MENTION = re.compile(
    r"(?![\s*:,]|(?<=[A-Za-z])[A-Za-z])"  # no figure starts here, which spares most of the search
    f"(?:{'|'.join(f'(?P<{name}>{pattern})' for name, pattern in _PATTERNS.items())})"
)
_KINDS: dict[str, FigureKind] = {
    **{"url": "url", "host": "url", "email": "address", "street": "address"},
    **{"date": "date", "time": "time", "phone": "identifier", "code": "identifier"},
    "iban": "identifier",
}
_ABOUT = re.compile(
    r"(?i)(?:about|around|roughly|approx\S*|nearly|almost|close to"
    r"|environ|près de|presque|[~≈])\W*$"
)
_MEASURE = re.compile(
    rf"(?i)[\s-]?(?:°|{_PERCENT}|(?:business |working )?(?:euro|dollar|pound|degree|degré"
    r"|day|jour|week|semaine|month|mois|year|an|hour|heure|minute|unit|unité|kg|km|mile)s?\b)"
)


@dataclass(frozen=True)
class Mention:
    kind: FigureKind
    start: int
    end: int
    readings: tuple[Any, ...]
    """Readings for a number, Days for a date, tuples for a time, else normalised text."""
    currency: str | None = None
    is_percent: bool = False
    is_measure: bool = False
    """A unit follows it, so it is not a count of things."""
    is_spelled: bool = False
    unit: str | None = None
    stated: tuple[Reading, ...] = ()
    """What the writer meant by a number such as 1,859. It has two readings if that is unclear."""

    @property
    def values(self) -> list[Decimal]:
        """The values that the number has in a source, such as the user's words."""
        return [each.value for each in self.stated or self.readings]


def mentions(text: str, usual: Notation | None = None) -> Iterator[Mention]:
    """Yield the figures in the text. `usual` is the notation to assume if it shows none."""
    known: list[Notation] = []

    def notation() -> Notation:  # functools.cache would cost more than reading a short text
        known[:] = known or [notation_of(text, usual) or "point"]
        return known[0]

    for found in _MENTION.finditer(text):
        name, written = str(found.lastgroup), found[0]
        if name == "number":
            yield from _number(found, text, notation)
        elif name == "spelled":
            is_measure = bool(_MEASURE.match(text, found.end()))
            is_percent = bool(re.compile(_GAP + _PERCENT).match(text, found.end()))
            for value in numbers.spelled(written) if written.lower() != "cents" else ():
                reading = Reading(Decimal(value), Decimal(1))
                unit = units.PERCENT if is_percent else units.unit_at(text, found.end())
                yield Mention(
                    "number", *found.span(), (reading,), None, is_percent, is_measure, True, unit
                )
        elif name != "idiom":
            yield Mention(_KINDS[name], *found.span(), tuple(_readings(name, written)))


def currency(mark: str) -> str:
    """Normalise a currency mark. All dollars count as one, since "$" names no country."""
    name = currencies.SYMBOLS.get(mark.upper(), mark.upper())
    if name in ("USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN") or name.startswith("DOLLAR"):
        return "$"
    return "¥" if name in ("JPY", "CNY") else name


def _readings(name: str, written: str) -> list[Any]:
    match name:
        case "date":
            return calendar.days(written)
        case "time":
            return calendar.times(written)
        case "url" | "host":
            host, _, path = re.sub(r"^(https?://)?(www\.)?", "", written).partition("/")
            return [f"{host.lower()}/{path}".rstrip("/")]
        case "email":
            return [written.casefold()]
        case "street":
            return [" ".join(words(re.sub(rf" ({_STREET})$", "", written)))]
    return [re.sub(r"[^\w.]|_" if name in ("code", "iban") else r"\D", "", folded(written))]


def _number(found: re.Match[str], text: str, notation: Callable[[], Notation]) -> Iterator[Mention]:
    plain = numbers.readings(found["digits"])
    if not plain:  # a list with no spaces, such as 1,2,3
        for part in re.compile(r"\d+(?:\.\d+)?").finditer(text, *found.span("digits")):
            read = tuple(numbers.readings(part[0])[:1])  # none, if it has hundreds of digits
            yield Mention("number" if read else "identifier", *part.span(), read or (part[0],))
        return
    money = found["before"] or found["after"]
    scale = found["scale"] or (found["unit"] if money or found["unit"] == "B" else "") or ""
    power, sign = (
        numbers.SCALES.get(scale.lower(), 0),
        -1 if found["minus"] or found["inner"] else 1,
    )
    is_rough = _ABOUT.search(text[max(0, found.start() - 20) : found.start()])
    stated: list[Reading] = []
    if len(plain) == 2:
        number = Ambiguous(
            min(plain), max(plain), found["digits"], found["before"] or "", found["after"] or ""
        )
        is_decimal = "." in number.digits and (power or found["percent"])  # as in 1.250 million
        own = "point" if is_decimal else notation()
        plain, stated = number.claimed(own), number.stated(own)

    def scaled(reading: Reading) -> Reading:
        value, step = reading
        if power and value:  # "1 million" does not stand for 600,000
            step = min(step, value / 5)
        if is_rough and value and step == 1:  # "about 12,000" stands for 12,400, within 10%
            last_digit = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
            step = max(step, min(last_digit, value / 5))
        value = value.scaleb(power) if power else value
        return Reading(value.copy_negate() if sign < 0 else value, step.scaleb(power))

    is_measure = bool(money or scale or found["unit"] or _MEASURE.match(text, found.end("digits")))
    unit = units.unit_at(text, found.end("scale" if found["scale"] else "digits"))
    unit = units.DAY if calendar.is_bare_day(text, *found.span("digits")) else unit
    yield Mention(
        "amount" if money else "number",
        *found.span(),
        tuple(map(scaled, plain)),
        money and currency(money),
        bool(found["percent"]),
        is_measure,
        unit=currency(money) if money else units.PERCENT if found["percent"] else unit,
        stated=tuple(map(scaled, stated)),
    )
