from datetime import timedelta
from pathlib import Path

import pytest

from handrail import Principal
from handrail.config import Config
from handrail.core.errors import UsageError
from handrail.testing import ScriptedModel, call
from tests.support.tools import statuses

AGENT = (
    '[agent]\ntools = ["calculator", "tools_beside_config.py:bank.refund"]\njournal = "runs.db"\n'
)
CLIENTS = "[agent]\ntools = 'search_client'\n[clients]\n"
WHOLE = f"""{AGENT}instructions = "Sois bref, même très bref."
[limits]
steps = 3
[users]
sam = "support"
[[allow]]
tool = "refund"
roles = "support"
when.amount.at_most = 100.10
[[deny]]
tool = "refund"
when.client.one_of = ["Eve"]
[[approvers]]
tool = "*"
by = ["finance"]
expires = "2 hours"
[[budget]]
tool = "refund"
limit = 500
of = "amount"
per = "day"
"""


def written(text, encoding="utf-8", newline="\n"):
    Path("app").mkdir(exist_ok=True)
    Path("app/tools_beside_config.py").write_text(
        "from tests.support.tools import Bank\nbank = Bank()"
    )
    Path("app/handrail.toml").write_text(text, encoding, newline=newline)
    return Config("app/handrail.toml")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_it_builds_the_same_agent_that_python_would(encoding, newline):
    config = written(WHOLE, encoding, newline)
    amounts = [("A", "100.10"), ("Eve", 1), ("A", "100.11"), ("A", 300)]
    model = ScriptedModel(
        [call("refund", client=client, amount=amount) for client, amount in amounts]
    )
    run = config.agent().using(model=model).run("Go.", principal=config.person("sam"))
    assert statuses(run) == ["succeeded", "refused", "waiting", "refused"]
    assert [each.rule for each in run.calls] == [
        "allow refund ([[allow]] 1)",
        "deny refund ([[deny]] 1)",
        "default",
        "budget refund ([[budget]] 1)",
    ]
    assert run.pending[0].expires - run.pending[0].held_at == timedelta(hours=2)
    assert (model.requests[0].instructions.split("\n")[0], config.person("eve")) == (
        "Sois bref, même très bref.",
        Principal("eve"),
    )
    assert Path("app/runs.db").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agent\n", "not valid TOML.*line 1"),
        ("[[denny]]\ntool = 'a'", "denny: is not a known key. Did you mean deny"),
        ("[mail]\nhost = 'a'\nsender = 'a'\npasword = 'B'", "Did you mean password"),
        ("model = 'local'", "It belongs under agent"),
        ("[agent]\ntools = ['search_clients']", "Did you mean search_client"),
        (CLIENTS + "database = 'postgresql://a:hunter2@127.0.0.1/b'", "URL holds a password"),
        (CLIENTS + "columns = ['email']", "must include what it searches"),
        (CLIENTS + "table = 'people'", "needs its database"),
        ("[deny]\ntool = 'a'", r"double brackets: \[\[deny\]\]"),
        ("[[deny]]\ntool = 'a'\nrole = 'b'", "deny 1 role: is not a known key"),
        ("[[budget]]\ntool = 'a'\nlimit = 1\nper = 'month'", "write a period"),
        ("[limits]\nstep = 1", "no limit named step. Did you mean steps"),
        (AGENT + "[[deny]]\ntool = 'refnd'", "names the tool refnd"),
        (AGENT + "[[deny]]\ntool = 'refund'\nwhen.amont.above = 1", "names the argument amont"),
        (AGENT + "[[deny]]\ntool = 'refund'\nwhen.amount.above = '1,000'", "cannot be compared"),
        (AGENT + "secrets = ['NOT_SET']", "NOT_SET is not set"),
        (AGENT + "secrets = ['hunter2']", "names for a secret is not set"),
        ("[agent]\ntools = ['json:nothing']", "nothing named nothing"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UsageError, match=rf"(?s)handrail\.toml.*{message}"):
        written(text).agent()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        written(WHOLE, encoding)


def test_rules_that_know_the_application():
    rules = (
        "from handrail import tool\n"
        "@tool(effect='read', trusted=True)\ndef look(id: int) -> None: ...\n"
        "@tool\ndef refund(client: str, order: int) -> None: ...\n"
        "async def is_odd(order): return order % 2 == 1\n"
        "def why(order): return f'{order} is odd'\n"
    )
    config = written("""
        agent.tools = ["shop_rules:look", "shop_rules:refund"]
        [[deny]]
        tool = "refund"
        unless.client.equals_principal = "customer"
        unless.order.after = { tool = "look", argument = "id" }
        [[deny]]
        tool = "refund"
        when = "shop_rules:is_odd"
        reason.function = "shop_rules:why"
        [[confirm]]
        tool = "refund"
    """)
    config.path.with_name("shop_rules.py").write_text(rules)
    asked = [("c1", 4), ("c2", 2), ("c1", 1), ("c1", 2)]
    refunds = [call("refund", client=client, order=order) for client, order in asked]
    model = ScriptedModel([call("look", id=1), call("look", id=2)], refunds)
    ann = Principal("ann", attributes={"customer": "c1"})
    run = config.agent().using(model=model).run("Go.", principal=ann)
    assert statuses(run)[2:] == ["refused", "refused", "refused", "waiting"]
    assert "1 is odd" in run.calls[4].result and run.pending[0].terms.confirm


def test_a_user_can_have_a_tenant_and_attributes():
    config = Config(text='users.ann = { tenant = "acme", attributes = { limits = [12.5, 3] } }')
    assert config.person("ann") == Principal("ann", (), "acme", {"limits": [12.5, 3]})
    for mistake, said in (
        ('tenant = " "', "users ann tenant"),
        ('tenat = "acme"', "users ann tenat: is not a known key"),
        ("attributes.since = 2026-01-01", r"attributes\['since'\] cannot be stored"),
    ):
        with pytest.raises(UsageError, match=said):
            Config(text=f"[users.ann]\n{mistake}")


def test_a_table_is_offered_only_if_the_tools_name_it():
    section = "[tables.orders]\ncolumns = ['item']\nown_rows = { client = 'attributes.name' }\n"
    assert list(written(CLIENTS + section).agent().tools) == ["search_client"]
    config = written(
        f"[agent]\ntools = 'query_orders'\n[users.al.attributes]\nname = 'Al'\n{section}"
    )
    Path("orders.csv").write_text("Client,Item,Margin\nAl,Tea,4\nBo,Jam,5\n")
    config.store.import_table("orders", "orders.csv")
    result = config.agent().tools["query_orders"]({}, config.person("al"))
    assert result["rows"] == [{"item": "Tea"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agent]\ntools = 'query_orders'", r"needs a section \[tables.orders\]"),
        ("[agent]\ntools = 'query_orders'\n[tables.orders]", "must list what the model sees"),
        ("[tables.clients]", r"write \[clients\]"),
        (CLIENTS + "own_rows = { email = 'id' }", "would show everyone's rows"),
    ],
)
def test_a_mistake_in_a_tables_section_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        written(text).agent()
