"""The options that every command takes, and the agent and journal that they name."""

import contextlib
import copy
import functools
import getpass
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import handrail
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.run import NO_MODEL, Run, run_id_of
from handrail.core.values import Principal, tenant_of
from handrail.text import escape
from handrail.views import plain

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
    named_deps: str | None = None
    model: str | None = None
    named_journal: str | None = None
    tenant: str | None = None
    json: bool = False
    ignores_folder: bool = False

    @property
    def journal(self) -> str | None:
        if not (self.named_journal and self.named_journal.isupper()):
            return self.named_journal
        from handrail.config.equip import journal_address  # slow to import

        return journal_address(self.named_journal)

    @functools.cached_property
    def deps(self) -> object:
        """The object that --deps names, for tools and rules to get as `context.deps`."""
        from handrail.config.importing import imported

        return imported(self.named_deps, Path()) if self.named_deps else None

    def deps_for(self, agent: "handrail.Agent") -> object:
        """Return `deps`, after a hint if there are none and a tool's annotation asks for some."""
        from handrail.tools.signature import asks_for_deps

        askers = (tool.name for tool in agent.tools.values() if asks_for_deps(tool.function))
        if self.deps is None and (name := next(askers, None)):
            said = f"The tool {name} takes deps. Give them with --deps MODULE:ATTRIBUTE."
            click.echo(said, err=True)
        return self.deps

    @functools.cached_property
    def _source(self) -> str:
        """What --agent names, or else the current folder's handrail.toml, or else nothing."""
        has_file = Path(CONFIG_FILE).exists() and not self.ignores_folder
        return self.agent or (CONFIG_FILE if has_file else "")

    @functools.cached_property
    def config(self) -> "Config | None":
        if not self._source.endswith(".toml"):
            return None
        from handrail.config import Config  # slow to import

        return Config(self._source)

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
        return not self._source

    def label_sample(self) -> None:
        if self.is_sample:
            click.echo(SAMPLE_NOTICE, err=True)

    def echo(self, data: Any, lines: Iterable[str]) -> None:
        """Print `data` under --json, and otherwise the lines, escaped."""
        click.echo(plain.as_json(data) if self.json else "\n".join(map(escape.exact, lines)))

    def origin(self) -> str:
        """Return a path that tells this agent from another agent of the same name."""
        return str(Path(self._source).resolve()) if self._source else ""

    def person(self) -> Principal:
        """Return the system user, as handrail.toml describes them, in the tenant of --tenant."""
        user, config = getpass.getuser(), self._nearest_config
        person = config.person(user) if config else Principal(user)
        if person.tenant and self.tenant not in (None, person.tenant):
            raise UsageError(
                f"{user} belongs to {person.tenant}, and cannot choose another tenant."
            )
        return replace(person, tenant=person.tenant or self.tenant)

    def confined(self, journal: "handrail.Journal") -> "handrail.Journal":
        """Confine a journal to the user's tenant. Only an operator who has none gets all of it."""
        return journal.of_tenant(self._confinement) if self._confinement else journal

    @property
    def _confinement(self) -> str | None:
        config = self._nearest_config  # a container's user may have no name to look up
        return self.person().tenant if config and config.has_tenants else self.tenant

    def check_is_operator(self, what: str) -> None:
        """Raises UsageError for a tenant's user, since all tenants share what `what` changes."""
        if tenant := self._confinement:
            raise UsageError(
                f"{what} covers every tenant. This is confined to the tenant {tenant}."
            )

    def within(self, run: Run) -> "Options":
        """These options with the --tenant, if any, that deciding on `run` takes."""
        if self.person().tenant:
            return self
        (other := copy.copy(self)).tenant = tenant_of(run.principal)
        return other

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
        return self.confined(journal)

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
        return agent.using(model=model, journal=self.confined(agent.journal), origin=self._source)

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
        elsewhere += ["--tenant", self.tenant] if journal and self.tenant else []
        if self.config and self.agent and "--agent" not in words:  # the file gives the users' roles
            words = (*words, "--agent", self.agent)
        program = os.environ.get("HANDRAIL_COMMAND") or "handrail"
        return escape.exact(" ".join(map(_quoted, [program, *words, *elsewhere])))

    def resume_command(self, journal: "handrail.Journal", run: Run) -> str:
        origin = "" if run.start.agent == SAMPLE_AGENT else run.start.origin or "MODULE:ATTRIBUTE"
        words = ["--agent", origin] if origin else []
        words += ["--deps", self.named_deps or "MODULE:ATTRIBUTE"] if run.start.has_deps else []
        return self.command(journal, "resume", run.id, *words)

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


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    if sys.platform == "win32" and quoted != word:  # cmd.exe knows only double quotes
        return '"{}"'.format(word.replace('"', '""'))
    return quoted


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Combine decorators, as if they were written one above the other."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    if option.name == "tenant" and value is not None and not value.strip():
        raise click.BadParameter("it needs a name")  # an unset variable must not mean everyone
    if value:
        setattr(context.ensure_object(Options), str(option.name), value)


_shared = functools.partial(click.option, expose_value=False, callback=_keep)
_JOURNAL_HELP = "Another journal: a file, a URL or its variable."
common = stacked(
    _shared("--agent", metavar="MODULE:ATTRIBUTE", help="Your agent, or a .toml file."),
    _shared("--deps", "named_deps", metavar="MODULE:ATTRIBUTE", help="The deps of your tools."),
    _shared("--model", metavar="NAME", help="The model, instead of the agent's own."),
    _shared("--journal", "named_journal", metavar="PATH", help=_JOURNAL_HELP),
    _shared("--tenant", metavar="NAME", help="Act in this tenant, and reach no other."),
    _shared("--json", is_flag=True, help="Print JSON, for programs. Never asks questions."),
)
"""Adds the shared options, which may stand before or after a command's name."""
with_options = stacked(common, click.make_pass_decorator(Options, ensure=True))


def pairs(given: Sequence[str], form: str) -> dict[str, str]:
    found = dict(each.split("=", 1) for each in given if "=" in each)
    if len(found) < len(given):
        raise UsageError(f"Write each once, as {form}.")
    return found


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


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
