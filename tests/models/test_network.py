"""Proxies and private certificate authorities, with real servers on loopback."""

import base64
import contextlib
import os
import socket
import socketserver
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

import pytest
import trustme
from yarl import URL

from handrail import Agent
from handrail.models import http, network
from tests.support.provider import Provider


class Relay(socketserver.BaseRequestHandler):
    """A proxy's side of one connection: a tunnel, or plain requests that are passed on."""

    def handle(self):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += self.request.recv(1)
        self.server.heads.append(head.decode())
        if self.server.refuses:
            return self.request.sendall(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n")
        method, target, _ = head.decode().split(maxsplit=2)
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        with socket.create_connection(("127.0.0.1", port)) as onward:
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                onward.sendall(head)
            threading.Thread(target=copy, args=(onward, self.request), daemon=True).start()
            copy(self.request, onward)


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(http, "BACKOFF_SECONDS", ())


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.heads, server.refuses = True, [], False
        server.url = f"http://ann:hunter2@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def private(tmp_path):
    """A provider whose certificate comes from the authority in the file `authority`."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Provider(tls) as server:
        server.authority = tmp_path / "authorities" / "private.pem"
        server.authority.parent.mkdir()
        authority.cert_pem.write_to_path(server.authority)
        server.script("ok")
        yield server


def test_a_private_authority_is_not_trusted_unasked(private):
    assert "certificate verify failed" in Agent(private.chat).run("Go.").error
    assert not private.requests


def test_an_authority_in_a_file(private, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(private.authority))
    assert Agent(private.chat).run("Go.").text == "ok"
    assert "mismatch" in Agent(private.chat.replace("127.0.0.1", "localhost")).run("Go.").error


def test_an_authority_in_a_folder(private, monkeypatch):
    subprocess.run(["openssl", "rehash", private.authority.parent], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(private.authority.parent))
    assert Agent(private.chat).run("Go.").text == "ok"


def test_a_missing_file_of_authorities_matters_only_for_https(private, provider, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    provider.script("ok")
    assert Agent(provider.chat).run("Go.").text == "ok"
    assert "Cannot load SSL_CERT_FILE" in Agent(private.chat).run("Go.").error


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_plain_request_goes_through_the_proxy(variable, proxy, provider, monkeypatch):
    monkeypatch.setenv(variable, proxy.url)
    provider.script("ok")
    assert Agent(provider.chat).run("Go.").text == "ok"
    assert proxy.heads[0].startswith(f"POST {provider.url}/chat/completions ")


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_a_tunnel_keeps_the_key_and_the_proxys_password_apart(
    variable, proxy, private, monkeypatch
):
    monkeypatch.setenv(variable, proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(private.authority))
    monkeypatch.setenv("HANDRAIL_CHAT_API_KEY", "the-key")
    assert list(Agent(private.chat).stream("Go."))[-1].text == "ok"
    (head,), password = proxy.heads, base64.b64encode(b"ann:hunter2").decode()
    assert head.startswith("CONNECT ") and password in head and "the-key" not in head
    assert password not in str(private.headers) and "the-key" in str(private.headers)


@pytest.mark.parametrize(
    ("scheme", "told"), [("http", "the proxy answered 407"), ("socks5", "of its proxy")]
)
def test_a_proxy_that_fails_is_not_gone_round(scheme, told, proxy, private, monkeypatch):
    proxy.refuses = True
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("http", scheme))
    said = Agent(private.chat).run("Go.").error
    assert told in said and "hunter2" not in said


def test_an_exempt_host_is_reached_directly(proxy, provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
    provider.script("ok")
    assert (Agent(provider.chat).run("Go.").text, proxy.heads) == ("ok", [])


@pytest.mark.parametrize(
    ("entry", "exempt", "other"),
    [
        ("Example.com", "api.example.com", "notexample.com"),
        (".example.com", "api.example.com", "example.org"),
        ("*.example.com", "api.example.com", "example.com.test"),
        ("example.com:8443", "example.com:8443", "example.com"),
        ("https://example.com", "example.com", "example.org"),
        ("10.0.0.0/8", "10.1.2.3", "11.1.2.3"),
        ("::1", "[::1]", "[::2]"),
        ("[::1]:8443", "[::1]:8443", "[::1]"),
    ],
)
def test_what_no_proxy_covers(entry, exempt, other, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", f"first.test,{entry},")
    assert network.proxy_for(URL(f"https://{exempt}")) is None
    assert network.proxy_for(URL(f"https://{other}")) == URL("http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", f"{entry},*")
    assert network.proxy_for(URL(f"https://{other}")) is None
