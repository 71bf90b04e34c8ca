"""Whether a message tells us to act, or only asks. A small model would cancel an order for both."""

import re

from handrail.core.values import ToolSpec
from handrail.text.words import name_words, words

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
    r"|(?:do not|don t|no need to|ne pas) (\w+)\b(?!.* (?:but|mais) ))"
)
_GREETING = {"hi", "hello", "hey", "thanks", "ok", "bonjour", "salut", "merci"}


def verbs(spec: ToolSpec) -> set[str]:
    """Return the verbs that order the tool, such as "send" and "email" for `send_email`."""
    named = name_words(spec.name)
    return set(named) & _CHANGING or set(named[:1])


def given_in(message: str) -> set[str]:
    """Return each clause's first word, so that "do not cancel" and "was it sent" order nothing."""
    return {clause.partition(" ")[0] for clause in _clauses(message)}


def has_its_verb(spec: ToolSpec, message: str) -> bool:
    """Whether a clause begins with a verb of the tool's name, or its description's first word."""
    return not given_in(message).isdisjoint([*verbs(spec), *words(spec.description)[:1]])


def has_any_verb(message: str) -> bool:
    return not _CHANGING.isdisjoint(given_in(message))


def is_unasked(spec: ToolSpec, message: str) -> bool:
    """Whether the message calls the tool off, or only asks questions of a tool that acts."""
    own = verbs(spec)
    clauses = [each for each in _clauses(message) if each not in _GREETING]
    declined = {found[1] for each in clauses if (found := _DECLINING.match(each))}
    is_called_off = own & declined or (None in declined and not has_any_verb(message))
    if is_called_off and not has_its_verb(spec, message):
        return True
    main = [x for x in clauses if not x.startswith("if ") or own.intersection(x.split())]
    only_asks = bool(main) and all(map(_ASKING.match, main))
    return only_asks and not _CHANGING.isdisjoint(name_words(spec.name)[:1])


def has_a_question(message: str) -> bool:
    """Whether the message has a complete question. "What about Bob?" depends on an earlier one."""
    return any(_ASKING.match(x) and not x.startswith("what about") for x in _clauses(message))


def _clauses(message: str) -> list[str]:
    plain = (" ".join(words(part)) for part in _CLAUSE_END.split(message))
    return [_COURTESY.sub("", clause) for clause in plain if clause]
