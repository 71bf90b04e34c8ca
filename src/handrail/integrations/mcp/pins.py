"""One server's definitions as they were first seen or last reviewed, in a JSON file."""

import hashlib
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired

import mcp_types as types
import pydantic
from typing_extensions import TypedDict

from handrail.core.errors import UsageError
from handrail.core.values import Effect
from handrail.tools.data_files import read_data

Definition = dict[str, Any]
_PINNED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")


@pydantic.with_config(extra="forbid", strict=True)
class Declared(TypedDict, total=False):
    effect: Effect
    outbound: bool
    idempotent: bool


@pydantic.with_config(extra="forbid", strict=True)
class Pin(TypedDict):
    definition: Definition
    accepted: NotRequired[Declared]
    """The server's suggestions that a reviewer accepted. It is absent until the review."""


def essence(definition: Definition) -> Definition:
    """Return the fields of a definition that are shown to anyone or that affect a decision."""
    return {key: definition[key] for key in _PINNED if key in definition}


def digest(definition: Definition) -> str:
    return hashlib.sha256(json.dumps(essence(definition), sort_keys=True).encode()).hexdigest()[:16]


def suggested(definition: Definition) -> Declared:
    """Return the declaration that the annotations imply. It never makes a tool `trusted`."""
    hints = definition.get("annotations", {})
    if hints.get("readOnlyHint"):
        return {"effect": "read", "outbound": hints.get("openWorldHint", True)}
    effect: Effect = "irreversible" if hints.get("destructiveHint", True) else "write"
    return {"effect": effect, "idempotent": hints.get("idempotentHint", False)}


class Pins:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Pin]:
        """Read the pins. A damaged file is an error, since starting afresh would accept changes."""
        if not self.path.exists():
            return {}
        try:
            pins = pydantic.TypeAdapter(dict[str, Pin]).validate_python(read_data(self.path))
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the top"
            raise UsageError(f"Cannot read {self.path}, at {where}: {problem['msg']}.") from None
        for name, pin in pins.items():
            try:
                is_whole = types.Tool.model_validate(pin["definition"], by_name=False).name == name
            except pydantic.ValidationError:
                is_whole = False
            if not is_whole:
                raise UsageError(f"Cannot read {self.path}, at {name}: that is not its definition.")
        return pins

    def with_first_sight_of(self, definitions: Mapping[str, Definition]) -> dict[str, Pin]:
        known = self.read()
        new = {
            name: Pin(definition=essence(x)) for name, x in definitions.items() if name not in known
        }
        return self._write(known | new) if new else known

    def accept(self, definition: Definition, declared: Declared) -> None:
        pin = Pin(definition=essence(definition), accepted=declared)
        self._write(self.read() | {definition["name"]: pin})

    def _write(self, pins: dict[str, Pin]) -> dict[str, Pin]:
        draft = self.path.with_name(f".{secrets.token_hex(8)}.json")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("w", encoding="ascii", newline="\n") as file:
                print(json.dumps(dict(sorted(pins.items())), indent=2), file=file, flush=True)
                os.fsync(file.fileno())
            draft.replace(self.path)
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from None
        return pins
