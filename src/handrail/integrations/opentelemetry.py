"""OpenTelemetry spans by the GenAI conventions, derived from a journal's events.

They go to the application's own tracer provider. Handrail sends nothing anywhere by itself.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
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
    tracer = _Tracer(trace.get_tracer("handrail", tracer_provider=tracer_provider), content)
    journal.subscribe(tracer.read, around=tracer.agent_span)


class _Tracer:
    def __init__(self, tracer: trace.Tracer, content: bool) -> None:
        self._tracer, self._content = tracer, content

    @contextlib.contextmanager
    def agent_span(self, latest: Callable[[], Run]) -> Iterator[None]:
        """Open a span for one stretch of work. A run may wait for days between stretches."""
        run = latest()
        attributes = _model_attributes("invoke_agent", run.model)
        attributes |= {"gen_ai.agent.name": run.start.agent, "handrail.run.id": run.id}
        if run.principal and run.principal.tenant:
            attributes["handrail.tenant"] = run.principal.tenant
        if self._content:
            attributes["gen_ai.input.messages"] = _messages("user", [_text(run.start.prompt)])
        with self._tracer.start_as_current_span(
            f"invoke_agent {run.start.agent}",
            attributes=attributes,
            record_exception=False,  # an exception's text may quote the run
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            finally:
                span.set_attribute("handrail.run.status", latest().status)
                if latest().status == "failed":
                    _mark_failed(span, "run_failed")

    def read(self, run: Run, events: tuple[e.Event, ...]) -> None:
        for event in events:
            if isinstance(event, e.ModelReplied):
                self._reply(run, event)
            elif isinstance(event, _CALL_ENDS):
                self._call(run, event)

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
        self._child(event, name, attributes, trace.SpanKind.CLIENT, None)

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
