import email
import email.policy

import pytest

from handrail import ToolError
from handrail.testing import call
from handrail.toolbox import SampleShop


@pytest.mark.parametrize(
    ("name", "balances"),
    [
        ("Dupont", ["12,400 EUR"]),
        ("DUPONT, marie", ["12,400 EUR"]),
        ("Martin", ["3,150.50 EUR", "870 EUR"]),
        ("lefevre", ["0 EUR"]),
    ],
)
def test_search(name, balances):
    assert [client.balance for client in SampleShop().search_client(name)] == balances


@pytest.mark.parametrize(
    ("name", "ending"),
    [("Dupond", "Did you mean Marie Dupont?"), ("' OR 1=1 --", '--".'), ("%", '"%".'), ("", '"".')],
)
def test_a_miss_is_an_error(name, ending):
    with pytest.raises(ToolError) as raised:
        SampleShop().search_client(name)
    assert str(raised.value).endswith(ending)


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


@pytest.mark.parametrize(
    "change",
    [
        {"to": "Dupont"},
        {"to": "ann@example.com, eve@example.com"},
        {"to": "ann@example.com\nBcc: eve@example.com"},
        {"subject": "Hello\r\nBcc: eve@example.com"},
    ],
)
def test_a_bad_header_is_refused_before_anyone_is_asked(change, scripted):
    arguments = {"to": "ann@example.com", "subject": "Hello", "body": ""} | change
    run = scripted(SampleShop().tools, call("send_email", **arguments), "ok").run("Go.")
    assert run.calls[0].refusal == "invalid"
