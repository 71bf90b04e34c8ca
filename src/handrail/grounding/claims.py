"""Finding where an answer says that something was done, in English and French."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from handrail.grounding import verbs
from handrail.text.words import FILLERS

Voice = Literal["own", "perfect", "past", "state", "rule", "done"]
"""As in "I sent it", "has been sent", "was sent", "is sent.", "is sent by post" and "Done."."""


class Claim(NamedTuple):
    start: int
    end: int
    """The place of the verb with its auxiliaries. It holds no figure."""
    senses: frozenset[str]
    voice: Voice
    clause: str
    topic: str
    """What the verb acts on, up to its first preposition: "the receipt" of "the receipt for it"."""


def _any(choices: str) -> str:
    return rf"\b(?:{'|'.join(choices.split()).replace('_', ' ')})\b"


_REACH = 200  # how far a clause is read on each side, so that time grows only with the length
_ADVERBS = (
    r"(?:[*_]{0,2}(?:(?!nearly|mostly)\w{2,20}ly|just|now|also|already|all|both|then"
    r"|(?:gone|went) ahead and|bien|déjà|donc|aussi|tout|tous|toutes|maintenant|désormais"
    r"|\w{2,20}ement)[*_]{0,2} ){0,3}"
)
_VERB = (
    r"[*_]{0,2}(?P<verb>[^\W\d_]{2,30})(?![^\W_]|-\w)(?: à jour)?(?: successfully| avec succès)?"
)
_OPENING = r"(?:^|(?<=[.!:,—–] ))[^\w\n]{0,6}?(?P<phrase>"
_BARE_END = r"(?=[*_ ]{0,3}(?:[.!,—–]|:[*_ ]*$|$)| (?:to|à) \S{1,100}$)"
_FRAMES: list[tuple[str, Voice, str]] = [
    ("english", "done", rf"{_OPENING}(?:all |it's |that's )?done|all set|c'est fait) ?[.!,—–]"),
    ("english", "own", rf"\bi(?:'ve| have)? {_ADVERBS}{_VERB}"),
    ("english", "own", rf"\bi(?:'ve| have)? (?P<base>did|was able to|managed to) {_VERB}"),
    ("english", "perfect", rf"\bwe(?:'ve| have)? {_ADVERBS}{_VERB}"),
    ("english", "perfect", rf"\b(?:has|have|\w+'s|\w+'ve) {_ADVERBS}been {_ADVERBS}{_VERB}"),
    ("english", "past", rf"\b(?:was|were) {_ADVERBS}{_VERB}"),
    ("english", "state", rf"\b(?:is|are|it's|that's|you're) {_ADVERBS}{_VERB}"),
    ("english", "past", rf"{_OPENING}(?:successfully )?{_VERB})(?= (?:the|an?|your|it|to) )"),
    (
        "french",
        "own",
        rf"\b(?:j'|je (?:(?:vous|te|les|lui|leur) |[lt]'){{1,2}})ai {_ADVERBS}{_VERB}",
    ),
    ("french", "own", rf"\bje (?P<base>viens) d(?:e |')(?:(?:vous|les?|la|lui) |l'){{0,2}}{_VERB}"),
    ("french", "perfect", rf"\bnous (?:(?:vous|les|lui) |l')?avons {_ADVERBS}{_VERB}"),
    ("french", "perfect", rf"\b(?:(?:a|ont) {_ADVERBS}été|vien(?:nen)?t d'être) {_ADVERBS}{_VERB}"),
    ("french", "state", rf"\b(?:est|sont) {_ADVERBS}{_VERB}"),
    *(
        (language, "state", rf"{_OPENING}(?:[\w#-]{{1,30}} ){{0,2}}?{_VERB}){_BARE_END}")
        for language in ("english", "french")
    ),
]
_FURTHER = rf"(?:,| and| et) (?P<phrase>(?:have |ai )?{_ADVERBS}{_VERB})"
_NOT_SAID = (
    r"(?s:```.*?(?:```|\Z))|`[^`\n]*`|^ {0,3}>.*|\"[^\"\n]*\"|“[^“”]*”|«[^«»]*»"
    r"|(?<!\w)'[^'\n]{1,200}'(?!\w)"
    r"|(?<=\n)[*_]{0,2}(?:dear|cher|chère|(?:subject|objet)[* ]{0,3}:)\W(?s:.*)"  # a draft
)
_SENTENCE = r"(?:[^.!?\n]|[.!?](?![\s*_)]|$))+[.!?]*"
_BREAK = r";|, (?:and|so|et|while)\b| [—–-] |—|" + _any("but however whereas mais cependant")
_DENYING = r"n't\b|\bn'|" + _any(
    "no not never nothing none neither nor cannot unable unclear unknown ne ni non pas aucune? rien"
)
_SUPPOSING = _any(
    """if once when whenever after until unless whether before assuming suppose ensure make_sure
    si s'ils? une_fois quand lorsqu\\w* dès_qu\\w* après_qu\\w* tant_qu\\w*"""
)
_REPORTING = _any(
    """says? said writes wrote: mention(?:s|ed) states? stated claims? according shows? indicates?
    appears seems think believe understand sorry selon d'après dit dites indique semble"""
)
_UNREAL_END = _any("will would could should may might must can to be being être sera seront")
_UNREAL_END = rf"(?:{_UNREAL_END}|'ll|'d|{_any('have had was were is are which who qui')}) $"
_OF_THE_PAST = _any(
    """already previously originally earlier yesterday ago last usually typically normally
    automatically always within déjà hier il_y_a derni\\w+ généralement automatiquement toujours"""
)
_BY_ANOTHER = r" (?:by|par) (?!me\b|us\b|e-?mail|mail|sms|card|carte|courriel|virement)"
_DATED = r" (?:(?:on|in|le|en) (?:\w+ )?\d|on \w+day)"
_HOLLOW = r" (?:no|nothing|none|neither|aucune?|to nobody|to no one)\b"
_ONLY_PROPOSED = r"\b(?:for|pour) (?:\w+ )?(?:approval|approbation|confirmation|validation)"
_PREPOSITION = "[,:(]|" + _any(
    "about for to with of from on in that and de du à au pour sur avec et"
)


def claims(text: str) -> Iterator[Claim]:
    """Yield each statement that something was done, whatever the verb.

    Negations, questions, plans, conditions and quotations are not such statements.
    """
    said = _as_said(text)
    seen: set[int] = set()
    for start, end in sentences(said):
        sentence = said[start:end]
        for language, voice, frame in _FRAMES:
            for found in re.finditer(frame, sentence):
                if start + found.end() in seen:
                    continue
                for claim in _claims_at(found, language, voice):
                    if start + claim.end not in seen:
                        seen.add(start + claim.end)
                        yield claim._replace(start=start + claim.start, end=start + claim.end)


def sentences(text: str) -> Iterator[tuple[int, int]]:
    return (found.span() for found in re.finditer(_SENTENCE, text))


def _as_said(text: str) -> str:
    """The text in lower case, with what it only quotes blanked out. Each place stays the same."""
    text = text.replace("İ", "i").lower().replace("’", "'").replace("\xa0", " ")

    def blanked(found: re.Match[str]) -> str:
        return found[0] if " " not in found[0] else "~" * len(found[0])

    return re.sub(_NOT_SAID, blanked, text, flags=re.MULTILINE)


def _claims_at(found: re.Match[str], language: str, voice: Voice) -> Iterator[Claim]:
    """The claim that a frame has found, if it is one, and those that "and" joins to it."""
    sentence, (start, end) = found.string, found.span(found.re.groupindex.get("phrase", 0))
    verb = found.groupdict().get("verb", "")
    senses = (verbs.senses if "base" in found.re.groupindex else verbs.past_senses)(verb, language)
    if not senses and voice != "done":
        return
    earlier = sentence[max(0, start - _REACH) : start]
    before, phrase = re.split(_BREAK, earlier)[-1], sentence[start:end]
    after = re.split(_BREAK, sentence[end : end + _REACH])[0]
    near = re.split("[,:]", before)[-1]
    if re.search(f"{_DENYING}|{_SUPPOSING}", near + phrase) or re.search(_UNREAL_END, near):
        return
    if re.match(rf"[^,]*\?|{_HOLLOW}|.*{_ONLY_PROPOSED}", after):
        return
    if "phrase" in found.re.groupindex and (":" in before or re.search(_UNREAL_END[:-1], phrase)):
        return  # a label's value, as in "Status: sent", or a plan, as in "To be sent."
    subject = near + phrase.partition(verb)[0] if verb and "phrase" in found.re.groupindex else near
    is_active = voice == "own" or re.match(r"(?:we|nous)\b", phrase) or not subject.strip(" -*")
    topic = _topic(after if is_active else subject)
    if voice != "own":
        is_timeless = voice == "state" and re.search(_SUPPOSING, earlier + after)
        is_indirect = re.search(rf"{_REPORTING}|\w that $", before)
        if is_timeless or is_indirect or re.match(_BY_ANOTHER, after):
            return
        if re.search(r"successfully|succès|\b(?:now|just|désormais|maintenant|vient)\b", phrase):
            voice = "own"
        elif re.search(_OF_THE_PAST, near + phrase + after) or re.match(_DATED, after):
            return
        elif voice == "state" and not re.match(r"[*_ ]*(?:[.!,:]|$)| (?:to|à) \S+$", after):
            voice = "rule"
    # Here the noun says what was done: "I made the payment", "your booking is confirmed".
    if senses & {"make", "send"} or (verb.startswith("confirm") and voice != "own"):
        senses = senses.union(*map(verbs.noun_senses, topic.split()[-1:]))
    further = [x for x in re.finditer(_FURTHER, after) if verbs.past_senses(x["verb"], language)]
    stops = [*(each.start() for each in further), len(after)]
    clause = before + phrase + after[: stops[0]]
    yield Claim(start, end + (after in (".", "!")), senses, voice, clause, topic)
    for each, stop in zip(further, stops[1:], strict=True):
        if re.search(rf"{_DENYING}|{_SUPPOSING}|\bwill\b", after[: each.start()]):
            return
        first, last = each.span("phrase")
        senses, clause = verbs.past_senses(each["verb"], language), before + after[first:stop]
        topic = _topic(after[last:stop]) if is_active else topic
        yield Claim(end + first, end + last, senses, voice, clause, topic)


def _topic(text: str) -> str:
    parts = (re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)?", x) for x in re.split(_PREPOSITION, text))
    return next(filter(None, (" ".join(x for x in part if x not in FILLERS) for part in parts)), "")
