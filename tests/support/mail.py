"""A real SMTP server on loopback, with TLS and a login."""

import contextlib
import email
import email.policy
import ssl
import warnings

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.servers import free_port

PASSWORD = "mail-test-password"


class Inbox:
    def __init__(self):
        self.received, self.after_data = [], "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append((envelope.rcpt_tos, message))
        if self.after_data is None:
            server.transport.abort()
        return self.after_data or ""


@contextlib.contextmanager
def smtp(security="starttls"):
    """Its authority's certificate is written to `ca.pem`."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")

    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    secure = {"authenticator": authenticate, "auth_required": True}
    options = {
        "starttls": secure | {"tls_context": tls, "require_starttls": True},
        "tls": secure | {"ssl_context": tls, "auth_require_tls": False},
        "none": {},
    }[security]
    inbox = Inbox()
    inbox.port = free_port()
    controller = Controller(inbox, "127.0.0.1", inbox.port, ready_timeout=60, **options)
    with warnings.catch_warnings(action="ignore"):
        controller.start()
        try:
            yield inbox
        finally:
            controller.stop()
