"""The append-only record of every run."""

from handrail.journal.journal import Conflict, Journal

__all__ = ["Conflict", "Journal"]
