"""Deciding whether a word is a misspelling of another."""

from rapidfuzz.distance import OSA


def allowed_slips(word: str) -> int:
    """Return how many typos the word may have. A number has none: 1042 is not a misspelt 1043."""
    return 0 if len(word) < 3 or word.isdigit() else 1 if len(word) < 6 else 2


def edits(typed: str, word: str) -> int | None:
    """Count the edits from `typed` to `word`, or return None if too many. A prefix is one edit."""
    if may_begin(typed) and typed != word and word.startswith(typed):
        return 1
    limit = allowed_slips(typed)
    count = OSA.distance(typed, word, score_cutoff=limit)
    return count if count <= limit else None


def may_begin(typed: str) -> bool:
    return len(typed.encode()) >= 3 and not typed.isdigit()  # three letters, or one ideogram
