"""Checks that users run on their own tools, transcripts and agents."""
