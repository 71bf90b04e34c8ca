"""What a stream shows of a reply's text, before the whole reply is known."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from handrail.core.messages import Reply, Request
from handrail.formats import markup, reasoning
from handrail.formats.quoting import NO_REQUEST

_LONGEST_TAG = 80
# Text that could still grow into a tag or a call: a bracket, or the first word of a line.
_UNSETTLED = re.compile(r"[<\[{◁✿`]|^[ \t]*>{0,3}([\w.:-]*)(?:\(\s*\w*\s*|\s+)?\Z", re.MULTILINE)
_JSON = re.compile(r"\s*(?:```\w*\s*)?(?:\[\s*)?\{")


class HeldText:
    """Passes streamed text on, but holds back reasoning and what may turn out to be a call.

    Reasoning with no opening tag cannot be told from an answer until it ends, so it is passed on.
    """

    def __init__(
        self, emit: Callable[[str], None], names: Iterable[str] = (), request: Request = NO_REQUEST
    ) -> None:
        self._emit, self._names, self._request = emit, set(names), request
        self._state: Literal["text", "reasoning", "holding"] = "text"
        self._held, self._has_reasoned = "", False
        self._sent: list[str] = []

    def add(self, piece: str) -> None:
        if not piece or self._state == "holding":
            return
        self._held += piece
        if not self._has_reasoned:
            self._drop_reasoning()
        if self._state == "text":
            self._send_settled()

    def finish(self, reply: Reply) -> None:
        """Pass on what was held back, if it is part of the answer."""
        if reply.stop not in ("malformed", "unparsed"):
            sent = "".join(self._sent)
            rest = reply.text.removeprefix(sent)
            self._emit(rest if reply.text.startswith(sent) or not rest else f"\n\n{rest}")

    def _drop_reasoning(self) -> None:
        if not self._sent and reasoning.begins(self._held, self._request):
            self._state = "reasoning"
        closer = reasoning.CLOSER.search(self._held)
        if self._state == "reasoning":
            self._held = self._held[closer.end() :] if closer else self._held[-_LONGEST_TAG:]
            self._state, self._has_reasoned = "text" if closer else "reasoning", bool(closer)
        elif closer and len(self._held) > closer.end() + 1:  # what follows it tells what it is
            whole, self._has_reasoned = "".join([*self._sent, self._held]), True
            if (answer := reasoning.removed(whole, self._request)) != whole:
                self._emit("\n\n" if self._sent else "")
                self._held, self._sent = answer, []

    def _send_settled(self) -> None:
        if self._has_reasoned and not self._sent:
            self._held = reasoning.trimmed(self._held)
        if "{" in self._held and len(self._held) < markup.NEAR + _LONGEST_TAG:
            return  # the name of a tool may come later in the object
        # The last character that was sent tells the patterns whether a line begins here.
        before = self._sent[-1][-1] if self._sent else ""
        text, start = before + self._held, len(before)
        if next(markup.signs(text, self._names, start), None) or (not before and _JSON.match(text)):
            self._state = "holding"
            return
        end = text.find("{", max(start, len(text) - markup.NEAR))
        end = len(text) if end < 0 else end
        for unsettled in _UNSETTLED.finditer(text, max(start, end - _LONGEST_TAG)):
            word = unsettled[1] or ""  # one with a capital begins a sentence, unless it is a name
            if not word[:1].isupper() or any(x.startswith(word) for x in ("Action:", *self._names)):
                end = min(end, unsettled.start())
                break
        settled = text[start:end]
        if settled.strip() or (settled and before) or len(settled) > _LONGEST_TAG:
            self._sent.append(settled)
            self._emit(settled)
            self._held = text[end:]
