"""The verbs with which an answer can say that a tool has acted, from the tool's definition."""

import functools
import re
from typing import NamedTuple

from handrail.text.words import FILLERS, folded, is_french, name_words, stem, words

# A tool that is named in English is spoken of in French too, and not always by its own verb.
# Each line is one sense, named by its first word: English verbs, then French ones.
_SENSES = """
    send mail email forward dispatch issue notify | envoyer transmettre expédier notifier
    pay settle wire transfer charge | payer régler virer transférer débiter
    refund reimburse transfer credit | rembourser
    cancel void revoke terminate | annuler résilier révoquer
    book rebook reserve schedule | réserver planifier programmer
    buy purchase order | acheter commander
    sell | vendre
    delete remove erase purge | supprimer effacer retirer
    publish post | publier poster
    submit | soumettre
    approve | approuver
    invite | inviter
    close resolve | fermer clôturer résoudre
    archive | archiver
    block lock freeze suspend disable deactivate | bloquer verrouiller suspendre désactiver
    unblock unlock enable activate | débloquer déverrouiller activer
    restart reboot | redémarrer
    reset | réinitialiser
    deploy | déployer
    upload | téléverser
    assign | assigner attribuer
    rename | renommer
    move reschedule | déplacer reporter
    update change modify edit set upgrade downgrade | modifier changer actualiser
    create add save record register insert write | créer ajouter enregistrer écrire
    make place process issue complete | faire effectuer passer émettre traiter procéder
    run execute exec evaluate | exécuter lancer
"""
VAGUE = frozenset({"update", "create", "make", "move", "delete", "run"})
"""These are also said of the answer itself, as in "I have added a table"."""
_LIGHT = {"make", "create", "send"}  # the noun is then the action, as in `issue_refund`
_SPOKEN = """get find search list read check look fetch show calculate give take use ask help tell
    provide note confirm include try return verify review"""
_IRREGULAR = {
    "english": """sent:send resent:send paid:pay made:make bought:buy sold:sell set:set put:put
        reset:reset wrote:write written:write froze:freeze frozen:freeze shut:shut built:build
        withdrew:withdraw withdrawn:withdraw ran:run run:run held:hold lent:lend split:split
        hid:hide hidden:hide undid:undo undone:undo overwrote:overwrite overwritten:overwrite
        found:find got:get took:take taken:take gave:give given:give read:read successful:make
        complete:make""",
    "french": """transmis:transmettre soumis:soumettre émis:émettre remis:remettre mis:modifier
        écrit:écrire inscrit:inscrire détruit:détruire ouvert:ouvrir fait:faire vendu:vendre
        rendu:rendre suspendu:suspendre résolu:résoudre éteint:éteindre""",
}
_BASES = {
    language: dict(pair.split(":") for pair in pairs.split())
    for language, pairs in _IRREGULAR.items()
}
_FRENCH_PARTICIPLE = re.compile(r"..(?:é|i)e?s?$")
_OPENING = re.compile(
    r"\W*(?:(?:this|the|cet) \w+ )?(?:\w+(?:ly|ment) )?(\w+)(?: (?:or|ou) (\w+))?"
)


class Vocabulary(NamedTuple):
    """What a tool's definition says that it does, and to what."""

    verbs: frozenset[str]
    nouns: frozenset[str]
    topics: frozenset[str]
    """The nouns, with those of its parameters and of its description's first sentence."""
    is_known_change: bool
    """Its verb is a common one for an effect. This decides for a tool that declares nothing."""


@functools.lru_cache(maxsize=4096)
def vocabulary(name: str, description: str, parameters: tuple[str, ...] = ()) -> Vocabulary:
    named = [word for word in name_words(name) if word not in FILLERS]
    opening = _OPENING.match(description[:200].lower())
    language = "french" if is_french(description) else "english"
    described = [word for word in (opening.groups() if opening else ()) if word]
    said = frozenset().union(*(senses(word, language) for word in described))
    spoken = _SPOKEN.split()
    # A name may begin with its service or its object, as in `mail_send` and `order_cancel`.
    verb = next((word for word in named if _stems(word) & said), "") or next(
        (word for word in named if word in spoken or _in_both(word) & _heads()), "".join(named[:1])
    )
    nouns = [word for word in named if word != verb]
    verbs = _in_both(verb) | said
    is_known_change = not {verb, *described} & set(spoken) and bool(verbs & _heads())
    if verbs & _LIGHT:
        verbs = verbs.union(*map(noun_senses, nouns))
    verbs -= {stem(word) for word in spoken}
    about = words(description[:200].partition(".")[0])[1:] + name_words(" ".join(parameters))
    topics = (x for x in about if x not in FILLERS and not is_vague(_in_both(x)))
    named_nouns = noun_keys(" ".join(nouns))
    return Vocabulary(
        verbs, named_nouns, named_nouns | noun_keys(" ".join(topics)), is_known_change
    )


def is_vague(meanings: frozenset[str]) -> bool:
    """Whether the verb tells little without its object."""
    return bool(common := meanings & _heads()) and common <= VAGUE


def senses(verb: str, language: str) -> frozenset[str]:
    """Return the verb's stem, and the name of each sense that it has."""
    own = folded(stem(verb, language))
    return frozenset({own, *_table().get((language, own), ())})


def past_senses(word: str, language: str) -> frozenset[str]:
    """Return the senses of a past tense or participle in lower case. Other words have none."""
    bases = _BASES[language]
    if language == "english":
        is_past = word in bases or word.endswith("ed")
        return senses(bases.get(word, word), language) if is_past else frozenset()
    forms = (word, word.removesuffix("s"), word.removesuffix("s").removesuffix("e"))
    base = next((bases[form] for form in forms if form in bases), None)
    is_past = bool(base or _FRENCH_PARTICIPLE.search(word))
    return senses(base or word, language) if is_past else frozenset()


def noun_senses(noun: str) -> frozenset[str]:
    """Return the senses of the verb that a noun comes from, as "pay" for "payment"."""
    return _in_both(re.sub("e?ments?$", "", noun)) | _in_both(re.sub("ments?$", "", noun))


def noun_keys(text: str) -> frozenset[str]:
    """Return a key for each word, so short that "addresses" and "adresse" share it."""
    found = words(text.lower().replace("e-mail", "email"))
    return frozenset(re.sub(r"(.)\1", r"\1", stem(word))[:5] for word in found)


def _stems(word: str) -> set[str]:
    return {folded(stem(word, language)) for language in _BASES}


def _in_both(word: str) -> frozenset[str]:
    return senses(word, "english") | senses(word, "french")


@functools.cache
def _heads() -> frozenset[str]:
    return frozenset().union(*_table().values())


@functools.cache
def _table() -> dict[tuple[str, str], set[str]]:
    table: dict[tuple[str, str], set[str]] = {}
    for line in _SENSES.strip().splitlines():
        for language, verbs in zip(_BASES, line.split("|"), strict=True):
            for verb in verbs.split():
                own = folded(stem(verb, language))
                table.setdefault((language, own), set()).add(line.split()[0])
    return table
