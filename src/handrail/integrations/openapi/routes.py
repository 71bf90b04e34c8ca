"""Which of a document's operations a path could reach."""

import contextlib
import re
from collections.abc import Iterator
from urllib.parse import unquote

from handrail.core.errors import UsageError
from handrail.integrations.openapi.document import Document, Operation
from handrail.integrations.openapi.inputs import declared_parameters

# Variables with only punctuation between them, as in {base}...{head}, count as one.
_VARIABLES = re.compile(r"(\{[^{}/]+\}(?:[^\w/{}]*\{[^{}/]+\})*)")


class Routes:
    def __init__(self, document: Document) -> None:
        self._routes = [_Route(document, operation) for operation in document.operations]

    def matching(self, method: str, path: str) -> Iterator[str]:
        """Yield the template of each operation that a decoded path fits, whatever its case."""
        path = path.lower().rstrip("/")
        return (each.path for each in self._routes if each.method == method and each.fits(path))


class _Route:
    def __init__(self, document: Document, operation: Operation) -> None:
        self.method, self.path = operation.method, operation.path
        spanning = []
        with contextlib.suppress(UsageError):  # it matters only if the user wants this operation
            spanning = [x.name for x in declared_parameters(document, operation) if x.slash]
        pieces = _VARIABLES.split(self.path.rstrip("/"))
        self._literals = [unquote(each).lower() for each in pieces[::2]]
        self._spans = [any(f"{{{name}}}" in each for name in spanning) for each in pieces[1::2]]

    def fits(self, path: str) -> bool:
        """Track every place where the template so far can end. A regex would backtrack."""
        if not path.startswith(self._literals[0]) or not all(x in path for x in self._literals):
            return False
        ends = [len(self._literals[0])]
        for spans, literal in zip(self._spans, self._literals[1:], strict=True):
            starts, ends, stop = ends, [], -1
            for start in starts:
                if start > stop:
                    slash = -1 if spans else path.find("/", start)
                    stop = len(path) if slash < 0 else slash
                    places = range(start + 1, stop + 1)
                    ends += [at + len(literal) for at in places if path.startswith(literal, at)]
        return len(path) in ends
