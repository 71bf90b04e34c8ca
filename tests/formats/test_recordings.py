"""Real exchanges with providers. They are other projects' data, so they live outside this one."""

import asyncio
import base64
import itertools
import json
import re

import pytest

from handrail import Agent, File, Tool, ToolError
from handrail.core.errors import ContextOverflow, ModelError
from handrail.core.messages import Request, UserMessage
from handrail.models import Model, resolve
from handrail.models.presets import PRESETS
from tests.support import recorded
from tests.support.processes import ROOT
from tests.support.provider import Raw

FOLDER = ROOT.parent / "shared" / "recordings"
NAMES = sorted(
    f"{file.parent.name}/{file.stem}"
    for api in ("anthropic", "openai")
    for file in FOLDER.glob(f"{api}-*/*.json")
)
pytestmark = [pytest.mark.recordings, pytest.mark.skipif(not NAMES, reason="no recordings here")]

# Their replies are checked, but the requests are not ones that Handrail would make.
PLACEHOLDERS = "the history is made of placeholders"
FEEDBACK = "Handrail tells the model of its mistake in its own words"
OTHER_REQUESTS = {
    "anthropic-messages/deferred_tools_opus5": "the client inserts calls that no model made",
    "anthropic-messages/error_400_context": PLACEHOLDERS,
    "openai-chat/deepseek_error_400_context": PLACEHOLDERS,
    "openai-chat/deepseek_reasoning": "the client inserts calls that no model made",
    "openai-chat/groq_error_400_no_call": FEEDBACK,
    "openai-chat/groq_error_400_tool_use_failed": FEEDBACK,
    "openai-chat/groq_stream_error_tool_use_failed": FEEDBACK,
    "openai-chat/image_after_result": "the image is a URL, and Handrail sends only data",
    "openai-responses/deepseek_error_400_interleaved": "the history is wrong on purpose",
    "openai-responses/error_400_context": PLACEHOLDERS,
    "openai-responses/error_400_orphan_reasoning": "the history is wrong on purpose",
    "openai-responses/image_result": "Handrail puts the image in the result; see the last test",
    "openai-responses/previous_response_id": "it keeps state at the provider",
}


def load(name, provider, monkeypatch):
    recording = json.loads((FOLDER / f"{name}.json").read_text())
    kind = recording["provider"].removesuffix("-cloud").replace("ollama", "chat")  # of its /v1
    monkeypatch.setenv(f"{kind.upper()}_API_KEY", "key")
    provider.strict = False
    model = {"anthropic-messages": "anthropic:test", "openai-responses": "openai:test"}.get(
        recording["api"], f"{kind if kind in PRESETS else 'chat'}:test@{provider.url}"
    )
    return model, recording["exchanges"]


def serve(exchange, provider):
    provider.script(Raw(exchange["response"], exchange["status"], exchange["content_type"]))
    return bool(exchange["request"].get("stream"))


@pytest.mark.parametrize("name", NAMES or ["none"])
def test_each_reply_gives_what_it_holds(name, provider, monkeypatch):
    model, exchanges = load(name, provider, monkeypatch)
    for exchange in exchanges:
        text, calls, tokens, error = recorded.outcome(exchange["response"])
        deltas = []
        on_text = deltas.append if serve(exchange, provider) else None
        try:
            reply = asyncio.run(resolve(model).reply(Request("", (UserMessage("Go."),)), on_text))
        except ModelError as raised:
            assert error and error[:100].rstrip(".") in str(raised)
            assert isinstance(raised, ContextOverflow) == name.endswith("context")
            continue
        if error:
            assert (reply.stop, reply.calls) == ("malformed", ()) and error[:100] in reply.text
            continue
        assert (reply.text, reply.stop) == (text, "complete")
        assert [(each.name, json.loads(each.arguments)) for each in reply.calls] == calls
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == tokens
        assert not on_text or "".join(deltas) == text


class AsRecorded(Model):
    """Streams if the recording did, which `step` by itself never does."""

    def __init__(self, inner, streams):
        self.inner, self.on_text = inner, len if streams else None

    async def reply(self, request, on_text=None):
        return await self.inner.reply(request, self.on_text)


def meaning(request):
    """Ids become positions, so that only the pairing counts."""
    # One recording's requests had their quotation marks straightened, but not its replies.
    plain = json.dumps(request, ensure_ascii=False).replace("’", "'")
    entries = recorded.history(json.loads(re.sub("[“”]", r'\\"', plain)))
    # A refusal is worded by each runtime in its own way.
    entries = [(*e[:2], "error") if e[0] == "result" and e[3] else e for e in entries]
    asked = [entry for entry in entries if entry[0] == "call"]
    # Identical calls run together, so either may get either of the recorded results.
    places = {e[1]: [other[2:] for other in asked].index(e[2:]) for e in asked}
    entries = [(e[0], places[e[1]], *e[2:]) if e[0] in ("call", "result") else e for e in entries]
    stretches = itertools.groupby(entries, lambda e: e[:2] if e[0] == "result" else None)
    return [e for same, group in stretches for e in (sorted(group) if same else group)]


def agent_for(model, exchanges):
    """An agent whose tools give the results that the recording goes on to send."""

    def handler(name):
        def result(arguments):
            for entries in (recorded.history(exchange["request"]) for exchange in exchanges):
                ids = [e[1] for e in entries if e[0] == "call" and e[2:] == (name, arguments)]
                found = [e for e in entries if e[0] == "result" and e[1] in ids]
                fresh = [e for e in found if e[1] not in answered] or found
                if fresh:
                    answered.add(fresh[0][1])
                    if fresh[0][3]:
                        raise ToolError(fresh[0][2])
                    return fresh[0][2]

        return result

    request, answered = exchanges[0]["request"], set()
    tools = [
        Tool.from_schema(name, description, schema, handler(name), effect="read")
        for name, (description, schema) in recorded.tools(request).items()
    ]
    return Agent(model, tools, instructions=recorded.instructions(request))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in OTHER_REQUESTS] or ["none"])
def test_the_real_agent_sends_each_request_in_meaning(name, provider, monkeypatch):
    model, exchanges = load(name, provider, monkeypatch)
    run = None
    for count, exchange in enumerate(exchanges, start=1):
        theirs = exchange["request"]
        agent, wanted = agent_for(model, exchanges[count - 1 :]), meaning(theirs)
        if wanted[-1][0] == "user":
            earlier = run if len(wanted) > 1 else None
            run = agent.start(
                wanted[-1][1], continuing=earlier, tool_choice=recorded.choice(theirs)
            )
        agent = agent.using(model=AsRecorded(resolve(model), serve(exchange, provider)))
        for _ in range(3):
            run = agent.step(run.id) if len(provider.requests) < count else run
        ours = provider.requests[count - 1]
        assert meaning(ours) == wanted
        assert recorded.instructions(ours) == recorded.instructions(theirs)
        assert recorded.choice(ours) == recorded.choice(theirs)
        if wanted[-1][0] == "user":  # some clients add tools of their own as they go
            assert definitions(ours) == definitions(theirs)


def definitions(request):
    found = recorded.tools(request).items()
    return {name: (about, schema.get("properties") or {}) for name, (about, schema) in found}


@pytest.mark.parametrize(
    "name", ["anthropic-messages/image_result", "openai-responses/image_result"]
)
def test_an_image_goes_back_in_the_recorded_form(name, provider, monkeypatch):
    model, exchanges = load(name, provider, monkeypatch)
    (part,) = images(exchanges[1]["request"])
    data = part["source"]["data"] if "source" in part else part["image_url"].partition(",")[2]
    image = File(base64.b64decode(data), "image/png")
    (tool_name,) = recorded.tools(exchanges[0]["request"])
    (deltas,) = {serve(exchange, provider) for exchange in exchanges}
    tools = [Tool.from_schema(tool_name, "", {}, lambda _: image, effect="read")]
    *_, run = Agent(model, tools).stream("Go.", deltas=deltas)
    assert (run.status, list(images(provider.requests[1]))) == ("done", [part])


def images(value):
    if isinstance(value, dict) and value.get("type") in ("image", "input_image"):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from images(item)
