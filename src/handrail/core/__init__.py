"""Values, events, the transition table and the fold. Nothing here does I/O or reads a clock."""
