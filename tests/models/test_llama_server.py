"""`chat:` against llama.cpp's own server, with a real model."""

import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from handrail import Agent, File, Limits, Tool, events
from handrail.models import ChatModel, PromptedModel
from handrail.models.local import files
from tests.support.local import SMOLLM2
from tests.support.tools import statuses, wait_until, weather

pytestmark = [pytest.mark.model, pytest.mark.server]

# The model's own template has no place for tools, so the server would silently drop them.
TEMPLATE = Path(__file__).with_name("tools.jinja")


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--model", files.locate(SMOLLM2, print), "--jinja"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--chat-template-file", TEMPLATE]
    command += ["--ctx-size", "1024", "--parallel", "1", "--temp", "0", "--predict", "120"]

    def is_ready():
        assert server.poll() is None, "llama-server has exited"
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except urllib.error.URLError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready, 180)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize(("deltas", "choice"), [(False, "any"), (True, "weather"), (True, "auto")])
def test_a_call_and_an_answer(url, deltas, choice):
    agent = Agent(f"chat:smollm2@{url}", [weather])
    *_, run = agent.stream("What is the weather in Lyon?", tool_choice=choice, deltas=deltas)
    assert (run.calls[0].arguments, run.calls[0].status) == ({"city": "Lyon"}, "succeeded")
    assert "sunny" in run.text.lower() and run.usage.output_tokens > 0
    first = next(x.reply for x in run.events if isinstance(x, events.ModelReplied))
    assert len(first.calls[0].wire_id) > 9  # the server's own id: it was a native call


def test_the_prompted_protocol(url):
    run = Agent(PromptedModel(ChatModel("smollm2", url)), [weather]).run(
        "What is the weather in Lyon?"
    )
    assert statuses(run)[0] == "succeeded" and "sunny" in run.text.lower()


def test_its_overflow_is_recognised(url):
    assert "Nothing more can be left out" in Agent(f"chat:smollm2@{url}").run("word " * 2000).error


def test_its_refusal_of_an_image_is_recognised(url):
    photo = Tool.from_schema(
        "take_photo", "", {}, lambda _: File(b"PNG", "image/png"), effect="read"
    )
    run = Agent(f"chat:smollm2@{url}", [photo], limits=Limits(steps=2)).run(
        "Go.", tool_choice="any"
    )
    assert run.steps == 2 and any(isinstance(x, events.HistoryCompacted) for x in run.events)
