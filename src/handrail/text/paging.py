"""Showing a model a long result, one page at a time."""

from handrail.text import notices

_SMALLEST_PAGE = 400  # bytes. For a smaller limit, the marker is not counted in the page.


def page(whole: str, offset: int, limit: int, call_id: str | None) -> str:
    """Return `limit` bytes from character `offset` on, with a note on how to read the rest.

    Pass no `call_id` if the model is in another framework's loop, where it cannot read on.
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
