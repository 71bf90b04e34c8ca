"""The embedded engine. The plumbing is tested on a tiny model, the main job on the default one."""

import asyncio
import json
import os
import threading
import urllib.error
import urllib.request
from datetime import date
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from handrail import Agent, tool
from handrail.core.messages import Request, UserMessage
from handrail.models import LocalModel
from handrail.models.local import files, grammar
from handrail.models.local.prompts import Prompt
from handrail.toolbox import SampleShop
from tests.support.processes import handrail, handrail_json, python
from tests.support.tools import weather

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
OFFLINE = {"HF_HUB_OFFLINE": "1"}


class Part(BaseModel):
    name: Literal['a "b"', "é\\"]
    spare: bool | None = None


class Tree(BaseModel):
    branches: list["Tree"]


@tool(effect="read", name="shop.order")  # with no free text, in which a tiny model never stops
def order(part: Part, count: int, urgent: bool = False) -> None: ...


@tool(effect="read")
def plant(tree: Tree, labels: dict[str, str], pair: tuple[int, str], day: date | None = None): ...


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("local:missing.gguf", "no model file missing.gguf"),
        ("local:broken.gguf", "cannot load broken.gguf"),
    ],
)
def test_a_wrong_file(model, message):
    Path("broken.gguf").write_text("not a model")
    assert message in handrail("ask", "Hi", "--model", model, status=1).stderr


def test_no_network_and_no_cached_model():
    done = handrail("ask", "Hi", status=1, env=os.environ | OFFLINE | {"HANDRAIL_CACHE": "empty"})
    assert "Cannot reach Hugging Face" in done.stderr


def test_a_missing_extra_gives_the_command_that_installs_it():
    source = "import sys; sys.modules['xllamacpp'] = None; from handrail.cli import main; main()"
    assert "pip install 'handrail[local]'" in python(source, "ask", "Hi", status=1).stderr


@pytest.mark.model
def test_the_first_use_downloads_and_converts_and_later_ones_need_no_network(monkeypatch):
    monkeypatch.setenv("HANDRAIL_CACHE", "cache")
    source = f"""
        from handrail import Agent, events
        from handrail.models import LocalModel
        *updates, run = Agent(LocalModel("{TINY}")).stream("What is the capital of France?")
        bars = [u for u in updates if isinstance(u, events.Progress) and u.total]
        print({{bar.label.split()[0] for bar in bars}} == {{"Downloading", "Converting"}})
        print(run.text)
    """
    first = python(source, env=os.environ | {"HF_HOME": "hub"})
    assert first.stdout.startswith("True") and "Paris" in first.stdout
    assert "That is 0.3 GB, and needs 0.4 GB of free disk" in first.stderr
    (file,) = [path for path in Path("cache/models").iterdir() if path.suffix != ".lock"]
    assert "Paris" in python(source, env=os.environ | OFFLINE).stdout
    assert "Paris" in python(source.replace(TINY, str(file))).stdout


@pytest.mark.model
def test_a_model_of_another_kind_is_refused_before_its_weights_are_fetched(monkeypatch):
    monkeypatch.setenv("HANDRAIL_CACHE", "cache")
    assert "Use a GGUF build" in Agent("local:distilbert/distilgpt2").run("Hi").error
    assert not list(Path("cache").rglob("*.safetensors"))


@pytest.mark.model
def test_the_engines_port_refuses_everyone():
    address = asyncio.run(LocalModel(TINY).engine()).address
    assert address.startswith("http://127.0.0.1:")
    for path, body in (("/v1/chat/completions", b"{}"), ("/completion", b"{}"), ("/slots", None)):
        with pytest.raises(urllib.error.HTTPError) as raised:
            urllib.request.urlopen(address + path, body)
        assert raised.value.code == 401


@pytest.mark.model
@pytest.mark.parametrize("prompt", ["Hello!", "Write a poem.", '{"nonsense":'])
def test_the_grammar_gets_a_well_formed_call_from_a_model_that_knows_no_tools(prompt):
    request = Request("", (UserMessage(prompt),), (weather.spec, order.spec), "shop.order")
    (asked,) = asyncio.run(LocalModel(TINY).reply(request)).calls
    arguments = json.loads(asked.arguments)
    assert asked.name == "shop.order"
    assert Part.model_validate(arguments["part"]) and isinstance(arguments["count"], int)


@pytest.mark.model
def test_the_engine_takes_the_grammar_of_any_schema():
    forced = 'Call: plant {"tree": {"branches": ['
    rules = grammar.for_step([plant.spec], [], "$€", thinks=False)
    prompt = Prompt([{"role": "user", "content": "Hello!"}], grammar=rules)
    engine = asyncio.run(LocalModel(TINY).engine())
    assert engine.complete(prompt, len(forced), len, threading.Event(), len).text.startswith(forced)


@pytest.mark.model
def test_a_prompt_that_is_too_long_fails_clearly():
    assert "context" in Agent(LocalModel(TINY, context=256)).run("word " * 1000).error


@pytest.mark.model
def test_the_process_exits_cleanly_in_the_middle_of_a_reply():
    done = python(f"""
        from handrail import Agent, events
        stream = Agent("local:{TINY}", grounding="flag").stream("Write a very long story.")
        next(update for update in stream if isinstance(update, events.TextDelta))
    """)
    assert done.stderr == ""


@pytest.mark.model
def test_the_tool_list_is_read_once_and_kept_without_the_users_words(monkeypatch):
    model = files.locate(TINY, print)
    monkeypatch.setenv("HANDRAIL_CACHE", "cache")
    source = f"""
        from handrail import Agent, Limits, Tool
        from handrail.models import LocalModel
        tool = Tool.from_schema("ring", "Ring a bell.", {{}}, len, effect="read")
        agent = Agent(LocalModel({str(model)!r}), [tool], limits=Limits(steps=1))
        *updates, run = agent.stream(input(), tool_choice="ring")
        print("Reading the tools" in str(updates), run.usage.cached_tokens > 500, run.calls[0].name)
    """
    assert python(source, input="Ring it.").stdout == "True True ring\n"
    (kept,) = Path("cache/prompts").iterdir()
    size = kept.stat().st_size
    assert python(source, input="Once more, please.").stdout == "False True ring\n"
    kept.write_bytes(b"damaged")
    assert python(source, input="A far longer question. " * 9).stdout == "True True ring\n"
    assert kept.stat().st_size == size


@pytest.mark.model
def test_an_email_waits_and_is_written_once():
    run = handrail_json("ask", "E-mail ann@example.com to say that her parcel has left.", status=3)
    (waiting,) = run["pending"]
    assert waiting["arguments"]["to"] == "ann@example.com"
    assert not SampleShop().outbox.exists()
    handrail("approve", waiting["id"])
    assert [handrail_json("resume", run["id"])["status"] for _ in range(2)] == ["done", "done"]
    assert len(list(SampleShop().outbox.iterdir())) == 1
