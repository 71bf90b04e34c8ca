"""A small shop of made-up clients, for trying Handrail. It reaches no real system."""

import contextlib
import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTPUTF8
from email.utils import formatdate
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator
from rapidfuzz import fuzz

from handrail.core.errors import ToolError
from handrail.toolbox.arithmetic import calculator
from handrail.tools.context import Context
from handrail.tools.tool import Tool, tool

_SAMPLE_CLIENTS = [
    ("Marie Dupont", "marie.dupont@example.com", 1_240_000),
    ("Paul Martin", "paul.martin@example.com", 315_050),
    ("Sophie Martin", "sophie.martin@example.com", 87_000),
    ("Hélène Lefèvre", "helene.lefevre@example.com", 0),
    ("Karim Benali", "karim.benali@example.com", 562_525),
]


@dataclass(frozen=True)
class Client:
    name: str
    email: str
    balance: str


def _address(text: str) -> str:
    from email_validator import validate_email  # slow to import

    validate_email(text, check_deliverability=False, test_environment=True)
    return text


def _one_line(text: str) -> str:
    if text.splitlines() not in ([], [text]):
        raise ValueError("must be one line")
    return text


class SampleShop:
    """Sample data in a SQLite database, and an outbox of `.eml` files, both inside `folder`."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or platformdirs.user_data_path("handrail") / "sample-shop")
        self.outbox = self.folder / "outbox"

    @property
    def tools(self) -> list[Tool[..., Any]]:
        return [self.search_client, calculator, self.send_email]

    @tool(effect="read")
    def search_client(self, name: str) -> list[Client]:
        """Look up a customer's balance and e-mail address.

        Args:
            name: The customer's name.
        """
        with self._database() as database:
            rows = database.execute("SELECT name, email, cents FROM sample_clients").fetchall()
        wanted = _words(name)
        found = [row for row in rows if wanted and wanted <= _words(row[0])]
        if found:
            return [Client(full, email, _euros(cents)) for full, email, cents in found]
        near = [
            full
            for full, *_ in rows
            if any(fuzz.ratio(word, part) >= 75 for word in wanted for part in _words(full))
        ]
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise ToolError(f'No customer is named "{name}".{hint}')

    @tool(effect="irreversible", targets=["to"], trusted=True)
    def send_email(
        self,
        to: Annotated[str, AfterValidator(_address)],
        subject: Annotated[str, AfterValidator(_one_line)],
        body: str,
        context: Context,
    ) -> str:
        """Send an e-mail. Use it only when asked to.

        Args:
            to: One e-mail address.
        """
        message = EmailMessage(SMTPUTF8)
        message["From"] = "Sample shop <shop@example.com>"
        user, _, domain = to.rpartition("@")
        message["To"] = Address(username=user, domain=domain)
        message["Subject"] = subject
        message["Date"] = formatdate(localtime=True)
        message["Message-ID"] = f"<{context.idempotency_key}@example.com>"
        message.set_content(body)
        file = self.outbox / f"{context.idempotency_key}.eml"
        partial = file.with_suffix(".partial")
        try:
            self.outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(message.as_bytes())
            partial.replace(file)
        except OSError as error:
            raise ToolError(f"The e-mail could not be saved: {error.strerror}.") from None
        return f"This is the sample shop, so nothing was sent. The e-mail was saved as {file}"

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(self.folder / "sample-clients.db")) as database:
            with database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS sample_clients"
                    " (name TEXT, email TEXT PRIMARY KEY, cents INTEGER)"
                )
                database.executemany(
                    "INSERT OR IGNORE INTO sample_clients VALUES (?, ?, ?)", _SAMPLE_CLIENTS
                )
            yield database


def _words(name: str) -> set[str]:
    """Without case or accents."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return set(re.findall(r"\w+", "".join(c for c in letters if not unicodedata.combining(c))))


def _euros(cents: int) -> str:
    return f"{cents // 100:,}.{cents % 100:02} EUR".replace(".00 ", " ")
