"""Which server drives each run, and what it shares of the work in progress.

A claim only saves a second request to the model. It never permits a call to start, so it need not
survive a crash of the database, and no write here waits for the disk.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import msgspec

from handrail.core.values import Lease
from handrail.journal.database import Database, marks
from handrail.journal.scope import Scope

_FIND = """
    SELECT tenant, run_id, lease, renewals, is_watched, {}
    FROM handrail_claims JOIN handrail_runs ON id = run_id
"""
_TAKE = "INSERT INTO handrail_claims (run_id, token, lease) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_RENEW = """
    UPDATE handrail_claims SET renewals = renewals + 1 WHERE token IN ({})
    RETURNING token, is_watched, is_retry_asked
"""
_SHARE = "UPDATE handrail_claims SET activity = ? WHERE token = ?"
_HEARD = "UPDATE handrail_claims SET is_retry_asked = 0 WHERE token = ?"
_RELEASE = "DELETE FROM handrail_claims WHERE run_id = ? AND token = ?"


@dataclass(frozen=True)
class Claim:
    run_id: str
    lease: Lease
    renewals: int
    """A count and not a time, so that the servers' clocks need not agree."""
    is_watched: bool = field(compare=False)
    activity: str | None = field(compare=False)


@dataclass(frozen=True)
class Wishes:
    """What other servers have asked of the holder of a claim."""

    is_watched: bool
    is_retry_asked: bool


class Claims:
    def __init__(self, database: Database, scope: Scope) -> None:
        self._database, self._scope = database, scope

    def all(self) -> list[Claim]:
        """Return every claim, without its activity."""
        return self._found(_FIND.format("NULL"))

    def on(self, run_id: str) -> Claim | None:
        return next(iter(self._found(f"{_FIND.format('activity')} WHERE run_id = ?", run_id)), None)

    def take(self, run_id: str, lease: Lease) -> bool:
        """Claim the run. Returns False if it has a claim already, even one that has lapsed."""
        return self._changes(_TAKE, run_id, lease.token, msgspec.json.encode(lease).decode())

    def renew(self, tokens: Collection[str], activities: Mapping[str, str]) -> dict[str, Wishes]:
        """Renew claims, and store new activities. A token that is not returned has been lost."""
        with self._database.transient() as cursor:
            rows = cursor.execute(_RENEW.format(marks(tokens)), list(tokens)).fetchall()
            for token, _, is_retry_asked in rows:
                if token in activities:
                    cursor.execute(_SHARE, (activities[token], token))
                if is_retry_asked:
                    cursor.execute(_HEARD, (token,))
        return {token: Wishes(bool(watched), bool(retry)) for token, watched, retry in rows}

    def release(self, run_id: str, lease: Lease) -> None:
        self._changes(_RELEASE, run_id, lease.token)

    def revoke(self, claim: Claim) -> bool:
        """Remove another server's claim. Returns False if it was renewed or released meanwhile."""
        values = claim.run_id, claim.lease.token, claim.renewals
        return self._changes(f"{_RELEASE} AND renewals = ?", *values)

    def watch(self, run_id: str) -> None:
        """Ask the holder to share its activity. Until someone asks, no partial text is stored."""
        self._changes("UPDATE handrail_claims SET is_watched = 1 WHERE run_id = ?", run_id)

    def ask_to_retry(self, run_id: str) -> None:
        self._changes("UPDATE handrail_claims SET is_retry_asked = 1 WHERE run_id = ?", run_id)

    def _changes(self, statement: str, *values: object) -> bool:
        with self._database.transient() as cursor:
            return bool(cursor.execute(statement, values).rowcount)

    def _found(self, query: str, *values: object) -> list[Claim]:
        if not self._database.exists():
            return []
        with self._database.transaction(write=False) as cursor:
            rows = cursor.execute(query, values).fetchall()
        return [
            Claim(run_id, msgspec.json.decode(lease, type=Lease), renewals, bool(watched), activity)
            for tenant, run_id, lease, renewals, watched, activity in rows
            if self._scope.holds_row(run_id, tenant)
        ]
