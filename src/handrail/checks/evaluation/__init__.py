"""Measuring an agent's tools and descriptions on cases whose right outcome is known."""

from handrail.checks.evaluation.cases import Case, read_cases
from handrail.checks.evaluation.outcomes import Outcome
from handrail.checks.evaluation.running import evaluate

__all__ = ["Case", "Outcome", "evaluate", "read_cases"]
