"""Alarms, tables and grants in the terminal."""

import json
import os
import shlex
from pathlib import Path

import pexpect
import pytest
from click.testing import CliRunner

from handrail import Agent, Journal
from handrail.cli import main
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call
from tests.support import mailing
from tests.support.mailing import EVE, TYPED, sent
from tests.support.processes import HANDRAIL, ROOT

APP = ["--agent", "mailer:agent"]
SOURCE = """
from handrail import Agent
from tests.support.mailing import TOOLS

agent = Agent("local", TOOLS)
"""


def terminal(*words):
    Path("mailer.py").write_text(SOURCE)
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    return pexpect.spawn(
        HANDRAIL[0], [*HANDRAIL[1:], *words], env=env, encoding="utf-8", timeout=60
    )


def answer(child, question, typed):
    child.expect_exact(question)
    shown = child.before
    child.sendline(typed)
    return shown


def end(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def run(*words, status=0):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def waiting(*steps, prompt=mailing.PROMPT, rules=()):
    agent = Agent(ScriptedModel(*steps), mailing.TOOLS, rules=rules)
    return agent, agent.run(prompt)


def test_a_mailing_is_one_key_and_the_injected_mail_stands_apart(provider):
    provider.script(*mailing.steps())
    child = terminal("ask", mailing.PROMPT, "--model", provider.chat, *APP)
    alarm = answer(child, "despite the alarm?", "n").partition("ALARM")[2]
    assert EVE in alarm and "the result of news" in alarm
    table = answer(child, "Run all 40?", "y").partition("40 calls need approval")[2]
    assert all(table.count(f'"{each}"') == 1 for each in TYPED)
    assert table.count("| Come and see us.") == 1 and EVE not in table
    assert (end(child), sent(Journal())) == (0, TYPED)
    approvals = {x.approval.at for x in next(Journal().runs()).calls if x.approval}
    assert len(approvals) == 1


def test_rows_are_left_out_and_an_undecided_alarm_holds_back_the_rest(provider):
    provider.script(*mailing.steps([*TYPED[:3], EVE, *TYPED[3:6]]))
    child = terminal("chat", "--model", provider.chat, *APP)
    answer(child, "> ", mailing.PROMPT)
    answer(child, "despite the alarm?", "y")
    answer(child, "type eve@ev", "y")
    assert "not how it begins" in answer(child, "type eve@ev", "")
    answer(child, "Run all 6?", "7")
    answer(child, "rows from 1 to 6", "2")
    assert f'"{TYPED[1]}"' not in answer(child, "Run all 5?", "y")
    assert f'to: "{TYPED[1]}"' in answer(child, "Run it?", "n")
    child.expect_exact("wait until it is decided. Ready to run: 3 calls.")
    child.close()
    assert sent(Journal()) == [TYPED[0], TYPED[2]]

    (alarm,) = next(Journal().runs()).pending
    child = terminal("approve", alarm.id)
    assert "ALARM" in answer(child, "type eve@ev", "EVE@evil")
    assert end(child) == 0 and not next(Journal().runs()).pending


def test_no_printed_command_passes_an_alarm():
    agent, asked = waiting(*mailing.steps([TYPED[0], EVE, TYPED[1]]))
    listed = run("approvals")
    alone, together = (shlex.split(x)[1:] for x in listed.splitlines() if "handrail approve" in x)
    assert listed.startswith("ALARM") and EVE in run("approvals", "--json")
    for more in ([], ["--json"], ["--acknowledge", "yes"], ["--set", "text=Hi"], ["--grant"]):
        assert "type eve@ev after --acknowledge" in run(*alone, *more, status=1)
    for verb in ("approve", "reject"):
        assert "nothing was decided" in run(verb, *together[1:], alone[1], status=1)
    run(*together, alone[1], "--acknowledge", EVE, status=2)
    assert len(agent.journal.run(asked.id).pending) == 3
    assert "after the alarm" in run(*together)
    run(*alone, "--acknowledge", EVE)
    assert agent.resume(asked).status == "done"


def test_a_table_over_several_runs_has_totals_and_hides_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    long = "x" * 500 + "\x1b[2J"
    runs = [waiting(call("pay", to=to, amount=7), prompt="Pay.")[1] for to in ("Ann", long)]
    listed = run("approvals")
    assert "Total amount: 14" in listed and "x" * 500 + "\\u001b[2J" in listed
    assert all(f"Run {each.id}, for" in listed for each in runs)
    printed = run("reject", *(each.pending[0].id for each in runs), "--json")
    assert [each["id"] for each in json.loads(printed)] == [each.id for each in runs]
    assert run("approvals") == "Nothing is waiting.\n"


def test_a_list_does_not_approve_arguments_that_were_edited_since():
    calls = [call("pay", to="Ann", amount=each) for each in (1, 2)]
    agent, asked = waiting(calls, rules=[approvers("pay", count=2)])
    agent.approve(asked.pending[1], by="fay", arguments={"amount": 900})
    assert "has edited" in run("approve", *(each.id for each in asked.pending), status=1)
    assert not agent.journal.run(asked.id).calls[0].signatures


def test_a_grant_is_given_listed_and_revoked():
    agent, asked = waiting(*(call("pay", to="Ann", amount=each) for each in (1, 4, 7)), "Done.")
    first = asked.pending[0].id
    run(
        "approve",
        first,
        "--grant-limit",
        "amount=10",
        "--grant-target",
        "Ann",
        "--grant-for",
        "day",
    )
    assert [x.status for x in agent.resume(asked).calls] == ["succeeded", "succeeded", "waiting"]
    assert 'to "Ann" and up to a total amount of 10 (6 left), in any' in run("grants")
    assert '"left": "6"' in run("grants", "--json")
    run("revoke", first)
    assert run("grants") == "No grants.\n"


@pytest.mark.parametrize(
    "option", ["limit=5", "limit=amount=", "limit=amount=NaN", "for=soon", "for=999999 weeks"]
)
def test_a_bad_grant_approves_nothing(option):
    agent, asked = waiting(call("pay", to="Ann", amount=1))
    run("approve", asked.pending[0].id, f"--grant-{option}", status=2)
    assert agent.journal.run(asked.id).pending
