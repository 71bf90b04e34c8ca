"""The arguments that name a URL or a host, and so choose where a service sends data."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from handrail.integrations.openapi.document import Node, Operation
from handrail.integrations.openapi.inputs import Inputs
from handrail.text import exact_json
from handrail.text.references import resolved
from handrail.text.words import name_words

_FORMAT = re.compile(r"(?:ur[il]|iri)(?:-.*)?|(?:idn-)?hostname|ipv[46]")
_NAME = re.compile(
    r"ur[il]s?\b|\b(?:iri|href|link|src|host|hostname|domain|fqdn|ip|server|endpoint|proxy|site"
    r"|website|webpage|homepage|feed|callback|webhook|hook|postback|redirect|referr?er"
    r"|(?:web|home) page|(?:web|return|redirect) (?:to|address))s?(?: (?:address|addr|name|list))?$"
)
_IDENTIFIER = re.compile(r"\b(?:id|uuid|slug|type|token|secret)s?$")
_DESCRIBED = re.compile(
    r"(?i)(?<!in the )(?<!from the )\bur[il]s?\b(?![- ](?:encod|safe|friendly))"
    r"|\b(?:host ?name|domain name|fqdn|web ?(?:address|site|page)|ip address|link to)s?\b"
    r"|^(?:the |an? )?(?:\w+ )?(?:host|domain|endpoint|callback|webhook|link)s?\b"
    r"|(?:e\.g|example|such as|like|(?:start|begin)\w* with)\W+https?://"
    r"|\badd?resse? (?:of|de|du) (?:\w+ )?(?:page|site)\b"
)
# Later sentences often mention some other URL, so they must say that the value is one.
_REQUIRED = re.compile(
    r"(?i)(?:^|\b(?:be|as|or|give|pass|use|accepts|takes) )(?:\w+ ){0,3}ur[il]s?\b"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)\.\s+|\n\s*\n")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)")
_A_URL = r"(?:ur[il]|web ?(?:site|page)|host(?: ?name)?|domain)s?\b"
# An operation that fetches "the URL of an avatar" returns a URL, and does not take one.
_TAKES_A_URL = re.compile(
    r"(?i)(?:^|, |\b(?:and|to|will) )(?:fetch|download|load|open|visit|read|scrap|crawl|render"
    r"|captur|screenshot|convert|summari[sz]|preview|scan|check|ping|resolv|analy[sz])e?s? "
    rf"(?:(?:an?|any|the|remote|external|public) ){{0,2}}{_A_URL}(?! (?:of|for)\b|'s)"
    rf"|\b(?:(?:from|of|at) (?:an?|any)|given(?: an?)?|specified|provided|supplied) {_A_URL}"
)
_URL = re.compile(r"(?i)\w://|\bhttps?:\S|^\s*//\w|(?<![\w@./-])www\.\w")
_FILE_ENDING = (
    r"(?:[jt]sx?|json|ya?ml|toml|xml|html?|css|php|txt|csv|pdf|docx?|xlsx?|png|jpe?g|git)"
)
_HOST_WITH_PATH = re.compile(
    r"(?i)(?:(?<![\w.-])(?<![\w.][/\\])"  # in owner/socket.io/issues, the name is part of a path
    rf"(?:[\w.-]*\w\.(?!{_FILE_ENDING}\b(?![.-])|(?:md|py|rs|sh)#)(?:[^\W\d_]{{2,}}|xn--[\w-]+)"
    r"|\d+(?:\.\d+){3}(?!/\d\d?(?!\S)))|\[[\da-f]*:[\da-f:.]+\])"  # 10.0.0.0/8 is a network
    r"\.?(?::\d+)?(?:[/\\]|[?#][^\s\"')?!])"
)
_EXAMPLE_HOST = re.compile(r"(?i)[\w.-]+\.(?:com|org|net)")
_CALLED_BACK = re.compile(r"\$request\.(?:(?:query|path|header)\.|body#/)([^}/]+)")


def url_arguments(operation: Operation, inputs: Inputs) -> list[str]:
    """Return the arguments that the document shows to hold a URL or a host, at any depth."""
    properties = inputs.schema["properties"]
    shown = set(_CALLED_BACK.findall(exact_json.dumps(operation.node.get("callbacks"))))
    request = [operation.shared.get("parameters"), operation.node.get("parameters")]
    shown |= set(_with_url_examples([*request, operation.node.get("requestBody")], "body"))
    shown |= {name for name, each in inputs.parameters.items() if each.name in shown}
    found = [x for x in properties if _holds_url(x, properties[x], inputs.schema, shown)]
    notes = (str(operation.node.get(key, "")) for key in ("summary", "description"))
    takes_one = any(_TAKES_A_URL.search(_SENTENCE_END.split(note)[0]) for note in notes)
    if not takes_one or set(found) & set(inputs.schema["required"]):
        return found
    # Nothing says which argument takes the URL, so it may be any text that has no default.
    nodes = {name: resolved(schema, inputs.schema) for name, schema in properties.items()}
    return [
        x for x in nodes if x in found or (_may_be_text(nodes[x]) and "default" not in nodes[x])
    ]


def given_urls(arguments: dict[str, Any], schema: Node) -> list[str]:
    """Return the arguments of a call that hold a URL, whatever the document says of them."""
    free = (x for x in arguments if _may_be_text(resolved(schema["properties"].get(x), schema)))
    return [name for name in free if any(_has_url(x) for _, x in _texts(arguments[name], name))]


def _has_url(text: str) -> bool:
    """Whether a URL, or a host with a path or a query, stands anywhere in the text."""
    plain = re.sub("。(?=[A-Za-z])", ".", unicodedata.normalize("NFKC", unquote(text)))
    return bool(_URL.search(plain) or _HOST_WITH_PATH.search(plain))


def _with_url_examples(node: Any, name: str) -> Iterator[str]:
    """Yield the names of the parameters and fields that have a URL or a host as an example."""
    if isinstance(node, list):
        for item in node:
            yield from _with_url_examples(item, name)
    elif isinstance(node, dict):
        name = str(node.get("name")) if "in" in node else name
        examples = node.get("examples")
        if isinstance(examples, dict):
            examples = [each.get("value") for each in examples.values() if isinstance(each, dict)]
        for key, text in _texts([node.get("example"), examples], name):
            if " " not in text and (_has_url(text) or _EXAMPLE_HOST.fullmatch(text)):
                yield key
        for key, part in node.items():
            is_fields = key == "properties" and isinstance(part, dict)
            for field, child in part.items() if is_fields else [(name, part)]:
                yield from _with_url_examples(child, field)


def _holds_url(name: str, schema: Any, root: Node, shown: set[str]) -> bool:
    # Each schema goes with the name of its field, and whether a schema around it spoke of a URL.
    pending, seen = [(name, schema, False)], set()
    while pending:
        name, given, is_url = pending.pop()
        if given is False or (name, id(given), is_url) in seen:
            continue
        seen.add((name, id(given), is_url))
        node = resolved(given, root)
        is_url = is_url or name in shown or _speaks_of_url(name, node)
        alike = list(_for_the_same_field(node))
        fields = node.get("properties", {}) | node.get("patternProperties", {})
        if is_url and not (alike or fields) and _may_be_text(node):
            return True
        if _may_be_text(node):
            pending += ((name, each, is_url) for each in alike)
            pending += ((key, each, False) for key, each in fields.items())
    return False


def _for_the_same_field(node: Node) -> Iterator[Any]:
    """Yield the schemas of the node's items, values and alternatives."""
    for key in ("allOf", "anyOf", "oneOf", "prefixItems"):
        yield from node.get(key, ())
    for key in ("items", "contains", "additionalProperties", "propertyNames", "then", "else"):
        if isinstance(node.get(key), dict):
            yield node[key]
    yield from node.get("dependentSchemas", {}).values()


def _speaks_of_url(name: str, node: Node) -> bool:
    shown = (str(node.get(key, "")).lstrip("^(") for key in ("default", "pattern"))
    if _FORMAT.fullmatch(str(node.get("format"))) or any(x.startswith("http") for x in shown):
        return True
    spoken = " ".join(word for word in name_words(name) if not word.isdigit())
    notes = (str(node.get(key, "")) for key in ("title", "description"))
    is_said = _NAME.search(spoken) or any(map(_describes_url, notes))
    return bool(is_said) and not _IDENTIFIER.search(spoken)


def _describes_url(text: str) -> bool:
    first, *others = _SENTENCE_END.split(_MARKDOWN_LINK.sub("", text))
    required = (each for each in others if _REQUIRED.search(each))
    return any(map(_DESCRIBED.search, [first, *required]))


def _may_be_text(node: Node) -> bool:
    """False if the model cannot write text of its own anywhere in the value."""
    kinds = node.get("type", "string")
    is_closed = "enum" in node or "const" in node or node.get("format") in ("uuid", "date")
    return not is_closed and any(kind in kinds for kind in ("string", "array", "object"))


def _texts(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Yield each text in the value, keys included, with the name of the field that holds it."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from [(name, key), *_texts(item, key)]
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
