"""What becomes of an answer, once its figures have been traced."""

import typing
from datetime import datetime
from typing import Literal

from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.family import Lineage
from handrail.core.run import Run
from handrail.core.values import Figure
from handrail.grounding import gathering
from handrail.grounding.mentions import mentions
from handrail.text import notices
from handrail.text.words import is_french

Grounding = Literal["flag", "strict"]
MAX_RETURNS = 2


def checked(given: Grounding | None) -> Grounding | None:
    if given not in (None, *typing.get_args(Grounding)):
        raise UsageError(f'grounding must be "flag" or "strict", not {given!r}.')
    return given


def conclusion(
    now: datetime, text: str, run: Run, earlier: Lineage, mode: Grounding, may_ask: bool = False
) -> e.RunFinished | e.ModelReminded:
    """The end of the run or, if it `may_ask` the model again, the answer sent back."""
    if next(mentions(text), None) is None:
        return e.RunFinished(now, text)
    evidence = gathering.from_run(run, earlier)
    figures = evidence.trace(text)
    unsourced = [figure for figure in figures if not figure.source]
    if mode == "flag" or not unsourced:
        return e.RunFinished(now, text, tuple(figures))
    missing = tuple(dict.fromkeys(figure.text for figure in unsourced))
    returns = sum(isinstance(x, e.ModelReminded) and bool(x.unsourced) for x in run.events)
    if may_ask and returns < MAX_RETURNS:
        return e.ModelReminded(now, notices.unsourced(missing), unsourced=missing)
    gap, apology = notices.NOT_ESTABLISHED["fr" if is_french(run.start.prompt) else "en"]
    text = f"{_without(text, unsourced, gap).rstrip()}\n\n{apology}"
    return e.RunFinished(now, text, tuple(evidence.trace(text)), withheld=missing)


def _without(text: str, figures: list[Figure], gap: str) -> str:
    ends = [0, *(figure.end for figure in figures)]
    starts = [*(figure.start for figure in figures), len(text)]
    return gap.join(text[end:start] for end, start in zip(ends, starts, strict=True))
