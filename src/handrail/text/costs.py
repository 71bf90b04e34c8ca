"""A cost in US dollars, as people read it."""

from decimal import Decimal


def readable(cost: Decimal | None) -> str:
    """Cents from a dollar up, and three significant digits below, so nothing looks free."""
    if cost is None:
        return "unknown"
    places = 2 if cost >= 1 or not cost else 2 - cost.adjusted()
    whole, _, fraction = f"{cost:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
