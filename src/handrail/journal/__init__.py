"""The append-only record of every run."""

from handrail.journal.journal import Journal
from handrail.journal.writing import Conflict

__all__ = ["Conflict", "Journal"]
