"""`ollama:` against a loopback server that cuts or refuses long requests, as Ollama does."""

import json
from decimal import Decimal

import pytest
from openai import AsyncOpenAI

from handrail import Agent, File, Tool, events, tool
from handrail.core.errors import UsageError
from handrail.core.messages import Request, UserMessage
from handrail.models import ChatModel, OllamaModel, ollama, resolve
from handrail.testing import call
from tests.support.provider import Raw
from tests.support.tools import statuses, weather

QUESTION = "Was any order sent to Paris?"
NEW, OLD = "0.24.0", "0.9.6"


@pytest.fixture(autouse=True)
def no_model_is_loaded(monkeypatch):
    monkeypatch.setattr(ollama, "_contexts", {})


@pytest.fixture
def model(provider):
    return f"ollama:m@{provider.url}"


def about(provider, version=NEW, longest=131_072, **shown):
    shown["model_info"] = {"x.rope.scaling.original_context_length": 9, "x.context_length": longest}
    provider.about = {"/api/show": shown, "/api/version": {"version": version}} if version else {}


def said(text="", sent=10, made=5, **fields):
    counts = {"prompt_eval_count": sent, "eval_count": made}
    return {"message": {"content": text}, "done": True, "done_reason": "stop", **counts, **fields}


def contexts(provider):
    return [request["options"]["num_ctx"] for request in provider.requests]


def asks(provider, model, version, longest, result_bytes, token_bytes=4, rounds=1):
    """Run `rounds` lookups. The answer says whether the model was shown all that was sent."""
    about(provider, version, longest)
    orders = Tool.from_schema("orders", "", {}, lambda _: "x" * result_bytes, effect="read")
    answered = set()

    def tokens(messages):
        return len(json.dumps(messages)) // token_bytes

    def answer(request):
        context, kept = min(request["options"]["num_ctx"], longest), request["messages"]
        if version == NEW and tokens(kept) > context:
            assert request["truncate"] is request["shift"] is False
            return Raw({"error": "the input length exceeds the context length"}, 400)
        while len(kept) > 1 and tokens(kept) > context:
            kept = kept[1:]
        is_whole = kept == request["messages"] and tokens(kept) <= context
        body = said("whole" if is_whole else "cut", min(tokens(kept), context))
        answered.update(x["tool_call_id"] for x in request["messages"] if x["role"] == "tool")
        if len(answered) < rounds and is_whole:
            function = {"name": "orders", "arguments": {"page": len(answered)}}
            body["message"] = {"tool_calls": [{"id": f"c{len(answered)}", "function": function}]}
        return Raw(body)

    provider.script(*[answer] * 40)
    return Agent(model, [orders]).run(QUESTION)


def was_shortened(run):
    return any(isinstance(event, events.HistoryCompacted) for event in run.events)


@pytest.mark.parametrize("version", [NEW, OLD, None])
@pytest.mark.parametrize("token_bytes", [1, 4])
def test_the_context_grows_to_hold_the_request(version, token_bytes, provider, model):
    run = asks(provider, model, version, 131_072, 19_000, token_bytes, rounds=3)
    assert (run.text, was_shortened(run)) == ("whole", False)
    assert contexts(provider) == sorted(contexts(provider)) and contexts(provider)[-1] <= 65_536


@pytest.mark.parametrize("version", [NEW, OLD])
@pytest.mark.parametrize("longest", [2048, 5000, 8192])
@pytest.mark.parametrize("size", [6000, 11_000, 19_000])
def test_past_the_models_maximum_the_history_is_shortened(version, longest, size, provider, model):
    run = asks(provider, model, version, longest, size, token_bytes=2, rounds=3)
    assert (run.text, was_shortened(run)) == ("whole", True)
    assert max(contexts(provider)) == longest and QUESTION in str(provider.requests[-1])


@pytest.mark.parametrize(("version", "size", "rounds"), [(NEW, 15_000, 2), (OLD, 19_000, 1)])
def test_a_request_that_fits_the_maximum_is_left_whole(version, size, rounds, provider, model):
    run = asks(provider, model, version, 8192, size, rounds=rounds)
    assert (run.text, was_shortened(run)) == ("whole", False)


def test_a_maximum_that_the_server_does_not_tell_is_noticed(provider, model):
    run = asks(provider, model, None, 4096, 19_000)
    assert (run.text, was_shortened(run)) == ("whole", True)


def test_agents_that_share_a_model_do_not_make_it_load_again(provider, model):
    provider.script("ok", "ok", "ok", "ok")
    for prompt in ("Hi.", "word " * 200, "word " * 5000, "Hi."):
        Agent(model).run(prompt)
    assert contexts(provider) == [8192, 8192, 16_384, 16_384]


def test_the_modelfiles_context_is_used_while_it_is_enough(provider, model):
    about(provider, parameters='stop    "x"\nnum_ctx    20000')
    provider.script("ok", "ok")
    agent = Agent(model)
    agent.run("word " * 12_000, continuing=agent.run("Hi."))
    assert contexts(provider) == [20_000, 32_768]


def test_a_chosen_context_is_never_passed(provider):
    model = OllamaModel("m", provider.url, settings={"num_ctx": 3000})
    run = asks(provider, model, NEW, 131_072, 19_000)
    assert (run.text, was_shortened(run), set(contexts(provider))) == ("whole", True, {3000})


@pytest.mark.parametrize(("version", "reason"), [(NEW, "length"), (OLD, "stop")])
def test_a_reply_that_fills_the_context_is_asked_for_again(version, reason, provider, model):
    about(provider, version)
    provider.script(Raw(said("half", 100, 8100, done_reason=reason)), "whole")
    assert (Agent(model).run("Go.").text, contexts(provider)) == ("whole", [8192, 16_384])


@pytest.mark.parametrize("half", ["Half an ans", "<think>Hm", '{"name": "wea'])
def test_a_stream_that_starts_again_ends_with_the_whole_answer(half, provider, model):
    provider.script(Raw(said(half, 100, 8100, done_reason="length")), "The whole answer.")
    *updates, run = Agent(model, [weather]).stream("Go.")
    shown = "".join(each.text for each in updates if isinstance(each, events.TextDelta))
    assert run.text == "The whole answer." and shown.endswith(run.text)
    assert shown.count(run.text) == 1 and "Hm" not in shown and "{" not in shown


def test_a_reply_that_never_ends_fails(provider, model):
    def endless(request):
        return Raw(said("la", 10, request["options"]["num_ctx"] - 10, done_reason="length"))

    provider.script(*[endless] * 3)
    assert "cut off" in Agent(model).run("Go.").error


@pytest.mark.parametrize("deltas", [False, True])
@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ({"done_reason": "length"}, "cut off"),
        ({"done_reason": "unload"}, "unknown reason (unload)"),
        ({"done": False}, "the reply"),
        ({"error": "the runner stopped"}, "the runner stopped"),
    ],
)
def test_only_a_reply_that_stopped_by_itself_is_an_answer(ending, error, deltas, provider, model):
    provider.script(Raw(said("Half", **ending)))
    *_, run = Agent(model).stream("Go.", deltas=deltas)
    assert run.status == "failed" and error in run.error


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stream_may_be_split_anywhere(size, provider, model):
    lines = [{"message": {"thinking": "Hm."}}, {"message": {"content": "é\ndata: "}}, said("x")]
    data = "\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()
    provider.script(Raw(data[at : at + size] for at in range(0, len(data), size)))
    *_, run = Agent(model).stream("Go.")
    assert run.text == "é\ndata: x"


def calling(arguments):
    body = said() | {"message": {"tool_calls": [{"function": {"name": "pay", "arguments": "?"}}]}}
    return Raw(json.dumps(body).replace('"?"', arguments))


@pytest.mark.parametrize("deltas", [False, True])
def test_numbers_keep_their_digits_and_one_that_ollama_rounded_is_not_used(deltas, provider, model):
    paid = []

    @tool(effect="read")
    def pay(account: int, amount: Decimal) -> str:
        paid.append((account, str(amount)))
        return "paid"

    exact = '{"account": 1234567890123456789, "amount": 0.12345678901234567890}'
    rounded = '{"account": 1234567890123456800, "amount": 1}'
    twice = '{"account": 1, "account": 2, "amount": 1}'
    provider.script(calling(rounded), calling(exact), calling(twice), "Done.")
    *_, run = Agent(model, [pay]).stream("Go.", deltas=deltas)
    assert statuses(run) == ["succeeded", "refused"]
    assert paid == [(1234567890123456789, "0.12345678901234567890")]
    assert b"as a string" in provider.raw_requests[1] and exact.encode() in provider.raw_requests[2]


def test_an_image_is_named_to_a_model_that_cannot_see(provider, model):
    about(provider, capabilities=["completion", "tools"])
    photo = Tool.from_schema("photo", "", {}, lambda _: File(b"PNG", "image/png"), effect="read")
    provider.script(call("photo"), "ok")
    assert Agent(model, [photo]).run("Go.").text == "ok"
    assert "which you cannot be shown" in str(provider.requests[-1])


@pytest.mark.parametrize(("can", "images"), [("vision", ["UE5H"]), ("tools", None)])
def test_a_prompts_image_is_sent_if_it_can_be_seen_and_its_pdf_is_named(
    provider, model, can, images
):
    about(provider, capabilities=["completion", can])
    provider.script("ok")
    files = [File(b"PNG", "image/png"), File(b"%PDF", "application/pdf")]
    assert Agent(model).run("Go.", files=files).text == "ok"
    (asked,) = provider.requests[0]["messages"]
    assert asked.get("images") == images and "file.pdf, which you cannot" in asked["content"]


def test_settings_may_have_either_apis_names():
    settings = {"max_tokens": 9, "stop": "x", "options": {"top_k": 1}, "keep_alive": "1h"}
    settings |= {"reasoning_effort": "none", "response_format": {"type": "json_object"}}
    body = ChatModel("m", preset="ollama", settings=settings).body(Request("", (UserMessage("x"),)))
    assert body["options"] == {"num_predict": 9, "stop": ["x"], "top_k": 1}
    assert (body["think"], body["format"], body["keep_alive"]) == (False, "json", "1h")


@pytest.mark.parametrize("bad", [{"num_ctx": "8k"}, {"options": 1}, {"shift": True}, {"tools": []}])
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(UsageError, match=next(iter(bad))):
        OllamaModel("m", settings=bad)


@pytest.mark.parametrize("deltas", [False, True])
def test_a_client_for_v1_reaches_the_native_api(deltas, provider):
    client = AsyncOpenAI(base_url=provider.url, api_key="its-own")
    provider.script(call("weather", city="Lyon"), "Sunny.")
    agent = Agent(ChatModel("m", preset="ollama", client=client), [weather])
    *_, run = agent.stream("Go.", deltas=deltas)
    assert (run.text, provider.paths) == ("Sunny.", ["/api/chat"] * 2)
    assert provider.inquiries == ["POST /api/show", "GET /api/version"]
    assert provider.headers[0]["authorization"] == "Bearer its-own"


@pytest.mark.parametrize("host", ["127.0.0.1:{}", ":{}", "http://127.0.0.1:{}/", '"0.0.0.0:{}"'])
def test_ollama_host(host, provider, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host.format(provider.origin.rpartition(":")[2]))
    provider.script("ok")
    assert Agent("ollama:m").run("Go.").text == "ok"


def test_a_bad_ollama_host_is_refused_without_its_password(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "http://me:hunter2@localhost")
    with pytest.raises(UsageError, match="OLLAMA_HOST") as raised:
        resolve("ollama:m")
    assert "hunter2" not in str(raised.value)


def test_a_server_with_only_v1_gets_a_remedy(provider, model):
    provider.script(Raw("404 page not found", 404, "text/plain"))
    assert "use chat:NAME@BASE_URL" in Agent(model).run("Go.").error


def test_a_call_that_ollama_cannot_parse_is_asked_for_again(provider, model):
    error = {"error": "error parsing tool call: raw='{', err=unexpected end of JSON input"}
    provider.script(Raw(error, 500, {"x-should-retry": "false"}), Raw(said("Sunny.")))
    assert Agent(model, [weather]).run("Oslo?").text == "Sunny."
    assert "could not be read" in provider.requests[-1]["messages"][-1]["content"]
