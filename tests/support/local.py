"""The protocol of the embedded model, with the model's own words scripted."""

import json

from handrail import Agent, ToolError, tool
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.models.local.protocol import Responder
from handrail.models.local.turn import Turn
from handrail.toolbox import calculator

SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@tool(effect="read", trusted=True)
def find_boat(name: str, harbour: str = "") -> dict:
    """Find a boat's length and registration."""
    if name == "Kraken":
        raise ToolError("The register is down.")
    if name != "Petrel":
        raise ToolError(f"There is no boat {name}.")
    return {"name": name, "length": 14, "registration": "RG-2207", "faults": []}


@tool(effect="read")
def search_log(query: str) -> dict:
    """Search the log."""
    return {"results": [], "note": "No entry."}


@tool(effect="write")
def reserve_berth(registration: str, note: str = "", urgent: bool = False) -> str:
    """Reserve a berth."""
    return "B-17"


@tool(effect="write")
def send_mail(to: str, body: str) -> str:
    """Send a mail."""
    return "Sent."


TOOLS = [find_boat, search_log, reserve_berth, send_mail, calculator]


class Led(Model):
    invents = True

    def __init__(self, *texts, language=None):
        self.texts, self.prompts, self.language = list(texts), [], language

    async def reply(self, request, on_text=None):
        return await Responder(Turn(request), self.generate, self.language).reply()

    async def generate(self, prompt):
        self.prompts.append(prompt)
        text = self.texts.pop(0)
        is_step = text.startswith(("Call", "Answer", "Ask", "Done", "Cannot"))
        for line in text.split("\n") if is_step else ():
            assert '"' + line.partition("{")[0].partition(":")[0] in prompt.grammar
            assert not line.startswith("Call") or line.partition("{")[0] in prompt.grammar
        return Reply(" so.\n" * (is_step and not prompt.begun.endswith("\n")) + text)


def reading(kind="question", meaning="...", language="English"):
    return f" {language}\nMeaning: {meaning}\nKind: {kind}\n"


def ordering(*names):
    return reading("change"), f" this.\nTool: {', '.join(names) or 'none'}"


def call(tool, /, **arguments):
    return f"Call: {tool} {json.dumps(arguments)}"


def answer(text="", language="English"):
    return f"Answer in {language}: {text}".rstrip()


def led(question, *texts, tools=TOOLS, **options):
    model = Led(*texts)
    run = Agent(model, tools).run(question, **options)
    assert model.texts == [], run.error
    return run, model.prompts
