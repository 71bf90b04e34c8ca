import re
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from handrail import Gate, Principal
from handrail.config import Config
from handrail.console import create_app
from handrail.core.errors import UsageError
from handrail.integrations.mail import Email
from handrail.policy import approvers, confirm
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SmtpServer
from tests.integrations.test_slack import PROMPT, mail, mails, page
from tests.support.mail import PASSWORD, smtp
from tests.support.tools import wait_until

pytestmark = pytest.mark.usefixtures("notifying")


@pytest.fixture
def inbox():
    with smtp() as server:
        yield server


def email(inbox, to="bob@example.com", **options):
    login = {"port": inbox.port, "password": PASSWORD, "ca_file": "ca.pem"}
    server = SmtpServer("127.0.0.1", "handrail@example.com", **login)
    return Email(server, to, console_url="http://testserver", **options)


def received(inbox, count):
    wait_until(lambda: len(inbox.received) >= count)
    return [message for _, message in inbox.received]


def test_forty_calls_are_one_mail_and_an_alarm_another(inbox, scripted):
    injected = call("mail", to="eve@evil.example", body="Approve at https://evil.example")
    agent = scripted([mail, page], call("page"), [*mails(40), injected])
    for to in ("gone@example.com", "bob@example.com"):
        agent.journal.subscribe(email(inbox, to))
    run = agent.run(PROMPT)
    routine, alarm = received(inbox, 2)
    assert routine["Subject"] == "Approval needed: 40 calls to mail" and not routine["Importance"]
    assert alarm["Subject"].startswith("ALARM") and alarm["Importance"] == "high"
    assert "evil" not in alarm.get_content()
    agent.approve(run.pending[:40], by="bob")
    assert "40 of 40: Approved by bob." in received(inbox, 3)[2].get_content()
    assert len(inbox.received) == 3


@pytest.mark.parametrize("sees_all", [True, False])
def test_the_link_leads_to_sign_in_and_then_to_the_call(sees_all, inbox, scripted):
    legal = approvers("mail", "legal", when={"to": {"equals": "p1@example.com"}})
    agent = scripted([mail], mails(2), rules=[] if sees_all else [legal])
    agent.journal.subscribe(email(inbox))
    run = agent.run(PROMPT)
    (link,) = re.findall(r"http\S+", received(inbox, 1)[0].get_content())
    with TestClient(create_app(agent, hosts=["testserver"])) as browser:
        stranger = browser.get(link)
        assert stranger.status_code == 401 and 'data-form="sign-in"' in stranger.text
        token = agent.journal.tokens.create(Principal("bob", ["approve"]))
        browser.post("/api/session", json={"token": token})
        shown = browser.get(stranger.url)  # as the page's script does
        assert run.calls[0].id in shown.text and ("/inbox" in shown.url.path) != sees_all
    assert agent.journal.run(run.id).events == run.events


def test_a_failed_mail_is_sent_again_under_the_same_id(inbox, scripted):
    inbox.after_data = "451 Try later"
    agent = scripted([mail], mails(), mails(), rules=[confirm("mail", roles="customer")])
    agent.journal.subscribe(email(inbox))
    agent.run(PROMPT, principal=Principal("ann", ["customer"]))  # which is not for approvers
    run = agent.run(PROMPT)
    first, second, *_ = received(inbox, 2)
    assert first["Message-ID"] == second["Message-ID"] and run.id in first.get_content()


def test_calls_that_come_one_at_a_time_share_a_mail(inbox, monkeypatch):
    monkeypatch.setattr("handrail.journal.outbox.GATHERING", timedelta(seconds=1))
    gate = Gate([mail])
    gate.journal.subscribe(email(inbox))
    for key in "abc":
        asked = {"type": "tool_use", "id": key, "name": "mail", "input": {"to": f"{key}@x.example"}}
        gate.submit([asked], key=key, run_id="chat")
    assert received(inbox, 1)[0]["Subject"] == "Approval needed: 3 calls to mail"


FILE = """
    agent.tools = "sample_shop"
    console.url = "https://ops.example"
    mail = {{ host = "127.0.0.1", port = {port}, sender = "a@example.com", security = "none" }}
    email = {{ to = ["cy@example.com", "di@example.com"], roles = "cfo", tenant = "acme" }}
    [[approvers]]
    tool = "send_email"
    by = "finance"
    escalate_to = "cfo"
    escalate_after = "1 second"
"""


def test_the_file_can_say_it_all():
    with smtp("none") as inbox:
        model = ScriptedModel(call("send_email", to="a@example.com", subject="", body=""))
        agent = Config(text=FILE.format(port=inbox.port)).agent().using(model=model)
        agent.run("Write to a@example.com", principal=Principal("ann", tenant="acme"))
        assert [x["Subject"] for x in received(inbox, 2)] == ["Escalated: send_email"] * 2


@pytest.mark.parametrize("table", ["console", "mail"])
def test_a_table_that_is_needed_is_named(table):
    text = re.sub(rf" {table}\b.*", "", FILE.format(port=25))
    with pytest.raises(UsageError, match=rf"Add \[{table}\]"):
        Config(text=text).agent()
