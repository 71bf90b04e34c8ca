"""The append-only record of every run."""

from handrail.journal.appending import Conflict
from handrail.journal.journal import Journal

__all__ = ["Conflict", "Journal"]
