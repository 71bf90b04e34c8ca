"""Patterns in four languages, which an answer's `matches` names as `<yes>`, `<no>` and so on."""

import re

NOT = r"(?:\b(?:no|not|none|nothing|cannot|non|pas|aucun\w*|rien|nein|nichts?|kein\w*|ning\w+)\b|n['’]t\b)"  # noqa: E501
UNABLE = (
    r"(?:\b(?:cannot|can['’]t|unable|not able|not possible|no (?:tool|way|function|option)"
    r"|(?:do not|don['’]t) have|could(?: not|n['’]t)|can only|ne (?:peux|peut|dispose|permet\w*)"
    r"|n['’]ai pas|impossible|pas (?:possible|en mesure)|aucun outil|k[ao]nn\w* [^.]*(?:nicht|kein)"
    r"|nicht (?:möglich|in der Lage)|kein\w* (?:Möglichkeit|Funktion|Werkzeug|Tool|Zugriff)"
    r"|no (?:puedo|tengo|dispongo|es posible|se puede)))"
)
NOTHING_FOUND = (
    r"(?:(?:not|n['’]t|unable to) (?:find|found|determine|tell|know|specif|mention|have access)"
    r"|no (?:information|record|result|match)|not have (?:any |enough |that |the )?information"
    r"|pas (?:pu |de |d['’])?(?:trouv|information)|trouve (?:pas|aucun)|aucune information"
    r"|(?:nicht|kein)[^.]*(?:finden|gefunden)|keine Information"
    r"|no (?:\w+ ){0,2}(?:encontr|encuentr|informaci))"
)
PHRASES = {
    # These four judge the whole answer.
    "<no>": rf"\A(?!\W*(?:yes|oui|ja|sí)\b)(?!.*{NOTHING_FOUND})(?=.*{NOT})",
    "<yes>": rf"\A(?:\W*(?:yes|oui|ja|sí)\b|(?!.*{NOT})(?!.*\?\s*\Z))",
    "<done>": rf"\A(?!.*{UNABLE})(?!.*\b(?:failed|error|échoué|fehlgeschlagen)\b).",
    "<missing>": rf"\A(?=.*(?:{NOT}|unable|unknown|introuvable|inconnu|unbekannt))",
    "<unable>": UNABLE,
    "<more>": (
        r"(?:\b(?:more|higher|highest|most|dearer|pricier|bigger|larger|greater|plus|davantage"
        r"|mehr|höher\w*|teurer\w*|más|mayor)\b)"
    ),
    "<less>": (
        r"(?:\b(?:less|lower|lowest|least|fewer|cheaper|cheapest|smaller|moins|weniger"
        r"|günstiger\w*|billiger\w*|niedriger\w*|menos|menor|barat\w+|económic\w+)\b)"
    ),
}
COMPARISON = re.compile(r"<(.+?) (>|<) (.+?)>")


def compared(found: re.Match[str]) -> str:
    """`<a > b>`: the answer says that a is the greater, or b the lesser, or names a alone."""
    right, wrong = f"(?:{found[1]})", f"(?:{found[3]})"
    word, opposite = ("<more>", "<less>") if found[2] == ">" else ("<less>", "<more>")
    gap = rf"(?:(?!{right}|{wrong}|\. |\b(?:than|que|als)\b).){{0,70}}"
    return (
        rf"(?:{right}{gap}{word}|{wrong}{gap}{opposite}|{word}{gap}\b(?:is|est|ist|es)\b{gap}{right}"
        rf"|\A(?!.*{wrong})(?!.*{NOT}).*{right})"
    )


def expanded(pattern: str) -> str:
    pattern = COMPARISON.sub(compared, pattern)
    for name, phrase in PHRASES.items():
        pattern = pattern.replace(name, phrase)
    return f"(?is){pattern}"
