"""The whole toolbox over a small shop of made-up data, for trying Handrail. It sends no mail."""

import contextlib
import functools
import hashlib
import os
import sqlite3
from collections.abc import Iterator
from email.headerregistry import Address
from email.message import EmailMessage
from pathlib import Path
from typing import Any

import platformdirs

from handrail.core.errors import DataError, ToolError
from handrail.toolbox.arithmetic import calculator
from handrail.toolbox.contacts import contacts_tool
from handrail.toolbox.data import files
from handrail.toolbox.data.records import SHOWN
from handrail.toolbox.dates import get_date
from handrail.toolbox.mail import email_tool
from handrail.toolbox.passages import documents_tool
from handrail.toolbox.query.tool import table_tool
from handrail.toolbox.stocks import stock_tool
from handrail.toolbox.store import Store
from handrail.toolbox.tables import clients_tool, products_tool
from handrail.toolbox.weather import weather_tool
from handrail.tools.tool import Tool

_SAMPLES = Path(__file__).with_name("samples")


class SampleShop:
    """A made-up shop with the whole toolbox, for trying Handrail.

    The weather and share prices are real, but no mail is sent.

    Args:
        folder: Where to keep the shop's files. The default is `sample-shop` in Handrail's data
            folder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or platformdirs.user_data_path("handrail") / "sample-shop")
        """The folder that holds the shop's databases and its outbox."""
        self.outbox = self.folder / "outbox"
        """The folder in which `send_email` saves each message as an `.eml` file."""
        store = _SampleStore(self.folder / _edition())
        self.tools: list[Tool[..., Any]] = [
            clients_tool(store),
            products_tool(store),
            *(table_tool(store, table, columns=SHOWN[table]) for table in ("clients", "products")),
            documents_tool(store),
            calculator,
            get_date,
            weather_tool(),
            stock_tool(),
            email_tool(_Outbox(self.outbox), clients=store),
            contacts_tool(self.folder / "contacts.db"),
        ]
        """The shop's tools, ready to give to an `Agent`."""


class _SampleStore(Store):
    """A store that imports the sample files on first use."""

    @contextlib.contextmanager
    def reading(self, kind: str) -> Iterator[sqlite3.Connection]:
        if not self.file(kind).exists():
            try:
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if kind == "documents":
                    self.import_documents(_SAMPLES / kind)
                else:
                    table: Any = kind
                    self.import_table(table, _SAMPLES / f"{kind}.csv", encoding="utf-8")
            except (DataError, OSError) as error:
                raise ToolError(f"The sample shop cannot be set up: {error}") from None
        with super().reading(kind) as database:
            yield database


class _Outbox:
    sender = Address("Sample shop", "shop", "example.com")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def deliver(self, message: EmailMessage) -> dict[str, str]:
        file = self._folder / f"{message['Message-ID'].strip('<').partition('@')[0]}.eml"
        partial = file.with_suffix(".partial")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(message.as_bytes())
            partial.replace(file)
        except OSError as error:
            raise ToolError(f"The e-mail could not be saved: {error.strerror}.") from None
        return {"note": f"This is the sample shop, so nothing was sent. It was saved as {file}"}


@functools.cache
def _edition() -> str:
    """Return a folder name that changes with the samples, so that old ones are never served."""
    content = b"".join(file.read_bytes() for file in sorted(_SAMPLES.rglob("*.*")))
    return f"data-{files.FORMAT}-{hashlib.sha256(content).hexdigest()[:8]}"
