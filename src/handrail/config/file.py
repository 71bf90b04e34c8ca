"""Reading the file, and building what it describes."""

import dataclasses
import os
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pydantic

from handrail import policy, toolbox
from handrail.agent import Agent
from handrail.config import shape
from handrail.config.importing import imported
from handrail.core.errors import UsageError
from handrail.core.values import Limits, Principal
from handrail.integrations.webhook import Webhook
from handrail.journal import Journal

FILE_NAME = "handrail.toml"
_MAX_BYTES = 1_000_000
_RULES = ("allow", "ask", "deny", "allow_targets", "approvers", "budget")


class Config:
    """Reading imports nothing. Paths and modules are relative to the file."""

    def __init__(self, path: str | os.PathLike[str] = FILE_NAME) -> None:
        self.path = Path(path)
        try:
            if self.path.stat().st_size > _MAX_BYTES:
                raise UsageError(f"{self.path} is larger than {_MAX_BYTES:,} bytes.")
            data = tomllib.loads(self.path.read_text("utf-8-sig"), parse_float=Decimal)
            self._document = shape.Document.model_validate(data)
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UsageError(f"{self.path} is not UTF-8. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"{self.path} is not valid TOML: {error}.") from None
        except pydantic.ValidationError as error:
            problems = "".join(f"\n- {_describe(problem)}" for problem in error.errors()[:10])
            raise UsageError(f"{self.path} has mistakes:{problems}") from None
        self._table = self._document.agent or shape.AgentTable()

    def person(self, user: str) -> Principal:
        """With the roles that `[users]` gives."""
        return Principal(user, tuple(self._document.users.get(user, ())))

    def journal(self, instead: str | None = None) -> Journal:
        given = self._table.journal
        if given and given != ":memory:" and "://" not in given:
            given = str(self.path.parent / Path(given).expanduser())
        return Journal(instead or given)

    def agent(self, journal: str | None = None) -> Agent:
        """Imports the tools. Raises UsageError if a rule does not fit them."""
        table = self._table
        try:
            if unknown := self._document.limits.keys() - {
                f.name for f in dataclasses.fields(Limits)
            }:
                raise UsageError(f"There is no limit named {', '.join(sorted(unknown))}.")
            limits: dict[str, Any] = dict(self._document.limits)
            agent = Agent(
                table.model,
                [tool for reference in table.tools for tool in self._tools(reference)],
                instructions=table.instructions,
                rules=list(self.rules()),
                journal=self.journal(journal),
                secrets=[_from_environment(name) for name in table.secrets],
                limits=Limits(**limits),
                name=table.name,
            )
            if hook := self._document.webhook:
                secret = _from_environment(hook.secret)
                agent.journal.subscribe(Webhook(hook.url, secret, content=hook.content))
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None
        return agent

    def rules(self) -> Iterator[policy.Rule]:
        for kind in _RULES:
            for number, table in enumerate(getattr(self._document, kind), start=1):
                name = f"{kind} {', '.join(table.tool)} ([[{kind}]] {number})"
                given = {key: value for key, value in table if value is not None}
                yield getattr(policy, kind)(**{"name": name} | given)

    def _tools(self, reference: str) -> list[Any]:
        if reference == "sample_shop":
            return list(toolbox.SampleShop().tools)
        found = (
            toolbox.calculator
            if reference == "calculator"
            else imported(reference, self.path.parent)
        )
        return list(found) if isinstance(found, list | tuple) else [found]


def _from_environment(name: str) -> str:
    if value := os.environ.get(name):
        return value
    # Someone who put the secret itself here must not see it printed.
    shown = name if name.isupper() and name.isidentifier() else "that it names for a secret"
    raise UsageError(f"The environment variable {shown} is not set.")


def _describe(problem: Any) -> str:
    where = " ".join(str(step + 1) if isinstance(step, int) else step for step in problem["loc"])
    said = {"extra_forbidden": "is not a known key", "missing": "is missing"}.get(problem["type"])
    if problem["type"] == "list_type" and where in _RULES:
        said = f"needs double brackets: [[{where}]]"
    return f"{where}: {said or problem['msg']}"
