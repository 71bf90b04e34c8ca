"""A chat in which each turn makes one call, and answers with a figure from its result.

    python chat.py MODEL TURN LAST_RUN warm|cold

As a program it takes one turn, and prints the new run's id and the turn's CPU seconds. With `warm`,
it first takes a turn of an unrelated chat, so that imports on first use do not hide the growth.
"""

import asyncio
import sys
import time
from typing import Any

from handrail import Agent, Run, tool


@tool(effect="read")
def get_balance(client: int) -> dict[str, int]:
    """Look up a client's balance."""
    return {"balance": 5000 + 13 * client}


def script(number: int) -> tuple[str, list[Any]]:
    """Return the prompt of a turn, and the model's replies to it."""
    answer = f"The balance is {get_balance(number)['balance']}."
    return f"What does client {number} owe?", [[("get_balance", {"client": number})], answer]


def agent(model: str) -> Agent:
    return Agent(model, [get_balance], name="accounts")


async def turn(agent: Agent, number: int, last: Run | str | None) -> tuple[Run, float]:
    """Return the turn's run and its CPU seconds, which include tracing the answer's figure."""
    prompt, (_, answer) = script(number)
    began = time.process_time()
    run = await agent.arun(prompt, continuing=last)
    sources = [figure.tool for figure in run.sources]
    cpu = time.process_time() - began
    assert (run.text, sources) == (answer, ["get_balance"]), (run.error, run.text, sources)
    return run, cpu


async def main(model: str, number: str, last: str, mode: str) -> None:
    accounts = agent(model)
    if mode == "warm":
        await turn(accounts, 0, None)
    run, cpu = await turn(accounts, int(number), last)
    print(run.id, cpu)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
