"""A bike rental shop, with made-up data."""

from everyday.common import Row, best_passages, matching, rows

from handrail import tool
from handrail.toolbox import calculator

RATES = rows(
    "type hour_eur day_eur week_eur deposit_eur",
    ("city", 4.0, 16.0, 75.0, 50),
    ("mountain", 7.0, 29.0, 135.0, 150),
    ("electric", 9.5, 38.0, 190.0, 250),
    ("road", 8.0, 33.0, 160.0, 200),
    ("tandem", 10.0, 42.0, 185.0, 180),
    ("cargo", 11.0, 47.0, 215.0, 300),
)
BIKES = rows(
    "id model type size status km",
    ("B11", "Gazelle Esprit", "city", "M", "available", 2140),
    ("B12", "Gazelle Esprit", "city", "L", "rented", 3675),
    ("B13", "Batavus Dinsdag", "city", "S", "available", 880),
    ("B21", "Trek Marlin", "mountain", "M", "rented", 1530),
    ("B22", "Scott Aspect", "mountain", "L", "in repair", 2910),
    ("B31", "Cube Touring", "electric", "M", "rented", 4260),
    ("B32", "Kalkhoff Image", "electric", "L", "available", 1195),
    ("B33", "Cube Touring", "electric", "S", "in repair", 5320),
    ("B41", "Bianchi Nirone", "road", "M", "available", 760),
    ("B51", "Dawes Duet", "tandem", "L", "rented", 640),
    ("B61", "Urban Arrow", "cargo", "M", "available", 1870),
)
CUSTOMERS = rows(
    "name phone hotel last_rental",
    ("Greta Lindqvist", "555-0211", "Lakeview Inn", "R-701"),
    ("Omar Haddad", "555-0238", "Pension Edelweiss", "R-702"),
    ("Chloe Fournier", "555-0254", "The Boathouse", "R-703"),
    ("Ben Whitaker", "555-0267", "Pine Camp", "R-704"),
    ("Priya Nair", "555-0283", "Lakeview Inn", "R-705"),
    ("Tomas Novak", "555-0295", "Old Mill Hostel", "R-706"),
)
RENTALS = rows(
    "id customer bike start days total_eur paid status",
    ("R-701", "Greta Lindqvist", "B31", "2026-06-08", 3, 114.0, True, "out"),
    ("R-702", "Omar Haddad", "B21", "2026-06-07", 5, 145.0, False, "out"),
    ("R-703", "Chloe Fournier", "B51", "2026-06-09", 2, 84.0, True, "out"),
    ("R-704", "Ben Whitaker", "B12", "2026-06-06", 4, 64.0, False, "out"),
    ("R-705", "Priya Nair", "B41", "2026-06-01", 2, 66.0, True, "returned"),
    ("R-706", "Tomas Novak", "B22", "2026-05-30", 3, 87.0, True, "returned"),
)
RULES = [
    "Opening hours: the shop is open every day from 08:30 and closes at 19:00.",
    "Late returns: a late fee of €6 is charged for each hour.",
    "Helmets and locks are included free. A child seat costs €5 a day.",
    "Lost keys: a lost key or lock costs €25. A lost battery charger costs €65.",
    "Minimum age: riders of electric bikes must be at least 16 years old.",
    "Groups: six or more people get a discount of 15%.",
    "Trains: our bikes may not be taken on trains or ferries.",
    "Breakdowns: for a puncture or an accident, ring the roadside line on 555-0200.",
]


@tool(effect="read")
def list_bikes(type: str = "") -> list[Row]:
    """List our bikes with their size, status and mileage.

    Args:
        type: city, mountain, electric, road, tandem or cargo. Leave empty for all.
    """
    return matching(BIKES, "type", type, "bike type")


@tool(effect="read")
def get_rates(type: str = "") -> list[Row]:
    """Get the rental prices and deposit for a type of bike, or for all types."""
    return matching(RATES, "type", type, "bike type")


@tool(effect="read")
def find_customer(name: str) -> list[Row]:
    """Look up a customer by name."""
    return matching(CUSTOMERS, "name", name, "customer")


@tool(effect="read")
def get_rental(rental_id: str) -> Row:
    """Get a rental by its id, e.g. R-123."""
    return matching(RENTALS, "id", rental_id, "rental")[0]


@tool(effect="read")
def search_rules(query: str) -> list[str]:
    """Search the shop's rules, fees and opening hours."""
    return best_passages(RULES, query)


@tool(effect="write")
def extend_rental(rental_id: str, extra_days: int) -> str:
    """Extend a rental by some days."""
    rental = get_rental(rental_id)
    return f"{rental['id']} extended to {rental['days'] + extra_days} days."


@tool(effect="irreversible")
def send_sms(phone: str, message: str) -> str:
    """Send a text message to a phone number."""
    return f"Text sent to {phone}."


tools = [
    list_bikes,
    get_rates,
    find_customer,
    get_rental,
    search_rules,
    extend_rental,
    send_sms,
    calculator,
]
