"""A letting agency, with made-up data."""

from everyday.common import Row, best_passages, database, matching, rows

from handrail import tool
from handrail.toolbox import calculator, table_tool

PROPERTIES = rows(
    "address area bedrooms monthly_rent_gbp status landlord",
    ("14 Alder Road", "Northfield", 3, 1150, "let", "Judith Crane"),
    ("27 Canal Street", "Docks", 1, 725, "let", "Victor Amadi"),
    ("8 Mill Lane", "Old Town", 2, 940, "let", "Helen Brandt"),
    ("51 Park Avenue", "Northfield", 4, 1680, "vacant", "Raj Malhotra"),
    ("19 Quay Side", "Docks", 2, 1025, "let", "Victor Amadi"),
    ("6 Chapel Row", "Old Town", 1, 660, "vacant", "Judith Crane"),
    ("33 Birch Close", "Northfield", 3, 1240, "let", "Peter Kowal"),
    ("72 Station Road", "Old Town", 2, 875, "let", "Moira Flynn"),
    ("45 Ferry Walk", "Docks", 2, 990, "vacant", "Victor Amadi"),
)
TENANTS = rows(
    "name address phone email lease_ends arrears_gbp",
    ("Amy Thornton", "14 Alder Road", "555-0312", "amy.t@post.example", "2028-08-31", 0),
    ("Kofi Mensah", "27 Canal Street", "555-0327", "kofi@post.example", "2028-04-30", 365),
    ("Lucia Romero", "8 Mill Lane", "555-0343", "lromero@post.example", "2028-11-30", 0),
    ("Daniel Pike", "19 Quay Side", "555-0358", "dpike@post.example", "2028-06-30", 2050),
    ("Mei Chen", "33 Birch Close", "555-0374", "mei.chen@post.example", "2029-01-31", 0),
    ("Stuart Bell", "72 Station Road", "555-0389", "sbell@post.example", "2028-09-30", 480),
)
LANDLORDS = rows(
    "name phone email fee_percent",
    ("Judith Crane", "555-0410", "judith@crane.example", 10),
    ("Victor Amadi", "555-0422", "victor@amadi.example", 8),
    ("Helen Brandt", "555-0435", "helen@brandt.example", 12),
    ("Raj Malhotra", "555-0449", "raj@malhotra.example", 11),
    ("Peter Kowal", "555-0463", "peter@kowal.example", 9),
    ("Moira Flynn", "555-0478", "moira@flynn.example", 12),
)
REPAIRS = rows(
    "job address problem contractor cost_gbp status",
    (301, "14 Alder Road", "Boiler not firing", "Heatwise", 340, "done"),
    (302, "8 Mill Lane", "Leaking kitchen tap", "Drip Stop", 85, "done"),
    (303, "19 Quay Side", "Broken window", "Clearview", 210, "open"),
    (304, "33 Birch Close", "Roof tiles missing", "Topline", 760, "open"),
    (305, "14 Alder Road", "Blocked drain", "Drip Stop", 130, "done"),
    (306, "72 Station Road", "Cold radiators", "Heatwise", 175, "open"),
    (307, "27 Canal Street", "Front door lock", "Keyline", 95, "done"),
)
HANDBOOK = [
    "Pets: cats and dogs need the landlord's written consent, and add £30 a month to the rent.",
    "Smoking is not allowed in any of our properties.",
    "Notice: a tenant must give 60 days' notice in writing before moving out.",
    "Visits and inspections: give the tenant at least 48 hours' notice before entering.",
    "Repairs: any repair costing over £250 needs the landlord's approval.",
    "Lost keys: a replacement key costs the tenant £18.",
    "Emergencies: the out-of-hours emergency number is 555-0300.",
    "Deposits are returned within 10 days of the check-out.",
]
DATABASE = database(properties=PROPERTIES, repairs=REPAIRS)

properties = table_tool(DATABASE, "properties", columns=list(PROPERTIES[0]))
repairs = table_tool(DATABASE, "repairs", columns=list(REPAIRS[0]))


@tool(effect="read")
def find_tenant(query: str) -> list[Row]:
    """Find a tenant by name or address: contact details, end of lease and arrears."""
    living_there = [row for row in TENANTS if query.lower() in row["address"].lower()]
    return living_there or matching(TENANTS, "name", query, "tenant")


@tool(effect="read")
def find_landlord(name: str) -> list[Row]:
    """Get a landlord's contact details and the management fee that we charge them."""
    return matching(LANDLORDS, "name", name, "landlord")


@tool(effect="read")
def search_handbook(query: str) -> list[str]:
    """Search the agency's handbook of rules and procedures."""
    return best_passages(HANDBOOK, query)


@tool(effect="write")
def log_repair(address: str, problem: str) -> str:
    """Open a new repair job at a property."""
    place = matching(PROPERTIES, "address", address, "property")[0]
    return f"Job 308 opened at {place['address']}: {problem}"


@tool(effect="irreversible")
def send_email(to: str, subject: str, body: str) -> str:
    """Send an email to the given email address."""
    return f"Sent to {to}."


tools = [
    properties,
    repairs,
    find_tenant,
    find_landlord,
    search_handbook,
    log_repair,
    send_email,
    calculator,
]
