"""What a tool returns when its work ends later."""

from datetime import timedelta
from uuid import UUID

from handrail.core.errors import UsageError
from handrail.core.values import MAX_PERIOD

MAX_REFERENCE = 500


class Deferred:
    """Return this from a tool that has handed its work to another system.

    The run then waits, with no process, until `agent.complete` gives the result. Further calls of
    the same tool go ahead meanwhile, unless the deferred call has changed `context.state`. A new
    message between `complete` and `resume` leaves the waiting effects as they are.

    Args:
        reference: Your name for the work, such as a job's id, of up to 500 characters.
        expires: How long to wait for the result. After that, the call's outcome is unknown.
    """

    def __init__(
        self, reference: str | int | UUID, *, expires: timedelta = timedelta(days=7)
    ) -> None:
        self.reference, self.expires = str(reference), expires
        if not (
            isinstance(reference, str | int | UUID) and 0 < len(self.reference) <= MAX_REFERENCE
        ):
            raise UsageError(f"Give Deferred a reference of 1 to {MAX_REFERENCE} characters.")
        if not (isinstance(expires, timedelta) and timedelta() < expires <= MAX_PERIOD):
            raise UsageError("Give expires as a timedelta: above 0, up to ten years.")

    def __repr__(self) -> str:
        return f"Deferred({self.reference!r})"
