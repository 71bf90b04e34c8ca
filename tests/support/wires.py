"""Each provider's side of its wire format, written apart from the codecs that it tests.

Every reply carries reasoning, signed over what the provider binds it to.
"""

import hashlib
import json
import re

import jsonschema_rs


def for_path(path):
    if path == "/api/chat":
        return Ollama
    return Responses if "/responses" in path else Chat if "/chat/" in path else Messages


def _sign(*parts):
    def bare(value):
        if isinstance(value, dict):
            return {key: bare(item) for key, item in value.items() if key != "cache_control"}
        return [bare(item) for item in value] if isinstance(value, list | tuple) else value

    return hashlib.sha256(json.dumps(bare(parts), sort_keys=True).encode()).hexdigest()


def _pieces(text):
    return [text[at : at + 5] for at in range(0, len(text), 5)]


def _check_name(name):
    assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"bad tool name {name!r}"


def _check_tools(tools, schema_key):
    assert len({tool["name"] for tool in tools}) == len(tools), "tool names must be unique"
    for tool in tools:
        _check_name(tool["name"])
        schema = tool[schema_key]
        assert schema["type"] == "object" and "properties" in schema, "the root must be an object"
        assert not schema.keys() & {"anyOf", "oneOf", "allOf", "$ref"}, "a union at the root"


def _check_ids(ids):
    assert len(set(ids)) == len(ids), "call ids must be unique"
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,40}", each) for each in ids), f"bad id in {ids}"


class Chat:
    @staticmethod
    def check(request):
        _check_tools([tool["function"] for tool in request.get("tools", ())], "parameters")
        assert "tools" in request or "tool_choice" not in request, "tool_choice without tools"
        unanswered, ids = [], []
        for message in request["messages"]:
            if message["role"] == "tool":
                assert unanswered[:1] == [message["tool_call_id"]], "a result out of place"
                assert isinstance(message["content"], str), "a result must be text"
                unanswered.pop(0)
                continue
            assert not unanswered, "a call without its result"
            assert message.get("content") or message.get("tool_calls"), "an empty message"
            for call in message.get("tool_calls", ()):
                _check_name(call["function"]["name"])
                assert isinstance(json.loads(call["function"]["arguments"]), dict)
                unanswered.append(call["id"])
            ids += unanswered
            if thought := message.get("reasoning_content"):
                assert thought == f"thought {_sign(len(unanswered))}", "altered reasoning"
        assert not unanswered, "a call without its result"
        _check_ids(ids)

    @staticmethod
    def reply(request, text, calls):
        message = {"role": "assistant", "content": text or None}
        message["reasoning_content"] = f"thought {_sign(len(calls))}"
        if calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{len(request['messages'])}_{n}",
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for n, call in enumerate(calls)
            ]
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "tool_calls" if calls else "stop",
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        usage["prompt_tokens_details"] = {"cached_tokens": 40}
        about = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "test"}
        return about | {"choices": [choice], "usage": usage}

    @staticmethod
    def stream(body):
        choice = body["choices"][0]
        message = choice["message"]
        deltas = [
            {key: piece}
            for key in ("reasoning_content", "content")
            for piece in _pieces(message[key] or "")
        ]
        for index, call in enumerate(message.get("tool_calls", ())):
            opening = call | {"index": index, "function": {"name": call["function"]["name"]}}
            pieces = _pieces(call["function"]["arguments"])
            rest = [{"index": index, "function": {"arguments": piece}} for piece in pieces]
            deltas += [{"tool_calls": [fragment]} for fragment in (opening, *rest)]
        yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield {"choices": [], "usage": body["usage"]}


class Ollama:
    @staticmethod
    def check(request):
        _check_tools([tool["function"] for tool in request.get("tools", ())], "parameters")
        assert "stream" in request, "it streams unless it is told not to"
        unanswered = []
        for message in request["messages"]:
            assert isinstance(message["content"], str), "content must be text"
            if message["role"] == "tool":
                assert unanswered[:1] == [message["tool_name"]], "a result out of place"
                unanswered.pop(0)
                continue
            assert not unanswered, "a call without its result"
            for call in message.get("tool_calls", ()):
                assert isinstance(call["function"]["arguments"], dict)
                unanswered.append(call["function"]["name"])
            if thought := message.get("thinking"):
                assert thought == f"thought {_sign(len(unanswered))}", "altered reasoning"
        assert not unanswered, "a call without its result"

    @staticmethod
    def reply(request, text, calls):
        message = {"role": "assistant", "content": text, "thinking": f"thought {_sign(len(calls))}"}
        message["tool_calls"] = [
            {"function": {"name": call.name, "arguments": json.loads(call.arguments)}}
            for call in calls
        ]
        counts = {"prompt_eval_count": 100, "eval_count": 10}
        return {"message": message, "done": True, "done_reason": "stop", **counts}

    @staticmethod
    def stream(body):
        message = body["message"]
        parts = [{key: piece} for key in ("thinking", "content") for piece in _pieces(message[key])]
        parts += [{"tool_calls": [call]} for call in message["tool_calls"]]
        yield from ({"message": {"content": ""} | part, "done": False} for part in parts)
        yield body | {"message": {"content": ""}}


class Messages:
    @staticmethod
    def check(request):
        _check_tools(request.get("tools", ()), "input_schema")
        for tool in request.get("tools", ()):
            assert jsonschema_rs.meta.is_valid(tool["input_schema"]), "not draft 2020-12"
            for name in tool["input_schema"]["properties"]:
                assert re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), f"bad property key {name!r}"
        assert request["max_tokens"] and not request.keys() & {"temperature", "top_p", "top_k"}
        assert json.dumps(request).count('"cache_control"') <= 4, "too many cache points"
        messages, unanswered, ids = request["messages"], [], []
        for at, message in enumerate(messages):
            assert message["role"] == ("user", "assistant")[at % 2], "roles must alternate"
            blocks = message["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            assert blocks, "an empty message"
            results = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
            assert results == unanswered, "results must come first, in the very next message"
            assert all(block["type"] != "tool_result" for block in blocks[len(results) :]), (
                "unpaired"
            )
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += unanswered
            for block in blocks:
                if block["type"] == "text":
                    assert block["text"].strip(), "an empty text block"
                elif block["type"] == "tool_use":
                    _check_name(block["name"])
                    assert isinstance(block["input"], dict)
                elif block["type"] == "thinking":
                    signature = Messages._signature(request, messages[:at], block["thinking"])
                    assert block["signature"] == signature, "bound to a different conversation"
        assert not unanswered, "a call without its result"
        _check_ids(ids)

    @staticmethod
    def _signature(request, before, thinking):
        return _sign(request.get("system"), request.get("tools"), before, thinking)

    @staticmethod
    def reply(request, text, calls):
        signature = Messages._signature(request, request["messages"], "Let me think.")
        content = [{"type": "thinking", "thinking": "Let me think.", "signature": signature}]
        content += [{"type": "text", "text": text}] if text else []
        content += [
            {
                "type": "tool_use",
                "id": f"toolu_{len(request['messages'])}_{n}",
                "name": call.name,
                "input": json.loads(call.arguments),
            }
            for n, call in enumerate(calls)
        ]
        usage = {
            "input_tokens": 50,
            "cache_creation_input_tokens": 10,
            "cache_read_input_tokens": 40,
            "output_tokens": 10,
        }
        stop = "tool_use" if calls else "end_turn"
        about = {"type": "message", "id": f"msg_{len(request['messages'])}"}
        return about | {"content": content, "stop_reason": stop, "usage": usage}

    @staticmethod
    def stream(body):
        yield {"type": "message_start", "message": {"usage": body["usage"] | {"output_tokens": 1}}}
        yield {"type": "ping"}
        for index, block in enumerate(body["content"]):
            if block["type"] == "tool_use":
                empty, pieces = {"input": {}}, _pieces(json.dumps(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            else:
                empty = {key: "" for key in block if key != "type"}
                deltas = [
                    {"type": f"{key}_delta", key: p} for key in empty for p in _pieces(block[key])
                ]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": body["stop_reason"]}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 10}}
        yield {"type": "message_stop"}


class Responses:
    @staticmethod
    def check(request):
        _check_tools(request.get("tools", ()), "parameters")
        assert request["store"] is False and "previous_response_id" not in request
        for tool in request.get("tools", ()):
            schema = tool["parameters"]
            if tool["strict"]:
                assert schema["additionalProperties"] is False
                assert set(schema.get("required", ())) == set(schema["properties"])
        items, unanswered, ids = request["input"], [], []
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "reasoning":
                assert item["encrypted_content"] == _sign(item["id"]), "altered reasoning"
                assert following.get("type") in ("message", "function_call"), "orphan reasoning"
            elif item.get("type") == "function_call":
                _check_name(item["name"])
                assert isinstance(json.loads(item["arguments"]), dict)
                unanswered.append(item["call_id"])
                ids.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                assert unanswered[:1] == [item["call_id"]], "a result out of place"
                unanswered.pop(0)
            else:
                assert not unanswered, "a call without its result"
        assert not unanswered, "a call without its result"
        _check_ids(ids)

    @staticmethod
    def reply(request, text, calls):
        turn = len(request["input"])
        thought = {"type": "reasoning", "id": f"rs_{turn}", "summary": []}
        output = [thought | {"encrypted_content": _sign(thought["id"])}]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{turn}", "role": "assistant"}
            output.append(message | {"phase": "final_answer", "content": content})
        output += [
            {
                "type": "function_call",
                "id": f"fc_{turn}_{n}",
                "call_id": f"call_{turn}_{n}",
                "name": call.name,
                "arguments": call.arguments,
            }
            for n, call in enumerate(calls)
        ]
        usage = {
            "input_tokens": 100,
            "output_tokens": 10,
            "input_tokens_details": {"cached_tokens": 40},
        }
        return {"id": f"resp_{turn}", "status": "completed", "output": output, "usage": usage}

    @staticmethod
    def stream(body):
        for item in body["output"]:
            yield {
                "type": "response.output_item.added",
                "item": item | {"encrypted_content": "part"},
            }
            for part in item.get("content", ()):
                yield from (
                    {"type": "response.output_text.delta", "delta": p}
                    for p in _pieces(part["text"])
                )
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": body}
