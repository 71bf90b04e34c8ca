"""A signed webhook, by the Standard Webhooks specification."""

import base64
import binascii
import hmac
import time
from typing import Any
from urllib.parse import urlsplit

from handrail.core.errors import ToolError, UsageError
from handrail.core.fold import fold
from handrail.core.values import tenant_of
from handrail.integrations.notifying.notifier import (
    SECONDS,
    Message,
    Names,
    Notifier,
    Undelivered,
    digest,
    interest,
)
from handrail.text import exact_json
from handrail.toolbox import web
from handrail.views.notifications import ASKING

SERVED_AT = "http://127.0.0.1:8420"
"""Where `handrail serve` listens by default."""


class Webhook(Notifier):
    """Posts a signed message to a URL for each event. Give it to `journal.subscribe`.

    Messages are signed as the Standard Webhooks specification describes.

    By default, `console_url` is `http://127.0.0.1:8420`, where `handrail serve` listens.

    Args:
        url: Where to post. It must use `https`, unless it is on this machine.
        secret: The signing key, which is `whsec_` and 24 or more bytes in base64.
        content: Whether to add the principal, tenant, arguments, reason, preview and answer. By
            default, a message holds ids, the tool's name and a link.
        events: The name of the event to post, or a list of names. The default is every event.
        console_url: The address at which people reach the console. Each message links to it.
    """

    def __init__(
        self,
        url: str,
        secret: str,
        *,
        content: bool = False,
        events: Names | None = None,
        console_url: str = SERVED_AT,
    ) -> None:
        # Only the host is named, because a webhook's path is often its secret.
        host = urlsplit(web.checked_url(url, "a webhook")).hostname
        name = f"the webhook to {host} ({digest(url)[:12]})"
        super().__init__(name, interest(events), console_url)
        try:
            self._key = base64.b64decode(
                (secret or "").strip().removeprefix("whsec_"), validate=True
            )
        except (binascii.Error, ValueError):
            self._key = b""
        if len(self._key) < 24:
            raise UsageError("A webhook's secret must be whsec_ and 24 or more bytes in base64.")
        self._url, self._content = url, content

    def send(self, message: Message) -> None:
        sent = {"type": message.type, "timestamp": message.news[0].at.isoformat()}
        body = exact_json.dumps(sent | {"data": self._data(message)}).encode()
        timestamp = str(int(time.time()))
        signature = hmac.digest(self._key, f"{message.id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            reply = web.send("It", "POST", self._url, SECONDS, content=body, headers=headers)
        except (ToolError, web.NoReply) as error:
            raise Undelivered(str(error)) from None
        if (status := reply.status) // 100 != 2 and status != 410:  # 410 declines it for good
            raise Undelivered(
                f"It answered with status {status}.",
                is_refusal=status < 500 and status not in (408, 429),
                retry_after=reply.headers.get("retry-after", ""),
            )

    def _data(self, message: Message) -> dict[str, Any]:
        """As things stood at the event, so that each attempt has the same body."""
        (news,), run = message.news, message.run
        run = run if news.type == "call.reminder" else fold(run.events[: news.seq])
        calls = [run.call(news.call_id)] if news.call_id else []
        data: dict[str, Any] = {"run_id": run.id, "agent": run.start.agent}
        data["link"] = self.link(run, calls)
        content: dict[str, Any] = {"principal": run.principal and run.principal.id}
        content["tenant"] = tenant_of(run.principal)
        if by := news.type not in ASKING and getattr(run.events[-1], "by", None):
            content["by"] = by
        if not calls:
            content |= {"text": run.text, "error": run.error}
        for call in calls:
            data |= {"call_id": call.id, "tool": call.name}
            if call.status == "waiting" and call.expires:
                data |= {"expires": call.expires.isoformat(), "approver_roles": call.terms.roles}
                data |= {"confirm": True} if call.terms.confirm else {}
                data |= {"alarm": True} if call.alarm else {}
            content |= {"arguments": call.arguments, "reason": call.reason, "preview": call.preview}
            content["unsourced"] = [figure.text for figure in call.unsourced]
            content |= {"alarm_reason": call.alarm} if call.alarm else {}
        return data | content if self._content else data
