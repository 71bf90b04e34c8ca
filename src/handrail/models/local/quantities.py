"""The numbers that a formula may use: those of the question, and those of results."""

import re
from decimal import Decimal

from handrail.grounding.facts import implied_numbers
from handrail.grounding.notation import Notation, notation_of
from handrail.models.local.exchanges import Done
from handrail.models.local.known import leaves
from handrail.models.local.relevance import formula_parameter, numbers_in, stems
from handrail.models.local.turn import Turn

_MAX_QUANTITIES = 30
_REDUCED = re.compile(r"(?i)(?:%|cent) (?:off|discount|de remise|de réduction)\b|discount of \d")
_PRICE = re.compile(r"(?i)\b(?:pay\w*|costs?|after|come to|coût\w+|paie\w*|après)\b")
_REDUCTION = re.compile(r"(?i)\b(?:sav(?:e|ing)s?|économi\w+|(?:is|be|of) (?:the|that) discount)\b")
_SHARE_OF = re.compile(r"(?i)(?:%|cent) (?:of|de|du|des)\b")
_CHANGED_BY = re.compile(
    r"(?i)\b(?:plus|minus|add|increas|ris|reduc|less|off|after|left|remain|rest|with|total"
    r"|moins|ajout|augment|remise|rédu|après|avec)"
)
POWER = re.compile(r"(?i)squar|sqrt|root|racine|cub|carré|power|itself|doubl|twice|[²³^]")
ARITHMETIC = stems(
    """total sum add combined together altogether plus minus times difference gap left remaining
    free spare unused available average mean percent share fraction ratio per worth
    somme ensemble reste restant libre moyenne pourcentage écart"""
)
COMPARING = re.compile(r"(?i)\b(?:than|in all|de plus|de moins)\b")
_THAT = re.compile(r"(?i)\b(?:that|this|it|those|these|result|ça|cela|ce)\b")
_SEVERAL = re.compile(
    r"(?i)\b(?:them|they|both|the two|all|together|combined|add|sum|difference|first"
    r"|les deux|ensemble|somme|différence)\b"
)

Quantity = list[Decimal]
"""The ways of writing one number: 12% is 0.12, 1.12 or 0.88."""


def quantities(turn: Turn) -> list[Quantity]:
    """Return the numbers that a formula may use, or [] until there are results."""
    if not _results(turn):
        return []
    given, (named, every) = given_in(turn), found_in(turn)
    return (given + (named if len(given + named) > 1 else every))[:_MAX_QUANTITIES]


def _results(turn: Turn) -> list[Done]:
    """Return the results to take numbers from, which for "10% of that" are earlier ones."""
    question = turn.question
    if turn.succeeded or not turn.earlier:
        return turn.succeeded
    if len(numbers_in(question)) > 1 or POWER.search(question) or turn.new_names:
        return []  # it stands alone
    is_about_one = _THAT.search(question) and numbers_in(question, spelled=False)  # add 5 to that
    if not is_about_one and (_SEVERAL.search(question) or COMPARING.search(question)):
        return turn.recalled
    last = turn.earlier[-1].succeeded
    used = [spec for spec, _ in turn.with_specs(last)]
    is_on_topic = not stems(question) - ARITHMETIC or any(turn.asked & stems(x.text) for x in last)
    # After a sum, "And 20%?" is a new one.
    is_for_them = is_on_topic and not all(map(formula_parameter, used))
    return last if is_for_them or _THAT.search(question) else []


def given_in(turn: Turn) -> list[Quantity]:
    stated = _quantities_in(
        turn.question, turn.evidence.user_notation, _wants_what_is_left(turn.question)
    )
    if _SHARE_OF.search(turn.question) and not _CHANGED_BY.search(turn.question):
        stated = [each[:1] for each in stated]  # about to write 10%, the model would get 1.1
    return stated + implied_numbers(turn.question)


def found_in(turn: Turn) -> tuple[list[Quantity], list[Quantity]]:
    """Return the numbers in the statements that best match the question, and in all results."""
    refers = _THAT.search(turn.question) or _SEVERAL.search(turn.question)
    wanted = [turn.asked, turn.asked_before] if refers else [turn.asked]
    statements = [
        ([len(asked & stems(f"{key} {part}")) for asked in wanted], found)
        for call in _results(turn)
        if not call.is_empty  # it only echoes the question
        for key, text in leaves(call.value)
        for part in re.split(r"[.;]\s|\n", text)
        if (found := _quantities_in(part, notation_of(text, turn.evidence.data_notation)))
    ]
    best = max((score for score, _ in statements), default=None)
    named = [each for score, found in statements if score == best for each in found]
    return named, [each for _, found in statements for each in found]


def _quantities_in(text: str, usual: Notation | None, is_reduced: bool = False) -> list[Quantity]:
    def forms(share: Decimal) -> Quantity:
        return [1 - share] if is_reduced else [share, 1 + share, 1 - share]

    found = numbers_in(text, usual)
    return [forms(x / 100) if is_percent else [x] for x, is_percent in found.items()]


def _wants_what_is_left(question: str) -> bool:
    """Whether the question asks for the price after a discount, and not for the discount itself."""
    return bool(_REDUCED.search(question) and _PRICE.search(question)) and not _REDUCTION.search(
        question
    )
