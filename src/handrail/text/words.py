"""Splitting text into normalised words, for searching and comparing."""

import functools
import re
import unicodedata

_WORD = re.compile(r"\d+|[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")
# Letters that Unicode does not decompose, spelt as on a keyboard that lacks them.
_PLAIN = str.maketrans(
    {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ʼ": "'"}
)

# These are rare in definitions and documents, so ranking by rarity would overrate them.
ENGLISH_FILLERS = frozenset(
    """a am an and any are as at be but by can could did do does for from help how i if in is it its
    like me my need of on or our please should so some that the there these this those to want was
    we were what which who will with would you your""".split()  # noqa: SIM905
)
FRENCH_FILLERS = frozenset(
    """a au aux avec c ce ces cet cette combien comment d dans de des du elle en est et il ils j je
    l la le les leur ma me mes moi mon n ne nos notre nous ou par pas peux pour qu quand que quel
    quelle quelles quels qui quoi s sa se ses sont sur t tu un une vos votre vous y""".split()  # noqa: SIM905
)
FILLERS = ENGLISH_FILLERS | FRENCH_FILLERS
_ENGLISH = ENGLISH_FILLERS - FRENCH_FILLERS - {"an", "as", "on", "or", "but"} | {"has", "have"}
_FRENCH = FRENCH_FILLERS - ENGLISH_FILLERS - {"d", "s", "t"} | {
    "bonjour",
    "bonsoir",
    "merci",
    "salut",
}


def folded(text: str) -> str:
    """Return the text in lower case and without accents."""
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)


def words(text: str) -> list[str]:
    """Split into folded words, with letters and digits apart: `AB-12` and `ab12` match."""
    return _WORD.findall(folded(text))


def name_words(name: str) -> list[str]:
    """Split an identifier such as `sendEmail` into words."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


@functools.lru_cache(maxsize=16_384)
def stem(word: str, language: str = "english") -> str:
    """Return the stem of a word in lower case: "cancelled" and "cancels" both give "cancel"."""
    import snowballstemmer

    # A stemmer holds the word that it works on, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(word))


def is_french(text: str) -> bool:
    """Whether the text is French rather than English, judging by its first common words."""
    found = words(text[:2000])
    return sum(word in _FRENCH for word in found) > sum(word in _ENGLISH for word in found)
