"""The calls for a later message of a chat. Shown its earlier ones, the model makes them again."""

import re

from handrail.core.grounding.evidence import Evidence
from handrail.core.words import FILLERS, words
from handrail.models.local import orders, relevance
from handrail.models.local.known import leaves
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetted

_LONGEST_NAME = 4
_COMPARING = re.compile(
    r"(?i)\b(?:than|more|most|less|least|both|lequel|laquelle|plus|moins"
    r"|(?:high|low|bigg|larg|small|cheap|long|short|old|heavi|light|earli)(?:er|est))\b"
)


def without_echoes(written: list[Vetted], turn: Turn) -> list[Vetted]:
    """A read is made again if it is asked about, since its result may have changed."""
    if not turn.earlier:
        return written
    wanted = [x for x in written if x.spec in turn.reads or _is_ordered(x, turn)]
    # With one of two things looked up again, the model would forget the other.
    only_if_named = _COMPARING.search(turn.message) or not all(was_made(x, turn) for x in wanted)
    asks = "?" in turn.message or orders.has_a_question(turn.message)
    return [
        each
        for each in wanted
        if each.spec in turn.effects
        or not was_made(each, turn)
        or ((asks or each.spec in turn.pointed) and (not only_if_named or _is_named(each, turn)))
    ]


def leans_on_the_last(call: Vetted, turn: Turn) -> bool:
    """As "And Bob?" does. Alone, it would point to no tool, and pass for small talk."""
    if not turn.earlier or call.lacking or orders.has_a_question(turn.message):
        return False
    last = turn.earlier[-1]
    was_meant = not last.succeeded and relevance.stems(last.said) & relevance.about(call.spec)
    was_used = any(each.name == call.spec.name for each in last.calls)
    return bool(was_meant or was_used) and _is_named(call, turn)


def was_made(call: Vetted, turn: Turn) -> bool:
    made = ((x.name, x.arguments) for each in turn.earlier for x in each.calls)
    return (call.spec.name, call.arguments) in made


def _is_ordered(effect: Vetted, turn: Turn) -> bool:
    """Thanks for one are no order for another."""
    if orders.verbs(effect.spec) & orders.given_in(turn.message):
        return True
    if was_made(effect, turn) or orders.is_unasked(effect.spec, turn.message):
        return False
    was_used = any(x.name == effect.spec.name for each in turn.earlier for x in each.calls)
    gives_a_value = _is_named(effect, turn) and not orders.has_a_question(turn.message)
    return gives_a_value or (effect.spec in turn.pointed and not was_used)


def _is_named(call: Vetted, turn: Turn) -> bool:
    """One of its values is from the message. A text that the model composed shares any word."""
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
