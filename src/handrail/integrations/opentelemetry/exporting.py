"""Sending a command's metrics and traces to a collector, as the `OTEL_` variables direct."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

from opentelemetry import metrics, trace

from handrail.core.errors import UsageError
from handrail.integrations.opentelemetry import instrument, instrument_metrics
from handrail.journal import Journal

try:
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
except ImportError as error:
    raise ImportError("Exporting needs an extra: pip install 'handrail[otel]'") from error


@contextlib.contextmanager
def exported(journal: Journal) -> Iterator[None]:
    """Export meanwhile, and send what is left at the end. Enter it in the main thread.

    A global provider that the application has already set is used as it is. Otherwise the providers
    are private, since other libraries would send users' searches and errors to a global one.
    """
    resource = Resource.create({"service.name": "handrail"}).merge(OTELResourceDetector().detect())
    with contextlib.ExitStack() as stack:
        if _is_wanted("METRICS"):
            if not isinstance(meters := metrics.get_meter_provider(), MeterProvider):
                _check_is_otlp_over_http("METRICS")
                reader = PeriodicExportingMetricReader(OTLPMetricExporter())
                meters = MeterProvider([reader], resource)
                stack.callback(meters.shutdown)
            instrument_metrics(journal, meters)
        if _is_wanted("TRACES"):
            if not isinstance(tracers := trace.get_tracer_provider(), TracerProvider):
                _check_is_otlp_over_http("TRACES")
                tracers = TracerProvider(resource=resource)
                tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
                stack.callback(tracers.shutdown)
            instrument(journal, tracers)
        # uvicorn raises the signal again once it has stopped, which would lose the last export.
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def _is_wanted(kind: str) -> bool:
    return os.environ.get(f"OTEL_{kind}_EXPORTER", "").strip().lower() != "none"


def _check_is_otlp_over_http(kind: str) -> None:
    protocol = f"OTEL_EXPORTER_OTLP_{kind}_PROTOCOL"
    protocol = protocol if os.environ.get(protocol) else "OTEL_EXPORTER_OTLP_PROTOCOL"
    for name, known in ((f"OTEL_{kind}_EXPORTER", "otlp"), (protocol, "http/protobuf")):
        if (given := os.environ.get(name, "").strip().lower()) not in ("", known):
            raise UsageError(
                f"{name} is {given}, but --otel supports only {known}. For another exporter, set "
                "OpenTelemetry's global provider in the module that --agent names."
            )
