"""Real server processes on one journal, with tools and a model that count what they are asked.

A prompt such as "7 look" is run 7, which stands still in `look` the first time that it gets there.
"""

import collections
import contextlib
import json
import os
import subprocess
import threading
from pathlib import Path

from handrail import Journal, Principal
from handrail.testing import call
from tests.support.console import EVERY_ROLE, client
from tests.support.processes import HANDRAIL

TOOLS = ("look", "note", "pay")
_APP = """
import os, pathlib, socket, threading
from handrail import Agent, tool
from handrail.console import limits

socket.gethostname = lambda: os.environ["TEST_HOST"]
limits.CLAIM_SECONDS = float(os.environ["TEST_CLAIM_SECONDS"])

def work(name, job):
    line = f"{name} {job}"
    is_first = line not in pathlib.Path("started").read_text().splitlines()
    with open("started", "a") as log:
        log.write(line + "\\n")
    if is_first and job.endswith(name):
        threading.Event().wait()

@tool(effect="read", trusted=True, timeout=600)
def look(job: str):
    work("look", job)

@tool(effect="write", trusted=True, timeout=600)
def note(job: str):
    work("note", job)

@tool
def pay(job: str):
    work("pay", job)

agent = Agent("local", [look, note, pay])
"""


class Fleet(contextlib.ExitStack):
    def __init__(self, provider):
        super().__init__()
        Path("app.py").write_text(_APP)
        Path("started").touch()
        self.journal, self.asked, self.may_answer = Journal(), [], threading.Event()
        self._model = provider.chat
        self._token = self.journal.tokens.create(Principal("owner", EVERY_ROLE))
        provider.script(*[self._reply] * 2000)
        self.callback(self.may_answer.set)

    def serve(self, host="here", claim_seconds=600):
        """Returns the process, and a client of it."""
        command = [*HANDRAIL, "serve", "--port=0", "--json", "--agent=app:agent", "--model"]
        variables = {**os.environ, "TEST_HOST": host, "TEST_CLAIM_SECONDS": str(claim_seconds)}
        process = subprocess.Popen([*command, self._model], stdout=subprocess.PIPE, env=variables)
        self.enter_context(process)
        self.callback(process.kill)
        url = json.loads(process.stdout.readline())["url"]
        return process, self.enter_context(client(url, self._token))

    def started(self):
        return collections.Counter(Path("started").read_text().splitlines())

    def _reply(self, request):
        (job,) = (each["content"] for each in request["messages"] if each["role"] == "user")
        step = sum(each["role"] == "tool" for each in request["messages"])
        is_first = (job, step) not in self.asked
        self.asked.append((job, step))
        if is_first and step == 0 and job.endswith("model"):
            self.may_answer.wait()
        return call(TOOLS[step], job=job) if step < len(TOOLS) else "Done."
