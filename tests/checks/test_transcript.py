import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.checks.documents import conversations
from handrail.checks.transcript import check_transcript, repaired
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Transcript
from handrail.core.errors import UsageError
from handrail.text.exact_json import Number
from handrail.text.notices import NO_RESULT
from tests.support.processes import ROOT

FORMATS = ("messages", "chat", "responses")
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = [{"name": name, "input_schema": SCHEMA} for name in ("get_stock", "send_order")]
ASK = {"role": "user", "content": "How much is left?"}


def call(format_, id_="a", name="get_stock", arguments=None):
    function = {"name": name, "arguments": json.dumps(arguments or {})}
    use = {"type": "tool_use", "id": id_, "name": name, "input": arguments or {}}
    return {
        "messages": {"role": "assistant", "content": [use]},
        "chat": {"role": "assistant", "tool_calls": [{"id": id_, "function": function}]},
        "responses": {"type": "function_call", "call_id": id_, **function},
    }[format_]


def result(format_, id_="a", text="42 kg", **more):
    block = {"type": "tool_result", "tool_use_id": id_, "content": text, **more}
    return {
        "messages": {"role": "user", "content": [block]},
        "chat": {"role": "tool", "tool_call_id": id_, "content": text},
        "responses": {"type": "function_call_output", "call_id": id_, "output": text},
    }[format_]


def say(text):
    return {"role": "assistant", "content": text}


def found(*messages):
    findings = check_transcript({"tools": TOOLS, "messages": list(messages)})
    return [(finding.name, int(finding.place[9:-1])) for finding in findings]


def pairing(data):
    return {finding.name for finding in check_transcript(data) if finding.code.startswith("C1")}


@pytest.mark.parametrize("f", FORMATS)
def test_each_fault_is_at_its_message(f):
    c, r = call(f), result(f)
    assert found(ASK, c, r, say("42 kg.")) == []
    assert found(ASK, c, result(f, "b")) == [("missing-result", 1), ("stray-result", 2)]
    assert found(ASK, c, ASK, r) == [("misplaced-result", 3)]
    assert found(ASK, r, c) == [("misplaced-result", 1)]
    assert found(ASK, c, r | {"role": "assistant"}) == [("wrong-role", 2)]
    assert found(ASK, c, result(FORMATS[FORMATS.index(f) - 1])) == [("wrong-role", 2)]
    assert found(ASK, r) == [("stray-result", 1), ("dropped-history", 1)]
    assert found(c, r) == [("dropped-history", 0)]
    assert found(ASK, c, r, c, r) == found(ASK, c, r, r) == [("duplicate-id", 3)]
    assert found(ASK, call(f, ""), result(f, "")) == [("unusable-id", 1)]
    assert found(ASK, call(f, name="get_stok"), r) == [("unknown-tool", 1)]
    assert found(ASK, call(f, arguments={"n": "1"}), r) == [("invalid-arguments", 1)]
    assert found(ASK, c, result(f, text="OK")) == [("empty-success", 2)]
    assert found(ASK, call(f, name="send_order"), result(f, text="OK")) == []
    assert found(ASK, c, r, say("57 kg.")) == [("unsourced-figure", 3)]


def test_a_result_is_never_given_to_another_call():
    calls = [call("chat", name=name)["tool_calls"][0] for name in ("send_order", "get_stock")]
    asked = [ASK, {"role": "assistant", "tool_calls": calls}]
    _, _, order, stock = repaired([*asked, result("chat") | {"name": "get_stock"}])
    assert NO_RESULT in order["content"] and stock["content"] == "42 kg"
    with pytest.raises(UsageError, match="any of several calls"):
        repaired([*asked, result("chat")])


@pytest.mark.parametrize("f", FORMATS)
def test_a_result_must_be_text_and_a_failure_supports_nothing(f):
    raw = [ASK, call(f), result(f, text={"kg": 42})]
    assert found(*raw) == [("wrong-role", 2)] and found(*repaired(raw), say("42 kg.")) == []
    failed = result(f, text="Error: timeout after 500 ms", is_error=True)
    assert found(ASK, call(f), failed, say("It is 500.")) == [("unsourced-figure", 3)]
    assert found({"role": "system", "content": "Help."}, call(f), result(f))[0][1] == 1


def test_what_may_be_content_is_left_as_it_is():
    for text in ("Unable to log in? Reset your password.", '{"error": "none"}'):
        messages = [ASK, call("messages"), result("messages", text=text)]
        assert repaired(messages) == messages
    with pytest.raises(UsageError, match="has a file"):
        repaired([ASK, call("chat"), result("messages", text=[{"type": "image"}])])
    with pytest.raises(UsageError, match="not supported"):
        found(ASK, {"role": "assistant", "content": [{"toolUse": {"name": "get_stock"}}]})


@pytest.mark.parametrize("text", ["Error: no depot", "KeyError: 'n'", '{"error": "down"}'])
def test_an_error_needs_its_flag_where_there_is_one(text):
    messages = [ASK, call("messages"), result("messages", text=text)]
    assert found(*messages) == [("unmarked-error", 2)]
    assert repaired(messages)[2] == result("messages", text=text, is_error=True)
    assert found(*repaired(messages)) == found(ASK, call("chat"), result("chat", text=text)) == []


@pytest.mark.parametrize("text", ["Error rate is low", '{"error": null}', "No errors found"])
def test_talk_of_errors_is_no_error(text):
    assert found(ASK, call("messages"), result("messages", text=text)) == []


@pytest.mark.parametrize(("limit", "code"), [(Number("7.5"), "C202"), ("7", "T305")])
def test_arguments_are_never_left_unchecked_in_silence(limit, code):
    tool = {"name": "get_stock", "parameters": {"properties": {"n": {"maximum": limit}}}}
    messages = [ASK, call("chat", arguments={"n": 9}), result("chat")]
    assert [finding.code for finding in check_transcript(messages, [tool])] == [code]


def test_results_come_before_text():
    (block,), text = result("messages")["content"], {"type": "text", "text": "Here."}
    messages = [ASK, call("messages"), {"role": "user", "content": [text, block]}]
    assert found(*messages) == [("misplaced-result", 2)]
    assert repaired(messages)[2:] == [{"role": "user", "content": [block, text]}]


def test_a_repair_keeps_reasoning_with_what_follows_it():
    reply = [{"type": "reasoning"}, say("Hm.")]
    assert repaired([ASK, call("responses"), *reply])[3:] == reply


def test_a_figure_needs_an_earlier_source_however_old():
    rounds = [m for n in range(150) for m in (call("chat", f"c{n}"), result("chat", f"c{n}", "x"))]
    messages = [ASK, say("42 kg."), call("chat"), result("chat"), *rounds, say("42 kg.")]
    assert found(*messages) == [("unsourced-figure", 1)]


@pytest.mark.parametrize("f", FORMATS)
def test_a_repair_never_gives_a_result_to_another_call(f):
    fixed = json.dumps(repaired([ASK, call(f), result(f, "b")]))
    assert NO_RESULT in fixed and "42" not in fixed


@pytest.mark.parametrize("data", [[], {}, "a", [1], [{"role": []}], [ASK | {"tool_calls": 1}]])
def test_what_is_no_transcript_is_refused(data):
    with pytest.raises(UsageError, match=r"(?i)message"):
        check_transcript(data)


def joined(first, second):
    keys = [k for k in ("content", "tool_calls") if isinstance(first.get(k), list)]
    return first | {k: first[k] + second[k] for k in keys if isinstance(second.get(k), list)}


def transcripts(f):
    ids = st.sampled_from(["a", "b", "c", "", "x.y"])
    text = {"role": "user", "content": [{"type": "text", "text": "Hi."}]}
    one = st.one_of(
        st.sampled_from([ASK, say("Hm."), text, {"type": "reasoning"}]),
        st.builds(call, st.just(f), ids),
        st.builds(result, st.sampled_from([f, *FORMATS]), ids),
    )
    roles = st.sampled_from(["user", "assistant", "tool"])
    odd = st.builds(lambda m, role: m | {"role": role}, one, roles)
    return st.lists(st.one_of(one, one, st.builds(joined, one, one), odd), min_size=1, max_size=8)


@settings(max_examples=300)
@given(st.sampled_from(FORMATS).flatmap(transcripts))
def test_any_transcript_once_fixed_is_paired(messages):
    before = copy.deepcopy(messages)
    if Pairing(Transcript(*conversations(messages))).doubtful:
        with pytest.raises(UsageError, match="any of several calls"):
            repaired(messages)
        return
    fixed = repaired(messages)
    assert pairing(fixed) == set()
    assert messages == before and repaired(fixed) == fixed
    assert json.dumps(fixed).count("42 kg") <= json.dumps(before).count("42 kg")


def requests(status):
    files = sorted((ROOT.parent / "shared" / "recordings").glob("*/*.json"))
    recordings = [
        json.loads(file.read_text()) for file in files if file.parent.name != "open-meteo"
    ]
    if not recordings:
        pytest.skip("no recordings here")
    return [e["request"] for r in recordings for e in r["exchanges"] if e["status"] == status]


@pytest.mark.recordings
def test_what_a_provider_accepted_is_well_paired():
    assert [request for request in requests(200) if pairing(request)] == []
    assert sum("misplaced-result" in pairing(request) for request in requests(400)) == 1


def objects(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value:
        yield from objects(item) if isinstance(item, dict | list) else ()


def seeded(messages):
    """Each fault, put into the last exchange. It knows nothing of how the checker reads."""
    keys = {"tool_use_id", "tool_call_id", "call_id"}
    results = [
        (at, each)
        for at, message in enumerate(messages)
        for each in objects(message)
        if each.keys() & keys and each.get("type") != "function_call"
    ]
    at, last = results[-1]
    (key,) = last.keys() & keys
    asked = next(n for n, message in enumerate(messages) if last[key] in json.dumps(message))
    before, message, after = messages[:at], messages[at], messages[at + 1 :]

    def edited(part, old, new):
        return json.loads(json.dumps(part).replace(old, new))

    yield "stray-result", [*before, edited(message, last[key], "other"), *after]
    yield "missing-result", [*before, *after]
    yield "misplaced-result", [*before, ASK, message, *after]
    yield "wrong-role", [*before, message | {"role": "assistant"}, *after]
    yield "dropped-history", messages[at:]
    yield "duplicate-id", [*messages, *messages[asked : at + 1]]


@pytest.mark.recordings
def test_faults_seeded_into_recordings_are_caught_and_repaired():
    tried = 0
    for request in requests(200):
        key = "input" if "input" in request else "messages"
        has_results = any(
            w in json.dumps(request[key]) for w in ('"tool_result', '"tool"', "_output")
        )
        if not has_results or request.get("previous_response_id"):
            continue
        for name, messages in seeded(request[key]):
            tried += 1
            assert name in pairing(request | {key: messages})
            assert pairing(repaired(request | {key: messages})) == set()
    print(f"{tried} faults seeded into {tried // 6} of {len(requests(200))} accepted requests")
    assert tried > 100
