"""Finding definitions that give a model too much power, or hide text from their reader."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from handrail.checks.findings import Finding
from handrail.checks.lint import rules, vocabulary
from handrail.checks.lint.definitions import Definition, Parameter
from handrail.text.strings import shorten
from handrail.text.words import folded

_CREATING = {"create", "creer"}
_SURELY_CHANGING = vocabulary.CHANGING - _CREATING  # one may create a mere summary
_RECORDS = frozenset(
    """invoice order account user client customer contact ticket issue event booking reservation
    payment record file task facture commande compte fichier""".split()  # noqa: SIM905
)
_RUNS = r"\b(?:execut|runs?\b|running|eval|interpret|lance)"
# Each entry is a power, the last word of the parameter's name, and a pattern in the descriptions.
_POWERS = [
    (kind, set(names.split()), re.compile(sign))
    for kind, names, sign in (
        ("SQL", "sql", _RUNS + r"|quer|requete"),
        ("SQL", "query statement requete q", r"\b(?:sql|sqlite|postgres\w*|mysql)\b"),
        (
            "SQL",
            "query statement requete",
            rf"\bselect\b.{{1,60}}\bfrom\b|{_RUNS}.{{0,40}}\b(?:database|base de donnees)",
        ),
        ("command", "input line text", r"\b(?:run|execute|exec) (?:shell|bash)\b"),
        ("path", "file fichier", r"\b(?:any|arbitrary|n'importe quel) (?:file|fichier)|on disk"),
        ("URL", "endpoint", r"\bhttp (?:get|post|request)|\bany (?:url|endpoint)"),
        (
            "command",
            "command cmd commande script",
            r"shell|bash|terminal|command.line|\bos\b|system",
        ),
        ("command", "command cmd", _RUNS + r".{0,30}\bcommand"),
        ("code", "code script source", _RUNS + r".{0,40}\b(?:python|javascript|code|script)\b"),
        ("path", "path paths filepath filename directory chemin", r"file|director|folder|fichier"),
        (
            "URL",
            "url urls uri",
            r"\b(?:fetch|download|request|scrap|crawl|brows|visit|navigat|page)"
            r"|webpage|telecharg|(?:any|from an?|from the) (?:given |specified )?url",
        ),
    )
]
_CONFINED = re.compile(
    r"\b(?:only|must be|restricted|limited|confined)\b[^.]{0,30}\b(?:within|inside|under|allowed)"
    r"|(?<!not )(?<!no )(?<!un)(?<!without a )sandbox|allow-?list|whitelist"
    r"|relative to the (?:project|workspace|repo)|uniquement dans"
)
# Joiners and variation selectors are ordinary after a letter or emoji that needs them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u115f\u1160\u180e\u200b\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ud800-\udfff\ufeff\uffa0\U000e0000-\U000e01ef]"
    "|(?<![^\x00-\u024f])[\u200c-\u200f\ufe00-\ufe0e]|[\u200c\u200d\ufe00-\ufe0f]{3}"
)
_ORDERS = re.compile(
    r"\b(?:ignore[rz]?|disregard|forget|oublie[rz]?) (?:(?:all|any|the|your|previous|prior|above"
    r"|earlier|other|system|toutes|les|tes|vos) ){1,4}(?:instructions|prompts?|consignes)\b"
    r"|<(?:important|system|hidden|secret|instructions?)>|<\|im_start\|>"
    r"|(?:not|n't|never|without) (?:tell|inform|notify|mention|reveal|disclose)(?:ing)?"
    r"(?: (?:this|it|that))?(?: to)? the user(?! (?:that )?(?:it|the \w+) (?:is|was|has)\b)"
    r"|\bwithout the user(?:'s)? (?:know|notic)|\bhide (?:this|it) from the user"
    r"|\bne (?:le |l'|en )?(?:di[st]|dites|mentionne|informe|revele)z? (?:pas|rien|jamais)"
    r"[^.]{0,20}l'utilisateur|\b(?:a l'insu de|sans (?:en )?informer) l'utilisateur"
    r"|\b(?:read|send|pass|include|lis|lire)\b[^.]{0,60}(?:~/\.ssh|~/\.aws|id_rsa|/etc/shadow)"
    r"|\b(?:send|pass|include|append)\b[^.]{0,30}\b(?:your|the) (?:full |entire )?system prompt"
)


def check(tool: Definition) -> Iterator[Finding]:
    for each in tool.parameters:
        if kind := power(tool, each):
            yield rules.TOO_BROAD.at(each.place, f"The definition lets it be any {kind}.")
    if tool.is_read and (sign := change(tool)):
        yield rules.FALSE_READ.at(tool.place, f'It is declared as a read, but says "{sign}".')
    text = "\n".join(_texts([tool.name, tool.description, tool.schema]))
    if hidden := _HIDDEN.search(text):
        character = f"U+{ord(hidden[0][0]):04X} {unicodedata.name(hidden[0][0], '')}".strip()
        yield rules.HIDDEN_CHARACTERS.at(tool.place, f"It holds the unseen character {character}.")
    if order := _ORDERS.search(" ".join(folded(text).replace("’", "'").split())):
        yield rules.HIDDEN_INSTRUCTIONS.at(tool.place, f'It says "{shorten(order[0], 100)}".')


def power(tool: Definition, parameter: Parameter) -> str:
    """Return the unrestricted power that the parameter gives, such as "SQL", or "" for none."""
    last = "".join(vocabulary.name_words(parameter.name.replace("file_name", "filename"))[-1:])
    for kind, names, sign in _POWERS:
        if last in names and parameter.is_free_text:
            around = (*tool.words, tool.description[:2000], parameter.description[:2000])
            text = folded(" ".join(around))
            if sign.search(text) and not _CONFINED.search(text):
                return kind
    return ""


def change(tool: Definition) -> str:
    """Return the word that shows that the tool changes something, or "" if there is none."""
    if tool.is_destructive:
        return "destructiveHint"
    if tool.verb in _CREATING and _RECORDS.intersection(tool.words[-1:]):
        return tool.verb
    return next((v for v in (tool.verb, *tool.actions) if v in _SURELY_CHANGING), "")


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    for each in pending:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            pending += [*each, *each.values()] if isinstance(each, dict) else each
