"""The tutorial's commands, typed at a terminal, on the real model and a real mail server."""

import re
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

import pexpect
import pytest

from tests.support.mail import PASSWORD, smtp
from tests.support.processes import HANDRAIL, ROOT

TYPED = re.compile(r"(> |.*\[later\]: )(.*)")
NOTES = ("! ", "  ", "Nothing was changed.")  # the lines that code writes under an answer


def numbers(text):
    return {Decimal(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)}


def follow(command, expected):
    arguments = [*HANDRAIL[1:], *shlex.split(command)[1:]]
    child = pexpect.spawn(HANDRAIL[0], arguments, encoding="utf-8", timeout=400)
    is_chat = command.endswith("chat")
    if is_chat:
        child.expect_exact("> ")
    for line in expected:
        if typed := TYPED.fullmatch(line):
            if not is_chat:
                child.expect_exact(typed[1])
            child.sendline(typed[2])
        elif is_chat:  # the wording is the model's
            child.expect_exact("\n> ")
            lines = re.sub(r"\x1b\[[\d;]*m", "", child.before).strip().splitlines()
            answer = next(line for line in reversed(lines) if not line.startswith(NOTES))
            assert numbers(line) <= numbers(answer), child.before
        else:
            child.expect_exact(line)
    if is_chat:
        child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0, child.before


@pytest.mark.model
def test_the_five_minutes(monkeypatch):
    shutil.copytree(ROOT / "examples" / "bakery", ".", dirs_exist_ok=True)
    monkeypatch.delenv("HANDRAIL_JOURNAL")
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)
    page = (ROOT / "docs" / "tutorial.md").read_text()
    with smtp() as inbox:
        ours = f'host = "127.0.0.1"\nport = {inbox.port}\nca_file = "ca.pem"'
        for kind, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
            if kind == "toml":
                with Path("handrail.toml").open("a") as file:
                    file.write(re.sub("host = .*", ours, block))
            for command, *lines in map(str.splitlines, re.split(r"(?m)^\$ ", block)[1:]):
                follow(command, lines)
    ((recipients, message),) = inbox.received
    assert recipients == ["zoe@example.com"] and "ready" in message.get_content()
