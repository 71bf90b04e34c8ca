"""Runs taken further by workers, on Temporal. It decides when; the journal says what."""

import importlib.util

from handrail.core.errors import UsageError

if importlib.util.find_spec("temporalio") is None:
    raise UsageError("Temporal needs an extra. Install it with: pip install 'handrail[temporal]'")

from handrail.integrations.temporal.worker import work
from handrail.integrations.temporal.workers import Workers

__all__ = ["Workers", "work"]
