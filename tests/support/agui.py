"""A small AG-UI client, which checks the order of events and applies them as the official one."""

import itertools
import json

from ag_ui import core as ag
from pydantic import TypeAdapter

_EVENT = TypeAdapter(ag.Event)


class Thread:
    def __init__(self, client, id="thread", path="/api/ag-ui"):
        self.client, self.id, self._path, self._numbers = client, id, path, itertools.count(1)
        self.messages, self.events, self._open = [], [], set()

    def add(self, content):
        self.messages.append({"id": f"m{next(self._numbers)}", "role": "user", "content": content})
        return self

    def say(self, content="Go.", **more):
        return self.add(content).send(**more)

    def answer(self, payload=None, status="resolved", to=None, **more):
        entries = [
            {"interruptId": each["id"], "status": status, "payload": payload}
            for each in to or self.interrupts
        ]
        return self.send(resume=entries, **more)

    def body(self, **more):
        sent = [each for each in self.messages if each["role"] != "activity"]
        return {"threadId": self.id, "runId": "run", "messages": sent, **more}

    def post(self, **more):
        return self.client.post(self._path, json=self.body(**more))

    def send(self, **more):
        list(self.stream(**more))
        return self

    def stream(self, **more):
        self.events, self._open = [], set()
        with self.client.stream("POST", self._path, json=self.body(**more)) as response:
            assert response.status_code == 200, response.read()
            for line in response.iter_lines():
                if line.startswith("data: "):
                    _EVENT.validate_python(event := json.loads(line.removeprefix("data: ")))
                    assert (event["type"] == "RUN_STARTED") == (not self.events)
                    self.events.append(event)
                    self._apply(event)
                    yield event
        ends = [x for x in self.events if x["type"] in ("RUN_FINISHED", "RUN_ERROR")]
        assert ends == self.events[-1:] and not self._open

    def _apply(self, event):
        kind, held = event["type"], {each["id"]: each for each in self.messages}
        name = event.get("messageId")
        if kind == "MESSAGES_SNAPSHOT":
            assert not self._open
            self.messages = json.loads(json.dumps(event["messages"]))
        elif kind == "TEXT_MESSAGE_START":
            assert name not in held
            self._open.add(name)
            self.messages.append({"id": name, "role": "assistant", "content": ""})
        elif kind == "TEXT_MESSAGE_CONTENT":
            assert name in self._open and event["delta"]
            held[name]["content"] += event["delta"]
        elif kind == "TEXT_MESSAGE_END":
            self._open.remove(name)
        elif kind == "TOOL_CALL_START":
            if (parent := event["parentMessageId"]) not in held:
                self.messages.append(held.setdefault(parent, {"id": parent, "role": "assistant"}))
            function = {"name": event["toolCallName"], "arguments": ""}
            call = {"id": event["toolCallId"], "type": "function", "function": function}
            held[parent].setdefault("toolCalls", []).append(call)
        elif kind == "TOOL_CALL_ARGS":
            (call,) = (each for each in self.calls if each["id"] == event["toolCallId"])
            call["function"]["arguments"] += event["delta"]
        elif kind in ("TOOL_CALL_RESULT", "ACTIVITY_SNAPSHOT"):
            assert name not in held
            role = event.get("role", "activity")
            self.messages.append({**event, "id": name, "role": role})

    def of(self, role):
        return [x["content"] for x in self.messages if x["role"] == role and x.get("content")]

    @property
    def calls(self):
        return [call for each in self.messages for call in each.get("toolCalls", ())]

    @property
    def outcome(self):
        last = self.events[-1]
        return last["outcome"]["type"] if "outcome" in last else last["code"]

    @property
    def interrupts(self):
        return self.events[-1]["outcome"]["interrupts"]

    @property
    def refusals(self):
        return [x["value"]["detail"] for x in self.events if x.get("name") == "handrail.refused"]
