"""Text helpers that know nothing of runs: exact JSON, escaping and the notices for models."""
