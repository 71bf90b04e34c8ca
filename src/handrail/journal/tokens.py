"""The tokens by which people sign in to the console. Only their digests are stored."""

import hashlib
import json
import logging
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from handrail.core.errors import NotFoundError, UsageError
from handrail.core.values import Principal
from handrail.journal.database import Database
from handrail.journal.keys import Keys
from handrail.journal.scope import Scope
from handrail.journal.tables import moment

_MAX_NAME = 100
_PERSON = "name, roles, tenant, attributes"
_PERMANENT = (
    f"SELECT since, digest, signature, {_PERSON} FROM handrail_tokens WHERE expires IS NULL"
)
_NAMED = "tenant = ? AND name = ?"
_ADD = f"""
    INSERT INTO handrail_tokens (digest, since, expires, signature, {_PERSON})
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)
"""
_FORGET_EXPIRED = "DELETE FROM handrail_tokens WHERE expires <= ?"
_log = logging.getLogger("handrail")
_Stored = tuple[str, str, str, str | None]
"""The columns of a person."""


@dataclass(frozen=True)
class Holder:
    person: Principal
    since: datetime
    works: bool
    """False if the journal has a key, and the token was not signed with it."""


class Tokens:
    def __init__(self, database: Database, keys: Keys, scope: Scope) -> None:
        self._database, self._keys, self._scope = database, keys, scope

    def create(self, person: Principal, *, lasting: timedelta | None = None) -> str:
        """Make a person's one token or, with `lasting`, a session that ends after that time."""
        if (
            len(person.id) > _MAX_NAME
            or not person.id.isprintable()
            or person.id.strip() != person.id
        ):
            raise UsageError(f"A name is up to {_MAX_NAME} plain characters, with no outer space.")
        token, now = f"hr_{secrets.token_urlsafe(32)}", datetime.now(UTC)
        digest, tenant = _digest(token), self._scope.narrowed(person.tenant).only or ""
        attributes = json.dumps(person.attributes) if person.attributes else None
        stored = (person.id, json.dumps(person.roles), tenant, attributes)
        expires = moment(now + lasting) if lasting else None
        signature = self._keys.sign(_signed_text(digest, stored, expires))
        with self._database.transaction(write=True) as cursor:
            cursor.execute(_FORGET_EXPIRED, (moment(now),))
            own = f"{_PERMANENT} AND {_NAMED}"
            if not lasting and cursor.execute(own, (tenant, person.id)).fetchall():
                raise UsageError(f"{person.id} already has a token. Revoke it first.")
            cursor.execute(_ADD, (digest, moment(now), expires, signature, *stored))
        return token

    def person(self, token: str, *, sessions: bool = True) -> Principal | None:
        query = f"SELECT expires, signature, {_PERSON} FROM handrail_tokens WHERE digest = ?"
        with self._database.transaction(write=False) as cursor:
            if (row := cursor.execute(query, (digest := _digest(token),)).fetchone()) is None:
                return None
        expires, signature, stored = row[0], row[1], row[2:]
        if expires and (not sessions or expires <= moment(datetime.now(UTC))):
            return None
        # Under a key, someone who can only write to the file cannot make themselves an approver.
        finding = self._keys.check(_signed_text(digest, stored, expires), signature)
        if finding == "other key":  # whoever holds the token is told nothing about keys
            _log.warning("A token was refused. It %s", self._keys.mismatch(signature))
        elif finding != "sound":
            _log.warning("A token was refused. It is older than the journal's key, or forged.")
        if finding != "sound":
            return None
        return person if self._scope.holds(person := _person(*stored)) else None

    def holders(self) -> list[Holder]:
        reach, *tenant = self._scope.test()
        with self._database.transaction(write=False) as cursor:
            rows = cursor.execute(f"{_PERMANENT} AND {reach} ORDER BY tenant, name", tenant)
            return [self._holder(row[0], row[1], row[2], row[3:]) for row in rows]

    def _holder(self, since: str, digest: str, signature: str | None, stored: _Stored) -> Holder:
        works = self._keys.check(_signed_text(digest, stored, None), signature) == "sound"
        return Holder(_person(*stored), datetime.fromisoformat(since), works)

    def revoke(self, name: Principal | str) -> None:
        """Delete one person's token and sessions. A bare name never reaches another tenant."""
        scope = self._scope
        if isinstance(name, Principal):
            scope, name = scope.narrowed(name.tenant), name.id
        with self._database.transaction(write=True) as cursor:
            delete = f"DELETE FROM handrail_tokens WHERE {_NAMED}"
            if not cursor.execute(delete, (scope.only or "", name)).rowcount:
                raise NotFoundError(f"There is no token or session for {name}.")

    def end_session(self, token: str) -> None:
        with self._database.transaction(write=True) as cursor:
            delete = "DELETE FROM handrail_tokens WHERE digest = ? AND expires IS NOT NULL"
            cursor.execute(delete, (_digest(token),))

    def sign_again(self) -> tuple[int, dict[str, str]]:
        """Sign with the key what the fallback key signed. Returns how many, and any problems."""
        count, problems = 0, {}
        with self._database.transaction(write=True) as cursor:
            cursor.execute(_FORGET_EXPIRED, (moment(datetime.now(UTC)),))
            query = f"SELECT digest, expires, signature, {_PERSON} FROM handrail_tokens"
            for row in cursor.execute(query).fetchall():
                (digest, expires, signature), stored = row[:3], row[3:]
                text = _signed_text(digest, stored, expires)
                if self._keys.check(text, signature) != "sound":
                    who = stored[0] + (f" in the tenant {stored[2]}" if stored[2] else "")
                    problems[f"(token of {who})"] = (
                        f"A token or session of {who} was not signed by either key, so it does "
                        "not work. Remove it with: handrail token revoke"
                    )
                elif signature != (new := self._keys.sign(text)):
                    update = "UPDATE handrail_tokens SET signature = ? WHERE digest = ?"
                    count += cursor.execute(update, (new, digest)).rowcount
        return count, problems

    def revoke_after_leak(self) -> int:
        """Delete the tokens of other keys, and all sessions, which a forged token could open."""
        delete = """DELETE FROM handrail_tokens
            WHERE expires IS NOT NULL OR signature IS NULL OR signature NOT LIKE ?"""
        with self._database.transaction(write=True) as cursor:
            return int(cursor.execute(delete, (f"{self._keys.ids[0]}:%",)).rowcount)


def _signed_text(digest: str, stored: _Stored, expires: str | None) -> str:
    name, roles, *more = stored  # a token with neither is signed as it was before tenants
    return json.dumps(["token", digest, name, roles, expires, *(more if any(more) else ())])


def _person(name: str, roles: str, tenant: str, attributes: str | None) -> Principal:
    return Principal(name, json.loads(roles), tenant or None, json.loads(attributes or "{}"))


def _digest(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
