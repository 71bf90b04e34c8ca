"""The model's reading of a message, which it writes once, before its first step."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from handrail.formats.prompted import defused
from handrail.models.local import grammar, prompts
from handrail.models.local.turn import Turn
from handrail.text import local_notices
from handrail.text.words import words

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
        written = _in_the_chats_language(turn, written)
        effects = {x.name: prompts.summary(x) for x in turn.tools if x.name in turn.request.effects}
        if effects and written.endswith("change\n"):
            thought = written + defused(local_notices.can_only(effects))
            written = (await write(thought, grammar.for_effects(list(effects)))).rstrip() + "\n"
        found = _LINES.match(written)
    assert found  # the grammar allows nothing else
    language, meaning, kind, ordered = found.groups("")
    return Reading(language, meaning, kind, ordered.split(", "), written)


def _in_the_chats_language(turn: Turn, written: str) -> str:
    """Keep the last turn's language where the model says English, and yet translates the message.

    It often slips so on a follow-up. Had the user changed to English, it would reuse their words.
    """
    last = (_LINES.match(step.reasoning) for x in turn.earlier[-1:] for step in x.steps)
    before, now = next(filter(None, last), None), _LINES.match(written)
    if not (before and now and now[1] == "English"):
        return written
    is_translated = set(words(turn.current.said)) - set(words(now[2]))
    return written.replace("English", before[1], 1) if is_translated else written
