"""The commands that set an assistant up: `init` and `import`."""

import json
from importlib import resources
from pathlib import Path
from typing import Any

import click

from handrail.cli.live import LiveView
from handrail.cli.options import CONFIG_FILE, Options, pairs, with_options
from handrail.core.errors import DataError, UsageError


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
@click.argument("kind", metavar="clients|products|documents|TABLE", type=str.lower)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--column", multiple=True, metavar="ROLE=HEADER", help='Such as "name=Firm".')
@click.option("--sheet", help="The workbook's sheet.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark in amounts.")
@click.option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in 01/02/03.")
@click.option("--type", "types", multiple=True, metavar="HEADER=TYPE", help='Such as "Size=text".')
@click.option("--encoding", help="Of CSV and text files, such as cp1250.")
@with_options
def import_(
    options: Options, /, kind: str, paths: tuple[Path, ...], column: tuple[str, ...], **reading: Any
) -> None:
    """Import your clients, products, documents or any other table.

    A table comes from one CSV file or workbook, and documents from files or folders. An import
    replaces the last one of its name, or changes nothing. A table's options are kept in
    handrail.toml, so the next file needs none.
    """
    from handrail.cli import importing  # slow to import
    from handrail.config import Config

    path, view = _config_path(options), LiveView()
    reading["columns"] = pairs(column, "--column ROLE=HEADER")
    reading["types"] = pairs(reading["types"], "--type HEADER=TYPE")
    given = {name: value for name, value in reading.items() if value}
    if kind != "documents" and len(paths) > 1:
        raise UsageError(f"Give one file of {kind}. Put quotes around a name that has spaces.")
    if kind == "documents" and given.keys() - {"encoding"}:
        raise UsageError("Documents take only --encoding. The other options are for tables.")
    if not (is_new := not path.exists()):
        options.check_is_operator("An import")
    config = Config(path, text=_starter(options) if is_new else None)
    if getattr(config.rows(kind), "database", None):
        raise UsageError(f"{path} reads {kind} from a database. Remove that line to import them.")
    try:
        if kind == "documents":
            done, given = config.store.import_documents(*paths, **given, report=view.show), {}
        else:
            done, given = importing.table(config, kind, paths[0], given, view, not options.json)
    except DataError as error:
        raise DataError(f"{error} Nothing was imported.") from None
    finally:
        view.pause()
    if is_new:  # without the file, the sample shop would go on answering
        _write_starter(path, options)
    done.notes.extend(importing.keep(config, kind, given))
    options.echo(done, [f"Wrote {path}."] * is_new + importing.summary(done, kind, config))


COMMANDS = (init, import_)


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
