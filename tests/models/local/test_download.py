"""The first download, from a loopback server that stands for the hub."""

import collections
import http.server
import shutil
import threading

import pytest
from huggingface_hub import constants

from handrail.core.errors import ModelError
from handrail.models.local import files

CONTENT = bytes(range(256)) * 100_000
SOURCE = "owner/repository/model.gguf"


@pytest.fixture
def starts(monkeypatch):
    """The offset that each download began at."""
    asked = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self, start=0):
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", len(CONTENT) - start)
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            asked.append(int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0]))
            self.do_HEAD(asked[-1])
            self.wfile.write(CONTENT[asked[-1] :])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HANDRAIL_CACHE", "cache")
        yield asked
        server.shutdown()


def test_a_broken_download_resumes_and_leaves_nothing_behind(starts):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.locate(SOURCE, stop)
    (partial,) = files.cache_folder().rglob("*.partial")
    partial.write_bytes(CONTENT[:12345])
    path = files.locate(SOURCE, lambda _: None)
    assert path.read_bytes() == CONTENT and starts == [0, 12345]
    assert {each.suffix for each in path.parent.iterdir()} <= {".gguf", ".lock"}


def test_a_disk_that_is_too_small_is_found_out_first(starts, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: collections.namedtuple("Disk", "free")(1))
    with pytest.raises(ModelError, match="Free some disk space"):
        files.locate(SOURCE, print)
    assert starts == []
