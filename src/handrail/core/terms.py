"""Who must say yes to a call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from handrail.core.values import Principal, tenant_of

Signer = Literal["requester", "approver"]
Seat = tuple[str, ...]
"""One approver's place. It takes a person with one of these roles or, with none, any person."""


@dataclass(frozen=True)
class Escalation:
    """Once a call has waited for `seconds`, the roles in `to` can fill a seat too."""

    seat: int
    to: tuple[str, ...]
    seconds: float


@dataclass(frozen=True)
class Terms:
    """Who may decide on a call. They are recorded with it, so deciding needs only the journal."""

    roles: tuple[Seat, ...] = ()
    """Each seat must be filled by a different person."""
    not_requester: bool = False
    confirm: bool = False
    """The requester must say yes, and fills no seat by it."""
    escalations: tuple[Escalation, ...] = ()
    """Those that are still to come."""
    remind_seconds: float | None = None
    """How long before the expiry a reminder is sent, if a rule says."""

    def escalated(self, waited: float) -> "Terms":
        """The terms of a call that has waited for so many seconds."""
        if not self.escalations:
            return self
        roles = list(self.roles)
        for each in (x for x in self.escalations if x.seconds <= waited):
            roles[each.seat] = tuple(sorted({*roles[each.seat], *each.to}))
        later = tuple(x for x in self.escalations if x.seconds > waited)
        return replace(self, roles=tuple(roles), escalations=later)

    @property
    def seats(self) -> tuple[Seat, ...]:
        return self.roles or (() if self.confirm and not self.not_requester else ((),))

    def objection(self, person: Principal, requester: Principal | None) -> str | None:
        """Why the yes of `person` would count for nothing."""
        if person.tenant != tenant_of(requester):
            return f"{person.id} is not of the tenant that it belongs to"
        if self.confirm and person.is_same(requester):
            return None
        if not self.seats:
            return "only the person who asked for it can confirm it"
        if self.not_requester and person.is_same(requester):
            return f"{person.id} asked for it, and someone else must decide"
        if self.has_seat_for(person):
            return None
        roles = dict.fromkeys(role for seat in self.seats for role in seat)
        return f"{person.id} lacks the role {' or '.join(roles)}"

    def has_seat_for(self, person: Principal) -> bool:
        return any(_fits(person, seat) for seat in self.seats)

    def missing(self, signers: Sequence[Principal], requester: Principal | None) -> list[Signer]:
        """Each yes that is still needed once `signers` have given theirs, the requester's first."""
        awaits_requester = self.confirm and not any(x.is_same(requester) for x in signers)
        first: list[Signer] = ["requester"] if awaits_requester else []
        return first + ["approver" for _ in self.open_seats(signers, requester)]

    def open_seats(self, signers: Iterable[Principal], requester: Principal | None) -> list[Seat]:
        """A person who has several roles moves to another seat if that makes room for someone."""
        seats, taken = self.seats, dict[int, Principal]()

        def seated(person: Principal, tried: set[int]) -> bool:
            for at, seat in enumerate(seats):
                if at not in tried and _fits(person, seat):
                    tried.add(at)
                    if at not in taken or seated(taken[at], tried):
                        taken[at] = person
                        return True
            return False

        people = {x.id: x for x in signers if not self.objection(x, requester)}
        for person in people.values():
            if not (self.confirm and person.is_same(requester)):
                seated(person, set())
        return [seat for at, seat in enumerate(seats) if at not in taken]


def _fits(person: Principal, seat: Seat) -> bool:
    return not seat or not set(seat).isdisjoint(person.roles)
