"""Showing a server's tools with their lint findings, and recording which are accepted."""

import difflib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import click

from handrail.checks import lint
from handrail.checks.findings import Finding
from handrail.cli.deciding import discard_type_ahead
from handrail.core.errors import UsageError
from handrail.integrations.mcp import McpServer, pins
from handrail.text import escape
from handrail.views import plain

State = Literal["new", "reviewed", "changed", "gone"]
_STATES = {
    "new": "not reviewed",
    "reviewed": "reviewed",
    "changed": "CHANGED, and withheld until you accept it",
    "gone": "GONE from the server, and withheld",
}


@dataclass
class _Item:
    server: McpServer
    name: str
    today: pins.Definition | None
    pin: pins.Pin
    configured: str | None
    """The effect that the configuration declares. It overrides the server's suggestion."""

    @property
    def state(self) -> State:
        if self.today is None:
            return "gone"
        if pins.essence(self.today) != self.pin["definition"]:
            return "changed"
        return "reviewed" if "accepted" in self.pin else "new"

    @property
    def handle(self) -> str:
        """The name to accept it by. A changed tool adds a digest of the definition shown."""
        name = self.server.prefix + self.name
        return (
            f"{name}@{pins.digest(self.today)}" if self.today and self.state == "changed" else name
        )

    @property
    def effect(self) -> str:
        accepted = self.pin.get("accepted", {})
        return self.configured or _in_words(accepted)

    @property
    def findings(self) -> list[Finding]:
        return [each for each in lint.lint([self.today]) if each.is_fault] if self.today else []

    def accept(self, with_suggestion: bool) -> None:
        if self.today:
            self.server.pins.accept(
                self.today, pins.suggested(self.today) if with_suggestion else {}
            )
            self.pin = self.server.pins.read()[self.name]


def review(
    servers: Sequence[McpServer],
    accept: Sequence[str],
    pin: Sequence[str],
    as_json: bool,
) -> int:
    """Review the servers' tools, and return the command's exit status."""
    items, is_whole = list[_Item](), True
    for server in servers:
        try:
            offered = server.definitions()
        except UsageError as error:
            click.echo(escape.prose(str(error)), err=True)
            is_whole = False
        else:
            items += _items(server, offered)
    chosen = [(_named(items, x), x in accept) for x in (*pin, *accept)]
    for item, with_suggestion in chosen:
        item.accept(with_suggestion)
    if as_json:
        click.echo(plain.as_json(list(map(_data, items))))
    else:
        can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not chosen
        for item in [item for item, _ in chosen] or items:
            click.echo("\n".join(map(escape.exact, _card(item))))
            if can_ask and item.state in ("new", "changed"):
                _ask(item)
        if not can_ask and any(item.state in ("new", "changed") for item in items):
            click.echo("\n--accept TOOL pins it and takes its suggestion. --pin TOOL only pins it.")
    return int(not is_whole or any(item.state in ("changed", "gone") for item in items))


def _items(server: McpServer, offered: dict[str, pins.Definition]) -> Iterator[_Item]:
    pinned = server.pinned(server.wanted, offered)
    if others := [name for name in offered if name not in pinned]:
        click.echo(escape.exact(f"{server.name} also has: {', '.join(others)}"), err=True)
    for name, pin in pinned.items():
        yield _Item(server, name, offered.get(name), pin, server.wanted.get(name, {}).get("effect"))


def _named(items: list[_Item], given: str) -> _Item:
    name, at, digest = given.partition("@")
    found = [x for x in items if x.today and x.server.prefix + x.name == name]
    found = found or [x for x in items if x.today and x.name == name]
    if len(found) != 1:
        raise UsageError(f"{name} names {len(found) or 'none'} of the listed tools.")
    if (at or found[0].state == "changed") and digest != pins.digest(found[0].today or {}):
        raise UsageError(f"{name} has changed. Review it, and give its name with the digest shown.")
    return found[0]


def _card(item: _Item) -> Iterator[str]:
    yield from ("", f"{item.handle}: {_STATES[item.state]}. It counts as {item.effect}.")
    if item.today is None or item.state == "reviewed":
        return
    lines = _lines(item.today)
    if item.state == "changed":
        before = _lines(item.pin["definition"])
        lines = list(difflib.unified_diff(before, lines, lineterm="", n=len(lines)))[3:]
    yield from (f"  | {line}" for line in lines)
    yield from (f"  {x.code} {x.severity}: {x.place}: {x.message}" for x in item.findings)
    yield f"  The server suggests: {_in_words(pins.suggested(item.today))}."


def _lines(definition: pins.Definition) -> list[str]:
    """Return the whole definition, with each parameter on its own line."""
    shown = dict(pins.essence(definition))
    schema = dict(shown.pop("inputSchema"))
    parameters = schema.pop("properties") if isinstance(schema.get("properties"), dict) else {}
    parts = [*shown.items(), *((f"parameter {name}", x) for name, x in parameters.items())]
    written = ((key, json.dumps(x, ensure_ascii=False)) for key, x in (*parts, ("schema", schema)))
    return [f"{key}: {text}" for key, text in written if key != "name"]


def _in_words(declared: pins.Declared) -> str:
    flags = [flag for flag in ("outbound", "idempotent") if declared.get(flag)]
    return ", ".join([declared.get("effect", "irreversible"), *flags])


def _ask(item: _Item) -> None:
    discard_type_ahead()
    question = "[a]ccept it with that suggestion, [p]in it without, or [s]kip"
    answer = click.prompt(question, "s", type=click.Choice(["a", "p", "s"]), show_choices=False)
    if answer != "s":
        item.accept(with_suggestion=answer == "a")


def _data(item: _Item) -> dict[str, object]:
    return {
        "server": item.server.name,
        "tool": item.handle,
        "state": item.state,
        "effect": item.effect,
        "suggested": item.today and pins.suggested(item.today),
        "definition": item.today and pins.essence(item.today),
        "findings": item.findings,
    }
