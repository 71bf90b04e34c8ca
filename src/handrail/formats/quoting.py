"""Whether markup in a reply is the model's own, or comes from what the model was shown."""

import re

from handrail.core.messages import Reply, Request, UserMessage

NO_REQUEST = Request("", ())
_BRACKET = r"(?:[<>] ?|\\u003[ceCE]|&[lg]t;)"
_NOT_WORDS = re.compile(r"\\[nrt]|\\u00[0-9a-f]{2}|&\w{2,4};|\W")


def is_mentioned(tag: str, request: Request) -> bool:
    """Whether the instructions, the user or a result has the tag, plain or escaped."""
    pattern = re.escape(tag.strip().lstrip("<[◁"))
    escaped = re.compile(re.sub("[<>]", lambda _: _BRACKET, pattern))
    return any(map(escaped.search, (request.instructions, *_shown(request))))


def question(request: Request) -> str:
    """The user's latest message."""
    said = (each for each in reversed(request.messages) if isinstance(each, UserMessage))
    return next((each.text for each in said if not each.is_notice), "")


def words_shown(request: Request) -> str:
    return " ".join(map(words, _shown(request)))


def words(text: str) -> str:
    """Only the letters and digits, since a quotation often changes spaces and escapes."""
    return _NOT_WORDS.sub("", text)


def _shown(request: Request) -> list[str]:
    texts = (each for each in request.messages if not isinstance(each, Reply))
    return [each.text for each in texts if not getattr(each, "is_notice", False)]
