"""Handing a message to a mail server, and knowing whether it may have gone."""

import contextlib
import io
import os
import smtplib
import ssl
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import parseaddr
from typing import Literal

from handrail.core.errors import ToolError, UsageError
from handrail.toolbox.mail import address
from handrail.toolbox.web import LOOPBACK
from handrail.tools.results import RemoteError

Security = Literal["starttls", "tls", "none"]
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_MAX_REPLY_LINES = 1000


class SmtpServer:
    """A mail server to send through. Give it to `email_tool` or to the `Email` notifier.

    Args:
        host: The server's host name.
        sender: The address that mail comes from, which may be written as `Shop <shop@example.com>`.
        port: The default is 587 for `starttls`, 465 for `tls` and 25 for `none`.
        security: The default is `tls` on port 465, and otherwise `starttls`. `none` is allowed only
            for a server on this machine.
        username: The name to sign in with. The default is the sender's address.
        password: The password to sign in with. Without it, Handrail does not sign in.
        ca_file: The certificate of a private authority, to trust in place of the system's.
        seconds: How long to wait for each of the server's replies.
    """

    def __init__(
        self,
        host: str,
        sender: str,
        *,
        port: int | None = None,
        security: Security | None = None,
        username: str | None = None,
        password: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        seconds: float = 20,
    ) -> None:
        self._security = security or ("tls" if port == _PORTS["tls"] else "starttls")
        if self._security not in _PORTS or (self._security == "none" and host not in LOOPBACK):
            raise UsageError('Mail security is "starttls" or "tls", or "none" on this machine.')
        name, mailbox = parseaddr(sender)
        try:
            self.sender = Address(name, addr_spec=address(mailbox))
        except ValueError:
            raise UsageError(f'The sender "{sender}" is not an e-mail address.') from None
        if username and not password:
            raise UsageError("A mail server's username needs a password.")
        self._login = (username or mailbox, password) if password else None
        self._host, self._port = host, port or _PORTS[self._security]
        self._ca_file, self._seconds = ca_file, seconds

    def deliver(self, message: EmailMessage) -> dict[str, str]:
        data, recipient = message.as_bytes(), message["To"].addresses[0].addr_spec
        with contextlib.ExitStack() as stack:
            try:
                server = self._connect(stack)
                _expect(server.mail(self.sender.addr_spec, _options(recipient)), "the sender")
                _expect(server.rcpt(recipient), "the recipient")
            except (OSError, UnicodeError) as error:
                raise ToolError(f"The e-mail was not sent: {_cause(error)}.") from None
            try:
                code, text = server.data(data)
            except smtplib.SMTPDataError as refusal:  # of the command, before any of the message
                raise ToolError(f"The e-mail was not sent: {_cause(refusal)}.") from None
            if code // 100 in (4, 5):  # a relay may have passed it on before it failed
                raise RemoteError(
                    f"The mail server received the e-mail, then refused it {_refusal(code)}. "
                    "It may have been delivered all the same."
                )
            if code // 100 != 2:  # which leaves the outcome unknown, as a lost connection does
                raise smtplib.SMTPResponseException(code, text)
            with contextlib.suppress(OSError):
                server.quit()
        return {}

    def _connect(self, stack: contextlib.ExitStack) -> smtplib.SMTP:
        trust = ssl.create_default_context(cafile=self._ca_file)
        # Naming ourselves spares a DNS lookup, and keeps this machine's name out of the message.
        place = (self._host, self._port, self.sender.domain)
        server = (
            _SecureClient(*place, timeout=self._seconds, context=trust)
            if self._security == "tls"
            else _Client(*place, timeout=self._seconds)
        )
        stack.callback(server.close)
        if self._security == "starttls":
            server.starttls(context=trust)  # raises if it is not offered
        server.ehlo_or_helo_if_needed()
        if self._login:
            server.login(*self._login)
        return server


class _Replies(io.BufferedReader):
    """A reader that limits the number of lines in replies. smtplib limits only their length."""

    _lines = 0

    def readline(self, size: int | None = -1, /) -> bytes:
        self._lines += 1
        if self._lines > _MAX_REPLY_LINES:
            raise OSError("The reply does not end.")
        return super().readline(size)


class _Client(smtplib.SMTP):
    def getreply(self) -> tuple[int, bytes]:
        if self.file is None and self.sock:
            self.file = _Replies(self.sock.makefile("rb", buffering=0))
        return super().getreply()


class _SecureClient(_Client, smtplib.SMTP_SSL):
    pass


def _options(recipient: str) -> list[str]:
    return [] if recipient.isascii() else ["SMTPUTF8"]


def _expect(reply: tuple[int, bytes], what: str) -> None:
    """Raise on a refusal, quoting only its code: the tool is trusted, and the reply is not."""
    if (code := reply[0]) // 100 != 2:
        raise ToolError(
            f"The e-mail was not sent: the mail server refused {what} {_refusal(code)}."
        )


def _refusal(code: int) -> str:
    return f"{'for now' if code // 100 == 4 else 'for good'} ({code})"


def _cause(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return "the mail server refused the username or password"
        case ssl.SSLCertVerificationError():
            return f"the mail server's certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return f"no secure connection could be made ({error.reason}). Check port and security"
        case smtplib.SMTPNotSupportedError():
            return str(error).rstrip(".")
        case smtplib.SMTPResponseException():
            return f"the mail server answered {error.smtp_code}"
        case UnicodeError():
            return "the host, sender, username and password must be ASCII"
        case FileNotFoundError():
            return "the ca_file is missing"
    return "the mail server cannot be reached, or did not answer"
