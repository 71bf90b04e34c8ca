"""A signed webhook, by the Standard Webhooks specification, whenever a call needs a person."""

import base64
import binascii
import hmac
import logging
import time
from typing import Any
from urllib.parse import urlsplit

from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.run import Run
from handrail.support import shutdown
from handrail.text import exact_json

_PAUSES = (0, 1, 3, 30, 120)  # before each attempt
_log = logging.getLogger("handrail")


class Webhook:
    """A subscriber for `journal.subscribe` that posts webhooks. It never delays or fails a run.

    `secret` is `whsec_` and 24 or more bytes in base64. The message holds ids and the tool's
    name; with `content`, also the principal, tenant, arguments, reason and preview.
    """

    def __init__(self, url: str, secret: str, *, content: bool = False) -> None:
        parts = urlsplit(url)
        is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        if not parts.hostname or parts.scheme not in (
            ("https", "http") if is_local else ("https",)
        ):
            raise UsageError("A webhook's address must begin with https://, unless it is local.")
        try:
            self._key = base64.b64decode(
                (secret or "").strip().removeprefix("whsec_"), validate=True
            )
        except (binascii.Error, ValueError):
            self._key = b""
        if len(self._key) < 24:
            raise UsageError("A webhook's secret must be whsec_ and 24 or more bytes in base64.")
        self._url, self._host, self._content = url, parts.hostname, content

    def __call__(self, run: Run, events: tuple[e.Event, ...]) -> None:
        for seq, event in enumerate(events, start=len(run.events) - len(events) + 1):
            if isinstance(event, e.CallHeld | e.CallLost) and run.call(event.call_id).needs_person:
                message_id = f"msg_{run.id.replace('.', '_')}_{seq}"  # dots separate what is signed
                body = exact_json.dumps(self._message(run, event)).encode()
                shutdown.start_thread("a webhook", self._deliver, message_id, body)

    def _message(self, run: Run, event: e.CallHeld | e.CallLost) -> dict[str, Any]:
        call = run.call(event.call_id)
        data: dict[str, Any] = {
            "call_id": call.id,
            "run_id": run.id,
            "agent": run.start.agent,
            "tool": call.name,
        }
        if isinstance(event, e.CallHeld):
            data |= {"expires": event.expires.isoformat(), "approver_roles": event.terms.roles}
            data |= {"confirm": True} if event.terms.confirm else {}
        if self._content:
            data |= {"arguments": call.arguments, "reason": call.reason, "preview": call.preview}
            data["unsourced"] = [figure.text for figure in call.unsourced]
            data["principal"] = run.principal and run.principal.id
            data["tenant"] = run.principal and run.principal.tenant
        return {"type": f"call.{call.status}", "timestamp": event.at.isoformat(), "data": data}

    def _deliver(self, message_id: str, body: bytes) -> None:
        import httpx2  # slow to import

        for pause in _PAUSES:
            time.sleep(pause)
            timestamp = str(int(time.time()))
            signature = hmac.digest(
                self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256"
            )
            headers = {
                "content-type": "application/json",
                "webhook-id": message_id,
                "webhook-timestamp": timestamp,
                "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
            }
            try:
                status = httpx2.post(
                    self._url, content=body, headers=headers, timeout=15
                ).status_code
                if 200 <= status < 300:
                    return
                problem = f"status {status}"
            except httpx2.HTTPError as error:
                problem, status = type(error).__name__, 0
            # Only the host is named, because a webhook's path is often its secret.
            _log.warning("The webhook to %s failed (%s).", self._host, problem)
            if status == 410:  # the receiver wants no more
                return
