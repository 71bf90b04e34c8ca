"""The options that every command takes, and the agent and journal that they name."""

import contextlib
import functools
import getpass
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import handrail
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.run import NO_MODEL, Run, run_id_of
from handrail.core.values import Principal
from handrail.text import escape

if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.integrations.temporal import Workers

SAMPLE_AGENT = "sample-shop"
SAMPLE_NOTICE = "Sample shop: the data is made up, and e-mails are only saved to files."
CONFIG_FILE = "handrail.toml"
Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class Options:
    agent: str | None = None
    model: str | None = None
    named_journal: str | None = None
    json: bool = False
    ignores_folder: bool = False

    @property
    def journal(self) -> str | None:
        if not (self.named_journal and self.named_journal.isupper()):
            return self.named_journal
        from handrail.config.equip import journal_address  # slow to import

        return journal_address(self.named_journal)

    @functools.cached_property
    def config(self) -> "Config | None":
        """The file that --agent names or, with no --agent, the current folder's file."""
        path = self.agent or (
            CONFIG_FILE if Path(CONFIG_FILE).exists() and not self.ignores_folder else ""
        )
        if not path.endswith(".toml"):
            return None
        from handrail.config import Config  # slow to import

        return Config(path)

    @functools.cached_property
    def workers(self) -> "Workers | None":
        """The workers in the nearest handrail.toml. HANDRAIL_TEMPORAL overrides the address."""
        address = os.environ.get("HANDRAIL_TEMPORAL")
        if config := self._nearest_config:
            return config.workers(address)
        if not address:
            return None
        from handrail.integrations.temporal import Workers  # slow to import

        return Workers(address)

    @property
    def _nearest_config(self) -> "Config | None":
        """An agent written in Python takes its users and workers from the folder's file."""
        return self.config or (Options().config if self.agent else None)

    @property
    def is_sample(self) -> bool:
        return not self.agent and self.config is None

    def origin(self) -> str:
        """Return a path that tells this agent from another agent of the same name."""
        return str(
            self.config.path.resolve()
            if self.config
            else Path(self.agent).resolve()
            if self.agent
            else ""
        )

    def person(self) -> Principal:
        """Return the system user, with the roles that handrail.toml gives them."""
        user, config = getpass.getuser(), self._nearest_config
        return config.person(user) if config else Principal(user)

    def open_journal(
        self, *, must_exist: bool = False, may_create: bool = False
    ) -> "handrail.Journal":
        if self.config:
            journal = self.config.journal(self.journal)
        elif self.agent and not self.journal:
            journal = _imported(self.agent).journal
        else:
            journal = handrail.Journal(self.journal)
        # A mistyped path must not look like an empty inbox or a clean journal.
        if (self.journal or must_exist) and not (may_create or journal.exists()):
            raise NotFoundError(f"There is no journal {journal.location}. Check the path.")
        return journal

    def open_agent(self, resuming: Run | None = None) -> "handrail.Agent":
        if self.config:
            agent = self.config.agent(self.journal)
        else:
            agent = _imported(self.agent) if self.agent else _sample_agent()
            agent = agent.using(journal=self.journal)
        model = self.model
        if resuming:
            self._check_is_same(agent, resuming)
            if not model and resuming.model != agent.model.name:
                model = resuming.model
        origin = self.agent or (str(self.config.path) if self.config else "")
        return agent.using(model=model, origin=origin)

    def find_run(self, run_or_call_id: str) -> Run:
        journal = self.open_journal()
        try:
            return journal.run(run_or_call_id)
        except NotFoundError:
            with contextlib.suppress(NotFoundError):
                run = journal.run(run_id_of(run_or_call_id))
                run.call(run_or_call_id)  # raises if the run has no such call
                return run
            raise

    def command(self, journal: "handrail.Journal | None", *words: str) -> str:
        """Return a `handrail` command line that opens the same journal as this process."""
        elsewhere = self._way_to(journal) if journal else []
        if self.config and self.agent and "--agent" not in words:  # the file gives the users' roles
            words = (*words, "--agent", self.agent)
        program = os.environ.get("HANDRAIL_COMMAND") or "handrail"
        return escape.exact(shlex.join([program, *words, *elsewhere]))

    def resume_command(self, journal: "handrail.Journal", run: Run) -> str:
        origin = "" if run.start.agent == SAMPLE_AGENT else run.start.origin or "MODULE:ATTRIBUTE"
        return self.command(journal, "resume", run.id, *(["--agent", origin] if origin else []))

    def _way_to(self, journal: "handrail.Journal") -> list[str]:
        """Return the --journal option. A variable or a file is preferred: it has the password."""
        if self.journal != self.named_journal:
            return ["--journal", str(self.named_journal)]
        if self.config is None:
            is_found = journal.location == handrail.Journal().location
        else:
            is_found = "://" in journal.location and not self.journal
        return [] if is_found else ["--journal", journal.location]

    def _check_is_same(self, agent: "handrail.Agent", run: Run) -> None:
        if run.model == NO_MODEL:
            raise UsageError(
                f"Run {run.id} is a Gate's or an MCP gateway's. Its own application or client "
                "takes it further, with the arguments that it asked for."
            )
        if agent.name != run.start.agent:
            raise UsageError(
                f"Run {run.id} was started by another agent, named {run.start.agent}. "
                f"Use: {self.resume_command(self.open_journal(), run)}"
            )


def common(command: Command) -> Command:
    """Add the shared options, which may stand before or after the command's name."""

    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value:
            setattr(context.ensure_object(Options), str(option.name), value)

    option = functools.partial(click.option, expose_value=False, callback=keep)
    for add in (
        option("--json", is_flag=True, help="Print JSON, for programs. Never asks questions."),
        option(
            "--journal",
            "named_journal",
            metavar="PATH",
            help="Another journal: a file, a URL or its variable.",
        ),
        option("--model", metavar="NAME", help="The model, instead of the agent's own."),
        option("--agent", metavar="MODULE:ATTRIBUTE", help="Your agent, or a .toml file."),
    ):
        command = add(command)
    return command


def pairs(given: Sequence[str], form: str) -> dict[str, str]:
    found = dict(each.split("=", 1) for each in given if "=" in each)
    if len(found) < len(given):
        raise UsageError(f"Write each once, as {form}.")
    return found


def variables(names: Sequence[str]) -> dict[str, str]:
    if unset := [name.partition("=")[0] for name in names if name not in os.environ]:
        raise UsageError(f"--env takes the name of a variable that is set, unlike {unset[0]}.")
    return {name: os.environ[name] for name in names}


def _sample_agent() -> "handrail.Agent":
    from handrail.toolbox import SampleShop  # commands that only read the journal never need it

    return handrail.Agent("local", SampleShop().tools, name=SAMPLE_AGENT)


def _imported(reference: str) -> "handrail.Agent":
    from handrail.config.importing import imported

    agent = imported(reference, Path())
    if not isinstance(agent, handrail.Agent):
        raise UsageError(f"{reference} is not an Agent.")
    return agent


with_options = click.make_pass_decorator(Options, ensure=True)
