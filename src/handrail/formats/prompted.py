"""Tools described in the prompt, for models that have no native ones."""

import re
from string import Template
from typing import Any

from handrail.core.messages import Message, Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.core.values import Schema, ToolSpec
from handrail.formats.memo import Memo
from handrail.formats.wire import replayable
from handrail.text import exact_json, notices
from handrail.text.notices import Wording
from handrail.text.references import resolved

# Markers that chat templates use for roles and turns. A server reads them as such wherever they
# stand, so a result could otherwise speak as the system or the user.
_MARKER = re.compile(
    r"<(?=[|｜])"
    r"|<(?=/?(?:s|bos|eos|think|tool_call|tool_response|start_of_turn|end_of_turn|<SYS>)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)
_BOUNDS = ("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


class Encoder:
    """Rewrites a request so that it has no tools, and only plain messages."""

    def __init__(self, wording: Wording) -> None:
        self._template = Template(wording.system)
        self._tools = Memo[ToolSpec, str](lambda spec: defused(_described(spec, wording)))
        self._messages = Memo[Message, Message](lambda message: _plain(message, wording))

    def encode(self, request: Request) -> Request:
        system = [request.instructions]
        if listing := "\n\n".join(self._tools.map(request.tools)):
            system.append(self._template.safe_substitute(tools=listing))
        messages = tuple(self._messages.map(request.messages))
        return Request("\n\n".join(filter(None, system)), messages)


def defused(text: str) -> str:
    return _MARKER.sub(r"\g<0> ", text)


def _plain(message: Message, wording: Wording) -> Message:
    if isinstance(message, UserMessage):
        return UserMessage(defused(message.text), attachments=message.attachments)
    if isinstance(message, ToolResult):
        label = f"{wording.error}: " if message.is_error else ""
        files = [notices.unseen_file(file.name) for file in message.attachments]
        result = "\n".join([label + message.text, *files])
        text = Template(wording.result).safe_substitute(name=message.name, result=result)
        return UserMessage(defused(text))
    return Reply(defused("\n".join(filter(None, [message.text, *map(_written, message.calls)]))))


def _written(call: ToolCall) -> str:
    name = exact_json.dumps(call.name)
    return f'{{"tool_call": {{"name": {name}, "arguments": {replayable(call)}}}}}'


def _described(spec: ToolSpec, wording: Wording) -> str:
    schema = resolved(spec.input_schema, spec.input_schema)
    lines = [f"{spec.name}: {' '.join(spec.description.split())}"]
    for name, part in schema.get("properties", {}).items():
        notes = [outline(part, spec.input_schema)]
        notes += [] if name in schema.get("required", ()) else [wording.optional]
        description = resolved(part, spec.input_schema).get("description")
        lines.append(f"- {name} ({', '.join(notes)})" + (f": {description}" if description else ""))
    if any(key in schema for key in ("anyOf", "oneOf", "allOf")):
        lines.append(f"- {outline(schema, spec.input_schema)}")
    if spec.output_schema:
        lines.append(f"{wording.returns}: {outline(spec.output_schema, spec.output_schema)}")
    return "\n".join(lines)


def outline(schema: Any, root: Schema, depth: int = 0) -> str:
    """A type in a few words. A schema in full costs a small model seconds to read."""
    schema = resolved(schema, root)
    if "enum" in schema or "const" in schema:
        return " | ".join(map(exact_json.dumps, schema.get("enum", [schema.get("const")])))
    if depth < 6:
        for key, joint in (("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")):
            if key in schema:
                return joint.join(outline(part, root, depth + 1) for part in schema[key])
        if schema.get("properties"):
            required = schema.get("required", ())
            fields = (
                f"{name}{'' if name in required else '?'}: {outline(part, root, depth + 1)}"
                + (f" ({about})" if (about := resolved(part, root).get("description")) else "")
                for name, part in schema["properties"].items()
            )
            return "{" + ", ".join(fields) + "}"
        if schema.get("items"):
            return f"[{outline(schema['items'], root, depth + 1)}]"
    named = schema.get("type", "any")
    kind = named if isinstance(named, str) else " | ".join(named)
    return " ".join([kind, *(f"{key}={schema[key]}" for key in _BOUNDS if key in schema)])
