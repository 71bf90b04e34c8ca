"""What Windows would supply, imitated on this system."""

import _thread
import asyncio
import io
import mimetypes
import signal
import sys
import threading
import time
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import click
import httpx2
import pytest
from yarl import URL

from handrail import Gate
from handrail.cli import commands, deciding, main, options
from handrail.console import create_app
from handrail.core.errors import DataError
from handrail.models import network
from handrail.policy.paths import is_inside
from handrail.support import threads
from handrail.testing import call
from handrail.toolbox import SampleShop, Store, weather_tool
from handrail.toolbox.data import files
from tests.support.console import serving
from tests.support.services import Services
from tests.support.tools import weather


class Windows:
    """Stands in for `sys` in one module."""

    platform = "win32"

    def __getattr__(self, name):
        return getattr(sys, name)


def command(monkeypatch, *words):
    """Run a command with its streams redirected, and return the bytes that it wrote."""
    out = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(commands, "sys", Windows())
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit):
        main(list(words))
    out.flush()
    return out.buffer.getvalue()


def test_a_redirected_export_is_utf8_with_plain_line_ends(monkeypatch, scripted):
    scripted([weather], call("weather", city="Łódź"), "Mild.").run("Go.")
    written = command(monkeypatch, "export", "--format", "csv")
    assert "Łódź".encode() in written and written.count(b"\r") == written.count(b"\r\n") == 2


def test_a_module_is_named_by_a_path_with_a_drive(monkeypatch):
    Path("C:").mkdir()
    Path("C:/on_a_drive.py").write_text("from tests.support.tools import weather")
    monkeypatch.setattr(sys, "path", [*sys.path])
    assert b"0 errors" in command(monkeypatch, "lint", "./C:/on_a_drive.py:weather")


def test_a_prompt_is_not_expanded(monkeypatch):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["handrail", "ask", "Is $PATH set?"])
    seen = []
    monkeypatch.setattr(main.commands["ask"], "callback", lambda prompt, **_: seen.extend(prompt))
    main(standalone_mode=False)
    assert seen == ["Is $PATH set?"]


def test_a_printed_command_has_double_quotes(monkeypatch):
    monkeypatch.setattr(options, "sys", Windows())
    line = options.Options().command(None, "resume", "--agent", r"C:\R&D\app.py:agent")
    assert line.endswith(r'resume --agent "C:\R&D\app.py:agent"')


def test_keys_typed_ahead_are_discarded(monkeypatch):
    keys = list("y\r")
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(kbhit=lambda: keys, getwch=keys.pop))
    monkeypatch.setattr(deciding, "sys", Windows())
    deciding.discard_type_ahead()
    assert not keys


def test_ctrl_c_ends_a_blocking_call(monkeypatch):
    async def work():
        threading.Timer(0.05, _thread.interrupt_main).start()  # it does not wake a lock either
        await asyncio.sleep(20)

    monkeypatch.setattr(threads, "_WAKE_SECONDS", 0.01)
    began = time.monotonic()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            threads.portal.call(work)
    finally:
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - began < 15


def test_the_registry_does_not_choose_the_consoles_media_types(monkeypatch, scripted):
    kinds = {"console.js": "text/javascript", "console.css": "text/css", "mark.svg": "image/svg"}
    mimetypes.guess_type("a.js")  # loads the table
    for name in kinds:
        monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
    with serving(create_app(scripted([]))) as url:
        for name, kind in kinds.items():
            assert httpx2.get(f"{url}/static/{name}").headers["content-type"].startswith(kind)


@pytest.mark.parametrize(
    ("path", "folder", "answer"),
    [
        ("/private/a", r"C:\private", None),
        (r"C:\private\a", "/private", None),
        (r"D:\private\a", r"C:\private", False),
        ("/other/a", r"C:\private", False),
        (r"C:\notes\NUL", r"C:\notes", None),
        (r"C:\notes\com1.txt", r"C:\notes", None),
        (r"C:\notes\console.txt", r"C:\notes", True),
        ("/notes/aux.c", "/notes", True),
    ],
)
def test_drives_and_devices_in_a_rule(path, folder, answer):
    assert is_inside(path, [folder]) is answer


@pytest.mark.parametrize("refusals", [2, 10**6])
def test_an_import_waits_for_a_file_that_is_open(refusals, monkeypatch):
    store, replace, tries = Store("data"), Path.replace, iter(range(refusals))

    def refusing(self, target):
        if next(tries, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    Path("a.csv").write_text("name\nAda\n")
    monkeypatch.setattr(Path, "replace", refusing)
    if refusals == 2:
        assert store.import_table("clients", "a.csv").count == 1
    else:
        monkeypatch.setattr(files, "_RENAME_SECONDS", 0.05)
        with pytest.raises(DataError, match="has it open"):
            store.import_table("clients", "a.csv")
    assert store.file("clients").exists() == (refusals == 2)
    assert not list(store.folder.glob("*.partial"))


def test_a_database_on_a_share(tmp_path):
    (tmp_path / "a.db").touch()
    share = PureWindowsPath(f"/{tmp_path}/a.db")  # SQLite reads //tmp/... here as /tmp/...
    database = files.read_only(SimpleNamespace(absolute=lambda: share))
    assert database.execute("PRAGMA user_version").fetchone() == (0,)
    database.close()


def test_a_saved_mail_has_no_colon_in_its_name():
    shop = SampleShop("shop")
    gate, sent = Gate(shop.tools), [call("send_email", to="a@example.com", subject="", body="")]
    gate.approve(gate.submit(sent, key="1", run_id="chat:7").pending[0], by="alice")
    assert gate.submit(sent, key="1", run_id="chat:7").calls[0].status == "succeeded"
    assert [file.name for file in shop.outbox.iterdir()] == ["chat%3A7-1.eml"]


def test_the_systems_proxy_keeps_its_exceptions(monkeypatch):
    monkeypatch.setattr(network, "getproxies", lambda: {"http": "http://proxy.test"})
    monkeypatch.setattr(network, "getproxies_environment", dict)
    monkeypatch.setattr(network, "proxy_bypass", lambda host: host == "near.test")
    hosts = ("localhost", "near.test", "far.test")
    assert [x for x in hosts if network.proxy_for(URL(f"http://{x}"))] == ["far.test"]


def test_a_local_service_is_not_reached_through_a_proxy(services, monkeypatch):
    with Services() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        weather_tool()("Lyon")
    assert (len(services.requests), proxy.requests) == (2, [])
