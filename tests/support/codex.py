"""Runs the Codex CLI against a scripted model, in a network namespace that has only loopback.

`codex` starts this file again inside the namespace, where it serves the model and runs Codex.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
web_search = "disabled"
features = {{ plugins = false, apps = false, shell_tool = false }}

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[mcp_servers.gate]
command = {command}
args = {args}
env_vars = ["HANDRAIL_JOURNAL", "XDG_DATA_HOME"]
default_tools_approval_mode = "approve"
required = true
startup_timeout_sec = 60
"""


def call(name, **arguments):
    named = {"type": "function_call", "namespace": "mcp__gate", "name": name}
    return named | {"arguments": json.dumps(arguments)}


@contextlib.contextmanager
def codex(gateway, *steps, policy):
    """Yields `finish`, which waits for Codex and returns the requests that the model got."""
    said = [{"type": "output_text", "text": "Done."}]
    script = [*steps, {"type": "message", "role": "assistant", "content": said}]
    inside = [sys.executable, __file__, json.dumps([gateway, script, policy])]
    command = ["unshare", "--map-root-user", "--net", *inside]

    def finish():
        answer, log = process.communicate(timeout=120)
        assert (process.returncode, answer.strip()) == (0, "Done."), log
        return json.loads(Path("requests.json").read_text())

    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True, process_group=0) as process:
        try:
            yield finish
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def _run_inside(gateway, script, policy):
    class Model(BaseHTTPRequestHandler):
        """Speaks the Responses API, and answers each request with the script's next item."""

        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            step, item = f"step{len(requests)}", script.pop(0)
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for kind, fields in (
                ("response.created", {"response": {"id": step}}),
                ("response.output_item.done", {"item": item | {"call_id": step}}),
                ("response.completed", {"response": {"id": step}}),
            ):
                data = json.dumps({"type": kind, **fields})
                self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Codex is run only where there is no network but loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    requests, model = [], ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    (home := Path("codex-home").absolute()).mkdir()
    server = {"command": json.dumps(gateway[0]), "args": json.dumps(gateway[1:])}
    (home / "config.toml").write_text(CONFIG.format(port=model.server_port, **server))
    env = {name: os.environ[name] for name in ("PATH", "HANDRAIL_JOURNAL", "XDG_DATA_HOME")}
    env |= dict.fromkeys(("HOME", "CODEX_HOME"), str(home))
    command = ["codex", "exec", "--skip-git-repo-check", "-c", f"approval_policy={policy}", "Go."]
    status = subprocess.run(command, env=env, stdin=subprocess.DEVNULL).returncode
    Path("requests.json").write_text(json.dumps(requests))
    sys.exit(status)


if __name__ == "__main__":
    _run_inside(*json.loads(sys.argv[1]))
