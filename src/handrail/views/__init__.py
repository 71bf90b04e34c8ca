"""What is read from a run: the next request, audit records, and words for people."""
