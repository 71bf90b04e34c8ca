"""The conversation around an import: the choices that it needs, and the report of what it did."""

import json
from pathlib import Path
from typing import Any

import click

from handrail.cli import deciding
from handrail.cli.live import LiveView
from handrail.config import Config
from handrail.core.errors import DataError, UsageError
from handrail.text import escape
from handrail.text.strings import shorten
from handrail.toolbox.data import files
from handrail.toolbox.data.choices import ChoiceError
from handrail.toolbox.store import Imported

SEARCHES = {
    "clients": "search_client",
    "products": "search_database",
    "documents": "search_documents",
}
_EXAMPLES = 3

Choices = dict[str, Any]
"""Arguments for `Store.import_table`."""


def table(
    config: Config, name: str, path: Path, given: Choices, view: LiveView, may_ask: bool
) -> tuple[Imported, Choices]:
    """Import a table. Return the result, and the `given` choices with any that were asked for."""
    kept = config.import_choices(name)
    if "encoding" in kept and _is_unicode(path):
        del kept["encoding"]  # it would garble the accents, and nothing would fail
    while True:
        try:
            choices = _merged(kept, given)
            done = config.store.import_table(name, path, **choices, report=view.show)
        except (DataError, UsageError) as error:
            view.pause()
            held = _describe_kept(config, name, kept, given)
            said = f"{error} {held} Change or delete what no longer fits." if held else str(error)
            if not (isinstance(error, ChoiceError) and may_ask and deciding.has_terminal()):
                raise type(error)(said) from None
            given = _merged(given, _ask(said, error))
        else:
            done.notes.extend(filter(None, [_describe_kept(config, name, kept, given)]))
            return done, given


def keep(config: Config, name: str, choices: Choices) -> list[str]:
    """Write the choices into the file, and say how that went."""
    if not choices:
        return []
    from handrail.config.editing import keep_choices  # slow to import

    try:
        keep_choices(config.path, name, choices)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        return [f"Your choices could not be kept in {config.path}: {cause}."]
    return [f"Your choices are kept in {config.path}, under [imports.{name}], for the next file."]


def summary(done: Imported, name: str, config: Config) -> list[str]:
    before = f", in place of the {done.replaced:,} imported before" if done.replaced else ""
    things = f"{name if name in SEARCHES else 'rows'}"[: -1 if done.count == 1 else None]
    lines = [f"Imported {done.count:,} {things}{f' of {name}' * (name not in SEARCHES)}{before}."]
    shown = config.shown_columns(name)
    if seen := [f'{own} ("{title}")' for own, title in done.columns.items() if own in shown]:
        lines.append(f"The model sees: {', '.join(seen)}.")
    if done.columns:
        lines += _preview(done, name, config, [*shown, "currency"] if seen else [*done.columns])
    if absent := [own for own in shown if own not in done.columns and own != "id"]:
        hint = ' See --column "ROLE=HEADER".' * (name in SEARCHES)
        lines.append(f"No column was found for: {', '.join(absent)}.{hint}")
    section = name if name in SEARCHES else f"tables.{name}"
    hidden = [own for own in done.columns if own not in (*shown, "currency", "first_name")]
    if hidden and shown:
        lines.append(f"Kept, and hidden until [{section}] columns lists them: {', '.join(hidden)}.")
    elif hidden:
        lines.append(f"To let the model see them, add this to {config.path}, less what is private:")
        lines += [f"  [{section}]", f"  columns = {json.dumps(hidden, ensure_ascii=False)}"]
    tools = [SEARCHES.get(name, f"query_{name}"), f"query_{name}"]
    if set(tools).isdisjoint(config.tool_names):
        lines.append(f'To use them, add "{tools[0]}" to the tools in {config.path}.')
    return lines + done.notes


def _preview(done: Imported, name: str, config: Config, wanted: list[str]) -> list[str]:
    """Show the first rows as they were stored, turned so that each column has a line."""
    with config.store.reading(name) as database:
        columns = [x for x in config.store.columns(name, database).values() if x.name in wanted]
        listed = ", ".join(column.stored for column in columns) or "1"
        rows = database.execute(f'SELECT {listed} FROM "{name}" LIMIT {_EXAMPLES}').fetchall()
    lines = []
    for at, column in enumerate(columns):
        values = [row[at] for row in rows]
        if column.name in done.columns or any(values):
            kind = [column.type] * (name not in SEARCHES)
            cells = (shorten(escape.exact(value or "(empty)"), 30) for value in values)
            lines.append([column.name, *kind, *cells])
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _ask(problem: str, error: ChoiceError) -> Choices:
    options = dict(error.options)
    is_column = error.setting not in ("sheet", "decimal", "dates")
    options |= {"": "no column"} if is_column and error.setting != "name" else {}
    click.echo(escape.exact(problem), err=True)
    for number, (answer, example) in enumerate(options.items(), start=1):
        label = f'"{shorten(answer, 60)}"  ' if answer else ""
        click.echo(escape.exact(f"  {number}. {label}{example}"), err=True)
    question = f"Which is the {error.setting}" if is_column else "Which is right"
    number = click.prompt(
        f"{question}? Give its number", type=click.IntRange(1, len(options)), err=True
    )
    choice = {error.setting: [*options][number - 1]}
    return {"columns": choice} if is_column else choice


def _merged(old: Choices, new: Choices) -> Choices:
    return old | {x: old.get(x, {}) | new[x] if isinstance(new[x], dict) else new[x] for x in new}


def _describe_kept(config: Config, name: str, kept: Choices, given: Choices) -> str:
    """Name the kept choices that are in force, as the options that they once were."""
    options: list[str] = []
    for key, value in kept.items():
        if isinstance(value, dict):
            own = (x for x in value if x not in given.get(key, ()))
            options += (f'--{key.removesuffix("s")} "{x}={value[x]}"' for x in own)
        elif key not in given:
            options.append(f'--{key} "{value}"')
    return f"{config.path} keeps {' '.join(options)} under [imports.{name}]." if options else ""


def _is_unicode(path: Path) -> bool:
    try:
        return files.encoding_of(path).startswith("utf")
    except (DataError, OSError):
        return False
