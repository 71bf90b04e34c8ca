"""The arguments that name a URL or a host, and so choose where a service sends data."""

import re
from collections.abc import Iterator
from typing import Any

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
)
# Later sentences often mention some other URL, so they must say that the value is one.
_REQUIRED = re.compile(
    r"(?i)(?:^|\b(?:be|as|or|give|pass|use|accepts|takes) )(?:\w+ ){0,3}ur[il]s?\b"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)\.\s+|\n\s*\n")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)")
_URL = re.compile(r"(?i)\s*(?:[a-z][a-z\d+.:-]*(?:://|%3a%2f%2f)|https?:\S|//\w|www\.\w)")
_CALLED_BACK = re.compile(r"\$request\.(?:(?:query|path|header)\.|body#/)([^}/]+)")


def url_arguments(operation: Operation, inputs: Inputs) -> list[str]:
    """Return the arguments that the document shows to hold a URL or a host, at any depth."""
    properties = inputs.schema["properties"]
    called_back = set(_CALLED_BACK.findall(exact_json.dumps(operation.node.get("callbacks"))))
    return [
        name
        for name, schema in properties.items()
        if _holds_url(name, schema, inputs.schema, called_back)
    ]


def given_urls(arguments: dict[str, Any], schema: Node) -> list[str]:
    """Return the arguments of a call that hold a URL, whatever the document says of them."""
    free = (x for x in arguments if _may_be_text(resolved(schema["properties"].get(x), schema)))
    return [name for name in free if any(map(_URL.match, _texts(arguments[name])))]


def _holds_url(name: str, schema: Any, root: Node, called_back: set[str]) -> bool:
    # Each schema goes with the name of its field, and whether a schema around it spoke of a URL.
    pending, seen = [(name, schema, False)], set()
    while pending:
        name, given, is_url = pending.pop()
        if given is False or (name, id(given), is_url) in seen:
            continue
        seen.add((name, id(given), is_url))
        node = resolved(given, root)
        is_url = is_url or name in called_back or _speaks_of_url(name, node)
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


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)
