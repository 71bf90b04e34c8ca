"""Defining tools, checking their arguments and rendering their results."""
