"""Reasoning that a server left in a reply's text, before the answer."""

import re

from handrail.core.messages import Request
from handrail.formats import quoting

_TAG = r"(?:\w{1,12}[:|])?(?:think|thinking|thought|reasoning)"
_OPENER = re.compile(
    rf"\s*(?:<{_TAG}>|\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|?> ?(?:analysis|thought))"
)
CLOSER = re.compile(
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought)\|>|<channel\|>"
    r"|<\|channel\|> ?final(?: <\|constrain\|>\w{1,12})?<\|message\|>"
    r"|<\|close\|>think<\|sep\|>|\[BEGIN FINAL RESPONSE\]"
    r"|assistantfinal"  # Harmony, on a server that drops its special tokens
)
_AROUND_ANSWER = re.compile(
    r"<\|(?:return|end|(?:START|END)_RESPONSE|(?:begin|end)_of_solution)\|>|\[END FINAL RESPONSE\]"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
)
_SENTENCE_GOES_ON = re.compile(r"[`'\",.;)]| [a-z(]")


def removed(text: str, request: Request) -> str:
    """The text after the reasoning. A tag that the conversation itself speaks of is kept."""
    if text.lstrip().startswith("<think>"):
        return text.partition("</think>")[2].lstrip()
    closer = CLOSER.search(text)
    if begins(text, request):
        return trimmed(text[closer.end() :]) if closer else ""
    if not closer or quoting.is_mentioned(closer[0], request):
        return text
    after = text[closer.end() :]
    return trimmed(after) if _ends_reasoning(text[: closer.start()], after) else text


def begins(text: str, request: Request) -> bool:
    if not (opener := _OPENER.match(text)):
        return False
    return opener[0].endswith("<think>") or not quoting.is_mentioned(opener[0], request)


def trimmed(answer: str) -> str:
    return _AROUND_ANSWER.sub("", answer).lstrip()


def _ends_reasoning(before: str, after: str) -> bool:
    """Many templates put the opening tag in the prompt, so the reply has only the closing one."""
    is_pair = any(_OPENER.match(before, tag.start()) for tag in re.finditer(r"[<\[◁]", before))
    is_in_sentence = before.endswith((" ", "`", "'", '"', "(")) and _SENTENCE_GOES_ON.match(after)
    return not (is_pair or is_in_sentence or before.count("```") % 2)
