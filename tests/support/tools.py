"""Tools that many tests share."""

import time
from decimal import Decimal

from handrail import ToolError, tool


@tool(effect="read")
def weather(city: str) -> str:
    """Today's weather in a city."""
    if city == "Atlantis":
        raise ToolError("No such city.")
    return f"Sunny in {city}"


class Bank:
    def __init__(self):
        self.paid, self.notes = [], []

    @tool(effect="irreversible")
    def refund(self, client: str, amount: Decimal) -> str:
        """Refund a client."""
        self.paid.append((client, amount))
        return f"payment {len(self.paid)}"

    @tool(effect="write", targets=["client"], trusted=True)
    def add_note(self, client: str, text: str = "") -> str:
        """Add a note to a client's file."""
        self.notes.append((client, text))
        return "noted"


def statuses(run):
    return [call.status for call in run.calls]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
