"""Text, with no knowledge of runs: exact JSON, escaping, and what is said to a model."""
