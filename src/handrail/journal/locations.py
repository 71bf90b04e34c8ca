"""From what a user calls a journal to its database."""

import os
import re
from pathlib import Path

import platformdirs

from handrail.core.errors import UsageError
from handrail.journal.database import Database
from handrail.journal.sqlite import Sqlite

# No file should be made of a database's address, or named after its password.
_MISTYPED = re.compile(
    r"(^|[/\\\s\"'])postgres(ql)?(\+\w+)?:|(password|dbname)\s*=|\w=[^\s/;]*[\s;]+\w+=|:[^/\\]+@",
    re.IGNORECASE,
)
_FORMS = 'Give a path, sqlite:///PATH, postgresql://USER@HOST/NAME or ":memory:".'


def database_at(location: str | os.PathLike[str] | None) -> Database:
    if not location:
        return Sqlite(platformdirs.user_data_path("handrail") / "journal.db")
    text = os.fspath(location)
    if url := re.match(r"([\w+]+)://(.*)", text, re.DOTALL):
        scheme, text = url.groups()
        if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
            return _postgres(url[0].strip())
        if scheme != "sqlite" or "?" in text or not text.startswith("/"):
            # The rest of the URL is not repeated: it may hold a password.
            raise UsageError(f"Cannot use this {scheme} URL as a journal. {_FORMS}")
        text = text[1:]
    elif "://" in text or _MISTYPED.search(text):
        raise UsageError(f"The journal's address is neither a URL nor a likely path. {_FORMS}")
    return Sqlite(None if text == ":memory:" else Path(text).expanduser().absolute())


def _postgres(url: str) -> Database:
    try:
        from handrail.journal.postgres import Postgres
    except ImportError:
        raise UsageError(
            "PostgreSQL needs an extra. Install it with: pip install 'handrail[postgres]'"
        ) from None
    return Postgres(url)
