"""OpenTelemetry traces and metrics by the GenAI conventions, derived from a journal's events.

They go to the application's own providers. Handrail sends nothing anywhere unless you ask it to.
"""

try:
    import opentelemetry.trace  # noqa: F401
except ImportError as error:
    raise ImportError("Traces and metrics need an extra: pip install 'handrail[otel]'") from error

from handrail.integrations.opentelemetry.metrics import instrument_metrics
from handrail.integrations.opentelemetry.traces import instrument

__all__ = ["instrument", "instrument_metrics"]
