"""The `lint` and `check` commands."""

import contextlib
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handrail.cli.describe import counted
from handrail.cli.options import Options, is_url, stacked, variables, with_options
from handrail.core.errors import UsageError
from handrail.text import escape, exact_json
from handrail.tools.data_files import read_document

if TYPE_CHECKING:
    from handrail.checks.findings import Finding
    from handrail.checks.safety import Checklist

Found = list[tuple[str, "Finding"]]
"""Pairs of a source's name and a finding in that source."""


_RULES = "these rules: names, codes or their beginnings, with commas."
_choosing = stacked(
    click.option("--select", multiple=True, metavar="RULES", help=f"Report only {_RULES}"),
    click.option("--ignore", multiple=True, metavar="RULES", help=f"Leave out {_RULES}"),
)


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--mcp", "servers", multiple=True, metavar="COMMAND", help="Start an MCP server.")
@click.option("--env", multiple=True, metavar="NAME", help="A secret variable to pass on to it.")
@click.option("--plain", "shown", multiple=True, metavar="NAME", help="One that is no secret.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=30,
    show_default=True,
    help="Seconds to wait for a server.",
)
@_choosing
@with_options
def lint(
    options: Options,
    sources: tuple[str, ...],
    servers: tuple[str, ...],
    env: tuple[str, ...],
    shown: tuple[str, ...],
    timeout: float,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
) -> None:
    """Find faults in tool definitions.

    A SOURCE is a JSON or YAML file, a MODULE:ATTRIBUTE or an MCP server's URL.
    """
    from handrail.checks import catalogue, lint  # slow to import

    codes, found = catalogue.chosen(select, ignore), Found()
    if not (sources or servers or options.agent):
        raise UsageError("Give a file, a MODULE:ATTRIBUTE, a URL, --mcp COMMAND or --agent.")
    for source in (each for each in sources if not is_url(each)):
        found += _in(source, lint.lint, _load(source))
    for server in (*filter(is_url, sources), *servers):
        label, tools = _served(server, env, shown, timeout)
        found += _in(label, lint.lint, tools)
    if options.agent:
        found += _in(options.agent, lint.lint, _quietly(options.open_agent))
    _report(options, found, codes)


@click.command()
@click.argument("paths", metavar="[TRANSCRIPT]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--tools", metavar="SOURCE", help="The definitions, for a bare list of messages.")
@click.option("--fix", is_flag=True, help="Write a repaired copy.")
@click.option("--out", type=click.Path(path_type=Path), help="Where.  [default: NAME.fixed.json]")
@_choosing
@with_options
def check(
    options: Options,
    paths: tuple[Path, ...],
    tools: str | None,
    fix: bool,
    out: Path | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
) -> None:
    """Find faults in a saved conversation or, with none, in the agent's configuration."""
    from handrail.checks import catalogue, safety, transcript  # slow to import

    codes, found = catalogue.chosen(select, ignore), Found()
    if (fix and len(paths) != 1) or (out and not fix):
        raise UsageError("--fix takes one transcript, and --out goes with --fix.")
    if not paths:
        if tools or options.is_sample:
            raise UsageError("Give a transcript, or --agent.")
        return _report_agent(options, safety.check_agent(_quietly(options.open_agent)), codes)
    offered = _load(tools) if tools else _quietly(options.open_agent) if options.agent else None
    extra = {}
    for path in paths:
        data = read_document(path)
        found += _in(str(path), transcript.check_transcript, data, offered)
        if fix:
            out = out or path.with_suffix(".fixed.json")
            _write(transcript.repaired(data), out, [path, Path(tools or path)])
            extra["fixed"] = str(out)
            click.echo(escape.exact(f"Wrote {out}. The findings are those of {path}."), err=True)
    _report(options, found, codes, **extra)


COMMANDS = (lint, check)


def _quietly(load: Callable[[], Any]) -> Any:
    with contextlib.redirect_stdout(sys.stderr):  # keeps a module's prints out of the report
        return load()


def _load(source: str) -> Any:

    if Path(source).exists() or not re.search(r":[^\W\d][\w.]*$", source):
        return read_document(source)
    from handrail.config.importing import imported

    return _quietly(lambda: imported(source, Path()))


def _served(
    server: str, names: Sequence[str], shown: Sequence[str], timeout: float
) -> tuple[str, Any]:
    """Return a label for the server that holds no secret, and the server's tools."""
    import asyncio

    from handrail.integrations.mcp import list_tools, transports

    tools = asyncio.run(
        list_tools(server, timeout=timeout, env=variables([*names, *shown]), plain=shown)
    )
    return transports.host_of(server) if is_url(server) else server.split()[0], tools


def _in(source: str, examine: Callable[..., list["Finding"]], *data: Any) -> Found:
    try:
        return [(source, finding) for finding in examine(*data)]
    except UsageError as error:
        raise UsageError(f"Cannot check {source}. {error}") from None


def _write(data: Any, out: Path, inputs: list[Path]) -> None:
    if out.exists() and any(each.exists() and out.samefile(each) for each in inputs):
        raise UsageError("--fix never overwrites what it reads. Choose another --out.")
    with open(out, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(f"{exact_json.dumps(data)}\n".encode(errors="backslashreplace"))


def _report_agent(options: Options, checklist: "Checklist", codes: set[str]) -> None:
    answers = [
        replace(each, findings=tuple(f for f in each.findings if f.code in codes))
        for each in checklist.answers
    ]
    if not options.json:
        lines = []
        for each in answers:
            lines += [f"{each.question} {'Yes' if each.is_yes else 'No'}."]
            lines += (f"  {line}" for line in each.evidence)
        click.echo("\n".join(map(escape.exact, [*lines, "", *_paths(checklist), ""])))
    _report(
        options,
        [(options.agent or "", finding) for finding in checklist.findings],
        codes,
        answers=[
            {"question": a.question, "yes": a.is_yes, "evidence": a.evidence, "digest": a.digest}
            for a in answers
        ],
        paths=[vars(path) for path in checklist.paths],
    )


def _paths(checklist: "Checklist") -> Iterator[str]:
    if not checklist.paths:
        yield "No tool can send data out."
        return
    yield f"Untrusted text comes from: {', '.join(checklist.paths[0].untrusted)}"
    yield f"Private data may come from: {', '.join(checklist.paths[0].private)}"
    for path in checklist.paths:
        yield f"  -> {path.way_out} ({'OPEN' if path.is_open else 'guarded'}): {path.guard}"


def _report(options: Options, found: Found, codes: set[str], **extra: Any) -> None:
    found = [(source, finding) for source, finding in found if finding.code in codes]
    counts = Counter(finding.severity for _, finding in found)
    lines = []
    for source, f in found:
        place = f"{source}: {f.place}" if source else f.place
        lines.append(f"{place}: {f.code} {f.severity}: {f.message}")
        lines += [f"  fix: {f.fix}"] if f.name != "token-cost" else []
    lines.append(f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}.")
    findings = [{"source": source, **vars(finding)} for source, finding in found]
    options.echo({"findings": findings, **extra}, lines)
    sys.exit(int(any(finding.is_fault for _, finding in found)))
