"""Tracing the figures in a model's text to where they came from, by code alone."""
