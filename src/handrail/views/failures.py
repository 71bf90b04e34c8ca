"""Why a run failed, in words for the person who asked. `run.error` is for the programmer."""

from typing import NamedTuple

from handrail.core.errors import Cause
from handrail.core.events import RunFailed, RunResumed
from handrail.core.run import Run


class Explanation(NamedTuple):
    text: str
    may_retry: bool
    """Whether resuming the run as it is can help, now or once the cause has been put right."""


_TELL = "Tell whoever runs this service."
_EXPLANATIONS: dict[Cause | None, Explanation] = {
    "unreachable": Explanation("The model cannot be reached at the moment.", True),
    "slow": Explanation("The model took too long to answer.", True),
    "busy": Explanation("The model is busy. Wait a little before you try again.", True),
    "key": Explanation(f"The key for the model is missing or was refused. {_TELL}", True),
    "setup": Explanation(f"The model is not set up correctly. {_TELL}", True),
    "cut": Explanation("The answer was cut off.", True),
    "model": Explanation("The model had a problem, and gave no answer.", True),
    "truncated": Explanation("The answer was too long to finish. Ask for a shorter one.", False),
    "declined": Explanation("The model declined to answer this.", False),
    "stuck": Explanation("The model tried several times, and gave no usable answer.", True),
    "too_long": Explanation(
        "This is too long for the model. Send a shorter message, or start a new conversation.",
        False,
    ),
    "files": Explanation("The model cannot read one of the files. Ask again without it.", False),
    "limit": Explanation(
        "This took more work than one question is allowed. Ask for a smaller part of it.", False
    ),
    "cost": Explanation(
        "This has cost as much as one question is allowed. Ask for a smaller part of it.", False
    ),
    "cap": Explanation("Your allowance is used up for now. Try again later.", True),
    "unpriced": Explanation(
        f"The cost of this cannot be counted, so it was stopped. {_TELL}", True
    ),
    "rule": Explanation(
        "A safety check could not be completed, so the action has not started.", True
    ),
    "interrupted": Explanation("The work was interrupted before it was finished.", True),
    "internal": Explanation(f"Something went wrong on our side. {_TELL}", True),
    None: Explanation("The work stopped before there was an answer.", True),
}


def cause_of(run: Run) -> Cause | None:
    """The cause of the run's latest failure, or None if no cause was recorded."""
    return next((x.cause for x in reversed(run.events) if isinstance(x, RunFailed)), None)


def explain(run: Run) -> Explanation:
    """What to tell the person whose run has failed."""
    return _EXPLANATIONS[cause_of(run)]


def was_left_failed(run: Run) -> bool:
    """Whether the run failed and was never resumed. The next turn cancels such a run."""
    turns = (x for x in reversed(run.events) if isinstance(x, RunFailed | RunResumed))
    return isinstance(next(turns, None), RunFailed)
