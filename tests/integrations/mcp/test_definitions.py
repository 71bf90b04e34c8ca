"""Odd entries and odd pages in a server's lists."""

import asyncio
import json
from pathlib import Path

import mcp_types as types
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp_types.methods import validate_server_result

from handrail.core.errors import UsageError
from handrail.integrations.mcp import definitions
from handrail.integrations.mcp.tools import mcp_name
from handrail.tools.arguments import InvalidArguments
from tests.support.mcp_peers import Plain, through
from tests.support.processes import handrail


def taking(schema):
    return {"inputSchema": {"type": "object", "properties": {"q": schema}}}


ACCEPTED = {
    "empty": {"inputSchema": {}},
    "null": {"inputSchema": None},
    "php": {"inputSchema": {"type": "object", "properties": []}},
    "go": {"inputSchema": {"type": "object", "properties": None, "required": None}},
    "nullable": {"inputSchema": {"type": ["object", "null"]}},
    "tuple": taking({"type": "array", "items": [{"type": "integer"}]}),
    "draft4": taking({"minimum": 0, "exclusiveMinimum": True}),
    "loop": {"inputSchema": {"$ref": "#"}},
    "hints": {"annotations": {"readOnlyHint": "perhaps"}},
    "notes": {"annotations": [1], "description": {"en": "Do."}, "icons": 3, "title": "\ud800"},
    "output": {"outputSchema": "text"},
    "rows": {"outputSchema": {"type": "array"}},
    "a name, é": {},
    "final_answer": {},
}
SKIPPED = {
    "text": ({"inputSchema": "{}"}, "does not describe an object"),
    "array": ({"inputSchema": {"type": "array"}}, "does not describe an object"),
    "required": ({"inputSchema": {"required": True}}, "invalid properties or required"),
    "short": (taking("string"), "invalid properties or required"),
    "str": (taking({"type": "str"}), "invalid at properties/q/type"),
    "remote": (taking({"$ref": "http://127.0.0.1:9/q.json"}), "q.json"),
    "dangling": (taking({"$ref": "#/$defs/q"}), "does not exist"),
    "pattern": (taking({"pattern": "("}), "the pattern '(' cannot be read"),
    "nan": (taking({"maximum": float("nan")}), "not valid JSON"),
    "surrogate": (taking({"description": "\ud800"}), "not valid JSON"),
    "deep": (taking(json.loads('{"not":' * 300 + "{}" + "}" * 300)), "too deep"),
}


@pytest.fixture
def odd():
    plain = Plain(find={}, **ACCEPTED, **{name: x for name, (x, _) in SKIPPED.items()})
    find, *others = json.loads(Path("plain.json").read_text())
    twins = [{"name": "twin", "description": x} for x in "ab"]
    plain.list(None, "x", {}, {"name": 3}, {"name": ""}, find, *twins, *others, find)
    return plain


def test_an_odd_tool_is_accepted_or_skipped_by_itself(odd, connect, caplog):
    server = connect(odd, prefix="")
    tools = {each.name: each for each in server.tools(["*"])}
    assert list(tools) == list(map(mcp_name, ["find", *ACCEPTED]))
    assert not any(each.is_withheld for each in tools.values())
    assert tools["loop"].validate("{}") == "{}"
    for name, arguments in (("tuple", '{"q": ["a"]}'), ("draft4", '{"q": 0}')):
        with pytest.raises(InvalidArguments):
            tools[name].validate(arguments)
    assert "no usable name" in caplog.text
    for name, (_, why) in (SKIPPED | {"twin": (None, "several different tools")}).items():
        with pytest.raises(UsageError, match=f"tool {name} of the MCP server plain") as raised:
            server.tools(["find", name])
        assert why in str(raised.value) and str(raised.value) in caplog.text
        assert name not in server.pins.read()


def test_a_tool_that_turns_odd_is_withheld_and_one_that_is_mended_loads(connect):
    plain = Plain(one={}, two=taking({"type": "str"}))
    (one,) = (server := connect(plain)).tools(["*"])
    plain.offer(one=taking({"type": "str"}), two={})
    assert [each.is_withheld for each in server.tools(["one", "two"])] == [True, False]
    assert one.is_withheld


def test_the_commands_report_a_skipped_tool(odd):
    reviewed = handrail("mcp", "review", "--accept", "find", "--", *odd.command)
    assert "find: reviewed" in reviewed.stdout and "The tool array of" in reviewed.stderr
    assert "find" in handrail("mcp", "review", "--", *odd.command).stdout
    linted = handrail("lint", "--mcp", " ".join(odd.command), status=1)
    assert "The tool array of" in linted.stderr

    async def use():
        async with through("proxy", "--", *odd.command) as client:
            return (await client.list_tools()).tools

    assert len(asyncio.run(use())) == 1 + len(ACCEPTED)


KEYS = ["name", "inputSchema", "outputSchema", "annotations", "type", "properties", "required"]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "a", "object", "\ud800", float("inf")]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)
ENTRIES = st.fixed_dictionaries({"name": st.just("a")}, optional=dict.fromkeys(KEYS[1:4], VALUES))


@given(st.lists(ENTRIES | VALUES, max_size=3))
def test_the_sdk_takes_every_screened_page(entries):
    text = definitions.screened(json.dumps({"result": {"tools": entries}}))
    validate_server_result("tools/list", "2025-11-25", json.loads(text)["result"])
    page = types.ListToolsResult.model_validate(json.loads(text)["result"])
    read = definitions.on_page(page)
    assert len(read) == len(entries)
    for definition in definitions.usable(read)[0].values():
        definitions.output_for_clients(definition)


PAGES = {
    "a real cursor": {"start": ["ab", ""], "": ["c", "2"], "2": ["d", None]},
    "an empty page": {"start": ["ab", ""], "": ["", "2"], "2": ["cd", None]},
    "ignored": {"start": ["abcd", ""], "": ["abcd", ""]},
    "ends and starts again": {"start": ["ab", "2"], "2": ["cd", ""], "": ["ab", "3"]},
    "refused": {"start": ["abcd", ""]},
    "nothing more": {"start": ["abcd", ""], "": ["", ""]},
}


def test_an_empty_cursor_in_every_list():
    plain = Plain()

    def serve(pages):
        Path("plain.pages").write_text(json.dumps(pages))

    async def use():
        serve(PAGES["a real cursor"])
        async with through("proxy", "--", *plain.command, cache=None) as client:
            for pages in PAGES.values():
                serve(pages)
                for kind in ("tools", "resources", "resource_templates", "prompts"):
                    found = getattr(await getattr(client, f"list_{kind}")(), kind)
                    assert [each.name for each in found] == list("abcd")

    asyncio.run(use())


def test_pages_that_go_round_are_an_error(connect):
    Path("plain.pages").write_text(json.dumps({"start": ["a", "2"], "2": ["b", "2"]}))
    with pytest.raises(UsageError, match="pages never end"):
        connect(Plain()).definitions()


def test_an_odd_resource_or_prompt_is_left_out():
    entries = [None, {"name": 1}, {"name": "a", "uri": "a://a", "description": []}]
    for field in ("resources", "prompts"):
        page = json.loads(definitions.screened(json.dumps({"result": {field: entries}})))
        assert [each["name"] for each in page["result"][field]] == ["a"]
