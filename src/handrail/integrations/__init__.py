"""Bridges to other systems. Each needs its own extra."""
