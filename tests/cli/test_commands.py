"""The command line, as real processes against a loopback model."""

import getpass
import json
import os
import resource
import shlex
import time
from pathlib import Path

import pexpect
import pytest

from handrail import Journal
from handrail.testing import call
from handrail.toolbox import SampleShop
from tests.support.processes import HANDRAIL, handrail, handrail_json
from tests.support.provider import error

DUPONT = call("search_client", name="Dupont")
EMAIL = call(
    "send_email", to="ann@example.com", subject="Hi\x1b[2J\u202e", body="One\n  to: eve\u200b"
)
APP = """
from decimal import Decimal
from handrail import Agent, tool

@tool(effect="write")
def pay(amount: Decimal) -> str:
    print("paying")
    raise OSError("password " + "hunter2")

agent = Agent("local", [pay], journal="app.db", name="billing")
"""


def sent():
    return len(list(SampleShop().outbox.glob("*.eml")))


def printed_command(output, word):
    words = shlex.split(next(line for line in output.splitlines() if f"handrail {word} " in line))
    return words[words.index("handrail") + 1 :]


def terminal(*arguments):
    return pexpect.spawn(HANDRAIL[0], [*HANDRAIL[1:], *arguments], encoding="utf-8", timeout=60)


def test_ask_shows_each_step_and_prints_only_the_answer(provider):
    provider.script(DUPONT, "It is 12,400.\x1b]l;title\x07")
    done = handrail("--model", provider.chat, "ask", "Dupont's", "balance?")
    assert done.stdout == "It is 12,400.\\x1b]l;title\\x07\n"
    steps = [line.split()[0] for line in done.stderr.splitlines()]
    assert steps == ["Sample", "run", "request", "allowed", "result", "12,400:", "Nothing"]
    (run,) = handrail_json("runs")
    assert "Dupont's balance?" in handrail("runs").stdout
    assert '"balance":12400' in handrail("show", run["id"]).stdout
    assert handrail_json("show", run["id"]) == run
    counts = {"input_tokens": 200, "output_tokens": 20, "cached_tokens": 80, "cost": None}
    assert counts.items() <= run["usage"].items()


def test_the_printed_commands_send_exactly_one_message(provider):
    provider.script(EMAIL, "Saved.")
    journal = ["--journal", "my journal.db"]
    asked = handrail("ask", "Write to Ann.", "--model", provider.chat, *journal, status=3)
    (entry,) = handrail_json("approvals", *journal)
    assert (entry["name"], entry["status"]) == ("send_email", "waiting")
    assert entry["arguments"] == json.loads(EMAIL.arguments)
    for shown in (asked.stdout, handrail("approvals", *journal).stdout):
        assert (
            '  subject: "Hi\\u001b[2J\\u202e"\n  body:\n    | One\n    |   to: eve\\u200b\n'
            in shown
        )
    assert (asked.stdout + asked.stderr).isascii()

    resume = printed_command(asked.stdout, "resume")
    handrail(*resume, status=3)
    handrail(*printed_command(asked.stdout, "approve"))
    assert sent() == 0
    assert [handrail(*resume).stdout for _ in range(2)] == ["Saved.\n"] * 2
    assert sent() == 1
    assert next(Journal("my journal.db").runs()).calls[0].approval.by == getpass.getuser()


def test_reject_passes_its_note_on(provider):
    provider.script(EMAIL, "Not sent.")
    run = handrail_json("ask", "Write.", "--model", provider.chat, status=3)
    handrail("reject", run["pending"][0]["id"], "--note", "Wrong person.")
    assert "that stands" in handrail("approve", run["pending"][0]["id"], status=1).stderr
    assert handrail_json("resume", run["id"])["calls"][0]["status"] == "refused"
    assert "Wrong person." in provider.requests[1]["messages"][-1]["content"]
    assert sent() == 0


@pytest.mark.parametrize(("answer", "messages", "status"), [("y", 1, 0), ("n", 0, 0), ("", 0, 3)])
def test_at_a_terminal_the_approval_is_asked_inline(answer, messages, status, provider):
    def slow_email(_):
        child.sendline("y")  # typed before the question, so it must not count
        time.sleep(0.2)
        return EMAIL

    provider.script(slow_email, "All done here.")
    child = terminal("ask", "Write.", "--model", provider.chat)
    child.expect_exact("Run it?")
    assert "ann@example.com" in child.before and "\x1b[2J" not in child.before
    child.sendline(answer)
    child.expect(pexpect.EOF)
    child.close()
    assert (sent(), child.exitstatus) == (messages, status)
    assert child.before.count("All done here.") == (status == 0)
    assert provider.requests[0]["stream"]


def test_the_user_confirms_at_the_terminal_and_finance_approves(provider, monkeypatch):
    Path("handrail.toml").write_text(
        'agent.tools = "sample_shop"\n'
        'users = { ann.tenant = "acme", fay = { roles = "finance", tenant = "acme" } }\n'
        '[[confirm]]\ntool = "send_email"\n[[approvers]]\ntool = "send_email"\nby = "finance"'
    )
    provider.script(EMAIL)
    monkeypatch.setenv("LOGNAME", "ann")
    child = terminal("ask", "Write.", "--model", provider.chat)
    child.expect_exact("Confirm it?")
    assert "needs your confirmation" in child.before
    child.sendline("y")
    child.expect(pexpect.EOF)
    child.close()
    assert (
        child.exitstatus == 3 and "ann said yes. It still needs a yes from finance" in child.before
    )
    assert "Waiting for other people: 1" in handrail("approvals").stdout
    monkeypatch.setenv("LOGNAME", "fay")
    (entry,) = handrail_json("approvals")
    assert (entry["needs"], entry["signed_by"]) == (["approver"], ["ann"])
    assert handrail_json("approve", entry["id"])["calls"][0]["status"] == "ready"


def test_chat_keeps_the_conversation(provider):
    provider.script("First.", "Second.")
    done = handrail("chat", "--model", provider.chat, input="One\n\nTwo\n")
    assert done.stdout == "First.\nSecond.\n"
    assert [m["content"] for m in provider.requests[1]["messages"][1:]] == ["One", "First.", "Two"]


def test_chat_goes_on_while_a_call_waits_and_a_yes_to_the_model_approves_nothing(provider):
    provider.script("Shall I write?", EMAIL, "It waits.", "Still.", "Saved.")
    child = terminal("chat", "--model", provider.chat)
    for expected, line in (
        ("> ", "Ann is cross."),
        ("> ", "Go ahead."),
        ("User: Ann is cross.", None),
        ("[y]es, [n]o or later", "later"),
        ("> ", "Any news?"),
        ("send_email still waits", "yes"),
        ("send_email still waits", "/decide"),
    ):
        child.expect_exact(expected)
        if line:
            child.sendline(line)
    child.expect_exact("[y]es, [n]o or later")
    assert sent() == 0
    child.sendline("y")
    child.expect_exact("Saved.")
    child.expect_exact("> ")
    child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    assert (sent(), child.exitstatus) == (1, 0)


def test_a_later_question_takes_up_a_call_that_was_approved_meanwhile(provider):
    provider.script(EMAIL, "It waits.", "It is approved.", "Saved.")
    ask = ["ask", "--model", provider.chat]
    first = handrail_json(*ask, "Write to Ann.", status=3)
    second = handrail_json(*ask, "Any news?", "--continue", first["id"])
    (entry,) = handrail_json("approvals")
    assert [each["text"] for each in entry["conversation"]] == ["Write to Ann."]
    handrail("approve", entry["id"])
    done = handrail(*ask, "And now?", "--continue", second["id"])
    assert done.stdout == 'It is approved.\nEarlier, "Write to Ann.": Saved.\n' and sent() == 1


def test_chat_goes_on_after_ctrl_c(provider):
    def interrupt(_):
        child.sendintr()
        time.sleep(0.5)
        return "Too late."

    provider.script(interrupt, "Still here.")
    child = terminal("chat", "--model", provider.chat)
    for expected, line in (("> ", "One"), ("Interrupted.", "Two")):
        child.expect_exact(expected)
        child.sendline(line)
    child.expect_exact("Still here.")
    child.expect_exact("> ")
    child.sendeof()
    child.expect(pexpect.EOF)
    assert [run.status for run in Journal().runs()] == ["done", "cancelled"]


def test_an_agent_of_ones_own_with_an_unknown_outcome(provider):
    Path("app.py").write_text(APP)
    provider.script(call("pay", '{"amount": 0.10000000000000000001}'), "Paid.")
    asked = handrail("ask", "Pay.", "--agent", "app:agent", "--model", provider.chat, status=3)
    resume = printed_command(asked.stdout, "resume")
    show = ["show", resume[1], "--journal", "app.db"]
    assert "hunter2" not in asked.stdout + asked.stderr + handrail(*show).stdout
    assert "OSError: password hunter2" in handrail(*show, "--errors").stdout
    assert "0.10000000000000000001" in handrail(*show, "--json").stdout

    Path("app.py").rename("away.py")  # these need only the journal, and import nothing
    assert "--agent app:agent" in handrail("resume", *show[1:], status=2).stderr
    handrail(*printed_command(asked.stdout, "settle"))
    Path("away.py").rename("app.py")
    assert handrail(*resume).stdout == "Paid.\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ask", "Hi", "--model", "gpt-6"], 2, "does not name a model. Use local"),
        (["ask", "Hi", "--model", "anthropic:claude"], 1, "Set ANTHROPIC_API_KEY"),
        (["ask", "Hi", "--journal", "file/journal.db"], 1, "Check the path and its permissions"),
        (["ask", "Hi", "--journal", "."], 1, "Check the path and its permissions"),
        (["ask", "Hi", "--agent", "nowhere:agent"], 2, "No module named 'nowhere'"),
        (["ask", "Hi", "--agent", "json:loads"], 2, "json:loads is not an Agent"),
        (["ask", " "], 2, "not empty"),
        (["approve", "x-1"], 1, "no call x-1"),
        (["approvals", "--journal", "typo.db"], 1, "There is no journal"),
        (["show", "x"], 1, "no run x"),
        (["settle", "x-1"], 2, "exactly one of"),
    ],
)
def test_mistakes_get_a_short_message(arguments, status, message):
    Path("file").touch()
    stderr = handrail(*arguments, status=status).stderr
    assert message in stderr and len(stderr) < 600


def test_a_failed_run_resumes_on_another_model(provider):
    provider.script(DUPONT, error(404, "The model tset does not exist"), "12,400.")
    failed = handrail("ask", "Balance?", "--model", f"chat:tset@{provider.url}", status=1)
    assert "Check the model's name" in failed.stderr
    run = handrail_json(*printed_command(failed.stderr, "resume"), "--model", provider.chat)
    assert (run["text"], len(run["calls"])) == ("12,400.", 1)


def test_a_full_disk_loses_nothing_that_was_recorded(provider):
    provider.script("Fine.", "x" * 900_000, "Short.")
    first = handrail_json("ask", "One", "--model", provider.chat)
    full = handrail(
        *("ask", "Two", "--model", provider.chat),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "Free some space" in full.stderr
    second, kept = handrail_json("runs")
    assert kept == first
    assert handrail("resume", second["id"]).stdout == "Short.\n"


def test_what_a_tool_prints_stays_out_of_the_json(provider):
    Path("app.py").write_text(APP)
    provider.script(call("pay", amount=1))
    run = handrail_json(
        "ask", "Pay.", "--agent", "app.py:agent", "--model", provider.chat, status=3
    )
    assert run["pending"][0]["status"] == "unknown"


WITH_DEPS = """
from handrail import Agent, Context, tool
from handrail.testing import ScriptedModel, call

stock = {"lamp": 3}

@tool
def take(context: Context[dict[str, int]]) -> int:
    return context.deps["lamp"]

agent = Agent(ScriptedModel(lambda x: "Taken." if len(x.messages) > 1 else call("take")), [take])
"""


def test_deps_are_named_like_the_agent():
    Path("depot.py").write_text(WITH_DEPS)
    assert "take takes deps" in handrail("ask", "Go.", "--agent", "depot:agent", status=3).stderr
    named = "--agent", "depot:agent", "--deps", "depot:stock"
    asked = handrail("ask", "Go.", *named, status=3)
    assert "--deps depot:stock" in asked.stdout + asked.stderr and "takes deps" not in asked.stderr
    run = next(Journal().runs())
    handrail("approve", run.pending[0].id)
    handrail("resume", run.id, *named)
    assert Journal().run(run.id).calls[0].result == "3"


def test_a_token_from_before_the_key_is_listed_as_not_working(monkeypatch):
    assert "for the journal" in handrail("token", "add", "fay", "--role", "ask").stderr
    assert "not signed" not in handrail("token", "list").stdout
    monkeypatch.setenv("HANDRAIL_JOURNAL_KEY", "a key that is long enough")
    assert "not signed" in handrail("token", "list").stdout
