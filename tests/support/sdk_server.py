"""A server on the official SDK, with what the conformance suite asks of one."""

import asyncio
import base64
import warnings

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

DATA = base64.b64encode(b"\x89PNG or RIFF").decode()
IMAGE = types.ImageContent(data=DATA, mime_type="image/png")
NOTE = types.TextResourceContents(uri="test://note", mime_type="text/plain", text="A note.")
EMBEDDED, SAID = types.EmbeddedResource(resource=NOTE), types.TextContent(text="Said.")
RESULTS = {
    "test_image_content": [IMAGE],
    "test_audio_content": [types.AudioContent(data=DATA, mime_type="audio/wav")],
    "test_embedded_resource": [EMBEDDED],
    "test_multiple_content_types": [SAID, IMAGE, EMBEDDED],
}
TEXT, CHOICES = {"type": "string"}, [{"const": f"value{n}", "title": f"No. {n}"} for n in (1, 2)]
LISTED = TEXT | {"enum": ["option1", "option2"]}
FORMS = {
    "test_elicitation": {"username": TEXT, "email": TEXT},
    "test_elicitation_sep1034_defaults": {
        "name": TEXT | {"default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": TEXT | {"enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
    "test_elicitation_sep1330_enums": {
        "untitledSingle": LISTED,
        "titledSingle": TEXT | {"oneOf": CHOICES},
        "legacyEnum": LISTED | {"enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": LISTED},
        "titledMulti": {"type": "array", "items": {"anyOf": CHOICES}},
    },
}
PLAIN = ["simple_text", "tool_with_logging", "error_handling", "tool_with_progress", "sampling"]
SCHEMAS = {name: {"type": "object"} for name in (*RESULTS, *FORMS, *(f"test_{x}" for x in PLAIN))}
SCHEMAS["json_schema_2020_12_tool"] = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"city": TEXT}}},
    "properties": {"address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


async def list_tools(*_):
    tools = [types.Tool(name=x, description="A test.", input_schema=y) for x, y in SCHEMAS.items()]
    return types.ListToolsResult(tools=tools)


def question(name):
    if name in FORMS:
        form = {"type": "object", "properties": FORMS[name]}
        return types.ElicitRequest(params={"message": "Who?", "requestedSchema": form})
    asked = {"messages": [{"role": "user", "content": SAID}], "maxTokens": 9}
    return types.CreateMessageRequest(params=asked)


async def call_tool(context, params):
    if params.input_responses:
        heard = params.input_responses["it"].model_dump_json(exclude_none=True)
        return types.CallToolResult(content=[types.TextContent(text=heard)])
    if params.name in (*FORMS, "test_sampling"):
        return types.InputRequiredResult(input_requests={"it": question(params.name)})
    for done in (0, 50, 100) if "_with_" in params.name else ():
        await context.session.report_progress(done, 100)
        with warnings.catch_warnings(action="ignore"):
            await context.session.send_log_message("info", f"At {done}.")
        await asyncio.sleep(0.02)
    content = RESULTS.get(params.name, [SAID])
    return types.CallToolResult(content=content, is_error="error" in params.name)


def server():
    return Server("sdk", on_list_tools=list_tools, on_call_tool=call_tool)


async def main(made):
    async with stdio_server() as streams:
        await made.run(*streams, made.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main(server()))
