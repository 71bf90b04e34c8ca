"""A saved conversation with the tools that it was offered, as the checks read it."""

from typing import Any

from handrail.checks.documents import Conversation
from handrail.checks.findings import CheckRule, Finding
from handrail.checks.lint.definitions import definitions, entries
from handrail.core.errors import UsageError
from handrail.formats.transcript import Format, Part, mapping, parts

Fault = tuple[int, Finding]


class Transcript:
    def __init__(self, conversation: Conversation, tools: Any = None) -> None:
        self.request, self.key = conversation.request, conversation.key
        self.messages, self.answered = conversation.messages, conversation.answered
        self.parts = parts(self.messages)
        self.calls = [part for part in self.parts if part.kind == "call"]
        self.results = [part for part in self.parts if part.kind == "result"]
        self.format: Format = next((p.format for p in (*self.calls, *self.results)), "chat")
        if stranger := next((call for call in self.calls if call.format != self.format), None):
            raise UsageError(f"Message {stranger.at} has a call in another format than the first.")
        is_kept = any(map(self.request.get, ("previous_response_id", "conversation")))
        self.is_continued = is_kept or not self.answered
        """Whether the earlier part is elsewhere: the provider holds it, or this is one response."""
        offered = (self.request or conversation.response).get("tools") if tools is None else tools
        self.tools = {tool.name: tool for tool in definitions(offered)}
        named = (mapping(mapping(each).get("custom") or each) for each in entries(offered))
        self.names = {*self.tools, *(str(each["name"]) for each in named if "name" in each)}
        self.has_tools = offered is not None

    def fault(self, rule: CheckRule, part: Part, message: str = "", fix: str = "") -> Fault:
        return part.at, rule.at(f"{self.key}[{part.at}]", message, fix)
