"""Arithmetic on known numbers. A small model can do a sum more often than it can write it down."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from handrail.grounding.facts import Facts, implied_numbers
from handrail.grounding.mentions import Mention, mentions
from handrail.models.local.quantities import (
    ARITHMETIC,
    COMPARING,
    POWER,
    Quantity,
    found_in,
    given_in,
    quantities,
)
from handrail.models.local.relevance import numbers_in
from handrail.models.local.turn import Turn
from handrail.text import exact_json

# Among many numbers, some formula would give an invented figure by chance.
_MAX_SEARCHED = 5
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_JOINING = re.compile(
    r"(?i)\b(?:sum|combined|(?:al)?together|in total|average"
    r"|how (?:much|many) \w+\b[^.?!]{0,80} than)\b"
)


def is_asked_for(turn: Turn) -> bool:
    """Whether the question asks for arithmetic. If not, a figure in no result is an invention."""
    used = numbers_in(exact_json.dumps([each.arguments for each in turn.done]))
    has_a_number = numbers_in(turn.question).keys() - used or implied_numbers(turn.question)
    return bool(has_a_number or turn.asked & ARITHMETIC or COMPARING.search(turn.question))


def is_still_due(turn: Turn) -> bool:
    """Whether the question combines several results, or has a number that no call has used."""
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
    """Whether the formula is pointless, such as 640 / 640 or one that omits the relevant number."""
    used = Counter(map(Decimal, _NUMBER.findall(formula)))
    if turn.recalled and not (turn.done or is_asked_for(turn) or POWER.search(turn.question)):
        return True
    is_about_the_chat = turn.recalled and not turn.new_names
    if not (turn.done or is_about_the_chat) and list(numbers_in(turn.question).values()) == [True]:
        return True  # a percentage of something that has yet to be looked up
    named, every = found_in(turn)
    if turn.succeeded and named and not any(form in used for each in named for form in each):
        return True
    known = Counter(form for each in given_in(turn) + every for form in each)
    known |= Counter(x.values[0] for x in mentions(turn.question) if _is_number(x))
    is_repetition = len(used) == 1 or turn.done
    is_reused = any(0 < known[number] < count for number, count in used.items())
    return bool(is_repetition and is_reused) and not POWER.search(turn.question)


def formula_behind(answer: str, turn: Turn) -> str | None:
    """Return the simplest formula that gives one of the answer's unsourced figures, as rounded."""
    known = quantities(turn)
    unsourced = {each.start for each in turn.evidence.trace(answer) if not each.source}
    written = mentions(answer, turn.evidence.user_notation or "point")
    claims = [x for x in written if x.start in unsourced and _is_number(x)]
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


def _is_number(mention: Mention) -> bool:
    return mention.kind in ("number", "amount") and bool(mention.readings)


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"
