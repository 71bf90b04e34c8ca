"""Whether a valid call runs, waits for a person or is refused."""
