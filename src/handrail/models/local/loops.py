"""Detecting a small model that repeats itself without end. More tokens would not help it."""

import re
from collections.abc import Sequence

from handrail.formats.wire import Json

_RUN = 240
_LONGEST_UNIT = 30


def is_stuck(written: str, chat: Sequence[Json]) -> bool:
    """Whether the reply ends in a short text repeated many times that is not from the prompt."""
    tail = written[-_RUN:]
    repeats = len(tail) == _RUN and any(tail[n:] == tail[:-n] for n in range(1, _LONGEST_UNIT + 1))
    return repeats and not any(_bare(tail) in _bare(each["content"]) for each in chat)


def _bare(text: str) -> str:
    return re.sub(r'[\s",]', "", text)
