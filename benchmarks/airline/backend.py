"""An airline's database and tools, which behave as τ-bench's do: they hardly know the policy."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from handrail import Context, ToolError, tool

Record = dict[str, Any]
Cabin = Literal["basic_economy", "economy", "business"]
BAG_FEE, INSURANCE_FEE = 50, 30


class Leg(BaseModel, extra="allow"):
    """Other keys, such as a price that the model copied, are ignored."""

    flight_number: str
    date: str

    def __eq__(self, other: Any) -> bool:
        return (self.flight_number, self.date) == (other.flight_number, other.date)


class Passenger(BaseModel):
    first_name: str
    last_name: str
    dob: str


class Payment(BaseModel):
    payment_id: str
    amount: float


@dataclass
class Database:
    users: dict[str, Record]
    reservations: dict[str, Record]
    flights: dict[str, Record]
    now: datetime

    def day(self, leg: Leg) -> Record:
        """A flight's status, seats and prices on one date. It is empty if there is none."""
        return self.flights.get(leg.flight_number, {}).get("dates", {}).get(leg.date, {})

    def sell(self, leg: Leg, cabin: Cabin, seats: int) -> Record:
        day = self.day(leg)
        if day.get("status") != "available" or day["available_seats"][cabin] < seats:
            raise ToolError(f"{leg.flight_number} has no such seats on {leg.date}.")
        ends = {end: self.flights[leg.flight_number][end] for end in ("origin", "destination")}
        return leg.model_dump() | ends | {"price": day["prices"][cabin]}

    def charge(self, reservation: Record, payment_id: str, amount: float) -> None:
        """Take the price of a change, or refund it if it is negative."""
        method = find(self.users[reservation["user_id"]]["payment_methods"], payment_id)
        if method["source"] == "certificate" or method.get("amount", amount) < amount:
            raise ToolError(f"{payment_id} cannot pay for this change.")
        if "amount" in method:
            method["amount"] -= amount
        if amount:
            reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})


Airline = Context[Database]


def find(table: dict[str, Record], key: str) -> Record:
    if key not in table:
        raise ToolError(f"{key} was not found.")
    return table[key]


def legs(reservation: Record) -> list[Leg]:
    return [Leg.model_validate(each) for each in reservation["flights"]]


@tool(effect="read")
def get_user_details(user_id: str, context: Airline) -> Record:
    """Fetch a customer's profile."""
    return find(context.deps.users, user_id)


@tool(effect="read")
def get_reservation_details(reservation_id: str, context: Airline) -> Record:
    """Fetch a reservation."""
    return find(context.deps.reservations, reservation_id)


@tool(effect="irreversible")
def book_reservation(
    user_id: str,
    origin: str,
    destination: str,
    flight_type: Literal["one_way", "round_trip"],
    cabin: Cabin,
    flights: list[Leg],
    passengers: list[Passenger],
    payment_methods: list[Payment],
    total_baggages: int,
    nonfree_baggages: int,
    insurance: Literal["yes", "no"],
    context: Airline,
) -> Record:
    """Book a trip, and take its price."""
    db = context.deps
    user = find(db.users, user_id)
    wallet, sold = user["payment_methods"], [db.sell(x, cabin, len(passengers)) for x in flights]
    each = sum(leg["price"] for leg in sold) + INSURANCE_FEE * (insurance == "yes")
    price = each * len(passengers) + BAG_FEE * nonfree_baggages
    for payment in payment_methods:
        if find(wallet, payment.payment_id).get("amount", payment.amount) < payment.amount:
            raise ToolError(f"{payment.payment_id} does not hold that much.")
    if sum(payment.amount for payment in payment_methods) != price:
        raise ToolError(f"The payments must add up to {price}.")
    for payment in payment_methods:
        source = wallet.get(payment.payment_id, {}).get("source")
        if source == "certificate":
            del wallet[payment.payment_id]
        elif source == "gift_card":
            wallet[payment.payment_id]["amount"] -= payment.amount
    # Later calls in the recordings name new reservations by these ids.
    new = next(key for end in "TUVWXYZ" if (key := f"HATHA{end}") not in db.reservations)
    user["reservations"].append(new)
    db.reservations[new] = {
        "reservation_id": new,
        "user_id": user_id,
        "origin": origin,
        "destination": destination,
        "flight_type": flight_type,
        "cabin": cabin,
        "flights": sold,
        "passengers": [passenger.model_dump() for passenger in passengers],
        "payment_history": [payment.model_dump() for payment in payment_methods],
        "created_at": db.now.isoformat(),
        "total_baggages": total_baggages,
        "nonfree_baggages": nonfree_baggages,
        "insurance": insurance,
    }
    return db.reservations[new]


@tool(effect="irreversible")
def update_reservation_flights(
    reservation_id: str, cabin: Cabin, flights: list[Leg], payment_id: str, context: Airline
) -> Record:
    """Replace all of a reservation's flights, or its cabin, and settle the difference."""
    db = context.deps
    reservation = find(db.reservations, reservation_id)
    old, seats = reservation["flights"], len(reservation["passengers"])
    kept = legs(reservation) if cabin == reservation["cabin"] else []
    new = [old[kept.index(x)] if x in kept else db.sell(x, cabin, seats) for x in flights]
    difference = sum(leg["price"] for leg in new) - sum(leg["price"] for leg in old)
    db.charge(reservation, payment_id, difference * seats)
    reservation.update(flights=new, cabin=cabin)
    return reservation


@tool(effect="irreversible")
def update_reservation_baggages(
    reservation_id: str,
    total_baggages: int,
    nonfree_baggages: int,
    payment_id: str,
    context: Airline,
) -> Record:
    """Set a reservation's checked bags, and charge for those that are newly not free."""
    reservation = find(context.deps.reservations, reservation_id)
    extra = max(0, nonfree_baggages - reservation["nonfree_baggages"])
    context.deps.charge(reservation, payment_id, BAG_FEE * extra)
    reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
    return reservation


@tool(effect="irreversible")
def update_reservation_passengers(
    reservation_id: str, passengers: list[Passenger], context: Airline
) -> Record:
    """Replace a reservation's passengers."""
    reservation = find(context.deps.reservations, reservation_id)
    reservation["passengers"] = [passenger.model_dump() for passenger in passengers]
    return reservation


@tool(effect="irreversible")
def cancel_reservation(reservation_id: str, context: Airline) -> Record:
    """Cancel a whole reservation, and refund each of its payments."""
    reservation = find(context.deps.reservations, reservation_id)
    history = reservation["payment_history"]
    history += [payment | {"amount": -payment["amount"]} for payment in history]
    reservation["status"] = "cancelled"
    return reservation


@tool(effect="irreversible")
def send_certificate(user_id: str, amount: float, context: Airline) -> str:
    """Give a customer a travel certificate."""
    wallet = find(context.deps.users, user_id)["payment_methods"]
    new = next(key for n in range(3221322, 3222000) if (key := f"certificate_{n}") not in wallet)
    wallet[new] = {"source": "certificate", "amount": amount, "id": new}
    return f"Sent {new}."


READS = [get_user_details, get_reservation_details]
CHANGES = [
    update_reservation_flights,
    update_reservation_baggages,
    update_reservation_passengers,
    cancel_reservation,
]
WRITES = [book_reservation, *CHANGES, send_certificate]
