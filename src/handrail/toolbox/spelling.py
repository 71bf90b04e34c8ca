"""What counts as a slip of the pen."""

from rapidfuzz.distance import OSA


def allowed_slips(word: str) -> int:
    """A number is never corrected: 1042 is not a misspelling of 1043."""
    return 0 if len(word) < 3 or word.isdigit() else 1 if len(word) < 6 else 2


def edits(typed: str, word: str) -> int | None:
    """How far `typed` is from `word`, or None if it is too far. A beginning is one edit away."""
    if may_begin(typed) and typed != word and word.startswith(typed):
        return 1
    limit = allowed_slips(typed)
    count = OSA.distance(typed, word, score_cutoff=limit)
    return count if count <= limit else None


def may_begin(typed: str) -> bool:
    return len(typed.encode()) >= 3 and not typed.isdigit()  # three letters, or one ideogram
