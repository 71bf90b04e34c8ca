"""Checking tools' names, alone and against each other."""

import itertools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

from handrail.checks.findings import Finding
from handrail.checks.lint import rules
from handrail.checks.lint import vocabulary as v
from handrail.checks.lint.definitions import Definition
from handrail.formats.transcript import listed
from handrail.text.words import FILLERS, words

_ACCEPTED = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SNAKE_CASE = re.compile(r"[a-z][a-z0-9]*(__?[a-z0-9]+)*")
_CONVENTIONAL = re.compile(r"(web|file)_(search|fetch)|bash|shell|clock|calendar|calculatrice")
_VERB_ENDING = re.compile(r"[a-z]{3,}(ize|ify)|[a-z]{2,}(ul|er|ig|lu|ic|in)ate")
_SELECTORS = {"action", "operation", "op", "mode", "command", "method"}
_SYNONYMS = dict.fromkeys(v.GETTING - {"read", "lire"}, "get") | dict.fromkeys(
    v.SEARCHING, "search"
)
_SYNONYMS |= {"compute": "calculate", "calc": "calculate", "remove": "delete", "add": "create"}
_SYNONYMS |= {"modify": "update", "edit": "update", "customer": "client", "mail": "email"}
_PADDING = (FILLERS - {"to"}) | {"info", "information", "data", "current", "tool"}


def check(tool: Definition) -> Iterator[Finding]:
    # Handrail maps its own tools' names to ones that providers take.
    if not _ACCEPTED.fullmatch(tool.name) and tool.shape != "handrail":
        said = "OpenAI takes only 1 to 64 ASCII letters, digits, _ and -."
        yield rules.NAME_REFUSED.at(tool.place, said if tool.name else "The tool has no name.")
    elif not _SNAKE_CASE.fullmatch(tool.name):
        yield rules.NAME_CASE.at(tool.place, fix=f"Write {'_'.join(tool.words)}.")
    if tool.name and all(v.base(word) in v.VAGUE or word.isdigit() for word in tool.words):
        yield rules.NAME_VAGUE.at(tool.place)
    if tool.name and not _is_well_formed(tool):
        is_backwards = len(tool.words) > 1 and tool.words[-1] in v.READING | v.CHANGING
        yield rules.NAME_FORM.at(tool.place, "The verb comes last." if is_backwards else "")
    if jobs := _jobs(tool):
        yield rules.SEVERAL_JOBS.at(tool.place, f"It does several things: {', '.join(jobs)}.")


def clashes(tools: Sequence[Definition]) -> Iterator[Finding]:
    """Find confusable tools. They are grouped by key, not compared in pairs, to stay linear."""
    first: dict[Hashable, Definition] = {}
    for tool in (each for each in tools if each.name):
        if first.setdefault(tool.name, tool) is not tool:
            yield rules.NAME_REPEATED.at(tool.place)
            continue
        name, said = _meaning(tool.words), _meaning(words(tool.description))
        # To get and to search, or one and many, differ only if they take different things.
        lookup = tuple("get" if word == "search" else word for word in name)
        keys: list[tuple[str, Hashable]] = [
            ("name", (name, tool.name.endswith("s"))),
            ("name", (lookup, frozenset(each.name for each in tool.parameters))),
            ("description", said or tool.name),
        ]
        for what, other in [(key[0], first.setdefault(key, tool)) for key in keys]:
            if other is not tool and not (_mentions(tool, other) or _mentions(other, tool)):
                message = f"Its {what} means the same as that of {other.place}."
                yield rules.CONFUSABLE.at(tool.place, message)
                break


def _mentions(tool: Definition, other: Definition) -> bool:
    return len(other.words) > 1 and other.name in re.findall(r"[\w-]+", tool.description)


def _meaning(found: Iterable[str]) -> tuple[str, ...]:
    kept = (v.base(word) for word in found if word not in FILLERS or word == "to")
    return tuple(_SYNONYMS.get(word, word) for word in kept if word not in _PADDING)


def _is_well_formed(tool: Definition) -> bool:
    """Whether the name has a verb, perhaps after a prefix as in `github_create_issue`."""
    *before, last = tool.words or [""]
    if any(word in v.VERBS or _VERB_ENDING.fullmatch(word) for word in before):
        return True
    # A verb that is not listed shows itself in the description: "Prunes the ...".
    opening = re.match(r"(\w+?)(?:e?s)? (?:an?|the|all|une?|les?|la)\b", tool.description.lower())
    if opening and before and before[0].startswith(opening[1]):
        return True
    is_doer = len(last) > 5 and last.endswith(("er", "or"))  # as in `calculator`
    if is_doer and last not in v.VAGUE and v.VERBS & {last[:-2], f"{last[:-2]}e"}:
        return True
    return last in v.COMPLETE or bool(_CONVENTIONAL.fullmatch("_".join(tool.words)))


def _jobs(tool: Definition) -> list[str]:
    joined = [b for a, b in itertools.pairwise(tool.words) if a in ("and", "or", "et", "ou")]
    if tool.verb in tool.words and (more := [w for w in joined if w in v.READING | v.CHANGING]):
        return [tool.verb, *more]
    choices = [
        [word for value in listed(each.schema.get("enum")) for word in v.name_words(str(value))[:1]]
        for each in tool.parameters
        if each.name in _SELECTORS
    ]
    for verbs in (*choices, tool.actions):
        kinds = {_kind(verb): verb for verb in verbs if _kind(verb) and verb != "return"}
        if len(kinds) > 1:
            return list(kinds.values())
    return []


def _kind(verb: str) -> str:
    if verb in v.CHANGING or verb in ("post", "put", "add"):
        return "destroy" if verb in v.DESTROYING else "change"
    return "read" if verb in v.READING else ""
