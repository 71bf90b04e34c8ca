import re
import sqlite3
from pathlib import Path

from handrail.config import Config
from handrail.testing import ScriptedModel, call
from tests.support.mail import PASSWORD, smtp
from tests.support.processes import handrail, handrail_json
from tests.support.services import FINNHUB_KEY


def results(*calls):
    agent = Config().agent().using(model=ScriptedModel(list(calls), "ok"))
    return [each.result for each in agent.run("Go.").calls]


def test_init_makes_nothing_up_and_overwrites_nothing():
    handrail("init", "--model", "ollama:some")
    assert (len(Config().agent().tools), Config().agent().model.name) == (11, "ollama:some")
    client, mail = results(
        call("search_client", name="Dupont"),
        call("send_email", to="ann@example.com", subject="", body=""),
    )
    assert "handrail import clients" in client and "No mail server" in mail
    assert "already there" in handrail("init", status=2).stderr


def test_what_init_comments_out_is_valid(monkeypatch):
    handrail("init")
    monkeypatch.setenv("CRM_URL", "sqlite:///crm.db")
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)
    file = Path("handrail.toml")
    file.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", file.read_text()))
    assert "not among" in results(call("send_email", to="a@example.org", subject="", body=""))[0]
    assert "from a database" in handrail("import", "clients", "a.csv", status=2).stderr


def test_an_import_replaces_the_sample_and_says_what_the_model_sees():
    Path("a.csv").write_text("Name;Balance;Notes\x1b[2J\nAda;1,234;private\n")
    failed = handrail("import", "clients", "a.csv", status=1).stderr
    assert "a.csv, row 2, Balance" in failed and "Nothing was imported" in failed
    assert not Path("handrail.toml").exists()
    said = handrail("import", "clients", "a.csv", "--decimal", ".").stdout
    assert 'sees: name ("Name"), balance ("Balance").' in said and "lists them: notes" in said
    ada, dupont = results(call("search_client", name="ada"), call("search_client", name="Dupont"))
    assert ada == '{"results":[{"name":"Ada","email":null,"balance":1234}]}' and "Nobody" in dupont


def test_a_long_import_shows_progress():
    Path("a.csv").write_text("name\n" + "Lamp\n" * 12_000)
    assert re.search(r"Reading products: \d0%", handrail("import", "products", "a.csv").stderr)
    assert handrail_json("import", "products", "a.csv")["replaced"] == 12_000


def test_services_are_configured_with_secrets_from_the_environment(services, monkeypatch):
    monkeypatch.setenv("MY_KEY", FINNHUB_KEY)
    monkeypatch.setenv("MY_PASSWORD", PASSWORD)
    sqlite3.connect("a.db").executescript(
        "CREATE TABLE t AS SELECT 'Oslo' AS name"
    ).connection.close()
    Path("api.yaml").write_text("""
        openapi: 3.0.3
        paths: {/quote: {get: {operationId: quote, parameters: [{name: symbol, in: query}]}}}
    """)
    with smtp() as inbox:
        Path("handrail.toml").write_text(f"""
            agent.tools = ["get_stock_price", "send_email"]
            stocks.api_key = "MY_KEY"
            [mail]
            host = "127.0.0.1"
            port = {inbox.port}
            sender = "shop@example.com"
            password = "MY_PASSWORD"
            ca_file = "ca.pem"
            [[allow]]
            tool = "send_email"
            [[search]]
            name = "search_depot"
            description = "Find a depot."
            database = "a.db"
            table = "t"
            columns = ["name"]
            [[openapi]]
            document = "api.yaml"
            operations = ["quote"]
            base_url = "{services.url}"
            headers.X-Finnhub-Token = "MY_KEY"
            options.quote.name = "get_quote"
        """)
        found = results(
            call("get_stock_price", symbol="AAPL"),
            call("get_quote", symbol="AAPL"),
            call("search_depot", query="oslo"),
            call("search_depot", query=PASSWORD),
            call("send_email", to="ann@example.com", subject="", body=""),
        )
    wanted = ["261.74", "261.74", "Oslo", "[secret removed]", '"success":true']
    assert all(part in result for part, result in zip(wanted, found, strict=True)), found
