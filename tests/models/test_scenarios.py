"""One set of scenarios on every provider, streamed and not."""

import base64
import json
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel

from handrail import Agent, File, Journal, Limits, Tool, events, tool
from handrail.core.values import Usage
from handrail.models.presets import PRESETS
from handrail.testing import call
from tests.support.provider import error
from tests.support.tools import Bank, statuses, weather

LYON, NICE = call("weather", city="Lyon"), call("weather", city="Nice")
REFUND = call("refund", client="Dupont", amount=28.8)
FORMATS = ["anthropic", "openai", "chat"]


@pytest.fixture(params=[*FORMATS, *PRESETS])
def model(request, provider, monkeypatch):
    if request.param in PRESETS:
        monkeypatch.setenv(f"{request.param.upper()}_BASE_URL", provider.url)
        monkeypatch.setenv(f"{request.param.upper()}_API_KEY", "preset-key")
    return provider.chat if request.param == "chat" else f"{request.param}:test"


@pytest.fixture(params=["plain", "streamed"])
def go(request, provider):
    """Runs or resumes, and checks that the deltas add up to the answer."""

    def drive(agent, prompt=None, resuming=None, **options):
        if request.param == "plain":
            run = agent.resume(resuming) if resuming else agent.run(prompt, **options)
        else:
            *updates, run = agent.stream(prompt, resuming=resuming, **options)
            text = "".join(u.text for u in updates if isinstance(u, events.TextDelta))
            assert run.output is not None or text.endswith(run.text)
        assert provider.requests[-1].get("stream", False) == (request.param == "streamed")
        return run

    return drive


def last(provider):
    return json.dumps(provider.requests[-1])


def test_single(model, go, provider):
    provider.script(LYON, "It is sunny in Lyon.")
    run = go(Agent(model, [weather], instructions="Be brief."), "Lyon?")
    cached = 0 if model.startswith("ollama") else 80
    written = 20 if model.startswith("anthropic") else 0
    assert (run.text, run.usage) == ("It is sunny in Lyon.", Usage(200, 20, cached, written))
    assert "Sunny in Lyon" in last(provider) and "Be brief." in last(provider)


def test_parallel_then_chained_with_an_error(model, go, provider):
    provider.script([LYON, call("weather", city="Atlantis"), call("no such tool")], NICE, "Done.")
    run = go(Agent(model, [weather]), "Go.")
    assert statuses(run) == ["succeeded", "failed", "refused", "succeeded"]
    assert "Error: No such city." in last(provider) or 'city.", "is_error": true' in last(provider)
    assert last(provider).index("Sunny in Lyon") < last(provider).index("Sunny in Nice")


@pytest.mark.parametrize("choice", ["any", "weather"])
def test_forced_on_the_first_step_only(choice, model, go, provider):
    provider.script(LYON, "Done.")
    assert go(Agent(model, [weather, Bank().refund]), "Go.", tool_choice=choice).text == "Done."
    first, second = provider.requests
    in_words = model.startswith(("ollama", "deepseek"))
    assert ("tool_choice" in first, "You must call" in json.dumps(first)) == (
        not in_words,
        in_words,
    )
    assert "tool_choice" not in second


def test_the_request_after_a_resume_is_the_one_an_unbroken_run_sends(model, go, provider):
    """The tool copies the journal in mid-run, and the copy is resumed as another process would."""

    @tool(effect="read")
    def snapshot() -> str:
        if not (copy := Journal("copy/journal.db")).run_ids():
            copy.append(next(Journal().runs()), expected=0)
        return "copied"

    provider.script([LYON, call("no such tool")], call("snapshot"), "Done.", "Done.")
    run = go(Agent(model, [weather, snapshot], instructions="Be brief."), "Où ?")
    resumed = go(Agent(model, [weather, snapshot], journal="copy/journal.db"), resuming=run.id)
    assert resumed.text == "Done."
    assert provider.raw_requests[2] == provider.raw_requests[3]


def test_approval_then_resume_keeps_the_reasoning(model, go, provider):
    bank = Bank()
    provider.script([REFUND, LYON], "Refunded.", "Welcome.")
    run = go(Agent(model, [bank.refund, weather]), "Refund Dupont.")
    later = Agent(model, [bank.refund, weather])
    later.approve(run.pending[0].id, by="alice")
    assert (go(later, resuming=run.id).text, len(bank.paid)) == ("Refunded.", 1)
    assert go(later, "Thanks.", continuing=run.id).text == "Welcome."
    marks = ('"signature"', '"encrypted_content"', '"reasoning_content"', '"thinking": "thought')
    assert sum(last(provider).count(mark) for mark in marks) == 2


class Node(BaseModel):
    kind: Literal["leaf"]
    children: list["Node"] = []


def test_awkward_names_and_schemas(model, go, provider):
    @tool(effect="read", name="files.read/" + "x" * 80)
    def rich(tree: Node, labels: dict[str, str], pair: tuple[int, str], day: date | None = None):
        return "rich"

    either = {"oneOf": [{"properties": {k: {"type": "integer"}}, "required": [k]} for k in "ab"]}
    tools = [
        rich,
        Tool.from_schema("a.b", "", either, str, effect="read"),
        tool(weather, name="a_b"),
    ]

    def use(request):
        names = [each.get("function", each)["name"] for each in request["tools"]]
        tree = {"kind": "leaf", "children": [{"kind": "leaf"}]}
        return [
            call(names[0], tree=tree, labels={}, pair=[1, "a"]),
            call(names[1] + "<|channel|>commentary", a=1),
            call(names[1], a=1, b=2),  # fits the adapted schema, but not the original
        ]

    provider.script(use, "Done.")
    run = go(Agent(model, tools), "Go.")
    assert [each.name for each in run.calls] == [rich.name, "a.b", "a.b"]
    assert statuses(run) == ["succeeded", "succeeded", "refused"]


def test_typed_output(model, go, provider):
    @dataclass
    class Contact:
        name: str
        age: int

    provider.script(call("final_answer", name="Ann"), call("final_answer", name="Ann", age="7"))
    assert go(Agent(model), "Extract.", output=Contact).output == Contact("Ann", 7)


def test_files_in_results(model, go, provider):
    @tool(effect="read")
    def scan():
        return {
            "photo": File(b"PNG!", "image/png"),
            "invoice": File(b"%PDF", "application/pdf", "invoice.pdf"),
            "notes": File("é".encode("utf-8-sig"), "text/plain"),
            "other": [File(b"HEIC", "image/heic", "a.heic"), File(bytes(4_000_000), "image/png")],
        }

    provider.script([call("scan"), LYON], "Done.")
    run = go(Agent(model, [scan, weather]), "Go.")
    assert json.loads(run.calls[0].result)["notes"] == "é"
    assert len(Journal().run(run.id).calls[0].attachments) == 4
    sent = last(provider)
    assert base64.b64encode(b"PNG!").decode() in sent
    assert base64.b64encode(b"%PDF").decode() in sent or "invoice.pdf, which you cannot" in sent
    assert "a.heic, which you cannot" in sent and len(sent) < 10_000


def test_a_changed_prefix_never_replays_thinking_that_was_bound_to_it(model, go, provider):
    long = Tool.from_schema("long", "", {}, lambda _: "x" * 2000, effect="read")
    too_long = error(400, "prompt is too long: 210000 tokens > 200000 maximum")
    provider.script(LYON, "One.", call("long"), LYON, "Two.", too_long, LYON, "Three.")
    first = go(Agent(model, [weather], instructions="Old."), "First")
    agent = Agent(model, [weather, long], instructions="New.", limits=Limits(result_bytes=500))
    second = go(agent, "Second", continuing=first)
    assert go(agent, "Third", continuing=second).text == "Three."
    assert "First" not in last(provider) and "Second" in last(provider)


@pytest.mark.parametrize("first", FORMATS)
@pytest.mark.parametrize("second", FORMATS)
def test_reasoning_goes_back_to_its_own_provider_only(first, second, provider):
    names = {"anthropic": "anthropic:test", "openai": "openai:test", "chat": provider.chat}
    provider.script([LYON, NICE], error(529, "Overloaded"), "Done.")
    run = Agent([names[first], names[second]], [weather]).run("Go.")
    assert run.text == "Done."
    replies = [x.reply for x in run.events if isinstance(x, events.ModelReplied)]
    assert [reply.model for reply in replies] == [names[first], names[second]]
    marks = ('"signature"', '"encrypted_content"', '"reasoning_content"', "Let me think")
    assert any(mark in last(provider) for mark in marks) == (first == second)
