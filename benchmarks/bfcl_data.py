"""The cases of the `bfcl-eval` package, read from its wheel.

Cases are split by the first hex digit of their id's SHA-256: 8 to b for tuning, c to f for
reporting. The rest is not used, neither questions nor definitions.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from typing import Any

SPLITS = {"tune": "89ab", "report": "cdef"}
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def digest(case: Any) -> str:
    return hashlib.sha256(case["id"].encode()).hexdigest()


def cases(wheel: zipfile.ZipFile, category: str, digits: str, folder: str = "") -> Iterator[Any]:
    for line in wheel.read(f"bfcl_eval/data/{folder}BFCL_v4_{category}.json").splitlines():
        if digest(case := json.loads(line))[0] in digits:
            yield case


def as_json_schema(node: Any) -> Any:
    """The data set names types as Python does."""
    if not isinstance(node, dict):
        return node
    schema = {key: as_json_schema(value) for key, value in node.items()}
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = TYPES.get(kind, kind)
    return {key: value for key, value in schema.items() if (key, value) != ("type", "any")}
