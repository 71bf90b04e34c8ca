"""The simulator, the step view and the self-test."""
