"""Approvals in a Slack channel: the messages, and reading a press of their buttons."""

import contextlib
import http.client
import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qs

from handrail.core.errors import UsageError
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.integrations import slack_blocks
from handrail.integrations.notifying.notifier import (
    SECONDS,
    Message,
    Names,
    Notifier,
    Undelivered,
    digest,
    interest,
)
from handrail.toolbox.web import checked_url
from handrail.views.notifications import ASKING

try:
    from slack_sdk import WebClient
    from slack_sdk.errors import SlackApiError, SlackClientError
    from slack_sdk.signature import SignatureVerifier
except ImportError:
    raise UsageError(
        "Slack needs an extra. Install it with: pip install 'handrail[slack]'"
    ) from None

_PASSING = (
    "ratelimited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
)
_TOO_LONG = ("invalid_blocks", "msg_blocks_too_long", "msg_too_long")
_log = logging.getLogger("handrail")


@dataclass(frozen=True)
class Press:
    """A press of one of a notifier's buttons, which Slack has signed."""

    user: str
    """Slack's id for whoever pressed."""
    person: Principal | None
    """Who that is, if they are of the workspace and among the notifier's `users`."""
    decision: Literal["approve", "reject"]
    run_id: str
    places: list[int]
    """Where the calls are in the run's `calls`."""
    shown: str


class Slack(Notifier):
    """Posts the calls that need an approver to a Slack channel. Give it to `journal.subscribe`.

    Slack must send the presses of a message's buttons to the console, at `/slack`.

    Someone who presses a button and may not decide is told privately why nothing happened. Calls
    that only the requester confirms are not posted.

    Args:
        token: The Slack app's bot token.
        signing_secret: The app's signing secret, with which each press is verified.
        team: Slack's id for the workspace.
        channel: Slack's id for the channel, such as `C0123ABCD`.
        users: Maps Slack's member ids to principals. Nobody else can decide with the buttons.
        console_url: The address at which people reach the console. Each message links to it.
        roles: A role or a list of roles. If given, only calls that need one of them are reported.
        all_tenants: Whether to report the calls of every tenant. By default, a notifier on the
            whole journal reports only on people who have no tenant.
        api_url: The address of Slack's API.
    """

    def __init__(
        self,
        token: str,
        signing_secret: str,
        *,
        team: str,
        channel: str,
        users: Mapping[str, Principal],
        console_url: str,
        roles: Names | None = None,
        all_tenants: bool = False,
        api_url: str = "https://slack.com/api/",
    ) -> None:
        if not all(
            re.fullmatch(r"[!-~]+", (each or "").strip()) for each in (token, signing_secret)
        ):
            raise UsageError("Slack needs the app's bot token and its signing secret.")
        for given in (team, channel, *users):
            if not re.fullmatch("[A-Z][A-Z0-9]+", str(given)):
                raise UsageError(f"Give Slack's id, such as C0123ABCD, and not the name {given!r}.")
        if not all(isinstance(each, Principal) for each in users.values()):
            raise UsageError('Map each Slack user to a Principal("ann", roles=["approve"]).')
        checked_url(api_url, "Slack's API")
        wanted = interest(None, roles, people=True)
        name = " ".join([f"Slack channel {channel} of {team}", *wanted.roles])
        super().__init__(name, wanted, console_url, all_tenants)
        self._team, self._channel, self._users = team, channel, dict(users)
        self._key = digest(name)[:12]
        self._client = WebClient(token, api_url, timeout=SECONDS, retry_handlers=[])
        self._verifier = SignatureVerifier(signing_secret.strip())

    def send(self, message: Message) -> str | None:
        """A decision needs no message of its own, since the one that asked for it is updated."""
        if message.calls and message.type not in ASKING:
            return None
        plain = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        run, calls = message.run, message.calls
        answer = self._show("chat.postMessage", message.type, run, calls, plain)
        is_open = any(call.needs_person for call in calls)
        return json.dumps([answer["channel"], answer["ts"], message.type]) if is_open else None

    def update(self, receipt: str, run: Run, calls: Sequence[Call]) -> None:
        channel, ts, kind = json.loads(receipt)
        try:
            self._show("chat.update", kind, run, calls, {"channel": channel, "ts": ts})
        except Undelivered as error:
            if not error.is_refusal:
                raise
            _log.warning("A message in %s cannot be updated: %s", self.name, error)

    def is_signed(self, body: bytes, headers: Mapping[str, str]) -> bool:
        """Whether Slack signed this request within the last five minutes."""
        return self._verifier.is_valid_request(body, headers)

    def press(self, body: bytes) -> Press | None:
        """Read a signed request. None if it is not about a button in this notifier's channel."""
        with contextlib.suppress(LookupError, TypeError, ValueError, RecursionError):
            payload = json.loads(parse_qs(body.decode())["payload"][0])
            (action,), user = payload["actions"], payload["user"]
            key, run_id, places, shown = json.loads(action["value"])
            where = (payload["type"], key, payload["channel"]["id"])
            is_sound = isinstance(run_id, str) and places and all(type(x) is int for x in places)
            is_decision = action["action_id"] in ("approve", "reject")
            if where == ("block_actions", self._key, self._channel) and is_sound and is_decision:
                # A shared channel has members of other workspaces too.
                is_member = payload["team"]["id"] == user["team_id"] == self._team
                person = self._users.get(user["id"]) if is_member else None
                return Press(user["id"], person, action["action_id"], run_id, places, shown)
        return None

    def answer(self, press: Press, text: str) -> None:
        """Tell whoever pressed, and nobody else, why it had no effect."""
        try:
            self._call("chat.postEphemeral", slack_blocks.notice(text) | {"user": press.user})
        except Undelivered as error:
            _log.warning("A press in %s could not be answered: %s", self.name, error)

    def _show(
        self, method: str, kind: str, run: Run, calls: Sequence[Call], more: dict[str, Any]
    ) -> Any:
        kind = "call.decided" if calls and not any(x.needs_person for x in calls) else kind
        about = (kind, run, calls, self.link(run, calls))
        try:
            return self._call(method, slack_blocks.message(*about, self._key) | more)
        except Undelivered as error:
            if str(error) not in _TOO_LONG:
                raise
        return self._call(method, slack_blocks.message(*about, None) | more)

    def _call(self, method: str, fields: dict[str, Any]) -> Any:
        try:
            return self._client.api_call(method, json={"channel": self._channel} | fields)
        except SlackApiError as error:
            answer = error.response
            problem = str(answer.get("error"))[:60]
            headers = {name.lower(): value for name, value in answer.headers.items()}
            raise Undelivered(
                problem,
                is_refusal=answer.status_code == 200 and problem not in _PASSING,
                retry_after=headers.get("retry-after", ""),
            ) from None
        except (SlackClientError, OSError, http.client.HTTPException) as error:
            raise Undelivered(type(error).__name__) from None
