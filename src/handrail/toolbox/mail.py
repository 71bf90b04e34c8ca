"""The `send_email` tool: what it accepts, and the message that it makes."""

import re
from collections.abc import Collection
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from typing import Annotated, Any, Protocol
from urllib.parse import quote

from pydantic import AfterValidator, Field

from handrail.core.errors import ToolError, UsageError
from handrail.toolbox.store import Store
from handrail.tools.context import Context
from handrail.tools.tool import Tool, tool

# A mail library decodes these, so they can hide a line break, or say what no approver saw.
_ENCODED_WORD = re.compile(r"=\?.*\?=")


class Mailer(Protocol):
    sender: Address

    def deliver(self, message: EmailMessage) -> dict[str, str]:
        """Send the message, and return extra fields for the tool's result.

        Raises RemoteError if a server took the message and then answered with an error, and any
        other ToolError only if the message has not gone.
        """


def address(text: str) -> str:
    """Validate one plain address, and return it with an ASCII domain. Raises ValueError."""
    from email_validator import validate_email  # slow to import

    valid = validate_email(_plain_line(text), check_deliverability=False, test_environment=True)
    return f"{text.rpartition('@')[0]}@{valid.ascii_domain}"


def _plain_line(text: str) -> str:
    if text.splitlines() not in ([], [text]) or "\0" in text or _ENCODED_WORD.search(text):
        raise ValueError("must be one line of plain text")
    return text


def email_tool(
    server: Mailer | None, *, allow: Collection[str] | None = None, clients: Store | None = None
) -> Tool[..., dict[str, Any]]:
    """Build `send_email`, an irreversible tool that sends plain text to one address.

    The `Message-ID` is made from the call's idempotency key.

    Args:
        server: The server to send through, such as an `SmtpServer`. With None, every call is
            refused.
        allow: The only addresses and whole domains that may get mail. They raise no alarm. By
            default, any address may get mail.
        clients: A store whose imported clients are known recipients, and so raise no alarm.
    """
    allowed = None if allow is None else _entries([allow] if isinstance(allow, str) else allow)

    def is_allowed(to: str) -> bool:
        # Some servers pass mail for eve%elsewhere@here on, so a listed domain does not cover that.
        domain = "" if re.search("[%!]", to) else to.rpartition("@")[2]
        return bool({to.lower(), domain} & (allowed or set()))

    def is_known(target: str) -> bool:
        if not re.fullmatch(r"[^\s@/:]+@[\w.-]+", target):
            return False
        return is_allowed(target) or (clients is not None and clients.has_client(target))

    def check(to: str) -> Mailer:
        if server is None:
            raise ToolError("No mail server is configured, so no e-mail can be sent.")
        if allowed is not None and not is_allowed(to):
            raise ToolError(f"{to} is not among the allowed recipients.")
        return server

    @tool(
        effect="irreversible",
        targets=["to"],
        trusted=True,
        check=check,
        directory=is_known,
        timeout=180,
    )
    def send_email(
        to: Annotated[str, AfterValidator(address)],
        subject: Annotated[str, Field(max_length=500), AfterValidator(_plain_line)],
        body: str,
        context: Context,
    ) -> dict[str, Any]:
        """Send an e-mail message to one address.

        Use it only when the user asks for a message to be sent. Do not use it for a draft, and
        never guess an address. Returns success and the message's id once the mail server has
        accepted it. An invalid or refused address is an error.

        Args:
            to: The recipient's e-mail address.
            subject: The subject, on one line.
            body: The whole message, as plain text.
        """
        mailer = check(to)
        user, _, domain = to.rpartition("@")
        # A gate's run id may hold ":" or "@", which neither this id nor a file on Windows can.
        message_id = f"<{quote(context.idempotency_key)}@{mailer.sender.domain}>"
        message = EmailMessage(SMTP.clone(cte_type="7bit", utf8=not to.isascii()))
        message["From"], message["To"] = mailer.sender, Address(username=user, domain=domain)
        message["Subject"], message["Message-ID"] = subject, message_id
        message["Date"] = formatdate(localtime=True)
        message.set_content(body)
        return {"success": True, "message_id": message_id} | mailer.deliver(message)

    return send_email


def _entries(allow: Collection[str]) -> set[str]:
    entries = set()
    for entry in allow:
        name = entry.strip().removeprefix("*").removeprefix("@")
        try:
            whole = address(name if "@" in name else f"someone@{name}").lower()
        except ValueError:
            raise UsageError(f'"{entry}" is neither an e-mail address nor a domain.') from None
        entries.add(whole if "@" in name else whole.partition("@")[2])
    return entries
