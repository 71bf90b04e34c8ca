"""Each page's Python examples run as one program, and print what their comments say."""

import re

import pytest

from handrail import Principal
from handrail.cli import main
from handrail.config import Config
from handrail.core.transitions import FINAL, TRANSITIONS
from handrail.testing import ScriptedModel, call
from tests.support.processes import ROOT, handrail, python
from tests.support.provider import error
from tests.support.receivers import SECRET

PAGES = {"README.md": ROOT / "README.md"} | {
    page.relative_to(ROOT / "docs").as_posix(): page for page in sorted(ROOT.glob("docs/**/*.md"))
}
EXAMPLES = {
    name: "\n".join(blocks)
    for name, page in PAGES.items()
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}
LYON = call("get_weather", city="Lyon")
HOSTED_REPLIES = {
    "README.md": [call("refund", client="Dupont", amount=28.8), "Refunded."],
    "gate.md": [LYON, "It is sunny.", LYON, "Sunny too."],
    "models.md": [error(529, "Overloaded"), "Hello."],
}
MARKS = {"gate.md": pytest.mark.peers}  # it imports LangChain


@pytest.mark.parametrize("name", [pytest.param(x, marks=MARKS.get(x, ())) for x in EXAMPLES])
def test_examples(name, provider):
    provider.script(*HOSTED_REPLIES.get(name, ()))
    printed = python(EXAMPLES[name]).stdout
    for expected in re.findall(r"# -> (.*)", EXAMPLES[name]):
        assert expected in printed
        printed = printed.partition(expected)[2]
    assert not provider.steps


def test_the_links_of_the_readme():
    """The site's build checks the links of every other page."""
    page = PAGES["README.md"]
    for target, heading in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        text = re.sub("[.`]", "", (page.parent / target).read_text("latin-1").lower())
        assert target.endswith(".svg") or f"# {heading}".replace("-", " ") in text.replace("-", " ")


def test_the_configuration_example(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", PAGES["rules.md"].read_text(), re.DOTALL)
    (tmp_path / "handrail.toml").write_text(example)
    model = ScriptedModel(call("send_email", to="eve@example.org", subject="", body=""), "No.")
    assert "Only our own domain" in Config().agent().using(model=model).run("Go.").calls[0].result


def test_the_toolbox_example(tmp_path, monkeypatch):
    example, tables = re.findall(r"```toml\n(.*?)```", PAGES["toolbox.md"].read_text(), re.DOTALL)
    (tmp_path / "handrail.toml").write_text(f'agent.tools = ["search_client"]\n{example}')
    monkeypatch.setenv("CRM_URL", "sqlite:///crm.db")
    assert list(Config().agent().tools) == ["search_client", "search_depot"]
    offered = Config(text=tables).agent().tools
    assert list(offered) == ["query_clients", "query_orders", "query_bookings"]


@pytest.mark.node
def test_the_mcp_example(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", PAGES["mcp-tools.md"].read_text(), re.DOTALL)
    config = Config(text=example.replace("/home/ann/notes", str(tmp_path)))
    assert list(config.agent().tools) == ["files_read_text_file", "files_write_file"]
    next(config.servers())[0].close()


def test_the_deployment_example():
    (example,) = re.findall(r"```toml\n(.*?)```", PAGES["deployment.md"].read_text(), re.DOTALL)
    assert Config(text=example).workers()


def test_the_tenants_example():
    (example,) = re.findall(r"```toml\n(.*?)```", PAGES["tenants.md"].read_text(), re.DOTALL)
    assert Config(text=example).person("ann").tenant == "acme"


def test_the_notifications_examples(monkeypatch, notifying):
    examples = re.findall(r"```toml\n(.*?)```", PAGES["notifications.md"].read_text(), re.DOTALL)
    for name in ("HOOK_SECRET", "SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "SMTP_PASSWORD"):
        monkeypatch.setenv(name, SECRET)
    agent = Config(text="\n".join(['agent.tools = "sample_shop"', *examples])).agent()
    assert len(agent.journal.couriers) == 4  # nothing runs, so nothing is sent


def test_the_evaluation_example(tmp_path, provider):
    (example,) = re.findall(r"```yaml\n(.*?)```", PAGES["eval.md"].read_text(), re.DOTALL)
    (tmp_path / "cases.yaml").write_text(example)
    provider.script(call("search_client", name="Dupont"), "€12400.", LYON, "It is down.", "Hi.")
    assert "3 of 3 passed" in handrail("eval", "cases.yaml", "--model", provider.chat).stdout


def test_every_command_is_listed():
    listed = PAGES["cli.md"].read_text()
    assert [name for name in main.commands if f"`{name}" not in listed] == []


def test_the_life_of_a_call_is_the_transition_table():
    drawn = {}
    for before, after in re.findall(
        r"^(\w+) +-> (\w+(?: \| \w+)*)", PAGES["architecture.md"].read_text(), re.M
    ):
        drawn.setdefault(before, set()).update(after.split(" | "))
    assert drawn == {
        before: set(row.values()) - {before}
        for before, row in TRANSITIONS.items()
        if before not in FINAL
    }


def test_the_cost_example():
    (example,) = re.findall(r"```toml\n(.*?)```", PAGES["cost.md"].read_text(), re.DOTALL)
    assert Config(text=example).agent().start("Go.", principal=Principal("ann"))
