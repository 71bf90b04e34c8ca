"""OpenTelemetry spans by the GenAI conventions, derived from a journal's events.

They go to the application's own tracer provider. Handrail sends nothing anywhere by itself.
"""

import json
import threading
from datetime import datetime
from typing import Any

from handrail.core import events as e
from handrail.core.messages import Reply
from handrail.core.run import Run
from handrail.journal import Journal

try:
    from opentelemetry import trace
except ImportError as error:
    raise ImportError("Tracing needs an extra: pip install 'handrail[otel]'") from error

_PROVIDERS = {"gemini": "gcp.gemini", "mistral": "mistral_ai", "chat": "openai"}
_FINISH = {"truncated": "length", "declined": "content_filter", "malformed": "error"}
_CALL_ENDS = e.CallEnded | e.CallLost | e.CallRefused


def instrument(
    journal: Journal, tracer_provider: trace.TracerProvider | None = None, *, content: bool = False
) -> None:
    """Trace every run that is written through `journal`.

    Prompts, replies, arguments and results are left out unless `content` is true.
    """
    journal.subscribe(
        _Tracer(trace.get_tracer("handrail", tracer_provider=tracer_provider), content)
    )


class _Tracer:
    """One `invoke_agent` span per stretch of work, since a run may wait for days between two."""

    def __init__(self, tracer: trace.Tracer, content: bool) -> None:
        self._tracer, self._content = tracer, content
        self._open: dict[str, trace.Span] = {}
        self._lock = threading.Lock()

    def __call__(self, run: Run, events: tuple[e.Event, ...]) -> None:
        with self._lock:
            for event in events:
                if isinstance(event, e.ModelReplied):
                    self._reply(run, event)
                elif isinstance(event, _CALL_ENDS):
                    self._call(run, event)
                elif isinstance(event, e.CallStarted | e.CallDelegated | e.RunFailed):
                    self._agent(run, _nanoseconds(event.at))
            if _is_resting(run) and (span := self._open.pop(run.id, None)):
                span.set_attribute("handrail.run.status", run.status)
                if run.status == "failed":
                    _mark_failed(span, "run_failed")
                span.end(_nanoseconds(events[-1].at))

    def _agent(self, run: Run, start: int) -> trace.Span:
        if run.id not in self._open:
            caller = self._open.get(run.start.parent.run_id) if run.start.parent else None
            attributes = _model_attributes("invoke_agent", run.model) | {
                "gen_ai.agent.name": run.start.agent,
                "handrail.run.id": run.id,
            }
            if self._content:
                attributes["gen_ai.input.messages"] = _messages("user", [_text(run.start.prompt)])
            self._open[run.id] = self._tracer.start_span(
                f"invoke_agent {run.start.agent}",
                trace.set_span_in_context(caller) if caller else None,
                attributes=attributes,
                start_time=start,
            )
        return self._open[run.id]

    def _reply(self, run: Run, event: e.ModelReplied) -> None:
        reply = event.reply
        finish = _FINISH.get(reply.stop, "tool_call" if reply.calls else "stop")
        attributes = _model_attributes("chat", reply.model or run.model) | {
            "gen_ai.response.finish_reasons": [finish],
            "gen_ai.usage.input_tokens": reply.usage.input_tokens,
            "gen_ai.usage.output_tokens": reply.usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
        }
        if self._content:
            attributes["gen_ai.output.messages"] = _messages(
                "assistant", _parts(reply), finish_reason=finish
            )
        name = f"chat {attributes['gen_ai.request.model']}"
        self._child(run, event, name, attributes, trace.SpanKind.CLIENT, None)

    def _call(self, run: Run, event: e.CallEnded | e.CallLost | e.CallRefused) -> None:
        call = run.call(event.call_id)
        is_offered = call.fingerprint or any(spec.name == call.name for spec in run.start.tools)
        name = call.name if is_offered else "unknown"  # else it is the model's free text
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": call.id,
            "handrail.call.status": call.status,
        }
        if self._content:
            attributes["gen_ai.tool.call.arguments"] = call.arguments_json
            attributes["gen_ai.tool.call.result"] = call.result or ""
        error = None if isinstance(event, e.CallSucceeded) else call.refusal or call.status
        self._child(run, event, f"execute_tool {name}", attributes, trace.SpanKind.INTERNAL, error)

    def _child(
        self,
        run: Run,
        event: e.Event,
        name: str,
        attributes: dict[str, Any],
        kind: trace.SpanKind,
        error: str | None,
    ) -> None:
        end = _nanoseconds(event.at)
        start = end - int(getattr(event, "seconds", 0) * 1e9)
        # A person's decision is recorded with no agent at work, so it opens no span for one.
        parent = self._open.get(run.id) if getattr(event, "by", None) else self._agent(run, start)
        context = trace.set_span_in_context(parent) if parent else None
        span = self._tracer.start_span(name, context, kind, attributes, start_time=start)
        if error:
            _mark_failed(span, error)
        span.end(end)


def _is_resting(run: Run) -> bool:
    has_work = any(
        call.status == "started" or (call.may_start and call.declaration.effect == "read")
        for call in run.open_calls
    )
    return run.status != "running" and not (has_work and run.status == "waiting")


def _model_attributes(operation: str, name: str) -> dict[str, Any]:
    kind, _, model = name.partition(" or ")[0].removeprefix("prompted:").partition(":")
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDERS.get(kind, kind),
        "gen_ai.request.model": model.partition("@http")[0] or kind,
    }


def _mark_failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def _parts(reply: Reply) -> list[dict[str, str]]:
    calls = [
        {"type": "tool_call", "id": call.wire_id, "name": call.name, "arguments": call.arguments}
        for call in reply.calls
    ]
    return [_text(reply.text), *calls] if reply.text else calls


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "content": text}


def _messages(role: str, parts: list[dict[str, str]], **fields: str) -> str:
    return json.dumps([{"role": role, "parts": parts, **fields}])


def _nanoseconds(at: datetime) -> int:
    return int(at.timestamp() * 1e9)
