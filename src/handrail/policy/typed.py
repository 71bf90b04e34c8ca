"""Whether the user typed a value, which is the only thing that vouches for it."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from handrail.text.words import folded, name_words

# Marks that may surround a value without making it part of a longer one. A leading dot may not:
# it makes ".env" of "env".
_BEFORE = "\"'`“”‘’«»„([{<¿¡"
_AFTER = "\"'`“”‘’«»)]}>.,;:!?…"


_LONG = 7  # digits, from which a number is hardly typed for one thing and the id of another
_GENERIC = frozenset(["id", "ids", "no", "nr", "num", "number", "numbers", "key", "code", "ref"])
_MARKER = r"(?:#|n[°o]\.?|nr\.?|number|id|:)"
_NEAR = 200  # characters before a number in which its noun is looked for
_NAMED = re.compile(
    rf"([^\W\d_]+)\s*((?:{_MARKER}\s*)*)(?:#?\d[\d-]*\s*(?:,\s*and|,|and|et|or|ou|&)\s*)*#?$"
)


def typed_by_user(
    value: Any, prompts: Sequence[str], parameter: str = "", tool: str = ""
) -> Literal["user", "number"] | None:
    """Whether the same code points stand in a prompt, with only punctuation around them.

    It returns "number" for a number that is there but may mean something else, as 13 does in
    "June 13". Such a number names nothing.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = str(value)
    is_bare = not any(character.isalpha() for character in text)
    if is_bare and not any(character.isdigit() for character in text):
        return None
    before = re.escape(_BEFORE + "#" * is_bare)
    whole = re.compile(rf"(?<!\S)[{before}]*({re.escape(text)})[{re.escape(_AFTER)}]*(?!\S)")
    found = (match for prompt in prompts if text in prompt for match in whole.finditer(prompt))
    if any(not is_bare or _names_one_thing(match, _nouns(parameter, tool)) for match in found):
        return "user"
    anywhere = re.compile(rf"(?<![^\W_])(?<!\d\.){re.escape(text)}(?![^\W_]|\.\d)")
    return "number" if is_bare and any(map(anywhere.search, prompts)) else None


def _nouns(parameter: str, tool: str) -> set[str]:
    """What the target is: "ticket" for `ticket_id`, and for the `id` of `close_ticket`."""
    own = [word for word in name_words(parameter) if word not in _GENERIC]
    return {word.removesuffix("s") for word in own[-1:] or name_words(tool)[1:][-1:]}


def _names_one_thing(match: re.Match[str], nouns: set[str]) -> bool:
    """It is a long identifier, or follows the target's noun, as in "tickets 4711 and 4712"."""
    number, prompt = match[1], match.string
    if not re.fullmatch(r"\+?\d+(?:-\d+)*", number):
        return False
    if len(number) >= _LONG and "-" not in number:
        return True
    named = _NAMED.search(folded(prompt[max(0, match.start(1) - _NEAR) : match.start(1)]))
    if not named or named[1].removesuffix("s") not in nouns:
        return False
    # The noun may be a verb, and a short number before a word a count: "order 3 chairs".
    is_counting = re.match(r" +(?!and\b|et\b)[^\W\d_]", prompt[match.end(1) : match.end(1) + 20])
    return bool(named[2]) or len(number) >= 4 or not is_counting
