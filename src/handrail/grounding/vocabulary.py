"""The words by which a sentence and a result name the same thing, in English and French."""

import functools
import itertools
import re

from handrail.text.words import FILLERS, folded, name_words, stem

# The first word of each group stands for the others.
_SYNONYMS = """price prix tarif, balance solde, quantity qty quantite, amount montant amt,
    temperature temp, humidity humidite, wind vent, speed vitesse, gust rafale, rain pluie rainfall,
    pressure pression, weight poids, load chargement, salary salaire, discount remise, fee frais,
    tax taxe vat tva, cost coute coutent cout, owe doit doivent, weigh pese, order commande,
    invoice facture, product produit, client customer, name nom, number num no numero,
    feel ressenti ressentie apparent, id identifier identifiant,
    departure depart, delivery deliver livraison,
    max maximum maximal maximale high highest peak largest biggest greatest,
    min minimum minimal minimale low lowest smallest"""
_SAME = {stem(word): group.split()[0] for group in _SYNONYMS.split(",") for word in group.split()}


@functools.lru_cache(maxsize=16_384)
def term(word: str) -> str:
    """Return the form in which a word is compared."""
    word = folded(word)
    root = stem(word) if word.isalpha() and len(word) < 30 else word
    return _SAME.get(root, root)


def terms(text: str) -> frozenset[str]:
    return frozenset(map(term, text.split()))


@functools.lru_cache(maxsize=16_384)
def label(name: str) -> frozenset[str]:
    """Return the terms of a key or a name. A short number counts only with its word: "Room 12"."""
    found = name_words(name)
    joined = (term(a) + b for a, b in itertools.pairwise(found) if b.isdigit())
    telling = (x for x in found if x not in FILLERS and len(x) > (2 if x.isdigit() else 1))
    return frozenset([*map(term, telling), *joined])


IDENTIFIER, MONEY, COUNT = "an identifier", "an amount of money", "a count"
TEMPERATURE = "a temperature"
# Each kind of quantity: the words that name it, then its units as `units` and keys spell them.
_DIMENSIONS = {
    IDENTIFIER: ("id sku zip postcode code ref reference timestamp", ""),
    COUNT: ("count quantity stock", ""),
    MONEY: ("price cost balance owe fee salary revenue fare", "eur usd gbp chf cents"),
    TEMPERATURE: ("temperature", "°C °F celsius fahrenheit"),
    "a speed": ("speed", "km/h m/s mph kmh kph"),
    "a length": ("distance length width height altitude", "km metre cm mm mile inch"),
    "a weight": ("weight weigh mass load", "kg gram mg lbs tonne"),
    "a duration": ("duration", "second minute hour"),
}
_OF_WORD = {x: name for name, (said, _) in _DIMENSIONS.items() for x in terms(said)}
_OF_UNIT = {x: name for name, (_, units) in _DIMENSIONS.items() for x in units.split()}
_OF_WORD |= {term(unit): name for unit, name in _OF_UNIT.items()}
_RATIO = re.compile(r"(?i)(?<![a-z])(?:per|par|rate|ratio|value|valeur|total)(?![a-z])|[/*]")


def dimension_of_key(key: str) -> str | None:
    """The last word decides, since `price_id` is no price and `stock_price` is no count."""
    found = name_words(key)
    return _OF_WORD.get(term(found[-1])) if found and not _RATIO.search(key) else None


def dimension_of_word(word: str) -> str | None:
    return _OF_WORD.get(word)


def dimension_of_unit(unit: str | None) -> str | None:
    return _OF_UNIT.get(unit or "")


NAMING = terms("name title label id sku symbol ticker code reference ref number city place ville")
"""Keys whose values tell one record from another."""
GENERAL = terms("total amount value sum subtotal result")
"""Keys that say so little that any word may be meant for them."""
HIGHEST = terms("max most dearest hottest warmest longest heaviest strongest")
LOWEST = terms("min least cheapest coldest coolest shortest lightest")
RANGE = terms("range vary fluctuate between entre varie varient")
RISE = terms("rise rose risen increase grow grew grown climb gain up hausse augmente monte")
FALL = terms("fall fell fallen decrease drop decline down baisse diminue chute")
NEGATIVE = FALL | terms(
    """minus negative below under loss lost lose owe debt debit deficit overdrawn overdraft credit
    refund spent paid less lower south west moins sous negatif perte dette decouvert"""
)
BOUNDS = terms(
    "over above under below than exceed surpass within least most up plus moins dessus dessous"
)
"""A figure after one of these is a threshold, which no record need hold."""
OPEN_ENDED = terms("since after before until till depuis apres avant jusqu")
OTHER = terms(
    """other another else besides except apart exclude unlike instead next previous former second
    third rest not autre sauf suivant precedent deuxieme pas"""
)
"""With one of these, a clause may be about something that it does not name."""
COMBINED = terms(
    """total all altogether together combined both sum worth value overall average mean difference
    more less with without including after before would left remaining tout tous ensemble valeur
    vaut moyenne plus moins avec sans apres ttc reste"""
)
"""With one of these, a figure may have been worked out from the field that its clause names."""
LINKS = terms(" ".join(FILLERS)) | terms(
    """has have had been being about around approximately roughly nearly only just now currently
    current still also today expected forecast reach stand remain stay hover come set listed
    generally mostly typically recorded reported outstanding unit level he she they his her their
    environ actuel actuellement sera etait atteint son eleve"""
)
"""Words that may stand between the name of a field and its value."""
