"""Recognising place names. Other text may be private, so it is never sent to the geocoder."""

import re
import unicodedata

from handrail.core.errors import ToolError
from handrail.text.words import folded

_MAX_PARTS = 4  # the place, its county, its region and its country
_MAX_LENGTH = 85  # of the longest name in use, a hill's in New Zealand
_MAX_IDEOGRAPHS = 12  # Chinese and Japanese have no spaces to count words by
_MAX_WORDS = 8
_MAX_LONG_WORDS = 6
_SHORT = 3  # letters, as in "de", "sur" and "the"
_PUNCTUATION = " .-–—'’‘`ʻ()[]（）/&·・＝─་།׳״־\u200b\u200c\u200d\u200e\u200f"
_IDEOGRAPH = re.compile("[\u3041-\u3096\u3400-\u9fff]")
_WORD_BREAK = re.compile(r"[\s.\-–—()/&]+|['’](?=(?:s|ve|ll|re)\b)|(?<=[a-z]{2})(?=[A-Z][a-z])")
_POSTAL_CODE = re.compile(
    r"(?i)(?:[a-z]{1,2}-?)?\d{3,7}|\d{2,5}-\d{3}|(?:\d{3}|\d{5})-\d{4}|\d{3} \d{2,3}"
    r"|\d{4} ?[a-z]{2}|[a-z]{1,2}\d[a-z\d]?(?: ?\d[a-z][a-z\d])?"
)
_NUMBERED = re.compile(r"\D*\b\d{1,3}[^\W\d]{0,3}\b\D*|\D*")  # as in "Lyon 03" and "Paris 15e"
_ABBREVIATION = re.compile(r"(?i)\b(?:ste?|mt|ft)\.|\b\w{1,5}\.(?![^\W\d]{2})")
_STREET = re.compile(
    r"\b(?:street|st|road|rd|avenue|ave?|lane|ln|drive|dr|way|court|close|place|square|terrace"
    r"|boulevard|blvd|bd|box|rue|allee|impasse|chemin|quai|route|via|viale|piazza|corso|calle"
    r"|avenida|plaza|rua|ul|ulica)\b|(?:str|strasse|weg|platz|gasse|straat|laan|gatan|vej)\b"
)
# Small words that make a sentence. Those that are also in names, such as "by" and "son", are not.
_SENTENCE_WORDS = frozenset(
    """is are was were has have your our their this that these please with from not you we
    it she they him them will would should does did what which who how why when where much owes
    password quel quelle combien je sont avez avons votre nos vos nous vous cette doit ist
    sind""".split()  # noqa: SIM905
)
_LINKS = frozenset(
    """upon under near next over sous devant della delle degli dello sulla sull sopra sotto presso
    sobre unter beim nord""".split()  # noqa: SIM905
)


def parts_of(text: str) -> list[str]:
    """Split into a name or postal code and its enclosing areas. Raises ToolError for other text."""
    pieces = re.split("[,，、،]", unicodedata.normalize("NFC", text).strip().removesuffix("."))
    parts = [" ".join(piece.split()) for piece in pieces if piece.strip()]
    if not parts or len(parts[0]) < 2:
        raise ToolError("Give the name of a city.")
    names = parts[1:] if _POSTAL_CODE.fullmatch(parts[0]) else parts
    is_too_much = len(parts) > _MAX_PARTS or not _NUMBERED.fullmatch(" ".join(names))
    if is_too_much or not all(map(_is_name, names)):
        raise ToolError(
            "That is not the name of a place, so nothing was sent. Give only a city, with its "
            'capital letters, or a postal code. A region or country may follow: "Lyon, France".'
        )
    return parts


def _is_name(text: str) -> bool:
    plain = _ABBREVIATION.sub("", text)
    is_spelt_so = "." not in plain and text.count("/") < 3 and all(map(_is_in_names, plain))
    is_address = any(map(str.isdigit, text)) and _STREET.search(folded(text))
    is_short = len(text) <= _MAX_LENGTH and len(_IDEOGRAPH.findall(text)) <= _MAX_IDEOGRAPHS
    return is_spelt_so and is_short and not is_address and not _is_sentence(text)


def _is_in_names(character: str) -> bool:
    is_letter = unicodedata.category(character)[0] in "LM"
    return is_letter or character.isdecimal() or character in _PUNCTUATION


def _is_sentence(text: str) -> bool:
    """Whether the text reads as a sentence. A name has few words, most of them capitalised."""
    every = list(filter(None, _WORD_BREAK.split(text)))
    if len(every) > _MAX_WORDS or sum(map(_is_long, every)) > _MAX_LONG_WORDS:
        return True
    is_compound = " " not in text  # such as Is-sur-Tille
    if len(every) > 2 and _SENTENCE_WORDS.intersection(map(str.lower, every[is_compound:])):
        return True
    uncapitalised = sum(word.islower() and _is_long(word) for word in text.split())
    return uncapitalised > (3 if text.islower() else 1)


def _is_long(word: str) -> bool:
    return len(word) > _SHORT and word.lower() not in _LINKS
