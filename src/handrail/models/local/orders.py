"""Whether a message tells us to act, or only asks. A small model would cancel an order for both."""

import re

from handrail.core.values import ToolSpec
from handrail.core.words import name_words, words

_CHANGING = frozenset(
    """add archive book buy cancel charge close create delete drop edit email erase kill mail move
    pay publish reboot refund remove rename reserve reset restart save schedule send set stop submit
    transfer update write annuler creer envoyer modifier payer rembourser supprimer""".split()  # noqa: SIM905
)
_CLAUSE_END = re.compile(r"(?i)[.?!;:,](?:\s+|$)|\n|\b(?:and|then|et|puis)\b")
_COURTESY = re.compile(
    r"^(?:(?:please|also|now|just|kindly|so|but|ok|oh|btw|by the way|alors|mais"
    r"|(?:can|could|would|will) you"
    r"|(?:i|we) (?:want|need|d like|would like)(?: you)? to|merci de|peux tu|pouvez vous) )*"
)
_ASKING = re.compile(
    r"(?:wh(?:at|o|ose|ich|en|ere|y)|how(?! about)|is|are|was|were|did|does|has|have"
    r"|combien|comment|quel\w*|qui|quand|ou|est ce)\b"
)
_DECLINING = re.compile(
    r"(?:(?:no|non|actually) )?(?:(?:never mind|forget (?:it|that)|laisse[zr]? tomber)$"
    r"|(?:do not|don t|no need to|ne pas) (\w+))"
)
_GREETING = {"hi", "hello", "hey", "thanks", "ok", "bonjour", "salut", "merci"}


def verbs(spec: ToolSpec) -> set[str]:
    """By which it can be ordered: `send_email` by "send" and by "email"."""
    named = name_words(spec.name)
    return set(named) & _CHANGING or set(named[:1])


def given_in(message: str) -> set[str]:
    """The first word of each clause. So "do not cancel" and "was it cancelled" order nothing."""
    return {clause.partition(" ")[0] for clause in _clauses(message)}


def is_unasked(spec: ToolSpec, message: str) -> bool:
    """The message calls it off. Or it changes something, and the message does nothing but ask."""
    declined = {found[1] for clause in _clauses(message) if (found := _DECLINING.match(clause))}
    if declined & {None, *verbs(spec)} and verbs(spec).isdisjoint(given_in(message)):
        return True
    clauses = [x for x in _clauses(message) if x not in _GREETING and not x.startswith("if ")]
    only_asks = bool(clauses) and all(map(_ASKING.match, clauses))
    return only_asks and not _CHANGING.isdisjoint(name_words(spec.name)[:1])


def has_a_question(message: str) -> bool:
    """Of its own. "What about Bob?" leans on an earlier one."""
    return any(_ASKING.match(x) and not x.startswith("what about") for x in _clauses(message))


def _clauses(message: str) -> list[str]:
    plain = (" ".join(words(part)) for part in _CLAUSE_END.split(message))
    return [_COURTESY.sub("", clause) for clause in plain if clause]
