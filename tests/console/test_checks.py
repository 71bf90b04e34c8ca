"""The checklist and the checker over HTTP, beside what the command line says."""

import json

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner

from handrail import Agent, tool
from handrail.checks.safety import check_agent
from handrail.checks.transcript import check_transcript, repaired
from handrail.cli.checks import check
from handrail.core.errors import UsageError
from handrail.testing import ScriptedModel
from handrail.tools.data_files import parse_data

ASKED = {"role": "user", "content": "What is left?"}
USE = {"type": "tool_use", "id": "a", "name": "stock", "input": {}}
CALL = {"id": "a", "type": "function", "function": {"name": "stock", "arguments": "{"}}
REPLY = {"role": "assistant", "content": None, "tool_calls": [CALL]}
MESSAGES = [ASKED, {"role": "assistant", "content": [USE]}]
ANTHROPIC = MESSAGES[1] | {"type": "message", "stop_reason": "tool_use"}
CHAT = {"object": "chat.completion", "choices": [{"message": REPLY}]}
ITEM = {"type": "function_call", "call_id": "a", "name": "stock", "arguments": "{}"}
PRETTY, LINES = json.dumps(MESSAGES, indent=2), "\n".join(map(json.dumps, MESSAGES))
MISSING = [("missing-result", "messages[1]")]


def lines(*values):
    return "\n".join(map(json.dumps, values))


FORMS = {
    "lines": (LINES, MISSING),
    "lines from Windows": ("\ufeff" + LINES.replace("\n", "\r\n\r\n"), MISSING),
    "a list without its brackets": (PRETTY[1:-1], MISSING),
    "comments and a last comma": (f"// Monday\n{PRETTY[:-1]},]", MISSING),
    "copied from a web page": (PRETTY.replace("  ", "\xa0\xa0"), MISSING),
    "printed by Python": (repr(MESSAGES), MISSING),
    "fenced": (f"```json\n{PRETTY}\n```", MISSING),
    "fenced among words": (f"It's this:\n\n~~~jsonl\n{LINES}\n~~~\nWhy?", MISSING),
    "fenced on one line": (f"```{json.dumps(MESSAGES)}```", MISSING),
    "a fence left open": (f"```\n{LINES}", MISSING),
    "fenced YAML that holds a fence": (
        f"```yaml\n- role: user\n  content: |\n    ```\n    ```\n- {lines(MESSAGES[1])}\n```",
        MISSING,
    ),
    "one message": (lines(ASKED), []),
    "one block": (
        lines(USE),
        [("dropped-history", "messages[0]"), ("missing-result", "messages[0]")],
    ),
    "Anthropic's response": (lines(ANTHROPIC), []),
    "a response kept as history": (lines(ASKED, ANTHROPIC), MISSING),
    "a completion": (lines(CHAT), [("invalid-arguments", "messages[0]")]),
    "a response with items": (lines({"output": [ITEM, ITEM]}), [("duplicate-id", "messages[1]")]),
    "a request and its response": (
        lines({"messages": [ASKED], "tools": []}, ANTHROPIC),
        [("unknown-tool", "messages[1]")],
    ),
    "a conversation on each line": (
        lines({"messages": [ASKED]}, {"messages": MESSAGES}),
        [("missing-result", "conversations[1].messages[1]")],
    ),
}


def test_the_console_and_the_command_line_read_what_people_paste_alike(console, tmp_path):
    client, file = console().client(), tmp_path / "pasted.txt"
    for form, (text, expected) in FORMS.items():
        file.write_bytes(text.encode())
        checked = client.post("/api/check", json={"text": text}).json()
        printed = json.loads(CliRunner().invoke(check, [str(file), "--json"]).stdout)
        assert checked["kind"] == "transcript", form
        for each in (checked, printed):
            assert [(x["name"], x["place"]) for x in each["findings"]] == expected, form


def test_definitions_are_read_in_the_same_forms(console):
    client = console().client()
    one, two = ({"name": x, "parameters": {}, "output": []} for x in ("get_data", "do_stuff"))
    for text in (lines(one, two), f"```json\n{json.dumps([one, two])}\n```"):
        checked = client.post("/api/check", json={"text": text}).json()
        assert checked["kind"] == "definitions"
        assert {each["place"] for each in checked["findings"]} == {"get_data", "do_stuff"}


def test_what_cannot_be_read_is_refused_with_its_cause_and_line(console):
    client = console().client()
    for text, said in (
        (f"{LINES}\n{{oops}}", "line 3 is not valid JSON"),
        (f'{LINES}\n{{"role": "user"\n{LINES}', "in the value that begins on line 3"),
        (f'{LINES}\n{{"role": "user", "role": "tool"}}', "line 3, the key 'role' is given twice"),
        (f"Look:\n\n```json\n{LINES}\n[1,\n```", "line 6 is not valid JSON (the text ends too"),
        ("Look:\n```yaml\na: b\nc: d: e\n```", "line 4 is not valid YAML"),
        (f"```\n{LINES}\n```\n```\n{LINES}\n```", "line 5 begins a second code block"),
        ("```json\n```", "it is empty"),
        ("Why does it fail?", "neither tool definitions nor messages"),
        (lines({"choices": [{"delta": {}}]}), "stream's chunks"),
        (lines({"choices": [{"message": REPLY}] * 2}), "2 choices"),
    ):
        response = client.post("/api/check", json={"text": text})
        assert response.status_code == 422 and said in response.json()["detail"], text


def test_a_repair_gives_a_list_for_one_message_and_refuses_a_response():
    assert check_transcript(repaired(parse_data(lines(MESSAGES[1])))) == []
    with pytest.raises(UsageError, match="not a provider's response"):
        repaired(CHAT)


def test_the_page_and_the_api_show_every_finding_of_the_command_line(console):
    @tool(effect="read", trusted=True)
    def fetch_page(url: str) -> str:
        """Fetch a page."""

    agent = Agent(ScriptedModel(), [fetch_page])
    client, expected = console(agent).client(), check_agent(agent).findings
    assert {each.code for each in expected} >= {"S502", "S601", "S602"}
    assert client.get("/api/safety").json()["findings"] == [vars(each) for each in expected]
    card = BeautifulSoup(client.get("/tools").text, "html.parser").select_one("#checklist")
    shown = [each.text for each in card.select(".findings span.quiet")]
    assert shown == [each.code for each in expected]
    assert "trusted=True" in [each.text for each in card.select("code")] and "`" not in card.text


def test_text_between_backticks_stays_text(console):
    result = {"role": "tool", "tool_call_id": "`<img src=x>`", "content": "x"}
    page = console().client().post("/tools/check", json={"text": lines(result)}).text
    assert "<code>&lt;img src=x&gt;</code>" in page and "<img" not in page
