"""A person's "yes, and also to calls like this"."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from handrail.core.errors import UsageError
from handrail.core.values import Principal

RULE = "grant"
"""What is recorded as the rule of a call that a grant covers."""


@dataclass(frozen=True)
class Grant:
    """Extends an approval to later calls of the same tool, for the same requester.

    With neither `targets` nor `limit`, it covers only the targets of the call that is approved.
    Under a new prompt, a grant covers a call that is identical to a call that has succeeded. A
    grant that is given with a confirmation covers only calls that the requester could have
    confirmed.
    """

    targets: tuple[str, ...] = ()
    """Every target of a later call must be one of these."""
    limit: Decimal | None = None
    """The most that later calls may add up to in the argument `of`, without the approved call."""
    of: str = ""
    """The name of the numeric argument that `limit` adds up."""
    until: datetime | None = None
    """The grant holds in any conversation until this time. By default it holds only in this one."""

    if TYPE_CHECKING:  # more types may be given than are kept

        def __init__(
            self,
            targets: Iterable[str | int] | int = (),
            limit: float | Decimal | None = None,
            of: str = "",
            until: datetime | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        given = [self.targets] if isinstance(self.targets, str | int) else self.targets
        object.__setattr__(self, "targets", tuple(dict.fromkeys(map(str, given))))
        if (self.limit is None) == bool(self.of):
            raise UsageError('Give a grant\'s amount as limit=500, of="amount".')
        if self.limit is not None:
            is_number = type(self.limit) in (int, float, Decimal)
            if not is_number or not (limit := Decimal(str(self.limit))).is_finite() or limit <= 0:
                raise UsageError(f"A grant's limit must be a number above 0, not {self.limit!r}.")
            object.__setattr__(self, "limit", limit)
        if not (self.until is None or (isinstance(self.until, datetime) and self.until.tzinfo)):
            raise UsageError(f"Give until as a datetime with a time zone, not {self.until!r}.")


@dataclass(frozen=True)
class StandingGrant:
    """A grant that has neither expired nor been revoked."""

    id: str
    """The id of the call with which it was given."""
    tool: str
    """The name of the tool that the grant covers."""
    principal: Principal | None
    """The requester whose calls it covers."""
    by: str
    """The id of the person who gave the grant."""
    grant: Grant
    """What the grant covers."""
    expires: datetime
    """When the grant ends."""
    left: Decimal | None
    """How much of its limit has not been spent."""
