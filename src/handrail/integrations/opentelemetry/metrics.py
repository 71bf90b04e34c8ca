"""Counters and histograms, from the events that this process commits.

Only the writer whose commit lands is told of its events, and only once. So a resume or a conflict
counts nothing twice, and the counts of several processes add up.
"""

import weakref
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from opentelemetry import metrics

from handrail.core import events as e
from handrail.core.messages import SentRequest
from handrail.core.run import Run
from handrail.core.transitions import FINAL, TRANSITIONS, CallStatus
from handrail.integrations.opentelemetry.attributes import model_attributes, tool_name
from handrail.integrations.opentelemetry.waits import WAITS, Waits
from handrail.journal import Journal

Attributes = dict[str, Any]

_MOST_VALUES = 200
_OTHER = "_OTHER"
# The GenAI conventions advise the first two sets of buckets.
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]
_RUN_SECONDS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 300, 600, 1800, 3600]
_WAIT_SECONDS = [1, 5, 15, 60, 300, 900, 1800, *(3600 * x for x in (1, 2, 4, 8, 24, 72, 168))]
_RUN_ENDS = {e.RunFinished: "done", e.RunFailed: "failed", e.RunCancelled: "cancelled"}
_DECISIONS = {e.CallApproved: "approved", e.CallAllowed: "granted", e.CallStarted: "retried"}

_recorders: "weakref.WeakKeyDictionary[object, _Recorder]" = weakref.WeakKeyDictionary()


def instrument_metrics(
    journal: Journal, meter_provider: metrics.MeterProvider | None = None
) -> None:
    """Record metrics for every run that is written through `journal`.

    No attribute holds a user's text, a principal or a tenant. Calling this again for the same
    journal and provider changes nothing.

    Args:
        journal: The journal of the agents and gates to measure, such as `agent.journal`.
        meter_provider: Where the metrics go. The default is OpenTelemetry's global provider.
    """
    # The global provider is a stand-in until the application sets it, so it goes by another key.
    is_global = meter_provider in (None, metrics.get_meter_provider())
    if (key := metrics if is_global else meter_provider) not in _recorders:
        _recorders[key] = _Recorder(metrics.get_meter("handrail", meter_provider=meter_provider))
    _recorders[key].waits.watch(journal)
    journal.subscribe(_recorders[key].read)


class _Recorder:
    def __init__(self, meter: metrics.Meter) -> None:
        def histogram(name: str, unit: str, what: str, edges: Sequence[float]) -> metrics.Histogram:
            return meter.create_histogram(
                name, unit, what, explicit_bucket_boundaries_advisory=edges
            )

        counter = meter.create_counter
        self._values: defaultdict[str, set[object]] = defaultdict(set)
        self.waits = Waits(meter, self._bounded)
        self._calls = counter("handrail.calls", "{call}", "Calls that have ended.")
        self._unknown = counter(
            "handrail.calls.unknown", "{attempt}", "Attempts whose outcome became unknown."
        )
        self._tool_seconds = histogram(
            "handrail.tool.duration", "s", "How long a tool ran.", _SECONDS
        )
        self._wait_seconds = histogram(
            "handrail.wait.duration", "s", "How long a call waited.", _WAIT_SECONDS
        )
        self._runs = counter("handrail.runs", "{run}", "Runs that have ended or failed.")
        self._run_seconds = histogram(
            "handrail.run.duration", "s", "A run's time on models and tools.", _RUN_SECONDS
        )
        self._model_seconds = histogram(
            "gen_ai.client.operation.duration", "s", "GenAI operation duration.", _SECONDS
        )
        self._tokens = histogram(
            "gen_ai.client.token.usage",
            "{token}",
            "Number of input and output tokens used.",
            _TOKENS,
        )
        self._cached = counter(
            "handrail.model.cached_tokens", "{token}", "Input tokens that were read from a cache."
        )
        self._requests = counter(
            "handrail.model.requests", "{request}", "Requests to models, retries included."
        )
        self._cost = counter("handrail.model.cost", "{USD}", "The known cost of replies.")
        self._unpriced = counter(
            "handrail.model.unpriced", "{reply}", "Replies whose cost is unknown."
        )

    def read(self, run: Run, events: tuple[e.Event, ...]) -> None:
        for place, event in enumerate(events, start=len(run.events) - len(events)):
            if isinstance(event, e.CallEvent):
                self._call(run, event, place)
            elif isinstance(event, e.ModelReplied):
                self._reply(run, event)
            elif isinstance(event, e.ModelAsked):
                self._sent(run, event.sent)
                if event.usage and event.sent:  # paid for, but thrown away
                    self._spent(event.usage.cost, self._of_model(run, event.sent[-1].model))
            elif status := _RUN_ENDS.get(type(event)):
                self._end(run, event, status)

    def _call(self, run: Run, event: e.CallEvent, place: int) -> None:
        if isinstance(event, e.CallRequested | e.CallValidated):
            return
        before, entered = _state_before(run.events, place, event.call_id)
        if (after := TRANSITIONS[before][type(event)]) == before:
            return
        about = self._about(run, {"gen_ai.tool.name": tool_name(run, run.call(event.call_id))})
        ended = about | {"handrail.call.status": after}
        refusal = event.cause if isinstance(event, e.CallRefused) else None
        if after in FINAL:
            self._calls.add(1, ended | ({"handrail.call.refusal": refusal} if refusal else {}))
        elif after == "unknown":
            self._unknown.add(1, about)
        if before == "started" and (seconds := getattr(event, "seconds", 0)):  # 0: it died
            self._tool_seconds.record(seconds, ended)
        elif before in WAITS:
            # An expiry is recorded only when a process next looks at the run.
            until = min(event.at, getattr(entered, "expires", event.at))
            outcome = refusal or _DECISIONS.get(type(event), after)
            about |= {"handrail.call.status": before, "handrail.wait.outcome": outcome}
            self._wait_seconds.record(max(0, (until - entered.at).total_seconds()), about)

    def _reply(self, run: Run, event: e.ModelReplied) -> None:
        about, usage = self._of_model(run, event.reply.model or run.model), event.reply.usage
        self._sent(run, event.sent)
        self._model_seconds.record(event.seconds, about)
        if usage.total_tokens:  # 0: not reported
            self._tokens.record(usage.input_tokens, about | {"gen_ai.token.type": "input"})
            self._tokens.record(usage.output_tokens, about | {"gen_ai.token.type": "output"})
            self._cached.add(usage.cached_tokens, about)
        self._spent(usage.cost, about)

    def _spent(self, cost: Decimal | None, about: Mapping[str, str]) -> None:
        if cost is None:
            self._unpriced.add(1, about)
        else:
            self._cost.add(float(cost), about)

    def _sent(self, run: Run, requests: Sequence[SentRequest]) -> None:
        for each in requests:  # an error's text may quote the prompt
            error = {"error.type": str(each.status or _OTHER)} if each.error else {}
            self._requests.add(1, self._of_model(run, each.model) | self._bounded(error))

    def _end(self, run: Run, event: e.Event, status: str) -> None:
        about = self._about(run, {"handrail.run.status": status})
        if isinstance(event, e.RunFailed):  # it may be resumed, so its time is not yet known
            self._runs.add(1, about | {"error.type": event.cause or _OTHER})
        else:
            self._runs.add(1, about)
            self._run_seconds.record(sum(each.seconds for each in run.tree()), about)

    def _of_model(self, run: Run, name: str) -> Attributes:
        return self._about(run, model_attributes("chat", name))

    def _about(self, run: Run, more: Attributes) -> Attributes:
        return self._bounded({"gen_ai.agent.name": run.start.agent} | more)

    def _bounded(self, attributes: Mapping[str, Any]) -> Attributes:
        """An application or an MCP server can make up names without end, and each is a series."""
        for name, value in attributes.items():
            if len(self._values[name]) < _MOST_VALUES:
                self._values[name].add(value)
        return {k: v if v in self._values[k] else _OTHER for k, v in attributes.items()}


def _state_before(
    events: Sequence[e.Event], place: int, call_id: str
) -> tuple[CallStatus, e.Event]:
    """Return a call's status before the event at `place`, and the event that gave it that status.

    One commit can move a call several times, so the run's own view of the call is too late.
    """
    own: list[e.CallEvent] = []
    for at in reversed(range(place)):
        if isinstance(event := events[at], e.CallEvent) and event.call_id == call_id:
            if isinstance(event, e.CallRequested):
                break
            own.append(event)
    status: CallStatus = "requested"
    entered = events[at]
    for event in reversed(own):
        if (moved := TRANSITIONS[status][type(event)]) != status:
            status, entered = moved, event
    return status, entered
