"""When a run must stop, and what its user is told."""

from handrail.core.choice import choice_at
from handrail.core.errors import Cause, UsageError
from handrail.core.events import ModelReplied
from handrail.core.run import Run
from handrail.core.values import ChosenLimits, Limits, Spent
from handrail.text.costs import readable

MAX_WASTED_STEPS = 4


def chosen(given: Limits | None) -> ChosenLimits:
    if not isinstance(given, Limits | None):
        raise UsageError("Give the limits as Limits(...).")
    return given.chosen if given else ()


def exceeded(run: Run, spent: Spent, limits: Limits) -> tuple[str, Cause] | None:
    if spent.seconds >= limits.seconds:
        return reached("seconds", limits), "limit"
    if run.open_places:  # what the last permitted reply asked for is still done
        return None
    if spent.steps >= limits.steps:
        return reached("steps", limits), "limit"
    if spent.calls > limits.calls:
        return reached("calls", limits), "limit"
    if spent.tokens >= limits.tokens:
        return reached("tokens", limits), "limit"
    if limits.dollars is not None and spent.unpriced:
        return (
            "The limit on cost cannot be enforced, because a reply in this run reported no usage "
            "or has no known price. To go on without a limit, resume with Limits(cost=math.inf)."
        ), "unpriced"
    if limits.dollars is not None and spent.cost >= limits.dollars:
        return (
            f"The run has cost {readable(spent.cost)}, and its limit is "
            f"{readable(limits.dollars)}. To go on, resume it with a higher Limits(cost=...)."
        ), "cost"
    if run.wasted_steps >= MAX_WASTED_STEPS:
        choice = choice_at(run, run.steps + 1)
        wanted = "an answer or an acceptable call"
        if choice != "auto":
            wanted = "valid output" if run.start.output else f"what tool_choice={choice!r} asks for"
        remedy = "Resume to let it try again, or use a stronger model."
        cause: Cause = "stuck"
        if [x.reply.stop for x in run.events if isinstance(x, ModelReplied)][-1] == "truncated":
            remedy = "Its replies are cut off: raise the model's max_tokens, then resume."
            cause = "truncated"
        return (
            f"The model reached the limit of {MAX_WASTED_STEPS} replies in a row without {wanted}. "
            + remedy
        ), cause
    return None


def reached(name: str, limits: Limits) -> str:
    return (
        f"The run reached its limit of {getattr(limits, name):,.10g} {name}. "
        f"To go on, resume it with a higher Limits({name}=...)."
    )
