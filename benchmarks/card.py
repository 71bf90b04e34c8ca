"""The baseline: the embedded model under the prompt of its own model card, with no grammar."""

import json
import re
import threading
from pathlib import Path

from huggingface_hub import hf_hub_download

from handrail.core.messages import Message, Reply, Request, ToolCall, ToolResult
from handrail.models import LocalModel, Model
from handrail.models.base import OnText, Report
from handrail.models.local import DEFAULT_REPOSITORY
from handrail.support.threads import in_thread


class CardModel(Model):
    name = "card"

    def __init__(self, local: LocalModel) -> None:
        self._local = local
        card = Path(hf_hub_download(DEFAULT_REPOSITORY, "README.md")).read_text()
        (self._system,) = re.findall(r'system_prompt = Template\("""(.*?)"""\)', card, re.DOTALL)

    async def prepare(self, report: Report) -> None:
        await self._local.prepare(report)

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        tools = [
            {
                "type": "function",
                "function": {
                    "name": spec.name,
                    "description": spec.description,
                    "parameters": spec.input_schema,
                },
            }
            for spec in request.tools
        ]
        system = self._system.replace("{{ tools }}", json.dumps(tools))
        messages = [{"role": "system", "content": system}, *map(_written, request.messages)]
        body = {"messages": messages, "temperature": 0, "max_tokens": 512, "stream": True}
        engine = await self._local.engine()
        whole = await in_thread(lambda: engine.complete(body, lambda _: None, threading.Event()))
        text = whole["choices"][0]["message"]["content"] or ""
        try:
            asked = json.loads(re.findall(r"<tool_call>(.*?)</tool_call>", text, re.DOTALL)[0])
            calls = [ToolCall(each["name"], json.dumps(each["arguments"])) for each in asked]
        except (IndexError, KeyError, TypeError, ValueError):
            calls = []
        return Reply("" if calls else text, tuple(calls))


def _written(message: Message) -> dict[str, str]:
    if isinstance(message, ToolResult):  # the card does not say how to pass one
        return {"role": "user", "content": f"<tool_response>{message.text}</tool_response>"}
    if not isinstance(message, Reply):
        return {"role": "user", "content": message.text}
    calls = [{"name": call.name, "arguments": json.loads(call.arguments)} for call in message.calls]
    text = f"<tool_call>{json.dumps(calls)}</tool_call>" if calls else message.text
    return {"role": "assistant", "content": text}
