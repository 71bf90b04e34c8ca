"""Whether the user typed a value, which is the only thing that vouches for it."""

import re
from collections.abc import Iterable
from typing import Any

# Marks that may surround a value without making it part of a longer one. A leading dot may not:
# it makes ".env" of "env".
_BEFORE = "\"'`“”‘’«»„([{<¿¡"
_AFTER = "\"'`“”‘’«»)]}>.,;:!?…"


def typed_by_user(value: Any, prompts: Iterable[str]) -> bool:
    """The same code points, bounded by white space with only quotes or punctuation between."""
    if not isinstance(value, str) or not any(character.isalpha() for character in value):
        return False  # a bare number names nothing: 13 may come from "June 13"
    whole = re.compile(
        rf"(?<!\S)[{re.escape(_BEFORE)}]*{re.escape(value)}[{re.escape(_AFTER)}]*(?!\S)"
    )
    return any(value in prompt and whole.search(prompt) for prompt in prompts)
