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
from handrail.journal.tables import moment, tokens

_MAX_NAME = 100
_IS_SESSION = tokens.c.expires.is_not(None)


@dataclass(frozen=True)
class Holder:
    person: Principal
    since: datetime


class Tokens:
    def __init__(self, database: Database, key: bytes | None) -> None:
        self._database, self._key = database, key

    def create(self, person: Principal, *, lasting: timedelta | None = None) -> str:
        """One for each name. With `lasting` it is one of that person's sessions."""
        if (
            len(person.id) > _MAX_NAME
            or not person.id.isprintable()
            or person.id.strip() != person.id
        ):
            raise UsageError(f"A name is up to {_MAX_NAME} plain characters, with no outer space.")
        token, now = f"hr_{secrets.token_urlsafe(32)}", datetime.now(UTC)
        row = {"digest": _digest(token), "name": person.id, "roles": json.dumps(person.roles)}
        expires = moment(now + lasting) if lasting else None
        signature = self._signature(*row.values(), expires)
        with self._database.transaction(write=True) as connection:
            connection.execute(tokens.delete().where(tokens.c.expires <= moment(now)))
            same_name = tokens.select().where(tokens.c.name == person.id, ~_IS_SESSION)
            if not lasting and connection.execute(same_name).first():
                raise UsageError(f"{person.id} already has a token. Revoke it first.")
            connection.execute(
                tokens.insert().values(
                    **row, since=moment(now), expires=expires, signature=signature
                )
            )
        return token

    def person(self, token: str, *, sessions: bool = True) -> Principal | None:
        with self._database.transaction(write=False) as connection:
            row = connection.execute(
                tokens.select().where(tokens.c.digest == _digest(token))
            ).first()
        if row is None or (
            row.expires and (not sessions or row.expires <= moment(datetime.now(UTC)))
        ):
            return None
        # Under a key, someone who can only write to the file cannot make themselves an approver.
        due = self._signature(row.digest, row.name, row.roles, row.expires)
        if due and not hmac.compare_digest(due.encode(), str(row.signature).encode()):
            return None
        return Principal(row.name, json.loads(row.roles))

    def holders(self) -> list[Holder]:
        with self._database.transaction(write=False) as connection:
            rows = connection.execute(tokens.select().where(~_IS_SESSION).order_by(tokens.c.name))
            return [
                Holder(
                    Principal(row.name, json.loads(row.roles)), datetime.fromisoformat(row.since)
                )
                for row in rows
            ]

    def revoke(self, name: str) -> None:
        """The token of that name, and its sessions."""
        with self._database.transaction(write=True) as connection:
            if not connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount:
                raise NotFoundError(f"There is no token or session for {name}.")

    def end_session(self, token: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(
                tokens.delete().where(tokens.c.digest == _digest(token), _IS_SESSION)
            )

    def _signature(self, *fields: str | None) -> str | None:
        return store.signature(json.dumps(["token", *fields]), self._key)


def _digest(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
