"""The `handrail` group, and the commands that start runs and decide on calls."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handrail.cli import audit, checks, deciding, evaluate, grants, mcp, serve, setup, worker
from handrail.cli.options import Options, common, pairs, with_options
from handrail.cli.terminal import EXIT_STATUS, TerminalRun, explain, with_commands
from handrail.core.errors import HandrailError, UsageError
from handrail.core.run import NO_MODEL, Run, run_id_of
from handrail.text import escape
from handrail.views import batches, narration, plain

if TYPE_CHECKING:
    from handrail import Agent

_INTERRUPTED = 130
_DECIDE = "/decide"
_MAX_ATTACHED_BYTES = 10_000_000
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_note = click.option("--note", default="", help="Passed on to the model.")
_calls = click.argument("call_ids", metavar="CALL...", nargs=-1, required=True)
_continuing = click.option("--continue", "continuing", metavar="RUN", help="Follow on from a run.")
_hand_over = click.option("--hand-over", is_flag=True, help="Leave the run to the workers.")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would put files in place of * and variables in place of $X in a prompt.
        options.setdefault("windows_expand_args", False)
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
            for stream in (sys.stdin, sys.stdout, sys.stderr):  # a pipe has the old code page
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="utf-8", errors=stream.errors)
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

    With no --agent and no handrail.toml, this is the sample shop (made-up data) on the
    embedded model.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 waiting for a person or a result.
    """


@main.command()
@click.argument("prompt", nargs=-1, required=True)
@click.option(
    "--attach",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A text file, image or PDF for the model to read, but not as your words.",
)
@_continuing
@_hand_over
@with_options
def ask(
    options: Options,
    prompt: tuple[str, ...],
    attach: tuple[Path, ...],
    continuing: str | None,
    hand_over: bool,
) -> None:
    """Ask one question."""
    files = [path for path in attach if path.suffix.lower() in _NOT_TEXT]
    words, attached = " ".join(prompt), [_read(path) for path in attach if path not in files]
    if hand_over:
        agent, who = _agent_for_workers(options), options.person()
        run = agent.submit(
            words, continuing=continuing, principal=who, untrusted=attached, files=files
        )
        return _confirm(options, run, f"Recorded run {run.id}.")
    terminal = TerminalRun(options.open_agent(), options)
    options.label_sample()
    terminal.follow_up(run := terminal.ask(words, continuing, attached, files), set())
    sys.exit(EXIT_STATUS[run.status])


@main.command()
@_continuing
@with_options
def chat(options: Options, continuing: str | None) -> None:
    """Hold a conversation, one line per message. Ctrl-D ends it, or Ctrl-Z on Windows.

    You can go on while a call waits. The line /decide asks you about it again.
    """
    agent, status, told = options.open_agent(), 0, set[str]()
    options.label_sample()
    while (line := _next_line()) is not None:
        if not (prompt := line.strip()):
            continue
        terminal = TerminalRun(agent, options)
        try:
            if prompt == _DECIDE:
                runs = _decide_again(agent, options, continuing)
            else:
                runs = [run := terminal.ask(prompt, continuing)]
                runs += terminal.follow_up(run, told, f" To see it, type {_DECIDE}.")
            told.update(run.id for run in runs if run.is_over)
            status = max((EXIT_STATUS[run.status] for run in runs), default=0)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
        continuing = terminal.run_id or continuing
    sys.exit(status)


@main.command()
@click.argument("run_id", metavar="RUN")
@_hand_over
@with_options
def resume(options: Options, run_id: str, hand_over: bool) -> None:
    """Take up a run that waited, failed or was interrupted."""
    run = options.open_journal().root(options.find_run(run_id))
    if not hand_over:
        sys.exit(EXIT_STATUS[TerminalRun(options.open_agent(run), options).resume(run.id).status])
    if not run.start.is_served:
        raise UsageError(f"Run {run.id} was not begun for workers. Resume it without --hand-over.")
    _confirm(options, _agent_for_workers(options, run).resubmit(run), f"Resumed {run.id}.")


@main.command()
@click.option("--all", "everyone", is_flag=True, help="Also those that do not wait for you.")
@with_options
def approvals(options: Options, everyone: bool) -> None:
    """List the calls that need a person.

    A call that its requester must confirm is listed only for those whose yes it still needs.
    """
    from handrail.gate import decisions
    from handrail.gate.briefing import briefing

    journal = options.open_journal()
    pending = decisions.pending(journal)
    listed = [
        (run, call)
        for run, call in pending
        if everyone or not call.terms.confirm or run.awaits(call, options.within(run).person())
    ]
    if options.json:
        data = [
            {
                **plain.call_data(call, run),
                "conversation": briefing(journal, run, call, options.within(run).person()),
            }
            for run, call in listed
        ]
        return click.echo(plain.as_json(data))
    entries = (batches.Entry(run, call, options.within(run).person()) for run, call in listed)
    cards = [with_commands(group, journal, options) for group in batches.grouped(entries)]
    if others := len(pending) - len(listed):
        cards.append(f"Waiting for other people: {others:,}. To list them, add --all.")
    click.echo("\n\n".join(cards) or "Nothing is waiting.")


@main.command()
@_calls
@click.option(
    "--set", "edits", multiple=True, metavar="NAME=VALUE", help="Change an argument first."
)
@click.option("--acknowledge", metavar="TEXT", help="For an alarm: how its new target begins.")
@_note
@grants.giving
@with_options
def approve(
    options: Options,
    call_ids: tuple[str, ...],
    edits: tuple[str, ...],
    acknowledge: str | None,
    note: str,
    **granting: Any,
) -> None:
    """Approve or confirm waiting calls: all of them, or none. They run when their run is resumed.

    An alarm must be approved by itself, by typing how its new target begins.
    """
    from handrail.gate import attention, decisions

    changes, grant = pairs(edits, "--set NAME=VALUE"), grants.given(**granting)
    journal, by = options.open_journal(), options.person()
    call, *others = calls = [decisions.find(journal, each) for each in dict.fromkeys(call_ids)]
    if others:
        if changes or grant or acknowledge is not None:
            raise UsageError(
                "Give --set, --acknowledge or a grant with one call, not with several."
            )
        attention.check_unedited(calls)
        decisions.approve(journal, calls, by=by, note=note)
        return _confirm_all(options, call_ids, f"Approved {len(calls):,} calls.")
    can_ask = deciding.has_terminal() and not options.json
    if narration.alarm(call) and acknowledge is None and can_ask:
        entry = batches.Entry(journal.run(call.run_id), call, by)
        click.echo(deciding.shown(journal, [entry]), err=True)
        if not (acknowledge := deciding.acknowledgement(call)):
            sys.exit(EXIT_STATUS["waiting"])
    attention.check_acknowledged(journal, call, by, acknowledge or "", "after --acknowledge")
    if changes:  # only the agent can check them. The gate reads "30" as 30 where a number is due.
        agent = options.open_agent(journal.root(journal.run(call.run_id)))
        run = agent.approve(
            call, by=by, note=note, arguments=changes, grant=grant, deps=options.deps
        )
    else:
        run = decisions.approve(journal, call, by=by, note=note, grant=grant)
    said = [f"Approved {call.id}{', and granted calls like it' * bool(grant)}."]
    said += (narration.progress(each, run) for each in run.pending if each.id == call.id)
    _confirm(options, run, " ".join(said))


@main.command()
@_calls
@_note
@with_options
def reject(options: Options, call_ids: tuple[str, ...], note: str) -> None:
    """Reject waiting calls: all of them, or none. An alarm must be rejected by itself."""
    from handrail.gate import decisions

    first, *others = ids = list(dict.fromkeys(call_ids))
    decisions.reject(
        options.open_journal(), ids if others else first, by=options.person(), note=note
    )
    _confirm_all(options, ids, f"Rejected {len(ids):,} calls." if others else f"Rejected {first}.")


@main.command()
@click.argument("call_id", metavar="CALL")
@click.option("--succeeded", is_flag=True, help="You checked, and it took effect.")
@click.option("--failed", is_flag=True, help="You checked, and it did not.")
@click.option("--retry", is_flag=True, help="Start it again, at the risk of doing it twice.")
@click.option("--result", metavar="TEXT", help="What the tool would have returned.")
@click.option("--note", default="", help="Passed on to the model with your finding.")
@with_options
def settle(
    options: Options,
    call_id: str,
    succeeded: bool,
    failed: bool,
    retry: bool,
    result: str | None,
    note: str,
) -> None:
    """Say what became of a call whose outcome is unknown."""
    from handrail.gate import decisions

    succeeded |= result is not None and not failed
    if succeeded + failed + retry != 1:
        raise UsageError("Give exactly one of --succeeded, --failed and --retry.")
    outcome: decisions.Finding | None = "succeeded" if succeeded else "failed" if failed else None
    journal, by = options.open_journal(), options.person()
    if result is None:
        run = decisions.settle(journal, call_id, by=by, outcome=outcome, retry=retry, note=note)
    else:
        agent = _agent_for_result(options, call_id)
        run = agent.settle(call_id, by=by, outcome=outcome, result=result, note=note)
    _confirm(options, run, f"Settled {call_id}.")


@main.command()
@click.argument("call_id", metavar="CALL")
@click.option("--result", metavar="TEXT", help="The result of the work, for the model to read.")
@click.option("--error", metavar="TEXT", help="Why it failed, if it changed nothing.")
@with_options
def complete(options: Options, call_id: str, result: str | None, error: str | None) -> None:
    """Give a deferred call its result."""
    if (result is None) == (error is None):
        raise UsageError("Give exactly one of --result and --error.")
    agent = _agent_for_result(options, call_id)
    given: dict[str, Any] = {"error": error} if result is None else {"result": result}
    run = agent.complete(call_id, by=options.person(), **given)
    _confirm(options, run, f"Completed {call_id}.")


def _agent_for_result(options: Options, call_id: str) -> "Agent":
    """Only the agent knows which secrets to take out of a result."""
    run = options.open_journal().root(options.find_run(call_id))
    return options.open_agent(None if run.model == NO_MODEL else run)


for _command in (
    *setup.COMMANDS,
    *audit.COMMANDS,
    *grants.COMMANDS,
    *checks.COMMANDS,
    *serve.COMMANDS,
    evaluate.eval_,
    mcp.mcp,
    worker.worker,
):
    main.add_command(_command)


def _agent_for_workers(options: Options, resuming: Run | None = None) -> "Agent":
    if options.workers is None:
        raise UsageError(
            "Say where Temporal is: [temporal] in handrail.toml, or HANDRAIL_TEMPORAL."
        )
    if options.model:
        raise UsageError("A worker uses its own model. Give --model to the worker.")
    from handrail.integrations.temporal.workers import check_is_shared  # slow to import

    check_is_shared((agent := options.open_agent(resuming)).journal)
    return agent


def _decide_again(agent: "Agent", options: Options, last_id: str | None) -> list[Run]:
    """Show each call that waits in the conversation, and ask about it if a person is there."""
    runs = []
    if last_id:
        last = agent.journal.run(last_id)
        turns = [*map(agent.journal.latest_turn, agent.journal.earlier(last).open_turns), last]
        runs = [TerminalRun(agent, options).resume(run.id) for run in turns if not run.is_over]
    if not runs:
        click.echo("Nothing is waiting.", err=True)
    return runs


def _next_line() -> str | None:
    if sys.stdin.isatty():
        click.echo("> ", nl=False, err=True)
    return sys.stdin.readline() or None


def _read(path: Path) -> str:
    if path.stat().st_size > _MAX_ATTACHED_BYTES:
        raise UsageError(f"{path} is larger than {_MAX_ATTACHED_BYTES:,} bytes.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as that.") from None


def _confirm_all(options: Options, call_ids: Sequence[str], said: str) -> None:
    """Tell of each run that a decision touched. In JSON, several runs are a list."""
    journal = options.open_journal()
    own = map(journal.run, dict.fromkeys(map(run_id_of, call_ids)))
    runs = list({root.id: root for root in map(journal.root, own)}.values())
    data = list(map(plain.run_data, runs))
    options.echo(data if len(data) > 1 else data[0], [said])
    for run in runs:
        _go_on(options, run)


def _confirm(options: Options, run: Run, said: str) -> None:
    options.echo(plain.run_data(run), [said])
    _go_on(options, run)


def _go_on(options: Options, run: Run) -> None:
    if run.start.is_served and not (run.is_over or run.error) and options.workers:
        if options.workers.hand_over(run):
            click.echo("The workers have been told.", err=True)
    else:
        explain(run, options.open_journal(), options)
