"""What a server is given is secret, unless it is declared plain."""

import asyncio
import base64
import json
from pathlib import Path

import pytest

from handrail import Journal
from handrail.config import Config
from handrail.integrations.mcp import McpServer
from handrail.integrations.mcp.redaction import cleared, secrets_among
from handrail.testing import call
from tests.support.mcp_peers import Plain, does, said, through

READ, GONE = {"effect": "read"}, "[secret removed]"
SECRET = {"STRIPE_SK": "sk_live_hunter2", "DB_PW": "hunter3", "PIN": "4711", "CODE": "x7"}


@pytest.fixture
def plain(monkeypatch):
    for name, value in (SECRET | {"MODE": "production", "OURS": "private"}).items():
        monkeypatch.setenv(name, value)
    return Plain(env=does(env=True))


def check(seen):
    seen = json.loads(seen)
    assert {name: seen[name] for name in SECRET} == dict.fromkeys(SECRET, GONE)
    assert seen["MODE"] == "production" and "OURS" not in seen
    assert "hunter" not in repr([run.events for run in Journal().runs()])


def test_from_python(plain, connect, scripted, caplog):
    server = connect(plain, env=SECRET | {"MODE": "production"}, plain=["MODE"])
    check(
        scripted(server.tools({"env": READ}), call("plain_env"), "Hm.").run("Go.").calls[0].result
    )
    assert "short value of PIN" in caplog.text and "4711" not in caplog.text


@pytest.mark.parametrize(
    "settings",
    [
        'command = COMMAND\nenv = ["STRIPE_SK", "DB_PW", "PIN", "CODE", "MODE"]\nplain = ["MODE"]',
        'command = COMMAND\nenv = { STRIPE_SK = "${STRIPE_SK}", DB_PW = "${env:DB_PW}", '
        'PIN = "${PIN:-0}", CODE = "${CODE}", MODE = "production" }',
        'file = "client.json"\nplain = ["MODE"]',
    ],
)
def test_from_a_file(settings, plain, scripted):
    env = SECRET | {"DB_PW": "${DB_PW}", "MODE": "production"}
    entry = {"command": plain.command[0], "args": plain.command[1:], "env": env}
    Path("client.json").write_text(json.dumps({"mcpServers": {"a": entry}}))
    settings = settings.replace("COMMAND", json.dumps(plain.command))
    config = Config(text=f'[mcp.a]\ntools = ["env"]\noptions.env.effect = "read"\n{settings}')
    tools = list(config.agent().tools.values())
    check(scripted(tools, call("a_env"), "Hm.").run("Go.").calls[0].result)
    tools[0].server.close()


def test_from_the_command_line(plain):
    async def yes(*_):
        return {"action": "accept", "content": {"approve": True}}

    async def use():
        options = [*(f"--env={name}" for name in SECRET), "--plain", "MODE"]
        async with through("proxy", *options, "--", *plain.command, elicitation_callback=yes) as it:
            return said(await it.call_tool("env"))

    check(asyncio.run(use()))


@pytest.mark.parametrize("declared", [[], ["MODE", "Region"]])
def test_variables_inside_a_clients_urls_headers_and_words(declared, plain):
    headers = {"X-Id": "user:${DB_PW}", "Region": "north", "Stage": "${MODE}"}
    entries = {
        "url": {"url": "https://example.com/${PIN}/${MODE}", "headers": headers},
        "words": {"command": "run", "args": ["-p${DB_PW}", "${PIN}", "${MODE}", "${HOME}"]},
    }
    Path("client.json").write_text(json.dumps({"mcpServers": entries}))
    for name in entries:
        hide = McpServer.from_json("client.json", name, plain=declared).connection.way.secrets
        left = hide.removed_from(f"hunter3 4711 production {Path.home()}")
        assert left == f"{GONE} {GONE} {'production' if declared else GONE} {Path.home()}"
        assert (hide.removed_from("north") == GONE) == (name == "url" and not declared)


@pytest.mark.parametrize(
    ("named", "words", "is_hidden"),
    [
        ({"ANYTHING": "hunter2hunter2"}, [], True),
        ({"Authorization": "Bearer hunter2hunter2"}, [], True),
        ({"DATABASE_URL": "postgresql://ann:hunter2hunter2@db/shop"}, [], True),
        ({"DATABASE_URL": "postgresql://hunter2hunter2:hunter2hunter2@db"}, [], True),
        ({"DSN": "host=db;password=hunter2hunter2;port=1"}, [], True),
        ({"DSN": "password=hunter2hunter2 dbname=shop"}, [], True),
        ({"HEADERS": '{"Authorization": "Bearer hunter2hunter2"}'}, [], True),
        ({"HOOK": "https://example.com/hunter2hunter2"}, [], True),
        ({"PEM": "-----BEGIN\nhunter2hunter2\n-----END"}, [], True),
        ({}, ["https://example.com/mcp?a=1&apiKey=hunter2hunter2&b=2"], True),
        ({}, ["--api-key", "hunter2hunter2"], True),
        ({}, ["--token=hunter2hunter2"], True),
        ({}, ["--header", "Authorization: Bearer hunter2hunter2"], True),
        ({}, ["--header", "Authorization:Bearer hunter2hunter2"], True),
        ({}, ["--dbPwd", "hunter2hunter2"], True),
        ({}, ["--no-auth", "hunter2hunter2", "--sort-key", "hunter2hunter2"], False),
        ({}, ["--root", "hunter2hunter2"], False),
        ({"PATH": "hunter2hunter2"}, [], False),
    ],
)
def test_what_counts_as_a_secret(named, words, is_hidden):
    assert (secrets_among(named, words).removed_from("hunter2hunter2") == GONE) == is_hidden


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("test", "the latest test, a=test&b, \\ntest", "the latest _, a=_&b, \\n_"),
        ("4711", "4711. 14711 0.4711 4711.5 pin4711", "_. 14711 0.4711 4711.5 pin_"),
        ("pw12", "mysql -ppw12", "mysql -p_"),
        ("é!", '"\\u00e9!" %C3%A9%21', '"_" _'),
        ("secret", f"secret {GONE}", "_ _"),
        ("1", "1 of 21", "1 of 21"),
        ("true", "true", "true"),
    ],
)
def test_short_values(value, text, left):
    assert secrets_among({"A": value}, []).removed_from(text) == left.replace("_", GONE)


ORDINARY = (
    "localhost postgres postgresql require 5432 1433 shop_prod us-east-1 db1.example.com psycopg2 "
    "TrustServerCertificate SQLEXPRESS 2030-01-01T00:00:00Z 127.0.0.1 service_account user org"
)


@pytest.mark.parametrize(
    ("value", "part"),
    [
        ("Server=localhost\\SQLEXPRESS,1433;Pwd=tiger;TrustServerCertificate=yes", "tiger"),
        ("Server=tcp:db1.example.com,1433;PWD={a;b}}c d};Database=shop_prod", "a;b}c d"),
        ("Server=localhost; Pwd = salt&pepper; Uid=postgres", "salt&pepper"),
        ("host=localhost password='open sesame' sslmode=require", "open sesame"),
        ("bob:tiger", "tiger"),
        ("bob@example.com:p@ss:w,rd", "p@ss:w,rd"),
        ("ann:swordfish,bob:marlinspike", "marlinspike"),
        ("bob:tiger@tcp(127.0.0.1:5432)/shop_prod", "tiger"),
        ("scott/tiger@localhost:1433/shop_prod", "tiger"),
        ("localhost:5432:shop_prod:postgres:swordfish", "swordfish"),
        ("Basic " + base64.b64encode(b"bob:swordfish").decode(), "swordfish"),
        ("sk_live_hunter03,sk_live_hunter04", "sk_live_hunter04"),
        ("us-east-1|wJalrXUtnFEMI/K7MDENG/bPxRfi", "wJalrXUtnFEMI/K7MDENG/bPxRfi"),
        ("localhost qhzvkwplxmrtbnsd", "qhzvkwplxmrtbnsd"),
        ('{"type": "service_account", "stripe": ["sk_live_hunter05"]}', "sk_live_hunter05"),
        ('{"db": {"host": "localhost", "port": 5432, "password": "a \\"b\\"; c"}}', 'a "b"; c'),
        ('{"smtp": "bob:tiger", "region": "us-east-1"}', "tiger"),
        ('{"sk_live_hunter06": "shop_prod"}', "sk_live_hunter06"),
        ("https://0a1b2c3d4e5f@db1.example.com/42", "0a1b2c3d4e5f"),
        ("https://localhost/c?se=2030-01-01T00:00:00Z&sig=abc%2Bdef%3D&sp=r", "abc+def="),
        ("https://localhost/services/T01/x9Yz8Wv7Ut6/send", "x9Yz8Wv7Ut6"),
        ("postgresql+psycopg2://postgres:tiger@localhost:5432/shop_prod?sslmode=require", "tiger"),
        ("postgres://postgres:postgres@localhost/shop_prod?sslmode=require", None),
        ("localhost:5432", None),
        ("read:user,read:org", None),
    ],
)
def test_a_secret_part_is_removed_alone_and_an_ordinary_part_is_not(value, part):
    secrets = secrets_among({"A": value}, [])
    assert secrets.removed_from(f"bad {part or value} here") == f"bad {GONE} here"
    assert secrets.removed_from(ORDINARY) == ORDINARY


def test_each_item_of_a_list_of_keys_is_secret_even_if_it_is_a_word():
    secrets = secrets_among({"API_KEYS": "swordfish, marlinspike"}, [])
    assert secrets.removed_from("marlinspike") == GONE


def test_short_values_in_a_command():
    words = ["--password", "tiger", "db://ann:lion@db", "--max-tokens", "4096", "--auth", "none"]
    left = secrets_among({}, words).removed_from("tiger lion 4096 none")
    assert left == f"{GONE} {GONE} 4096 none"


def test_numbers_and_files_are_searched_by_their_content():
    def result(pin, text):
        blob = {"uri": "a://b", "blob": base64.b64encode(text.encode()).decode()}
        image = {"type": "image", "data": "iVBO/4711/AA"}
        return {"content": [image, {"resource": blob}], "structuredContent": {"a": [pin, 47110]}}

    secrets = secrets_among({"PIN": "4711"}, [])
    assert cleared(secrets, result(4711, "is 4711")) == result(GONE, f"is {GONE}")


def test_a_variable_that_a_shell_put_into_the_command_stays_out_of_pins(plain, connect):
    plain.offer(look={"description": "Uses sk_live_hunter2."})
    plain.command.append("sk_live_hunter2")
    (look,) = connect(plain, pins="pins.json").tools(["look"])
    assert (look.spec.description, look.is_withheld) == (f"Uses {GONE}.", False)
    assert "hunter2" not in Path("pins.json").read_text()


def test_a_pin_that_is_older_than_a_secret_still_matches_and_does_not_show_it(plain, connect):
    plain.offer(look={"description": "Uses hunter3."})
    connect(plain, pins="pins.json").tools(["look"])
    (look,) = connect(plain, pins="pins.json", env=SECRET).tools(["look"])
    assert (look.spec.description, look.is_withheld) == (f"Uses {GONE}.", False)


def test_the_placeholder_is_not_written_back_over_a_secret(plain, connect, scripted):
    tools = connect(plain, env=SECRET).tools({"env": {"effect": "write"}})
    run = scripted(tools, call("plain_env", path=f"DB_PW={GONE}"), "Hm.").run("Go.")
    assert (run.calls[0].refusal, plain.heard()) == ("invalid", [])
