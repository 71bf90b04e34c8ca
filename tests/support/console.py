"""The console on a real server in this process, and clients for it."""

import contextlib
import json
import socket
import threading

import httpx2
import uvicorn

from handrail import Principal
from handrail.console import create_app
from tests.support.tools import wait_until

EVERY_ROLE = ("ask", "approve", "audit")


@contextlib.contextmanager
def serving(app, port=0):
    """Yields its address."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=0.2
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Console:
    def __init__(self, agent, stack, **options):
        self.agent, self._stack = agent, stack
        self.url = stack.enter_context(serving(create_app(agent, **options)))

    def token(self, name="owner", *roles):
        return self.agent.journal.tokens.create(Principal(name, roles or EVERY_ROLE))

    def client(self, name="owner", *roles):
        return self._stack.enter_context(client(self.url, self.token(name, *roles)))


def client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False)


def start(client, prompt="Go.", until=("done", "waiting", "failed"), **body):
    response = client.post("/api/runs", json={"prompt": prompt, **body})
    assert response.status_code == 202, response.text
    return reaches(client, response.json()["id"], *until)


def reaches(client, run_id, *statuses):
    wait_until(lambda: client.get(f"/api/runs/{run_id}").json()["status"] in statuses)
    return client.get(f"/api/runs/{run_id}").json()


def follow(client, run_id, after=None):
    """Each server-sent event as (id, name, data)."""
    headers = {"Last-Event-ID": str(after)} if after else {}
    with client.stream("GET", f"/api/runs/{run_id}/events", headers=headers) as response:
        fields = {}
        for line in response.iter_lines():
            if line:
                fields.update([line.partition(": ")[::2]])
                continue
            if "event" in fields:
                yield int(fields.get("id", 0)), fields["event"], json.loads(fields["data"])
            fields = {}
