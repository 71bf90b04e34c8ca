"""Reading the file, and building what it describes."""

import dataclasses
import os
import tomllib
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic

from handrail import policy
from handrail.config import shape
from handrail.config.equip import ToolBuilder, checked_url, from_environment, journal_address
from handrail.config.importing import imported
from handrail.config.notifiers import notifiers
from handrail.core.costs import Price, SpendingCap
from handrail.core.errors import UsageError
from handrail.core.values import Limits, Principal
from handrail.journal import Journal
from handrail.toolbox.data.files import make_private
from handrail.toolbox.data.records import SHOWN
from handrail.tools.mistakes import describe, suggestion

if TYPE_CHECKING:
    from handrail.agent import Agent
    from handrail.integrations.mcp import McpServer
    from handrail.integrations.temporal import Workers

_MAX_BYTES = 1_000_000
_RULES = ("allow", "ask", "deny", "confirm", "allow_targets", "directory", "approvers", "budget")


class Config:
    """A `handrail.toml` that has been read and checked. Call `agent()` to build its agent.

    Reading the file imports none of your tools. Raises `UsageError` if the file is missing, is
    larger than 1 MB or has mistakes.

    Args:
        path: The file to read. The paths inside it are relative to its folder.
        text: TOML to parse in place of the file's content.
    """

    def __init__(
        self, path: str | os.PathLike[str] = "handrail.toml", *, text: str | None = None
    ) -> None:
        self.path = Path(path)
        try:
            if text is None and self.path.stat().st_size > _MAX_BYTES:
                raise UsageError(f"{self.path} is larger than {_MAX_BYTES:,} bytes.")
            data = tomllib.loads(text or self.path.read_text("utf-8-sig"), parse_float=Decimal)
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
        self._builder = ToolBuilder(self._document, self.path.parent)
        self._servers: dict[str, McpServer] = {}
        self.store = self._builder.store
        self.tool_names = self._table.tools
        self.has_tenants = any(user.tenant for user in self._document.users.values())
        self.has_servers = bool(self._document.mcp)

    def rows(self, kind: str) -> shape.Rows | None:
        """Return the `[clients]`, `[products]` or `[tables.NAME]` section."""
        return self._document.sections().get(kind)

    def import_choices(self, table: str) -> dict[str, Any]:
        """Return what `[imports.TABLE]` keeps, as arguments for `Store.import_table`."""
        return self._document.imports.get(table, shape.Import()).model_dump(exclude_defaults=True)

    def shown_columns(self, kind: str) -> list[str]:
        listed = (rows := self.rows(kind)) and (rows.columns or SHOWN.get(kind))
        return list(listed.values() if isinstance(listed, dict) else listed or ())

    def person(self, user: str) -> Principal:
        """Return the user with the roles, tenant and attributes that `[users]` gives them."""
        table = self._document.users.get(user) or shape.User()
        return Principal(user, tuple(table.roles), table.tenant, table.attributes)

    def journal(self, instead: str | None = None) -> Journal:
        if "://" in (given := self._table.journal or ""):
            checked_url(given, 'journal = "JOURNAL_URL"')
        given = "" if instead else journal_address(given)
        if given and given != ":memory:" and "://" not in given:
            given = str(self.path.parent / Path(given).expanduser())
            if Path(given).absolute().parent == self.store.folder:
                make_private(self.store.folder)
        return Journal(instead or given)

    def servers(
        self, names: Collection[str] = (), *, sign_in: bool = False
    ) -> Iterator[tuple["McpServer", shape.Mcp]]:
        """Yield the named MCP servers, or all of them. Each is built once and is not started."""
        tables = self._document.mcp
        for name in names or tables:
            if name not in tables:
                raise UsageError(f"{self.path} has no [mcp.{name}].{suggestion(name, tables)}")
            if name not in self._servers:
                from handrail.config.servers import server  # slow to import

                made = server(name, tables[name], self.path.parent, self._builder.secret, sign_in)
                self._servers[name] = made
            yield self._servers[name], tables[name]

    def workers(self, address: str | None = None) -> "Workers | None":
        """Return the Temporal workers, if any. `address` overrides the file's address."""
        if not (address or self._document.temporal):
            return None
        from handrail.integrations.temporal import Workers  # slow to import

        table = self._document.temporal or shape.Temporal()
        api_key = table.api_key and from_environment(table.api_key)
        return Workers(
            address or table.address, namespace=table.namespace, api_key=api_key, tls=table.tls
        )

    def agent(self, journal: str | None = None) -> "Agent":
        """Build the agent that the file describes, with its tools, rules and notifiers.

        This imports the code that the file names and connects to its MCP servers. Raises
        `UsageError` if that fails, or if a rule does not fit the tools.

        Args:
            journal: The path or URL of a journal to use in place of the file's journal.
        """
        from handrail.agent import Agent  # slow to import

        table, builder = self._table, self._builder
        try:
            known = [field.name for field in dataclasses.fields(Limits)]
            for name in self._document.limits.keys() - known:
                raise UsageError(f"There is no limit named {name}.{suggestion(name, known)}")
            tools = list(builder.tools(table.tools))
            tools += (tool for each, _ in self.servers() for tool in each.tools(each.wanted))
            notifying = list(notifiers(self._document, builder, self.person))
            limits: dict[str, Any] = dict(self._document.limits)
            agent = Agent(
                table.model,
                tools,
                instructions=table.instructions,
                rules=list(self.rules()),
                journal=self.journal(journal),
                secrets=[*map(from_environment, table.secrets), *builder.secrets],
                limits=Limits(**limits),
                prices={
                    name: price if isinstance(price, str) else Price(**dict(price))
                    for name, price in self._document.prices.items()
                },
                caps=[
                    SpendingCap(**cap.model_dump(exclude_none=True))
                    for cap in self._document.spending_cap
                ],
                grounding=table.grounding,
                name=table.name,
            )
            for tenant, notifier in notifying:
                (agent.journal.of_tenant(tenant) if tenant else agent.journal).subscribe(notifier)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None
        return agent

    def rules(self) -> Iterator[policy.Rule]:
        for kind in _RULES:
            for number, table in enumerate(getattr(self._document, kind), start=1):
                name = f"{kind} {', '.join(table.tool)} ([[{kind}]] {number})"
                given = {key: value for key, value in table if value is not None}
                for key, value in given.items():
                    if isinstance(value, shape.Function):
                        given[key] = imported(value.function, self.path.parent)
                    elif key in ("when", "unless") and isinstance(value, str):
                        given[key] = imported(value, self.path.parent)
                yield getattr(policy, kind)(**{"name": name} | given)


def _describe(problem: Any) -> str:
    if problem["type"] == "list_type" and len(problem["loc"]) == 1:
        return "{0}: needs double brackets: [[{0}]]".format(*problem["loc"])
    return describe(problem, shape.Document)
