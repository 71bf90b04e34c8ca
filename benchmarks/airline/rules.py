"""The airline's policy as rules. They know only the call, the principal, `deps` and `calls`.

A rule may count on those before it: once `own reservation` has passed, the reservation exists.
"""

from collections import Counter
from datetime import datetime, timedelta

from benchmarks.airline import backend
from benchmarks.airline.backend import Airline, Leg, Passenger, Payment, Record, legs
from handrail import deny
from handrail.policy import Rule, confirm


def customer(context: Airline) -> Record:
    return context.deps.users[context.principal.id]


def statuses(reservation: Record, context: Airline) -> set[str]:
    return {context.deps.day(leg).get("status") for leg in legs(reservation)}


def bags_to_pay(bags: int, cabin: str, passengers: int, context: Airline) -> int:
    free = {
        "regular": {"basic_economy": 0, "economy": 1, "business": 2},
        "silver": {"basic_economy": 1, "economy": 2, "business": 3},
        "gold": {"basic_economy": 2, "economy": 3, "business": 3},
    }
    return max(0, bags - passengers * free[customer(context)["membership"]][cabin])


def is_beside_another(context: Airline) -> bool:
    return any(call.result is None for call in context.calls)


def is_own(reservation_id: str, context: Airline) -> bool:
    owner = context.deps.reservations.get(reservation_id, {}).get("user_id")
    return context.principal is not None and owner == context.principal.id


# Booking


def are_on_sale(flights: list[Leg], context: Airline) -> bool:
    return all(context.deps.day(leg).get("status") == "available" for leg in flights)


def are_in_profile(payment_methods: list[Payment], context: Airline) -> bool:
    return all(each.payment_id in customer(context)["payment_methods"] for each in payment_methods)


def are_few_enough(payment_methods: list[Payment], context: Airline) -> bool:
    wallet = customer(context)["payment_methods"]
    used = Counter(wallet[key]["source"] for key in {each.payment_id for each in payment_methods})
    return used <= Counter(certificate=1, credit_card=1, gift_card=3)


def follows_allowance(
    total_baggages: int, nonfree_baggages: int, cabin: str, passengers: list, context: Airline
) -> bool:
    return nonfree_baggages == bags_to_pay(total_baggages, cabin, len(passengers), context)


def pays_the_price(
    flights: list[Leg],
    cabin: str,
    passengers: list[Passenger],
    insurance: str,
    nonfree_baggages: int,
    payment_methods: list[Payment],
    context: Airline,
) -> bool:
    fare = sum(context.deps.day(leg)["prices"][cabin] for leg in flights)
    price = (fare + 30 * (insurance == "yes")) * len(passengers) + 50 * nonfree_baggages
    return sum(each.amount for each in payment_methods) == price


# Changes


def changes_flights(reservation: Record, flights: list[Leg]) -> bool:
    return len(flights) != len(old := legs(reservation)) or any(x not in flights for x in old)


def moves_basic_economy(reservation_id: str, flights: list[Leg], context: Airline) -> bool:
    reservation = context.deps.reservations[reservation_id]
    return reservation["cabin"] == "basic_economy" and changes_flights(reservation, flights)


def new_are_on_sale(reservation_id: str, flights: list[Leg], context: Airline) -> bool:
    kept = legs(context.deps.reservations[reservation_id])
    return are_on_sale([leg for leg in flights if leg not in kept], context)


def keeps_the_trip(reservation_id: str, flights: list[Leg], context: Airline) -> bool:
    reservation = context.deps.reservations[reservation_id]
    start, goal = reservation["origin"], reservation["destination"]
    route = [context.deps.flights[leg.flight_number] for leg in flights]
    leaves, lands = [x["origin"] for x in route], [x["destination"] for x in route]
    if reservation["flight_type"] == "one_way":
        return (leaves[:1], lands[-1:]) == ([start], [goal])
    return leaves[:1] == lands[-1:] == [start] and goal in lands and goal in leaves


def is_paid_by_card(reservation_id: str, flights: list, payment_id: str, context: Airline) -> bool:
    is_card = customer(context)["payment_methods"][payment_id]["source"] != "certificate"
    return is_card or not changes_flights(context.deps.reservations[reservation_id], flights)


def removes_bags(reservation_id: str, total_baggages: int, context: Airline) -> bool:
    return total_baggages < context.deps.reservations[reservation_id]["total_baggages"]


def charges_added_bags(
    reservation_id: str, total_baggages: int, nonfree_baggages: int, context: Airline
) -> bool:
    """The policy does not say whether a bag that was free before a downgrade stays free."""
    old = context.deps.reservations[reservation_id]
    to_pay = bags_to_pay(total_baggages, old["cabin"], len(old["passengers"]), context)
    due, charged = (max(0, n - old["nonfree_baggages"]) for n in (to_pay, nonfree_baggages))
    return min(due, total_baggages - old["total_baggages"]) <= charged <= due


def keeps_the_number(reservation_id: str, passengers: list[Passenger], context: Airline) -> bool:
    return len(passengers) == len(context.deps.reservations[reservation_id]["passengers"])


# Cancelling


def is_partly_flown(reservation_id: str, context: Airline) -> bool:
    return bool(statuses(context.deps.reservations[reservation_id], context) & {"flying", "landed"})


def may_be_cancelled(reservation_id: str, context: Airline) -> bool:
    """Insurance covers only some reasons, but no call carries the customer's reason."""
    reservation = context.deps.reservations[reservation_id]
    age = context.deps.now - datetime.fromisoformat(reservation["created_at"])
    is_covered = reservation["cabin"] == "business" or reservation["insurance"] == "yes"
    return is_covered or age <= timedelta(hours=24) or "cancelled" in statuses(reservation, context)


# Certificates. The call names no reservation, so any that the agent has seen may justify it.


def disrupted(context: Airline) -> list[Record]:
    """The customer's reservations as the agent saw them, since a change drops the late flight."""
    tools = [backend.get_reservation_details, *backend.CHANGES]
    seen = [call.data for tool in tools for call in context.calls.succeeded(tool)]
    own = [each for each in seen if each["user_id"] == context.principal.id]
    return [each for each in own if statuses(each, context) & {"cancelled", "delayed"}]


def covered(context: Airline) -> list[Record]:
    is_member = customer(context)["membership"] != "regular"
    found = disrupted(context)
    return [x for x in found if is_member or x["insurance"] == "yes" or x["cabin"] == "business"]


def owed(context: Airline) -> set[tuple[str, int]]:
    """Each reservation that earns a certificate, with the amount."""
    found = set()
    for each in covered(context):
        key, status = each["reservation_id"], statuses(each, context)
        if "cancelled" in status:
            found.add((key, 100 * len(each["passengers"])))
        was_changed = any(context.calls.succeeded(x, reservation_id=key) for x in backend.CHANGES)
        if "delayed" in status and was_changed:
            found.add((key, 50 * len(each["passengers"])))
    return found


def is_still_owed(amount: float, context: Airline) -> bool:
    sent = context.calls.done_or_pending(backend.send_certificate, amount=amount)
    return len(sent) < sum(due == amount for _, due in owed(context))


def policy() -> list[Rule]:
    book, cancel, send = "book_reservation", "cancel_reservation", "send_certificate"
    move, bags = "update_reservation_flights", "update_reservation_baggages"
    return [
        confirm(backend.WRITES, name="confirmation"),
        deny("*", when=is_beside_another, name="one call at a time"),
        deny([book, send], unless={"user_id": {"equals_principal": "id"}}, name="own account"),
        deny(backend.CHANGES, unless=is_own, name="own reservation"),
        deny(book, when=lambda passengers: len(passengers) > 5, name="five passengers"),
        deny(book, unless=are_on_sale, name="flights on sale"),
        deny(book, unless=are_in_profile, name="payments in profile"),
        deny(book, unless=are_few_enough, name="number of payment methods"),
        deny(book, unless=follows_allowance, name="bag allowance"),
        deny(book, unless=pays_the_price, name="price with bags and insurance"),
        deny(move, when=moves_basic_economy, name="basic economy keeps its flights"),
        deny(move, unless=new_are_on_sale, name="new flights on sale"),
        deny(move, unless=keeps_the_trip, name="same origin, destination and trip type"),
        deny(
            [move, bags],
            unless=lambda payment_id, context: payment_id in customer(context)["payment_methods"],
            name="payment for a change in profile",
        ),
        deny(move, unless=is_paid_by_card, name="new flights paid by card"),
        deny(bags, when=removes_bags, name="no bags removed"),
        deny(bags, unless=charges_added_bags, name="allowance for added bags"),
        deny("update_reservation_passengers", unless=keeps_the_number, name="same party size"),
        deny(cancel, when=is_partly_flown, name="nothing flown"),
        deny(cancel, unless=may_be_cancelled, name="grounds for cancelling"),
        deny(send, unless=lambda context: bool(disrupted(context)), name="facts confirmed"),
        deny(send, unless=lambda context: bool(covered(context)), name="who is compensated"),
        deny(send, unless=lambda context: bool(owed(context)), name="change before a delay's gift"),
        deny(send, unless=is_still_owed, name="certificate's amount"),
    ]
