"""What rules that know the application add to a call, at the first turn and at turn 200.

Each turn looks five orders up and refunds them, one call to a reply. The same turns are timed with
and without the rules, in alternation. The rules' own work is timed inside them, and subtracted.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from handrail import Agent, Context, Principal, deny, tool
from handrail.core.messages import Reply, Request, UserMessage
from handrail.models import Model
from handrail.testing import call

ORDERS, SAMPLES = 5, 100
ANN = Principal("ann", tenant="acme", attributes={"customer": "c1"})
own_seconds = [0.0]


@tool(effect="read", trusted=True)
def get_order(order: int, context: Context) -> str:
    context.state["verified"] = True
    return "Paid."


@tool(effect="write", trusted=True)
def refund(customer: str, order: int) -> str:
    return "Refunded."


class Clerk(Model):
    name = "clerk"

    async def reply(self, request: Request, on_text: object = None) -> Reply:
        messages = request.messages[::-1]
        since = next(at for at, each in enumerate(messages) if isinstance(each, UserMessage))
        order, step = int(messages[since].text) * ORDERS + since // 4, since // 2
        if step == 2 * ORDERS:
            return Reply("Done.")
        is_refund = step % 2
        asked = call("refund", customer="c1", order=order) if is_refund else None
        return Reply(calls=(asked or call("get_order", order=order),))


def is_barred(order: int, context: Context) -> bool:
    began = time.perf_counter()
    is_again = bool(context.calls.done_or_pending(refund, order=order))
    own_seconds[0] += time.perf_counter() - began
    return is_again or not context.state["verified"]


async def is_barred_async(order: int, context: Context) -> bool:
    return is_barred(order, context)


COMPARISONS = {"customer": {"equals_principal": "customer"}, "order": {"after": "get_order"}}
RULES = {
    "none": [],
    "comparisons": [deny(refund, unless=COMPARISONS)],
    "async function": [deny(refund, when=is_barred_async)],
    "lambda": [deny(refund, unless=lambda context: context.state["verified"] and context.calls)],
    "function in a thread": [deny(refund, when=is_barred)],
}


async def measure(folder: Path, turn: int) -> None:
    agents, before = {}, {}
    for name, rules in RULES.items():
        journal = folder / f"{name} {turn}.db"
        agents[name] = Agent(Clerk(), [get_order, refund], rules=rules, journal=journal)
        before[name] = None
        for number in range(1, turn):
            run = await agents[name].arun(str(number), principal=ANN, continuing=before[name])
            before[name] = run
    seconds: dict[str, list[float]] = {name: [] for name in RULES}
    for _ in range(SAMPLES):
        for name, agent in agents.items():
            own_seconds[0], began = 0.0, time.perf_counter()
            run = await agent.arun(str(turn), principal=ANN, continuing=before[name])
            seconds[name].append(time.perf_counter() - began - own_seconds[0])
            assert run.status == "done" and not run.failures, run
    for name in list(RULES)[1:]:
        added = statistics.median(
            a - b for a, b in zip(seconds[name], seconds["none"], strict=True)
        )
        print(f"turn {turn:3}  {name:20} adds {added / ORDERS * 1000:.3f} ms to a refund")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for each in (1, 200):
            asyncio.run(measure(Path(temporary), each))
