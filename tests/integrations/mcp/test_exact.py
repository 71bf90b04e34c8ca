"""What is judged, sent and returned is what was written, on every wire."""

import json
from pathlib import Path

import pytest

from handrail import Journal
from handrail.core.messages import ToolCall
from handrail.gate import decisions
from handrail.integrations.mcp import exact
from tests.support.mcp_peers import GENERATIONS, Plain, does, verbatim

LONG, NEXT = "1.234567890123456789", "1.234567890123456788"
NUMBERS = [LONG, "10.50", "1E3", "1e-7", "-0.0", "123456789012345678901234567890"]
ECHO = {"inputSchema": {"type": "object"}} | does(
    result={"content": [], "structuredContent": {"n": [f"#{x}#" for x in NUMBERS]}}
)
APP = """
from decimal import Decimal
from handrail import Agent, allow, tool

@tool(effect="write")
def pay(amount: Decimal) -> str:
    return f'{{"paid": {amount}}}'

agent = Agent("local", [pay], rules=[allow(pay)])
"""
every_wire = pytest.mark.parametrize(
    "wire", [{"mode": x, "transport": y} for x in GENERATIONS for y in ("stdio", "http")], ids=str
)


@every_wire
def test_a_proxy_judges_and_passes_on_the_clients_own_text(wire):
    plain = Plain(pay=ECHO | {"inputSchema": {"type": "object", "properties": {"n": {}}}})
    Path("handrail.toml").write_text(f"""
        allow = [{{ tool = "pay" }}]
        deny = [{{ tool = "pay", when.n.equals = {NEXT} }}]
        mcp.a = {{ command = {json.dumps(plain.command)}, tools = ["pay"], prefix = "" }}
    """)
    written = f'{{"n":[{",".join(NUMBERS)}]}}'
    with verbatim("proxy", **wire) as call:
        assert written in call("pay", written)
        assert "not permitted" in call("pay", f'{{"n": {NEXT}}}')
        assert '"isError":false' in call("pay", f'{{"n": {LONG}}}')
        for refused, why in (
            ('{"n": 5, "n": 9000}', "n: is given more than once"),
            ('{"n": [{"a": 5, "\\u0061": 9000}]}', "n.0.a: is given more than once"),
            ('{"n": 5}, "arguments": {"n": 9000}', "arguments: is given more than once"),
            ('{"n": NaN}', "finite"),
            ('{"n": 1e999}', "finite"),
        ):
            assert why in call("pay", refused)
    first, second = (each["line"] for each in plain.heard())
    assert written in first and LONG in second and "exact" not in first
    assert [each.refusal for each in next(Journal().runs()).calls].count("invalid") == 5


@every_wire
def test_a_served_tool_gets_every_digit(wire):
    Path("app.py").write_text(APP)
    with verbatim("serve", "--agent", "app:agent", **wire) as call:
        assert f'"structuredContent":{{"paid":{LONG}}}' in call("pay", f'{{"amount": {LONG}}}')
        assert "more than once" in call("pay", '{"amount": 5, "amount": 9000}')
        if wire["transport"] == "http":
            assert "up to 4,194,304 bytes" in call("pay", f'{{"amount": "{"1" * 2**22}"}}')


def test_a_retry_joins_its_call_by_value_also_after_a_restart():
    plain = Plain(pay={"inputSchema": {"type": "object"}})
    proxy = "proxy", "--wait", "0", "--", *plain.command
    with verbatim(*proxy) as call:
        call("pay", f'{{"a": 10.5, "b": {LONG}}}')
    (first,) = decisions.inbox(Journal())
    decisions.approve(Journal(), first.id, by="bob")
    with verbatim(*proxy) as call:
        assert "pending" in call("pay", f'{{"a": 10.5, "b": {NEXT}}}')
        assert "more than once" in call("pay", f'{{"a": 1, "a": 10.5, "b": {LONG}}}')
        assert plain.heard() == []
        assert '"isError":false' in call("pay", f'{{"b": {LONG}0, "a": 10.50}}')
    (sent,) = plain.heard()
    assert f'{{"a":10.5,"b":{LONG}}}' in sent["line"]


def test_an_agents_tool_sends_and_returns_every_digit(connect, scripted):
    plain, written = Plain(look=ECHO), f'{{"n": [{", ".join(NUMBERS)}]}}'
    server = connect(plain, prefix="", env={"KEY": "hunter2hunter2"})
    agent = scripted(server.tools({"look": {"effect": "read"}}), ToolCall("look", written), "Hm.")
    assert agent.run("Go.").calls[0].result == written
    assert written.replace(" ", "") in plain.heard()[0]["line"]


@pytest.mark.parametrize(
    "message",
    [
        f'{{"result": {{"action": "accept", "content": {{"amount": {LONG}}}}}}}',
        f'{{"params": {{"inputResponses": {{"a": {{"content": {{"amount": {LONG}}}}}}}}}}}',
        f'{{"params": {{"level": "info", "data": [{LONG}]}}}}',
    ],
)
def test_answers_and_logs_survive_a_parser_of_floats(message):
    assert exact.for_wire(json.dumps(json.loads(exact.for_sdk(message)))) == message
