"""Reading the step view through the HTTP API, and a model to watch it with."""

import asyncio
import threading

from handrail.testing import ScriptedModel


class Held(ScriptedModel):
    """Gives each reply of its script only once `turns` has been released for it."""

    def __init__(self, *steps):
        super().__init__(*steps)
        self.turns, self.asked = threading.Semaphore(0), 0

    async def reply(self, request, on_text=None):
        self.asked += 1
        while not self.turns.acquire(blocking=False):  # noqa: ASYNC110 (a thread releases it)
            await asyncio.sleep(0.01)
        return await super().reply(request, on_text)


def every_step(client, path, **query):
    """Each move, with its details."""
    first = client.get(f"{path}/steps/1", params=query).json()
    numbers = range(1, len(first["steps"]) + 1)
    views = [client.get(f"{path}/steps/{number}", params=query).json() for number in numbers]
    return list(zip(first["steps"], views, strict=True))


def requests(steps):
    return [view["json"] for step, view in steps if step["target"] == "model"]
