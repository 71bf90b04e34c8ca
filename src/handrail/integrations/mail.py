"""E-mail to approvers. It quotes nothing from a model, so its one link is the console's."""

from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from handrail.core.errors import ToolError, UsageError
from handrail.integrations.notifying import wording
from handrail.integrations.notifying.notifier import (
    Message,
    Names,
    Notifier,
    Undelivered,
    digest,
    interest,
)
from handrail.toolbox.mail import Mailer, address


class Email(Notifier):
    """Writes to one address about the calls that need an approver. Give it to `journal.subscribe`.

    A message quotes nothing that a model wrote, so its only link leads to the console.

    Calls that only the requester confirms are not mailed.

    Args:
        server: The server to send through, such as an `SmtpServer`.
        to: The address to write to.
        console_url: The address at which people reach the console. Each message links to it.
        roles: A role or a list of roles. If given, only calls that need one of them are reported.
        events: The name of an event, or a list of names. If given, only those events send mail.
        all_tenants: Whether to report the calls of every tenant. By default, a notifier on the
            whole journal reports only on people who have no tenant.
    """

    def __init__(
        self,
        server: Mailer,
        to: str,
        *,
        console_url: str,
        roles: Names | None = None,
        events: Names | None = None,
        all_tenants: bool = False,
    ) -> None:
        try:
            self._server, self._to = server, address(to)
        except (ValueError, AttributeError):
            raise UsageError(f"Give one e-mail address to notify, not {to!r}.") from None
        wanted = interest(events, roles, people=True)
        name = " ".join([f"e-mail to {self._to}", *wanted.roles])
        super().__init__(name, wanted, console_url, all_tenants)

    def send(self, message: Message) -> None:
        run, calls, sender = message.run, message.calls, self._server.sender
        user, _, domain = self._to.rpartition("@")
        mail = EmailMessage(SMTP.clone(cte_type="7bit", utf8=not self._to.isascii()))
        mail["From"], mail["To"] = sender, Address(username=user, domain=domain)
        mail["Subject"] = heading = wording.heading(message.type, run, calls)
        mail["Message-ID"] = f"<{digest(message.id, self._to)}@{sender.domain}>"
        mail["Date"], mail["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
        if wording.is_alarm(calls):
            mail["Importance"] = "high"
        lines = [heading, "", *wording.summary(run, calls), "", "Sign in to see it:"]
        mail.set_content("\n".join([*lines, self.link(run, calls)]))
        try:
            self._server.deliver(mail)
        except (ToolError, OSError) as error:
            raise Undelivered(str(error), is_refusal="for good" in str(error)) from None
