"""Questions about a whole table. `tool` builds the schema, and `answers` does the work."""
