"""Whether an error means that the request is too long, so that a shorter history may pass."""

import re

_INPUT = r"(?:prompt|inputs?|messages|conversation|request(?: body| entity)?|payload)"
_SAME_SENTENCE = r"(?:[^.]|\.\d){0,80}?"
_EXCESS = (
    r"(?:exceed|too (?:long|large|big|many)|(?:longer|larger|greater|more) than"
    r"|must (?:be|have) (?:<|less|at most))"
)
_CONTEXT = r"(?:context.(?:length|window|size|limit)|max(?:imum)?.(?:model|seq\w*).len|n_ctx)"

_TOO_LONG = re.compile(
    rf"{_CONTEXT}|context.overflow|max\w* (?:allowed )?(?:context|(?:prompt|input) (?:length|tok))"
    rf"|\b{_INPUT}[ _](?:is |are |was )?too[ _](?:long|large|big)"
    rf"|\b{_INPUT}\W(?!image|file)(?:\w+ )?\W?(?:length|size|tokens?)\b{_SAME_SENTENCE}{_EXCESS}"
    rf"|\b{_INPUT}\b{_SAME_SENTENCE}{_EXCESS}{_SAME_SENTENCE}(?:\btokens?\b|max\w* length)"
    rf"|(?:length|size|tokens) (?:of|in) (?:\w+ ){{0,3}}{_INPUT}\b{_SAME_SENTENCE}{_EXCESS}"
    rf"|reduce the length of (?:the |your )?{_INPUT}|prompt: length|prompt: expected maxLength"
    r"|(?:messages|input|content|output)': (?:string|array) too long"
    r"|too many (?:\w+ )?(?:tokens|text bytes)|tokens?.limit.exceeded"
    r"|exceed\w* (?:\w+ ){0,4}(?:token limit|number of tokens)|range of input length",
    re.IGNORECASE,
)
# One request that is over the allowance for a whole minute will never pass, however long it waits.
_OVER_ALLOWANCE = re.compile(r"request too large(?!.{0,200}output tokens per)", re.IGNORECASE)
_RATE = re.compile(
    r"rate.?limit|throttl|quota|too many requests|\bper.(?:sec|min|hour|day)|minute|please wait",
    re.IGNORECASE,
)
_OUTPUT_SETTING = re.compile(r"max_?(?:new_?|output_?|completion_?)?tokens", re.IGNORECASE)
_ABOUT_INPUT = re.compile(r"prompt|message|input(?! (?:validation|should))", re.IGNORECASE)
_OUTPUT = re.compile(
    r"(?<=too large: )\d+|(?<=\+ )\d+(?= >)"
    r"|\b\d+(?= (?:(?:tokens )?(?:in|for) the (?:completion|output)|output tokens|`max_new))"
)
_LIMIT = re.compile(r"(?:context length (?:is|of)(?: only)?|must be <=|\+ \d+ >) (\d+)")


def is_overflow(said: str, status: int | None) -> bool:
    """Servers report it under almost any status, 429 and 500 included, so the words decide."""
    if status in (401, 402, 403) or _blames_output(said):
        return False
    if _OVER_ALLOWANCE.search(said):
        return True
    if _RATE.search(said):
        return False
    return bool(re.search(_CONTEXT, said) if status == 429 else _TOO_LONG.search(said))


def _blames_output(said: str) -> bool:
    """Whether `max_tokens` is too large by itself, so that no history would be short enough."""
    output, limit = _OUTPUT.search(said), _LIMIT.search(said)
    if output and limit:
        return int(output[0]) >= int(limit[1])
    return bool(_OUTPUT_SETTING.search(said)) and not _ABOUT_INPUT.search(said)
