"""Other names for the parameters whose own names a provider refuses."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from handrail.core.values import Schema
from handrail.formats.drafts import References, objects_in, upgraded
from handrail.text import exact_json

CLAUDE_NAMES = r"[A-Za-z0-9_.-]{1,64}"


@dataclass(frozen=True, eq=False)
class Aliases:
    """Renames the keys of one tool's arguments, but only where its schema declares them.

    The keys of a free-form object are data, and stay as they are.
    """

    references: References
    on_wire: Mapping[str, str]

    @classmethod
    def of(cls, schema: Schema, pattern: str | None) -> "Aliases | None":
        """None if every name in `schema` matches `pattern`."""
        if pattern is None:
            return None
        taken = {name for part in objects_in(schema) for name in _declared(part)}
        on_wire = {}
        for name in sorted(x for x in taken if not re.fullmatch(pattern, x)):
            alias = _alias(name, name)
            while alias in taken:
                alias = _alias(name, alias)
            taken.add(alias)
            on_wire[name] = alias
        return cls(References(schema), on_wire) if on_wire else None

    def rename(self, text: str, *, to_wire: bool) -> str:
        """Rename the keys in a JSON text. Numbers keep their digits, and repeated keys stay."""
        try:
            value = exact_json.loads(text)
            return exact_json.dumps(self.renamed(value, [self.references.root], to_wire=to_wire))
        except (ValueError, RecursionError):
            return text  # the gate says what is wrong with it

    def renamed(self, value: Any, schemas: list[Any], *, to_wire: bool) -> Any:
        """The same for a parsed value, which `schemas` describe."""
        if not schemas or not isinstance(value, dict | list):
            return value
        parts = list(self._flattened(schemas, set()))
        if isinstance(value, list):
            return [
                self.renamed(item, _at_index(parts, at), to_wire=to_wire)
                for at, item in enumerate(value)
            ]
        names = {x: self.on_wire[x] for part in parts for x in _declared(part) if x in self.on_wire}
        own_names = {alias: name for name, alias in names.items()}
        pairs = []
        for key, item in value.pairs if isinstance(value, exact_json.Ambiguous) else value.items():
            own = own_names.get(key, key)
            item = self.renamed(item, _at_key(parts, own), to_wire=to_wire)
            pairs.append((names.get(key, key) if to_wire else own, item))
        return exact_json.from_pairs(pairs)

    def _flattened(self, schemas: list[Any], seen: set[int]) -> Iterator[Schema]:
        """Every subschema that may describe the same value as one of `schemas`."""
        for schema in schemas:
            if isinstance(schema, dict) and id(schema) not in seen:
                seen.add(id(schema))
                yield (part := upgraded(schema))
                branches = [
                    self.references.target(part),
                    *part.get("dependentSchemas", {}).values(),
                ]
                branches += [x for key in ("anyOf", "oneOf", "allOf") for x in part.get(key, ())]
                branches += map(part.get, ("if", "then", "else", "not"))
                yield from self._flattened(branches, seen)


def _alias(name: str, seed: str) -> str:
    """The hash keeps it apart from any key that a model might add to an open object."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    readable = re.sub(r"^(?![A-Za-z])", "p", "_".join(re.findall(r"[A-Za-z0-9]+", letters)))
    return f"{readable[:57]}_{hashlib.sha256(ascii(seed).encode()).hexdigest()[:6]}"


def _declared(part: Schema) -> Iterator[str]:
    for key in ("properties", "required"):
        if isinstance(names := part.get(key), dict | list):
            yield from (name for name in names if isinstance(name, str))


def _at_key(parts: list[Schema], key: str) -> list[Any]:
    found: list[Any] = []
    for part in parts:
        if key in part.get("properties", ()):
            found.append(part["properties"][key])
        else:
            found += part.get("patternProperties", {}).values()
            found += map(part.get, ("additionalProperties", "unevaluatedProperties"))
    return list(filter(None, found))


def _at_index(parts: list[Schema], index: int) -> list[Any]:
    found: list[Any] = []
    for part in parts:
        found += part.get("prefixItems", [])[index : index + 1] or [part.get("items")]
        found += map(part.get, ("contains", "unevaluatedItems"))
    return list(filter(None, found))
