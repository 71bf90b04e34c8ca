import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from handrail.cli import main
from tests.support.processes import ROOT, handrail, handrail_json

CALL = {"id": "a", "type": "function", "function": {"name": "get_date", "arguments": "{}"}}
BROKEN = [{"role": "user", "content": "Été ?"}, {"role": "assistant", "tool_calls": [CALL]}]
APP = """
from handrail import Agent, allow
from handrail.toolbox import SampleShop
print("noise")
agent = Agent("local", SampleShop().tools, rules=[allow("send_email")])
"""


def run(*arguments, status):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_the_hook_lints_several_files_and_shows_their_text_as_text():
    Path("tools.json").write_text(json.dumps({"name": "get_\x1b[2Jsky"}))
    Path("my-tools.yaml").write_text("- name: do_stuff\n")
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    files = [
        name for name in ("tools.json", "my-tools.yaml", "a.json") if re.search(hook["files"], name)
    ]
    printed = handrail(*shlex.split(hook["entry"])[1:], *files, status=1).stdout
    assert r"tools.json: get_\x1b[2Jsky: T101 error" in printed and "\x1b" not in printed
    assert "my-tools.yaml: do_stuff: T104 warning" in printed


def test_rules_are_chosen_and_advice_passes():
    Path("a.yaml").write_text("name: get_sky")
    printed = run("lint", "a.yaml", "--ignore", "T20,no-when", "--json", status=0)
    assert [(f["source"], f["code"]) for f in json.loads(printed)["findings"]] == [
        ("a.yaml", "T601")
    ]
    assert run("lint", "a.yaml", "--select", "no-when", status=1).endswith("1 warning.\n")
    assert "Did you mean no-enum?" in run("lint", "a.yaml", "--select", "no_enum", status=2)
    assert "0 warnings" in run("lint", "handrail.toolbox:calculator", status=0)


@pytest.mark.parametrize("command", ["lint", "check"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not valid JSON"), ("[" * 200 + "]" * 200, "nested"), ("3", "Cannot check a.json")],
    ids=["malformed", "deep", "other"],
)
def test_an_unusable_file_is_named_with_its_cause(command, text, cause):
    Path("a.json").write_text(text)
    assert cause in run(command, "a.json", status=2)


@pytest.mark.parametrize("name", ["saved", "saved.txt", "saved.yml"])
def test_yaml_that_begins_with_a_bracket_is_read(name):
    Path(name).write_text("[{name: do_stuff, description: See http://a.example}]  # flow style")
    assert "do_stuff: T104" in run("lint", name, status=1)
    Path(name).write_text("{messages: [{role: tool, tool_call_id: a, content: Sunny}]}")
    assert "messages[0]: C10" in run("check", name, status=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", "{name: do_stuff}"), ("a.jsonl", "{name: do_stuff}"), ("a.txt", '{"name": "a"')],
)
def test_broken_json_is_reported_as_json(name, text):
    Path(name).write_text(text)
    assert "line 1 is not valid JSON" in run("lint", name, status=2)


def test_fix_writes_a_copy_and_never_the_input():
    Path("a.json").write_text(json.dumps(BROKEN))
    Path("link.json").symlink_to("a.json")
    assert "messages[1]: C102 error" in run("check", "a.json", "--fix", status=1)
    assert run("check", "a.fixed.json", status=0) == "0 errors, 0 warnings.\n"
    assert "C201" in run(
        "check", "a.fixed.json", "--tools", "handrail.toolbox:calculator", status=1
    )
    assert "never overwrites" in run("check", "a.json", "--fix", "--out", "link.json", status=2)
    assert json.loads(Path("a.json").read_text()) == BROKEN


def test_an_agent_is_checked_from_its_module():
    Path("app.py").write_text(APP)
    report = handrail_json("check", "--agent", "app:agent", status=1)
    assert [answer["yes"] for answer in report["answers"]] == [True, True, True, False, True]
    assert [path["way_out"] for path in report["paths"] if path["is_open"]] == ["send_email"]


def test_an_agent_is_checked_from_its_file():
    assert "Give a transcript" in run("check", status=2)
    run("init", status=0)
    assert run("check", status=0).count("? Yes.") == 5
