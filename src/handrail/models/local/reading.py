"""The model's reading of a message, which it writes once, before its first step."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from handrail.formats.prompted import defused
from handrail.models.local import grammar, prompts
from handrail.models.local.turn import Turn
from handrail.text import local_notices

_LINES = re.compile(r"Language: (.*)\nMeaning: (.*)\nKind: (.*)\n(?:Think: .*\nTool: (.*)\n)?")


@dataclass(frozen=True)
class Reading:
    language: str
    meaning: str
    """The message in English, with what it refers to."""
    kind: str
    """`question`, `change` or `chat`."""
    ordered: list[str]
    """The effects that the message orders, or `none` alone if no tool can carry out its order."""
    lines: str
    """What the model wrote, or nothing if it did so at an earlier step."""


async def read(turn: Turn, write: Callable[[str, str], Awaitable[str]]) -> Reading:
    """`write` takes the start of a reply and a grammar for the rest, and returns the whole."""
    written, earlier = "", (_LINES.match(step.reasoning) for step in turn.current.steps)
    if not (found := next(filter(None, earlier), None)):
        # The model takes a bare figure for small talk, but it corrects or answers the last turn.
        is_follow_up = turn.earlier and any(map(str.isdigit, turn.current.said))
        written = await write("Language:", grammar.for_reading(may_be_chat=not is_follow_up))
        effects = {x.name: prompts.summary(x) for x in turn.tools if x.name in turn.request.effects}
        if effects and written.endswith("change\n"):
            thought = written + defused(local_notices.can_only(effects))
            written = (await write(thought, grammar.for_effects(list(effects)))).rstrip() + "\n"
        found = _LINES.match(written)
    assert found  # the grammar allows nothing else
    language, meaning, kind, ordered = found.groups("")
    return Reading(language, meaning, kind, ordered.split(", "), written)
