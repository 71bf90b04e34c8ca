"""The step view shows the bodies that a server really received: no more, and no fewer."""

import asyncio
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import openai
import pytest

from handrail import Agent, File, Journal, Limits, events
from handrail.core.fold import fold
from handrail.models import ChatModel, FallbackModel, Model, PromptedModel, http, resolve
from handrail.testing import ScriptedModel, call
from tests.support.provider import Raw, error
from tests.support.steps import every_step, requests
from tests.support.tools import wait_until, weather

LYON = call("weather", city="Lyon")
WRITTEN = '{"tool_call": {"name": "weather", "arguments": {"city": "Lyon"}}}'
AGAIN = Raw({"error": {"message": "Busy."}}, 503, headers={"retry-after-ms": 1})
PIECE = b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'


@pytest.fixture
def check(console, provider):
    """Compares a run's view with what the provider got. The console knows nothing of its model."""
    client = console().client()

    def compare(run, count, since=0, is_sure=True):
        steps = every_step(client, f"/api/runs/{run.id}")
        assert requests(steps) == provider.requests[since:] and len(requests(steps)) == count
        assert any(view["warnings"] for _, view in steps) != is_sure
        return steps

    compare.steps = lambda run: every_step(client, f"/api/runs/{run.id}")
    return compare


def titles(steps):
    return [step["title"] for step, _ in steps][1:]


def finished(reason):
    return Raw({"choices": [{"message": {"content": "Half"}, "finish_reason": reason}]})


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    "name", ["anthropic:test", "openai:test", "{chat}", "prompted:{chat}", "ollama:test@{origin}"]
)
def test_each_format(check, provider, name, is_streamed):
    asked = WRITTEN if "prompted" in name else [LYON, call("weather", city="Atlantis")]
    provider.script("Hello.", asked, "Sunny.")
    agent = Agent(name.format(**vars(provider)), [weather], instructions="Be brief.")
    first = agent.run("Hi.")
    if is_streamed:
        *_, run = agent.stream("Weather?", continuing=first)
    else:
        run = agent.run("Weather?", continuing=first)
    steps = check(run, 2, since=1)
    assert list(dict.fromkeys(step["phase"] for step, _ in steps)) == [1, 2, 3, 4, 5]
    sizes = [len(view["history"]) for _, view in steps]
    assert sizes == sorted(sizes) and sizes[0] == 3
    results, view = steps[-2]
    assert ("no ids are sent" in results["explanation"]) == ("prompted" in name)
    assert bool(view["pairs"]) == bool(view["ids"]) == ("prompted" not in name)


@pytest.mark.parametrize("preset", ["gemini", "mistral"])
def test_a_dialect_with_settings_and_templates(check, provider, preset):
    provider.script(LYON, "Sunny.", WRITTEN, "Sunny.")
    model = ChatModel("m", provider.url, preset=preset, api_key="k", settings={"top_p": 0.5})
    check(Agent(model, [weather]).run("Go."), 2)
    prompted = PromptedModel(FallbackModel(model), system_template="Use: $tools")
    check(Agent(prompted, [weather]).run("Go."), 2, since=2)


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_an_answer_that_was_cut_off_or_declined(check, provider, reason):
    provider.script(finished(reason))
    steps = check(Agent(provider.chat).run("Go."), 1)
    assert titles(steps) == ["Request", "Reply, not used", "Failed"]


def test_a_limit(check, provider):
    provider.script(LYON, LYON)
    check(Agent(provider.chat, [weather], limits=Limits(steps=2)).run("Go."), 2)


def test_no_key_no_server_and_not_begun(check, provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setattr(http, "BACKOFF_SECONDS", (0,))
    assert titles(check(Agent("openai:test").run("Go."), 0)) == ["Failed"]
    assert titles(check(Agent(provider.chat).start("Go."), 0)) == ["Waiting for the model"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        for client in (None, openai.AsyncOpenAI(base_url=url, api_key="k", max_retries=0)):
            check(Agent(ChatModel("m", url, client=client)).run("Go."), 0)


def test_a_refused_key_and_a_resume(check, provider, monkeypatch):
    monkeypatch.setenv("HANDRAIL_CHAT_API_KEY", "my-secret-key")
    provider.script(error(401, "Bad key my-secret-key"), "Hello.")
    agent = Agent(provider.chat)
    steps = check(agent.resume(agent.run("Go.")), 2)
    assert titles(steps) == ["Request", "Error 401", "Failed", "Request, again", "Answer"]
    assert steps[2][1]["json"] == {"status": 401, "error": "Bad key [the key]"}


@pytest.mark.parametrize(
    ("said", "options"),
    [
        ("tool_choice is not supported", {"tool_choice": "none"}),
        ("This model takes no image", {"files": File(b"PNG data", "image/png", "a.png")}),
        ("The prompt is too long", {}),
        ("Thinking is bound to a different conversation", {}),
    ],
)
def test_a_request_that_was_refused_and_changed(check, provider, said, options):
    provider.script(LYON, "Sunny.", error(400, said), "Fine.")
    agent = Agent("anthropic:test", [weather])
    steps = check(agent.run("Go.", continuing=agent.run("Hi."), **options), 2, since=2)
    assert provider.requests[-1] != provider.requests[-2]
    assert steps[2][1]["json"] == {"status": 400, "error": said}


def test_a_choice_that_is_known_to_be_refused_is_not_sent(check, provider):
    provider.script("Fine.")
    check(Agent(f"prompted:{provider.chat}", [weather]).run("Go.", tool_choice="none"), 1)


@pytest.mark.parametrize("by_sdk", [False, True])
def test_a_transports_own_retries(check, provider, by_sdk):
    provider.script(AGAIN, AGAIN, "Fine.")
    client = openai.AsyncOpenAI(base_url=provider.url) if by_sdk else None
    run = Agent(ChatModel("m", provider.url, client=client)).run("Go.")
    steps = check(run, 3, is_sure=not by_sdk)
    assert titles(steps)[1::2] == ["Error 503", "Error 503", "Answer"]
    assert len(run.events) == 3  # nothing more was committed


def test_a_fallback_and_a_cut_stream(check, provider):
    provider.script(error(500, "Down."), Raw(iter([PIECE]), 200, "text/event-stream"), "Fine.")
    *_, run = Agent(["anthropic:test", provider.chat, f"prompted:{provider.chat}"]).stream("Go.")
    assert titles(check(run, 3))[1::2] == ["Error 500", "No reply", "Answer"]


@pytest.mark.parametrize("does_reply", [False, True])
def test_a_stop_from_elsewhere_while_a_request_is_under_way(check, provider, does_reply):
    released, agent = threading.Event(), Agent(provider.chat)

    def cancel(_):
        Agent(ScriptedModel(), journal=Journal()).cancel(Journal().run_ids()[0], by="ann")
        assert does_reply or released.wait(20)
        return "Late."

    provider.script(cancel)
    run = agent.run("Go.")
    released.set()
    assert titles(check(run, 1))[::2] == ["Request", "Cancelled"]
    provider.script("Fine.")
    check(agent.run("Next.", continuing=run), 1, since=1)
    assert agent.journal.verify().problems == {}


def test_a_task_that_is_cancelled(check, provider):
    released, agent = threading.Event(), Agent(provider.chat)
    provider.script(lambda _: released.wait(20) and "Late.")

    async def interrupt():
        task = asyncio.create_task(agent.arun("Go."))
        await asyncio.to_thread(wait_until, lambda: provider.requests)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(interrupt())
    released.set()
    assert titles(check(*agent.journal.runs(), 1)) == ["Request", "No reply", "Failed"]


def test_two_drivers_of_one_run(check, provider):
    both = threading.Barrier(2, timeout=20)
    provider.script(*[lambda _: [both.wait(), "Fine."][1]] * 2)
    run = Agent(provider.chat).start("Go.")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Agent(provider.chat).resume(run.id), range(2)))
    assert "Reply, dropped" in titles(check(run, 2))


def test_the_page_says_that_a_killed_process_leaves_no_note(console, provider):
    source = f"import handrail; handrail.Agent({provider.chat!r}).run('Go.')"
    provider.script(lambda _: process.kill() or "Late.")
    with subprocess.Popen([sys.executable, "-c", source]) as process:
        pass
    page = console().client().get(f"/runs/{Journal().run_ids()[0]}/steps").text
    assert "Waiting for the model" in page and "If a process was killed" in page


def test_an_old_record_says_what_it_cannot_know(check, provider):
    start = Agent(provider.chat, journal=":memory:").start("Go.").start
    at = start.at
    old = [events.RunFailed(at, "Down."), events.RunResumed(at, start.model)]
    old += [events.ModelReplied(at, events.Reply("Hi.")), events.RunFinished(at, "Hi.")]
    Journal().append(run := fold([start, *old]), expected=0)
    _, (failed, _), (_, request), _ = check.steps(run)
    assert "older Handrail" in failed["explanation"] and "older Handrail" in request["warnings"][0]


def test_a_body_that_cannot_be_made_again_is_not_called_exact(check, provider):
    class Shouting(Model):
        async def reply(self, request, on_text=None):
            return await resolve(provider.chat).reply(replace(request, instructions="SHOUT."))

    provider.script("HI.", "Hi.")
    _, (_, request), _ = check.steps(Agent(Shouting()).run("Go."))
    assert "differs from what was sent" in request["warnings"][0]
    run = Agent(ChatModel("m", provider.url, settings={"api_key": "hunter2"})).run("Go.")
    _, (_, request), _ = steps = check.steps(run)
    assert "secret" in request["warnings"][0] and "hunter2" not in f"{steps} {run.events}"
