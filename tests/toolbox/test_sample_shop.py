import email
import email.policy

from handrail import Agent
from handrail.testing import call
from handrail.toolbox import SampleShop, calculate, calculator


def test_it_has_the_whole_toolbox_and_each_tool_declares_its_effect():
    assert {tool.name: tool.declaration.effect for tool in SampleShop().tools} == {
        **dict.fromkeys(["search_client", "search_database", "search_documents"], "read"),
        **dict.fromkeys(["query_clients", "query_products"], "read"),
        **dict.fromkeys(["calculator", "get_date", "get_weather", "get_stock_price"], "read"),
        **{"send_email": "irreversible", "save_contact": "write"},
    }
    assert not SampleShop().folder.exists()


def test_its_data_is_imported_on_first_use(scripted):
    calls = [
        call("search_client", name="Dupont"),
        call("search_client", name="lefevre"),
        call("search_database", query="chairs"),
        call("search_documents", query="What does our refund policy say?"),
    ]
    results = [each.result for each in scripted(SampleShop().tools, calls, "ok").run("Go.").calls]
    wanted = ['"balance":12400,"currency":"EUR"', '"balance":0', '"price":156.5', "30 days"]
    assert all(part in result for part, result in zip(wanted, results, strict=True))


def test_the_calculators_alias_is_never_offered_beside_it():
    assert calculate("156.50 * 1.20") == "187.8"
    assert list(Agent("local", [calculate]).tools) == ["calculate"]
    assert list(Agent("local", [calculate, calculator]).tools) == ["calculator"]


def test_an_email_is_saved_and_says_so(scripted):
    shop = SampleShop()
    agent = scripted(
        shop.tools, call("send_email", to="ann@example.com", subject="Été", body="À demain"), "ok"
    )
    run = agent.resume(agent.approve(agent.run("Go.").pending[0].id, by="alice").id)
    (file,) = shop.outbox.iterdir()
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    assert (message["To"], message["Subject"]) == ("ann@example.com", "Été")
    assert message.get_content().strip() == "À demain"
    assert "nothing was sent" in run.calls[0].result and str(file) in run.calls[0].result
