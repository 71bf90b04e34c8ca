"""The commands that set an assistant up: `init` and `import`."""

import json
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handrail.cli.live import LiveView
from handrail.cli.options import CONFIG_FILE, Options, pairs, with_options
from handrail.core.errors import DataError, UsageError

if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.toolbox.store import Imported

_TOOLS = {
    "clients": "search_client",
    "products": "search_database",
    "documents": "search_documents",
}


@click.command()
@with_options
def init(options: Options) -> None:
    """Write a handrail.toml with the whole toolbox."""
    path = _config_path(options)
    if path.exists():
        raise UsageError(f"{path} is already there, and was left as it is.")
    _write_starter(path, options)
    steps = [options.command(None, "import", "clients", "FILE"), options.command(None, "chat")]
    options.echo({"file": str(path)}, [f"Wrote {path}. Next:", *(f"  {step}" for step in steps)])


@click.command("import")
@click.argument("kind", type=click.Choice(list(_TOOLS), case_sensitive=False))
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--column", multiple=True, metavar="ROLE=HEADER", help='Such as "name=Firm".')
@click.option("--sheet", help="The workbook's sheet.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark in amounts.")
@click.option("--encoding", help="Of CSV and text files, such as cp1250.")
@with_options
def import_(
    options: Options, /, kind: Any, paths: tuple[Path, ...], column: tuple[str, ...], **reading: Any
) -> None:
    """Import your clients, products or documents.

    Clients and products come from one CSV or xlsx file; documents from Markdown, text and PDF
    files or folders. An import replaces the last one of its kind, or changes nothing.
    """
    from handrail.config import Config  # slow to import

    path, view = _config_path(options), LiveView()
    if kind != "documents" and len(paths) > 1:
        raise UsageError(f"Give one file of {kind}. Put quotes around a name that has spaces.")
    if kind == "documents" and (column or reading["sheet"] or reading["decimal"]):
        raise UsageError("--column, --sheet and --decimal are for clients and products.")
    if not (is_new := not path.exists()):
        options.check_is_operator("An import")
    config = Config(path, text=_starter(options) if is_new else None)
    if getattr(config.rows(kind), "database", None):
        raise UsageError(f"{path} reads {kind} from a database. Remove that line to import them.")
    try:
        if kind == "documents":
            done = config.store.import_documents(
                *paths, encoding=reading["encoding"], report=view.show
            )
        else:
            chosen = pairs(column, "--column ROLE=HEADER")
            done = config.store.import_table(
                kind, paths[0], columns=chosen, report=view.show, **reading
            )
    except DataError as error:
        raise DataError(f"{error} Nothing was imported.") from None
    finally:
        view.pause()
    if is_new:  # without the file, the sample shop would go on answering
        _write_starter(path, options)
    options.echo(done, [f"Wrote {path}."] * is_new + _summary(done, kind, config))


COMMANDS = (init, import_)


def _summary(done: "Imported", kind: str, config: "Config") -> list[str]:
    before = f", in place of the {done.replaced:,} imported before" if done.replaced else ""
    lines = [f"Imported {done.count:,} {kind[:-1] if done.count == 1 else kind}{before}."]
    shown = config.shown_columns(kind)
    if seen := [f'{name} ("{title}")' for name, title in done.columns.items() if name in shown]:
        lines.append(f"The model sees: {', '.join(seen)}.")
    if absent := [name for name in shown if name not in done.columns and name != "id"]:
        lines.append(f'No column was found for: {", ".join(absent)}. See --column "ROLE=HEADER".')
    if hidden := [name for name in done.columns if name not in (*shown, "currency", "first_name")]:
        lines.append(f"Kept, and hidden until [{kind}] columns lists them: {', '.join(hidden)}.")
    if _TOOLS[kind] not in config.tool_names:
        lines.append(f'To use them, add "{_TOOLS[kind]}" to the tools in {config.path}.')
    return lines + done.notes


def _config_path(options: Options) -> Path:
    if options.agent and not options.agent.endswith(".toml"):
        raise UsageError("This needs a .toml file. In Python, use handrail.toolbox.Store.")
    return Path(options.agent or CONFIG_FILE)


def _starter(options: Options) -> str:
    text = resources.files("handrail").joinpath("config/starter.toml").read_text("utf-8")
    for given, usual in ((options.model, "local"), (options.journal, "handrail-data/journal.db")):
        text = text.replace(f'"{usual}"', json.dumps(given or usual, ensure_ascii=False), 1)
    return text


def _write_starter(path: Path, options: Options) -> None:
    from handrail.toolbox.data.files import make_private

    with path.open("x", encoding="utf-8") as file:
        file.write(_starter(options))
    make_private(path.parent / "handrail-data")
