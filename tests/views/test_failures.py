"""Each way in which a run fails has a recorded cause, and words for the person who asked."""

import re
import socket
import threading
from typing import get_args

import aiohttp
import openai
import pytest

from handrail import Agent, File, Limits, events, tool
from handrail.core.errors import Cause, FilesRefused
from handrail.core.fold import fold
from handrail.core.messages import Reply
from handrail.models import ChatModel, FallbackModel, http
from handrail.testing import ScriptedModel, call
from handrail.views.failures import cause_of, explain
from tests.support.provider import Raw, error
from tests.support.tools import weather

PIECE = b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'


def finished(reason):
    return Raw({"choices": [{"message": {"content": "Half"}, "finish_reason": reason}]})


@pytest.fixture(params=["own transport", "sdk"])
def model(request, provider, monkeypatch):
    monkeypatch.setattr(http, "BACKOFF_SECONDS", ())

    def make(url=provider.url, timeout=30):
        monkeypatch.setattr(http, "TIMEOUT", aiohttp.ClientTimeout(sock_read=timeout))
        client = openai.AsyncOpenAI(base_url=url, max_retries=0, timeout=timeout)
        return ChatModel("test", url, client=client if request.param == "sdk" else None)

    return make


@pytest.mark.parametrize(
    ("response", "cause", "may_retry"),
    [
        (error(401, "No."), "key", True),
        (error(429, "No."), "busy", True),
        (error(529, "No."), "busy", True),
        (error(504, "No."), "slow", True),
        (error(404, "No."), "setup", True),
        (error(500, "Bad key. Rate limit. Cut off."), "model", True),
        (error(400, "The prompt is too long."), "too_long", False),
        (finished("length"), "truncated", False),
        (finished("content_filter"), "declined", False),
    ],
)
def test_what_a_server_answers(provider, model, response, cause, may_retry):
    provider.script(response, "Fine.")
    agent = Agent(model())
    run = agent.journal.run(agent.run("Go.").id)
    assert (cause_of(run), explain(run).may_retry) == (cause, may_retry)
    assert not may_retry or agent.resume(run).text == "Fine."


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_stream_that_is_cut(provider, model, is_chunked):
    piece = b"%x\r\n%b\r\n" % (len(PIECE), PIECE) if is_chunked else PIECE
    headers = {"transfer-encoding": "chunked"} if is_chunked else {}
    provider.script(Raw(iter([piece]), 200, "text/event-stream", headers))
    agent = Agent(model())
    list(agent.stream("Go."))
    [run] = agent.journal.runs()
    assert explain(run) == ("The answer was cut off.", True)
    assert "was cut off" in run.error and not re.search(r"reach|\b400\b", run.error)


def test_a_server_that_is_not_there(model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        assert cause_of(Agent(model(url)).run("Go.")) == "unreachable"
        assert cause_of(Agent(FallbackModel(model(url), model(url))).run("Go.")) == "unreachable"


@pytest.mark.parametrize(("timeout", "seconds"), [(0.1, 60), (30, 0.3)])
def test_a_server_that_hangs(provider, model, timeout, seconds):
    over = threading.Event()
    provider.script(lambda _: over.wait() and "Late.")
    run = Agent(model(timeout=timeout), limits=Limits(seconds=seconds)).run("Go.")
    over.set()
    assert (cause_of(run), explain(run).may_retry) == ("slow", True)


def test_causes_on_our_side(monkeypatch):
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    assert cause_of(Agent("mistral:test").run("Go.")) == "key"
    asks = ScriptedModel(call("weather", city="Lyon"))
    assert cause_of(Agent(asks, [weather], limits=Limits(steps=1)).run("Go.")) == "limit"
    assert cause_of(Agent(ScriptedModel(*[""] * 4)).run("Go.")) == "stuck"
    agent = Agent(ScriptedModel(ZeroDivisionError()))
    with pytest.raises(ZeroDivisionError):
        agent.run("Go.", key="crash")
    assert "internal" in map(cause_of, agent.journal.runs())


def test_a_caller_fails_for_its_delegates_cause():
    inner = Agent(ScriptedModel(Reply(stop="declined")), name="inner").as_tool("Ask it anything.")
    assert (
        cause_of(Agent(ScriptedModel(call("inner", task="Go.")), [inner]).run("Go.")) == "declined"
    )


def test_every_cause_has_its_own_plain_words():
    start = Agent(ScriptedModel()).start("Go.").start
    runs = [fold([start, events.RunFailed(start.at, "x=1", x)]) for x in (*get_args(Cause), None)]
    texts = {explain(run).text for run in runs}
    assert len(texts) == len(runs) and all(re.fullmatch(r"[A-Za-z ,.]+", x) for x in texts)


def test_a_file_that_is_refused_even_by_its_name():
    run = Agent(ScriptedModel(*[FilesRefused("No.")] * 2)).run("Go.", files=File(b"x", "image/png"))
    assert (cause_of(run), explain(run).may_retry) == ("files", False)


def test_a_preview_that_fails_once_the_call_is_approved():
    previews = ["It pays."]
    pay = tool(effect="irreversible", name="pay", preview=lambda: previews.pop())(lambda: "Paid.")
    agent = Agent(ScriptedModel(call("pay"), "Done."), [pay])
    run = agent.resume(agent.approve(agent.run("Go.").pending[0], by="ann"))
    assert (cause_of(run), explain(run).may_retry) == ("rule", True)
    previews.append("It pays.")
    assert agent.resume(run).text == "Done."
