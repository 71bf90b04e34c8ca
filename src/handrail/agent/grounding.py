"""What becomes of an answer, once its figures and its claims of action have been checked."""

import re
import typing
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.family import Lineage
from handrail.core.run import Run
from handrail.core.values import Figure
from handrail.grounding.actions import EffectTool, conversation_of, false_claims
from handrail.grounding.claims import sentences
from handrail.grounding.mentions import mentions
from handrail.text import notices
from handrail.text.words import is_french

Grounding = Literal["flag", "strict"]
MAX_RETURNS = 2
_LEAD = re.compile(r"[*_)]*\s+(?:[-*] )?|[-*] ")  # a space or a bullet, before a sentence


def checked(given: Grounding | None) -> Grounding | None:
    if given not in (None, *typing.get_args(Grounding)):
        raise UsageError(f'grounding must be "flag" or "strict", not {given!r}.')
    return given


def conclusion(
    now: datetime,
    text: str,
    run: Run,
    earlier: Lineage,
    effects: Mapping[str, EffectTool],
    mode: Grounding,
    may_ask: bool = False,
) -> e.RunFinished | e.ModelReminded:
    """The end of the run or, if it `may_ask` the model again, the answer sent back."""
    claims = false_claims(text, effects, lambda: conversation_of(run, earlier))
    figures = _traced(text, run, earlier)
    unsourced = [figure for figure in figures if not figure.source]
    if mode == "flag" or not (unsourced or claims):
        return e.RunFinished(now, text, tuple(sorted([*figures, *claims], key=lambda x: x.start)))
    reasons = [{each.text: each.reason for each in marks} for marks in (unsourced, claims)]
    missing = (*reasons[0], *reasons[1])
    returns = sum(isinstance(x, e.ModelReminded) and bool(x.unsourced) for x in run.events)
    if may_ask and returns < MAX_RETURNS:
        return e.ModelReminded(now, notices.unsourced(*reasons), unsourced=missing)
    language = "fr" if is_french(run.start.prompt) else "en"
    if claims:
        text = _without_claims(text, claims, notices.NOT_CONFIRMED[language])
        unsourced = [figure for figure in _traced(text, run, earlier) if not figure.source]
    if unsourced:
        gap, apology = notices.NOT_ESTABLISHED[language]
        while unsourced:  # one mark may stand for several figures that are wrong in the same way
            text = _without(text, unsourced, gap)
            unsourced = [figure for figure in _traced(text, run, earlier) if not figure.source]
        text = f"{text.rstrip()}\n\n{apology}"
    return e.RunFinished(now, text, tuple(_traced(text, run, earlier)), withheld=missing)


def _traced(text: str, run: Run, earlier: Lineage) -> Sequence[Figure]:
    if next(mentions(text), None) is None:
        return ()
    from handrail.grounding import gathering  # slow to import

    return gathering.from_run(run, earlier).trace(text)


def _without_claims(text: str, claims: list[Figure], correction: str) -> str:
    """Replace each sentence that holds a claim, since half a sentence would not read."""
    parts, at, corrected = [], 0, set[str]()
    left = deque(claims)
    for start, end in sentences(text):
        tools = []
        while left and left[0].start < end:
            tools.append(left.popleft().tool)
        if tools:
            new = [tool for tool in dict.fromkeys(tools) if tool not in corrected]
            corrected.update(new)
            said = " ".join(correction.format(action=tool.replace("_", " ")) for tool in new)
            lead = _LEAD.match(text, start)
            parts += [text[at : lead.end() if lead and new else start], said]
            at = end + 2 * text.startswith("**", end)
    return "".join([*parts, text[at:]]).strip()


def _without(text: str, figures: list[Figure], gap: str) -> str:
    ends = [0, *(figure.end for figure in figures)]
    starts = [*(figure.start for figure in figures), len(text)]
    return gap.join(text[end:start] for end, start in zip(ends, starts, strict=True))
