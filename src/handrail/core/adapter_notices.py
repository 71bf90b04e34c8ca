"""What Handrail says to a model about calls that came through someone else's loop."""

MAY_BE_ROUNDED = (
    "may have lost digits on its way here. Send it as a string, with the number in quotes"
)
OUT_OF_TURN = (
    "Not run: an earlier call of the same reply had not run yet, and calls run in order. "
    "If this call is still needed, make it again."
)
