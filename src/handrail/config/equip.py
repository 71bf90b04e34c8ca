"""Building the tools that the file names."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail import toolbox
from handrail.config import shape
from handrail.config.importing import imported
from handrail.core.errors import UsageError
from handrail.toolbox.data.records import SHOWN
from handrail.tools.mistakes import suggestion
from handrail.tools.tool import Tool

if TYPE_CHECKING:
    from sqlalchemy import URL

_SHORTEST_SECRET = 4
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")


class ToolBuilder:
    def __init__(self, document: shape.Document, folder: Path) -> None:
        self._document, self._folder = document, folder
        self.store = toolbox.Store(self._path(document.data.folder))
        self.secrets: list[str] = []
        """The secrets that the tools built so far were given."""

    def tools(self, references: list[str]) -> Iterator[Any]:
        for reference in references:
            found = self._named(reference)
            yield from found if isinstance(found, list | tuple) else [found]
        for search in self._document.search:
            given: dict[str, Any] = dict(search) | {"database": self._database(search.database)}
            yield toolbox.search_tool(**given)
        for api in self._document.openapi:
            yield from self._operations(api)

    def secret(self, variable: str) -> str:
        value = from_environment(variable)
        self.secrets += [value] if len(value.strip()) >= _SHORTEST_SECRET else []
        return value

    def _named(self, reference: str) -> Any:
        if ":" in reference:
            return imported(reference, self._folder)
        document = self._document
        builders: dict[str, Callable[[], Any]] = {
            "sample_shop": lambda: toolbox.SampleShop().tools,
            "search_client": lambda: toolbox.clients_tool(**self._searched("clients")),
            "search_database": lambda: toolbox.products_tool(**self._searched("products")),
            "search_documents": lambda: toolbox.documents_tool(self.store),
            "calculator": lambda: toolbox.calculator,
            "calculate": lambda: toolbox.calculate,
            "get_date": lambda: toolbox.get_date,
            "get_weather": lambda: toolbox.weather_tool(**self._service(document.weather)),
            "get_stock_price": lambda: toolbox.stock_tool(**self._service(document.stocks)),
            "send_email": self._email,
            "save_contact": lambda: toolbox.contacts_tool(self.store.folder / "contacts.db"),
        }
        builders |= {f"query_{x}": functools.partial(self._query, x) for x in document.sections()}
        if reference.startswith("query_") and reference not in builders:
            raise UsageError(
                f"{reference} needs a section [tables.{reference.removeprefix('query_')}] "
                f"that lists its columns.{suggestion(reference, builders)}"
            )
        if reference not in builders:
            raise UsageError(
                f"There is no tool named {reference}.{suggestion(reference, builders)} "
                "Write your own as MODULE:ATTRIBUTE."
            )
        return builders[reference]()

    def _searched(self, name: str) -> dict[str, Any]:
        if self._document.sections()[name].own_rows is not None:
            raise UsageError(
                f"[{name}] has own_rows, but a search by name would show everyone's rows. "
                f"Keep query_{name}, and take the search of {name} out of the tools."
            )
        return self._rows(name, "search")

    def _query(self, name: str) -> Tool[..., Any]:
        given = self._rows(name, "description", "currencies", "own_rows")
        if not given["columns"]:
            raise UsageError(f'[tables.{name}] must list what the model sees: columns = ["..."].')
        return toolbox.table_tool(**given, name=f"query_{name}")

    def _rows(self, name: str, *options: str) -> dict[str, Any]:
        rows = self._document.sections()[name]
        if rows.table and not rows.database:
            raise UsageError(f"The table {rows.table} needs its database.")
        return {key: value for key, value in rows if key in options and value is not None} | {
            "database": self._database(rows.database) if rows.database else self.store,
            "table": rows.table or name,
            "columns": SHOWN.get(name) if rows.columns is None else rows.columns,
        }

    def _database(self, given: str) -> str | Path:
        is_variable = _VARIABLE.fullmatch(given)
        address = from_environment(given) if is_variable else given
        if "://" not in address:
            return self._path(address)
        url = checked_url(address, None if is_variable else 'database = "CRM_URL"')
        return self._path(url.database or "") if url.get_backend_name() == "sqlite" else address

    def _service(self, table: shape.Service) -> dict[str, Any]:
        return {"api_key": table.api_key and self.secret(table.api_key), "base_url": table.base_url}

    def _email(self) -> Tool[..., Any]:
        if (mail := self._document.mail) is None:
            return toolbox.email_tool(None)
        return toolbox.email_tool(self.mail_server(mail), allow=mail.allow, clients=self.store)

    def mail_server(self, mail: shape.Mail) -> toolbox.SmtpServer:
        return toolbox.SmtpServer(
            mail.host,
            mail.sender,
            port=mail.port,
            security=mail.security,
            username=mail.username,
            password=mail.password and self.secret(mail.password),
            ca_file=mail.ca_file and self._path(mail.ca_file),
        )

    def _operations(self, api: shape.OpenApi) -> list[Tool[..., Any]]:
        from handrail.integrations.openapi import openapi_tools

        if stray := api.options.keys() - set(api.operations):
            raise UsageError(f"There are options for {min(stray)}, which operations does not list.")
        options: dict[str, Any] = {
            name: api.options[name].model_dump(exclude_none=True) if name in api.options else {}
            for name in api.operations
        }
        return openapi_tools(
            self._path(api.document),
            options,
            base_url=api.base_url,
            credentials={name: self.secret(each) for name, each in api.credentials.items()},
            headers={name: self.secret(each) for name, each in api.headers.items()},
        )

    def _path(self, given: str) -> Path:
        return self._folder / Path(given).expanduser()


def checked_url(address: str, instead: str | None) -> "URL":
    """Parse a database URL. If `instead` gives an alternative, refuse a password in the URL."""
    import sqlalchemy as sa  # slow to import

    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("A database's address must be a SQLAlchemy URL, or a file.") from None
    if instead and (url.password or "password" in url.query):
        raise UsageError(
            "A database's URL holds a password. Put the URL in an environment variable, "
            f"and write {instead}."
        )
    return url


def journal_address(given: str) -> str:
    return from_environment(given) if _VARIABLE.fullmatch(given) else given


def from_environment(name: str) -> str:
    if value := os.environ.get(name):
        return value
    # The name may be the secret itself, written there by mistake, so it is not always shown.
    shown = name if re.fullmatch(r"[A-Z\d]+(_[A-Z\d]+)+", name) else "that it names for a secret"
    raise UsageError(f"The environment variable {shown} is not set.")
