"""What an answer's words say about a figure: that it is a total, a difference or a rate."""

import bisect
import functools
import re
from collections.abc import Iterable

from handrail.grounding.mentions import Mention
from handrail.text.words import folded

_CUES = {
    "total": r"(?:sub)?tota\w+|(?:al)?together|combined|sums?|in all|overall|both|worth|adds? up"
    r"|(?:comes?|amounts?) to|that (?:is|makes)|somme|en tout|ensemble|cumul\w*|soit|cela fait"
    r"|valeur|insgesamt|gesamt\w*",
    "difference": r"differen\w+|gap|more|less|fewer|\w+er than|(?:high|low|cheap|long|short)er|left"
    r"|leav\w+|remain\w*|sav(?:e|es|ing|ings)|extra|additional|(?:in|de)creas\w+|rise|rose|gr[eo]w\w*|fell|drop\w*|short"
    r"|net|refund\w*|ecart|de (?:plus|moins)|(?:plus|moins) \w+ que|rest\w+|econom\w+s|hausse"
    r"|baisse|augment\w+|rembours\w+",
    "share": r"shares?|proportion|rates?|ratio|represent\w*|accounts? for|part|taux|out of",
    "average": r"averag\w+|mean|moyen\w*",
    "each": r"each|per|apiece|every|unit|chacune?|chaque|par|unitaire|piece",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _CUES.items()))
_RATE_AFTER = re.compile(rf"(?i)[*_]*(?: [^\W\d]+){{0,3}}?(?: (?:{_CUES['each']})\b|/[^\W\d]{{3}})")
_RATE_BEFORE = re.compile(rf"(?i)(?:\b(?:at|à) |@ ?|\b(?:{_CUES['each']})\b[^\d.,\n]{{0,25}})\W*$")
_CHANGE_BEFORE = re.compile(r"(?i)\b(?:up|down|by)(?: about| roughly)?\W{1,4}$")
_SHARE = re.compile(r"(?i)[*_]*(?:\)| ?\|| (?:of|de|des|du)\b)")
_SENTENCE_END = re.compile(r"\n|(?<!\bvs)[.!?;](?=\s)")


class Wording:
    def __init__(self, text: str, found: Iterable[Mention]) -> None:
        self._text, self._own = text, set(map(id, found))
        self._cues: dict[int, set[str]] = {}

    def holds(self, mention: Mention) -> bool:
        """Whether the figure stands in this answer, not in the question or an earlier answer."""
        return id(mention) in self._own

    def cues(self, mention: Mention) -> set[str]:
        """Return the operations that the figure's sentence names."""
        if mention.start not in self._cues:
            start, end = self.sentence(mention)
            words = folded(self._text[max(start, mention.start - 150) : min(end, mention.end + 60)])
            cues = {str(found.lastgroup) for found in _CUE.finditer(words)}
            if _CHANGE_BEFORE.search(self._text[max(start, mention.start - 20) : mention.start]):
                cues.add("difference")
            if mention.is_percent and _SHARE.match(self._text, mention.end):
                cues.add("share")
            self._cues[mention.start] = cues
        return self._cues[mention.start]

    def is_average(self, mention: Mention) -> bool:
        """In "a total of 30, an average of 10", the first figure is no average."""
        start = max(self.sentence(mention)[0], mention.start - 150)
        named = {x.lastgroup for x in _CUE.finditer(folded(self._text[start : mention.start]))}
        is_total = "total" in named and "average" not in named
        return "average" in self.cues(mention) and not is_total

    def is_each(self, mention: Mention) -> bool:
        """Whether the figure is said of each one, as in "€5 per night"."""
        return self.holds(mention) and bool(_RATE_AFTER.match(self._text, mention.end))

    def is_rate(self, mention: Mention) -> bool:
        """Like `is_each`, but "3 at €5" also counts."""
        before = self._text[max(0, mention.start - 40) : mention.start]
        return self.is_each(mention) or (self.holds(mention) and bool(_RATE_BEFORE.search(before)))

    def sentence(self, mention: Mention) -> tuple[int, int]:
        at = bisect.bisect(self._ends, mention.start)
        return self._ends[at - 1], self._ends[bisect.bisect_left(self._ends, mention.end, at)]

    def label(self, mention: Mention) -> list[str]:
        """Return the last word before a figure, which is the same down a list of prices."""
        return re.findall(r"[^\W\d]+", self._text[max(0, mention.start - 20) : mention.start])[-1:]

    def column(self, mention: Mention) -> int:
        """Return the figure's column in a Markdown table."""
        return self._text.count("|", self.sentence(mention)[0], mention.start)

    @functools.cached_property
    def _ends(self) -> list[int]:
        return [0, *(x.end() for x in _SENTENCE_END.finditer(self._text)), len(self._text) + 1]
