"""The five things that a description should say, in English or French."""

import re
from collections.abc import Iterator

from handrail.checks.findings import Finding
from handrail.checks.lint import rules, vocabulary
from handrail.checks.lint.definitions import Definition
from handrail.text.words import FILLERS, folded, words

_NOT = r"(?:not|n't|never|cannot)"
_WHEN_NOT = re.compile(
    rf"{_NOT} (?:be |to |meant |intended |suitable |designed |ever )*"
    r"(?:us(?:e|ed)|call(?:ed)?|invoked?|for|when|work|support|cover|handle|appl[yi])\b"
    r"|\b(?:avoid|unsuitable|instead|rather than|prefer|unless|deprecated|does not|doesn't)\b"
    r"|\bcannot\b|\bonly (?:use|call|for|when|if|works?|after)\b"
    r"|\b(?:use|used|call)(?: \w+){0,2} only\b"
    r"|\bfor [^.]{1,80}, use\b|\bpour [^.]{1,80}, utilise"
    r"|\b(?:pas|jamais) (?:l'|etre )?(?:utilis|appel|employ|pour\b)|\b(?:plutot|evite[rz]?|sauf)\b"
    r"|\bn(?:e l'|e |')(?:utilis|appel|convient|sert|couvre|fonctionne|gere)\w* (?:pas|jamais|que)"
    r"|\b(?:uniquement|seulement) (?:pour|si|quand|lorsqu)"
)
_WHEN = re.compile(
    r"(?<!not )(?<!n't )(?<!never )(?<!not be )(?<!not to )"
    r"\b(?:use|used|call|called|invoke|invoked)"
    r"(?: (?:it|this|the|tool|function|only|first)){0,4},? "
    r"(?:when|whenever|for|to|if|before|after|as|in|on|once|any|every)\b"
    r"|\b(?:useful|helpful|ideal|perfect|essential|great|best|good|(?<!not )(?:intended|suitable))"
    r" (?:for|when|to|if)\b|\bwhen to use\b|\buse cases?\b"
    r"|\b(?:when|whenever|if) (?:the |a )?(?:user|customer|you|someone|asked)\b"
    r"|(?<!pas )(?<!jamais )(?<!pas l')(?<!n')\b(?:utilise|appele|appelle|employe)[rz]?"
    r"(?:[ -](?:le|la|cet|cette|outil|fonction|uniquement|seulement)){0,3}"
    r" (?:pour|quand|lorsqu|si\b|des qu|avant|apres|en cas)"
    r"|\b(?:utile|ideale?) (?:pour|quand|lorsqu)|\bsert a\b|\b(?:quand|lorsque|si) l'utilisateur"
)
_RESULT = re.compile(
    r"\b(?:return(?:s|ed|ing)|outputs?|yields?|responds? with|provid(?:es|ing))\b"
    r"|^(?:calcul|comput|count|compte)\w* (?:the|la|le|l')"  # the figure that it names
    r"|(?:^|[.,] |\b(?:and|will|to) )(?:return|gives?)\b|\b(?:results?|response) (?:is|are|ha|will"
    r"|contain|include|hold|distinguish)|\bresults?:|\binclud(?:es|ing)\b"
    r"|\b(?:as json|gives? back|an? (?:\w+ )?(?:list|array) of)\b"
    r"|\b(?:renvoie|renvoy|retourn|fournit|donne\b|en sortie|resultat (?:est|contient))"
)
_EDGES = re.compile(
    r"\b(?:errors?|fail(?:s|ed|ures?)?|raises?|throws?|invalid|unknown|ambiguous|empty|null|none"
    r"|nothing|not found|no (?:match|result)\w*|otherwise|missing|truncated|at most"
    r"|rejected|refused|(?:not|n't|already) exists?|unavailable|time[sd] out|overwrit\w+"
    r"|if (?:no|not|several|multiple|more than|there)|erreurs?|echecs?|echoue|invalide|inconnue?s?"
    r"|introuvable|vide|aucune?|sinon|ambigue?|n'existe pas|si plusieurs|rien)\b"
)
_PARTS = (
    (rules.NO_WHEN, _WHEN),
    (rules.NO_WHEN_NOT, _WHEN_NOT),
    (rules.NO_RESULT, _RESULT),
    (rules.NO_EDGE_CASES, _EDGES),
)
_EMPTY = FILLERS | vocabulary.VAGUE | {"todo", "tbd", "description", "thi", "permet"}


def check(tool: Definition) -> Iterator[Finding]:
    text = " ".join(folded(tool.description).replace("’", "'").split())
    if all(word in _EMPTY or vocabulary.base(word) in _EMPTY for word in words(text[:500])):
        yield rules.NO_PURPOSE.at(tool.place, "" if text else "It has no description.")
    if 2 * len(text.encode("ascii", "ignore")) >= len(text):  # other scripts cannot be judged
        yield from (rule.at(tool.place) for rule, sign in _PARTS if not sign.search(text))
