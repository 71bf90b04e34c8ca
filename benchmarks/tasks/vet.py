"""A veterinary practice, with made-up data."""

from typing import Any

from handrail import ToolError, tool
from handrail.toolbox import calculator

PETS = {
    "biscuit": {"file": "PT-310", "species": "dog", "weight_kg": 23.5, "owner": "Nadia Osei"},
    "miso": {"file": "PT-472", "species": "cat", "weight_kg": 4.2, "owner": "Tom Lindgren"},
    "pepper": {"file": "PT-558", "species": "rabbit", "weight_kg": 1.8, "owner": "Ines Carvalho"},
    "rocco": {"file": "PT-691", "species": "dog", "weight_kg": 37, "owner": "Yusuf Demir"},
}
VACCINES = {"PT-310": "2026-04-17", "PT-472": "2025-11-02", "PT-691": "2026-08-23"}
PHONES = {"nadia osei": "555-0142", "tom lindgren": "555-0177", "ines carvalho": "555-0119"}
FEES = {"dental cleaning": 185, "x-ray": 96, "microchip": 42.5, "blood test": 68}


def found(table: dict[str, Any], key: str, what: str) -> Any:
    if key not in table:
        raise ToolError(f"There is no {what} {key}.")
    return table[key]


@tool(effect="read")
def find_pet(name: str) -> dict[str, Any]:
    """Find an animal's file number, species, weight and owner.

    Args:
        name: The animal's name.
    """
    return found(PETS, name.lower(), "animal named")


@tool(effect="read")
def get_last_vaccination(file: str) -> dict[str, Any]:
    """Get the date on which an animal was last vaccinated.

    Args:
        file: The animal's file number.
    """
    return {"last_vaccinated": found(VACCINES, file.upper(), "vaccination in file")}


@tool(effect="read")
def get_owner_phone(owner: str) -> dict[str, Any]:
    """Get the phone number of an animal's owner.

    Args:
        owner: The owner's full name.
    """
    return {"phone": found(PHONES, owner.lower(), "phone number for")}


@tool(effect="read")
def get_fee(treatment: str) -> dict[str, Any]:
    """Get the price of a treatment.

    Args:
        treatment: The treatment's name.
    """
    return {"fee": found(FEES, treatment.lower().rstrip("s"), "treatment"), "currency": "GBP"}


@tool(effect="write")
def book_visit(pet: str, day: str) -> str:
    """Book a visit for an animal.

    Args:
        pet: The animal's name.
        day: The day, as YYYY-MM-DD.
    """
    return "Booked."


TOOLS = [find_pet, get_last_vaccination, get_owner_phone, get_fee, book_visit, calculator]
