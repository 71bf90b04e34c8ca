"""A loopback server that speaks all four wire formats, and rejects what the real ones reject."""

import base64
import contextlib
import json
import struct
import threading
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from handrail.core.messages import ToolCall
from tests.support import wires


@dataclass
class Raw:
    """A response sent exactly as given. An iterator of bytes is sent until the client hangs up."""

    body: object
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=lambda: {"x-should-retry": "false"})


def events(*chunks):
    """A stream of server-sent events."""
    text = "".join(
        (f"event: {chunk['type']}\n" if "type" in chunk else "") + f"data: {json.dumps(chunk)}\n\n"
        for chunk in chunks
    )
    return Raw(text, content_type="text/event-stream")


def bedrock_events(*chunks):
    """A stream in the binary framing of AWS."""

    def checked(data):
        return data + struct.pack(">I", zlib.crc32(data))

    def frame(chunk):
        named = {b":message-type": b"event", b":event-type": b"chunk"}
        head = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
            for name, value in named.items()
        )
        body = b'{"bytes": "%b"}' % base64.b64encode(json.dumps(chunk, indent=1).encode())
        sizes = struct.pack(">II", len(head) + len(body) + 16, len(head))
        return checked(checked(sizes) + head + body)

    return Raw(map(frame, chunks), content_type="application/vnd.amazon.eventstream")


def error(status, message, **fields):
    return Raw({"error": {"message": message, **fields}}, status)


def client_at(address, *answers):
    """An SDK's client with a public address, whose requests are answered inside this process."""
    import anthropic
    import httpx2
    import openai

    left = deque(answers)

    def answer(request):
        raw = given if isinstance(given := left.popleft(), Raw) else Raw(given)
        text = raw.body if isinstance(raw.body, str) else json.dumps(raw.body)
        return httpx2.Response(raw.status, text=text, headers={"content-type": raw.content_type})

    options = {"base_url": address, "api_key": "key", "max_retries": 0}
    options["http_client"] = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    if "bedrock" in address:
        return anthropic.AsyncAnthropicBedrock(aws_region="us-east-1", **options)
    return (anthropic.AsyncAnthropic if "anthropic" in address else openai.AsyncOpenAI)(**options)


class Provider:
    """Each step is an answer, a call, a list of calls, a `Raw`, or a function of the request."""

    def __init__(self, tls=None):
        self.steps = deque()
        self.requests, self.raw_requests, self.headers, self.paths = [], [], [], []
        self.complaints, self.peers = [], []
        self.strict = True
        # What Ollama says of itself. Requests for it are kept apart, in `inquiries`.
        self.about = {"/api/show": {"model_info": {}}, "/api/version": {"version": "0.24.0"}}
        self.inquiries = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        self.chat = f"chat:test@{self.url}"

    def script(self, *steps):
        self.steps.extend(steps)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, request):
        wire = wires.for_path(path)
        try:
            if self.strict:
                wire.check(request)
            assert self.steps, "the script has run out"
        except AssertionError as complaint:
            self.complaints.append(complaint)
            return error(400, str(complaint))
        step = self.steps.popleft()
        while callable(step):
            step = step(request)
        if isinstance(step, Raw):
            return step
        calls = [] if isinstance(step, str) else [step] if isinstance(step, ToolCall) else step
        body = wire.reply(request, step if isinstance(step, str) else "", calls)
        if path.endswith("/invoke-with-response-stream"):
            return bedrock_events(*wire.stream(body))
        if wire is wires.Ollama and request["stream"]:
            lines = "".join(f"{json.dumps(chunk)}\n" for chunk in wire.stream(body))
            return Raw(lines, content_type="application/x-ndjson")
        return events(*wire.stream(body)) if request.get("stream") else Raw(body)

    def _handler(provider):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                provider.inquiries.append(f"{self.command} {self.path}")
                about = provider.about.get(self.path)
                self._send(Raw(about) if about else Raw("404 page not found", 404))

            def do_POST(self):
                raw = self.rfile.read(int(self.headers["content-length"]))
                if self.path == "/api/show":
                    self.do_GET()
                    return
                provider.raw_requests.append(raw)
                provider.requests.append(request := json.loads(raw))
                provider.headers.append({key.lower(): value for key, value in self.headers.items()})
                provider.paths.append(self.path)
                provider.peers.append(self.client_address)
                self._send(provider._answer(self.path, request))

            def _send(self, answer):
                headers, pieces = {"content-type": answer.content_type}, answer.body
                if isinstance(pieces, Iterator):
                    headers["connection"] = "close"
                else:
                    pieces = [(pieces if isinstance(pieces, str) else json.dumps(pieces)).encode()]
                    headers["content-length"] = len(pieces[0])
                self.send_response(answer.status)
                for key, value in (headers | answer.headers).items():
                    self.send_header(key, str(value))
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    self.wfile.writelines(pieces)

            def log_message(self, *_):
                pass

        return Handler
