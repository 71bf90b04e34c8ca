import pytest

from handrail import Agent, Tool, tool
from tests.support import wires
from tests.support.provider import Raw, events
from tests.support.tools import statuses, weather

CALL = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "weather",
    "arguments": '{"city": "Lyon"}',
}
BARE_THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": []}


def said(text, kind="output_text", **fields):
    part = {"type": kind, "refusal" if kind == "refusal" else "text": text}
    return {"type": "message", "role": "assistant", "content": [part], **fields}


def response(*output, status="completed", reason=None, **fields):
    return {"status": status, "output": output, "incomplete_details": {"reason": reason}, **fields}


@pytest.mark.parametrize(
    ("body", "status", "calls"),
    [
        (response(BARE_THOUGHT, CALL, BARE_THOUGHT), "done", ["succeeded"]),
        (response(CALL, status="incomplete", reason="max_output_tokens"), "done", ["refused"]),
        (
            response(said("Half"), status="incomplete", reason="reasoning_deadline_exceeded"),
            "failed",
            [],
        ),
        (response(CALL, status="incomplete", reason="content_filter"), "failed", ["refused"]),
        (response(said("No.", "refusal")), "failed", []),
        (
            response(CALL, status="failed", error={"code": "server_error", "message": "Oops"}),
            "failed",
            [],
        ),
        (response(CALL, status="cancelled"), "failed", []),
        (response(BARE_THOUGHT), "done", []),
    ],
)
def test_every_status(body, status, calls, provider):
    provider.script(Raw(body), "Done.")
    run = Agent("openai:test", [weather]).run("Go.")
    assert (run.status, statuses(run), run.text) == (status, calls, "Done." * (status == "done"))


def test_commentary_is_not_the_answer_and_goes_back_with_its_phase(provider):
    output = [said("Let me see.", phase="commentary"), said("Four.", phase="final_answer")]
    provider.script(Raw(response(*output)), "ok")
    agent = Agent("openai:test")
    run = agent.run("2 + 2?")
    agent.run("Thanks.", continuing=run)
    assert (run.text, provider.requests[1]["input"][1:3]) == ("Four.", output)


@pytest.mark.parametrize(
    "ending", [[], [{"type": "error", "code": "server_error", "message": "Oops"}]]
)
def test_a_stream_that_breaks_off_runs_nothing(ending, provider):
    provider.script(events(*list(wires.Responses.stream(response(CALL)))[:-1], *ending))
    *_, run = Agent("openai:test", [weather]).stream("Go.")
    assert (run.status, run.calls) == ("failed", ())
    assert ("Oops" if ending else "ended before") in run.error


def test_strict_is_always_sent_and_never_changes_a_schemas_meaning(provider):
    @tool
    def optional(city: str, unit: str = "celsius"): ...

    @tool
    def open_ended(labels: dict[str, str]): ...

    schema = {"properties": {"a": {"properties": {"b": {"type": "string"}}}}, "required": ["a"]}
    untyped = Tool.from_schema("untyped", "", schema | {"additionalProperties": False}, str)
    provider.script("ok")
    Agent("openai:test", [weather, optional, open_ended, untyped]).run("Go.")
    assert [each["strict"] for each in provider.requests[0]["tools"]] == [True, False, False, False]
    assert provider.requests[0]["tools"][1]["parameters"] == optional.spec.input_schema
