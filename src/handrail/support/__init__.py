"""Plumbing for threads and for the end of the process."""
