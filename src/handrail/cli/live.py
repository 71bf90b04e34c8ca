"""Showing a run as it happens. Steps go to stderr, so that stdout holds only the answer."""

import sys
from typing import TYPE_CHECKING

import click

from handrail.cli import describe
from handrail.core import events as e
from handrail.text import escape

if TYPE_CHECKING:
    import rich.progress


class LiveView:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self.streamed = ""
        """The text of the latest reply, as far as it has been printed."""
        self._line_is_open = False
        self._bar: rich.progress.Progress | None = None
        self._progress: tuple[str, int] | None = None

    def show(self, update: e.Update) -> None:
        if isinstance(update, e.Progress):
            return self._show_progress(update)
        if isinstance(update, e.TextDelta):
            if not self._line_is_open:
                self.pause()
                self.streamed, self._line_is_open = "", True
            self.streamed += update.text
            return click.echo(escape.prose(update.text), nl=False)
        was_streamed = self._line_is_open and isinstance(update, e.ModelReplied)
        self.pause()
        if isinstance(update, e.RunStarted):
            self.run_id = self.run_id or update.run_id
        is_told_later = isinstance(update, e.RunFinished | e.RunFailed)
        if not (was_streamed or is_told_later) and (line := describe.line(update)):
            click.echo(line, err=True)

    def pause(self) -> None:
        """Leave the terminal ready for a new line."""
        if self._line_is_open:
            click.echo()
        if self._bar:
            self._bar.stop()
        self._line_is_open, self._bar, self._progress = False, None, None

    def _show_progress(self, progress: e.Progress) -> None:
        label = escape.exact(progress.label)
        tenths = int(10 * (progress.done or 0) / progress.total) if progress.total else -1
        if not sys.stderr.isatty():
            if self._progress != (label, tenths):
                click.echo(label + (f": {10 * tenths}%" if tenths >= 0 else ""), err=True)
        else:
            if not (self._bar and self._progress and self._progress[0] == label):
                self.pause()
                self._bar = _new_bar(label, stays=bool(progress.total))
            self._bar.update(self._bar.task_ids[0], completed=progress.done, total=progress.total)
        self._progress = (label, tenths)


def _new_bar(label: str, stays: bool) -> "rich.progress.Progress":
    from rich import console, progress  # slow to import, and seldom needed

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=not stays,
        redirect_stdout=False,
    )
    bar.add_task(label, total=None)
    bar.start()
    return bar
