import shlex
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.core.errors import UsageError
from handrail.integrations.mcp import commands
from handrail.integrations.mcp.transports import Command

WORDS = st.lists(st.text("ab C:.\\\"'\t=", max_size=8), max_size=4)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"C:\Python\python.exe C:\O'Brien\s.py", [r"C:\Python\python.exe", r"C:\O'Brien\s.py"]),
        (r'"C:\Program Files\node.exe" a\b.js', [r"C:\Program Files\node.exe", r"a\b.js"]),
        (r"venv\Scripts\python s.py", [r"venv\Scripts\python", "s.py"]),
        (r"node .\s.js", ["node", r".\s.js"]),
        (r"node s.js --root=\\host\share", ["node", "s.js", r"--root=\\host\share"]),
        (r"node my\ server.js 'a C:\b'", ["node", "my server.js", r"a C:\b"]),
    ],
)
def test_a_command_is_split_by_the_rules_that_it_was_written_for(command, words):
    assert commands.split(command) == words


@given(WORDS)
def test_each_systems_own_quoting_is_read_back(words):
    windows = [r"C:\bin\server.exe", *words]
    assert commands.split(subprocess.list2cmdline(windows)) == windows
    assert commands.split(shlex.join(["server", *words])) == ["server", *words]


def test_an_open_quote_is_an_error():
    with pytest.raises(UsageError, match="list of words"):
        Command(r'C:\server.exe "a b', {})


def test_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="win32"))
    assert commands.split(r"python a\b.py it's") == ["python", r"a\b.py", "it's"]
    assert commands.program(["bin/server"], "shop") == str(tmp_path / "shop" / "bin" / "server")
    assert commands.program(["npx.cmd", "C:\\R & D"], "shop") == "npx.cmd"
    with pytest.raises(UsageError, match="batch file"):
        commands.program(["npx.cmd", "https://example.com/?a=1&b=2"], None)
