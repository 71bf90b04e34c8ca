"""A span for each stretch of work on a run, each reply and each call."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from opentelemetry import trace

from handrail.core import events as e
from handrail.core.fold import fold
from handrail.core.messages import Message, Reply, ToolResult, UserMessage
from handrail.core.run import Run
from handrail.integrations.opentelemetry.attributes import model_attributes, tool_name
from handrail.journal import Journal
from handrail.text import exact_json
from handrail.views import history

_FINISH = {
    "truncated": "length",
    "declined": "content_filter",
    "malformed": "error",
    "unparsed": "error",
}
_CALL_ENDS = e.CallEnded | e.CallLost | e.CallRefused | e.CallDeferred


def instrument(
    journal: Journal, tracer_provider: trace.TracerProvider | None = None, *, content: bool = False
) -> None:
    """Trace every run that is written through `journal`.

    Args:
        journal: The journal of the agents and gates to trace, such as `agent.journal`.
        tracer_provider: Where the spans go. The default is OpenTelemetry's global provider.
        content: Also record prompts, replies, arguments and results.
    """
    spans = _Tracer(trace.get_tracer("handrail", tracer_provider=tracer_provider), journal, content)
    journal.subscribe(spans.read, around=spans.agent_span)


class _Tracer:
    def __init__(self, tracer: trace.Tracer, journal: Journal, content: bool) -> None:
        self._tracer, self._journal, self._content = tracer, journal, content

    @contextlib.contextmanager
    def agent_span(self, latest: Callable[[], Run]) -> Iterator[None]:
        """Open a span for one stretch of work. A run may wait for days between stretches."""
        run = latest()
        attributes = model_attributes("invoke_agent", run.model)
        attributes |= {"gen_ai.agent.name": run.start.agent, "handrail.run.id": run.id}
        if run.principal and run.principal.tenant:
            attributes["handrail.tenant"] = run.principal.tenant
        if run.start.output:
            attributes["gen_ai.output.type"] = "json"
        if self._content:
            attributes["gen_ai.input.messages"] = _messages(UserMessage(run.start.prompt))
        with self._tracer.start_as_current_span(
            f"invoke_agent {run.start.agent}",
            attributes=attributes,
            record_exception=False,  # an exception's text may quote the run
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            except Exception as error:
                _mark_failed(span, type(error).__qualname__)
                raise
            finally:
                run = latest()
                span.set_attribute("handrail.run.status", run.status)
                if run.status == "failed":
                    _mark_failed(span, "run_failed")
                elif run.status == "done" and self._content:
                    answer = _messages(Reply(run.text), finish_reason="stop")
                    span.set_attribute("gen_ai.output.messages", answer)

    def read(self, run: Run, events: tuple[e.Event, ...]) -> None:
        for event in events:
            if isinstance(event, e.ModelReplied):
                self._reply(run, event)
            elif isinstance(event, _CALL_ENDS):
                self._call(run, event)

    def _reply(self, run: Run, event: e.ModelReplied) -> None:
        reply, model = event.reply, event.reply.model or run.model
        finish = _FINISH.get(reply.stop, reply.stop)
        if reply.stop == "complete":
            finish = "tool_call" if reply.calls else "stop"
        counts = {
            "gen_ai.usage.input_tokens": reply.usage.input_tokens,
            "gen_ai.usage.output_tokens": reply.usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
        }
        attributes = model_attributes("chat", model) | self._conversation(run)
        attributes |= {name: count for name, count in counts.items() if count}  # 0: not reported
        attributes["gen_ai.response.finish_reasons"] = [finish]
        if self._content:
            attributes |= self._request(run, event)
            attributes["gen_ai.output.messages"] = _messages(reply, finish_reason=finish)
        is_local = attributes["gen_ai.provider.name"] == "local"
        self._child(
            event,
            f"chat {attributes['gen_ai.request.model']}",
            attributes,
            trace.SpanKind.INTERNAL if is_local else trace.SpanKind.CLIENT,
            reply.stop if finish == "error" else None,
        )

    def _request(self, run: Run, event: e.ModelReplied) -> dict[str, str]:
        """Rebuild what the model was shown, from the events before its reply."""
        before = fold(run.events[: run.events.index(event)])
        request = history.shown(before, self._journal.earlier(run).shown).request
        tools = [{"type": "function", "name": spec.name} for spec in request.tools]
        return {
            "gen_ai.system_instructions": exact_json.dumps(_text(request.instructions)),
            "gen_ai.input.messages": _messages(*request.messages),
            "gen_ai.tool.definitions": exact_json.dumps(tools),
        }

    def _conversation(self, run: Run) -> dict[str, str]:
        """A conversation goes by the id of its first run."""
        earlier = self._journal.earlier(run)
        return {"gen_ai.conversation.id": (earlier.turns or earlier.callers or (run,))[0].id}

    def _call(self, run: Run, event: e.CallEvent) -> None:
        name = tool_name(run, call := run.call(event.call_id))
        attributes: dict[str, Any] = self._conversation(run) | {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.agent.name": run.start.agent,
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            "handrail.call.id": call.id,
            "handrail.call.status": call.status,
        }
        if call.wire_id:
            attributes["gen_ai.tool.call.id"] = call.wire_id
        if call.new_targets:
            attributes["handrail.call.alarm"] = True  # its sentence quotes the arguments
        if call.is_granted:
            attributes["handrail.call.granted"] = True
        if isinstance(event, e.CallEnded) and event.source != "tool":
            attributes["handrail.call.source"] = event.source
        is_well = isinstance(event, e.CallSucceeded | e.CallDeferred)
        error = None if is_well else call.refusal or call.status
        if self._content:
            attributes["gen_ai.tool.call.arguments"] = call.arguments_json
            key = "handrail.call.error" if error else "gen_ai.tool.call.result"
            attributes[key] = call.result or ""
        self._child(event, f"execute_tool {name}", attributes, trace.SpanKind.INTERNAL, error)

    def _child(
        self,
        event: e.Event,
        name: str,
        attributes: dict[str, Any],
        kind: trace.SpanKind,
        error: str | None,
    ) -> None:
        end = _nanoseconds(event.at)
        start = end - int(getattr(event, "seconds", 0) * 1e9)
        span = self._tracer.start_span(name, None, kind, attributes, start_time=start)
        if error:
            _mark_failed(span, error)
        span.end(end)


def _mark_failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def _messages(*messages: Message, **fields: str) -> str:
    return exact_json.dumps([_message(each) | fields for each in messages])


def _message(message: Message) -> dict[str, Any]:
    if isinstance(message, UserMessage):
        return {"role": "user", "parts": _text(message.text)}
    if isinstance(message, ToolResult):
        part = {"type": "tool_call_response", "id": message.wire_id, "response": message.text}
        return {"role": "tool", "parts": [part]}
    calls = [
        {"type": "tool_call", "id": x.wire_id, "name": x.name, "arguments": _parsed(x.arguments)}
        for x in message.calls
    ]
    return {"role": "assistant", "parts": [*_text(message.text), *calls]}


def _parsed(arguments: str) -> Any:
    found = exact_json.plain_object(arguments)
    return arguments if found is None else found


def _text(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "content": text}] if text else []


def _nanoseconds(at: datetime) -> int:
    return int(at.timestamp() * 1e9)
