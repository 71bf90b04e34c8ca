"""The one path from a model's request to a tool's execution.

`assess` decides, `decisions` records what people decide, and `execute` is the only code that
calls a tool. All three write through a `Ledger`.
"""
