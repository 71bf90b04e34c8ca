"""One tenant's runs in every state, for others to try to reach."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass

from handrail import Agent, Deferred, Grant, Journal, Principal, deny, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Reply, ToolResult
from handrail.models import Model
from handrail.testing import call

ROLES = ("ask", "approve", "audit", "complete")
SECRET = "acmes-secret"


def ann(tenant):
    return Principal("ann", ROLES, tenant)


@tool(effect="irreversible")
def refund(order: str) -> str:
    """Refund an order."""
    return f"Refunded {order}."


@tool(effect="write")
def crash(order: str) -> str:
    """Lose the outcome."""
    raise OSError(order)


@tool(effect="write")
def export(order: str) -> Deferred:
    """End later."""
    return Deferred("job")


@tool(effect="read")
def look(order: str) -> str:
    """Look an order up."""
    return f"Found {order}, for €30."


@tool(effect="irreversible", targets=["order"])
def send(order: str) -> str:
    """Send an order."""
    return f"Sent {order}."


class Obedient(Model):
    """Takes a prompt as a tool's name and its argument."""

    name = "obedient"

    async def reply(self, request, on_text=None):
        if isinstance(last := request.messages[-1], ToolResult):
            return Reply("It is €30." if last.name == "look" else "Done.")
        name, _, order = last.text.partition(" ")
        if name == "fail":
            raise ModelError("It is down.")
        return Reply(calls=(call(name, order=order),)) if order else Reply("Hello.")


TOOLS = [refund, crash, export, look, send]
agent = Agent(Obedient(), TOOLS, journal=":memory:")
stricter = Agent(Obedient(), TOOLS, rules=[deny(look)], journal=":memory:")


@dataclass
class Acme:
    """What acme's ann has in a journal. Each id is under the state of its run."""

    path: str
    runs: dict[str, str]
    token: str

    @classmethod
    def fill(cls, path):
        journal = Journal(path)
        own, done = agent.using(journal=journal), ("done", "erased", "altered")
        verbs = dict.fromkeys(done, "look") | {"waiting": "refund", "unknown": "crash"}
        runs = {
            state: own.run(f"{verb} {SECRET}", principal=ann("acme")).id
            for state, verb in (verbs | {"failed": "fail", "deferred": "export"}).items()
        }
        asked = own.run(f"send {SECRET}", principal=ann("acme")).pending[0]
        runs["granted"] = own.resume(own.approve(asked, by=ann("acme"), grant=Grant())).id
        journal.erase(run_id=runs["erased"], by="dpo")
        token = journal.tokens.create(ann("acme"))
        journal.close()
        return cls(str(path), runs, token)

    def alter(self):
        edit = "UPDATE handrail_events SET body = '{}' WHERE run_id = ? AND seq = 2"
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(edit, [self.runs["altered"]])

    @property
    def calls(self):
        return [f"{run_id}-1" for run_id in self.runs.values()]

    def rows(self):
        """Every row in the database that names the tenant or one of these runs."""
        with closing(sqlite3.connect(self.path)) as database:
            lines = list(database.iterdump())
        return {x for x in lines if any(word in x for word in ("'acme'", *self.runs.values()))}

    def steady(self, text):
        """`text` without the journal's name, the times, and the ids and tokens that are new."""
        text = re.sub(r"\b(full|empty|sound)\.db", "journal.db", text)
        varying = r"hr_[\w-]+|\b[0-9a-f]{16,}\b|\d{4}-\d\d-\d\d[T ][\d:.+]+|\d\d:\d\d:\d\d|\d+ ms"
        return re.sub(varying, lambda x: x[0] if x[0] in self.runs.values() else "~", text)
