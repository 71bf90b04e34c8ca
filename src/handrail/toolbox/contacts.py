"""The `save_contact` tool, over a SQLite file."""

import contextlib
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from handrail.core.errors import ToolError
from handrail.text.words import folded
from handrail.toolbox.data.files import make_private
from handrail.toolbox.mail import address
from handrail.tools.tool import Tool, tool

_SCHEMA = """
CREATE TABLE IF NOT EXISTS contacts (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, phone TEXT, company TEXT, key TEXT
);
CREATE INDEX IF NOT EXISTS contacts_by_key ON contacts (key);
PRAGMA user_version = 1;
"""
_DETAILS = ("email", "phone", "company")

Text = Annotated[str, Field(max_length=200), AfterValidator(str.strip)]


def contacts_tool(file: str | os.PathLike[str]) -> Tool[..., dict[str, Any]]:
    """Build `save_contact`, which stores a name, an e-mail address, a phone number and a company.

    Args:
        file: The SQLite file whose table `contacts` is written to. It is made on first use.
    """
    path = Path(file).absolute()

    @tool(effect="write", targets=["name", "email"], idempotent=True, trusted=True)
    def save_contact(
        name: Annotated[Text, Field(pattern=r"\S")],
        email: Annotated[Text, AfterValidator(lambda text: text and address(text))] = "",
        phone: Text = "",
        company: Text = "",
    ) -> dict[str, Any]:
        """Save a person to the address book of contacts.

        Use it when the user asks to keep someone's details. Do not use it to look someone up, and
        leave out what was not given. Returns the contact's id and whether it is new. Nothing is
        overwritten: if details differ from a saved contact's, a second contact is made.

        Args:
            name: The person's full name.
            email: Their e-mail address.
            phone: Their phone number, as written.
            company: The company that they work for.
        """
        try:
            make_private(path.parent)
            with contextlib.closing(sqlite3.connect(path, timeout=20)) as database, database:
                database.executescript(_SCHEMA + "BEGIN IMMEDIATE")
                return _save(database, name, (email or None, phone or None, company or None))
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise ToolError(f"The contact was not saved: {reason}.") from None

    return save_contact


def _save(
    database: sqlite3.Connection, name: str, details: tuple[str | None, ...]
) -> dict[str, Any]:
    key = " ".join(folded(name).split())
    namesakes = database.execute(
        f"SELECT id, {', '.join(_DETAILS)} FROM contacts WHERE key = ?", (key,)
    ).fetchall()
    fitting = {
        number: saved for number, *saved in namesakes if False not in _agreement(saved, details)
    }
    count = sum(map(bool, details))
    whole = [x for x, saved in fitting.items() if sum(_agreement(saved, details)) == count]
    sharing = [x for x, saved in fitting.items() if any(_agreement(saved, details))]
    # If the details could be those of several namesakes, they are added to none of them.
    if len(meant := whole[:1] or sharing or list(fitting)) == 1:
        merged = (old or new for old, new in zip(fitting[meant[0]], details, strict=True))
        database.execute(
            "UPDATE contacts SET email = ?, phone = ?, company = ? WHERE id = ?", (*merged, *meant)
        )
        return {"saved": True, "id": meant[0], "new": False}
    added = database.execute(
        "INSERT INTO contacts VALUES (NULL, ?, ?, ?, ?, ?)", (name, *details, key)
    )
    return {"saved": True, "id": added.lastrowid, "new": True}


def _agreement(saved: Sequence[str | None], given: Sequence[str | None]) -> list[bool]:
    """Compare each detail that both contacts have, and return which are the same."""
    return [
        folded(old) == folded(new) for old, new in zip(saved, given, strict=True) if old and new
    ]
