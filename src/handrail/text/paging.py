"""Showing a model a long result, one page at a time."""

from handrail.text import notices

_SMALLEST_PAGE = 400  # below this the marker comes on top, or it would fill the page


def page(whole: str, offset: int, limit: int, call_id: str | None) -> str:
    """`limit` bytes from character `offset` on, ending with the way to read the rest.

    With no `call_id` there is no such way: the model is in someone else's loop.
    """
    limit = int(limit)
    if limit < _SMALLEST_PAGE:
        limit += len(notices.cut(10**9, call_id, 10**9))
    window = whole[offset : offset + limit + 1].encode()
    if len(window) <= limit:
        return whole[offset:]
    size = len(whole.encode())
    part = window[: limit - len(notices.cut(size, call_id, size))].decode(errors="ignore")
    return part + notices.cut(size, call_id, offset + len(part))
