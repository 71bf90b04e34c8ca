"""From what a user calls a journal to its database."""

import os
from pathlib import Path

import platformdirs

from handrail.core.errors import UsageError
from handrail.journal.database import Database
from handrail.journal.sqlite import Sqlite


def database_at(location: str | os.PathLike[str] | None) -> Database:
    if not location:
        return Sqlite(platformdirs.user_data_path("handrail") / "journal.db")
    text = os.fspath(location)
    if "://" in text:
        scheme, _, rest = text.partition("://")
        if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
            return _postgres(text)
        if scheme != "sqlite" or "?" in rest or not rest.startswith("/"):
            # The rest of the URL is not repeated: it may hold a password.
            raise UsageError(
                f"Cannot use this {scheme} URL as a journal. "
                'Give a path, sqlite:///PATH, postgresql://USER@HOST/NAME or ":memory:".'
            )
        text = rest[1:]
    return Sqlite(None if text == ":memory:" else Path(text).expanduser().absolute())


def _postgres(url: str) -> Database:
    try:
        from handrail.journal.postgres import Postgres
    except ImportError:
        raise UsageError(
            "PostgreSQL needs an extra. Install it with: pip install 'handrail[postgres]'"
        ) from None
    return Postgres(url)
