"""`ollama:` against a real Ollama, with models that Handrail has converted."""

import asyncio
import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from handrail import Agent, events
from handrail.core.messages import Reply, Request, UserMessage
from handrail.models import OllamaModel
from handrail.models.local import files
from tests.support.local import SMOLLM2
from tests.support.tools import wait_until, weather

pytestmark = [pytest.mark.model, pytest.mark.ollama]

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_CONTEXT, LONGEST_CONTEXT = 4096, 8192
# The models' own template has no place for tools.
MODELFILE = Path(__file__).with_name("Modelfile").read_text()
# Ollama's threads spin while they wait for each other, which is very slow on a busy machine.
THREADS = {"num_thread": 1}


def first_layer(source, target):
    """A model that talks nonsense, but reads thousands of tokens in seconds and not minutes."""
    import gguf

    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(target, "llama")
    for name, field in reader.fields.items():
        if not name.startswith("GGUF.") and name != "general.architecture":
            value = 1 if name == "llama.block_count" else field.contents()
            writer.add_key_value(name, value, *field.types)
    for tensor in reader.tensors:
        if tensor.name.startswith("blk.0.") or not tensor.name.startswith("blk."):
            writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(DEFAULT_CONTEXT)}

    def is_ready():
        assert server.poll() is None, "ollama has exited"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["ollama", "serve"], env=env, **quiet) as server:
        try:
            wait_until(is_ready, 60)
            small = first_layer(files.locate(SMALL, print), home / "small.gguf")
            for name, file in (
                ("large", files.locate(SMOLLM2, print)),
                ("small", small),
            ):
                (home / "Modelfile").write_text(f"FROM {file}\n{MODELFILE}")
                subprocess.run(["ollama", "create", name], env=env, cwd=home, check=True, **quiet)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()  # it then ends its runners
    for copy in home.glob(".ollama/models/blobs/*"):
        copy.unlink()


def agent(url, name, tools=(), **settings):
    return Agent(OllamaModel(name, f"{url}/v1", settings=THREADS | settings), tools)


def post(url, body):
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return json.load(response)


@pytest.mark.parametrize("deltas", [False, True])
def test_a_call_and_an_answer(url, deltas):
    asked = agent(url, "large", [weather], max_tokens=120)
    *updates, run = asked.stream("What is the weather in Lyon?", deltas=deltas)
    assert (run.calls[0].arguments, run.calls[0].status) == ({"city": "Lyon"}, "succeeded")
    assert "sunny" in run.text.lower() and run.usage.output_tokens > 0
    pieces = [each.text for each in updates if isinstance(each, events.TextDelta)]
    assert not deltas or (len(pieces) > 1 and "".join(pieces) == run.text)
    first = next(x.reply for x in run.events if isinstance(x, events.ModelReplied))
    assert first.calls[0].wire_id.startswith("call_")  # Ollama's own id: it was a native call


def test_the_question_survives_a_request_longer_than_the_default_context(url):
    question, figures = "Was any order sent to Paris?", "7" * DEFAULT_CONTEXT  # a token each
    request = Request("", (UserMessage(question), Reply("Show me them."), UserMessage(figures)))
    model = OllamaModel("small", url, settings=THREADS | {"max_tokens": 1})
    read = asyncio.run(model.reply(request)).usage.input_tokens

    # Ollama can show the prompt that it would make, with and without our settings.
    body = model.body(request) | {"_debug_render_only": True, "truncate": True}
    whole = body | {"truncate": False, "options": body["options"] | {"num_ctx": LONGEST_CONTEXT}}
    prompt = post(f"{url}/api/chat", whole)["_debug_info"]["rendered_template"]
    assert question in prompt
    assert question not in post(f"{url}/api/chat", body)["_debug_info"]["rendered_template"]

    # The model read every token of the whole one.
    short = {"model": "small", "prompt": prompt.replace(figures, "7"), "raw": True, "stream": False}
    counted = post(f"{url}/api/generate", short | {"options": body["options"]})["prompt_eval_count"]
    assert read == counted - 1 + len(figures)


def test_a_request_past_the_models_maximum_is_too_long(url):
    assert "Nothing more can be left out" in agent(url, "small").run("7" * LONGEST_CONTEXT).error


def test_a_reply_that_fills_the_context_is_no_answer(url):
    run = agent(url, "small", num_ctx=32).run("Write a very long story about a dragon.")
    assert run.status == "failed" and "do not fit the context" in run.error
