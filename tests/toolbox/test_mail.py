import pytest

from handrail import Agent, DecisionError
from handrail.core.errors import UsageError
from handrail.policy import allow
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SmtpServer, email_tool
from tests.support.mail import PASSWORD, smtp

MESSAGE = {"to": "ann@example.com", "subject": "Été", "body": "À demain\n.\nFin"}


def server(inbox, **changes):
    options = {"port": inbox.port, "password": PASSWORD, "ca_file": "ca.pem"} | changes
    return SmtpServer("127.0.0.1", "Café <shop@example.org>", **options)


def asked(tool, **changes):
    agent = Agent(ScriptedModel(call("send_email", **MESSAGE | changes), "ok"), [tool])
    return agent, agent.run("Go.")


def sent(mailer, **changes):
    agent, run = asked(email_tool(mailer), **changes)
    return agent.resume(agent.approve(run.pending[0].id, by="alice")).calls[0]


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_it_is_sent_with_tls_and_a_login(security):
    with smtp(security) as inbox:
        done = sent(server(inbox, security=security))
    ((recipients, message),) = inbox.received
    assert done.result == f'{{"success":true,"message_id":"<{done.id}@example.org>"}}'
    assert (recipients, message["Message-ID"]) == (["ann@example.com"], f"<{done.id}@example.org>")
    assert (message["From"], message["Subject"]) == ("Café <shop@example.org>", "Été")
    assert message.get_content().splitlines() == ["À demain", ".", "Fin"]


@pytest.mark.parametrize(
    ("to", "on_the_wire"),
    [("ann@bücher.example.com", "ann@xn--bcher-kva.example.com"), ("zoé@example.com",) * 2],
)
def test_international_addresses(to, on_the_wire):
    with smtp() as inbox:
        sent(server(inbox), to=to)
    assert inbox.received[0][0] == [on_the_wire]


@pytest.mark.parametrize(
    ("security", "options", "to", "message"),
    [
        ("starttls", {"password": "wrong"}, "ann", "refused the username or password"),
        ("starttls", {"ca_file": None}, "ann", "certificate is not trusted"),
        ("starttls", {"security": "tls"}, "ann", "no secure connection"),
        ("none", {}, "ann", "STARTTLS extension not supported"),
        ("starttls", {}, "gone", "refused the recipient for good (550)"),
        ("starttls", {"port": 9}, "ann", "cannot be reached"),
    ],
)
def test_a_failure_before_the_message_is_clean(security, options, to, message):
    with smtp(security) as inbox:
        done = sent(server(inbox, **options), to=f"{to}@example.com")
    assert (done.status, inbox.received) == ("failed", []) and message in done.result


@pytest.mark.parametrize(
    ("answer", "status"), [(None, "unknown"), ("what?", "unknown"), ("451 Later", "failed")]
)
def test_after_the_message_only_a_refusal_is_a_failure(answer, status):
    with smtp() as inbox:
        inbox.after_data = answer
        assert sent(server(inbox)).status == status
    assert len(inbox.received) == 1


@pytest.mark.parametrize(
    ("to", "answer", "may_have_gone"),
    [("ann", "451 Later", True), ("ann", "554 Relay failed", True), ("gone", "250 OK", False)],
)
def test_an_error_after_the_message_does_not_prove_that_it_stayed(to, answer, may_have_gone):
    sending = call("send_email", **MESSAGE | {"to": f"{to}@example.com"})
    with smtp() as inbox:
        inbox.after_data = answer
        tools = [email_tool(server(inbox))]
        run = Agent(ScriptedModel(sending, sending, "ok"), tools, rules=[allow("send_email")]).run(
            "Go."
        )
    assert [each.status for each in run.calls] == [
        "failed",
        "waiting" if may_have_gone else "failed",
    ]
    assert ("was not sent" not in run.calls[0].result) == may_have_gone
    assert len(inbox.received) == may_have_gone


def test_a_reply_is_not_read_without_end():
    with smtp() as inbox:
        inbox.after_data = "250-and more\r\n" * 5000 + "250 OK"
        assert sent(server(inbox)).status == "unknown"


@pytest.mark.parametrize(
    "change",
    [
        {"to": "Dupont"},
        {"to": "Ann <ann@example.com>"},
        {"to": "ann@example.com, eve@example.com"},
        {"to": "ann@example.com\nBcc: eve@example.com"},
        {"to": "=?utf-8?q?eve=40evil.example=2C?=@example.com"},
        {"subject": "Hello\r\nBcc: eve@example.com"},
        {"subject": "Hello\u2028Bcc: eve@example.com"},
        {"subject": "=?utf-8?q?Hello=0ABcc:_eve@example.com?="},
    ],
)
def test_a_bad_header_is_refused_before_anyone_is_asked(change):
    tool = email_tool(SmtpServer("127.0.0.1", "shop@example.org"))
    assert asked(tool, **change)[1].calls[0].refusal == "invalid"


def test_with_no_server_nobody_is_asked():
    _, run = asked(email_tool(None))
    assert (run.status, run.calls[0].status) == ("done", "refused")
    assert "No mail server is configured" in run.calls[0].result


@pytest.mark.parametrize(
    ("to", "status"),
    [
        ("Ann@EXAMPLE.com", "waiting"),
        ("bob@example.net", "waiting"),
        ("eve@example.net", "refused"),
        ("eve@notexample.com", "refused"),
        ("eve@example.com.example.org", "refused"),
        ("eve%example.org@example.com", "refused"),
    ],
)
def test_the_allow_list(to, status):
    mailer = SmtpServer("127.0.0.1", "shop@example.org")
    agent, run = asked(email_tool(mailer, allow=["example.com", "Bob@example.net"]), to=to)
    assert run.calls[0].status == status
    if run.pending:
        with pytest.raises(DecisionError, match="not among the allowed"):
            agent.approve(run.pending[0].id, by="alice", arguments={"to": "eve@example.net"})


def test_a_password_never_crosses_a_network_in_the_clear():
    with pytest.raises(UsageError, match="on this machine"):
        SmtpServer("smtp.example.com", "shop@example.org", security="none")
