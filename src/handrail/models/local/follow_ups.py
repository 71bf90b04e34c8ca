"""Choosing calls for a later message of a chat, where the model tends to repeat earlier calls."""

import re

from handrail.grounding.evidence import Evidence
from handrail.models.local import orders, relevance
from handrail.models.local.known import leaves
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted
from handrail.text.words import FILLERS, words

_LONGEST_NAME = 4
_AGAIN = {"again", "retry", "refresh", "encore", "nouveau", "reessaie", "reessayez"}
_AGREEING = re.compile(r"(?i)^\W*(?:yes|oui)\b(?!\W*(?:thank|merci))|\b(?:do it|go ahead|vas-y)\b")
_NO_ORDER = re.compile(r"(?i)\b(?:not|never|forget|thanks?|already|pas|merci|déjà)\b|n['’]t\b")


def asked_for(written: list[Vetted], turn: Turn) -> list[Vetted]:
    """Drop repeats of earlier calls, except a read that is asked about: it may have changed."""
    if not turn.earlier:
        return written
    wanted = [x for x in written if x.spec in turn.reads or _is_ordered(x, written, turn)]
    asks = "?" in turn.message or orders.has_a_question(turn.message) or _says_again(turn)
    # With one of two things looked up again, the model would forget the other.
    is_about_more = turn.compares or turn.new_names or not all(was_made(x, turn) for x in wanted)
    return [
        each
        for each in wanted
        if each.spec in turn.effects
        or not was_made(each, turn)
        or ((asks or each.spec in turn.pointed) and (not is_about_more or _is_named(each, turn)))
    ]


def may_be_an_order(message: str) -> bool:
    return not (_NO_ORDER.search(message) or orders.has_a_question(message))


def leans_on_the_last(call: Vetted, turn: Turn) -> bool:
    """Whether the message continues the last question, as "And Bob?" does."""
    if not turn.earlier or call.lacking or orders.has_a_question(turn.message):
        return False
    last = turn.earlier[-1]
    was_meant = not last.succeeded and relevance.stems(last.said) & relevance.about(call.spec)
    was_used = any(each.name == call.spec.name for each in last.calls)
    return bool(was_meant or was_used) and (_is_named(call, turn) or _says_again(turn))


def was_made(call: Vetted, turn: Turn) -> bool:
    made = ((x.name, x.arguments) for each in turn.earlier for x in each.succeeded)
    return (call.spec.name, call.arguments) in made


def _is_ordered(effect: Vetted, written: list[Vetted], turn: Turn) -> bool:
    """Whether the message orders this effect. Thanks for an effect do not order another."""
    spec, message = effect.spec, turn.message
    if orders.is_unasked(spec, message):
        return False
    is_meant = spec in turn.pointed or _is_named(effect, turn)
    if orders.has_its_verb(spec, message):
        return True
    if orders.has_any_verb(message) and is_meant:
        return not was_made(effect, turn) or _is_named(effect, turn)
    if not may_be_an_order(message):
        return False
    if was_made(effect, turn):
        return bool(re.search(r"(?i)\b(?:do (?:it|that) again|recommence)", message))
    if _says_again(turn) or _AGREEING.search(message):
        return True
    if any(call.name == spec.name for each in turn.earlier for call in each.succeeded):
        return _is_named(effect, turn)
    is_a_lookup = any(x.spec in turn.reads and leans_on_the_last(x, turn) for x in written)
    return spec in turn.pointed or (is_meant and not is_a_lookup)


def _says_again(turn: Turn) -> bool:
    return bool(_AGAIN.intersection(words(turn.message)))


def _is_named(call: Vetted, turn: Turn) -> bool:
    """Whether a value of the call comes from the message. A long composed text does not count."""
    said, evidence = set(words(turn.message)), Evidence()
    evidence.add_words("user", turn.message)
    for _, value in leaves(call.arguments):
        own, figures = set(words(value)) - FILLERS, evidence.trace(value)
        if own and own <= said:
            return True
        is_shared = all(x.source for x in figures) if figures else own & said
        if is_shared and len(own) <= _LONGEST_NAME:
            return True
    return False
