"""Whether a model can tell what to put in each parameter."""

import json
import re
from collections.abc import Iterator

from handrail.checks.findings import Finding
from handrail.checks.lint import rules, vocabulary
from handrail.checks.lint.definitions import Definition, Parameter
from handrail.formats.transcript import mapping

_CRYPTIC = re.compile(
    r"[a-z]{1,2}\d*|(arg|param|var|val|tmp|temp_?var|foo|bar|obj|str|opt|flg|usr|qry|nbr|cnt|amt"
    r"|typ|txt|dt|fld|prm)s?_?\d*|(input|field|value|data)_?\d+|([a-z]{1,2}_)+[a-z]{1,2}"
)
_PLAIN = re.compile(r"(to|cc|id|ip|at|by|on|in|of|os|ph|up|is|no|de|ok)(_(id|ip|to|at|by|on))*")
_IN_FORMULAS = re.compile(r"[a-z]\d?")
_OPTIONAL = re.compile(
    r"(?i)\b(optional|default|if (not|omitted|provided)|facultati|option|défaut)"
)

_ITEM = r"""(?:'[^']{1,40}'|"[^"]{1,40}"|`[^`]{1,40}`|\w[\w+-]{0,30})"""
_LAST = r",? (?:or|ou|and|et) "
_ANNOUNCED = (
    r"\b(?:one of|either|parmi|(?:must|can) be|(?:values|options|choices|valeurs)"
    r"(?: possibles| autorisées)?(?: are| sont| ?:))(?: the following)?:? [(\[]?"
)
_END = r"(?=[)\]]|[.;](?:\s|$)|$| \(|, default)"
_LISTS = (
    re.compile(rf"(?i){_ANNOUNCED}({_ITEM}(?:(?:{_LAST}|, | ?[|/] ?){_ITEM}){{1,50}}){_END}"),
    re.compile(
        rf"(?i)(?:^|: |\(|, (?=['\"`]))"
        rf"({_ITEM}(?:, {_ITEM}){{0,50}}(?:(?:,? (?:or|ou) | ?\| ?){_ITEM}){{1,50}}){_END}"
    ),
)
_OPEN_ENDED = re.compile(
    r"(?i)\be\.?g\b|\b(such as|like|examples?|etc|includ\w+|others?|exemple|comme|ex|format"
    r"|separated)\b|\.\.\.|…"
)
# "name or id" lists kinds of value, not values.
_KINDS = re.compile(r"(?i)name|nom|id|email|url|path|number|code|address|city|date|title|string")


def check(tool: Definition) -> Iterator[Finding]:
    explained = set(re.findall(r"(?:['\"`]|^\W{0,8})(\w+)(?:['\"`:]| \()", tool.description, re.M))
    for each in tool.parameters:
        if _is_cryptic(each):
            yield rules.PARAMETER_CRYPTIC.at(each.place, f"{each.name} does not say what it holds.")
        if not (each.description.strip() or each.name in explained or each.has("const")):
            yield rules.PARAMETER_UNDESCRIBED.at(each.place, "It has no description.")
        if each.is_free_text and (values := _closed_list(each)):
            enum = json.dumps(values, ensure_ascii=False)
            yield rules.NO_ENUM.at(each.place, fix=f'Add "enum": {enum}.')
    schema = mapping(tool.schema)
    if not schema.keys() & {"required", "anyOf", "oneOf", "allOf", "minProperties"}:
        own = [
            part for part in mapping(schema.get("properties")).values() if isinstance(part, dict)
        ]
        if any("default" not in p and not _OPTIONAL.search(str(p.get("description"))) for p in own):
            yield rules.NO_REQUIRED.at(tool.place)


def _is_cryptic(parameter: Parameter) -> bool:
    name = parameter.name.lower()
    is_symbol = parameter.takes("number", "integer") and _IN_FORMULAS.fullmatch(name)
    if _PLAIN.fullmatch(name) or (is_symbol and parameter.description):
        return False
    return bool(_CRYPTIC.fullmatch(name))


def _closed_list(parameter: Parameter) -> list[str]:
    text = " ".join(parameter.description[:2000].split())
    found = next(filter(None, (pattern.search(text) for pattern in _LISTS)), None)
    if not found or _OPEN_ENDED.search(text):
        return []
    items = [item for item in re.findall(_ITEM, found[1]) if item not in ("or", "ou", "and", "et")]
    own = vocabulary.name_words(parameter.name)
    if any(_KINDS.fullmatch(item) or item.lower() in own for item in items):
        return []
    return [item.strip("'\"`") for item in items]
