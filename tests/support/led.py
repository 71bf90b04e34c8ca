"""The protocol of the embedded model, with the model's own words scripted."""

import json
import re

from handrail import Agent, ToolError, tool
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.models.local.odds import Token
from handrail.models.local.protocol import Responder
from handrail.models.local.turn import Turn
from handrail.text.local_notices import TAGGED
from handrail.toolbox import calculator


@tool(effect="read")
def find_boat(name: str, harbour: str = "") -> list[dict]:
    """Find a boat's length and registration."""
    boats = [("Petrel", 14, "RG-2207"), ("Blue Gull", 9, "RG-3110"), ("Grey Gull", 11, "RG-4512")]
    if found := [boat for boat in boats if name in boat[0]]:
        return [dict(zip(("name", "length", "registration"), b, strict=True)) for b in found]
    raise ToolError("There is no such boat.")


@tool(effect="read")
def get_inspection(registration: str) -> str:
    """The date of the last inspection."""
    return "2030-04-02"


@tool(effect="write")
def reserve_berth(boat: str) -> str:
    """Reserve a berth."""
    return "B-17"


class Led(Model):
    """`fits` gives the odds of a yes by a word of the tool's description, and `general` those of
    small talk. `doubts` gives the odds of a word in a call: the rest goes to a word of no use."""

    invents = True

    def __init__(self, texts, fits=None, general=0.1, doubts=None, form=TAGGED):
        self.texts, self.prompts, self.form = list(texts), [], form
        self.fits, self.general, self.doubts = fits or {}, general, doubts or {}

    async def reply(self, request, on_text=None):
        return await Responder(Turn(request, self.form), self.generate, None).reply()

    async def generate(self, prompt):
        if prompt.purpose == "kind":
            return opinion(self.general, "general", "lookup")
        if prompt.purpose == "fit":
            described = prompt.chat[-1]["content"].splitlines()[-2]
            fit = next((x for word, x in self.fits.items() if word in described), 0.3)
            return opinion(fit, "yes", "no")
        self.prompts.append(prompt)
        text = self.texts.pop(0)
        odds = [(x, self.doubts.get(x, 1)) for x in re.findall(r"\w+|\W", text)]
        return Reply(text), [Token(x, {x: sure, "zzz": 1 - sure}) for x, sure in odds]


def opinion(odds, word, other):
    said = word if odds >= 0.5 else other
    return Reply(said), [Token(said, {word: odds, other: 1 - odds})]


def calls(*pairs):
    return f"<tool_call>{json.dumps([{'name': n, 'arguments': a} for n, a in pairs])}</tool_call>"


def boat(name, **more):
    return "find_boat", {"name": name, **more}


def led(question, *texts, tools=(find_boat, get_inspection, reserve_berth, calculator), **odds):
    model = Led(texts, **odds)
    run = Agent(model, tools).run(question)
    assert (run.status, model.texts) == ("done", []), run.error
    return run, model.prompts


def made(run):
    return [(each.name, *each.arguments.values()) for each in run.calls]
