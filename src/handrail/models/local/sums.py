"""Arithmetic on known numbers. A small model can do a sum more often than it can write it down."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from handrail.core import exact_json
from handrail.core.grounding.facts import Facts, implied_numbers
from handrail.core.grounding.mentions import Mention, mentions
from handrail.models.local.exchanges import Done
from handrail.models.local.known import leaves
from handrail.models.local.relevance import formula_parameter, numbers_in, stems
from handrail.models.local.turn import Turn

_MAX_QUANTITIES = 30
# Among many numbers, some formula would give an invented figure by chance.
_MAX_SEARCHED = 5
_REDUCED = re.compile(r"(?i)(?:%|cent) (?:off|discount|de remise|de réduction)\b|discount of \d")
_PRICE = re.compile(r"(?i)\b(?:pay\w*|costs?|after|come to|coût\w+|paie\w*|après)\b")
_REDUCTION = re.compile(r"(?i)\b(?:sav(?:e|ing)s?|économi\w+|(?:is|be|of) (?:the|that) discount)\b")
_SHARE_OF = re.compile(r"(?i)(?:%|cent) (?:of|de|du|des)\b")
_CHANGED_BY = re.compile(
    r"(?i)\b(?:plus|minus|add|increas|ris|reduc|less|off|after|left|remain|rest|with|total"
    r"|moins|ajout|augment|remise|rédu|après|avec)"
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_POWER = re.compile(r"(?i)squar|sqrt|root|racine|cub|carré|power|itself|doubl|twice|[²³^]")
_ARITHMETIC = stems(
    """total sum add combined together altogether plus minus times difference gap left remaining
    free spare unused available average mean percent share fraction ratio per worth
    somme ensemble reste restant libre moyenne pourcentage écart"""
)
_JOINING = re.compile(
    r"(?i)\b(?:sum|combined|(?:al)?together|in total|average"
    r"|how (?:much|many) \w+\b[^.?!]{0,80} than)\b"
)
_COMPARING = re.compile(r"(?i)\b(?:than|in all|de plus|de moins)\b")
_THAT = re.compile(r"(?i)\b(?:that|this|it|those|these|result|ça|cela|ce)\b")
_SEVERAL = re.compile(
    r"(?i)\b(?:them|they|both|the two|all|together|combined|add|sum|difference|first"
    r"|les deux|ensemble|somme|différence)\b"
)

Quantity = list[Decimal]
"""The ways of writing one number: 12% is 0.12, 1.12 or 0.88."""


def quantities(turn: Turn) -> list[Quantity]:
    """What a formula may use, once there are results."""
    if not _results(turn):
        return []
    given, (named, every) = _given(turn), _found(turn)
    return (given + (named if len(given + named) > 1 else every))[:_MAX_QUANTITIES]


def _results(turn: Turn) -> list[Done]:
    """Those of earlier questions count for "10% of that", which has too few numbers of its own."""
    question = turn.question
    stands_alone = len(numbers_in(question)) > 1 or _POWER.search(question) or turn.new_names
    if turn.succeeded or stands_alone or not turn.earlier:
        return turn.succeeded
    if _SEVERAL.search(question) or _COMPARING.search(question):
        return turn.recalled
    last = turn.earlier[-1].succeeded
    used = [spec for spec, _ in turn.with_specs(last)]
    is_on_topic = not stems(question) - _ARITHMETIC or any(turn.asked & stems(x.text) for x in last)
    # After a sum, "And 20%?" is a new one.
    is_for_them = is_on_topic and not all(map(formula_parameter, used))
    return last if is_for_them or _THAT.search(question) else []


def _given(turn: Turn) -> list[Quantity]:
    stated = _quantities_in(turn.question, _wants_what_is_left(turn.question))
    if _SHARE_OF.search(turn.question) and not _CHANGED_BY.search(turn.question):
        stated = [each[:1] for each in stated]  # about to write 10%, the model would get 1.1
    return stated + implied_numbers(turn.question)


def _found(turn: Turn) -> tuple[list[Quantity], list[Quantity]]:
    """Those of the statements that the question names best, and those of all."""
    refers = _THAT.search(turn.question) or _SEVERAL.search(turn.question)
    wanted = [turn.asked, turn.asked_before] if refers else [turn.asked]
    statements = [
        ([len(asked & stems(f"{key} {part}")) for asked in wanted], found)
        for call in _results(turn)
        if not call.is_empty  # it only echoes the question
        for key, text in leaves(call.value)
        for part in re.split(r"[.;]\s|\n", text)
        if (found := _quantities_in(part))
    ]
    best = max((score for score, _ in statements), default=None)
    named = [each for score, found in statements if score == best for each in found]
    return named, [each for _, found in statements for each in found]


def is_asked_for(turn: Turn) -> bool:
    """Otherwise a figure that results do not hold is an invention, whatever sum would give it."""
    used = numbers_in(exact_json.dumps([each.arguments for each in turn.done]))
    has_a_number = numbers_in(turn.question).keys() - used or implied_numbers(turn.question)
    return bool(has_a_number or turn.asked & _ARITHMETIC or _COMPARING.search(turn.question))


def is_still_due(turn: Turn) -> bool:
    """The question joins several results, or has a number that no call has used."""
    if len(turn.succeeded) > 1 and _JOINING.search(turn.question):
        return True
    used = numbers_in(exact_json.dumps([each.arguments for each in turn.done]))
    # The "two" of "the two clients" counts what was found.
    has_list = any("[" in each.text for each in turn.succeeded)
    spelled = set() if has_list else numbers_in(turn.question).keys() - {1, len(turn.succeeded)}
    return bool((numbers_in(turn.question, spelled=False).keys() | spelled) - used.keys())


def operands(turn: Turn) -> list[str]:
    forms = [form for each in quantities(turn) for form in each]
    shares = (value / 100 for value, is_percent in numbers_in(turn.question).items() if is_percent)
    bracketed = [
        f"(1 {sign} {_plain(share)})"
        for share in shares
        for sign, form in (("+", 1 + share), ("-", 1 - share))
        if form in forms
    ]
    return list(dict.fromkeys([*map(_plain, forms), *bracketed]))


def is_aimless(formula: str, turn: Turn) -> bool:
    """Lost, the model writes 640 / 640, or leaves out the number that the question is about."""
    used = Counter(map(Decimal, _NUMBER.findall(formula)))
    if turn.recalled and not (turn.done or is_asked_for(turn) or _POWER.search(turn.question)):
        return True
    is_about_the_chat = turn.recalled and not turn.new_names
    if not (turn.done or is_about_the_chat) and list(numbers_in(turn.question).values()) == [True]:
        return True  # a percentage of something that has yet to be looked up
    named, every = _found(turn)
    if turn.succeeded and named and not any(form in used for each in named for form in each):
        return True
    known = Counter(form for each in _given(turn) + every for form in each)
    known |= Counter(x.readings[0].value for x in mentions(turn.question) if _is_number(x))
    is_repetition = len(used) == 1 or turn.done
    is_reused = any(0 < known[number] < count for number, count in used.items())
    return bool(is_repetition and is_reused) and not _POWER.search(turn.question)


def formula_behind(answer: str, turn: Turn) -> str | None:
    """The simplest that gives one of its unsourced figures, as the answer rounds it."""
    known = quantities(turn)
    unsourced = {each.start for each in turn.evidence.trace(answer) if not each.source}
    claims = [x for x in mentions(answer) if x.start in unsourced and _is_number(x)]
    formulas = list(_formulas(known)) if claims and len(known) <= _MAX_SEARCHED else []
    for claim in reversed(claims):  # an answer that shows its working ends with the outcome
        exact = (text for text, value in formulas if value == claim.readings[0].value)
        is_precise = len(claim.readings[0].value.normalize().as_tuple().digits) > 2
        near = (text for text, value in formulas if is_precise and Facts([f"{value:f}"]).has(claim))
        if formula := next(itertools.chain(exact, near), None):
            return formula
    return None


def _formulas(known: list[Quantity]) -> Iterator[tuple[str, Decimal]]:
    def drawn(count: int) -> Iterator[tuple[Decimal, ...]]:
        for picked in itertools.permutations(known, count):
            yield from filter(all, itertools.product(*picked))

    for a, b in drawn(2):
        x, y = _plain(a), _plain(b)
        yield from ((f"{x} * {y}", a * b), (f"{x} + {y}", a + b), (f"{x} - {y}", a - b))
        yield from ((f"{x} / {y}", a / b), (f"{x} / {y} * 100", a / b * 100))
        yield f"({x} + {y}) / 2", (a + b) / 2
    for a, b, c in drawn(3):
        x, y, z = _plain(a), _plain(b), _plain(c)
        yield from ((f"{x} + {y} + {z}", a + b + c), (f"{x} * {y} * {z}", a * b * c))
        yield from ((f"{x} * {y} + {z}", a * b + c), (f"({x} + {y}) * {z}", (a + b) * c))


def _quantities_in(text: str, is_reduced: bool = False) -> list[Quantity]:
    def forms(share: Decimal) -> Quantity:
        return [1 - share] if is_reduced else [share, 1 + share, 1 - share]

    return [forms(x / 100) if is_percent else [x] for x, is_percent in numbers_in(text).items()]


def _wants_what_is_left(question: str) -> bool:
    """Asked for the price with 20% off, the model works out the 20%."""
    return bool(_REDUCED.search(question) and _PRICE.search(question)) and not _REDUCTION.search(
        question
    )


def _is_number(mention: Mention) -> bool:
    return mention.kind in ("number", "amount") and bool(mention.readings)


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"
