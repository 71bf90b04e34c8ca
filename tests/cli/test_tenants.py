"""Every command, tried by another tenant's user of the same name, with every role.

A command passes if it prints just what it would if acme had nothing in the journal, and changes
nothing of acme's. The same words from someone with the right must work.
"""

import asyncio
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from handrail import Journal
from handrail.cli import main
from tests.support.console import client
from tests.support.mcp_peers import Plain, said, through
from tests.support.processes import HANDRAIL, ROOT
from tests.support.tenants import ROLES, SECRET, Acme, ann

APP = ["--agent", "tests.support.tenants:agent"]
# What follows each command's name. RUN and CALL stand for each of acme's ids in turn.
REACHING = {
    "ask": ["Hello --continue RUN"],
    "chat": ["--continue RUN"],
    "resume": ["RUN"],
    "approvals": ["", "--all --json"],
    "approve": ["CALL", "CALL --set order=other", "CALL other-1", "CALL --grant"],
    "reject": ["CALL", "CALL other-1"],
    "grants": ["", "--json"],
    "revoke": ["CALL"],
    "settle": ["CALL --failed", "CALL --retry", "CALL --result Done"],
    "complete": ["CALL --result Done", "CALL --error No"],
    "runs": ["", "--principal ann --json"],
    "show": ["RUN --errors", "CALL --json"],
    "export": ["", "--principal ann", "--format csv", "--heads"],
    "erase": ["--before 0h", "RUN --yes", "--principal ann --yes", "--before 0h --yes"],
    "rehearse": ["--agent tests.support.tenants:stricter"],
    "eval": ["cases.yaml --save-run RUN"],
    "token add": ["ann --role ask"],
    "token list": [""],
    "token revoke": ["ann"],
}
FOR_OPERATORS = {
    "verify": ["", "--adopt"],
    "rekey": ["", "--leaked", "RUN"],
    "copy": ["new.db"],
    "import": ["clients clients.csv --agent handrail.toml"],
    "mcp review": ["--agent handrail.toml"],
    "worker": [""],
}
NEUTRAL = {"init": ["--agent new.toml"], "lint": [""], "check": [""]}
SERVERS = ["serve", "mcp serve", "mcp proxy"]


def names_in(group, *path):
    for name, command in group.commands.items():
        is_group = isinstance(command, click.Group)
        yield from names_in(command, *path, name) if is_group else [" ".join([*path, name])]


def test_no_command_is_left_out():
    assert sorted(names_in(main)) == sorted([*REACHING, *FOR_OPERATORS, *NEUTRAL, *SERVERS])


@pytest.fixture
def acme(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    monkeypatch.setattr("sys.argv", ["handrail"])
    Journal("empty.db").heads()
    return Acme.fill("full.db")


def become(tenant, more=""):
    given = f', tenant = "{tenant}"' if tenant else ""
    Path("handrail.toml").write_text(f"users.ann = {{ roles = {list(ROLES)}{given} }}\n{more}")


def plain_server():
    command = json.dumps(Plain(refund={}).command)
    return f'mcp.plain = {{ command = {command}, tools = ["refund"], prefix = "" }}'


def run(*words, journal="full.db"):
    name = 2 if words[0] in ("token", "mcp") else 1
    words = [*words[:name], *APP, "--journal", journal, *words[name:]]
    done = CliRunner().invoke(main, words, input="Hello\n", catch_exceptions=False)
    return done.exit_code, done.output


def answers(acme, command, *more, journal="full.db"):
    found = []
    for line in (REACHING | FOR_OPERATORS | NEUTRAL)[command]:
        ids = acme.runs.values() if "RUN" in line else acme.calls if "CALL" in line else [""]
        for each in ids:
            words = shlex.split(f"{command} {line}".replace("RUN", each).replace("CALL", each))
            status, printed = run(*words, *more, journal=journal)
            found.append((status, acme.steady(printed)))
    return found


@pytest.mark.parametrize("command", REACHING)
def test_another_tenant_gets_nothing_and_changes_nothing(command, acme):
    shutil.copy("full.db", "sound.db")
    acme.alter()
    before = acme.rows()
    for user, more in (("bolt", []), (None, ["--tenant", "bolt"])):
        become(user)
        assert answers(acme, command, *more) == answers(acme, command, *more, journal="empty.db")
    assert acme.rows() == before

    become("acme")
    own = answers(acme, command, journal="sound.db")
    assert own != answers(acme, command, journal="empty.db")
    proof = {"rehearse": "now deny", "token add": "already has a token"}.get(command)
    assert any(proof in printed if proof else status == 0 for status, printed in own)


@pytest.mark.parametrize("command", FOR_OPERATORS)
def test_what_covers_every_tenant_is_for_an_operator(command, acme, monkeypatch):
    monkeypatch.setenv("HANDRAIL_TEMPORAL", "127.0.0.1:9")
    Path("clients.csv").write_text("name,balance\nDupont,1\n")
    server = plain_server() if "mcp" in command else ""
    become("bolt", server)
    before = acme.rows(), {*Path().iterdir()}
    for status, printed in answers(acme, command):
        assert status == 2 and "covers every tenant" in printed
    assert acme.rows() == before[0]
    assert all(".db-" in each.name for each in {*Path().iterdir()} - before[1])

    become(None, server)
    if command == "rekey":
        monkeypatch.setenv("HANDRAIL_JOURNAL_KEY", "n" * 16)
        monkeypatch.setenv("HANDRAIL_JOURNAL_FALLBACK_KEY", "o" * 16)
        run("verify", "--adopt")
        run("token", "revoke", "ann", "--tenant", "acme")  # it is unsigned
    status, printed = answers(acme, command)[0]
    assert "Cannot reach Temporal" in printed if command == "worker" else status == 0


@pytest.mark.parametrize("command", NEUTRAL)
def test_the_rest_read_no_run(command, acme):
    become("bolt")
    before, ((status, printed),) = acme.rows(), answers(acme, command)
    Path("new.toml").unlink(missing_ok=True)
    assert [(status, printed)] == answers(acme, command, journal="empty.db")
    assert acme.rows() == before and printed and "Error" not in printed


@pytest.mark.parametrize("tenant", ["bolt", "acme"])
@pytest.mark.parametrize("command", SERVERS)
def test_a_server_is_confined_to_its_users_tenant(command, tenant, acme):
    async def ask_for_a_refund():
        async with through(command.split()[1], *options, "--wait", "0") as gateway:
            assert "pending" in said(
                await gateway.call_tool("refund", {} if proxied else {"order": "1"})
            )

    proxied = command == "mcp proxy"
    become(tenant, plain_server())
    options, before = [*APP * (not proxied), "--journal", "full.db"], acme.rows()
    if command == "serve":
        words = [*HANDRAIL, "serve", "--port", "0", "--json", *options]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
            try:
                printed = json.loads(process.stdout.readline())
                for token in (printed["token"], acme.token):
                    with client(printed["url"], token) as browser:
                        assert (SECRET in browser.get("/api/runs").text) == (tenant == "acme")
            finally:
                process.kill()
    else:
        asyncio.run(ask_for_a_refund())
        assert next(Journal("full.db").runs()).principal == ann(tenant)
    assert tenant == "acme" or acme.rows() == before


def test_a_user_cannot_choose_another_tenant(acme):
    become("bolt")
    assert run("runs", "--tenant", "acme") == (
        2,
        "Error: ann belongs to bolt, and cannot choose another tenant.\n",
    )


def test_an_unset_variable_does_not_mean_every_tenant(acme):
    before = acme.rows()
    assert run("erase", "--before", "0h", "--yes", "--tenant", "")[0] == 2
    assert acme.rows() == before


def test_an_operator_lists_every_tenant_but_acts_in_one(acme):
    become(None)
    before, waiting = acme.rows(), f"{acme.runs['waiting']}-1"
    assert "ann (acme)" in run("runs")[1]
    assert run("runs", "--principal", "ann")[1].startswith("No runs in the journal")
    assert run("erase", "--principal", "ann", "--yes") == (0, "Erased 0 runs.\n")
    assert run("token", "revoke", "ann")[0] == 1
    assert acme.rows() == before
    assert "--tenant" in run("approve", waiting)[1]
    assert f"approve {waiting} --journal" in (listed := run("approvals")[1])
    assert listed.count("--tenant acme") == 5
    assert run("approve", waiting, "--tenant", "acme")[0] == 0


def test_a_token_takes_a_tenant_and_attributes(acme):
    add = ("token", "add", "ann", "--role", "ask", "--tenant", "bolt", "--attributes")
    assert [run(*add, given)[0] for given in ("customer=7", "[7]", '{"a": NaN}')] == [2, 2, 2]
    person = Journal("full.db").tokens.person(run(*add, '{"customer": 7}')[1].split()[-1])
    assert (person.tenant, person.attributes) == ("bolt", {"customer": 7})
