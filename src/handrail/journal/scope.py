"""Which tenants a journal reaches, and how the tables name a tenant."""

import hashlib
import re
from dataclasses import dataclass

from handrail.core.errors import UsageError
from handrail.core.values import Principal, tenant_of
from handrail.journal.database import Row
from handrail.text.strings import clean


@dataclass(frozen=True)
class Scope:
    only: str | None = None
    """The label of the one tenant that is reached, or None if they all are."""

    def narrowed(self, tenant: str | None) -> "Scope":
        """Raises UsageError for a tenant that is out of reach: a scope never widens."""
        if self.only not in (None, wanted := label(tenant)):
            raise UsageError(f"This is confined to {_named(self.only)}, not {_named(wanted)}.")
        return Scope(wanted)

    def holds(self, principal: Principal | None) -> bool:
        return self.only in (None, tenant_of(principal) or "")

    def holds_row(self, run_id: str, stored: str) -> bool:
        """By the index alone, which is all that an altered or erased run has to go by."""
        return self.only is None or stored in (self.only, erased_label(run_id, self.only))

    def test(self) -> Row:
        """A condition in SQL, followed by its values."""
        return ("TRUE",) if self.only is None else ("tenant = ?", self.only)

    def check_is_whole(self, what: str) -> None:
        if self.only is not None:
            raise UsageError(
                f"{what} covers every tenant. This is confined to {_named(self.only)}."
            )


def label(tenant: str | None) -> str:
    """No tenant is "" and not NULL, so that one comparison and one index serve every tenant."""
    if tenant is None or (isinstance(tenant, str) and tenant.strip() and clean(tenant) == tenant):
        return tenant or ""
    raise UsageError(f"A tenant must be a name, not {tenant!r}.")


def erased_label(run_id: str, stored: str) -> str:
    """What takes the place of the tenant's name, so that only its own people hear of an erasure."""
    return stored and hashlib.sha256(f"{run_id}\n{stored}".encode()).hexdigest()


def is_erased_label(stored: str) -> bool:
    return bool(re.fullmatch("([0-9a-f]{64})?", str(stored)))


def _named(stored: str | None) -> str:
    return f"the tenant {stored}" if stored else "the people with no tenant"
