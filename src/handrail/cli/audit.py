"""The commands that read, check and erase the record."""

import contextlib
import getpass
import io
import json
import os
import re
import sys
import typing
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any

import click

from handrail.cli import describe
from handrail.cli.describe import counted
from handrail.cli.options import Options, stacked, with_options
from handrail.core.errors import UsageError
from handrail.core.run import RunStatus
from handrail.core.transitions import CallStatus
from handrail.text import costs, escape
from handrail.text.strings import shorten
from handrail.views import narration, plain


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """Parse a local date or time, or an age such as 90d. A date in --until is included."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([dh])", text):
            return datetime.now(UTC) - timedelta(hours=int(age[1]) * (24 if age[2] == "d" else 1))
        whole_day = timedelta(days=option.name == "until" and len(text) <= 10)
        return (datetime.fromisoformat(text) + whole_day).astimezone()
    except (ValueError, OverflowError, OSError):  # Windows has no local time before 1970
        raise click.BadParameter(
            "write 2026-06-13, 2026-06-13T14:30, or an age such as 90d"
        ) from None


_filters = stacked(
    click.option("--principal", metavar="ID"),
    click.option("--tool", metavar="NAME"),
    click.option("--outcome", type=click.Choice(typing.get_args(CallStatus)), help="Of a call."),
    click.option("--since", metavar="WHEN", callback=_moment, help="A date, or an age like 7d."),
    click.option("--until", metavar="WHEN", callback=_moment, help="A date is included."),
)


@click.command()
@click.option("--status", type=click.Choice(typing.get_args(RunStatus)), help="Of the run.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True)
@_filters
@with_options
def runs(options: Options, /, status: RunStatus | None, limit: int, **wanted: Any) -> None:
    """List runs, newest first."""
    journal = options.open_journal()
    found = list(journal.runs(limit=limit, status=status, **wanted))
    lines = [
        f"{run.id}  {describe.moment(run.start.at)}  {run.status:<9}  "
        f"{narration.person(run.principal) if run.principal else '-':<10}  "
        + shorten(narration.title(run), 60 if run.start.prompt else 300)
        for run in found
    ]
    options.echo(
        [plain.run_data(run) for run in found],
        lines or [f"No runs in the journal {journal.location}."],
    )


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--errors", is_flag=True, help="Print tools' tracebacks, which may hold secrets.")
@click.option("--full", is_flag=True, help="Shorten nothing, not even results that were cut.")
@with_options
def show(options: Options, run_id: str, errors: bool, full: bool) -> None:
    """Show a run step by step."""
    run = options.find_run(run_id)
    traces = [trace for event in run.events if (trace := getattr(event, "traceback", None))]
    if options.json:
        data = plain.run_data(run) | ({"tracebacks": traces} if errors else {})
        return click.echo(plain.as_json(data))
    who = f", for {narration.person(run.principal)}" if run.principal else ""
    header = f"{run.status}, agent {run.start.agent}{who}, {run.usage.total_tokens:,} tokens"
    header += f", cost {costs.readable(run.usage.cost)}"
    click.echo(escape.exact(f"Run {run.id} of {describe.moment(run.start.at)}: {header}"))
    for event in run.events:
        if line := describe.line(event, None if full else 1000):
            click.echo(f"{event.at.astimezone():%H:%M:%S} {line}")
        if errors and (trace := getattr(event, "traceback", None)):
            click.echo(escape.prose(trace))
    for line in (*map(escape.exact, narration.objections(run)), *describe.footnotes(run)):
        click.echo(line)


@click.command()
@click.option(
    "--format",
    "kind",
    type=click.Choice(["jsonl", "csv"]),
    help="Default: by the file's name, else jsonl.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A new file.")
@click.option("--heads", is_flag=True, help="Each run's last link instead, for verify --heads.")
@_filters
@with_options
def export(
    options: Options, /, kind: str | None, output: Path | None, heads: bool, **wanted: Any
) -> None:
    """Write the audit trail: one record for each call."""
    from handrail.views import export as writers  # slow to import

    journal = options.open_journal(must_exist=heads)
    if heads and (kind or any(wanted.values())):
        raise UsageError("--heads takes no format and no filter.")
    is_csv = kind == "csv" or (
        not kind and not heads and output and output.suffix.lower() == ".csv"
    )
    with _opened(output, "utf-8-sig" if is_csv else "utf-8") as out:  # Excel needs the BOM
        if heads:
            out.write(json.dumps(journal.heads(), indent=1) + "\n")
        else:
            lines = writers.csv_lines if is_csv else writers.json_lines
            out.writelines(lines(journal.audit(**wanted)))


@contextlib.contextmanager
def _opened(path: Path | None, encoding: str) -> Iterator[IO[str]]:
    """Create a private file, and delete it on failure. An existing file could be the journal."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(newline="")  # or Windows would end a CSV row with CR CR LF
        yield sys.stdout
        return
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "w", encoding=encoding, newline="") as file:
            yield file
    except BaseException:
        path.unlink()
        raise


_heads_option = click.option(
    "--heads", type=click.Path(dir_okay=False, path_type=Path), help="From export --heads."
)


def _read_heads(path: Path | None) -> Any:
    try:
        return json.loads(path.read_bytes()) if path else None
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is not JSON. Make it with: handrail export --heads") from None


@click.command()
@_heads_option
@click.option("--adopt", is_flag=True, help="First sign the runs that date from before the key.")
@with_options
def verify(options: Options, heads: Path | None, adopt: bool) -> None:
    """Check the journal for tampering. It uses HANDRAIL_JOURNAL_KEY, if that is set."""
    journal, exported = options.open_journal(must_exist=True), _read_heads(heads)
    if adopt:
        click.echo(f"Signed {counted(journal.adopt(), 'run')}.", err=True)
    report = journal.verify(exported)
    problems = len(report.problems) or "none"
    lines = [f"Checked {counted(report.runs, 'run')}: {problems} with a problem."]
    if not report.keyed:
        lines.append("Without a key, this check misses a run that was rewritten with new digests.")
    if heads is None:
        lines.append(
            "Without --heads, this check misses a run or a journal that was put back to an "
            "older copy, and a deletion that was carefully covered up."
        )
    if report.roster_since:
        since = f"was made by an upgrade on {report.roster_since[:10]}"
        lines.append(f"The roster of runs {since}. This check misses a run deleted before then.")
    options.echo(report, [*report.problems.values(), *lines])
    sys.exit(1 if report.problems else 0)


@click.command()
@click.argument("run_ids", metavar="[RUN]...", nargs=-1)
@click.option(
    "--leaked",
    is_flag=True,
    help="The old key has leaked: revoke its tokens, and hold back the runs that can still act.",
)
@_heads_option
@with_options
def rekey(options: Options, run_ids: tuple[str, ...], leaked: bool, heads: Path | None) -> None:
    """Change the journal's key, by signing again what the old key signed.

    Put the new key in HANDRAIL_JOURNAL_KEY, and the old key in HANDRAIL_JOURNAL_FALLBACK_KEY.
    If you name runs, only they are signed.
    """
    journal = options.open_journal(must_exist=True)
    done = journal.rekey(leaked=leaked, heads=_read_heads(heads), run_ids=run_ids or None)
    lines = [f"Signed {counted(done.runs, 'run')} with the key whose id is {done.key_id}."]
    if not run_ids:
        lines.append(f"Tokens and sessions {'revoked' if leaked else 'signed'}: {done.tokens}.")
    if done.problems:
        lines.append(f"Left unchanged, for the reasons above: {len(done.problems)}.")
    elif not run_ids:
        lines.append("Nothing in the journal needs the fallback key any more.")
    options.echo(done, [*done.problems.values(), *lines])
    sys.exit(1 if done.problems else 0)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--principal", metavar="ID", help="All of this principal's runs.")
@click.option(
    "--before", "--older-than", metavar="WHEN", callback=_moment, help="A date, or an age like 90d."
)
@click.option(
    "--unfinished", is_flag=True, help="Also the runs that are waiting or can be resumed."
)
@click.option("--yes", is_flag=True, help="Do not ask first. It is required without a terminal.")
@with_options
def erase(options: Options, /, yes: bool, **chosen: Any) -> None:
    """Erase what runs hold, for good. Their chains stay, and still verify."""
    journal = options.open_journal(must_exist=True)
    run_id, principal, before = chosen["run_id"], chosen["principal"], chosen["before"]
    if not yes and (run_id or principal or before):
        count = len(journal.run_ids(principal=principal, until=before)) if not run_id else 1
        what = f"run {escape.exact(run_id)}" if run_id else f"up to {counted(count, 'run')}"
        if options.json or not sys.stdin.isatty():
            raise UsageError(f"This would erase {what} for good. To go ahead, add --yes.")
        click.confirm(f"Erase {what} for good?", abort=True, err=True)
    done = journal.erase(by=getpass.getuser(), **chosen)
    options.echo(done, [f"Erased {counted(len(done.erased), 'run')}."])
    for kept in done.kept:
        why = "it is unfinished. To erase it, name it or add --unfinished"
        if kept in done.in_doubt:
            why = "a call is running, deferred or unknown. Complete or settle it, then erase again"
        click.echo(f"Kept {kept}: {why}.", err=True)
    sys.exit(1 if done.kept else 0)


@click.command()
@_filters
@with_options
def rehearse(options: Options, /, **wanted: Any) -> None:
    """List the past calls that today's rules would decide otherwise. No tool runs."""
    agent = options.open_agent()
    if not any(run.start.agent == agent.name for run in agent.journal.runs(**wanted)):
        raise UsageError(f"The journal has no such runs of the agent named {agent.name}.")
    differences, lines = agent.rehearse(**wanted), []
    for each in differences:
        lines.append(f"{each.call_id}  {each.tool} {shorten(plain.as_json(each.arguments), 200)}")
        lines.append(f"  was {each.was}, now {each.now} ({each.rule or each.reason})")
    lines.append(f"{len(differences) or 'No'} calls would be decided otherwise.")
    options.echo([vars(each) for each in differences], lines)
    sys.exit(1 if differences else 0)


@click.command()
@click.argument("target", metavar="URL")
@with_options
def copy(options: Options, target: str) -> None:
    """Copy the journal into an empty one, such as a PostgreSQL database.

    URL can be the name of an environment variable. Unfinished runs, grants and undelivered
    notifications then count only there.
    """
    from handrail.config.equip import journal_address  # slow to import
    from handrail.journal import Journal

    if not re.search(r"[./\\]", address := journal_address(target)):  # a typo, not a file's name
        raise UsageError("Give a URL, its variable's name in capitals, or a path such as new.db.")
    source, copied = options.open_journal(must_exist=True), Journal(address)
    count = source.copy_to(copied)
    report = copied.verify()
    problems = len(report.problems) or "none"
    summary = f"Copied {counted(count, 'run')} to {copied.location}: {problems} with a problem."
    options.echo(report, [*report.problems.values(), summary])
    sys.exit(1 if report.problems else 0)


COMMANDS = (runs, show, export, verify, rekey, erase, rehearse, copy)
