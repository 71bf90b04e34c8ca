"""The commands. Each imports the heavy layers only if it needs them."""

import getpass
import io
import sys
import typing
from typing import Any

import click

from handrail.cli import describe, escape
from handrail.cli.options import Options, common
from handrail.cli.turn import EXIT_STATUS, Turn, choices, explain
from handrail.core.errors import HandrailError, UsageError
from handrail.core.run import Run, RunStatus, run_id_of
from handrail.core.text import shorten

_INTERRUPTED = 130
_with_options = click.make_pass_decorator(Options, ensure=True)
_note = click.option("--note", default="", help="Kept in the journal.")
_continuing = click.option("--continue", "continuing", metavar="RUN", help="Follow on from a run.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (HandrailError, OSError) as error:
            click.echo(f"Error: {escape.prose(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted. What had happened is in the journal.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="handrail")
@common
def main() -> None:
    """Let a model use tools, through a gate that checks and records every call.

    With no --agent, this is the sample shop (made-up data) on the embedded model.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 waiting for a person.
    """


@main.command()
@click.argument("prompt", nargs=-1, required=True)
@_continuing
@common
@_with_options
def ask(options: Options, prompt: tuple[str, ...], continuing: str | None) -> None:
    """Ask one question."""
    run = _turn(options).ask(" ".join(prompt), continuing)
    sys.exit(EXIT_STATUS[run.status])


@main.command()
@_continuing
@common
@_with_options
def chat(options: Options, continuing: str | None) -> None:
    """Hold a conversation, one line per message. Ctrl-D ends it."""
    agent, status = options.open_agent(), 0
    _label_sample(options)
    # A new message would cancel a call that waits, so the chat ends there.
    while status != EXIT_STATUS["waiting"] and (prompt := _next_line()) is not None:
        if not prompt.strip():
            continue
        turn = Turn(agent, options)
        try:
            status = EXIT_STATUS[turn.ask(prompt.strip(), continuing).status]
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
        continuing = turn.run_id or continuing
    sys.exit(status)


@main.command()
@click.argument("run_id", metavar="RUN")
@common
@_with_options
def resume(options: Options, run_id: str) -> None:
    """Take up a run that waited, failed or was interrupted."""
    run = options.open_journal().root(_find(options, run_id))
    sys.exit(EXIT_STATUS[Turn(options.open_agent(run), options).resume(run.id).status])


@main.command()
@common
@_with_options
def approvals(options: Options) -> None:
    """List the calls that need a person."""
    from handrail.gate import decisions

    journal = options.open_journal()
    pending = decisions.inbox(journal)
    if options.json:
        return click.echo(describe.as_json([describe.call_data(call) for call in pending]))
    cards = (f"{describe.card(call)}\n{choices(call, journal, options)}" for call in pending)
    click.echo("\n\n".join(cards) or "Nothing is waiting.")


@main.command()
@click.argument("call_id", metavar="CALL")
@_note
@common
@_with_options
def approve(options: Options, call_id: str, note: str) -> None:
    """Approve a waiting call. It runs when its run is resumed."""
    from handrail.gate import decisions

    run = decisions.approve(options.open_journal(), call_id, by=getpass.getuser(), note=note)
    _confirm(options, run, f"Approved {call_id}.")


@main.command()
@click.argument("call_id", metavar="CALL")
@click.option("--note", default="", help="Passed on to the model.")
@common
@_with_options
def reject(options: Options, call_id: str, note: str) -> None:
    """Reject a waiting call."""
    from handrail.gate import decisions

    run = decisions.reject(options.open_journal(), call_id, by=getpass.getuser(), note=note)
    _confirm(options, run, f"Rejected {call_id}.")


@main.command()
@click.argument("call_id", metavar="CALL")
@click.option("--succeeded", is_flag=True, help="You checked, and it took effect.")
@click.option("--failed", is_flag=True, help="You checked, and it did not.")
@click.option("--retry", is_flag=True, help="Start it again, at the risk of doing it twice.")
@click.option("--note", default="", help="Passed on to the model with your finding.")
@common
@_with_options
def settle(
    options: Options, call_id: str, succeeded: bool, failed: bool, retry: bool, note: str
) -> None:
    """Say what became of a call whose outcome is unknown."""
    from handrail.gate import decisions

    if succeeded + failed + retry != 1:
        raise UsageError("Give exactly one of --succeeded, --failed and --retry.")
    outcome: decisions.Finding | None = "succeeded" if succeeded else "failed" if failed else None
    journal, by = options.open_journal(), getpass.getuser()
    run = decisions.settle(journal, call_id, by=by, outcome=outcome, retry=retry, note=note)
    _confirm(options, run, f"Settled {call_id}.")


@main.command()
@click.option("--status", type=click.Choice(typing.get_args(RunStatus)))
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True)
@common
@_with_options
def runs(options: Options, status: RunStatus | None, limit: int) -> None:
    """List runs, newest first."""
    found = options.open_journal().runs(limit=limit, status=status)
    if options.json:
        return click.echo(describe.as_json([describe.run_data(run) for run in found]))
    lines = [
        f"{run.id}  {describe.moment(run.start.at)}  {run.status:<9}  "
        + escape.exact(shorten(run.start.prompt, 60))
        for run in found
    ]
    click.echo("\n".join(lines) or "No runs.")


@main.command()
@click.argument("run_id", metavar="RUN")
@click.option("--errors", is_flag=True, help="Print tools' tracebacks, which may hold secrets.")
@click.option("--full", is_flag=True, help="Shorten nothing, not even results that were cut.")
@common
@_with_options
def show(options: Options, run_id: str, errors: bool, full: bool) -> None:
    """Show a run step by step."""
    run = _find(options, run_id)
    traces = [trace for event in run.events if (trace := getattr(event, "traceback", None))]
    if options.json:
        data = describe.run_data(run) | ({"tracebacks": traces} if errors else {})
        return click.echo(describe.as_json(data))
    who = f", for {run.principal.id}" if run.principal else ""
    header = f"{run.status}, agent {run.start.agent}{who}, {run.usage.total_tokens:,} tokens"
    click.echo(escape.exact(f"Run {run.id} of {describe.moment(run.start.at)}: {header}"))
    for event in run.events:
        if line := describe.line(event, None if full else 1000):
            click.echo(f"{event.at.astimezone():%H:%M:%S} {line}")
        if errors and (trace := getattr(event, "traceback", None)):
            click.echo(escape.prose(trace))


def _turn(options: Options) -> Turn:
    agent = options.open_agent()
    _label_sample(options)
    return Turn(agent, options)


def _label_sample(options: Options) -> None:
    if not options.agent:
        click.echo(
            "Sample shop: the data is made up, and e-mails are only saved to files.", err=True
        )


def _next_line() -> str | None:
    if sys.stdin.isatty():
        click.echo("> ", nl=False, err=True)
    return sys.stdin.readline() or None


def _find(options: Options, run_or_call_id: str) -> Run:
    return options.open_journal().run(run_id_of(run_or_call_id) or run_or_call_id)


def _confirm(options: Options, run: Run, said: str) -> None:
    click.echo(describe.as_json(describe.run_data(run)) if options.json else said)
    explain(run, options.open_journal(), options)
