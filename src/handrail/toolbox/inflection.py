"""Deciding whether two words are forms of one, in English, French, German, Spanish and Italian."""

import functools
from collections.abc import Sequence

from handrail.text.words import stem

# A stemmer alone makes a "print" of a "printer" and a "bolsa" of a "bolso". In a product's name,
# two words with one stem must therefore also end as a singular and its plural do.
_PLURALS = {
    "english": "/s /es y/ies",
    "french": "/s /x al/aux ail/aux",
    "german": "/e /en e/en l/ln r/rn uch/ucher las/laser band/bander rad/rader eid/eider "
    "bild/bilder child/childer kind/kinder latt/latter aus/auser aut/auter olz/olzer",
    "spanish": "/s /es",
    "italian": "o/i io/i e/i a/e",
    # No stemmer joins these, since the stem itself changes.
    "": "ife/ives lf/lves af/aves rf/rves z/ces co/chi ca/che go/ghi ga/ghe",
}
_NOT_GERMAN = {"chicken", "linen", "pollen", "ramen"}
_COMMON = {
    "english": "and are be for is of that the to with you",
    "french": "au aux dans des du est et les ne pas pour sont sous sur une vous",
    "german": "das dem den der die ein eine fur ist mit nicht sie sind und von werden wird zu",
    "spanish": "el en es las los para por que se su y",
    "italian": "che dei della di e entro gli i il non per sono viene vengono",
}
LANGUAGES = tuple(_COMMON)


@functools.lru_cache(maxsize=1024)
def forms(word: str) -> frozenset[str]:
    """Return a folded word with what may be its singular or plural. Not all are real words."""
    found = {word}
    for language, pairs in _PLURALS.items():
        for one, many in (pair.split("/") for pair in pairs.split()):
            for old, new in ((one, many), (many, one)):
                other = word.removesuffix(old) + new
                singular, plural = (word, other) if old == one else (other, word)
                if word.endswith(old) and _is_plural(singular, plural, language):
                    found.add(other)
    return frozenset(found)


def _is_plural(singular: str, plural: str, language: str) -> bool:
    if len(singular) < 3 or not singular.isalpha() or plural in _NOT_GERMAN:
        return False
    # English keeps an e that makes another word: a cape is no cap, and paste is no pasta.
    if stem(plural).endswith("e") and not singular.endswith("e") and language:
        return False
    # Stemmers leave the shortest words whole, and miss an ending that has lost its accent.
    return not language or stem(plural, language) in (singular, stem(singular, language))


def language_of(words: Sequence[str]) -> str | None:
    """Name the language of some folded words, or return None if no common word shows it."""
    counts = {
        name: len(set(common.split()).intersection(words)) for name, common in _COMMON.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
