"""Loopback receivers of notifications: a webhook's, and Slack's Web API as its docs describe it."""

import base64
import contextlib
import hmac
import html
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import standardwebhooks

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
TOKEN, SIGNING_SECRET, TEAM = "xoxb-test-token", "slack-test-secret", "T1"


class _Server:
    def __enter__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(length := int(self.headers["content-length"]))
                if len(body) == length:  # or else the sender was killed
                    status, reply, headers = answer(self.path, self.headers, body)
                    with contextlib.suppress(OSError):
                        self.send_response(status)
                        for name, value in {"content-type": "application/json", **headers}.items():
                            self.send_header(name, value)
                        self.end_headers()
                        self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Receiver(_Server):
    """It verifies with the specification's own library. `status(message)` chooses the answer."""

    def __init__(self, status=lambda _: 200):
        self.status, self.tried, self.taken = status, [], []

    def answer(self, path, headers, body):
        message = standardwebhooks.Webhook(SECRET).verify(body, dict(headers))
        self.tried.append(message := message | {"id": headers["webhook-id"]})
        if (status := self.status(message)) == 200:
            self.taken.append(message)
        return status, {}, {}

    @property
    def types(self):
        return [message["type"] for message in self.taken]


class Collector(_Server):
    """It keeps the latest body that an OpenTelemetry exporter has sent to each path."""

    def __init__(self):
        self.bodies = {}

    def answer(self, path, headers, body):
        self.bodies[path] = body
        return 200, {}, {}


class SlackApi(_Server):
    """Each of `faults` answers one request in place of the API."""

    def __init__(self):
        self.messages, self.ephemeral, self.faults, self.times = {}, [], [], []

    def answer(self, path, headers, body):
        self.times.append(time.monotonic())
        if self.faults:
            return self.faults.pop(0)
        sent = json.loads(body)
        is_json = headers["content-type"].startswith("application/json")
        error = _fault_in(sent["blocks"]) if is_json else "invalid_arguments"
        if headers["authorization"] != f"Bearer {TOKEN}":
            error = "invalid_auth"
        elif path == "/chat.update" and sent["ts"] not in self.messages:
            error = "message_not_found"
        if error:
            return 200, {"ok": False, "error": error}, {}
        if path == "/chat.postEphemeral":
            self.ephemeral.append((sent["user"], text_of(sent)))
            return 200, {"ok": True, "message_ts": "1.0"}, {}
        assert path in ("/chat.postMessage", "/chat.update")
        ts = sent.get("ts") or f"1700000000.{len(self.times):06}"
        self.messages[ts] = self.messages.get(ts, {}) | sent | {"ts": ts}
        return 200, {"ok": True, "channel": sent["channel"], "ts": ts}, {}

    @property
    def posted(self):
        return list(self.messages.values())


def _fault_in(blocks):
    from slack_sdk.errors import SlackObjectFormationError
    from slack_sdk.models.blocks import Block

    try:
        for block in Block.parse_all(blocks):  # Slack's own models know the limits of each field
            block.to_dict()
    except SlackObjectFormationError:
        return "invalid_blocks"
    return "msg_blocks_too_long" if len(blocks) > 50 or len(json.dumps(blocks)) > 13_000 else None


def text_of(message):
    """What a reader sees of the headers and sections."""
    return html.unescape("\n".join(x["text"]["text"] for x in message["blocks"] if "text" in x))


def markup_in(message):
    """Each mention or link that Slack would make of any text in it."""
    return re.findall("<(.*?)>", json.dumps(message))


def buttons(message):
    rows = (block["elements"] for block in message["blocks"] if block["type"] == "actions")
    return {button["action_id"]: button for row in rows for button in row}


def pressing(message, verb, user, *, value=None, home=TEAM, age=0, secret=SIGNING_SECRET, **more):
    """The request that Slack sends when `user`, of the workspace `home`, presses a button."""
    payload = {
        "type": "block_actions",
        "team": {"id": TEAM, "domain": "example"},
        "user": {"id": user, "username": "someone", "team_id": home},
        "channel": {"id": message["channel"], "name": "approvals"},
        "container": {"type": "message", "message_ts": message["ts"]},
        "actions": [{"action_id": verb, "value": value or buttons(message)[verb]["value"]}],
    }
    return signed(urlencode({"payload": json.dumps(payload | more)}).encode(), age, secret)


def signed(body, age=0, secret=SIGNING_SECRET):
    at = int(time.time()) - age
    signature = hmac.new(secret.encode(), b"v0:%d:%b" % (at, body), "sha256").hexdigest()
    headers = {"X-Slack-Request-Timestamp": str(at), "X-Slack-Signature": f"v0={signature}"}
    return {"content": body, "headers": headers}
