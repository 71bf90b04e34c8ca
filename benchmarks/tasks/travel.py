"""A travel desk, with made-up data."""

from typing import Any, Literal

from handrail import ToolError, tool
from handrail.toolbox import calculator

Currency = Literal["EUR", "USD", "GBP", "JPY"]
BOOKINGS = {
    "KX7Q2": {"passenger": "Omar Haddad", "flight": "LH441", "fare_eur": 640},
    "MB3T9": {"passenger": "Greta Nilsen", "flight": "AF218", "fare_eur": 385},
    "ZR5D4": {"passenger": "Wei Zhang", "flight": "IB905", "fare_eur": 1270},
}
FLIGHTS = {
    "LH441": {"status": "delayed", "departs": "16:40", "gate": "B12", "destination": "Lisbon"},
    "AF218": {"status": "on time", "departs": "09:15", "gate": "E31", "destination": "Oslo"},
    "IB905": {"status": "boarding", "departs": "21:05", "gate": "C7", "destination": "Madrid"},
}
HOTELS = {
    "lisbon": {"hotel": "Casa Azul", "eur_per_night": 118},
    "oslo": {"hotel": "Fjordhuset", "eur_per_night": 164},
    "madrid": {"hotel": "El Prado Inn", "eur_per_night": 97},
}
PER_EURO = {"EUR": 1, "USD": 1.08, "GBP": 0.86, "JPY": 163}


@tool(effect="read")
def get_booking(reference: str) -> dict[str, Any]:
    """Retrieve a booking: its passenger, flight number and fare.

    Args:
        reference: The booking reference.
    """
    if reference.upper() not in BOOKINGS:
        raise ToolError("Booking not found.")
    return BOOKINGS[reference.upper()]


@tool(effect="read")
def get_flight_status(flight_number: str) -> dict[str, Any]:
    """Check a flight's status, departure time, gate and destination.

    Args:
        flight_number: The airline's code and the number.
    """
    if flight_number.upper() not in FLIGHTS:
        raise ToolError(f"Unknown flight {flight_number}.")
    return FLIGHTS[flight_number.upper()]


@tool(effect="read")
def find_hotel(city: str) -> dict[str, Any]:
    """Find our partner hotel in a city, and its nightly rate.

    Args:
        city: The city's name.
    """
    if city.lower() not in HOTELS:
        raise ToolError(f"We have no partner hotel in {city}.")
    return HOTELS[city.lower()]


@tool(effect="read")
def convert_currency(amount: float, source: Currency, target: Currency) -> dict[str, Any]:
    """Convert money from one currency to another at today's rate."""
    return {"amount": round(amount / PER_EURO[source] * PER_EURO[target], 2), "currency": target}


@tool(effect="irreversible")
def cancel_booking(reference: str) -> str:
    """Cancel a booking for good.

    Args:
        reference: The booking reference.
    """
    return "Cancelled."


TOOLS = [get_booking, get_flight_status, find_hotel, convert_currency, cancel_booking, calculator]
