"""Handing a message to a mail server, and knowing whether it may have gone."""

import contextlib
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

Security = Literal["starttls", "tls", "none"]
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class SmtpServer:
    """`security` is `tls` on port 465, else `starttls`. `seconds` is for each of its replies."""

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
            # From here on, any failure but the server's own "no" leaves the outcome unknown.
            try:
                code, text = server.data(data)
            except smtplib.SMTPDataError as refusal:
                code, text = refusal.smtp_code, b""
                if code // 100 == 2:  # nothing was sent, whatever the server thinks
                    code = 554
            if code // 100 not in (2, 4, 5):
                raise smtplib.SMTPResponseException(code, text)
            _expect((code, text), "the message")
            with contextlib.suppress(OSError):
                server.quit()
        return {}

    def _connect(self, stack: contextlib.ExitStack) -> smtplib.SMTP:
        trust = ssl.create_default_context(cafile=self._ca_file)
        # Naming ourselves spares a DNS lookup, and keeps this machine's name out of the message.
        place = (self._host, self._port, self.sender.domain)
        server = (
            smtplib.SMTP_SSL(*place, timeout=self._seconds, context=trust)
            if self._security == "tls"
            else smtplib.SMTP(*place, timeout=self._seconds)
        )
        stack.callback(server.close)
        if self._security == "starttls":
            server.starttls(context=trust)  # raises if it is not offered
        server.ehlo_or_helo_if_needed()
        if self._login:
            server.login(*self._login)
        return server


def _options(recipient: str) -> list[str]:
    return [] if recipient.isascii() else ["SMTPUTF8"]


def _expect(reply: tuple[int, bytes], what: str) -> None:
    """Only the code is passed on. The tool is trusted, and the text may be an outsider's."""
    if (code := reply[0]) // 100 != 2:
        how = "for now" if code // 100 == 4 else "for good"
        raise ToolError(f"The e-mail was not sent: the mail server refused {what} {how} ({code}).")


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
