"""The English and French words by which names and descriptions are judged, without accents."""

import re

from handrail.text.words import folded, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GETTING = _set("get fetch retrieve read obtain show view obtenir recuperer lire consulter afficher")
SEARCHING = _set("search find lookup look query locate chercher rechercher trouver")
READING = GETTING | SEARCHING | _set("list return browse describe lister renvoyer retourner")
DESTROYING = _set(
    "delete remove erase destroy drop purge wipe kill terminate supprimer effacer detruire"
)
IRREVERSIBLE = DESTROYING | _set(
    """send pay refund transfer charge buy purchase sell publish withdraw envoyer payer rembourser
    virer acheter vendre publier"""
)
CHANGING = IRREVERSIBLE | _set(
    """create update write overwrite save insert modify edit rename move cancel revoke upload book
    deploy reset restart creer modifier ecrire enregistrer annuler reserver deplacer renommer"""
)
ALSO_NOUNS = _set("refund transfer charge purchase book update pay drop upload move deploy")
# Verbs that say what they act on.
COMPLETE = _set(
    """calculate translate geocode summarize summarise transcribe login logout think calculer
    traduire"""
)
VERBS = (READING | CHANGING | COMPLETE) | _set(
    """accept access acknowledge activate add adjust aggregate alert align allocate allow analyse
    analyze annotate answer append apply approve archive arrange ask assert assess assign attach
    audit authenticate authorize backup ban begin bind block bookmark borrow broadcast build calc
    calibrate call capture change chat check checkout choose claim clean clear click clone close
    collect combine comment commit compare compile complete compose compress compute configure
    confirm connect consult contact control convert cook copy correct count crawl crop deactivate
    debug decide decline decode decompress decrease decrypt define delegate deliver deny deposit
    derive design detach detect determine diagnose diff differentiate dim disable disconnect
    discover dismiss dispatch display divide do download draft drag draw dump duplicate echo email
    embed emit enable encode encrypt end enhance enqueue enroll ensure enter enumerate escalate
    establish estimate eval evaluate examine exec execute exit expand explain explore export extend
    extract fill filter finish fit fix flag flush fold follow forecast forget fork format forward
    freeze gather generate give go grade grant grep group guess gunzip gzip handle hash hide
    highlight hire hover import increase increment infer ingest init initiate inspect install
    integrate interact interpolate interpret invert invite invoke is has issue join label launch
    learn leave lend link listen load lock log make manage mark match measure merge migrate mix
    monitor mount multiply mute navigate open order pack parse paste patch pause perform pick pin
    ping place plan play plot poll post predict preheat prepare press preview print process propose
    provide provision pull push put raise rank rate react rebuild recall receive recommend reconcile
    record recover redeem redo reduce refresh register reject release reload remember remind render
    renew rent reopen repair repeat replace reply report request reschedule reserve resize resolve
    respond restore resume retry reverse revert review roll rollback rotate round route run sample
    say scale scan schedule score scrape scroll seek select serve set settle setup share ship
    shorten shuffle shut shutdown sign skip sleep snooze solve sort spawn speak split start stop
    store stream submit subscribe subtract suggest sum suspend swap switch sync tag take tell test
    toggle trace track trade train transform trigger trim truncate try turn type undo uninstall
    unlock unmute unsubscribe unzip upgrade upsert use validate vote wait wake walk warn watch zip
    classify flip greet identify introduce message notify simulate toss verify visit visualise
    acceder activer ajouter analyser appeler arreter changer commander comparer compter confirmer
    convertir demander demarrer donner estimer evaluer executer exporter extraire faire fermer
    filtrer generer gerer importer interroger lancer mettre noter ouvrir planifier prendre prevoir
    rediger repondre resumer sauvegarder suivre telecharger traiter trier valider verifier"""
)
VAGUE = _set(
    """do doe run handle process manage execute perform access call use make get set fetch retrieve
    tool function func fn helper util utility handler processor manager main misc general generic
    data info information stuff thing something anything action task operation input output result
    item object value test foo bar various some useful faire traiter gerer acceder executer obtenir
    recuperer utiliser outil fonction donnee chose truc tache resultat element divers"""
)
_IRREGULAR = {"envoie": "envoyer", "lit": "lire", "ecrit": "ecrire", "obtient": "obtenir"}
_IRREGULAR |= {"detruit": "detruire", "paie": "payer", "renvoie": "renvoyer", "fait": "faire"}
_BASE = {
    form: verb
    for verb in sorted(VERBS)
    for form in (f"{verb}s", f"{verb}es", f"{verb[:-1]}ies", verb.removesuffix("r"))
} | ({verb: verb for verb in VERBS} | _IRREGULAR)

_OPENING = re.compile(r"\W*(?:(?:this|the|cet|cette) \w+ )?(?:\w+(?:ly|ment) )?(\w+)")
# After "and", a word is a verb if an object or another verb follows: not so in "news and updates".
_JOINED = re.compile(
    r"(?:,|\b(?:and|or|then|also|et|ou|puis)) (?:\w+ly )?(\w+)"
    r"(?= (?:an?|the|it|them|all|its|their|une?|les?|la|des)\b)"
)
_LEADING = re.compile(r"(?:,? (?:and|or|et|ou) |, |/)(\w+)")


def name_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name))


def base(word: str) -> str:
    """Return a verb's dictionary form, or a noun's singular."""
    return _BASE.get(word) or (word if word.endswith("ss") else word.removesuffix("s"))


def actions(description: str) -> list[str]:
    """Return the verbs of the first sentence, if it begins with a verb."""
    sentence = re.split(r"[.\n]", folded(description[:400]).strip(), maxsplit=1)[0]
    found = _OPENING.match(sentence)
    if not found or found[1] not in _BASE:
        return []
    verbs = []
    while found:
        verbs.append(found[1])
        found = _LEADING.match(sentence, found.end())
    # To act "and return the reply" is one job.
    verbs += (word for word in _JOINED.findall(sentence) if base(word) not in READING)
    return [_BASE[word] for word in verbs if word in _BASE]
