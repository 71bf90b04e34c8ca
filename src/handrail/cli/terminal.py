"""Driving a run from the terminal, and asking for approvals there when a person is present."""

import contextlib
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from handrail.cli import deciding, describe
from handrail.cli.live import LiveView
from handrail.cli.options import Options
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.events import Update
from handrail.core.run import NO_MODEL, Run
from handrail.text import escape
from handrail.text.strings import shorten
from handrail.views import batches, narration, plain
from handrail.views.batches import Entry

if TYPE_CHECKING:
    from handrail import Agent, Journal

EXIT_STATUS = {"done": 0, "failed": 1, "cancelled": 1, "waiting": 3, "running": 3}


class TerminalRun:
    def __init__(self, agent: "Agent", options: Options) -> None:
        self._agent, self._options = agent, options
        self._view = LiveView()
        self._stream = partial(agent.stream, deps=options.deps)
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
        if not continuing:
            self._options.deps_for(self._agent)
        return self._see_through(
            self._stream(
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
        return self._see_through(self._stream(resuming=run_id, deltas=self._deltas))

    def follow_up(self, run: Run, told: set[str], hint: str = "") -> list[Run]:
        """Take up the earlier turns that were open, say how each stands, and return those open now.

        It comes after the new turn, whose message may have withdrawn a call. It asks for no
        decision, since a "yes" that is meant for the model must not approve a call.
        `told` holds the ids of the runs whose end has been shown.
        """
        journal, left = self._agent.journal, []
        for run_id in dict.fromkeys([*(x.run_id for x in run.start.news), *run.start.open_turns]):
            with contextlib.suppress(NotFoundError):  # erased just now
                turn = self._taken_further(journal.run(run_id))
                if turn.id not in told and not self._options.json:
                    question = shorten(" ".join(turn.start.prompt.split()), 60)
                    said = f'Earlier, "{question}": {narration.standing(turn)}'
                    click.echo(escape.prose(said + hint * bool(turn.pending)))
                    for line in describe.caveats(turn) if turn.status == "done" else ():
                        click.echo(line)
                    click.echo(escape.exact(turn.changes), err=True)
                    if not (hint or turn.is_over):
                        explain(turn, journal, self._options)
                told.update([turn.id] * turn.is_over)
                left += [] if turn.is_over else [turn]
        return left

    def _taken_further(self, turn: Run) -> Run:
        from handrail.agent.due import can_move  # slow to import

        if turn.is_over or turn.start.is_served or not can_move(turn):
            return turn
        try:
            self._agent.check_can_resume(turn, deps=self._options.deps)
        except UsageError:  # its own program must resume it
            return turn
        with contextlib.redirect_stdout(sys.stderr if self._options.json else sys.stdout):
            return self._follow(self._stream(resuming=turn.id, deltas=False))

    def _see_through(self, updates: Generator[Update | Run, None, None]) -> Run:
        # What a tool prints must not end up in the JSON.
        with contextlib.redirect_stdout(sys.stderr if self._options.json else sys.stdout):
            run = self._follow(updates)
        can_ask, asked = deciding.has_terminal() and not self._options.json, set[object]()
        while can_ask and (
            entries := [x for x in self._to_decide(run) if _as_shown(x) not in asked]
        ):
            asked.update(map(_as_shown, entries))
            deciding.ask_about(self._agent.journal, entries)
            run = self._follow(self._stream(resuming=run.id, deltas=self._deltas))
        if self._options.json:
            click.echo(plain.as_json(plain.run_data(run)))
        elif run.status == "done":
            if run.text.strip() != self._view.streamed.strip():
                click.echo(escape.prose(narration.marked(run.text, run.unsourced)))
            for line in describe.caveats(run):  # on stdout, so that they follow the answer
                click.echo(line)
        for line in () if self._options.json else describe.footnotes(run):
            click.echo(line, err=True)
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

    def _to_decide(self, run: Run) -> list[Entry]:
        found = batches.entries(run, person := self._options.person())
        return [x for x in found if x.call.status == "waiting" and x.run.awaits(x.call, person)]


def _as_shown(entry: Entry) -> object:
    """A call is asked about once, unless it has been edited or held anew."""
    return entry.call.id, entry.call.arguments_json, entry.call.held_at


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
    entries = batches.entries(run, options.within(run).person()) if run.pending else []
    for group in batches.grouped(entries):
        click.echo(f"\n{with_commands(group, journal, options)}")
    held = (narration.held_up(call, each) for each in run.tree() for call in each.open_calls)
    for said, count in Counter(filter(None, held)).items():
        click.echo(f"{said} Ready to run: {describe.counted(count, 'call')}.")
    for call in run.deferred:
        command = options.within(run).command(journal, "complete", call.id, "--result", "TEXT")
        click.echo(escape.exact(f"{call.name} is deferred as {call.reference}. When it has ended:"))
        click.echo(f"  {command}")
    if any(call.status == "started" for call in run.calls):
        click.echo("A call is still running in another process.", err=True)
    if run.model == NO_MODEL:
        if any(call.may_start for call in run.open_calls):
            click.echo("It runs when its client or application asks for it again.")
    elif not run.is_over:
        then = "Then continue with" if run.pending or run.deferred else "Continue with"
        click.echo(f"{then}: {options.resume_command(journal, run)}", err=run.status == "failed")


def with_commands(group: Sequence[Entry], journal: "Journal", options: Options) -> str:
    """A card or a table, and the commands that decide on it. None of them passes an alarm."""
    run, call, _ = group[0]
    options, ids = options.within(run), [each.call.id for each in group]
    ways = [("approve", *ids), ("reject", *ids)]
    settlements = [("settle", call.id, flag) for flag in ("--succeeded", "--failed", "--retry")]
    commands = settlements if call.status == "unknown" else ways
    lines = (f"  {options.command(journal, *words)}" for words in commands)
    return "\n".join([deciding.shown(journal, group), *lines])
