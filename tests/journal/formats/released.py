"""The program that wrote the `*-waiting` journals, each with the release that its name gives.

The tests go on with its runs under the same tools and rules, so its definitions must not change.
"""

import sys
from datetime import timedelta
from decimal import Decimal

from handrail import Agent, Principal, allow, tool
from handrail.policy import approvers, budget
from handrail.testing import ScriptedModel, call

ANN, FAY = Principal("ann"), Principal("fay", roles=["approve", "finance"])
paid = []


@tool(effect="irreversible", preview=lambda client, amount: f"{client} gets {amount}.")
def refund(client: str, amount: Decimal) -> str:
    """Refund a client."""
    paid.append((client, amount))
    return "Paid."


RULES = [
    allow(refund, when=lambda amount: amount <= 100),
    approvers(refund, by="finance"),
    budget(refund, 1000, of="amount", per=timedelta(days=1)),
]


def agent(*steps, journal=None):
    return Agent(ScriptedModel(*steps), [refund], rules=RULES, journal=journal)


if __name__ == "__main__":
    amounts = {"Spent": 100, "Waiting": 300, "Edited": 900}
    for client, amount in amounts.items():
        writer = agent(call("refund", client=client, amount=amount), "Done.", journal=sys.argv[1])
        run = writer.run(client, principal=ANN)
    writer.approve(run.pending[0].id, by=FAY, arguments={"amount": 200})
