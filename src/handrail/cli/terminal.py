"""Driving a run from the terminal, and asking for approvals there when a person is present."""

import contextlib
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from handrail.cli import describe
from handrail.cli.live import LiveView
from handrail.cli.options import Options
from handrail.core.errors import DecisionError
from handrail.core.events import Update
from handrail.core.run import NO_MODEL, Call, Run
from handrail.core.values import Principal
from handrail.text import escape
from handrail.views import narration, plain

if TYPE_CHECKING:
    from handrail import Agent, Journal

EXIT_STATUS = {"done": 0, "failed": 1, "cancelled": 1, "waiting": 3, "running": 3}


class TerminalRun:
    def __init__(self, agent: "Agent", options: Options) -> None:
        self._agent, self._options = agent, options
        self._view = LiveView()
        self._deltas = sys.stdout.isatty() and not options.json

    @property
    def run_id(self) -> str | None:
        return self._view.run_id

    def ask(
        self,
        prompt: str,
        continuing: str | None,
        attached: Sequence[str] = (),
        files: Sequence[Path] = (),
    ) -> Run:
        who = self._options.person()
        return self._see_through(
            self._agent.stream(
                prompt,
                continuing=continuing,
                principal=who,
                untrusted=attached,
                files=files,
                deltas=self._deltas,
            )
        )

    def resume(self, run_id: str) -> Run:
        self._view.run_id = run_id
        return self._see_through(self._agent.stream(resuming=run_id, deltas=self._deltas))

    def _see_through(self, updates: Generator[Update | Run, None, None]) -> Run:
        # What a tool prints must not end up in the JSON.
        with contextlib.redirect_stdout(sys.stderr if self._options.json else sys.stdout):
            run = self._follow(updates)
        can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not self._options.json
        deferred: set[str] = set()
        while can_ask and (
            calls := [c for c in run.pending if c.status == "waiting" and c.id not in deferred]
        ):
            deferred |= {call.id for call in calls if not self._decide(call, run)}
            run = self._follow(self._agent.stream(resuming=run.id, deltas=self._deltas))
        if self._options.json:
            click.echo(plain.as_json(plain.run_data(run)))
        elif run.status == "done":
            if run.text.strip() != self._view.streamed.strip():
                click.echo(escape.prose(narration.marked(run.text, run.unsourced)))
            for line in describe.caveats(run):  # on stdout, so that they follow the answer
                click.echo(line)
        explain(run, self._agent.journal, self._options)
        return run

    def _follow(self, updates: Generator[Update | Run, None, None]) -> Run:
        try:
            for update in updates:
                if isinstance(update, Run):
                    return update
                self._view.show(update)
        finally:
            updates.close()
            self._view.pause()
        raise AssertionError("a stream ends with its run")

    def _decide(self, call: Call, run: Run) -> bool:
        if not run.awaits(call, person := self._options.person()):
            return False
        click.echo(f"\n{_card(call, run, self._agent.journal, person)}", err=True)
        discard_type_ahead()
        answers = click.Choice(["y", "yes", "n", "no", "later"], case_sensitive=False)
        verb = "Confirm" if narration.asks_to_confirm(call, run, person) else "Run"
        question = f"{verb} it? [y]es, [n]o or later"
        answer = click.prompt(question, "later", type=answers, show_choices=False, err=True)
        try:
            if answer.startswith("y"):
                self._agent.approve(call, by=person)
            elif answer.startswith("n"):
                self._agent.reject(call, by=person)
        except DecisionError as error:
            click.echo(escape.exact(str(error)), err=True)
            return False
        return bool(answer != "later")


def explain(run: Run, journal: "Journal", options: Options) -> None:
    """Say why a run has stopped short, and print the commands that take it further."""
    if run.error:
        click.echo(f"Error: {escape.prose(run.error)}", err=True)
    if run.status == "cancelled":
        click.echo("The run was cancelled.", err=True)
    if journal.location == ":memory:" and not run.is_over:
        return click.echo("The journal is in memory, so this run cannot be resumed.", err=True)
    if options.json:
        return
    for call in run.pending:
        click.echo(f"\n{card_with_commands(call, run, journal, options)}")
    if any(call.status == "started" for call in run.calls):
        click.echo("A call is still running in another process.", err=True)
    if run.model == NO_MODEL:
        if any(call.may_start for call in run.open_calls):
            click.echo("It runs when its client or application asks for it again.")
    elif not run.is_over:
        then = "Then continue with" if run.pending else "Continue with"
        click.echo(f"{then}: {options.resume_command(journal, run)}", err=run.status == "failed")


def card_with_commands(call: Call, run: Run, journal: "Journal", options: Options) -> str:
    options = options.within(run)
    ways = [("approve", call.id), ("reject", call.id)]
    settlements = [("settle", call.id, flag) for flag in ("--succeeded", "--failed", "--retry")]
    commands = settlements if call.status == "unknown" else ways
    lines = (f"  {options.command(journal, *words)}" for words in commands)
    return "\n".join([_card(call, run, journal, options.person()), *lines])


def _card(call: Call, run: Run, journal: "Journal", reader: Principal) -> str:
    from handrail.gate.briefing import briefing  # slow to import

    return describe.card(call, run, reader, briefing(journal, run, call, reader))


def discard_type_ahead() -> None:
    """Keys pressed before the question was shown are not an answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
