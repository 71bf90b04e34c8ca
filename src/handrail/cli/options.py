"""The options that every command takes, and the agent and journal that they name."""

import functools
import importlib
import os
import shlex
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

import handrail
from handrail.cli import escape
from handrail.core.errors import HandrailError, NotFoundError, UsageError
from handrail.core.run import Run

SAMPLE_AGENT = "sample-shop"
Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class Options:
    agent: str | None = None
    model: str | None = None
    journal: str | None = None
    json: bool = False

    def open_journal(self) -> "handrail.Journal":
        if self.agent and not self.journal:
            return _imported(self.agent).journal
        journal = handrail.Journal(self.journal)
        if self.journal and not journal.exists():  # a typing slip must not read as an empty inbox
            raise NotFoundError(f"There is no journal {journal.location}. Check the path.")
        return journal

    def open_agent(self, resuming: Run | None = None) -> "handrail.Agent":
        agent = _imported(self.agent) if self.agent else _sample_agent()
        model = self.model
        if resuming:
            self._check_is_same(agent, resuming)
            if not model and resuming.model != agent.model.name:
                model = resuming.model
        return agent.using(model=model, journal=self.journal, origin=self.agent or "")

    def command(self, journal: "handrail.Journal", *words: str) -> str:
        """A command line that reaches the same journal."""
        elsewhere = ["--journal", journal.location]
        is_default = journal.location == handrail.Journal().location
        program = os.environ.get("HANDRAIL_COMMAND") or "handrail"
        return escape.exact(shlex.join([program, *words, *([] if is_default else elsewhere)]))

    def resume_command(self, journal: "handrail.Journal", run: Run) -> str:
        origin = "" if run.start.agent == SAMPLE_AGENT else run.start.origin or "MODULE:ATTRIBUTE"
        return self.command(journal, "resume", run.id, *(["--agent", origin] if origin else []))

    def _check_is_same(self, agent: "handrail.Agent", run: Run) -> None:
        if agent.name != run.start.agent:
            raise UsageError(
                f"Run {run.id} was started by another agent, named {run.start.agent}. "
                f"Use: {self.resume_command(self.open_journal(), run)}"
            )


def common(command: Command) -> Command:
    """Adds the shared options, which may stand before or after the command's name."""

    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value:
            setattr(context.ensure_object(Options), str(option.name), value)

    option = functools.partial(click.option, expose_value=False, callback=keep)
    for add in (
        option("--json", is_flag=True, help="Print JSON, for programs. Never asks questions."),
        option("--journal", metavar="PATH", help="The journal, instead of the agent's own."),
        option("--model", metavar="NAME", help="The model, instead of the agent's own."),
        option(
            "--agent", metavar="MODULE:ATTRIBUTE", help="Your agent, instead of the sample shop."
        ),
    ):
        command = add(command)
    return command


def _sample_agent() -> "handrail.Agent":
    from handrail.toolbox import SampleShop  # commands that only read the journal never need it

    return handrail.Agent("local", SampleShop().tools, name=SAMPLE_AGENT)


def _imported(reference: str) -> "handrail.Agent":
    module, _, attribute = reference.rpartition(":")
    if not module or not attribute:
        raise UsageError(f"Write --agent as MODULE:ATTRIBUTE, such as app:agent, not {reference}.")
    file = Path(module)
    folder, module = (file.parent, file.stem) if file.suffix == ".py" else (Path(), module)
    sys.path.insert(0, str(folder.absolute()))
    try:
        agent = getattr(importlib.import_module(module), attribute, None)
    except HandrailError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if frame.filename.startswith("<") else f" ({frame.filename}:{frame.lineno})"
        raise UsageError(
            f"Cannot import {module}: {type(error).__name__}: {error}{where}"
        ) from None
    if not isinstance(agent, handrail.Agent):
        raise UsageError(f"{module} has no Agent named {attribute}.")
    return agent
