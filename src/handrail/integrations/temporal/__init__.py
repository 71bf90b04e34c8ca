"""Running agents on Temporal workers. Temporal schedules the work; the journal holds the state."""

import importlib.util

from handrail.core.errors import UsageError

if importlib.util.find_spec("temporalio") is None:
    raise UsageError("Temporal needs an extra. Install it with: pip install 'handrail[temporal]'")

from handrail.integrations.temporal.worker import work
from handrail.integrations.temporal.workers import Workers

__all__ = ["Workers", "work"]
