"""The tokens by which people sign in to the console. Only their digests are stored."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from handrail.core.errors import NotFoundError, UsageError
from handrail.core.values import Principal
from handrail.journal import store
from handrail.journal.database import Database
from handrail.journal.tables import moment

_MAX_NAME = 100
_PERMANENT = "SELECT name, roles, since FROM handrail_tokens WHERE expires IS NULL"


@dataclass(frozen=True)
class Holder:
    person: Principal
    since: datetime


class Tokens:
    def __init__(self, database: Database, key: bytes | None) -> None:
        self._database, self._key = database, key

    def create(self, person: Principal, *, lasting: timedelta | None = None) -> str:
        """Make a person's one token or, with `lasting`, a session that ends after that time."""
        if (
            len(person.id) > _MAX_NAME
            or not person.id.isprintable()
            or person.id.strip() != person.id
        ):
            raise UsageError(f"A name is up to {_MAX_NAME} plain characters, with no outer space.")
        token, now = f"hr_{secrets.token_urlsafe(32)}", datetime.now(UTC)
        digest, roles = _digest(token), json.dumps(person.roles)
        expires = moment(now + lasting) if lasting else None
        signature = self._signature(digest, person.id, roles, expires)
        with self._database.transaction(write=True) as cursor:
            cursor.execute("DELETE FROM handrail_tokens WHERE expires <= ?", (moment(now),))
            if not lasting and cursor.execute(f"{_PERMANENT} AND name = ?", [person.id]).fetchall():
                raise UsageError(f"{person.id} already has a token. Revoke it first.")
            row = (digest, person.id, roles, moment(now), expires, signature)
            cursor.execute("INSERT INTO handrail_tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        return token

    def person(self, token: str, *, sessions: bool = True) -> Principal | None:
        query = "SELECT name, roles, expires, signature FROM handrail_tokens WHERE digest = ?"
        with self._database.transaction(write=False) as cursor:
            if (row := cursor.execute(query, (digest := _digest(token),)).fetchone()) is None:
                return None
        name, roles, expires, signature = row
        if expires and (not sessions or expires <= moment(datetime.now(UTC))):
            return None
        # Under a key, someone who can only write to the file cannot make themselves an approver.
        due = self._signature(digest, name, roles, expires)
        if due and not hmac.compare_digest(due.encode(), str(signature).encode()):
            return None
        return Principal(name, json.loads(roles))

    def holders(self) -> list[Holder]:
        with self._database.transaction(write=False) as cursor:
            return [
                Holder(Principal(name, json.loads(roles)), datetime.fromisoformat(since))
                for name, roles, since in cursor.execute(f"{_PERMANENT} ORDER BY name")
            ]

    def revoke(self, name: str) -> None:
        """Delete the token of that name, and its sessions."""
        with self._database.transaction(write=True) as cursor:
            if not cursor.execute("DELETE FROM handrail_tokens WHERE name = ?", (name,)).rowcount:
                raise NotFoundError(f"There is no token or session for {name}.")

    def end_session(self, token: str) -> None:
        with self._database.transaction(write=True) as cursor:
            delete = "DELETE FROM handrail_tokens WHERE digest = ? AND expires IS NOT NULL"
            cursor.execute(delete, (_digest(token),))

    def _signature(self, *fields: str | None) -> str | None:
        return store.signature(json.dumps(["token", *fields]), self._key)


def _digest(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
